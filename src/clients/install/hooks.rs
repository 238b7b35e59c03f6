//! Adds our hooks and permissions to a client's settings, and takes them out again.

use std::path::Path;

use super::plan::{InstallPlan, unless_foreign};
use super::settings::{InstalledHook, SettingsFile};
use super::{Installer, plugin, shell};
use crate::clients::profile::HookEvent;
use crate::error::{Error, Kind, Result};

/// How a client's settings register a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookFormat {
    /// As JSON, in `hooks.EVENT[].hooks[]`.
    Grouped,
    /// As JSON, in `hooks.EVENT[]`, beside a `version`.
    Flat,
    /// As a JavaScript file of ours, with this text. See [`plugin`].
    Plugin(&'static str),
}

impl Installer<'_> {
    pub(super) fn add_hooks(self, plan: &mut InstallPlan) -> Result<()> {
        let (profile, path) = (self.client.profile(), self.settings_file());
        if let HookFormat::Plugin(source) = profile.format {
            let text = plugin::render(source, self.program.for_scope(self.scope));
            return plan.write_whole(&path, Some(text));
        }
        let mut comments = None;
        self.edit_settings(plan, |settings| {
            comments = self.comments_error(settings, &path);
            self.register(settings)
        })?;
        let warning = comments.map(|error| format!("{error}; {}", error.hint));
        plan.warnings.extend(warning);
        Ok(())
    }

    pub(super) fn remove_hooks(self, plan: &mut InstallPlan) -> Result<()> {
        let (profile, path) = (self.client.profile(), self.settings_file());
        if let HookFormat::Plugin(_) = profile.format {
            return plan.write_whole(&path, None);
        }
        let removal = self.edit_settings(plan, |settings| {
            let (ours, _) = self.partition_hooks(settings);
            ours.into_iter().for_each(InstalledHook::remove);
            if let Some(permissions) = &profile.permissions {
                settings.remove_strings(permissions.list, |rule| {
                    permissions.is_ours(rule, self.program)
                });
            }
            Ok(())
        });
        unless_foreign(&path, removal)
    }

    /// Whether the client would still call us after `plan`.
    pub(super) fn has_hooks(self, plan: &InstallPlan) -> bool {
        let path = self.settings_file();
        let Ok(Some(text)) = plan.read(&path) else {
            return false;
        };
        matches!(self.client.profile().format, HookFormat::Plugin(_))
            || SettingsFile::parse(&text, &path)
                .is_ok_and(|settings| !self.calling_hooks(&settings).is_empty())
    }

    /// Makes `change` to the JSON file that registers hooks.
    pub(super) fn edit_settings(
        self,
        plan: &mut InstallPlan,
        change: impl FnOnce(&SettingsFile) -> Result<()>,
    ) -> Result<()> {
        let path = self.settings_file();
        let settings = SettingsFile::parse(&plan.read(&path)?.unwrap_or_default(), &path)?;
        let before = settings.text();
        change(&settings)?;
        if settings.text() != before {
            // A flat file is for hooks alone, so it has no use without any.
            let is_blank = self.client.profile().format == HookFormat::Flat && settings.is_blank();
            plan.write_rest(&path, settings.text(), is_blank);
        }
        Ok(())
    }

    fn register(self, settings: &SettingsFile) -> Result<()> {
        let profile = self.client.profile();
        for event in profile.events {
            settings.check_list(["hooks", event.name])?;
        }
        if let Some(permissions) = &profile.permissions {
            settings.check_list(permissions.list)?;
        }

        let (mut spare, _) = self.partition_hooks(settings);
        for event in profile.events {
            self.register_event(settings, event, &mut spare)?;
        }
        // Only `--mcp` adds this one, and it stays from then on.
        if let Some(event) = &profile.mcp.event
            && spare.iter().any(|hook| hook.serves(event))
        {
            self.register_event(settings, event, &mut spare)?;
        }
        // What is left is a duplicate, or is for an event that we do not use.
        spare.into_iter().for_each(InstalledHook::remove);

        if let Some(permissions) = &profile.permissions {
            let rules = permissions.wanted(self.program);
            settings.add_strings(permissions.list, &rules)?;
            settings.remove_strings(permissions.list, |rule| {
                permissions.is_ours(rule, self.program) && !rules.iter().any(|kept| kept == rule)
            });
        }
        Ok(())
    }

    /// Gives `event` a hook: one that it takes out of `ours`, or else a new one.
    pub(super) fn register_event(
        self,
        settings: &SettingsFile,
        event: &HookEvent,
        ours: &mut Vec<InstalledHook>,
    ) -> Result<()> {
        let profile = self.client.profile();
        let command = self.program.hook_command(self.client, self.scope);
        let is_users = |hook: &InstalledHook| hook.serves(event) && self.is_wrapped(hook);
        if let Some(at) = ours.iter().position(|hook| hook.serves(event)) {
            ours.remove(at).set_command(&command);
        } else if !self.partition_hooks(settings).1.iter().any(is_users) {
            settings.add_hook(profile, event, &command)?;
        }
        Ok(())
    }

    /// Returns our hooks, then everyone else's.
    pub(super) fn partition_hooks(
        self,
        settings: &SettingsFile,
    ) -> (Vec<InstalledHook>, Vec<InstalledHook>) {
        let is_ours =
            |hook: &InstalledHook| self.program.in_hook(&hook.command, self.client).is_some();
        let hooks = settings.hooks(self.client.profile().format);
        hooks.into_iter().partition(is_ours)
    }

    /// Returns the hooks that call us, directly or through a command of the user's.
    pub(super) fn calling_hooks(self, settings: &SettingsFile) -> Vec<InstalledHook> {
        let (mut hooks, others) = self.partition_hooks(settings);
        hooks.extend(others.into_iter().filter(|hook| self.is_wrapped(hook)));
        hooks
    }

    /// Whether `hook` is the user's own command that calls ours. We never edit such a hook.
    pub(super) fn is_wrapped(self, hook: &InstalledHook) -> bool {
        shell::split(&hook.command)
            .windows(3)
            .any(|words| self.program.is_hook(words, self.client))
    }

    /// Returns an error if the settings have comments and the client cannot read those.
    pub(super) fn comments_error(self, settings: &SettingsFile, path: &Path) -> Option<Error> {
        let title = self.client.profile().title;
        let message = format!("{} has comments, so {title} ignores it", path.display());
        (!self.client.profile().allows_comments && settings.has_comments())
            .then(|| Error::new(Kind::Config, message, "remove them"))
    }
}
