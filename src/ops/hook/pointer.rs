//! Tells a new session that there is work to resume, in three lines at most.
//!
//! The session may have been started for other work, so it gets the command that recalls the
//! checkpoint, not the checkpoint itself.

use super::HookRun;
use super::restore::copy_of;
use super::save::git_digest;
use super::state::RestoreDue;
use crate::clients::trace::digest;
use crate::engine::{Reader, Recaller, Services};
use crate::error::Result;
use crate::format::resume_command;
use crate::model::{Delta, Event, Place, Recalled, Section};
use crate::store::LiveSessions;
use crate::text::{age, clip, one_line, printable};

/// How many of the work tree's last sessions are asked for their checkpoint.
const RECENT_SESSIONS: usize = 5;

impl HookRun<'_> {
    pub(super) fn point_to_open_work(&mut self) -> Result<Option<String>> {
        self.state.in_context.clear();
        self.state.restore_due = RestoreDue::Nothing;
        let (request, _) =
            self.project
                .request(&self.session, Event::Checkpoint, Delta::default(), &[])?;
        self.state.git_at_start = Some(git_digest(&request.seen.git));

        let work = self.open_work(&self.project.services_for_reading(), true);
        let Some(best) = work.first() else {
            return Ok(None);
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
        Ok((!self.is_repeat(digest(best.id))).then(|| lines.join("\n")))
    }

    /// Returns a line that names this branch's notes, for a restore that has none.
    pub(super) fn point_to_notes(&mut self, services: &Services<'_>) -> Option<String> {
        let best = self.open_work(services, false).into_iter().next()?;
        best.checkpoint.has_notes().then(|| {
            format!(
                "This branch has an open checkpoint with notes. If that is your work, run: {}",
                resume_command(&best.name)
            )
        })
    }

    /// Returns this account's open checkpoints on this branch: those with notes first, then the
    /// newest. Each tracker gives one issue. With `prefers_own`, that is the one that the session
    /// holds there, if any, whatever its branch.
    pub(super) fn open_work(
        &mut self,
        services: &Services<'_>,
        prefers_own: bool,
    ) -> Vec<Recalled> {
        let branch = self.project.workspace.branch();
        let holder = prefers_own.then_some(&self.session);
        let latest = |place: &Place| {
            let at = Reader::new(services).latest(place, holder, branch.as_deref())?;
            at.map(|at| Recaller::new(services).recall(&at)).transpose()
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
        work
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
