//! Installs and removes hooks, permissions, skills and the MCP server.
//!
//! An [`InstallPlan`] is worked out whole before anything is written, so a refusal
//! changes no file, and a dry run is the same code without the last step.

mod check;
mod hooks;
mod instructions;
mod mcp;
mod package;
mod permissions;
mod plan;
mod plugin;
mod probe;
mod program;
mod seal;
mod servers;
mod settings;
mod shell;
mod skills;
mod toml_servers;

use std::path::{Path, PathBuf};

use super::profile::SHARED_SKILLS;
use super::{ALL, Client, InstallScope};
use crate::error::Result;
use crate::system::env::Env;
use plan::is_same_place;
use settings::SettingsFile;

pub use check::Diagnosis;
pub(super) use hooks::HookFormat;
pub(super) use mcp::{McpSettings, UserMcpFile, server_variables};
pub(super) use permissions::PermissionRules;
pub use plan::InstallPlan;
pub use program::Program;
pub(super) use shell::WindowsShell;

/// The word after `init --client` for an agent that we have no hooks for.
pub const GENERIC: &str = "generic";

/// What to install or remove.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub clients: Vec<&'static dyn Client>,
    /// The skills and instructions that any agent can follow.
    pub generic: bool,
    /// The MCP server. It is installed beside the rest, and removed in its place.
    pub mcp: bool,
}

/// The set-up of all clients in one scope.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub scope: InstallScope<'a>,
    pub program: &'a Program,
    pub env: &'a Env,
}

/// One client's set-up in one scope.
#[derive(Clone, Copy)]
pub struct Installer<'a> {
    client: &'static dyn Client,
    scope: InstallScope<'a>,
    program: &'a Program,
    env: &'a Env,
}

/// A file that one client needs besides its settings and the skills.
#[derive(Debug)]
pub struct ExtraFile {
    /// Relative to the client's folder.
    pub path: PathBuf,
    /// The installer adds its seal as a `#` comment, so the format must allow one.
    pub text: &'static str,
}

impl<'a> Setup<'a> {
    pub fn of(self, client: &'static dyn Client) -> Installer<'a> {
        Installer {
            client,
            scope: self.scope,
            program: self.program,
            env: self.env,
        }
    }

    pub fn install(self, selection: &Selection) -> Result<InstallPlan> {
        let mut plan = InstallPlan::new(self.scope.base());
        for installer in selection.clients.iter().map(|&client| self.of(client)) {
            installer.add_hooks(&mut plan)?;
            skills::add(&mut plan, &installer.skills_folder(), self.program)?;
            for (path, text) in installer.extra_files() {
                plan.write_whole(&path, Some(text))?;
            }
            if selection.mcp {
                installer.add_server(&mut plan)?;
            }
        }
        if selection.generic {
            skills::add(&mut plan, &self.shared_skills(), self.program)?;
            instructions::add(&mut plan, self.scope, self.program)?;
        }
        Ok(plan)
    }

    pub fn uninstall(self, selection: &Selection) -> Result<InstallPlan> {
        let mut plan = InstallPlan::new(self.scope.base());
        let mut folders = Vec::new();
        for installer in selection.clients.iter().map(|&client| self.of(client)) {
            let staying = ALL.iter().filter(|other| {
                selection
                    .clients
                    .iter()
                    .all(|chosen| chosen.profile().name != other.profile().name)
            });
            let is_shared = staying
                .map(|&other| self.of(other))
                .any(|other| other.has_hooks(&plan) && other.shares_servers_with(installer));
            installer.remove_server(&mut plan, is_shared)?;
            if !selection.mcp {
                installer.remove_hooks(&mut plan)?;
                for (path, _) in installer.extra_files() {
                    plan.write_whole(&path, None)?;
                }
                folders.push(installer.skills_folder());
            }
        }
        if selection.generic && !selection.mcp {
            instructions::remove(&mut plan, self.scope)?;
            folders.push(self.shared_skills());
        }
        for folder in folders {
            if !self.uses_skills(&folder, &plan) {
                skills::remove(&mut plan, &folder)?;
            }
        }
        Ok(plan)
    }

    /// Whether anything that `plan` leaves installed needs the skills in `folder`.
    fn uses_skills(self, folder: &Path, plan: &InstallPlan) -> bool {
        let mut installers = ALL.iter().map(|&client| self.of(client));
        installers.any(|installer| {
            is_same_place(&installer.skills_folder(), folder) && installer.has_hooks(plan)
        }) || (is_same_place(folder, &self.shared_skills())
            && instructions::are_installed(plan, self.scope))
    }

    fn shared_skills(self) -> PathBuf {
        self.scope.base().join(SHARED_SKILLS)
    }
}

impl Installer<'_> {
    /// Returns the path and sealed text of each of the client's [`ExtraFile`]s.
    fn extra_files(self) -> impl Iterator<Item = (PathBuf, String)> {
        let folder = self.client.profile().folder(self.scope, self.env);
        let files = self.client.extra_files(self.scope).into_iter();
        files.map(move |file| (folder.join(file.path), seal::with_comment("#", file.text)))
    }

    fn settings_file(self) -> PathBuf {
        self.client.profile().settings_file(self.scope, self.env)
    }

    fn skills_folder(self) -> PathBuf {
        self.client.profile().skills_folder(self.scope, self.env)
    }
}

/// Returns the clients that seem to be in use: their program is on `PATH`, or they have a folder
/// in the home folder.
pub fn clients_in_use(env: &Env) -> Vec<&'static dyn Client> {
    let is_in_use = |client: &&dyn Client| {
        let profile = client.profile();
        let folder = env
            .home()
            .map(|home| profile.folder(InstallScope::User(home), env));
        folder.is_some_and(|folder| folder.is_dir())
            || program::find_on_path(profile.name, env).is_some()
    };
    ALL.iter().copied().filter(is_in_use).collect()
}

/// Parses a client's JSON settings, which may have comments.
pub(super) fn parse_settings(text: &str, path: &Path) -> Option<serde_json::Value> {
    Some(SettingsFile::parse(text, path).ok()?.value())
}
