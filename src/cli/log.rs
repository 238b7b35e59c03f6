//! `log`.

use clap::Args;
use serde_json::json;

use super::app::App;
use super::spinner::while_waiting;
use super::{output, recall, table};
use crate::error::Result;
use crate::model::{Checkpoint, Post, Section, changes};
use crate::text::age;

#[derive(Debug, Args)]
pub struct Log {
    /// A number, URL or local key; without it, the issue that `recall` would show
    id: Option<String>,
}

struct Row<'a> {
    post: &'a Post,
    checkpoint: Checkpoint,
    changes: Vec<String>,
}

impl Log {
    pub fn run(&self, app: &App) -> Result<()> {
        let engine = app.engine()?;
        let readings =
            while_waiting(|| engine.history(&recall::issue(app, &engine, self.id.as_deref())?))?;
        let mut rows: Vec<Row<'_>> = Vec::new();
        for post in readings
            .iter()
            .flat_map(|reading| reading.thread.checkpoints())
        {
            let checkpoint = crate::format::checkpoint_of(post);
            let changes = changes(rows.last().map(|row| &row.checkpoint), &checkpoint);
            rows.push(Row {
                post,
                checkpoint,
                changes,
            });
        }
        let newest_first = rows.iter().rev();
        if app.global.json {
            output::json(&newest_first.map(Row::to_json).collect());
        } else if rows.is_empty() {
            output::note(output::BOLD, "note", "the issue has no checkpoint yet");
        } else {
            let rows: Vec<_> = newest_first
                .map(|row| row.cells(engine.clock.now()))
                .collect();
            table::print(["CHECKPOINT", "SAVED", "SESSION", "CHANGED"], &rows);
        }
        Ok(())
    }
}

impl Row<'_> {
    fn cells(&self, now: jiff::Timestamp) -> [String; 4] {
        let saved = self
            .checkpoint
            .time
            .map(|time| age(time.instant(), now))
            .unwrap_or_default();
        let by_hook = if self.post.is_automatic() {
            " (hook)"
        } else {
            ""
        };
        let changes = if self.changes.is_empty() {
            "-".to_owned()
        } else {
            self.changes.join("; ")
        };
        [
            self.post.id().to_string(),
            saved,
            format!("{}{by_hook}", self.checkpoint.session),
            changes,
        ]
    }

    fn to_json(&self) -> serde_json::Value {
        json!({
            "checkpoint": self.post.id(),
            "time": self.checkpoint.time,
            "session": self.checkpoint.session,
            "account": self.post.comment.author,
            "branch": self.checkpoint.branch,
            "automatic": self.post.is_automatic(),
            "next": self.checkpoint.items(Section::Next),
            "changed": self.changes,
        })
    }
}
