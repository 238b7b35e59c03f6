//! `save` and `complete`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::app::App;
use super::notes::Notes;
use super::output::{BOLD, GOOD, WARNING, styled};
use super::spinner::while_waiting;
use super::{commit, export, output, recall};
use crate::engine::{Choice, Delivery, Engine, Request, Saved, park};
use crate::error::{Error, Kind, Result};
use crate::format::recall::{Budget, estimate_tokens};
use crate::format::{Templates, resume_command};
use crate::git::Committed;
use crate::lint::{Levels, advice};
use crate::model::{Checkpoint, Event, Place, Section, SessionId, apply};
use crate::text::{clip, count, one_line};

#[derive(Debug, Args)]
pub struct Save {
    #[command(flatten)]
    notes: Notes,
    /// Save to this issue, and release the one before
    #[arg(long, value_name = "ID", conflicts_with = "new")]
    issue: Option<String>,
    /// Start another task: a new issue, with no notes carried over
    #[arg(long)]
    new: bool,
    /// Take the issue even if another session holds it
    #[arg(long)]
    takeover: bool,
    /// An issue that this session opened
    #[arg(long, value_name = "ID")]
    created: Vec<String>,
    /// First commit what is staged, or else the changes to tracked files
    #[arg(long)]
    commit: bool,
    /// The commit's message, in place of a generated one
    #[arg(long = "message", value_name = "TEXT", requires = "commit")]
    commit_message: Option<String>,
    /// Also write the checkpoint to this .yaml, .json or .md file
    #[arg(long, value_name = "FILE", value_parser = export::parse_path)]
    export: Vec<PathBuf>,
    /// Print the comment, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Save {
    pub fn run(&self, app: &App, event: Event) -> Result<()> {
        let session = app.session()?;
        let mut delta = self.notes.delta(app)?;
        let (mut seen, masked) = app.observe(&session, &mut delta)?;
        seen.own_paths.extend(
            self.export
                .iter()
                .filter_map(|file| app.own_path(&std::path::absolute(file).ok()?)),
        );
        let mut request = Request {
            takeover: self.takeover,
            ..Request::new(event, delta, seen)
        };
        let addressed = app
            .engine()
            .and_then(|engine| self.address(&engine, &mut request).map(|()| engine));
        let engine = match addressed {
            Err(error) if self.dry_run || error.kind == Kind::Usage => return Err(error),
            Err(error) => {
                let error = park(&app.store, request.clone(), error);
                hand_back(app, &request, &error);
                return Err(error);
            }
            Ok(engine) => engine,
        };
        if self.dry_run {
            let comment = while_waiting(|| engine.preview(request))?;
            if app.global.json {
                output::json(&json!({ "comment": comment }))
            } else {
                output::raw(&comment)
            }
            return Ok(());
        }

        let (saved, committed) = if self.commit {
            let (saved, committed) =
                commit::save(app, request.clone(), self.commit_message.as_deref());
            (saved, committed.transpose())
        } else {
            (while_waiting(|| engine.save(request.clone())), None)
        };
        let saved = saved.inspect_err(|error| hand_back(app, &request, error))?;
        let report = Report {
            engine: &engine,
            session: &session,
            event: &request.event,
            saved: &saved,
            masked,
            committed: committed.clone().and_then(Result::ok),
        };
        report.advise();
        let exported = export::after_save(app, &saved, &self.export);
        let (step, error) = match (committed, exported) {
            (Some(Err(error)), _) => ("commit", error),
            (_, Err(error)) => ("export", error),
            _ => {
                report.print(app);
                return Ok(());
            }
        };
        if !app.global.json {
            report.print(app);
        }
        let message = format!(
            "checkpoint {} is saved, but the {step} failed: {error}",
            saved.id
        );
        Err(Error { message, ..error })
    }

    fn address(&self, engine: &Engine<'_>, request: &mut Request) -> Result<()> {
        if self.new {
            request.choice = Choice::New;
        }
        if let Some(id) = &self.issue {
            request.choice = Choice::Named(engine.locator.resolve(id)?);
        }
        request.created =
            crate::agent::created_issues(engine.store, &engine.locator, &request.seen.session);
        for id in &self.created {
            let created = engine.locator.resolve(id)?;
            let home = engine.locator.home()?.map_or(Place::Local, Place::Remote);
            if ![home, Place::Local].contains(&created.place) {
                let message = format!("`--created {id}` is an issue of another project");
                return Err(Error::new(
                    Kind::Usage,
                    message,
                    "note it with `--context` instead",
                ));
            }
            request.created.push(created.id);
        }
        Ok(())
    }
}

/// Prints notes that not even the disk would take, as they may exist nowhere else.
fn hand_back(app: &App, request: &Request, error: &Error) {
    let is_kept = || {
        app.store
            .outbox(None)
            .is_ok_and(|outbox| outbox.iter().any(|entry| entry.id == request.id))
    };
    if error.kind == Kind::Failure && !request.delta.is_empty() && !is_kept() {
        let (checkpoint, _) = apply(None, &request.delta, &request.seen);
        let notes = Templates::whole(&checkpoint, "", None);
        let notes = notes.find("### ").map_or(&*notes, |start| &notes[start..]);
        output::note(
            WARNING,
            "unsaved notes",
            &format!("pass them to `ckpt-issue save --from -`\n{notes}\n"),
        );
    }
}

