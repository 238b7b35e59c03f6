//! The use cases: what each command and each hook event means.
//!
//! A front end opens a [`Project`], calls one method, and shows the [`Outcome`]. Nothing
//! here prints or reads a terminal. A report serializes to what `--json` prints.

mod anchor;
mod auth;
mod batches;
mod caller;
mod claim;
mod code;
mod commit;
mod destination;
mod doctor;
mod drift;
mod export;
mod git_steps;
mod handoff;
mod hook;
mod identity;
mod init;
mod killed;
mod lint;
mod list;
mod log;
mod news;
mod notes;
mod pace;
mod project;
mod recall;
mod request;
mod resume;
mod sandbox;
mod save;
mod search;
mod services;
mod status;
mod suggestion;
mod sync;
mod traces;

pub use anchor::Anchor;
pub use auth::TokenReport;
pub use caller::ToolCaller;
pub use claim::ClaimReport;
pub use code::{CodeReport, CodeRoute};
pub use destination::{Confirm, DestinationFlags};
pub use doctor::{Check, Health};
pub use handoff::HandoffReport;
pub use identity::{VARIABLE as SESSION_VARIABLE, session_in_variable};
pub use init::{InitInput, InitReport};
pub use lint::LintInput;
pub use list::{HolderReport, ListFilter, ListedIssue};
pub use log::{LoggedCheckpoint, LoggedNote};
pub use notes::{Notes, TextFile};
#[cfg(test)]
pub use project::Effects;
pub use project::{Options, Outcome, Project};
pub use recall::RecallInput;
pub use resume::{ResumeInput, ResumeReport};
pub use save::{SaveInput, SaveReport};
pub use search::SearchHit;
pub use status::QueuedRequest;
pub use sync::Redirect;

pub use crate::engine::Delivery;
