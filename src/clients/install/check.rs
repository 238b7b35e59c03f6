//! Checks an installation by running its hook commands as the client would.
//!
//! Clients say nothing when a hook cannot start, so only a real run tells.

use std::collections::BTreeMap;
use std::path::Path;

use super::mcp::RegisteredServer;
use super::plan::{InstallPlan, mentions_us, read};
use super::probe::probe;
use super::program::NAME;
use super::settings::{InstalledHook, SettingsFile};
use super::{
    GENERIC, HookFormat, Installer, Setup, instructions, plugin, program, seal, shell, skills,
};
use crate::clients::profile::HookEvent;
use crate::clients::{InstallScope, RegisteredHook};
use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;
use crate::text::{count, unify_line_ends};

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

impl Setup<'_> {
    /// Checks what `init --client generic` installs. Returns nothing if that is not there.
    pub fn check_generic(self) -> Vec<Diagnosis> {
        if !instructions::are_installed(&InstallPlan::new(self.scope.base()), self.scope) {
            return Vec::new();
        }
        let what = match self.scope {
            InstallScope::Project(_) => format!("{} asks the agent to save", instructions::FILE),
            InstallScope::User(_) => "the skills let an agent save".to_owned(),
        };
        let mut findings = vec![Diagnosis::Good(format!(
            "{what}; with no hooks, nothing else does"
        ))];
        findings.extend(missing_skills(&self.shared_skills(), GENERIC, self.scope));
        findings
    }
}

