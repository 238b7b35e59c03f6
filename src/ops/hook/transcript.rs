//! Keeps the trace up to date.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::cleaner::StoreCleaner;
use super::state::Reminder;
use super::{HookRun, is_calling};
use crate::clients::trace::{Loss, Trace};
use crate::clients::transcript::{TranscriptEvent, TranscriptProgress};
use crate::clients::{Client, Moment, Payload, StartReason};
use crate::error::{Error, Result};
use crate::ops::Project;
use crate::system::clock::Deadline;

/// The most that one run spends on a transcript. The next run reads on.
const READING: Duration = Duration::from_secs(2);

fn reading_time(deadline: Deadline) -> Deadline {
    deadline.within(READING.min(deadline.left() / 2))
}

fn read_records(client: &dyn Client, payload: &Payload, trace: &mut Trace) {
    for record in payload.records.iter().flatten() {
        client.read_record(record.get().as_bytes(), &mut |event| trace.apply(event));
    }
}

/// Returns once the file at `path` has grown, or at `deadline`.
fn await_growth(path: &Path, deadline: Deadline) {
    const PAUSE: Duration = Duration::from_millis(10);
    let length = || path.metadata().map(|file| file.len()).ok();
    let before = length();
    while !deadline.left().is_zero() && length() == before {
        std::thread::sleep(PAUSE);
    }
}

/// Whether a session has done enough to be given a store in a folder without git.
///
/// Hooks at user scope run wherever the user opens a client, perhaps only to ask a question.
pub(super) fn needs_a_store(project: &Project, client: &dyn Client, payload: &Payload) -> bool {
    let may_lose_context = matches!(
        payload.moment,
        Moment::BeforeCompaction | Moment::Unsure | Moment::Start(StartReason::Compacted)
    );
    if may_lose_context || is_calling(payload) || payload.call.is_some() {
        return true;
    }
    let (mut trace, mut progress) = (Trace::default(), TranscriptProgress::default());
    read_records(client, payload, &mut trace);
    // With no transcript to go back to, what is not stored now is lost.
    if !trace.is_empty() && project.env.home() != Some(project.workspace.root()) {
        return true;
    }
    if let Some(path) = &payload.transcript {
        // A transcript that cannot be read shows no work.
        let _ = progress.read(
            client,
            &project.env.path(path),
            reading_time(project.deadline()),
            &mut |event| trace.apply(event),
        );
    }
    let limit = project
        .config()
        .map_or(0, |config| config.hooks.remind_tokens);
    trace.has_edits()
        || trace.context().loss.is_some()
        || (limit > 0 && trace.context().grown_tokens >= limit)
}

impl HookRun<'_> {
    /// Brings the trace up to date. Returns any new loss of context that the transcript shows.
    pub(super) fn read_transcript(&mut self) -> Result<Option<Loss>> {
        let (mut trace, mut progress) = (self.state.trace.clone(), self.state.progress.clone());
        let path = self
            .payload
            .transcript
            .as_ref()
            .map(|path| self.project.env.path(path));
        let deadline = reading_time(self.deadline);
        if let Some(path) = &path {
            if self.payload.moment == Moment::TurnEnd {
                await_growth(
                    path,
                    deadline.within(self.client.profile().transcript_delay),
                );
            }
            match progress.read(self.client, path, deadline, &mut |event| trace.apply(event)) {
                // A client may name its transcript before it writes to it.
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    self.errors.push(Error::io("read", path, &cause))
                }
                _ => {}
            }
        }
        read_records(self.client, self.payload, &mut trace);
        if let Some(reply) = self
            .payload
            .last_reply
            .as_ref()
            .filter(|_| !self.payload.is_subagent)
        {
            trace.apply(TranscriptEvent::Reply(reply));
        }
        if trace != self.state.trace {
            let cleaner = StoreCleaner::new(
                self.project.redactor().check()?,
                self.project.workspace.root(),
                self.payload.folder.clone(),
            );
            trace.seal(&cleaner);
        }
        self.state.progress = progress;
        let before = std::mem::replace(&mut self.state.trace, trace);

        let saved = self.store.session(&self.session)?.last_request;
        let mut saved_at = None;
        if saved != self.state.reminder.saved {
            // The session has saved since the last run. If the transcript changed after that save,
            // count all that this run read as growth since the save.
            let changed = path
                .and_then(|path| Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok());
            let then = if changed > saved {
                &before
            } else {
                &self.state.trace
            };
            saved_at = Some(then.context().context_tokens);
            self.state.reminder = Reminder {
                saved,
                grown_then: then.context().grown_tokens,
                is_given: false,
            };
        }
        self.watch_window(saved_at);
        self.attempt(HookRun::check_transcript);
        if self.state.trace.own_commands() != before.own_commands() {
            self.attempt(HookRun::learn_own_notes);
        }
        Ok(self
            .state
            .trace
            .context()
            .loss
            .filter(|&loss| Some(loss) != before.context().loss))
    }
}
