//! Says how the work tree differs from a checkpoint, and keeps track of code that has not arrived.
//!
//! A save records the saver's own state of git, which would hide any work that the last writer had
//! and this one lacks. So a recall notes such work in the session's record, and the next save
//! carries it into the new checkpoint.

use super::Project;

use crate::error::Result;
use crate::git::Drift;
use crate::model::{
    CodeSeen, MissingWork, Notice, Recalled, Session, SessionId, Snapshot, is_own_change,
};
use crate::store::{CodeRecord, Handovers, LiveSessions};

pub(super) struct DriftReport {
    pub sentences: Vec<String>,
    /// What this checkpoint's writer had, and this work tree lacks.
    missing: Option<MissingWork>,
}

impl Project {
    pub(super) fn drift(&self, recalled: &Recalled) -> DriftReport {
        let (then, history) = (recalled.checkpoint.snapshot(), &recalled.checkpoint.history);
        let Drift {
            moved,
            mut missing,
            missing_work,
        } = self
            .workspace
            .drift(&then, self.redactor(), self.deadline());
        let earlier = history
            .missing
            .as_ref()
            .and_then(|work| self.describe_missing(work));
        // A file can have changed both here and there, which a status does not show.
        let may_lack_code = |is_outdated: bool| {
            missing_work.is_some() || earlier.is_some() || (!is_outdated && then.totals.all() > 0)
        };
        let is_known = |hash: &str| {
            Handovers::load(&self.store, self.workspace.root())
                .is_ok_and(|record| record.find(hash).is_some())
        };
        let code = history.code.as_ref().filter(|_| recalled.is_open);
        if code.is_some_and(|code| may_lack_code(code.is_outdated) && !is_known(&code.hash)) {
            missing = vec![format!(
                "code was handed over, and is not here; `ckpt-issue resume {}` brings it, and claims the issue",
                recalled.name
            )];
        } else {
            missing.extend(earlier);
        }
        DriftReport {
            sentences: [moved, missing].concat(),
            missing: missing_work,
        }
    }

    fn describe_missing(&self, work: &MissingWork) -> Option<String> {
        self.workspace.common_dir()?;
        let names = self.workspace.still_missing(work, self.deadline()).ok()?;
        let branch = work
            .branch
            .as_ref()
            .map(|branch| format!(" on branch {branch}"));
        let sentence = format!(
            "earlier work{} is still not here: {}; get it from where it was saved, or forget it with `ckpt-issue save --clear code`",
            branch.unwrap_or_default(),
            names.join("; ")
        );
        (!names.is_empty()).then(|| self.redactor().mask(&sentence).text.into_owned())
    }

    /// Notes what a recall of the session's own issue found missing, for its next save.
    pub(super) fn note_missing(
        &self,
        session: &SessionId,
        recalled: &Recalled,
        drift: &DriftReport,
    ) -> Result<()> {
        let missing = match &recalled.checkpoint.history.missing {
            Some(earlier) => earlier,
            None => match &drift.missing {
                Some(missing) if !self.was_saved_here(session, recalled)? => missing,
                _ => return Ok(()),
            },
        };
        self.store
            .update_session(session, self.deadline(), |record| {
                record.missing = Some(missing.clone())
            })
    }

    /// Whether the checkpoint was saved in this very work tree. If so, work that is gone now was
    /// discarded, and is not missing.
    pub(super) fn was_saved_here(&self, session: &SessionId, recalled: &Recalled) -> Result<bool> {
        let Some(writer) = SessionId::parse(&recalled.checkpoint.session) else {
            return Ok(true);
        };
        if LiveSessions::load(&self.store, self.workspace.root())?
            .recent()
            .any(|seen| *seen == writer)
        {
            return Ok(true);
        }
        // Two clones with one folder name have one id, so the name alone proves nothing.
        let is_ours = writer == *session || self.folder_session().as_ref() == Some(&writer);
        Ok(is_ours && self.store.session(&writer)?.last_request.is_some())
    }

    /// Returns what a save must say of code that was sent, or is missing.
    pub(super) fn code_seen(&self, record: &Session, git: &Snapshot) -> CodeSeen {
        let handovers = Handovers::load(&self.store, self.workspace.root()).unwrap_or_default();
        let is_outdated = |entry: &CodeRecord| {
            let is_on_base = match (&entry.base, git.head()) {
                (Some(base), Some(head)) => base.starts_with(&head),
                (base, head) => base.is_none() && head.is_none(),
            };
            let is_on_branch = entry.branch == git.branch;
            if entry.is_handed_off {
                is_on_branch && !is_on_base
            } else {
                !is_on_base || (entry.has_changes && git.totals.all() == 0)
            }
        };
        let has_arrived = |work| {
            self.workspace
                .still_missing(work, self.deadline())
                .is_ok_and(|names| names.is_empty())
        };
        CodeSeen {
            sent: None,
            outdated: handovers
                .records
                .iter()
                .map(|entry| (entry.code.hash.clone(), is_outdated(entry)))
                .collect(),
            has_arrived: record.missing.as_ref().is_some_and(has_arrived),
            missing: record.missing.clone(),
        }
    }

    /// Warns of commits and files that stay behind when the session gives its issue up.
    pub(super) fn warn_of_work_only_here(&self, git: &Snapshot, is_finished: bool) {
        let own_paths = self.own_paths(&[]);
        let is_ours = |line: &&String| is_own_change(line, &own_paths);
        let files = git
            .totals
            .all()
            .saturating_sub(git.changes.iter().filter(is_ours).count());
        let commits = self.workspace.unpushed_commits(self.deadline());
        if commits + files > 0 {
            self.notices.push(Notice::OnlyHere {
                commits,
                files,
                is_finished,
            });
        }
    }
}
