//! Proof that a value has been through the redactor.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::Redactor;
use crate::error::Result;
use crate::model::{Checkpoint, Delta, Heading, Observation};

/// A value whose texts are safe to store and post.
///
/// Only [`Redactor::redact`] makes one, and it cannot be changed. An empty one needs no
/// redactor, and one that is read back from the store was redacted before it was written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted<T>(T);

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Redactor {
    /// Fails if one of the user's patterns could not be applied.
    pub fn redact<T: Texts>(&self, value: T) -> Result<Redacted<T>> {
        self.redact_and_count(value).map(|(redacted, _)| redacted)
    }

    /// The same, with the number of secrets that were masked.
    pub fn redact_and_count<T: Texts>(&self, mut value: T) -> Result<(Redacted<T>, usize)> {
        let secrets = self.check()?.mask_all(&mut value);
        Ok((Redacted(value), secrets))
    }
}

/// A value that holds text from people or from git.
pub trait Texts {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String>;
}

impl Texts for String {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        std::iter::once(self)
    }
}

impl Texts for Delta {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        Delta::texts_mut(self)
    }
}

impl Texts for Checkpoint {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        Checkpoint::texts_mut(self)
    }
}

impl Texts for Heading {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.title.iter_mut().chain(&mut self.summary)
    }
}

impl Texts for Observation {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let git = &mut self.git;
        git.commits
            .iter_mut()
            .chain(&mut git.changes)
            .chain(&mut git.branch)
            .chain(
                self.code
                    .missing
                    .iter_mut()
                    .flat_map(|work| work.changes.iter_mut().chain(&mut work.branch)),
            )
    }
}
