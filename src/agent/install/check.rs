//! Checks an installation by running its hook commands as the client would.
//!
//! Clients say nothing when a hook cannot start, so only a real run tells.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::program::NAME;
use super::settings::{InstalledHook, Settings};
use super::{Installer, program, read, skills};
use crate::agent::Scope;
use crate::error::{Error, Kind, Result};
use crate::system::child::Running;
use crate::system::clock::Deadline;
use crate::text::{clip, count, one_line};

/// The event that `doctor` sends. The hook answers it with its version, and records nothing.
pub const PROBE_EVENT: &str = "CkptIssueProbe";

/// What one check found.
#[derive(Debug)]
pub enum Diagnosis {
    Good(String),
    /// It may work, but not as installed.
    Doubtful(Error),
    Broken(Error),
}

impl Installer<'_> {
    /// Checks the hooks and skills, from the work tree at `root`. Where we are not installed, it finds nothing.
    pub fn check(self, root: &Path, deadline: Deadline) -> Vec<Diagnosis> {
        let path = self.client.profile().settings_file(self.scope);
        let has_skills = skills::SKILLS.iter().any(|(name, _)| {
            read(&self.skill_file(name))
                .is_ok_and(|text| text.is_some_and(|text| skills::is_untouched(&text)))
        });
        let text = match read(&path) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => return Vec::from_iter(has_skills.then_some(Diagnosis::Broken(error))),
        };
        match Settings::parse(&text, &path) {
            Ok(settings) => {
                let (ours, others) = self.sort_hooks(&settings);
                if !has_skills
                    && ours.is_empty()
                    && !others.iter().any(|hook| self.is_wrapped(hook))
                {
                    return Vec::new();
                }
                let mut findings = self.run_each(&ours, &path, root, deadline);
                findings.extend(self.gaps(&ours, &others, &path));
                findings.extend(self.obstacles(&settings, &path));
                findings
            }
            Err(error) => Vec::from_iter(
                (has_skills || text.contains(NAME)).then_some(Diagnosis::Broken(error)),
            ),
        }
    }

    /// Runs each distinct command once.
    fn run_each(
        self,
        ours: &[InstalledHook],
        path: &Path,
        root: &Path,
        deadline: Deadline,
    ) -> Vec<Diagnosis> {
        let mut events = BTreeMap::<_, Vec<_>>::new();
        for hook in ours {
            events
                .entry(hook.command.as_str())
                .or_default()
                .push(hook.event.as_str());
        }
        let run = |(command, events): (&str, Vec<&str>)| {
            let entry = format!("`{command}` ({} in {})", events.join(", "), path.display());
            if !self.is_safe_to_run(command, root) {
                return Diagnosis::Doubtful(
                    self.fault(format!("{entry} was not run, as `init` did not write it")),
                );
            }
            match probe(command, root, deadline) {
                Ok(version) if version == env!("CARGO_PKG_VERSION") => Diagnosis::Good(format!(
                    "`{command}` runs, for {} in {}",
                    count(events.len(), "event"),
                    path.display()
                )),
                Ok(version) => {
                    Diagnosis::Doubtful(self.fault(format!("{entry} runs version {version}")))
                }
                Err(error) => Diagnosis::Broken(self.fault(format!("{entry} fails: {error}"))),
            }
        };
        events.into_iter().map(run).collect()
    }

    /// A project's settings come with any clone, so `doctor` must not run that clone's code.
    fn is_safe_to_run(self, command: &str, root: &Path) -> bool {
        let Some(program) = self.program.in_hook(command, self.client) else {
            return false;
        };
        let as_we_write = program.to_str().and_then(program::quote);
        let is_plain =
            as_we_write.is_some_and(|word| command == format!("{word} hook {}", self.client));
        let is_in_project = program
            .ancestors()
            .any(|folder| program::same_file(folder, root));
        let is_elsewhere = program.is_absolute() && !is_in_project;
        let is_own_file = matches!(self.scope, Scope::User(_));
        is_own_file
            || (is_plain
                && (program == Path::new(NAME) || is_elsewhere || self.program.is(&program)))
    }

    /// Reports the events that have no hook of ours, and whatever seems to have taken its place.
    fn gaps(self, ours: &[InstalledHook], others: &[InstalledHook], path: &Path) -> Vec<Diagnosis> {
        let ending = format!(" hook {}", self.client);
        let mut gaps = BTreeMap::<_, Vec<_>>::new();
        for event in self.client.profile().events {
            if !ours.iter().any(|hook| hook.serves(event)) {
                let similar = others
                    .iter()
                    .filter(|hook| hook.serves(event) && hook.command.contains(&ending));
                let stand_in = similar
                    .map(|hook| (self.is_wrapped(hook), &hook.command))
                    .max();
                gaps.entry(stand_in).or_default().push(event.name);
            }
        }
        let report = |(stand_in, events): (Option<(bool, &String)>, Vec<&str>)| {
            let place = format!("{} in {}", events.join(", "), path.display());
            match stand_in {
                Some((true, command)) => Diagnosis::Doubtful(Error::new(
                    Kind::Config,
                    format!("`{command}` ({place}) was not run, as `init` did not write it"),
                    "check it by hand",
                )),
                Some((false, command)) => {
                    Diagnosis::Broken(self.fault(format!("`{command}` ({place}) is not {NAME}")))
                }
                None => Diagnosis::Broken(self.fault(format!("there is no hook for {place}"))),
            }
        };
        gaps.into_iter().map(report).collect()
    }

    fn obstacles(self, settings: &Settings, path: &Path) -> Vec<Diagnosis> {
        let mut findings = Vec::new();
        if settings.disables_hooks() {
            let message = format!("{} turns all hooks off", path.display());
            let hint = "remove `disableAllHooks` or `hooksConfig.enabled` from it";
            findings.push(Diagnosis::Broken(Error::new(Kind::Config, message, hint)));
        }
        findings.extend(self.unreadable(settings, path).map(Diagnosis::Broken));
        for (name, _) in skills::SKILLS {
            if !self.skill_file(name).is_file() {
                findings.push(Diagnosis::Doubtful(
                    self.fault(format!("the skill `{name}` is missing")),
                ));
            }
        }
        findings
    }

    fn fault(self, message: String) -> Error {
        let scope = match self.scope {
            Scope::Project(_) => "",
            Scope::User(_) => " --scope user",
        };
        let hint = format!("run `{NAME} init --client {}{scope}`", self.client);
        Error::new(Kind::Config, message, hint)
    }
}