struct Report<'a> {
    engine: &'a Engine<'a>,
    session: &'a SessionId,
    event: &'a Event,
    saved: &'a Saved,
    masked: usize,
    committed: Option<Committed>,
}

impl Report<'_> {
    /// Says on stderr what the user should know beyond the result.
    fn advise(&self) {
        if let Delivery::Queued(Some(reason)) = &self.saved.delivery {
            output::warn(&format!(
                "the checkpoint is kept here, not delivered yet: {reason}"
            ));
            output::note(
                BOLD,
                "hint",
                &format!(
                    "{}; `ckpt-issue sync` or the next save delivers it, once",
                    reason.hint
                ),
            );
        }
        if self.masked > 0 {
            output::warn(&format!("masked {}", count(self.masked, "secret")));
        }
        if let (Event::Checkpoint, Some(recalled)) = (self.event, &self.saved.recalled) {
            // A mistake in `[lint.rules]` is for `lint` to report.
            let (levels, _) = Levels::read(&self.engine.config.lint_rules).unwrap_or_default();
            let steps = recalled.checkpoint.items(Section::Next);
            for line in advice(steps, recalled.summary.as_deref(), &levels) {
                output::warn(&line);
            }
        }
        for comment in &self.saved.passed_over {
            let author = comment
                .author
                .as_ref()
                .map_or("someone", |author| author.as_str());
            output::note(
                BOLD,
                "comment",
                &format!(
                    "{author} wrote on the issue before this checkpoint:\n  > {}",
                    clip(comment.body.trim(), 2_000).replace('\n', "\n  > ")
                ),
            );
        }
    }

    fn print(&self, app: &App) {
        let Saved {
            id,
            delivery,
            issue,
            recalled,
            ..
        } = self.saved;
        let name = self.engine.locator.name(issue);
        let url = recalled.as_ref().and_then(|recalled| recalled.url.clone());
        let cost = |recalled| {
            estimate_tokens(
                &recall::briefing(app, recalled, Some(self.session), Vec::new())
                    .text(Budget::DEFAULT),
            )
        };
        let tokens = recalled.as_ref().map_or(0, cost);
        if app.global.json {
            let mut report = json!({
                "checkpoint": id,
                "issue": issue.id,
                "url": url,
                "session": self.session,
                "delivery": delivery.key(),
                "resume": resume_command(&name),
                "resume_tokens": tokens,
            });
            if let Some(committed) = &self.committed {
                report["commit"] = json!(committed.hash);
            }
            return output::json(&report);
        }

        let title = recalled.as_ref().map(|recalled| recalled.title.clone());
        let parts: Vec<_> = [Some(issue.id.to_string()), title, url]
            .into_iter()
            .flatten()
            .collect();
        let mut rows = vec![("checkpoint", id.to_string()), ("issue", parts.join("  "))];
        if let Some(checkpoint) = recalled.as_ref().map(|recalled| &recalled.checkpoint) {
            rows.extend(contents(checkpoint).map(|contents| ("contents", contents)));
            rows.extend(
                checkpoint
                    .items(Section::Next)
                    .first()
                    .map(|step| ("next", clip(&one_line(step), 100).into_owned())),
            );
        }
        rows.extend(
            self.committed
                .as_ref()
                .map(|committed| ("commit", committed.hash.clone())),
        );
        rows.push(("resume cost", count(tokens, "token")));
        let heading = match (delivery, self.event) {
            (Delivery::Unchanged, _) => styled(BOLD, "Checkpoint unchanged"),
            (Delivery::Queued(_), _) => styled(WARNING, "Checkpoint queued"),
            (_, Event::Complete) => styled(GOOD, "Checkpoint saved, issue closed"),
            _ => styled(GOOD, "Checkpoint saved"),
        };
        output::card(&format!("{heading} — {}", self.session), &rows);
        output::say(&format!("\nResume with: {}", resume_command(&name)));
    }
}

fn contents(checkpoint: &Checkpoint) -> Option<String> {
    let nouns = [
        (Section::Done, "done", "done"),
        (Section::Context, "note", "notes"),
        (Section::Decisions, "decision", "decisions"),
        (Section::Files, "file", "files"),
        (Section::Failed, "failed", "failed"),
        (Section::Blocked, "blocked", "blocked"),
        (Section::Questions, "question", "questions"),
    ];
    let counts = nouns.into_iter().filter_map(|(section, one, many)| {
        match checkpoint.items(section).len() {
            0 => None,
            1 => Some(format!("1 {one}")),
            number => Some(format!("{number} {many}")),
        }
    });
    Some(counts.collect::<Vec<_>>().join(", ")).filter(|contents| !contents.is_empty())
}
