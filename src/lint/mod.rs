//! The rules that tell whether a tracking issue can be resumed, and their reports.
//!
//! Everything here takes values and returns values.

mod data;
mod form;
mod issue;
mod notes;
mod repair;
mod report;
mod rule;
#[cfg(test)]
mod testing;

pub use form::check_comment;
pub use issue::{Facts, check_sessions};
pub use notes::advice;
pub use repair::{describe, repair};
pub use report::{LintReport, SubjectReport, inert};
pub use rule::{Finding, Level, Levels, Rule};
