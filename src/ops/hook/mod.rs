//! Does what each moment of a session calls for.
//!
//! Most runs only bring the trace up to date, and those start no process, no network
//! client and no durable write. A step that fails is noted and the next still runs, so
//! that a tracker out of reach does not cost the restore.

mod cleaner;
mod failure;
mod handover;
mod health;
mod held;
mod inherit;
mod pointer;
mod reminder;
mod restore;
mod resume;
mod save;
mod state;
mod steering;
mod transcript;

use jiff::{SignedDuration, Timestamp};

pub use self::state::HookState;

use self::save::Occasion;
use self::state::RestoreDue;
use super::Project;
use super::killed::ClientProcess;
use crate::clients::trace::Loss;
use crate::clients::{AfterCompaction, Client, HookReply, Moment, Payload, StartReason};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::SessionId;
use crate::store::{Activity, LiveSessions, Liveness, Store};
use crate::system::clock::Deadline;
use crate::text::digest;

/// Two hooks that answer the same event are never further apart than this.
const REPEAT: SignedDuration = SignedDuration::from_secs(10);
/// How many announced calls may be waiting to run.
const MAX_CALLS: usize = 16;

/// One run of the hook, which holds its session's lock.
struct HookRun<'a> {
    project: &'a Project,
    store: &'a Store,
    client: &'static dyn Client,
    payload: &'a Payload,
    session: SessionId,
    now: Timestamp,
    deadline: Deadline,
    /// `None` if it is broken. Nothing is saved then, as nobody knows where to.
    config: Option<&'a Config>,
    state: HookState,
    /// Whether no hook has seen this session before.
    is_new: bool,
    errors: Vec<Error>,
    /// Tells the user what a restore brought back.
    receipt: Option<String>,
}

impl Project {
    /// Acts on a client's event. `unread` says why the payload is empty, if it is.
    ///
    /// The reply tells the user of any failure, and the store logs it for `doctor`.
    pub fn hook(
        &self,
        client: &'static dyn Client,
        payload: &Payload,
        unread: Option<Error>,
    ) -> HookReply {
        if self.store.would_add_folder_to_work_tree()
            && !transcript::needs_a_store(self, client, payload)
        {
            return HookReply::default();
        }
        match run(self, client, payload, unread) {
            Ok(reply) => self.with_held_warning(client, payload, reply),
            Err(error) => self.hook_failed(client, payload, &error),
        }
    }
}

fn run(
    project: &Project,
    client: &'static dyn Client,
    payload: &Payload,
    unread: Option<Error>,
) -> Result<HookReply> {
    let (store, session, deadline) = (&project.store, project.session()?, project.deadline());
    // Hooks installed at two scopes run side by side; the second sees what the first did.
    let _lock = store.lock(&format!("hook-{}", digest(session.as_str())), deadline)?;
    let before = HookState::load(store, &session)?;
    let mut run = HookRun {
        project,
        store,
        client,
        payload,
        session,
        now: project.effects.clock.now(),
        deadline,
        config: None,
        state: before.clone().unwrap_or_default(),
        is_new: before.is_none(),
        errors: unread.into_iter().collect(),
        receipt: None,
    };
    if run.is_handled() {
        return Ok(HookReply::default());
    }
    run.config = run.attempt(|_| project.config());
    run.attempt(HookRun::register);
    project.leave_signpost(&run.session);
    let loss = run.attempt(HookRun::read_transcript).flatten();
    // The trace is what a restore needs most, so it does not wait for git or the network.
    let stored = match before {
        Some(before) if before == run.state => before,
        _ => {
            run.attempt(|run| run.state.store(store, &run.session));
            run.state.clone()
        }
    };
    let context = run.act(loss);
    let notice = match (run.report(), run.receipt.take()) {
        (Some(failure), Some(receipt)) => Some(format!("{receipt}. Also: {failure}")),
        (failure, receipt) => failure.or(receipt),
    };
    if run.state != stored {
        // The reply is worth more than this error. At worst, the next run repeats a step.
        let _ = run.state.store(store, &run.session);
    }
    let context = context.map(|text| format!("<ckpt-issue>{}</ckpt-issue>", text.trim_end()));
    Ok(HookReply { context, notice })
}

