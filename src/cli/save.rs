//! `save` and `complete`.

use std::path::PathBuf;

use clap::Args;

use super::notes::NoteFlags;
use super::output::{self, BOLD, GOOD, WARNING, styled};
use crate::config;
use crate::error::Result;
use crate::model::{Checkpoint, IssueArg, Recalled, Section};
use crate::ops::{Delivery, Project, SaveInput, SaveReport};
use crate::system::env::Env;
use crate::text::{clip, count, one_line, printable};

#[derive(Debug, Args)]
pub struct Save {
    #[command(flatten)]
    notes: NoteFlags,
    /// Save to this issue, and release the one that the session held
    #[arg(long, value_name = "ID", conflicts_with = "new")]
    issue: Option<String>,
    /// Start another task: a new issue, with no notes carried over
    #[arg(long)]
    new: bool,
    /// Take the issue even if another session holds it
    #[arg(long)]
    takeover: bool,
    /// List this issue among those that the session has opened
    #[arg(long, value_name = "ID")]
    created: Vec<String>,
    /// First commit what is staged, or else the changes to tracked files
    #[arg(long)]
    commit: bool,
    /// The commit's message, in place of a generated one
    #[arg(long = "message", value_name = "TEXT", requires = "commit")]
    commit_message: Option<String>,
    /// Also write the checkpoint to this .yaml, .json or .md file
    #[arg(long, value_name = "FILE", value_parser = parse_export)]
    export: Vec<PathBuf>,
    /// Print the checkpoint as it would be posted, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// Checks the argument of `--export`, before anything is saved.
fn parse_export(text: &str) -> std::result::Result<PathBuf, &'static str> {
    config::is_export(text)
        .then(|| text.into())
        .ok_or("it must end in .yaml, .yml, .json or .md")
}

impl Save {
    pub fn input(&self, env: &Env) -> Result<SaveInput> {
        Ok(SaveInput {
            notes: self.notes.read(env)?,
            issue: match &self.issue {
                Some(id) => IssueArg::Named(id.clone()),
                None if self.new => IssueArg::New,
                None => IssueArg::Own,
            },
            takeover: self.takeover,
            created: self.created.clone(),
            commit: self.commit,
            commit_message: self.commit_message.clone(),
            export: self.export.clone(),
            ..SaveInput::default()
        })
    }

    pub fn run(&self, project: &Project, env: &Env, json: bool) -> Result<()> {
        self.save(project, &self.input(env)?, json)
    }

    pub fn complete(&self, project: &Project, env: &Env, json: bool) -> Result<()> {
        let input = SaveInput {
            completes: true,
            ..self.input(env)?
        };
        self.save(project, &input, json)
    }

    fn save(&self, project: &Project, input: &SaveInput, json: bool) -> Result<()> {
        if self.dry_run {
            let preview = output::notices(project.preview(input))?;
            output::report(&preview, json, |preview| output::raw(&preview.comment));
            return Ok(());
        }
        let report = output::notices(project.save(input))?;
        // JSON output is one value, so an error takes the report's place.
        if !json || report.failure.is_none() {
            output::report(&report, json, |report| print(report, input.completes));
        }
        report.failure.map_or(Ok(()), Err)
    }
}

fn print(report: &SaveReport, completes: bool) {
    let mut issue = vec![report.issue.to_string()];
    if let Some(recalled) = &report.recalled {
        issue.push(recalled.title.clone());
    }
    issue.extend(report.url.clone());
    let mut rows = vec![
        ("checkpoint", report.checkpoint.to_string()),
        ("issue", issue.join("  ")),
    ];
    if let Some(Recalled { checkpoint, .. }) = &report.recalled {
        rows.extend(contents(checkpoint).map(|contents| ("contents", contents)));
        let next = checkpoint.items(Section::Next).first();
        rows.extend(next.map(|step| ("next", clip(&one_line(step), 100).into_owned())));
    }
    rows.extend(report.commit.clone().map(|hash| ("commit", hash)));
    rows.push(("resume cost", count(report.resume_tokens, "token")));
    let heading = match report.delivery {
        Delivery::Unchanged => styled(BOLD, "Checkpoint unchanged"),
        Delivery::Queued(_) => styled(WARNING, "Checkpoint queued"),
        _ if completes => styled(GOOD, "Checkpoint saved, issue closed"),
        _ => styled(GOOD, "Checkpoint saved"),
    };
    let session = printable(report.session.as_str());
    output::card(&format!("{heading} — {session}"), &rows);
    output::say(&format!("\nResume with: {}", report.resume));
}

/// Counts the notes of each section, as in `1 rule, 2 decisions`. Returns `None` if there are none.
fn contents(checkpoint: &Checkpoint) -> Option<String> {
    let nouns = [
        (Section::Rules, "rule", "rules"),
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
