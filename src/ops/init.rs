//! `init`: writes the destination, and installs or removes a client's hooks and skills.
//!
//! Every change is worked out before any is made, so a refusal changes no file.

use std::path::Path;

use serde::Serialize;

use super::{Outcome, Project, destination};
use crate::clients::InstallScope;
use crate::clients::install::{InstallPlan, Program, Selection, Setup};
use crate::config::{self, DestinationChoice};
use crate::error::{Error, Kind, Result};
use crate::model::Notice;
use crate::system::disk::{self, Durability};

#[derive(Debug, Default)]
pub struct InitInput {
    /// From [`Project::choose_destination`]. Without it, the destination stays as it is.
    pub destination: Option<DestinationChoice>,
    pub selection: Selection,
    /// Whether the hooks are for all of the user's projects.
    pub for_user: bool,
    pub uninstall: bool,
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct InitReport {
    pub dry_run: bool,
    pub destination: Option<String>,
    pub files: Vec<ChangedFile>,
    /// What the user must still do.
    pub next: Vec<String>,
    /// Settings that start the MCP server, for a client whose own we do not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<serde_json::Value>,
    /// Each client's command and its events.
    #[serde(skip)]
    pub hooks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ChangedFile {
    /// `write` or `remove`.
    pub action: &'static str,
    pub path: String,
    /// The path from the work tree's root, if it is in there.
    #[serde(skip)]
    pub shown: String,
}

impl Project {
    pub fn init(&self, input: &InitInput) -> Outcome<InitReport> {
        self.outcome(|| {
            let choice = input.destination.as_ref();
            let mut report = InitReport {
                dry_run: input.dry_run,
                destination: choice.map(|choice| destination::describe(&choice.place)),
                ..InitReport::default()
            };
            let config_file = self.store.home_dir().join(config::FILE);
            let config = match choice {
                Some(choice) => config::rewrite(self.store.home_dir(), choice)?,
                None => None,
            };
            let Selection {
                clients,
                generic,
                mcp,
            } = &input.selection;
            let plan = if clients.is_empty() && !generic && !mcp {
                None
            } else {
                Some(plan_clients(self, input, &mut report)?)
            };

            let changed = |path: &Path, exists: bool| ChangedFile {
                action: if exists { "write" } else { "remove" },
                path: path.to_string_lossy().into_owned(),
                shown: self.shown(path),
            };
            report
                .files
                .extend(config.iter().map(|_| changed(&config_file, true)));
            report.files.extend(
                plan.iter()
                    .flat_map(|plan| &plan.edits)
                    .map(|edit| changed(&edit.path, edit.new.is_some())),
            );
            if input.dry_run {
                return Ok(report);
            }
            if let Some(text) = config {
                self.store.prepare()?;
                disk::write(&config_file, text.as_bytes(), Durability::Durable)?;
            }
            plan.iter().try_for_each(InstallPlan::apply)?;
            self.store.note_set_up();
            if let Some(choice) = choice {
                destination::warn_if_overridden(self, &choice.place)?;
            }
            Ok(report)
        })
    }
}

/// Returns the edits to the clients' files, and adds the hooks and next steps to `report`.
fn plan_clients(
    project: &Project,
    input: &InitInput,
    report: &mut InitReport,
) -> Result<InstallPlan> {
    let (env, root) = (&*project.env, project.workspace.root());
    let program = &Program::current(env)?;
    let scope = match (input.for_user, env.home()) {
        (false, _) => InstallScope::Project(root),
        (true, Some(home)) => InstallScope::User(home),
        (true, None) => {
            let hint = "set HOME, or use `--scope project`";
            return Err(Error::new(Kind::Usage, "there is no home folder", hint));
        }
    };
    let (setup, selection) = (
        Setup {
            scope,
            program,
            env,
        },
        &input.selection,
    );
    let mut plan = if input.uninstall {
        setup.uninstall(selection)
    } else {
        setup.install(selection)
    }?;
    project
        .notices
        .extend(plan.warnings.drain(..).map(Notice::ClientFile));
    report.next.append(&mut plan.next);
    if !input.uninstall {
        describe_install(setup, selection, report);
    } else if let Some(home) = env.home().filter(|home| !input.for_user && *home != root) {
        let scope = InstallScope::User(home);
        let left = Setup { scope, ..setup }.uninstall(selection);
        if left.is_ok_and(|plan| !plan.edits.is_empty()) {
            let step = "the hooks for all your projects stay; add `--scope user` to remove them";
            report.next.push(step.to_owned());
        }
    }
    Ok(plan)
}

fn describe_install(setup: Setup<'_>, selection: &Selection, report: &mut InitReport) {
    for &client in &selection.clients {
        let profile = client.profile();
        let events: Vec<_> = profile.events.iter().map(|event| event.name).collect();
        let command = setup.program.hook_command(client, setup.scope);
        report
            .hooks
            .push(format!("`{command}` at {}", events.join(", ")));
        let approval = profile
            .approval
            .map(|step| format!("{}: {step}", profile.title));
        report.next.extend(approval);
    }
    if selection.mcp && (selection.generic || selection.clients.is_empty()) {
        report.mcp = Some(setup.program.mcp_snippet(setup.scope));
    }
    report.next.extend(setup.program.advice());
}