impl HookRun<'_> {
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        step(self).map_err(|error| self.errors.push(error)).ok()
    }

    /// Does the moment's work, and returns the text for the model.
    fn act(&mut self, loss: Option<Loss>) -> Option<String> {
        let moment = self.payload.moment;
        // A subagent has a context of its own, which neither gains nor loses the session's notes.
        let is_main = !self.payload.is_subagent;
        if !matches!(moment, Moment::Start(_)) {
            self.state.last_injection = None;
        }
        if is_main {
            self.state.is_compacting = moment == Moment::BeforeCompaction;
        }
        if let Some(loss) = loss {
            self.state.restore_due = RestoreDue::All;
            let occasion = if loss.is_compaction {
                Occasion::Compaction
            } else {
                Occasion::Precaution
            };
            self.attempt(|run| run.save(occasion));
        }
        let text = match moment {
            Moment::Start(reason) if is_main => self.start(reason),
            Moment::Step if is_main && self.can_restore() => Ok(self.restore_at_step()),
            Moment::Step if is_main => {
                let wanted = self.attempt(HookRun::fetch_wanted_recall).flatten();
                let parts = [wanted.or_else(|| self.steer()), self.remind()]
                    .into_iter()
                    .flatten();
                Ok(parts.reduce(|news, reminder| format!("{news}\n{reminder}")))
            }
            Moment::BeforeRequest if self.is_restore_due() => Ok(self.restore_for_one_request()),
            Moment::BeforeCompaction => {
                if self.client.profile().after_compaction != AfterCompaction::Event {
                    self.state.restore_due = RestoreDue::All;
                }
                self.save(Occasion::Compaction).map(|()| None)
            }
            Moment::Unsure => self.save(Occasion::Precaution).map(|()| None),
            Moment::TurnEnd if is_main => self.end_turn().map(|()| None),
            Moment::End if is_main => self.end_session().map(|()| None),
            _ => Ok(None),
        };
        // A summary is kept only for the restore that follows it.
        if moment == Moment::BeforeCompaction
            || !(self.is_restore_due() || self.state.is_compacting)
        {
            self.state.trace.forget_summary();
        }
        self.attempt(|_| text).flatten()
    }

    fn start(&mut self, reason: StartReason) -> Result<Option<String>> {
        self.attempt(|run| run.note(|activity| &mut activity.last_start));
        self.project.end_killed_sessions(Some(&self.session));
        if reason == StartReason::Cleared && self.is_new {
            self.attempt(HookRun::end_cleared_session);
        }
        match reason {
            StartReason::Fresh | StartReason::Cleared => self.point_to_open_work(),
            StartReason::Compacted => Ok(self.restore_after_compaction()),
            _ if self.is_restore_due() => Ok(self.restore()),
            _ => {
                let text = self.resume(reason);
                self.attempt(|run| run.inherit_restore(reason));
                Ok(text)
            }
        }
    }

    /// Whether another of our hooks was sent this very event. If not, it is this one's now.
    fn is_handled(&mut self) -> bool {
        let (Some(id), now) = (self.payload.id, self.now) else {
            return false;
        };
        let events = &mut self.state.events;
        events.retain(|&(_, time)| now.duration_since(time).abs() < REPEAT);
        let is_known = events.iter().any(|&(known, _)| known == id);
        events.push((id, now));
        is_known
    }

    fn register(&mut self) -> Result<()> {
        if matches!(self.payload.moment, Moment::Start(reason) if reason != StartReason::Compacted)
        {
            self.state.process = ClientProcess::Unknown;
        }
        if !matches!(self.state.process, ClientProcess::Known(_)) {
            self.state.process.observe();
        }
        self.state.client = Some(self.client.to_string());
        let calls = &mut self.state.calls;
        calls.extend(self.payload.call.as_deref().map(digest));
        calls.drain(..calls.len().saturating_sub(MAX_CALLS));

        let liveness = match self.payload.moment {
            Moment::End if !self.payload.is_subagent => Liveness::Ended,
            _ if is_calling(self.payload) => Liveness::Calling,
            // Tools run side by side, so only the next request proves that a command is over.
            Moment::BeforeTool | Moment::Step if !self.is_new => return Ok(()),
            _ => Liveness::Live,
        };
        let (store, root) = (self.store, self.project.workspace.root());
        if LiveSessions::mark(
            store,
            root,
            &self.session,
            liveness,
            self.now,
            self.deadline,
        )? && liveness != Liveness::Ended
        {
            // A client may go on in a new process, and not say that it has started.
            if matches!(self.state.process, ClientProcess::Known(_)) {
                self.state.process.observe();
            }
            store.update_session(&self.session, self.deadline, |record| record.ended = false)?;
        }
        Ok(())
    }

    fn note(&self, time: impl FnOnce(&mut Activity) -> &mut Option<Timestamp>) -> Result<()> {
        Activity::update(self.store, self.client.profile().name, |activity| {
            *time(activity) = Some(self.now)
        })
    }
}

/// Whether the event announces a command or a tool call that runs this program.
fn is_calling(payload: &Payload) -> bool {
    let command = payload.command.as_deref().unwrap_or_default();
    payload.moment == Moment::BeforeTool && command.contains("ckpt-issue")
}
