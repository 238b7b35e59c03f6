//! `init`: chooses the destination, and installs or removes a client's hooks and skills.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::app::App;
use super::destination::Destination;
use super::output::{BOLD, GOOD, styled};
use super::prompt::Prompt;
use super::{destination, output};
use crate::clients::install::{FileEdit, Installer, Program};
use crate::clients::{self, Client, InstallScope};
use crate::config;
use crate::config::DestinationChoice;
use crate::error::{Error, Kind, Result};
use crate::store::Store;
use crate::system::disk;
use crate::system::disk::Durability;
use crate::system::env::Env;

#[derive(Debug, Args)]
pub struct Init {
    #[command(flatten)]
    destination: Destination,
    /// Install hooks and skills for this agent
    #[arg(long, value_name = "CLIENT", ignore_case = true, value_delimiter = ',')]
    client: Vec<ClientChoice>,
    /// Install for this project, or for all of yours
    #[arg(long, default_value = "project", ignore_case = true)]
    scope: ScopeChoice,
    /// Remove the hooks and skills; checkpoints and settings stay
    #[arg(long, conflicts_with_all = ["tracker", "project", "api_url", "allow_public"])]
    uninstall: bool,
    /// Ask nothing; with no other flag, post to the project of `origin`
    #[arg(long, short)]
    yes: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

/// A client's name, or `none`.
#[derive(Debug, Clone, Copy)]
struct ClientChoice(&'static str);

impl ClientChoice {
    fn is(self, client: &dyn Client) -> bool {
        self.0 == client.profile().name
    }
}

impl ValueEnum for ClientChoice {
    fn value_variants<'a>() -> &'a [Self] {
        static CHOICES: LazyLock<Vec<ClientChoice>> = LazyLock::new(|| {
            let names = clients::names().into_iter().chain(["none"]);
            names.map(ClientChoice).collect()
        });
        &CHOICES
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.0))
    }
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum ScopeChoice {
    Project,
    User,
}

/// All that one run changes, worked out before anything is written.
struct Changes {
    choice: Option<DestinationChoice>,
    /// The store's config and its new text.
    config: Option<(PathBuf, String)>,
    edits: Vec<FileEdit>,
    /// Each client's command and its events.
    hooks: Vec<String>,
    /// What the user must still do.
    steps: Vec<String>,
}

impl Init {
    pub fn run(&self, app: &App) -> Result<()> {
        let changes = self.plan(app)?;
        if !self.dry_run {
            if let Some((path, text)) = &changes.config {
                app.store.prepare()?;
                disk::write(path, text.as_bytes(), Durability::Durable)?;
            }
            changes.edits.iter().try_for_each(FileEdit::apply)?;
            if let Some(choice) = &changes.choice {
                destination::warn_if_overridden(app, &choice.place)?;
            }
        }
        self.report(app, &changes);
        Ok(())
    }

    fn plan(&self, app: &App) -> Result<Changes> {
        let prompt = Prompt::open().filter(|_| !self.yes && !app.global.json);
        // Installing hooks is no consent to post, so `--client` alone leaves the destination be.
        let is_bare = self.client.is_empty() && !self.uninstall;
        let choice = (is_bare || self.destination.is_given())
            .then(|| self.destination.choose(app, prompt, self.yes))
            .transpose()?;
        let store = Store::home(app.workspace.root(), app.workspace.common_dir());
        let text = choice
            .as_ref()
            .map(|choice| config::rewrite(&store, choice))
            .transpose()?;
        let mut changes = Changes {
            choice,
            config: text.flatten().map(|text| (store.join(config::FILE), text)),
            edits: Vec::new(),
            hooks: Vec::new(),
            steps: Vec::new(),
        };
        let clients = self.clients(prompt.filter(|_| is_bare))?;
        if !clients.is_empty() {
            self.plan_clients(app, &clients, &mut changes)?;
        }
        Ok(changes)
    }

    fn clients(&self, prompt: Option<Prompt>) -> Result<Vec<&'static dyn Client>> {
        let names = clients::names().join(", ");
        let question = format!("Install hooks and skills for {names} or none? [none]");
        let read = |answer: &str| {
            ClientChoice::from_str(if answer.is_empty() { "none" } else { answer }, true).ok()
        };
        let answer = prompt
            .map(|prompt| prompt.ask(&question, read))
            .transpose()?;
        let everyone = self.uninstall && self.client.is_empty();
        let is_chosen = |client: &&dyn Client| {
            everyone
                || self
                    .client
                    .iter()
                    .chain(&answer)
                    .any(|choice| choice.is(*client))
        };
        Ok(clients::ALL.iter().copied().filter(is_chosen).collect())
    }