impl Installer<'_> {
    /// Checks the hooks, skills and MCP server, running commands in the work tree at `root`.
    /// Returns nothing if we are not installed for this client and scope.
    pub fn check(self, root: &Path, deadline: Deadline) -> Vec<Diagnosis> {
        let path = self.settings_file();
        let hooks = match self.client.profile().format {
            HookFormat::Plugin(source) => self.check_plugin(source, &path, root, deadline),
            HookFormat::Grouped | HookFormat::Flat => self.check_settings(&path, root, deadline),
        };
        let mut findings = match hooks {
            Ok(findings) => findings,
            Err(error) if self.has_own_skills() || mentions_us(&path) => {
                return vec![Diagnosis::Broken(error)];
            }
            Err(_) => Vec::new(),
        };
        if !findings.is_empty() {
            let name = self.client.profile().name;
            findings.extend(missing_skills(&self.skills_folder(), name, self.scope));
        }
        findings.extend(self.check_server(root));
        findings
    }

    /// Lists the hooks that call us, directly or through a command of the user's.
    pub fn registered_hooks(self) -> Vec<RegisteredHook> {
        let file = self.settings_file();
        let is_in_project = matches!(self.scope, InstallScope::Project(_));
        let Ok(Some(text)) = read(&file) else {
            return Vec::new();
        };
        if let HookFormat::Plugin(_) = self.client.profile().format {
            return vec![RegisteredHook {
                file,
                is_in_project,
                ..RegisteredHook::default()
            }];
        }
        let Ok(settings) = SettingsFile::parse(&text, &file) else {
            return Vec::new();
        };
        let hooks = self.calling_hooks(&settings).into_iter();
        hooks
            .map(|hook| hook.registered(&file, is_in_project))
            .collect()
    }

    /// Whether our skills are there, and can only have been installed for this client.
    fn has_own_skills(self) -> bool {
        let folder = self.skills_folder();
        let is_ours = |(name, _): &(&str, &str)| {
            let text = read(&skills::file(&folder, name)).ok().flatten();
            text.is_some_and(|text| seal::is_intact(&text))
        };
        let setup = Setup {
            scope: self.scope,
            program: self.program,
            env: self.env,
        };
        let may_be_anothers = || {
            !self.settings_file().exists() || setup.uses_skills(&folder, &InstallPlan::new(&folder))
        };
        let is_shared = self.client.profile().shared_skills.is_some();
        skills::SKILLS.iter().any(is_ours) && !(is_shared && may_be_anothers())
    }

    fn check_settings(
        self,
        path: &Path,
        root: &Path,
        deadline: Deadline,
    ) -> Result<Vec<Diagnosis>> {
        let settings = SettingsFile::parse(&read(path)?.unwrap_or_default(), path)?;
        if self.calling_hooks(&settings).is_empty() && !self.has_own_skills() {
            return Ok(Vec::new());
        }
        let (ours, others) = self.partition_hooks(&settings);
        let mut events = BTreeMap::<_, Vec<_>>::new();
        for hook in &ours {
            events
                .entry(&hook.command)
                .or_default()
                .push(hook.event.as_str());
        }
        // Each distinct command runs once.
        let mut findings: Vec<_> = events
            .iter()
            .map(|(command, events)| self.run(command, events, path, root, deadline))
            .collect();
        findings.extend(self.missing_hooks(&ours, &others, path));
        findings.extend(self.comments_error(&settings, path).map(Diagnosis::Broken));
        if self.client.profile().format == HookFormat::Flat && settings.value()["version"] != 1 {
            let message = format!("{} lacks `\"version\": 1`", path.display());
            findings.push(Diagnosis::Doubtful(Error::new(
                Kind::Config,
                message,
                "add it",
            )));
        }
        Ok(findings)
    }

    fn check_plugin(
        self,
        source: &str,
        path: &Path,
        root: &Path,
        deadline: Deadline,
    ) -> Result<Vec<Diagnosis>> {
        let Some(text) = read(path)? else {
            return Ok(Vec::new());
        };
        let Some(program) = plugin::program(&text).filter(|_| seal::is_intact(&text)) else {
            let message = format!("{} was edited, so it was not checked", path.display());
            let hint = format!(
                "to get ours back, remove it and {}",
                run_init(self.client.profile().name, self.scope)
            );
            return Ok(vec![Diagnosis::Doubtful(Error::new(
                Kind::Config,
                message,
                hint,
            ))]);
        };
        let command = format!(
            "{} hook {}",
            shell::quote(&program).unwrap_or_default(),
            self.client
        );
        let events: Vec<_> = self
            .client
            .profile()
            .events
            .iter()
            .map(|event| event.name)
            .collect();
        let mut findings = vec![self.run(&command, &events, path, root, deadline)];
        if unify_line_ends(&text) != plugin::render(source, &program) {
            let message = format!("{} is from another release", path.display());
            findings.push(Diagnosis::Doubtful(self.fault(message)));
        }
        Ok(findings)
    }

    /// Looks for the server's program without starting it, as the settings may have come with a clone.
    fn check_server(self, root: &Path) -> Option<Diagnosis> {
        let RegisteredServer {
            path,
            program,
            is_enabled,
        } = self.registered_server()?;
        let server = format!("the MCP server `{program}` in {}", path.display());
        let fault = |problem: &str| {
            let fix = run_init(&format!("{} --mcp", self.client), self.scope);
            Error::new(Kind::Config, format!("{server} {problem}"), fix)
        };
        let exists =
            root.join(&program).is_file() || program::find_on_path(&program, self.env).is_some();
        Some(match &self.client.profile().mcp.event {
            _ if !exists => Diagnosis::Broken(fault("does not exist")),
            _ if !is_enabled => Diagnosis::Doubtful(Error::new(
                Kind::Config,
                format!("{server} is turned off"),
                "turn it on there",
            )),
            Some(event) if !self.announces_calls(event) => Diagnosis::Doubtful(fault(&format!(
                "has no {} hook to tell it whose call it gets",
                event.name
            ))),
            _ => Diagnosis::Good(format!("{server} is there")),
        })
    }

    fn announces_calls(self, event: &HookEvent) -> bool {
        let path = self.settings_file();
        let text = read(&path).ok().flatten().unwrap_or_default();
        SettingsFile::parse(&text, &path).is_ok_and(|settings| {
            self.calling_hooks(&settings)
                .iter()
                .any(|hook| hook.serves(event))
        })
    }

    fn run(
        self,
        command: &str,
        events: &[&str],
        path: &Path,
        root: &Path,
        deadline: Deadline,
    ) -> Diagnosis {
        let entry = format!("`{command}` ({} in {})", events.join(", "), path.display());
        if cfg!(windows)
            && let Some(finding) = self.check_windows_shells(command, &entry)
        {
            return finding;
        }
        if !self.is_safe_to_run(command, root) {
            let message = format!("{entry} was not run, as `init` did not write it");
            return Diagnosis::Doubtful(self.fault(message));
        }
        match probe(command, root, self.env, deadline) {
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
    }

    /// Reports the first of the client's Windows shells that cannot start `command`.
    fn check_windows_shells(self, command: &str, entry: &str) -> Option<Diagnosis> {
        let profile = self.client.profile();
        let (title, shells) = (profile.title, profile.windows_shells);
        let shell = shells.iter().find(|shell| !shell.can_start(command))?;
        let problem = format!("{entry} does not run in {shell}, which {title}");
        if shells.first() == Some(shell) {
            return Some(Diagnosis::Broken(self.fault(format!("{problem} uses"))));
        }
        let mut fault = self.fault(format!("{problem} may use"));
        if command == self.program.hook_command(self.client, self.scope) {
            fault.hint = format!("{}, then {}", program::MOVE_IT, fault.hint);
        }
        Some(Diagnosis::Doubtful(fault))
    }

    /// Anyone can commit a project's settings, so `doctor` must not run a program from the
    /// repository, or a command that `init` would not have written.
    fn is_safe_to_run(self, command: &str, root: &Path) -> bool {
        let Some(program) = self.program.in_hook(command, self.client) else {
            return false;
        };
        let as_we_write = program.to_str().and_then(shell::quote);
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

    /// Returns an error whose hint is to run `init` again.
    fn fault(self, message: String) -> Error {
        Error::new(
            Kind::Config,
            message,
            run_init(self.client.profile().name, self.scope),
        )
    }
}

fn missing_skills(folder: &Path, client: &str, scope: InstallScope<'_>) -> Vec<Diagnosis> {
    let names = skills::SKILLS.iter().map(|(name, _)| name);
    let report = |name| {
        let message = format!("the skill `{name}` is missing");
        Diagnosis::Doubtful(Error::new(Kind::Config, message, run_init(client, scope)))
    };
    names
        .filter(|name| !skills::file(folder, name).is_file())
        .map(report)
        .collect()
}

/// Returns the hint to run `init --client` with these arguments.
fn run_init(arguments: &str, scope: InstallScope<'_>) -> String {
    let scope = match scope {
        InstallScope::Project(_) => "",
        InstallScope::User(_) => " --scope user",
    };
    format!("run `{NAME} init --client {arguments}{scope}`")
}
