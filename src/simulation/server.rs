//! A tracker's state, in memory. Its lists lag; its counts and reads by number do not.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use crate::error::{Error, Kind, Result};
use crate::model::{
    Account, CheckpointId, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, IssueRef,
    NewIssue, Place, Query,
};

/// Something that lists show from `listed` on.
#[derive(Debug, Clone)]
pub struct Lagged<T> {
    pub value: T,
    listed: Timestamp,
}

/// A change of an issue's title after its creation.
#[derive(Debug, Clone)]
pub struct Renaming {
    pub issue: IssueId,
    pub from: String,
    pub to: String,
}

/// A process's edit of a comment.
#[derive(Debug, Clone)]
pub struct Edit {
    pub editor: Account,
    /// The comment that it overwrote.
    pub old: Comment,
    pub new_body: String,
    /// Whether a person had reworded the comment by then.
    pub was_reworded: bool,
}

/// What has happened on the server that its issues and comments do not show.
#[derive(Debug, Clone, Default)]
pub struct AuditLog {
    pub renamings: Vec<Renaming>,
    pub closed: HashMap<IssueId, Timestamp>,
    /// The writes that the public could read, though their sender had no consent and had
    /// not been told that the project was private.
    pub leaks: Vec<String>,
    /// Each checkpoint that a process set out to post, whatever came of it.
    pub sent: Vec<(IssueId, CheckpointId)>,
    /// The text of every comment, deleted ones too, as it would be if no process edited any.
    pub unfolded: HashMap<CommentId, String>,
    pub posted_folded: HashSet<CommentId>,
    pub reworded: HashSet<CommentId>,
    pub edits: Vec<Edit>,
}

/// Returns what a click on a folded comment shows, if `body` is one.
pub fn inside_fold(body: &str) -> Option<&str> {
    let (head, rest) = body.split_once("</summary>\n\n")?;
    let (inside, _) = rest.rsplit_once("</details>")?;
    head.contains("<details>").then_some(inside)
}

#[derive(Debug)]
pub struct FakeServer {
    pub place: Place,
    pub now: Timestamp,
    /// How long lists take to show what is written now.
    pub lag: SignedDuration,
    pub cap: Option<usize>,
    pub is_public: bool,
    pub audit: AuditLog,
    pub issues: Vec<Lagged<Issue>>,
    /// The comments of each issue.
    pub comments: Vec<Vec<Lagged<Comment>>>,
    /// Everything is listed by then, as a replica applies writes in order.
    caught_up: Timestamp,
    writes: usize,
}

impl FakeServer {
    pub fn new(place: Place, now: Timestamp, cap: Option<usize>) -> Self {
        Self {
            place,
            now,
            lag: SignedDuration::ZERO,
            cap,
            is_public: false,
            audit: AuditLog::default(),
            issues: Vec::new(),
            comments: Vec::new(),
            caught_up: now,
            writes: 0,
        }
    }

    fn lagged<T>(&mut self, value: T) -> Lagged<T> {
        self.caught_up = self.caught_up.max(self.now + self.lag);
        Lagged {
            value,
            listed: self.caught_up,
        }
    }

    /// Trackers keep whole seconds.
    fn stamp(&self) -> Timestamp {
        Timestamp::from_second(self.now.as_second()).unwrap()
    }

    fn index(&self, id: &IssueId) -> Result<usize> {
        let index = id
            .number()
            .and_then(|number| (number as usize).checked_sub(1));
        index
            .filter(|&index| index < self.issues.len())
            .ok_or_else(|| Error::new(Kind::NotFound, "no such issue", ""))
    }

    pub fn issue(&self, id: &IssueId) -> Result<Issue> {
        let index = self.index(id)?;
        Ok(Issue {
            comments: self.comments[index].len(),
            ..self.issues[index].value.clone()
        })
    }

    pub fn list_issues(&self, query: &Query) -> Result<Vec<Issue>> {
        let listed = self
            .issues
            .iter()
            .rev()
            .filter(|issue| issue.listed <= self.now && query.matches(&issue.value));
        listed
            .take(query.limit.unwrap_or(usize::MAX))
            .map(|issue| self.issue(&issue.value.at.id))
            .collect()
    }

