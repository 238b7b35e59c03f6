//! What git knows about the place where the user works.
//!
//! libgit2 answers what needs no process: where the repository is, HEAD, the config, the remote and
//! most logs. `git` itself gives the status, because libgit2 runs no filters and cannot read a sparse
//! index. `git` also answers the rest wherever libgit2 cannot open the repository.
//!
//! Only [`Workspace::commit`] and the `handover` module write to the repository or take a git lock.

mod command;
mod commit;
mod discover;
mod drift;
#[cfg(test)]
mod fixture;
mod handover;
mod head;
mod log;
mod snapshot;
mod status;
mod workspace;

pub use drift::Drift;
pub use handover::{Arrival, OwnCommits, Packed, Parcel, TransferMode, Unpacking};
pub use workspace::{WORK_TREE_STORE, Workspace};
