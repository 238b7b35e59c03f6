//! The supported agent clients, and every way in which they differ, as data.
//!
//! The installer, `doctor` and the hook read a client's [`Profile`], so adding a
//! client means one profile and one transcript reader.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A coding agent that can run our hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    Claude,
    Codex,
    Gemini,
}

/// What we know about one client.
#[derive(Debug)]
pub struct Profile {
    /// The word after `ckpt-issue hook` and `init --client`.
    pub name: &'static str,
    /// The product's name, for people.
    pub title: &'static str,
    /// The client's folder, in a project and in the home folder.
    folder: &'static str,
    /// What moves that folder away from the home folder.
    relocation: Relocation,
    /// The file in that folder whose `hooks` key registers hooks.
    settings: &'static str,
    /// Where skills are, when that is not `skills` in the client's folder.
    shared_skills: Option<&'static str>,
    /// The events to register.
    pub events: &'static [HookEvent],
    /// The unit of a hook's `timeout`.
    timeout_unit: Duration,
    /// What the user must do before the client runs new or changed hooks.
    pub approval: Option<&'static str>,
    /// The variables that give the agent's shell its session id, best first.
    pub session_variables: &'static [&'static str],
    /// The most bytes of injected text that reach the model whole.
    pub injection_limit: usize,
}

/// A variable that moves a client's user-scope folder.
#[derive(Debug)]
enum Relocation {
    /// It names the folder itself.
    Folder(&'static str),
    /// It stands in for the home folder.
    Home(&'static str),
}

/// One entry of a client's `hooks` setting.
#[derive(Debug, Clone, Copy)]
pub struct HookEvent {
    pub name: &'static str,
    /// The group's `matcher`; `None` matches every occurrence.
    pub matcher: Option<&'static str>,
    /// How long the client is told to wait.
    pub timeout: Duration,
}

impl HookEvent {
    /// Twice the hook's own deadline, so the client never has to kill it.
    const TIMEOUT: Duration = Duration::from_secs(10);

    const fn named(name: &'static str) -> Self {
        Self {
            name,
            matcher: None,
            timeout: Self::TIMEOUT,
        }
    }
}

const CLAUDE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    folder: ".claude",
    relocation: Relocation::Folder("CLAUDE_CONFIG_DIR"),
    settings: "settings.json",
    shared_skills: None,
    events: &[
        HookEvent::named("SessionStart"),
        HookEvent::named("UserPromptSubmit"),
        HookEvent::named("PostToolUse"),
        HookEvent::named("Stop"),
        HookEvent::named("PreCompact"),
        HookEvent::named("SessionEnd"),
    ],
    timeout_unit: Duration::from_secs(1),
    approval: Some(
        "accept its trust dialog for this folder; until then it asks before each unprompted save",
    ),
    session_variables: &["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID"],
    injection_limit: 10_000,
};

const CODEX: Profile = Profile {
    name: "codex",
    title: "Codex",
    folder: ".codex",
    relocation: Relocation::Folder("CODEX_HOME"),
    settings: "hooks.json",
    shared_skills: Some(".agents/skills"),
    events: &[
        HookEvent::named("SessionStart"),
        HookEvent::named("UserPromptSubmit"),
        HookEvent::named("PostToolUse"),
        HookEvent::named("Stop"),
        HookEvent::named("PreCompact"),
        // Codex allows no more here, and warns at every start about a larger value.
        HookEvent {
            timeout: Duration::from_secs(3),
            ..HookEvent::named("SessionEnd")
        },
    ],
    timeout_unit: Duration::from_secs(1),
    approval: Some(
        "start Codex, trust this project, and approve the hooks in `/hooks`; \
         until then it skips them in silence",
    ),
    // A subagent has a thread id of its own, but its hooks carry the session's.
    session_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    injection_limit: 10_000,
};

const GEMINI: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    folder: ".gemini",
    relocation: Relocation::Home("GEMINI_CLI_HOME"),
    settings: "settings.json",
    shared_skills: None,
    // `PreCompress` fires before every request and nothing fires after a compression,
    // so `BeforeModel` looks for one in the transcript.
    events: &[
        HookEvent::named("SessionStart"),
        HookEvent::named("BeforeAgent"),
        HookEvent::named("BeforeModel"),
        // The shell gets no session id, so this says whose command is about to run.
        HookEvent {
            matcher: Some("run_shell_command"),
            ..HookEvent::named("BeforeTool")
        },
        HookEvent::named("AfterTool"),
        HookEvent::named("AfterAgent"),
        HookEvent::named("SessionEnd"),
    ],
    timeout_unit: Duration::from_millis(1),
    approval: Some("trust this folder when Gemini CLI asks; it runs no project hooks elsewhere"),
    session_variables: &[],
    // Gemini CLI sets no limit; this keeps a restore the same size everywhere.
    injection_limit: 10_000,
};

/// Where hooks and skills are installed.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// For the project with this work tree.
    Project(&'a Path),
    /// For every project of the user with this home folder.
    User(&'a Path),
}

impl Client {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn profile(self) -> &'static Profile {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Gemini => &GEMINI,
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.profile().name)
    }
}

impl Profile {
    /// Returns the client's folder. At user scope, the client's own variable may move it.
    pub fn folder(&self, scope: Scope<'_>) -> PathBuf {
        let set = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        match (scope, &self.relocation) {
            (Scope::Project(root), _) => root.join(self.folder),
            (Scope::User(home), Relocation::Folder(name)) => {
                set(name).unwrap_or_else(|| home.join(self.folder))
            }
            (Scope::User(home), Relocation::Home(name)) => set(name)
                .unwrap_or_else(|| home.to_owned())
                .join(self.folder),
        }
    }

    /// Returns the JSON file that registers hooks.
    pub fn settings_file(&self, scope: Scope<'_>) -> PathBuf {
        self.folder(scope).join(self.settings)
    }

    /// Returns the folder that holds one folder per skill.
    pub fn skills_folder(&self, scope: Scope<'_>) -> PathBuf {
        let (Scope::Project(base) | Scope::User(base)) = scope;
        match self.shared_skills {
            Some(shared) => base.join(shared),
            None => self.folder(scope).join("skills"),
        }
    }

    /// Returns how long a hook may take over `event` and be sure that the client still waits.
    pub fn patience(&self, event: Option<&str>) -> Duration {
        const STARTUP: Duration = Duration::from_millis(300);
        let registered = self.events.iter().find(|known| Some(known.name) == event);
        registered.map_or(HookEvent::TIMEOUT, |event| event.timeout) - STARTUP
    }

    /// Returns the value of `event`'s `timeout` key, in this client's unit.
    pub fn timeout(&self, event: &HookEvent) -> u64 {
        u64::try_from(event.timeout.as_millis() / self.timeout_unit.as_millis()).unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeouts_are_in_each_clients_unit() {
        let at_session_end = Client::ALL.map(|client| {
            let profile = client.profile();
            let event = profile
                .events
                .iter()
                .find(|event| event.name == "SessionEnd");
            profile.timeout(event.unwrap())
        });
        assert_eq!(at_session_end, [10, 3, 10_000]);
    }
}
