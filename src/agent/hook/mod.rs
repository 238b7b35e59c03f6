//! Does what each moment of a session calls for.
//!
//! Most runs only bring the trace up to date, and those start no process, no network
//! client and no durable write. A step that fails is noted and the next still runs, so
//! that a tracker out of reach does not cost the restore.

mod cleaner;
mod inherit;
mod pointer;
mod restore;
mod save;

use std::time::Duration;

use jiff::Timestamp;

use super::activity::{Activity, HookFailure};
use super::live::{LiveSessions, Liveness};
use super::memory::{HookState, Reminder};
use crate::clients::trace::{Loss, digest};
use crate::clients::{Client, HookReply, Moment, Payload, StartReason};
use crate::config::Config;
use crate::engine::{Engine, Saved};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::model::{Delta, Observation, SessionId};
use crate::redact::Redactor;
use crate::store::Store;
use crate::system::clock::Deadline;
use cleaner::StoreCleaner;
use save::Occasion;

/// A failure that lasts is told to the user this seldom.
const REPEAT_NOTICE: jiff::SignedDuration = jiff::SignedDuration::from_mins(30);
/// The most that one run spends on a transcript. The next run reads on.
const READING: Duration = Duration::from_secs(2);

/// What a hook reaches the outside through. The costly parts are made when asked for.
pub trait Host {
    fn store(&self) -> &Store;
    fn workspace(&self) -> &Workspace;
    fn config(&self) -> Result<&Config>;
    /// With a broken config it has the defaults and no network, and is good only for reading.
    fn engine(&self) -> Engine<'_>;
    /// Returns the session of a command that is given no id, and finds no live one.
    fn folder_session(&self) -> Option<SessionId>;
    fn redactor(&self) -> Result<Redactor>;
    /// Writes the files that the `export` key names.
    fn export(&self, saved: &Saved) -> Result<()>;
    /// Looks at git for a save.
    fn observe(&self, session: &SessionId, delta: &mut Delta) -> Result<Observation>;
}

/// One run of the hook.
pub struct Hook<'a> {
    pub host: &'a dyn Host,
    pub client: &'static dyn Client,
    pub payload: &'a Payload,
    pub session: SessionId,
    pub now: Timestamp,
    pub deadline: Deadline,
}

/// A run that holds its session's lock.
struct Run<'a> {
    hook: &'a Hook<'a>,
    /// `None` if it is broken. Nothing is saved then, as nobody knows where to.
    config: Option<&'a Config>,
    memory: HookState,
    /// Whether no hook has seen this session before.
    is_new: bool,
    errors: Vec<Error>,
}

impl<'a> std::ops::Deref for Run<'a> {
    type Target = Hook<'a>;

    fn deref(&self) -> &Self::Target {
        self.hook
    }
}

impl Hook<'_> {
    /// Acts on the event. `errors` are those that came before it could start.
    pub fn run(&self, errors: Vec<Error>) -> Result<HookReply> {
        let store = self.host.store();
        // Hooks installed at two scopes run side by side; the second sees what the first did.
        let _lock = store.lock(
            &format!("hook-{}", crate::text::digest(self.session.as_str())),
            self.deadline,
        )?;
        let before = HookState::load(store, &self.session)?;
        let memory = before.clone().unwrap_or_default();
        let mut run = Run {
            hook: self,
            config: None,
            memory,
            is_new: before.is_none(),
            errors,
        };

        run.config = run.attempt(|_| self.host.config());
        run.attempt(Run::register);
        let loss = run.attempt(Run::read_transcript).flatten();
        // The trace is what a restore needs most, so it does not wait for git or the network.
        let stored = Some(run.memory.clone());
        if stored != before {
            run.attempt(|run| run.memory.store(store, &self.session));
        }
        let context = run.act(loss);
        let notice = run.report();
        if stored.as_ref() != Some(&run.memory) {
            run.memory
                .store(store, &self.session)
                .unwrap_or_else(|error| store.warn(error.message));
        }
        Ok(HookReply {
            context: context.map(|text| format!("<ckpt-issue>{}</ckpt-issue>", text.trim_end())),
            notice,
        })
    }
}

