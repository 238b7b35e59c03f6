//! The commands that build, test and check, how each last ended, and the latest failures.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::output::{self, Verdict};
use super::run::{ProgramRun, Purpose, StatusSource};
use super::script::Script;
use super::{Cleaner, Stamp};

const MAX_COMMANDS: usize = 40;
const MAX_FAILURES: usize = 6;
/// Output with fewer lines than this was not cut by `head`, as nobody asks it for so few.
const SHORT_OUTPUT: usize = 5;
/// The bytes at each end of a failure's output in which its reason is looked for.
const OUTPUT_WINDOW: usize = 16 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// The one that ran last is last.
    pub known: Vec<KnownCommand>,
    /// The newest is last. Some may have been fixed since.
    pub failures: Vec<Failure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownCommand {
    pub run: ProgramRun,
    pub times: u32,
    /// How it last ended, and when.
    pub verdict: Verdict,
    pub at: Stamp,
    /// Whether it has ever run without failing. If not, it may be a typo.
    pub has_worked: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// One of these failed.
    pub runs: Vec<ProgramRun>,
    pub code: Option<i64>,
    /// The output. Sealing masks it whole, and then keeps the lines that say why.
    pub reason: Excerpt,
    pub at: Stamp,
}

/// How the client says that a whole script ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failure { code: Option<i64> },
}

impl Exit {
    fn code(self) -> Option<i64> {
        match self {
            Self::Success => None,
            Self::Failure { code } => code,
        }
    }
}

/// All that tells how the runs of one script ended.
struct Evidence<'a> {
    script: &'a Script,
    exit: Exit,
    output: &'a str,
    /// What the output says. It is worked out only if the exit code leaves a doubt.
    shown: OnceCell<Verdict>,
}

impl Evidence<'_> {
    fn shows(&self, verdict: Verdict) -> bool {
        *self.shown.get_or_init(|| output::verdict(self.output)) == verdict
    }

    fn may_have_failed(&self, run: &ProgramRun) -> bool {
        match run.status {
            StatusSource::ExitCode => {
                self.exit != Exit::Success
                    && (!self.script.has_chores || self.shows(Verdict::Failed))
            }
            StatusSource::Background => false,
            // Any program may print the word "error", but a check does so only when it fails.
            _ => run.purpose != Purpose::Other && self.shows(Verdict::Failed),
        }
    }

    fn has_passed(&self, run: &ProgramRun) -> bool {
        let shares_output = || {
            let mut others = self.script.runs.iter().filter(|other| *other != run);
            others.any(|other| other.status != StatusSource::ExitCode)
        };
        // Compilers and linters report success by printing nothing. Test runners do not.
        let shows_success = || match run.purpose {
            Purpose::Other => false,
            Purpose::Build | Purpose::Check | Purpose::Format if self.output.is_empty() => true,
            _ => self.shows(Verdict::Passed) && !shares_output(),
        };
        match run.status {
            // It may not have run at all.
            _ if self.exit != Exit::Success => false,
            StatusSource::ExitCode => true,
            StatusSource::Output => shows_success(),
            StatusSource::StartOfOutput => {
                shows_success() && self.output.lines().count() < SHORT_OUTPUT
            }
            StatusSource::FilteredOutput | StatusSource::Background => false,
        }
    }
}

impl Commands {
    /// Records a script that has ended. Unless `is_first`, the client is repeating an earlier record.
    pub fn record(
        &mut self,
        script: &Script,
        exit: Exit,
        output: &dyn Fn() -> String,
        at: Stamp,
        is_first: bool,
    ) {
        // A shell gives these codes when it cannot start a program.
        if script.runs.is_empty() || matches!(exit.code(), Some(126 | 127)) {
            return;
        }
        let has_exit_code = |run: &ProgramRun| run.status == StatusSource::ExitCode;
        let printed = if exit == Exit::Success && script.runs.iter().all(has_exit_code) {
            String::new()
        } else {
            output()
        };
        let printed = output::without_colours(&printed);
        if output::shows_no_start(&printed) {
            return;
        }
        let evidence = Evidence {
            script,
            exit,
            output: &printed,
            shown: OnceCell::new(),
        };
        let suspects = script
            .runs
            .iter()
            .filter(|run| evidence.may_have_failed(run));
        let suspects: Vec<_> = suspects.cloned().collect();
        for run in &script.runs {
            let verdict = match suspects.as_slice() {
                [only] if only == run => Verdict::Failed,
                _ if !suspects.contains(run) && evidence.has_passed(run) => Verdict::Passed,
                _ => Verdict::Unknown,
            };
            self.add(KnownCommand {
                run: run.clone(),
                times: is_first.into(),
                verdict,
                at,
                has_worked: verdict != Verdict::Failed,
            });
        }
        if !suspects.is_empty() {
            self.add_failure(Failure {
                code: exit.code().filter(|_| suspects.iter().any(has_exit_code)),
                runs: suspects,
                reason: Excerpt::with_window(&printed, OUTPUT_WINDOW),
                at,
            });
        }
    }

    /// Adds `failure` in place of an earlier one of the same command.
    fn add_failure(&mut self, failure: Failure) {
        let is_repeated =
            |run: &ProgramRun| failure.runs.iter().any(|new| new.is_same_command(run));
        self.failures
            .retain(|earlier| !earlier.runs.iter().any(is_repeated));
        self.failures.push(failure);
        self.failures
            .drain(..self.failures.len().saturating_sub(MAX_FAILURES));
    }

    fn add(&mut self, mut command: KnownCommand) {
        let is_it = |known: &KnownCommand| known.run.is_same_command(&command.run);
        if let Some(at) = self.known.iter().rposition(is_it) {
            let earlier = self.known.remove(at);
            command.times = command.times.saturating_add(earlier.times);
            command.has_worked |= earlier.has_worked;
        }
        self.known.push(command);
        if self.known.len() > MAX_COMMANDS {
            let older = &self.known[..MAX_COMMANDS * 3 / 4];
            let one_off = older.iter().position(|known| !known.is_routine());
            let gone = self.known.remove(one_off.unwrap_or(0));
            // That run may have been the proof that an earlier failure is fixed, so we can no longer
            // vouch for those failures.
            self.failures.retain(|failure| failure.at > gone.at);
        }
    }

    /// Adds the commands of a later session, whose stamps count from `start`.
    pub fn append(&mut self, later: Self, start: Stamp) {
        for command in later.known {
            let at = command.at.after(start);
            self.add(KnownCommand { at, ..command });
        }
        for failure in later.failures {
            let at = failure.at.after(start);
            self.add_failure(Failure { at, ..failure });
        }
    }

    /// Sealing makes folders relative, which can make two commands the same. So each is added again.
    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        for mut known in std::mem::take(&mut self.known) {
            known.run.seal(cleaner);
            self.add(known);
        }
        for mut failure in std::mem::take(&mut self.failures) {
            failure.runs.iter_mut().for_each(|run| run.seal(cleaner));
            failure.reason.seal_part(600, cleaner, output::reason);
            self.add_failure(failure);
        }
    }
}

impl KnownCommand {
    /// Whether it may be how this project is built or checked, as opposed to a one-off command.
    pub fn is_routine(&self) -> bool {
        self.run.is_general && (self.run.purpose != Purpose::Other || self.times > 1)
    }
}
