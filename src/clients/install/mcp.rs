//! Registers the MCP server with a client.

use std::path::PathBuf;

use serde_json::Value;

use super::Installer;
use super::plan::{InstallPlan, is_same_place, unless_foreign};
use super::program::NAME;
use super::servers::ServerList;
use super::settings::InstalledHook;
use crate::clients::InstallScope;
use crate::clients::profile::HookEvent;
use crate::error::Result;
use crate::{config, tracker};

/// Where a client lists its MCP servers, and how a server can tell which session calls it.
#[derive(Debug)]
pub struct McpSettings {
    /// Relative to the work tree. JSON, unless it ends in `.toml`.
    pub project_file: &'static str,
    pub user_file: UserMcpFile,
    /// The name that it gives a server, where other products have its own name as a word of theirs.
    pub client_name: Option<&'static str>,
    /// The key that holds the servers, by name.
    pub key: &'static str,
    pub allows_trailing_commas: bool,
    /// The permissions that let the agent save and recall without a prompt.
    pub rules: &'static [&'static str],
    /// The hook that announces each call, for a client that does not tell the server whose it is.
    pub event: Option<HookEvent>,
    /// The key in a call's `_meta` that has the id which that hook was told.
    pub call_key: Option<&'static str>,
    /// JSON pointers to the session's id in a call's `_meta`, best first.
    pub session_pointers: &'static [&'static str],
    /// Whether the client keeps its agent's shell off the network, but not its servers.
    pub is_outside_sandbox: bool,
}

#[derive(Debug)]
pub enum UserMcpFile {
    /// The file of this name in the client's folder.
    InFolder(&'static str),
    /// Not ours to edit. The user runs this command, followed by the server's.
    ByCommand(&'static str),
}

pub struct RegisteredServer {
    /// The file that lists it.
    pub path: PathBuf,
    pub program: String,
    pub is_enabled: bool,
}

impl McpSettings {
    pub const USUAL: Self = Self {
        project_file: ".mcp.json",
        user_file: UserMcpFile::InFolder("mcp.json"),
        client_name: None,
        key: "mcpServers",
        allows_trailing_commas: false,
        rules: &[],
        event: None,
        call_key: None,
        session_pointers: &[],
        is_outside_sandbox: false,
    };
}

/// Returns the variables that the server needs in order to act as a command would.
pub fn server_variables() -> Vec<&'static str> {
    const OTHERS: [&str; 22] = [
        "CKPT_ISSUE_SESSION",
        "CKPT_ISSUE_KEYRING",
        // Which server a token is for.
        "GH_HOST",
        "GITHUB_API_URL",
        "GITLAB_HOST",
        "GITLAB_URI",
        "GL_HOST",
        "GITEA_SERVER_URL",
        "FORGEJO_SERVER_URL",
        // Where settings and the keyring are.
        "XDG_CONFIG_HOME",
        "XDG_STATE_HOME",
        "XDG_RUNTIME_DIR",
        "DBUS_SESSION_BUS_ADDRESS",
        // The way to the network.
        "SSL_CERT_FILE",
        "HTTPS_PROXY",
        "https_proxy",
        "HTTP_PROXY",
        "http_proxy",
        "ALL_PROXY",
        "all_proxy",
        "NO_PROXY",
        "no_proxy",
    ];
    let known = config::variables().chain(tracker::TOKEN_VARIABLES);
    known.chain(OTHERS).collect()
}

/// Returns the program that a server's entry starts. Some clients list it with its arguments.
fn program_of(entry: &Value) -> Option<&str> {
    entry["command"].as_str().or(entry["command"][0].as_str())
}

impl Installer<'_> {
    pub(super) fn add_server(self, plan: &mut InstallPlan) -> Result<()> {
        let profile = self.client.profile();
        if let Some(event) = &profile.mcp.event {
            self.edit_settings(plan, |settings| {
                settings.check_list(["hooks", event.name])?;
                self.register_event(settings, event, &mut self.partition_hooks(settings).0)?;
                let rules: Vec<_> = profile.mcp.rules.iter().map(|&rule| rule.into()).collect();
                let permissions = profile.permissions.as_ref();
                permissions.map_or(Ok(()), |known| settings.add_strings(known.list, &rules))
            })?;
        }
        let path = match self.servers_file() {
            Ok(path) => path,
            Err(command) => {
                let program = &self.program.quoted;
                let step = format!("{}: run `{command} {program} mcp`", profile.title);
                plan.next.push(step);
                return Ok(());
            }
        };
        let mut list = ServerList::parse(plan.read(&path)?, &path, &profile.mcp)?;
        let program = self.program.for_scope(self.scope);
        let wanted = self.client.mcp_entry(program);
        match list.ours().as_ref().map(program_of) {
            None => list.insert(&wanted)?,
            Some(Some(known)) if known == program => return Ok(()),
            // What else the user has set for it stays.
            Some(Some(known)) if self.program.is_named(known) => list.set_program(program)?,
            Some(_) => {
                plan.leave(&format!("the server `{NAME}` in {}", path.display()));
                return Ok(());
            }
        }
        plan.write(&path, Some(list.text()));
        Ok(())
    }

