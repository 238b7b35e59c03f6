//! `claim` and `release`.

use clap::Args;
use serde_json::json;

use super::app::App;
use super::output;
use super::spinner::while_waiting;
use crate::engine::{Choice, Delivery, Request};
use crate::error::Result;
use crate::format::resume_command;
use crate::model::{Delta, Event, Observation, Snapshot};
use crate::text::printable;

#[derive(Debug, Args)]
pub struct Claim {
    /// A number, URL or local key; without it, the issue that `save` would choose
    id: Option<String>,
    /// Take it even if another session holds it
    #[arg(long)]
    takeover: bool,
}

impl Claim {
    pub fn run(&self, app: &App) -> Result<()> {
        move_claim(app, Event::Claim, self.id.as_deref(), self.takeover)
    }
}

pub fn release(app: &App) -> Result<()> {
    move_claim(app, Event::Release, None, false)
}

fn move_claim(app: &App, event: Event, id: Option<&str>, takeover: bool) -> Result<()> {
    let (engine, session) = (app.engine()?, app.session()?);
    let git = Snapshot {
        branch: app.workspace.branch(),
        ..Snapshot::default()
    };
    let seen = Observation {
        session: session.clone(),
        time: engine.clock.now().into(),
        git,
        lines: None,
        own_paths: Vec::new(),
    };
    let choice = id
        .map(|id| engine.locator.resolve(id))
        .transpose()?
        .map_or(Choice::Own, Choice::Named);
    let saved = while_waiting(|| {
        engine.save(Request {
            choice,
            takeover,
            ..Request::new(event.clone(), Delta::default(), seen)
        })
    })?;

    let name = engine.locator.name(&saved.issue);
    if let Delivery::Queued(Some(reason)) = &saved.delivery {
        output::warn(&format!("{reason}; {}", reason.hint));
    }
    if app.global.json {
        let url = engine.locator.url(&saved.issue);
        output::json(
            &json!({ "issue": saved.issue.id, "url": url, "session": session, "delivery": saved.delivery.key(), "resume": resume_command(&name) }),
        );
        return Ok(());
    }
    let sentence = match (&event, &saved.delivery) {
        (Event::Claim, Delivery::Queued(_)) => format!(
            "The claim on issue {name} is queued; another session may still get there first."
        ),
        (Event::Claim, Delivery::Unchanged) => {
            format!("Session {session} already holds issue {name}.")
        }
        (Event::Claim, _) => format!("Claimed issue {name} for session {session}."),
        (_, Delivery::Queued(_)) => format!("The release of issue {name} is queued."),
        (_, Delivery::Unchanged) => format!("Nobody holds issue {name}."),
        _ => format!("Released issue {name}."),
    };
    output::say(&printable(&sentence));
    if saved.recalled.is_some() {
        output::say(&format!("Resume with: {}", resume_command(&name)));
    }
    Ok(())
}
