//! Reads any number of issues: in batches, each with a deadline of its own, and no faster than the
//! services allow.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Project;
use super::pace::Pace;
use crate::engine::Services;
use crate::error::Result;
use crate::model::{Issue, Place};
use crate::system::parallel::Parallel;

/// How many issues share one deadline.
const BATCH: usize = 64;
/// GitHub, the strictest, allows 900.
const READS_A_MINUTE: usize = 800;

/// An issue that is yet to be read.
pub trait IssueToRead: Sync {
    fn place(&self) -> &Place;

    /// Estimates how many requests it takes, on a server.
    fn requests(&self) -> usize;
}

impl IssueToRead for Issue {
    fn place(&self) -> &Place {
        &self.at.place
    }

    fn requests(&self) -> usize {
        1 + self.comments / 100
    }
}

impl Project {
    /// Returns the result of `read` for each issue. `verb` is for the progress, as in "read 3 of 90 issues".
    pub(super) fn in_batches<I: IssueToRead, T: Send>(
        &self,
        issues: &[I],
        verb: &str,
        read: impl Fn(&Services<'_>, &I) -> Result<T> + Sync,
    ) -> Result<Vec<Result<T>>> {
        let (config, done) = (self.config()?, AtomicUsize::new(0));
        let show =
            |done| self.show_status(Some(&format!("{verb} {done} of {} issues", issues.len())));
        show(0);
        let mut pace = Pace::new(READS_A_MINUTE);
        let mut results: Vec<Result<T>> = Vec::new();
        let mut services = self.services_with(config);
        let cores = Parallel::of_cores();
        for batch in issues.chunks(BATCH) {
            let on_servers = batch
                .iter()
                .filter(|issue| services.trackers.traits(issue.place()).is_remote);
            let on_servers: Vec<_> = on_servers.collect();
            pace.admit(
                on_servers.iter().map(|issue| issue.requests()).sum(),
                services.clock,
            );
            let parallel = match on_servers.first() {
                Some(issue) => {
                    // The batch's deadline starts after that wait.
                    services = self.services_with(config);
                    services.trackers.parallel(issue.place())
                }
                None => cores,
            };
            results.extend(parallel.map(batch, |issue| {
                let result = read(&services, issue);
                show(done.fetch_add(1, Ordering::Relaxed) + 1);
                result
            }));
            // If the tracker has stopped answering, each further batch would wait out its deadline.
            let is_outage = |result: &Result<T>| {
                result
                    .as_ref()
                    .is_err_and(|error| error.kind.is_transient())
            };
            let latest = &results[results.len() - batch.len()..];
            if latest.iter().all(is_outage)
                && let Some(Err(error)) = latest.last()
            {
                let error = error.clone();
                results.resize_with(issues.len(), || Err(error.clone()));
                break;
            }
        }
        self.show_status(None);
        Ok(results)
    }
}