    /// With `is_shared`, another client reads the same list of servers, so the entry stays.
    pub(super) fn remove_server(self, plan: &mut InstallPlan, is_shared: bool) -> Result<()> {
        let profile = self.client.profile();
        let mut was_announced = false;
        if let Some(event) = &profile.mcp.event {
            let removal = self.edit_settings(plan, |settings| {
                let (mut hooks, _) = self.partition_hooks(settings);
                hooks.retain(|hook| hook.is_only_for(event));
                was_announced = !hooks.is_empty();
                hooks.into_iter().for_each(InstalledHook::remove);
                if let Some(known) = &profile.permissions {
                    settings.remove_strings(known.list, |rule| profile.mcp.rules.contains(&rule));
                }
                Ok(())
            });
            unless_foreign(&self.settings_file(), removal)?;
        }
        let Ok(path) = self.servers_file() else {
            let step = format!(
                "{}: remove the MCP server `{NAME}` in the client",
                profile.title
            );
            if was_announced {
                plan.next.push(step);
            }
            return Ok(());
        };
        let mut remove = || {
            let mut list = ServerList::parse(plan.read(&path)?, &path, &profile.mcp)?;
            let entry = list.ours().unwrap_or_default();
            if !is_shared
                && program_of(&entry).is_some_and(|program| self.program.is_named(program))
            {
                list.remove()?;
                plan.write_rest(&path, list.text(), list.is_blank());
            }
            Ok(())
        };
        unless_foreign(&path, remove())
    }

    pub(super) fn shares_servers_with(self, other: Self) -> bool {
        matches!((self.servers_file(), other.servers_file()), (Ok(ours), Ok(theirs)) if is_same_place(&ours, &theirs))
    }

    /// Returns our server's entry, if this scope has one.
    pub(super) fn registered_server(self) -> Option<RegisteredServer> {
        let path = self.servers_file().ok()?;
        let text = super::plan::read(&path).ok()?;
        let entry = ServerList::parse(text, &path, &self.client.profile().mcp)
            .ok()?
            .ours()?;
        Some(RegisteredServer {
            path,
            program: program_of(&entry)?.to_owned(),
            is_enabled: entry["enabled"] != false && entry["disabled"] != true,
        })
    }

    /// Returns the file that lists servers in this scope, or else the command that adds one.
    fn servers_file(self) -> std::result::Result<PathBuf, &'static str> {
        let profile = self.client.profile();
        match (self.scope, &profile.mcp.user_file) {
            (InstallScope::Project(root), _) => Ok(root.join(profile.mcp.project_file)),
            (_, UserMcpFile::InFolder(name)) => Ok(profile.folder(self.scope, self.env).join(name)),
            (_, UserMcpFile::ByCommand(command)) => Err(command),
        }
    }
}
