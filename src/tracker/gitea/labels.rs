//! Gitea's labels, which are set by id and must exist first.

use std::sync::{MutexGuard, PoisonError};

use http::Method;
use serde_json::json;

use super::Gitea;
use super::wire::Label;
use crate::error::Result;
use crate::system::parallel::each;
use crate::tracker::http::{PAGE_SIZE, all_pages};
use crate::tracker::rest::Rest;

const COLOR: &str = "#ededed";

/// Returns the ids of the labels called `name`, lowest first. Gitea lets a name repeat.
pub fn ids_named(labels: &[Label], name: &str) -> Vec<u64> {
    let named = labels.iter().filter(|l| l.name.eq_ignore_ascii_case(name));
    let mut ids: Vec<_> = named.map(|label| label.id).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

impl Gitea {
    /// Returns the labels that this process has met in replies.
    pub(super) fn seen_labels(&self) -> MutexGuard<'_, Vec<Label>> {
        self.labels.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn fetch_labels(&self) -> Result<Vec<Label>> {
        let labels: Vec<Label> = all_pages(|page| {
            let reply = self.get(&format!("/labels?limit={PAGE_SIZE}&page={page}"))?;
            self.read_page(&reply, None)
        })?;
        self.seen_labels().clone_from(&labels);
        Ok(labels)
    }

    /// Returns an id for each name, creating the labels that are missing if we may.
    pub(super) fn label_ids(&self, names: &[String]) -> Result<Vec<u64>> {
        let missing = |labels: &[Label]| -> Vec<&String> {
            let is_missing = |name: &&String| ids_named(labels, name).is_empty();
            names.iter().filter(is_missing).collect()
        };
        let mut labels = self.seen_labels().clone();
        if !missing(&labels).is_empty() {
            labels = self.fetch_labels()?;
        }
        let created = each(missing(&labels), |name| self.create_label(name));
        let created: Vec<_> = created.into_iter().collect::<Result<_>>()?;
        if created.iter().any(Option::is_some) {
            labels = self.fetch_labels()?;
        }
        // When two processes create a label at once, the lower id stays.
        for ours in created.into_iter().flatten() {
            if ids_named(&labels, &ours.name).first() != Some(&ours.id) {
                self.send(Method::DELETE, &format!("/labels/{}", ours.id), None)?;
            }
        }
        let lowest = |name: &String| ids_named(&labels, name).first().copied();
        Ok(names.iter().filter_map(lowest).collect())
    }

    /// Returns the ids under which an issue may carry these names.
    pub(super) fn known_label_ids(&self, names: &[&String]) -> Result<Vec<u64>> {
        let mut labels = self.seen_labels().clone();
        if names.iter().any(|name| ids_named(&labels, name).is_empty()) {
            labels = self.fetch_labels()?;
        }
        let ids = names.iter().flat_map(|name| ids_named(&labels, name));
        Ok(ids.collect())
    }

    fn create_label(&self, name: &str) -> Result<Option<Label>> {
        let body = json!({ "name": name, "color": COLOR });
        self.read_if_allowed(&self.send(Method::POST, "/labels", Some(&body))?)
    }
}
