//! `log`.

use serde::Serialize;

use super::recall::find_issue;
use super::{Outcome, Project};
use crate::engine::Reader;
use crate::model::{Account, CheckpointId, Note, NoteChanges, Section, Standing, Time, changes};

#[derive(Debug, Serialize)]
pub struct LoggedCheckpoint {
    pub checkpoint: CheckpointId,
    pub time: Option<Time>,
    pub session: String,
    pub account: Option<Account>,
    pub branch: String,
    pub automatic: bool,
    pub next: Vec<String>,
    /// How it differs from the one before.
    pub changed: Vec<String>,
    pub added: Vec<LoggedNote>,
    pub dropped: Vec<LoggedNote>,
}

#[derive(Debug, Serialize)]
pub struct LoggedNote {
    /// Its key, `other` under a person's own heading, or `comment`.
    pub section: &'static str,
    pub text: String,
}

impl From<Note<'_>> for LoggedNote {
    fn from(note: Note<'_>) -> Self {
        Self {
            section: note.section.map_or("other", Section::key),
            text: note.text.to_owned(),
        }
    }
}

impl Project {
    /// Lists the checkpoints of `id`, or of the issue that a recall would show, newest first.
    pub fn log(&self, id: Option<&str>) -> Outcome<Vec<LoggedCheckpoint>> {
        self.outcome(|| {
            let services = self.services()?;
            let reader = Reader::new(&services);
            let views = self.waiting(|| reader.history(&find_issue(self, &services, id)?))?;
            let (mut log, mut before) = (Vec::new(), None);
            let posts = || {
                views
                    .iter()
                    .flat_map(|view| view.thread.posts.iter().map(move |post| (view, post)))
            };
            let talk = posts().filter(|(_, post)| post.standing == Standing::Talk);
            let talk = reader.cleaned(talk.map(|(_, post)| post.comment.clone()).collect());
            for (view, post) in posts().filter(|(_, post)| post.is_checkpoint()) {
                let mut checkpoint = reader.posted(post);
                if checkpoint.is_shortened() {
                    checkpoint = reader.whole(view, post);
                }
                let NoteChanges { added, dropped } =
                    NoteChanges::between(before.as_ref(), &checkpoint);
                let mut dropped: Vec<_> = dropped.into_iter().map(LoggedNote::from).collect();
                for key in &checkpoint.history.dismissed {
                    let comment = talk.iter().find(|comment| comment.key() == *key);
                    dropped.extend(comment.map(|comment| LoggedNote {
                        section: "comment",
                        text: comment.body.trim().to_owned(),
                    }));
                }
                log.push(LoggedCheckpoint {
                    checkpoint: post.id(),
                    time: checkpoint.time,
                    session: checkpoint.session.clone(),
                    account: post.comment.author.clone(),
                    branch: checkpoint.branch.clone(),
                    automatic: post.is_automatic(),
                    next: checkpoint.items(Section::Next).to_vec(),
                    changed: changes(before.as_ref(), &checkpoint),
                    added: added.into_iter().map(LoggedNote::from).collect(),
                    dropped,
                });
                before = Some(checkpoint);
            }
            log.reverse();
            Ok(log)
        })
    }
}
