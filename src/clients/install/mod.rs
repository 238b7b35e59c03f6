//! Installs and removes a client's hooks, permissions and skills.
//!
//! An [`InstallPlan`] is worked out whole before anything is written, so a refusal
//! changes no file, and a dry run is the same code without the last step.

mod check;
mod permissions;
mod probe;
mod program;
mod seal;
mod settings;
mod skills;

use std::path::{Path, PathBuf};

use super::{Client, InstallScope};
use crate::error::{Error, Kind, Result};
use crate::system::disk;
use crate::system::env::Env;
use crate::text::unify_line_ends;
use settings::{InstalledHook, SettingsFile};

pub use check::Diagnosis;
pub(super) use permissions::PermissionRules;
pub use program::Program;

/// One client's set-up in one scope.
#[derive(Clone, Copy)]
pub struct Installer<'a> {
    pub client: &'static dyn Client,
    pub scope: InstallScope<'a>,
    pub program: &'a Program,
    pub env: &'a Env,
}

/// A file that one client needs besides its settings and the skills.
#[derive(Debug)]
pub struct ExtraFile {
    /// Relative to the client's folder.
    pub path: PathBuf,
    /// The installer adds its seal as a `#` comment, so the format must allow one.
    pub text: &'static str,
}

/// What installing or uninstalling would change.
#[derive(Debug, Default)]
pub struct InstallPlan {
    pub edits: Vec<FileEdit>,
    pub warnings: Vec<String>,
}

/// A file to write or remove.
#[derive(Debug)]
pub struct FileEdit {
    pub path: PathBuf,
    /// `None` removes it.
    pub new: Option<String>,
}

impl FileEdit {
    pub fn apply(&self) -> Result<()> {
        let Some(new) = &self.new else {
            disk::remove(&self.path)?;
            // Also remove the two folders above it, such as `skills/recall`, if they are empty.
            let mut folders = self.path.ancestors().skip(1).take(2);
            let _ = folders.try_for_each(std::fs::remove_dir);
            return Ok(());
        };
        disk::replace(&self.path, new.as_bytes())
    }
}

impl Installer<'_> {
    pub fn install(self) -> Result<InstallPlan> {
        self.plan(true)
    }

    pub fn uninstall(self) -> Result<InstallPlan> {
        self.plan(false)
    }

    fn plan(self, wanted: bool) -> Result<InstallPlan> {
        let mut plan = InstallPlan::default();
        let path = self.settings_file();
        let old = read(&path)?;
        let settings = SettingsFile::parse(old.as_deref().unwrap_or_default(), &path)?;
        let before = settings.text();
        if wanted {
            self.add(&settings)?;
        } else {
            self.remove(&settings);
        }
        if let Some(error) = self.comments_error(&settings, &path).filter(|_| wanted) {
            plan.warnings.push(format!("{error}; {}", error.hint));
        }
        let new = Some(settings.text()).filter(|after| *after != before);
        if new.is_some() {
            plan.edits.push(FileEdit { path, new });
        }

        for (path, text) in self.whole_files() {
            let old = read(&path)?;
            let new = wanted.then_some(text);
            if old.as_deref().is_some_and(|old| !seal::is_intact(old)) {
                plan.warnings.push(format!(
                    "{} is yours or was edited, so it stays; remove it to let `init` manage it",
                    path.display()
                ));
            } else if old.as_deref().map(unify_line_ends).as_deref() != new.as_deref() {
                plan.edits.push(FileEdit { path, new });
            }
        }
        Ok(plan)
    }

    /// Returns the path and sealed text of each file that we own entirely.
    fn whole_files(self) -> Vec<(PathBuf, String)> {
        let mut files = Vec::new();
        for (name, template) in skills::SKILLS {
            files.push((
                self.skill_file(name),
                skills::render(template, self.program),
            ));
        }
        let folder = self.client.profile().folder(self.scope, self.env);
        for file in self.client.extra_files(self.scope) {
            files.push((folder.join(file.path), seal::with_hash_comment(file.text)));
        }
        files
    }

    fn add(self, settings: &SettingsFile) -> Result<()> {
        let profile = self.client.profile();
        for event in profile.events {
            settings.check_list(["hooks", event.name])?;
        }
        if let Some(permissions) = &profile.permissions {
            settings.check_list(permissions.list)?;
        }

        let command = self.program.hook_command(self.client, self.scope);
        let (mut ours, others) = self.partition_hooks(settings);
        for event in profile.events {
            if let Some(at) = ours.iter().position(|hook| hook.serves(event)) {
                ours.remove(at).set_command(&command);
            } else if !others
                .iter()
                .any(|hook| hook.serves(event) && self.is_wrapped(hook))
            {
                settings.add_hook(profile, event, &command)?;
            }
        }
        // What is left is a duplicate, or is for an event that we do not use.
        ours.into_iter().for_each(InstalledHook::remove);

        if let Some(permissions) = &profile.permissions {
            let rules = permissions.wanted(self.program);
            settings.add_strings(permissions.list, &rules)?;
            settings.remove_strings(permissions.list, |rule| {
                permissions.is_ours(rule, self.program) && !rules.iter().any(|kept| kept == rule)
            });
        }
        Ok(())
    }

    fn remove(self, settings: &SettingsFile) {
        self.partition_hooks(settings)
            .0
            .into_iter()
            .for_each(InstalledHook::remove);
        if let Some(permissions) = &self.client.profile().permissions {
            settings.remove_strings(permissions.list, |rule| {
                permissions.is_ours(rule, self.program)
            });
        }
    }

    /// Returns our hooks, then everyone else's.
    fn partition_hooks(self, settings: &SettingsFile) -> (Vec<InstalledHook>, Vec<InstalledHook>) {
        let is_ours =
            |hook: &InstalledHook| self.program.in_hook(&hook.command, self.client).is_some();
        settings.hooks().into_iter().partition(is_ours)
    }

    /// Whether `hook` is the user's own command that calls ours. We never edit such a hook.
    fn is_wrapped(self, hook: &InstalledHook) -> bool {
        let words = shlex::split(&hook.command).unwrap_or_default();
        words
            .windows(3)
            .any(|words| self.program.is_hook(words, self.client))
    }

    /// Returns an error if the settings have comments and the client cannot read those.
    fn comments_error(self, settings: &SettingsFile, path: &Path) -> Option<Error> {
        let title = self.client.profile().title;
        let message = format!("{} has comments, so {title} ignores it", path.display());
        (!self.client.profile().allows_comments && settings.has_comments())
            .then(|| Error::new(Kind::Config, message, "remove them"))
    }

    fn settings_file(self) -> PathBuf {
        self.client.profile().settings_file(self.scope, self.env)
    }

    fn skill_file(self, name: &str) -> PathBuf {
        let folder = self.client.profile().skills_folder(self.scope, self.env);
        folder.join(name).join("SKILL.md")
    }
}

/// Parses a client's JSON settings, which may have comments.
pub(super) fn parse_settings(text: &str, path: &Path) -> Option<serde_json::Value> {
    Some(SettingsFile::parse(text, path).ok()?.value())
}

/// Reads a file as it is, with its BOM and line ends, to be written back the same.
fn read(path: &Path) -> Result<Option<String>> {
    let text = disk::read(path)?.map(String::from_utf8).transpose();
    text.map_err(|fault| {
        let valid = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        settings::refusal(path, line, "this is not UTF-8 text")
    })
}
