//! Judges whole files, which are left out and never masked.

use std::collections::HashSet;

use encoding_rs::UTF_8;

use super::{Redactor, Secret, shapes};

/// Files that exist to hold secrets, in a form that no detector reads.
const KEY_STORES: [&str; 7] = [
    ".p12",
    ".pfx",
    ".jks",
    ".keystore",
    ".kdbx",
    ".pgpass",
    ".htpasswd",
];

impl Redactor {
    /// Returns the first secret in the file `path` that none of its `earlier` versions had.
    /// Those are read only if it has one.
    pub fn new_secret<E>(
        &self,
        path: &str,
        bytes: &[u8],
        earlier: impl FnOnce() -> Result<Vec<Vec<u8>>, E>,
    ) -> Result<Option<Secret>, E> {
        let name = path.to_lowercase();
        if KEY_STORES.iter().any(|end| name.ends_with(end)) {
            return Ok(Some(Secret {
                kind: "store of keys",
                line: 1,
            }));
        }
        let found = self.secrets_of_file(bytes);
        if found.is_empty() {
            return Ok(None);
        }
        let earlier = earlier()?;
        let known = earlier.iter().flat_map(|bytes| self.secrets_of_file(bytes));
        let known: HashSet<_> = known.map(|(value, _)| value).collect();
        let mut new = found
            .into_iter()
            .filter(|(value, _)| !known.contains(value));
        Ok(new.next().map(|(_, secret)| secret))
    }

    fn secrets_of_file(&self, bytes: &[u8]) -> Vec<(String, Secret)> {
        let (text, ..) = UTF_8.decode(bytes);
        // Any few megabytes of compressed data hold `pw=` somewhere, so names prove nothing there.
        let hits = if text.contains('\0') {
            let mut hits = Vec::new();
            shapes::find(&text, &mut hits);
            self.with_own_hits(&text, hits)
        } else {
            self.hits(&text)
        };
        let values: Vec<_> = hits
            .iter()
            .map(|hit| text[hit.range.clone()].to_owned())
            .collect();
        values
            .into_iter()
            .zip(super::located(&text, hits))
            .collect()
    }
}
