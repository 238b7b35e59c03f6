//! Moves a work tree's state to another work tree, as a *parcel*: a commit that no branch has.
//!
//! ```text
//! pack ─► screen ─► push ┄┄► fetch ─► choose a branch ─► plan ─► unpack
//! ```
//!
//! All of it is git's own plumbing, so filters, line ends, modes and credentials work as the user
//! has set them up.

mod branch;
mod pack;
mod parcel;
mod plumbing;
mod screen;

mod transfer;
mod tree;
mod unpack;

pub use pack::Packed;
pub use parcel::Parcel;
pub use transfer::TransferMode;
pub use unpack::{Arrival, OwnCommits, Unpacking};