/// Logs a failure where `doctor` finds it, and returns the line for the user.
pub fn log_failure(
    host: &dyn Host,
    client: &dyn Client,
    payload: &Payload,
    error: &Error,
) -> String {
    let redactor = host.redactor().ok();
    let clean = |text: &str| {
        redactor
            .as_ref()
            .map_or(text.into(), |redactor| redactor.redact(text).text)
            .into_owned()
    };
    let error = Error::new(error.kind, clean(&error.message), clean(&error.hint));
    log_as_it_is(host.store(), client, payload, error)
}

/// The same, for an error that holds no outside text.
pub fn log_as_it_is(store: &Store, client: &dyn Client, payload: &Payload, error: Error) -> String {
    let Error { message, hint, .. } = error;
    let line = format!("{message}; {hint}");
    let event = payload
        .event
        .clone()
        .unwrap_or_else(|| "unnamed event".to_owned());
    // If the store is what failed, the line to the user is all that is left.
    let _ = HookFailure {
        time: Timestamp::now(),
        event,
        message,
        hint,
    }
    .record(store, client);
    line
}

impl Run<'_> {
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        step(self).map_err(|error| self.errors.push(error)).ok()
    }

    /// Does the moment's work, and returns the text for the model.
    fn act(&mut self, loss: Option<Loss>) -> Option<String> {
        let moment = self.payload.moment;
        // A subagent has a context of its own, which neither gains nor loses the session's notes.
        let is_main = !self.payload.is_subagent;
        if !matches!(moment, Moment::Start(_)) {
            self.memory.last_injection = None;
        }
        if is_main {
            self.memory.is_compacting = moment == Moment::BeforeCompaction;
        }
        if let Some(loss) = loss {
            self.memory.is_compacted = true;
            let occasion = if loss.is_compaction {
                Occasion::Compaction
            } else {
                Occasion::Precaution
            };
            self.attempt(|run| run.save(occasion));
        }
        let text = match moment {
            Moment::Start(source) if is_main => self.attempt(|run| run.start(source)),
            Moment::Step if is_main && !self.memory.is_compacted => self.attempt(Run::remind),
            Moment::Step if is_main => self.attempt(Run::restore),
            Moment::BeforeRequest if self.memory.is_compacted => {
                self.attempt(Run::restore_for_one_request)
            }
            Moment::BeforeCompaction => {
                self.memory.is_compacted |= !self.client.profile().has_event_after_compaction;
                self.attempt(|run| run.save(Occasion::Compaction)).and(None)
            }
            Moment::Unsure => self.attempt(|run| run.save(Occasion::Precaution)).and(None),
            Moment::TurnEnd if is_main => self.attempt(Run::end_turn).and(None),
            Moment::End if is_main => self.attempt(Run::end_session).and(None),
            _ => None,
        };
        text.flatten()
    }

    fn start(&mut self, source: StartReason) -> Result<Option<String>> {
        self.attempt(|run| run.note(|activity| &mut activity.last_start));
        self.memory.is_compacted |= source == StartReason::Compacted;
        if source == StartReason::Cleared && self.is_new {
            self.attempt(Run::end_cleared_session);
        }
        match source {
            StartReason::Fresh | StartReason::Cleared => self.point_to_open_work(),
            _ if self.memory.is_compacted => self.restore(),
            _ => self.resume(source),
        }
    }

    fn register(&mut self) -> Result<()> {
        let is_calling = || {
            self.payload
                .command
                .as_ref()
                .is_some_and(|command| command.contains("ckpt-issue"))
        };
        let liveness = match self.payload.moment {
            Moment::End if !self.payload.is_subagent => Liveness::Ended,
            Moment::BeforeTool if is_calling() => Liveness::Calling,
            // Tools run side by side, so only the next request proves that a command is over.
            Moment::BeforeTool | Moment::Step if !self.is_new => return Ok(()),
            _ => Liveness::Live,
        };
        let (store, root) = (self.host.store(), self.host.workspace().root());
        if LiveSessions::mark(
            store,
            root,
            &self.session,
            liveness,
            self.now,
            self.deadline,
        )? && liveness != Liveness::Ended
        {
            store.update_session(&self.session, self.deadline, |record| record.ended = false)?;
        }
        Ok(())
    }

    /// Brings the trace up to date. Returns any new loss of context that the transcript shows.
    fn read_transcript(&mut self) -> Result<Option<Loss>> {
        let (mut trace, mut progress) = (self.memory.trace.clone(), self.memory.progress.clone());
        let path = self.payload.transcript.clone();
        let deadline = self.deadline.within(READING.min(self.deadline.left() / 2));
        if let Some(path) = &path {
            match progress.read(self.client, path, &mut trace, deadline) {
                // A client may name its transcript before it writes to it.
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    self.errors.push(Error::io("read", path, &cause))
                }
                _ => {}
            }
        }
        if let Some(reply) = self
            .payload
            .last_reply
            .as_ref()
            .filter(|_| !self.payload.is_subagent)
        {
            trace.reply(reply);
        }
        if trace != self.memory.trace {
            let cleaner = StoreCleaner::new(
                self.host.redactor()?,
                self.host.workspace().root(),
                self.payload.folder.clone(),
            );
            trace.seal(&cleaner);
        }
        self.memory.progress = progress;
        let before = std::mem::replace(&mut self.memory.trace, trace);

        let saved = self.host.store().session(&self.session)?.last_request;
        if saved != self.memory.reminder.saved {
            // Growth that may have come after the save counts as after it.
            let changed = path
                .and_then(|path| Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok());
            let then = if changed > saved {
                &before
            } else {
                &self.memory.trace
            };
            self.memory.reminder = Reminder {
                saved,
                grown_then: then.grown_tokens(),
                is_given: false,
            };
        }
        if self.memory.trace.own_commands() != before.own_commands() {
            self.attempt(Run::learn_own_notes);
        }
        Ok(self
            .memory
            .trace
            .loss()
            .filter(|&loss| Some(loss) != before.loss()))
    }

    fn remind(&mut self) -> Result<Option<String>> {
        let limit = self.config.map_or(0, |config| config.hooks.remind_tokens);
        let reminder = &mut self.memory.reminder;
        let grown = self
            .memory
            .trace
            .grown_tokens()
            .saturating_sub(reminder.grown_then);
        if limit == 0 || grown < limit || std::mem::replace(&mut reminder.is_given, true) {
            return Ok(None);
        }
        Ok(Some(format!(
            "The context has grown by {grown} tokens with no new notes. At the next pause, save a checkpoint: \
             use the checkpoint skill, or `ckpt-issue save \"next step\" --done … --decision …`."
        )))
    }

    fn note(&self, time: impl FnOnce(&mut Activity) -> &mut Option<Timestamp>) -> Result<()> {
        Activity::update(self.host.store(), self.client, |activity| {
            *time(activity) = Some(self.now)
        })
    }

    /// Logs every failure, and returns the first unless the user has just been told of it.
    fn report(&mut self) -> Option<String> {
        let warnings = self.host.store().take_warnings().into_iter();
        // The config's warnings come with every run, so they wait for a moment that matters.
        let matters = !matches!(
            self.payload.moment,
            Moment::Step | Moment::BeforeRequest | Moment::BeforeTool | Moment::TurnEnd
        );
        let warnings = warnings
            .filter(|_| matters)
            .map(|warning| Error::new(Kind::Failure, warning, "see `ckpt-issue doctor`"));
        let errors: Vec<_> = self.errors.drain(..).chain(warnings).collect();
        // In reverse, so that `doctor` shows the one that the user saw.
        let lines: Vec<_> = errors
            .iter()
            .rev()
            .map(|error| log_failure(self.host, self.client, self.payload, error))
            .collect();
        let line = lines.into_iter().next_back()?;
        let is_repeat = self.memory.last_notice.is_some_and(|(told, time)| {
            told == digest(&line) && self.now.duration_since(time) < REPEAT_NOTICE
        });
        if is_repeat && !matters {
            return None;
        }
        self.memory.last_notice = Some((digest(&line), self.now));
        Some(line)
    }
}