    pub fn list_comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        let is_listed = |comment: &&Lagged<Comment>| {
            comment.listed <= self.now && from.is_none_or(|from| comment.value.id.0 >= from.id.0)
        };
        Ok(self.comments[self.index(id)?]
            .iter()
            .filter(is_listed)
            .map(|comment| comment.value.clone())
            .collect())
    }

    pub fn create_issue(&mut self, author: &Account, new: &NewIssue) -> Issue {
        let issue = Issue {
            at: IssueRef {
                place: self.place.clone(),
                id: (self.issues.len() as u64 + 1).into(),
            },
            url: None,
            title: new.title.clone(),
            body: new.body.clone(),
            author: Some(author.clone()),
            created: self.stamp(),
            updated: self.stamp(),
            open: true,
            locked: false,
            is_confidential: false,
            labels: new.labels.clone(),
            assignees: Vec::from_iter(new.assignee.clone()),
            comments: 0,
        };
        let lagged = self.lagged(issue.clone());
        self.issues.push(lagged);
        self.comments.push(Vec::new());
        issue
    }

    pub fn update_issue(&mut self, id: &IssueId, change: &IssueChange) -> Result<()> {
        let index = self.index(id)?;
        let issue = &mut self.issues[index].value;
        if let Some(title) = change.title.clone().filter(|title| *title != issue.title) {
            self.audit.renamings.push(Renaming {
                issue: id.clone(),
                from: std::mem::replace(&mut issue.title, title.clone()),
                to: title,
            });
        }
        if change.close {
            self.audit.closed.entry(id.clone()).or_insert(self.now);
        }
        issue.body = change.body.clone().unwrap_or(issue.body.clone());
        issue.open &= !change.close;
        issue.labels.extend(change.add_labels.iter().cloned());
        issue
            .labels
            .retain(|label| !change.remove_labels.contains(label));
        issue.assignees.extend(change.assign.clone());
        issue
            .assignees
            .retain(|account| Some(account) != change.unassign.as_ref());
        Ok(())
    }

    pub fn add_comment(&mut self, id: &IssueId, author: &Account, body: &str) -> Result<Comment> {
        let index = self.index(id)?;
        if self
            .cap
            .is_some_and(|cap| self.comments[index].len() >= cap)
        {
            return Err(Error::new(
                Kind::Closed,
                "the issue takes no more comments",
                "",
            ));
        }
        self.writes += 1;
        let comment = Comment {
            // Padded, so that the text sorts in the order of writing.
            id: CommentId(format!("{:04}", self.writes)),
            author: Some(author.clone()),
            body: body.to_owned(),
            created: self.stamp(),
            url: None,
            is_internal: false,
            is_edited: false,
        };
        let inside = inside_fold(body);
        if inside.is_some() {
            self.audit.posted_folded.insert(comment.id.clone());
        }
        let text = inside.unwrap_or(body).to_owned();
        self.audit.unfolded.insert(comment.id.clone(), text);
        self.issues[index].value.updated = comment.created;
        let lagged = self.lagged(comment.clone());
        self.comments[index].push(lagged);
        Ok(comment)
    }

    pub fn edit_comment(
        &mut self,
        id: &IssueId,
        comment: &CommentId,
        editor: &Account,
        body: &str,
    ) -> Result<()> {
        let index = self.index(id)?;
        let mut comments = self.comments[index].iter_mut().map(|it| &mut it.value);
        let edited = comments
            .find(|other| other.id == *comment)
            .ok_or_else(|| Error::new(Kind::NotFound, "no such comment", ""))?;
        self.audit.edits.push(Edit {
            editor: editor.clone(),
            old: edited.clone(),
            new_body: body.to_owned(),
            was_reworded: self.audit.reworded.contains(comment),
        });
        edited.body = body.to_owned();
        Ok(())
    }

    /// Replaces `old` with `new` in the last comment that has it, as a person would on the web.
    pub fn reword(&mut self, id: &IssueId, old: &str, new: &str) {
        let Ok(index) = self.index(id) else {
            return;
        };
        let mut comments = self.comments[index].iter_mut().map(|it| &mut it.value);
        if let Some(comment) = comments.rfind(|comment| comment.body.contains(old)) {
            let unfolded = self.audit.unfolded.get_mut(&comment.id).unwrap();
            *unfolded = unfolded.replace(old, new);
            comment.body = comment.body.replace(old, new);
            self.audit.reworded.insert(comment.id.clone());
        }
    }

    pub fn delete_comment(&mut self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let index = self.index(id)?;
        self.comments[index].retain(|other| other.value.id != *comment);
        Ok(())
    }
}
