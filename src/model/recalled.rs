//! A checkpoint as an agent reads it back: what it holds, and how far to believe it.

use super::{Checkpoint, CheckpointId, Claim, Comment, DropReport, IssueRef, TextKey};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RecallSource {
    Tracker,
    Local,
    /// With the reason why the tracker did not answer, if it was asked.
    Journal(Option<String>),
}

impl RecallSource {
    /// Returns its name in JSON.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Tracker => "tracker",
            Self::Local => "local",
            Self::Journal(_) => "journal",
        }
    }
}

/// What people wrote in an issue's body, as blocks of markdown.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ticket {
    /// Boxes to tick, and lists of criteria.
    pub checklist: Vec<String>,
    pub rest: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recalled {
    pub issue: IssueRef,
    /// What follows `ckpt-issue recall`.
    pub name: String,
    pub url: Option<String>,
    pub title: String,
    pub summary: Option<String>,
    /// Empty unless the author is trusted.
    pub ticket: Ticket,
    /// Whether the issue is by a trusted author.
    pub is_trusted: bool,
    pub is_open: bool,
    pub claim: Option<Claim>,
    pub source: RecallSource,
    pub id: CheckpointId,
    pub checkpoint: Checkpoint,
    /// The stored comment.
    pub raw: String,
    pub is_automatic: bool,
    /// Whether someone changed the comment after it was posted.
    pub is_edited: bool,
    /// How many saves from the outbox `checkpoint` includes.
    pub undelivered: usize,
    /// Why an issue refused the last of those, and what to do about it.
    pub refusal: Option<String>,
    /// How many checkpoints came after this one.
    pub newer: usize,
    /// The paths in the notes that are not in the work tree any more.
    pub gone: Vec<String>,
    /// What the drops of the last save from the outbox come to.
    pub drops: DropReport,
    /// Each stands for a recent checkpoint that a person wrote or edited.
    pub edits: Vec<TextKey>,
    /// Trusted people's comments that have not been dropped.
    pub comments: Vec<Comment>,
    /// How many later comments are by others.
    pub untrusted: usize,
    /// How many later comments are by sessions that did not hold the issue.
    pub void: usize,
}

impl Recalled {
    /// Whether the issue has any checkpoint. If not, this is only its ticket.
    pub fn has_checkpoint(&self) -> bool {
        !self.raw.is_empty() || self.checkpoint != Checkpoint::default()
    }

    /// Whether a trusted person wrote `text`, the title or the summary.
    pub fn trusts(&self, text: &str) -> bool {
        self.is_trusted || self.checkpoint.history.vouches_for(text)
    }

    pub fn empty(issue: IssueRef, name: String, id: CheckpointId) -> Self {
        Self {
            issue,
            name,
            url: None,
            title: String::new(),
            summary: None,
            ticket: Ticket::default(),
            gone: Vec::new(),
            drops: DropReport::default(),
            edits: Vec::new(),
            is_trusted: true,
            is_open: true,
            claim: None,
            source: RecallSource::Journal(None),
            id,
            checkpoint: Checkpoint::default(),
            raw: String::new(),
            is_automatic: false,
            is_edited: false,
            undelivered: 0,
            refusal: None,
            newer: 0,
            comments: Vec::new(),
            untrusted: 0,
            void: 0,
        }
    }
}
