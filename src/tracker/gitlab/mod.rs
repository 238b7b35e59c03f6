//! GitLab: gitlab.com and self-managed servers, with subgroups.

mod client;
mod people;
mod quick_actions;
mod wire;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use gitlab::api::common::SortOrder;
use gitlab::api::projects::issues::notes::{
    CreateIssueNote, DeleteIssueNote, EditIssueNote, IssueNotes, NoteOrderBy,
};
use gitlab::api::projects::issues::{
    self, CreateIssue, EditIssue, IssueState, IssueStateEvent, Issues,
};
use gitlab::api::{projects, users};
use http::StatusCode;

use self::client::GitLabClient;
use self::quick_actions::defuse;
use super::http::{Api, PAGE_SIZE, Page, all_pages};
use super::rest::{ProjectState, Rest, User};
use super::site::Site;
use super::{ProjectInfo, Tracker, Traits, rest};
use crate::error::{Error, Kind, Result};
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Query, Remote,
};

/// Notes have no `since`, so a read from a cursor tries this many of the newest first.
const RECENT_NOTES: usize = 20;
const MAX_MOVES: usize = 5;

pub struct GitLab {
    client: GitLabClient,
    remote: Remote,
    /// How many notes each issue had when they were last listed. Unlike the issue's own count, this
    /// includes GitLab's records of events, which count towards the cap.
    note_totals: Mutex<HashMap<IssueId, usize>>,
}

impl GitLab {
    pub fn new(api: Arc<Api>, remote: Remote) -> Self {
        Self {
            client: GitLabClient(api),
            remote,
            note_totals: Mutex::default(),
        }
    }

    fn note_totals(&self) -> MutexGuard<'_, HashMap<IssueId, usize>> {
        self.note_totals
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn path(&self) -> &str {
        &self.remote.project
    }

    fn page_url(&self, id: &IssueId) -> String {
        Site::of_api(&self.remote.api).issue_page(self.remote.service, self.path(), id)
    }

    fn notes(
        &self,
        id: &IssueId,
        order: SortOrder,
        page: usize,
        size: usize,
    ) -> Result<Page<wire::Note>> {
        let mut notes = IssueNotes::builder();
        notes.project(self.path()).issue(self.number(id)?);
        notes.order_by(NoteOrderBy::CreatedAt).sort(order);
        let reply = self.client.send_with(notes.build(), &page_of(page, size))?;
        let total = reply.headers().get("x-total");
        if let Some(total) = total.and_then(|total| total.to_str().ok()?.parse().ok()) {
            self.note_totals().insert(id.clone(), total);
        }
        self.read_page(&reply, Some(id))
    }

    /// Returns the newest notes, if they reach back to `cursor`.
    fn recent_notes(&self, id: &IssueId, cursor: &Cursor) -> Result<Option<Vec<wire::Note>>> {
        let page = self.notes(id, SortOrder::Descending, 1, RECENT_NOTES)?;
        let wanted = rest::serial(&cursor.id);
        let reaches = !page.has_next || page.items.iter().any(|note| note.id <= wanted);
        Ok(reaches.then_some(page.items))
    }

    /// Fetches an issue, following `moves` moves at most.
    fn follow(&self, id: &IssueId, moves: usize) -> Result<Issue> {
        let mut get = issues::Issue::builder();
        get.project(self.path()).issue(self.number(id)?);
        let issue: wire::Issue = self.read(&self.client.send(get.build())?, Some(id))?;
        self.remember_ids(&issue.assignees)?;
        if !issue.has_moved() || moves == 0 {
            return Ok(issue.convert(&self.remote));
        }
        // Only an administrator may look up `moved_to_id`, but a system note names the place.
        let notes = self.notes(id, SortOrder::Descending, 1, PAGE_SIZE)?.items;
        let target = notes.iter().find_map(|note| note.move_target(self.path()));
        let Some((project, number)) = target else {
            return Ok(issue.convert(&self.remote));
        };
        let remote = Remote {
            project,
            ..self.remote.clone()
        };
        Self::new(Arc::clone(&self.client.0), remote).follow(&number.into(), moves - 1)
    }
}

fn page_of(number: usize, size: usize) -> Vec<(&'static str, String)> {
    vec![("per_page", size.to_string()), ("page", number.to_string())]
}

impl Rest for GitLab {
    fn api(&self) -> &Api {
        &self.client.0
    }

    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn state(&self) -> Result<ProjectState> {
        let get = projects::Project::builder().project(self.path()).build();
        let project: wire::Project = self.read_project(&self.client.send(get)?)?;
        Ok(project.into())
    }
}

impl Tracker for GitLab {
    fn traits(&self) -> Traits {
        Traits {
            can_hide_issues: true,
            ..Traits::server(Some(5000), 8)
        }
    }

    fn me(&self) -> Result<Option<Account>> {
        let reply = self.client.send(users::CurrentUser::builder().build())?;
        let user: Option<User> = self.read_if_allowed(&reply)?;
        self.remember_ids(user.as_slice())?;
        Ok(user.and_then(|user| user.account()))
    }

