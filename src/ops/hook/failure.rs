//! Tells the user when a hook fails, and logs that where `doctor` finds it.

use jiff::SignedDuration;

use super::HookRun;
use crate::clients::{Client, HookReply, Moment, Payload};
use crate::error::{Error, Kind};
use crate::model::Notice;
use crate::ops::Project;
use crate::store::HookFailure;
use crate::text::quick_hash;

/// At routine moments, the user is told of the same failure at most once in this time.
const REPEAT_NOTICE: SignedDuration = SignedDuration::from_mins(30);

impl Project {
    /// Returns the reply of a hook that could not finish, and logs why.
    pub fn hook_failed(&self, client: &dyn Client, payload: &Payload, error: &Error) -> HookReply {
        let reply = HookReply::notice(log(self, client, payload, error));
        self.with_held_warning(client, payload, reply)
    }
}

/// Logs a failure, and returns the line for the user.
fn log(project: &Project, client: &dyn Client, payload: &Payload, error: &Error) -> String {
    let mask = |text: &str| project.redactor().mask(text).text.into_owned();
    let failure = HookFailure {
        time: project.effects.clock.now(),
        event: payload
            .event
            .clone()
            .unwrap_or_else(|| "unnamed event".to_owned()),
        message: mask(&error.message),
        hint: mask(&error.hint),
    };
    let line = format!("{}; {}", failure.message, failure.hint);
    // If the store is what failed, the line to the user is all that is left.
    let _ = failure.record(&project.store, client.profile().name);
    line
}

impl HookRun<'_> {
    /// Logs every failure, and returns the first unless the user has just been told of it.
    pub(super) fn report(&mut self) -> Option<String> {
        let is_routine = matches!(
            self.payload.moment,
            Moment::Step
                | Moment::Aside
                | Moment::BeforeRequest
                | Moment::BeforeTool
                | Moment::TurnEnd
        );
        // A notice that comes with every run can wait for a moment that is not routine. One
        // about a file that was set aside or removed will never come again, so it goes first.
        let mut notices = self.project.notices.take();
        notices.retain(|notice| !(is_routine && notice.recurs()));
        let is_damage = |notice: &Notice| {
            matches!(notice, Notice::DamagedFile { .. } | Notice::QueueRemoved(_))
        };
        let (damage, others): (Vec<_>, Vec<_>) = notices.into_iter().partition(is_damage);
        let as_error = |notice: Notice| {
            Error::new(Kind::Failure, notice.to_string(), "see `ckpt-issue doctor`")
        };
        let mut errors: Vec<_> = damage.into_iter().map(as_error).collect();
        errors.append(&mut self.errors);
        errors.extend(others.into_iter().map(as_error));

        // The first is logged last, so that `doctor` shows the one that the user saw.
        let mut line = None;
        for error in errors.iter().rev() {
            line = Some(log(self.project, self.client, self.payload, error));
        }
        let line = line?;
        let is_repeat = self.state.last_notice.is_some_and(|(told, time)| {
            told == quick_hash(&line) && self.now.duration_since(time) < REPEAT_NOTICE
        });
        if is_repeat && is_routine {
            return None;
        }
        self.state.last_notice = Some((quick_hash(&line), self.now));
        Some(line)
    }
}