    fn plan_clients(
        &self,
        app: &App,
        clients: &[&'static dyn Client],
        changes: &mut Changes,
    ) -> Result<()> {
        let env = Env::of_process();
        let (program, home) = (Program::current(&env)?, env.home());
        let scope = match (self.scope, home) {
            (ScopeChoice::Project, _) => InstallScope::Project(app.workspace.root()),
            (ScopeChoice::User, Some(home)) => InstallScope::User(home),
            (ScopeChoice::User, None) => {
                return Err(Error::new(
                    Kind::Usage,
                    "there is no home folder",
                    "set HOME, or use `--scope project`",
                ));
            }
        };
        for &client in clients {
            let installer = Installer {
                client,
                scope,
                program: &program,
                env: &env,
            };
            let plan = if self.uninstall {
                installer.uninstall()
            } else {
                installer.install()
            }?;
            plan.warnings
                .into_iter()
                .for_each(|warning| app.store.warn(warning));
            changes.edits.extend(plan.edits);
            let profile = client.profile();
            if !self.uninstall {
                let events: Vec<_> = profile.events.iter().map(|event| event.name).collect();
                let command = program.hook_command(client, scope);
                changes
                    .hooks
                    .push(format!("`{command}` at {}", events.join(", ")));
            }
            let approval = profile.approval.filter(|_| !self.uninstall);
            changes
                .steps
                .extend(approval.map(|step| format!("{}: {step}", profile.title)));
        }
        if let (true, InstallScope::Project(root), Some(home)) = (self.uninstall, scope, home) {
            let is_left = |&client: &&'static dyn Client| {
                let installer = Installer {
                    client,
                    scope: InstallScope::User(home),
                    program: &program,
                    env: &env,
                };
                installer
                    .uninstall()
                    .is_ok_and(|plan| !plan.edits.is_empty())
            };
            if root != home && clients.iter().any(is_left) {
                changes.steps.push(
                    "the hooks for all your projects stay; add `--scope user` to remove them"
                        .to_owned(),
                );
            }
        }
        if !self.uninstall && !program.on_path {
            changes.steps.push("put `ckpt-issue` on PATH, as RESUME lines use that name; the hooks use its whole path".to_owned());
        }
        Ok(())
    }

    fn report(&self, app: &App, changes: &Changes) {
        let config = changes
            .config
            .iter()
            .map(|(path, _)| ("write", path.as_path()));
        let edits = changes.edits.iter().map(|edit| {
            (
                if edit.new.is_some() {
                    "write"
                } else {
                    "remove"
                },
                edit.path.as_path(),
            )
        });
        let files: Vec<(&str, &Path)> = config.chain(edits).collect();
        let destination = changes
            .choice
            .as_ref()
            .map(|choice| destination::describe(&choice.place));
        if app.global.json {
            let file = |(action, path): &(&str, &Path)| json!({ "action": action, "path": path.to_string_lossy() });
            return output::json(&json!({
                "dry_run": self.dry_run,
                "destination": destination,
                "files": files.iter().map(file).collect::<Vec<_>>(),
                "next": changes.steps,
            }));
        }

        let shown = |path: &Path| {
            app.relative(path)
                .unwrap_or_else(|| path.display().to_string())
        };
        let mut rows = Vec::from_iter(destination.map(|destination| ("destination", destination)));
        rows.extend(changes.hooks.iter().map(|hook| ("hook", hook.clone())));
        rows.extend(files.iter().map(|&(action, path)| (action, shown(path))));
        rows.extend(changes.steps.iter().map(|step| ("next", step.clone())));
        let heading = match (files.is_empty(), self.dry_run, self.uninstall) {
            (true, _, _) => styled(BOLD, "Nothing to change"),
            (_, true, _) => styled(BOLD, "Dry run: nothing was written"),
            (_, _, true) => styled(GOOD, "Uninstalled"),
            _ => styled(GOOD, "Set up"),
        };
        output::card(&heading, &rows);
        if !self.dry_run && !self.uninstall {
            output::say("\nCheck it with: ckpt-issue doctor");
        }
    }
}
