//! Reads the notes that people give to a save, in the forms that they really write.
//!
//! Every word ends in one of three places: a note, a section of the person's own, or a warning.
//! The markdown reader here and the one for [state files](super::state) share the names of
//! [`topic`], and put all that they read into a [`Filing`].
//!
//! A stored comment is read by [`parse`](super::parse) instead, which guesses nothing.

#[cfg(any(test, fuzzing))]
pub mod every_word;
mod filing;
mod markdown;
mod outline;
#[cfg(test)]
mod tests;
mod topic;
mod unwrap;

pub use filing::FileNotes;
pub(super) use filing::{Filing, WarningKind, quoted};
pub use markdown::read_markdown;
pub(super) use topic::{NameMatch, Topic};