    /// An access token of a project or a group posts as `project_7_bot_…` or `group_7_bot_…`.
    fn is_bot(&self, account: &Account) -> bool {
        let parts: Vec<_> = account.as_str().splitn(3, '_').collect();
        matches!(parts[..], ["project" | "group", id, rest] if id.parse::<u64>().is_ok() && rest.starts_with("bot"))
    }

    fn project(&self) -> Result<ProjectInfo> {
        Ok(self.state()?.project)
    }

    fn check_writable(&self) -> Result<()> {
        self.probe_writing(|path| {
            self.client
                .send(CreateIssue::builder().project(path).title("").build())
        })
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        self.is_writer(account)
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        self.follow(id, MAX_MOVES)
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        let mut list = Issues::builder();
        list.project(self.path());
        if !query.include_closed {
            list.state(IssueState::Opened);
        }
        if !query.labels.is_empty() {
            list.labels(&query.labels);
        }
        if let Some(author) = &query.author {
            list.author(author.as_str());
        }
        let since = query.created_since.map(rest::since);
        if let Some(time) = since.and_then(|since| SystemTime::try_from(since).ok()) {
            list.created_after(time.into());
        }
        let fetch = |page| {
            let reply = self
                .client
                .send_with(list.build(), &page_of(page, PAGE_SIZE))?;
            self.read_page(&reply, None)
        };
        rest::list_issues(query, fetch, |issue: wire::Issue| {
            Some(issue.convert(&self.remote))
        })
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let mut create = CreateIssue::builder();
        create.project(self.path()).title(&issue.title);
        create.description(defuse(&issue.body));
        if issue.is_confidential {
            create.confidential(true);
        }
        create.assignee_ids(self.ids(issue.assignee.as_slice())?.into_iter());
        for label in &issue.labels {
            create.label(label);
        }
        let created: wire::Issue = self.read(&self.client.send(create.build())?, None)?;
        Ok(created.convert(&self.remote))
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let id = &issue.at.id;
        let assignees = rest::changed_assignees(issue, change);
        let is_required = change.title.is_some() || change.body.is_some() || change.close;
        let has_labels = !change.add_labels.is_empty() || !change.remove_labels.is_empty();
        if !is_required && !has_labels && assignees.is_none() {
            return Ok(());
        }
        let mut edit = EditIssue::builder();
        edit.project(self.path()).issue(self.number(id)?);
        if let Some(title) = &change.title {
            edit.title(title);
        }
        if let Some(body) = &change.body {
            edit.description(defuse(body));
        }
        if change.close {
            edit.state_event(IssueStateEvent::Close);
        }
        for label in &change.add_labels {
            edit.add_label(label);
        }
        for label in &change.remove_labels {
            edit.remove_label(label);
        }
        match assignees.map(|all| self.ids(&all)).transpose()? {
            Some(ids) if ids.is_empty() => edit.unassign(),
            Some(ids) => edit.assignee_ids(ids.into_iter()),
            None => &mut edit,
        };
        let reply = self.client.send(edit.build())?;
        if is_required {
            self.check(&reply, Some(id))
        } else {
            self.check_optional(&reply, Some(id))
        }
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        let recent = from.map(|cursor| self.recent_notes(id, cursor));
        let notes = match recent.transpose()?.flatten() {
            Some(notes) => notes,
            // Oldest first, so that a note added meanwhile shifts no page.
            None => all_pages(|page| self.notes(id, SortOrder::Ascending, page, PAGE_SIZE))?,
        };
        let page = self.page_url(id);
        let written = notes.into_iter().filter(|note| !note.system);
        Ok(rest::in_order(written.map(|n| n.convert(&page)), from))
    }

    fn cap_used(&self, issue: &Issue) -> usize {
        let total = self.note_totals().get(&issue.at.id).copied();
        issue.comments.max(total.unwrap_or(0))
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        let mut create = CreateIssueNote::builder();
        create.project(self.path()).issue(self.number(id)?);
        let reply = self.client.send(create.body(defuse(body)).build())?;
        // GitLab gives no reason with a 403.
        if reply.status() == StatusCode::FORBIDDEN && self.follow(id, 0)?.locked {
            return Err(Error::new(
                Kind::Closed,
                format!("issue {id} of {} is locked", self.path()),
                "have it unlocked, or choose another with `--issue` or `--new`",
            ));
        }
        let note: wire::Note = self.read(&reply, Some(id))?;
        Ok(note.convert(&self.page_url(id)))
    }

    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()> {
        let mut edit = EditIssueNote::builder();
        edit.project(self.path()).issue(self.number(id)?);
        edit.note(rest::serial(comment)).body(defuse(body));
        self.check(&self.client.send(edit.build())?, Some(id))
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let mut delete = DeleteIssueNote::builder();
        delete.project(self.path()).issue(self.number(id)?);
        delete.note(rest::serial(comment));
        self.check_removal(&self.client.send(delete.build())?, id)
    }
}
