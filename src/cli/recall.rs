//! `recall`.

use clap::Args;
use serde_json::{Value, json};

use super::app::App;
use super::spinner::while_waiting;
use super::{export, output};
use crate::agent::automatic_lists;
use crate::engine::Engine;
use crate::error::{Error, Kind, Result};
use crate::format::recall::{Briefing, Budget};
use crate::format::state::StateFormat;
use crate::model::{CheckpointId, IssueRef, Place, Recalled, Section, SessionId};
use crate::system::clock::{Clock, SystemClock};

#[derive(Debug, Args)]
pub struct Recall {
    /// A number, URL or local key; without it, this session's issue or the one last worked on in this branch
    id: Option<String>,
    /// Print the stored comment
    #[arg(long)]
    raw: bool,
    /// Print the notes as state, which `save --from` reads
    #[arg(long, ignore_case = true, conflicts_with_all = ["raw", "budget"])]
    format: Option<StateFormat>,
    /// Leave nothing out
    #[arg(long, conflicts_with = "budget")]
    full: bool,
    /// Drop the least useful lines to fit this many tokens [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Show this older checkpoint
    #[arg(long, value_name = "CKPT", value_parser = |id: &str| CheckpointId::try_from(id.to_owned()))]
    checkpoint: Option<CheckpointId>,
}

impl Recall {
    pub fn run(&self, app: &App) -> Result<()> {
        let engine = app.engine()?;
        // A named issue can be read from a folder that names no session.
        let session = app.session().ok();
        let recalled = while_waiting(|| self.gather(app, &engine))?;
        if let Some(session) = &session
            && let Err(error) = engine.remember(session, &recalled)
        {
            app.store.warn(format!(
                "the next save may need `--issue {}`: {error}",
                recalled.name
            ));
        }
        if self.raw && !app.global.json {
            output::raw(&recalled.raw);
            return Ok(());
        }
        if self.format.is_some() && !app.global.json {
            output::raw(&export::render(app, &recalled, self.format));
            return Ok(());
        }
        let drift = app
            .workspace
            .drift(&recalled.checkpoint.snapshot(), app.deadline());
        let briefing = briefing(app, &recalled, session.as_ref(), drift);
        if app.global.json {
            output::json(&to_json(&briefing));
        } else {
            let budget = if self.full {
                Budget::FULL
            } else {
                self.budget.map_or(Budget::DEFAULT, Budget::of)
            };
            output::say(&briefing.text(budget));
        }
        Ok(())
    }

    fn gather(&self, app: &App, engine: &Engine<'_>) -> Result<Recalled> {
        if self.id.is_none()
            && self.checkpoint.is_none()
            && let Some(own) = engine.recall_own(&app.session()?)?
        {
            return Ok(own);
        }
        let at = issue(app, engine, self.id.as_deref())?;
        match self.checkpoint {
            Some(id) => engine.recall_checkpoint(&at, id),
            None => engine.recall(&at),
        }
    }
}

/// Returns the issue that a reading command is about.
pub fn issue(app: &App, engine: &Engine<'_>, id: Option<&str>) -> Result<IssueRef> {
    if let Some(id) = id {
        return engine.locator.resolve(id);
    }
    let session = app.session()?;
    if let Some(target) = engine.current_target(&session, &app.store.outbox(Some(&session))?)? {
        return Ok(target.address());
    }
    let branch = app.workspace.branch();
    let latest = |place: &Place| engine.latest(place, Some(&session), branch.as_deref());
    let destination = engine.locator.destination()?;
    let found = match latest(&destination)? {
        None if destination != Place::Local => latest(&Place::Local)?,
        found => found,
    };
    found.ok_or_else(|| {
        Error::new(
            Kind::NotFound,
            format!("session {session} has no checkpoint, and neither has this branch"),
            "name an issue from `ckpt-issue list`, or start one with `ckpt-issue save \"next step\"`",
        )
    })
}

pub fn briefing<'a>(
    app: &App,
    recalled: &'a Recalled,
    reader: Option<&'a SessionId>,
    drift: Vec<String>,
) -> Briefing<'a> {
    Briefing {
        recalled,
        drift,
        automatic: automatic_lists(&app.store, app.workspace.root(), recalled, reader),
        reader,
        now: SystemClock.now(),
    }
}

fn to_json(briefing: &Briefing<'_>) -> Value {
    let Briefing {
        recalled,
        drift,
        automatic,
        ..
    } = briefing;
    let automatic = automatic.iter().map(|list| {
        let items = list
            .lines
            .iter()
            .map(|line| line.strip_prefix("- ").unwrap_or(line));
        json!({ "heading": list.title, "items": Value::from_iter(items) })
    });
    let checkpoint = &recalled.checkpoint;
    let mut fields = json!({ "id": recalled.id, "session": checkpoint.session, "branch": checkpoint.branch, "time": checkpoint.time });
    for section in Section::all() {
        fields[section.key()] = json!(checkpoint.items(section));
    }
    fields["other"] = json!(checkpoint.extra);
    let omitted = Section::all().map(|section| {
        (
            section.key().to_owned(),
            json!(checkpoint.part(section).omitted),
        )
    });
    let comments = recalled.comments.iter().map(|comment| json!({ "author": comment.author, "time": comment.created, "body": comment.body }));
    json!({
        "issue": recalled.issue.id,
        "url": recalled.url,
        "title": recalled.title,
        "summary": recalled.summary,
        "trusted": recalled.is_trusted,
        "source": recalled.source.key(),
        "undelivered": recalled.undelivered,
        "edited": recalled.is_edited,
        "drift": drift,
        "automatic": Value::from_iter(automatic),
        "comments": Value::from_iter(comments),
        "ignored": recalled.untrusted + recalled.void,
        "omitted": Value::Object(omitted.filter(|(_, count)| count != 0).collect()),
        "checkpoint": fields,
    })
}
