//! Installs and removes a client's hooks, permissions and skills.
//!
//! A [`Plan`] is worked out whole before anything is written, so a refusal
//! changes no file, and a dry run is the same code without the last step.

mod check;
mod permissions;
mod program;
mod settings;
mod skills;

use std::path::{Path, PathBuf};

use super::{Client, Scope};
use crate::error::{Error, Kind, Result};
use crate::system::disk;
use crate::text::unify_line_ends;
use permissions::Permissions;
use settings::{InstalledHook, Settings};

pub use check::{Diagnosis, PROBE_EVENT};
pub use program::Program;

/// One client's set-up in one scope.
#[derive(Debug, Clone, Copy)]
pub struct Installer<'a> {
    pub client: Client,
    pub scope: Scope<'a>,
    pub program: &'a Program,
}

/// What would change.
#[derive(Debug, Default)]
pub struct Plan {
    pub edits: Vec<FileEdit>,
    pub warnings: Vec<String>,
}

/// A file whose content differs.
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
            // A skill's folder, then that of all skills; either stays if it holds anything.
            let mut folders = self.path.ancestors().skip(1).take(2);
            let _ = folders.try_for_each(std::fs::remove_dir);
            return Ok(());
        };
        disk::replace(&self.path, new.as_bytes())
    }
}

impl Installer<'_> {
    pub fn install(self) -> Result<Plan> {
        self.plan(true)
    }

    pub fn uninstall(self) -> Result<Plan> {
        self.plan(false)
    }

    fn plan(self, wanted: bool) -> Result<Plan> {
        let mut plan = Plan::default();
        let path = self.client.profile().settings_file(self.scope);
        let old = read(&path)?;
        let settings = Settings::parse(old.as_deref().unwrap_or_default(), &path)?;
        let before = settings.text();
        if wanted {
            self.add(&settings)?;
        } else {
            self.remove(&settings);
        }
        if let Some(error) = self.unreadable(&settings, &path).filter(|_| wanted) {
            plan.warnings.push(format!("{error}; {}", error.hint));
        }
        let new = Some(settings.text()).filter(|after| *after != before);
        if new.is_some() {
            plan.edits.push(FileEdit { path, new });
        }

        for (path, text) in self.whole_files() {
            let old = read(&path)?;
            let new = wanted.then_some(text);
            if old.as_deref().is_some_and(|old| !skills::is_untouched(old)) {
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

    fn whole_files(self) -> Vec<(PathBuf, String)> {
        let skill = |(name, template)| {
            (
                self.skill_file(name),
                skills::render(template, self.program),
            )
        };
        let mut files = Vec::from(skills::SKILLS.map(skill));
        // Gemini CLI reads no policy from a project.
        if let (Client::Gemini, Scope::User(_)) = (self.client, self.scope) {
            let folder = self.client.profile().folder(self.scope);
            files.push((
                folder.join("policies").join("ckpt-issue.toml"),
                skills::gemini_policy(),
            ));
        }
        files
    }

    fn add(self, settings: &Settings) -> Result<()> {
        let (profile, permissions) = (self.client.profile(), Permissions::of(self.client));
        let places = profile.events.iter().map(|event| ["hooks", event.name]);
        for place in places.chain(permissions.as_ref().map(|permissions| permissions.place)) {
            settings.check_list(place)?;
        }

        let command = self.program.hook_command(self.client, self.scope);
        let (mut ours, others) = self.sort_hooks(settings);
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

        if let Some(permissions) = permissions {
            let rules = permissions.rules(self.program);
            settings.add_strings(permissions.place, &rules)?;
            settings.remove_strings(permissions.place, |rule| {
                permissions.is_ours(rule, self.program) && !rules.iter().any(|kept| kept == rule)
            });
        }
        Ok(())
    }

    fn remove(self, settings: &Settings) {
        self.sort_hooks(settings)
            .0
            .into_iter()
            .for_each(InstalledHook::remove);
        if let Some(permissions) = Permissions::of(self.client) {
            settings.remove_strings(permissions.place, |rule| {
                permissions.is_ours(rule, self.program)
            });
        }
    }

    /// Returns our hooks, then everyone else's.
    fn sort_hooks(self, settings: &Settings) -> (Vec<InstalledHook>, Vec<InstalledHook>) {
        let is_ours =
            |hook: &InstalledHook| self.program.in_hook(&hook.command, self.client).is_some();
        settings.hooks().into_iter().partition(is_ours)
    }

    /// Whether the user built a command of their own around ours. That one is theirs to keep.
    fn is_wrapped(self, hook: &InstalledHook) -> bool {
        let words = shlex::split(&hook.command).unwrap_or_default();
        words
            .windows(3)
            .any(|words| self.program.is_hook(words, self.client))
    }

    /// Comments are kept, but a client that reads strict JSON drops the whole file over one.
    fn unreadable(self, settings: &Settings, path: &Path) -> Option<Error> {
        let title = self.client.profile().title;
        let message = format!("{} has comments, so {title} ignores it", path.display());
        (self.client != Client::Gemini && settings.has_comments())
            .then(|| Error::new(Kind::Config, message, "remove them"))
    }

    fn skill_file(self, name: &str) -> PathBuf {
        let folder = self.client.profile().skills_folder(self.scope);
        folder.join(name).join("SKILL.md")
    }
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
