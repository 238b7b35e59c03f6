//! The use cases: what each command and each hook event means.
//!
//! A front end opens a [`Project`], calls one method, and shows the [`Outcome`]. Nothing
//! here prints or reads a terminal. A report serializes to what `--json` prints.

mod anchor;
mod auth;
mod claim;
mod commit;
mod destination;
mod doctor;
mod export;
mod hook;
mod identity;
mod init;
mod lint;
mod list;
mod log;
mod news;
mod notes;
mod project;
mod recall;
mod request;
mod save;
mod services;
mod status;
mod traces;

pub use anchor::Anchor;
pub use auth::TokenReport;
pub use claim::ClaimReport;
pub use destination::{Confirm, DestinationFlags};
pub use doctor::{Check, Health};
pub use identity::VARIABLE as SESSION_VARIABLE;
pub use init::{InitInput, InitReport};
pub use lint::LintInput;
pub use list::ListedIssue;
pub use log::{LoggedCheckpoint, LoggedNote};
pub use notes::{Notes, TextFile};
#[cfg(test)]
pub use project::Effects;
pub use project::{Options, Outcome, Project};
pub use recall::RecallInput;
pub use save::{SaveInput, SaveReport};
pub use status::QueuedRequest;

pub use crate::engine::Delivery;
