//! Tells a new session that there is work to resume, in three lines at most.
//!
//! The session may have been started for other work, so it gets the command that recalls the
//! checkpoint, not the checkpoint itself.

use super::HookRun;
use super::handover::AfterResume;
use super::restore::copy_of;
use super::save::git_digest;
use super::state::RestoreDue;
use crate::engine::{Reader, Recaller, Services};
use crate::error::{Kind, Result};
use crate::format::resume_command;
use crate::model::{Account, Delta, Event, IssueRef, Place, Recalled, Section};
use crate::store::LiveSessions;
use crate::text::{age, clip, one_line, printable, quick_hash};

/// How many of the work tree's last sessions are asked for their checkpoint.
const RECENT_SESSIONS: usize = 5;

/// The open checkpoints on a branch.
pub(super) struct OpenWork {
    /// This account's: those with notes first, then the newest.
    pub own: Vec<Recalled>,
    teammate: Option<(IssueRef, Account)>,
}

impl HookRun<'_> {
    pub(super) fn point_to_open_work(&mut self) -> Result<Option<String>> {
        self.state.in_context.clear();
        self.state.restore_due = RestoreDue::Nothing;
        let (request, _) =
            self.project
                .request(&self.session, Event::Checkpoint, Delta::default(), &[])?;
        self.state.git_at_start = Some(git_digest(&request.seen.git));

        self.project.warn_if_not_set_up();
        match self.attempt(HookRun::after_resume).flatten() {
            Some(AfterResume::Notes(text)) => return Ok(Some(text)),
            Some(AfterResume::Nothing) => return Ok(None),
            None => {}
        }
        let services = self.project.services_for_reading();
        let OpenWork {
            own: work,
            teammate,
        } = self.open_work(&services, true);
        let Some(best) = work.first() else {
            let Some((at, account)) = teammate.filter(|(at, _)| !self.is_repeat(quick_hash(at)))
            else {
                return Ok(None);
            };
            let name = services.locator.name(&at);
            return Ok(Some(format!(
                "{} has an open checkpoint for this branch, in issue {name}.\nIf the user's request is about that work, read it first: {}",
                printable(account.as_str()),
                resume_command(&name)
            )));
        };
        let mut lines = vec![
            format!("Open checkpoint for this branch: {}", self.describe(best)),
            format!(
                "If the user's request continues that work, run this first. RESUME: {}",
                resume_command(&best.name)
            ),
        ];
        let time = |recalled: &Recalled| recalled.checkpoint.time.map(|time| time.instant());
        if let Some(later) = work
            .iter()
            .filter(|other| time(other) > time(best))
            .max_by_key(|other| time(other))
        {
            lines.push(format!(
                "A later session left no notes; for its work, run: {}",
                resume_command(&later.name)
            ));
        }
        Ok((!self.is_repeat(quick_hash(best.id))).then(|| lines.join("\n")))
    }

    /// Returns a line that names this branch's notes, for a restore that has none.
    pub(super) fn point_to_notes(&mut self, services: &Services<'_>) -> Option<String> {
        let best = self.open_work(services, false).own.into_iter().next()?;
        best.checkpoint.has_notes().then(|| {
            format!(
                "This branch has an open checkpoint with notes. If that is your work, run: {}",
                resume_command(&best.name)
            )
        })
    }

    /// Each tracker gives one issue of this account's. With `prefers_own`, that is the one that the
    /// session holds there, if any, whatever its branch.
    pub(super) fn open_work(&mut self, services: &Services<'_>, prefers_own: bool) -> OpenWork {
        let branch = self.project.workspace.branch();
        let holder = prefers_own.then_some(&self.session);
        let mut teammate = None;
        let mut latest = |place: &Place| {
            let latest = Reader::new(services).latest(place, holder, branch.as_deref())?;
            teammate = latest.teammate.or(teammate.take());
            match latest
                .own
                .map(|at| Recaller::new(services).recall(&at))
                .transpose()
            {
                // The session has claimed a ticket, which has no checkpoint yet.
                Err(error) if error.kind == Kind::NotFound => Ok(None),
                recalled => recalled,
            }
        };
        let mut found = vec![latest(&Place::Local)];
        match services.locator.destination() {
            Ok(Place::Local) => {}
            place => found.push(place.and_then(|place| latest(&place))),
        }
        // Prefer what a tracker returned. This machine's copy of a remote issue is used only if a
        // tracker could not be read.
        let is_offline = self.config.is_none() || found.iter().any(Result::is_err);
        let mut work = Vec::new();
        for outcome in found {
            work.extend(self.attempt(|_| outcome).flatten());
        }
        let copies = self
            .attempt(|run| run.recent_copies(services))
            .unwrap_or_default();
        for copy in copies {
            let is_unlisted = is_offline || copy.issue.place == Place::Local;
            if is_unlisted
                && copy.checkpoint.branch_name() == branch.as_deref()
                && work.iter().all(|known| known.issue != copy.issue)
            {
                work.push(copy);
            }
        }
        work.retain(|recalled| recalled.is_open);
        work.sort_by_key(|recalled| {
            std::cmp::Reverse((
                recalled.checkpoint.has_notes(),
                recalled.checkpoint.time.map(|time| time.instant()),
            ))
        });
        OpenWork {
            own: work,
            teammate,
        }
    }

    fn recent_copies(&self, services: &Services<'_>) -> Result<Vec<Recalled>> {
        let store = self.store;
        let mut copies = Vec::new();
        for session in LiveSessions::load(store, self.project.workspace.root())?
            .recent()
            .take(RECENT_SESSIONS)
        {
            copies.extend(copy_of(services, session)?);
        }
        Ok(copies)
    }

    fn describe(&self, recalled: &Recalled) -> String {
        let checkpoint = &recalled.checkpoint;
        let mut text = format!("issue {}", recalled.name);
        text.extend(
            checkpoint
                .time
                .map(|time| format!(", saved {}", age(time.instant(), self.now))),
        );
        match checkpoint.items(Section::Next).first() {
            Some(next) => format!("{text}. Next: {}", printable(&clip(&one_line(next), 160))),
            None => text + ".",
        }
    }
}
