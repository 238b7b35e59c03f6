//! The facts about a client that are plain data, and the paths and times that follow from them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::install::{HookFormat, McpSettings, PermissionRules, WindowsShell};
use super::payload::Moment;
use crate::system::env::Env;

/// The folder of skills that most clients read, in a project and in the home folder.
pub(super) const SHARED_SKILLS: &str = ".agents/skills";

#[derive(Debug)]
pub struct Profile {
    /// The word after `ckpt-issue hook` and `init --client`, in lower case.
    pub name: &'static str,
    /// The product's name, for people.
    pub title: &'static str,
    /// The name of the client's folder in a project. In lower case.
    pub(super) folder: &'static str,
    /// The path of its folder in the home folder.
    pub(super) user_folder: &'static str,
    /// The variable that moves that folder.
    pub(super) relocation: Option<Relocation>,
    /// The file in either folder that registers hooks.
    pub(super) settings: &'static str,
    pub(super) format: HookFormat,
    /// The shell that runs a hook's command on Windows, then the one that it falls back on.
    pub(super) windows_shells: &'static [WindowsShell],
    /// Whether the settings file may have comments. If not, one comment makes the client ignore it.
    pub(super) allows_comments: bool,
    /// How that file lets the skills run without a prompt, if it can and needs to.
    pub(super) permissions: Option<PermissionRules>,
    /// Where skills are, when that is not `skills` in the client's folder.
    pub(super) shared_skills: Option<&'static str>,
    /// The events that `init` registers.
    pub events: &'static [HookEvent],
    /// The unit of a hook's `timeout`.
    pub(super) timeout_unit: Duration,
    pub after_compaction: AfterCompaction,
    /// How long the client may keep a record in memory before it writes it to the transcript.
    /// The hook at the end of a turn waits for it, as no other event may follow.
    pub transcript_delay: Duration,
    pub mcp: McpSettings,
    /// What the user must do before the client runs new or changed hooks.
    pub approval: Option<&'static str>,
    /// The variables that give the agent's shell its session id, best first.
    pub session_variables: &'static [&'static str],
    /// Whether those variables give a subagent an id of its own, which no hook is told.
    pub has_subagent_ids: bool,
    /// The variable that tells a hook where the session began, for a client whose events follow
    /// the agent from folder to folder.
    pub start_variable: Option<&'static str>,
    /// A variable that is set in the agent's shell, for a client that gives it no session id.
    pub shell_marker: Option<&'static str>,
    /// The program that starts an interactive session, then what must come right before its first prompt.
    pub launch: &'static [&'static str],
    /// The most bytes of injected text that reach the model whole.
    pub injection_limit: usize,
}

/// A variable that moves a client's user-scope folder.
#[derive(Debug)]
pub enum Relocation {
    /// Its value is the client's folder.
    Folder(&'static str),
    /// Its value is the folder that holds the client's.
    Parent(&'static str),
}

/// How a hook learns that a compaction, once announced, has taken place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AfterCompaction {
    /// The client sends an event.
    Event,
    /// It is over by the next event.
    NextEvent,
    /// The agent works on meanwhile, until the summary appears in the transcript.
    Background,
}

/// One entry of a client's `hooks` setting.
#[derive(Debug, Clone, Copy)]
pub struct HookEvent {
    pub name: &'static str,
    pub moment: Moment,
    /// The group's `matcher`; `None` matches every occurrence.
    pub matcher: Option<&'static str>,
    /// How long the client is told to wait.
    pub timeout: Duration,
}

impl HookEvent {
    /// Twice the hook's own deadline, so the client never has to kill it.
    const TIMEOUT: Duration = Duration::from_secs(10);

    pub const fn new(name: &'static str, moment: Moment) -> Self {
        Self {
            name,
            moment,
            matcher: None,
            timeout: Self::TIMEOUT,
        }
    }
}

/// Where hooks and skills are installed.
#[derive(Debug, Clone, Copy)]
pub enum InstallScope<'a> {
    /// For the project with this work tree.
    Project(&'a Path),
    /// For every project of the user with this home folder.
    User(&'a Path),
}

impl<'a> InstallScope<'a> {
    /// Returns the work tree or the home folder.
    pub(super) fn base(self) -> &'a Path {
        let (Self::Project(base) | Self::User(base)) = self;
        base
    }
}

impl Profile {
    /// Returns the client's folder. At user scope, the client's own variable may move it.
    pub(super) fn folder(&self, scope: InstallScope<'_>, env: &Env) -> PathBuf {
        let path_in = |name| env.var_os(name).map(|path| env.path(path.as_ref()));
        let home = match scope {
            InstallScope::Project(root) => return root.join(self.folder),
            InstallScope::User(home) => home,
        };
        let usual = home.join(self.user_folder);
        let moved = match self.relocation {
            Some(Relocation::Folder(name)) => path_in(name),
            Some(Relocation::Parent(name)) => path_in(name)
                .zip(usual.file_name())
                .map(|(parent, folder)| parent.join(folder)),
            None => None,
        };
        moved.unwrap_or(usual)
    }

    /// Returns the file that registers hooks.
    pub(super) fn settings_file(&self, scope: InstallScope<'_>, env: &Env) -> PathBuf {
        self.folder(scope, env).join(self.settings)
    }

    /// Returns the folder that holds one folder per skill.
    pub(super) fn skills_folder(&self, scope: InstallScope<'_>, env: &Env) -> PathBuf {
        match self.shared_skills {
            Some(shared) => scope.base().join(shared),
            None => self.folder(scope, env).join("skills"),
        }
    }

    /// Returns the registered event with this name.
    pub(super) fn event(&self, name: &str) -> Option<&HookEvent> {
        let mut events = self.events.iter().chain(&self.mcp.event);
        events.find(|event| event.name == name)
    }

    /// Returns how long a hook may work on `event` before the client stops waiting.
    pub fn time_limit(&self, event: Option<&str>) -> Duration {
        const STARTUP: Duration = Duration::from_millis(300);
        let registered = event.and_then(|name| self.event(name));
        registered.map_or(HookEvent::TIMEOUT, |event| event.timeout) - STARTUP
    }

    /// Returns the value of `event`'s `timeout` key, in this client's unit.
    pub(super) fn timeout(&self, event: &HookEvent) -> u64 {
        u64::try_from(event.timeout.as_millis() / self.timeout_unit.as_millis()).unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use crate::clients::find;

    #[test]
    fn timeouts_are_in_each_clients_unit() {
        let at_session_end = ["claude", "codex", "gemini"].map(|name| {
            let profile = find(name).unwrap().profile();
            profile.timeout(profile.event("SessionEnd").unwrap())
        });
        assert_eq!(at_session_end, [10, 3, 10_000]);
    }
}
