//! The commands that build, test and check, how each last ended, and the failures that are live.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::script::{ProgramRun, Purpose, Script, StatusSource};
use super::{Cleaner, Stamp, output};

const MAX_COMMANDS: usize = 40;
const MAX_FAILURES: usize = 3;
/// Nobody asks `head` for fewer lines of a check than this.
const SHORT_OUTPUT: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// The one that ran last is last.
    pub known: Vec<KnownCommand>,
    /// Those after which nothing of the same family has run. The newest is last.
    pub failures: Vec<LiveFailure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownCommand {
    pub run: ProgramRun,
    pub times: u32,
    /// `None` if its output or exit code did not tell.
    pub has_passed: Option<bool>,
    /// Whether it has ever run without failing. If not, it may be a typo.
    pub has_worked: bool,
    pub at: Stamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiveFailure {
    /// One of these failed.
    pub runs: Vec<ProgramRun>,
    pub code: Option<i64>,
    pub reason: Excerpt,
    pub at: Stamp,
}

impl Commands {
    /// Records a script that has ended. `failure` has its exit code if it failed.
    /// Unless `is_first`, the client is repeating an earlier record.
    pub fn record(
        &mut self,
        script: Script,
        failure: Option<Option<i64>>,
        output: &dyn Fn() -> String,
        at: Stamp,
        is_first: bool,
    ) {
        // A shell gives these codes when it cannot start a program.
        if script.runs.is_empty() || matches!(failure, Some(Some(126 | 127))) {
            return;
        }
        let has_exit_code = |run: &ProgramRun| run.status == StatusSource::ExitCode;
        let printed = if failure.is_some() || !script.runs.iter().all(has_exit_code) {
            output()
        } else {
            String::new()
        };
        let shows_failure = output::shows_failure(&printed);
        // Any program may print the word "error", but a check does so only when it fails.
        let is_suspect = |run: &ProgramRun| match run.status {
            StatusSource::ExitCode => failure.is_some() && (shows_failure || !script.has_chores),
            _ => shows_failure && run.purpose != Purpose::Other,
        };
        let suspects: Vec<_> = script
            .runs
            .iter()
            .filter(|run| is_suspect(run))
            .cloned()
            .collect();
        for run in &script.runs {
            let has_passed = match run.status {
                _ if is_suspect(run) => (suspects.len() == 1).then_some(false),
                // It may not have run at all.
                _ if failure.is_some() => None,
                StatusSource::ExitCode => Some(true),
                _ if run.purpose == Purpose::Other => None,
                StatusSource::Output => Some(true),
                StatusSource::StartOfOutput if printed.lines().count() < SHORT_OUTPUT => Some(true),
                _ => None,
            };
            self.forget_failures(run, is_suspect(run));
            let has_worked = has_passed != Some(false);
            self.add(KnownCommand {
                run: run.clone(),
                times: is_first.into(),
                has_passed,
                has_worked,
                at,
            });
        }
        if !suspects.is_empty() {
            let code = failure
                .flatten()
                .filter(|_| suspects.iter().any(has_exit_code));
            let reason = Excerpt::new(&output::reason(&printed));
            self.failures.push(LiveFailure {
                runs: suspects,
                code,
                reason,
                at,
            });
            self.failures
                .drain(..self.failures.len().saturating_sub(MAX_FAILURES));
        }
    }

    /// What `run` says of its family replaces what earlier runs said.
    fn forget_failures(&mut self, run: &ProgramRun, may_have_failed: bool) {
        self.failures.retain(|failure| {
            // In `format && test`, it is hardly ever the formatter that failed.
            let is_replaced = |failed: &ProgramRun| {
                failed.family == run.family
                    && (failed.purpose != Purpose::Format || failure.runs.len() == 1)
            };
            !failure.runs.iter().any(is_replaced)
        });
        if !may_have_failed {
            let is_outdated = |known: &KnownCommand| {
                known.run.family == run.family
                    && known.run.id != run.id
                    && known.has_passed == Some(false)
            };
            self.known
                .retain(|known| known.has_worked || !is_outdated(known));
            self.known
                .iter_mut()
                .filter(|known| is_outdated(known))
                .for_each(|known| known.has_passed = None);
        }
    }

    fn add(&mut self, mut command: KnownCommand) {
        if let Some(at) = self
            .known
            .iter()
            .position(|known| known.run.id == command.run.id)
        {
            let earlier = self.known.remove(at);
            command.times = command.times.saturating_add(earlier.times);
            command.has_worked |= earlier.has_worked;
        }
        self.known.push(command);
        if self.known.len() > MAX_COMMANDS {
            let older = &self.known[..MAX_COMMANDS * 3 / 4];
            self.known.remove(
                older
                    .iter()
                    .position(|known| !known.is_usual())
                    .unwrap_or(0),
            );
        }
    }

    /// Adds the commands of a later session, whose stamps count from `start`.
    pub fn append(&mut self, later: Self, start: Stamp) {
        for command in later.known {
            self.forget_failures(&command.run, command.has_passed == Some(false));
            self.add(KnownCommand {
                at: command.at.after(start),
                ..command
            });
        }
        let failures = later.failures.into_iter();
        self.failures.extend(failures.map(|failure| LiveFailure {
            at: failure.at.after(start),
            ..failure
        }));
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.known
            .iter_mut()
            .for_each(|known| known.run.seal(cleaner));
        for failure in &mut self.failures {
            failure.runs.iter_mut().for_each(|run| run.seal(cleaner));
            failure.reason.seal(600, cleaner);
        }
    }
}

impl KnownCommand {
    /// Whether it is how this project is built or checked, and not a probe of one problem.
    pub fn is_usual(&self) -> bool {
        self.run.is_general && (self.run.purpose != Purpose::Other || self.times > 1)
    }
}
