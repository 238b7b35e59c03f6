//! Small facts that outlive a process and then expire, a file each.
//!
//! Everything here can be asked for again, so a file that cannot be read or
//! written is a miss, never an error.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::system::disk;
use crate::system::disk::Durability;

/// The facts of one scope, such as one token on one server.
#[derive(Debug, Clone)]
pub struct Cache {
    folder: Option<PathBuf>,
    scope: Sha256,
}

#[derive(Serialize, Deserialize)]
struct CachedFact<T> {
    from: Timestamp,
    until: Timestamp,
    value: T,
}

impl Cache {
    /// With no folder, nothing is remembered.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            scope: Sha256::new(),
        }
    }

    /// Returns a narrower scope. `name` may be a secret: only its hash reaches the disk.
    pub fn within(&self, name: &str) -> Self {
        let mut narrower = self.clone();
        narrower.scope.update(name);
        narrower.scope.update([0]);
        narrower
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let bytes = disk::read(&self.path(key)?).ok()??;
        let entry: CachedFact<T> = serde_json::from_slice(&bytes).ok()?;
        // The lower bound keeps a clock that was set back from prolonging a fact.
        (entry.from..entry.until)
            .contains(&Timestamp::now())
            .then_some(entry.value)
    }

    pub fn put(&self, key: &str, value: &impl Serialize, life: Duration) {
        let attempt = || {
            let from = Timestamp::now();
            let until = from.checked_add(life).ok()?;
            let bytes = serde_json::to_vec(&CachedFact { from, until, value }).ok()?;
            disk::write(&self.path(key)?, &bytes, Durability::Cache).ok()
        };
        attempt();
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let hash = self.within(key).scope.finalize();
        let name: String = hash[..16].iter().map(|b| format!("{b:02x}")).collect();
        Some(self.folder.as_ref()?.join(name + ".json"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_is_seen_in_its_own_scope_until_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let cache = || Cache::new(Some(folder.path().to_owned()));
        cache().within("a").put("fresh", &1, Duration::from_mins(1));
        cache().within("a").put("stale", &2, Duration::ZERO);

        assert_eq!(cache().within("a").get("fresh"), Some(1));
        assert_eq!(cache().within("b").get::<u8>("fresh"), None);
        assert_eq!(cache().within("a").get::<u8>("stale"), None);
    }
}
