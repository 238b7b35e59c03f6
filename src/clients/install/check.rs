//! Checks an installation by running its hook commands as the client would.
//!
//! Clients say nothing when a hook cannot start, so only a real run tells.

use std::collections::BTreeMap;
use std::path::Path;

use super::probe::probe;
use super::program::NAME;
use super::settings::{InstalledHook, SettingsFile};
use super::{Installer, program, read, seal, skills};
use crate::clients::{InstallScope, RegisteredHook};
use crate::error::{Error, Kind};
use crate::system::clock::Deadline;
use crate::text::count;

/// Events that the first release did not install. Its hooks still save and restore without them.
const LATER_EVENTS: [&str; 1] = ["PostToolUseFailure"];

/// What one check found.
#[derive(Debug)]
pub enum Diagnosis {
    Good(String),
    /// It may work, but it needs the user's attention.
    Doubtful(Error),
    Broken(Error),
}

impl Installer<'_> {
    /// Checks the hooks and skills, running commands in the work tree at `root`.
    /// Returns nothing if we are not installed for this client and scope.
    pub fn check(self, root: &Path, deadline: Deadline) -> Vec<Diagnosis> {
        let path = self.settings_file();
        let has_skills = skills::SKILLS.iter().any(|(name, _)| {
            read(&self.skill_file(name))
                .is_ok_and(|text| text.is_some_and(|text| seal::is_intact(&text)))
        });
        let text = match read(&path) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) if has_skills => return vec![Diagnosis::Broken(error)],
            Err(_) => return Vec::new(),
        };
        match SettingsFile::parse(&text, &path) {
            Ok(settings) => {
                let (ours, others) = self.partition_hooks(&settings);
                if !has_skills
                    && ours.is_empty()
                    && !others.iter().any(|hook| self.is_wrapped(hook))
                {
                    return Vec::new();
                }
                let mut findings = self.run_each(&ours, &path, root, deadline);
                findings.extend(self.missing_hooks(&ours, &others, &path));
                findings.extend(self.obstacles(&settings, &path));
                findings
            }
            Err(error) if has_skills || text.contains(NAME) => vec![Diagnosis::Broken(error)],
            Err(_) => Vec::new(),
        }
    }

    /// Lists the hooks that call us, directly or through a command of the user's.
    pub fn registered_hooks(self) -> Vec<RegisteredHook> {
        let file = self.settings_file();
        let text = read(&file).ok().flatten().unwrap_or_default();
        let Ok(settings) = SettingsFile::parse(&text, &file) else {
            return Vec::new();
        };
        let (mut hooks, others) = self.partition_hooks(&settings);
        hooks.extend(others.into_iter().filter(|hook| self.is_wrapped(hook)));
        let is_in_project = matches!(self.scope, InstallScope::Project(_));
        hooks
            .iter()
            .map(|hook| hook.registered(&file, is_in_project))
            .collect()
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

    /// Anyone can commit a project's settings, so `doctor` must not run a program from the
    /// repository, or a command that `init` would not have written.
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
        let is_own_file = matches!(self.scope, InstallScope::User(_));
        is_own_file
            || (is_plain
                && (program == Path::new(NAME) || is_elsewhere || self.program.is(&program)))
    }

    /// Reports the events that have no hook of ours, and any similar command in its place.
    fn missing_hooks(
        self,
        ours: &[InstalledHook],
        others: &[InstalledHook],
        path: &Path,
    ) -> Vec<Diagnosis> {
        let ending = format!(" hook {}", self.client);
        let mut gaps = BTreeMap::<_, Vec<_>>::new();
        for event in self.client.profile().events {
            if !ours.iter().any(|hook| hook.serves(event)) {
                let similar = others
                    .iter()
                    .filter(|hook| hook.serves(event) && hook.command.contains(&ending));
                let substitute = similar
                    .map(|hook| (self.is_wrapped(hook), &hook.command))
                    .max();
                gaps.entry(substitute).or_default().push(event.name);
            }
        }
        let report = |(substitute, events): (Option<(bool, &String)>, Vec<&str>)| {
            let place = format!("{} in {}", events.join(", "), path.display());
            match substitute {
                Some((true, command)) => Diagnosis::Doubtful(Error::new(
                    Kind::Config,
                    format!("`{command}` ({place}) was not run, as `init` did not write it"),
                    "check it by hand",
                )),
                Some((false, command)) => {
                    Diagnosis::Broken(self.fault(format!("`{command}` ({place}) is not {NAME}")))
                }
                None => {
                    let fault = self.fault(format!("there is no hook for {place}"));
                    if events.iter().all(|event| LATER_EVENTS.contains(event)) {
                        Diagnosis::Doubtful(fault)
                    } else {
                        Diagnosis::Broken(fault)
                    }
                }
            }
        };
        gaps.into_iter().map(report).collect()
    }

    /// Reports comments that make the client ignore the file, and missing skills.
    fn obstacles(self, settings: &SettingsFile, path: &Path) -> Vec<Diagnosis> {
        let mut findings = Vec::new();
        findings.extend(self.comments_error(settings, path).map(Diagnosis::Broken));
        for (name, _) in skills::SKILLS {
            if !self.skill_file(name).is_file() {
                findings.push(Diagnosis::Doubtful(
                    self.fault(format!("the skill `{name}` is missing")),
                ));
            }
        }
        findings
    }

    /// Returns an error whose hint is to run `init` again.
    fn fault(self, message: String) -> Error {
        let scope = match self.scope {
            InstallScope::Project(_) => "",
            InstallScope::User(_) => " --scope user",
        };
        let hint = format!("run `{NAME} init --client {}{scope}`", self.client);
        Error::new(Kind::Config, message, hint)
    }
}