/// Sends [`PROBE_EVENT`] to `command` through a shell, and returns the version that answers.
fn probe(command: &str, root: &Path, deadline: Deadline) -> Result<String> {
    let payload = json!({"hook_event_name": PROBE_EVENT, "cwd": root.to_string_lossy()});
    let input = tempfile::tempfile().and_then(|mut file| {
        writeln!(file, "{payload}")?;
        file.rewind().map(|()| file)
    });
    let input = input.map_err(|cause| Error::io("write", &std::env::temp_dir(), &cause))?;
    let mut shell = shell(command);
    let output = Running::start_with(shell.current_dir(root), input.into())?.finish(deadline)?;

    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let said = reply["systemMessage"].as_str();
    match said.and_then(|said| said.strip_prefix("ckpt-issue: version ")) {
        Some(version) if output.status.success() => Ok(version.to_owned()),
        _ => {
            let errors = String::from_utf8_lossy(&output.stderr);
            let cause = Some(one_line(said.unwrap_or(&errors))).filter(|cause| !cause.is_empty());
            let cause = cause.unwrap_or_else(|| format!("it gave no answer ({})", output.status));
            Err(Error::new(
                Kind::Failure,
                clip(&cause, 300),
                "run it by hand",
            ))
        }
    }
}

#[cfg(not(windows))]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]);
    shell
}

/// Each client picks its own shell on Windows, so the words are run with none.
#[cfg(windows)]
fn shell(command: &str) -> Command {
    let mut words = shlex::split(command).unwrap_or_default().into_iter();
    let mut program = Command::new(words.next().unwrap_or_default());
    program.args(words);
    program
}
