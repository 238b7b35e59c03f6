//! `init`: chooses the destination, and installs or removes a client's hooks and skills.

use std::ffi::OsStr;
use std::sync::LazyLock;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command, ValueEnum};

use super::output::{self, BOLD, GOOD, WARNING, styled};
use super::prompt::Prompt;
use crate::clients;
use crate::clients::install::{GENERIC, Selection, clients_in_use};
use crate::config::COMMITTED_FILE;
use crate::error::Result;
use crate::model::{Notice, Place, Service};
use crate::ops::{Confirm, DestinationFlags, InitInput, InitReport, Project};
use crate::system::env::Env;
use crate::text::printable;

#[derive(Debug, Args)]
pub struct Init {
    #[command(flatten)]
    destination: Destination,
    /// Install hooks and skills for this agent client; `generic` is for any other, and installs no hooks
    #[arg(long, value_name = "CLIENT", ignore_case = true, value_delimiter = ',')]
    client: Vec<ClientChoice>,
    /// Also register the MCP server with the client; with no client, print its settings; with `--uninstall`, remove only the server
    #[arg(long)]
    mcp: bool,
    /// Install in this project, or in your home folder for every project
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

/// A client's name, `generic` or `none`.
#[derive(Debug, Clone, Copy)]
struct ClientChoice(&'static str);

impl ValueEnum for ClientChoice {
    fn value_variants<'a>() -> &'a [Self] {
        static CHOICES: LazyLock<Vec<ClientChoice>> = LazyLock::new(|| {
            let names = clients::names().into_iter().chain([GENERIC, "none"]);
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

#[derive(Debug, Args)]
struct Destination {
    /// Where checkpoints go; naming a service allows posting there
    #[arg(long, ignore_case = true, value_parser = TrackerParser)]
    tracker: Option<TrackerChoice>,
    /// The project whose issues to use [default: that of `origin`]
    #[arg(long, value_name = "OWNER/NAME")]
    project: Option<String>,
    /// The API's root on your own server: …/api/v3, …/api/v4 or …/api/v1
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// Post even if anyone can read the project
    #[arg(long)]
    allow_public: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum TrackerChoice {
    Local,
    Github,
    Gitlab,
    #[value(alias = "forgejo")]
    Gitea,
}

/// Reads a tracker's name. clap's own parser would take `jira` for a misspelling of `gitea`.
#[derive(Clone)]
struct TrackerParser;

impl TypedValueParser for TrackerParser {
    type Value = TrackerChoice;

    fn parse_ref(
        &self,
        command: &Command,
        _: Option<&Arg>,
        name: &OsStr,
    ) -> std::result::Result<TrackerChoice, clap::Error> {
        let name = name.to_string_lossy();
        TrackerChoice::from_str(&name, true).map_err(|_| {
            let message = format!(
                "the tracker `{}` is not supported; choose local, github, gitlab or gitea",
                printable(&name)
            );
            command.clone().error(ErrorKind::InvalidValue, message)
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let choices = TrackerChoice::value_variants().iter();
        Some(Box::new(choices.filter_map(ValueEnum::to_possible_value)))
    }
}

impl TrackerChoice {
    fn service(self) -> Option<Service> {
        match self {
            Self::Local => None,
            Self::Github => Some(Service::GitHub),
            Self::Gitlab => Some(Service::GitLab),
            Self::Gitea => Some(Service::Gitea),
        }
    }
}

impl Init {
    pub fn run(self, project: &Project, env: &Env, json: bool) -> Result<()> {
        let prompt = if self.yes || json {
            None
        } else {
            Prompt::open()
        };
        let flags = DestinationFlags {
            tracker: self.destination.tracker.map(TrackerChoice::service),
            project: self.destination.project.clone(),
            api_url: self.destination.api_url.clone(),
            allow_public: self.destination.allow_public,
        };
        let asks_for_clients = self.client.is_empty() && !self.uninstall;
        // Installing hooks is no consent to post, so `--client` alone leaves the destination as it is.
        let chooses_destination = flags.is_given() || (asks_for_clients && !self.mcp);
        let mut destination = None;
        let mut has_failed_check = false;
        if chooses_destination {
            let confirm = prompt.map(|prompt| move |question: &str| prompt.confirm(question));
            let confirm = confirm.as_ref().map(|confirm| confirm as Confirm<'_>);
            let chosen = project.choose_destination(&flags, confirm, self.yes);
            has_failed_check = chosen
                .notices
                .iter()
                .any(|notice| matches!(notice, Notice::StepFailed(..)));
            destination = Some(output::notices(chosen)?);
        }
        let place = destination.as_ref().map(|choice| choice.place.clone());
        let mut report = output::notices(project.init(&InitInput {
            destination,
            selection: self.selection(prompt.filter(|_| asks_for_clients), env)?,
            for_user: matches!(self.scope, ScopeChoice::User),
            uninstall: self.uninstall,
            dry_run: self.dry_run,
        }))?;
        let installs = !report.hooks.is_empty() && matches!(self.scope, ScopeChoice::Project);
        if let Some(place) = place
            && !self.dry_run
            && project.should_suggest(&place, installs)
        {
            report.next.push(offer_suggestion(project, &place, prompt)?);
        }
        output::report(&report, json, |report| self.print(report, has_failed_check));
        Ok(())
    }

    fn selection(&self, prompt: Option<Prompt>, env: &Env) -> Result<Selection> {
        let choices = match prompt {
            Some(prompt) => ask_for_clients(prompt, env)?,
            None => self.client.clone(),
        };
        let everyone = self.uninstall && choices.is_empty();
        let is_chosen = |name| everyone || choices.iter().any(|choice| choice.0 == name);
        let clients = clients::ALL.iter().copied();
        Ok(Selection {
            clients: clients
                .filter(|client| is_chosen(client.profile().name))
                .collect(),
            generic: is_chosen(GENERIC),
            mcp: self.mcp,
        })
    }

    /// `has_failed_check` says that a save to the new destination may not work.
    fn print(&self, report: &InitReport, has_failed_check: bool) {
        let mut rows = Vec::new();
        if let Some(place) = &report.destination {
            rows.push(("destination", place.clone()));
        }
        rows.extend(report.hooks.iter().map(|hook| ("hook", hook.clone())));
        for file in &report.files {
            rows.push((file.action, file.shown.clone()));
        }
        rows.extend(report.next.iter().map(|step| ("next", step.clone())));
        let heading = if report.files.is_empty() && report.mcp.is_some() {
            styled(BOLD, "The MCP server must be added by hand")
        } else if report.files.is_empty() {
            styled(BOLD, "Nothing to change")
        } else if self.dry_run {
            styled(BOLD, "Dry run: nothing was written")
        } else if self.uninstall {
            styled(GOOD, "Uninstalled")
        } else if has_failed_check {
            styled(WARNING, "Set up, but saves may not reach the tracker yet")
        } else {
            styled(GOOD, "Set up")
        };
        output::card(&heading, &rows);
        if let Some(snippet) = &report.mcp {
            output::say("\nTo use the MCP server, add this to your agent's settings:");
            output::raw(&format!("{snippet:#}"));
        }
        if !self.dry_run && !self.uninstall {
            output::say("\nCheck it with: ckpt-issue doctor");
        }
    }
}

/// Offers to tell other clones of the destination. Returns what the user must still do.
fn offer_suggestion(project: &Project, place: &Place, prompt: Option<Prompt>) -> Result<String> {
    let question = format!(
        "Other clones get the hooks, but not this destination. Suggest it to them in {COMMITTED_FILE}?"
    );
    // `init` has done its work by now, so a question with no answer counts as a no, not as an error.
    if prompt.is_some_and(|prompt| prompt.confirm(&question).unwrap_or(false)) {
        output::notices(project.suggest(place))?;
        return Ok(format!(
            "commit {COMMITTED_FILE}, so that `init` offers this destination in other clones"
        ));
    }
    Ok(format!(
        "other clones save locally until they run `init`; to suggest this destination to them, commit its `tracker` and `project` in {COMMITTED_FILE}"
    ))
}

/// Asks which clients to install for. A bare Enter takes those that were found.
fn ask_for_clients(prompt: Prompt, env: &Env) -> Result<Vec<ClientChoice>> {
    let found: Vec<_> = clients_in_use(env)
        .iter()
        .map(ToString::to_string)
        .collect();
    let found = if found.is_empty() {
        "none".to_owned()
    } else {
        found.join(", ")
    };
    let names = clients::names().join(", ");
    let question = format!("Install hooks and skills for {names}, {GENERIC} or none? [{found}]");
    prompt.ask(&question, |answer| {
        let answer = match answer.to_lowercase().as_str() {
            "" | "y" | "yes" => &found,
            "n" | "no" => "none",
            _ => answer,
        };
        let words = answer.split([',', ' ']).filter(|word| !word.is_empty());
        words
            .map(|word| ClientChoice::from_str(word, true).ok())
            .collect()
    })
}
