//! Turns a draft into an issue: an existing one that fits, or a new one.
//!
//! A tracker's lists lag, so they never prove that an issue is absent. Wherever trusting one could
//! create a duplicate, the newest issues are fetched by number.

use jiff::SignedDuration;

use super::unanswered::{over_by, wait_until};
use super::{CommentRange, IssueView, Reader, Services};
use crate::config::Config;
use crate::error::{Error, Kind, Result};
use crate::format::{Templates, body};
use crate::git::Workspace;
use crate::model::choice::{choose, leading_number};
use crate::model::labels::{IN_PROGRESS, TRACKING, mirror};
use crate::model::{
    Account, Event, Issue, IssueChange, IssueId, IssueRef, NewIssue, Notice, Notices, Place, Query,
};
use crate::store::{Draft, DraftState, Entry, Store};
use crate::system::clock::{Clock, Deadline};
use crate::tracker::{ProjectInfo, Trackers, Visibility};

/// Issues fetched by number in one round trip, and the most such trips.
const BATCH: u64 = 8;
const MAX_BATCHES: u64 = 25;
/// How far apart two first saves of one session can be and still miss each other.
const DUPLICATE_WINDOW: SignedDuration = SignedDuration::from_secs(60);

/// The issue that a draft became.
pub enum Opened {
    Found(IssueRef),
    Created(Box<Issue>),
}

impl Opened {
    pub fn at(&self) -> &IssueRef {
        match self {
            Self::Found(at) => at,
            Self::Created(issue) => &issue.at,
        }
    }
}

/// Finds or creates the issue of an entry that has only a draft.
pub struct Opener<'a> {
    reader: Reader<'a>,
    store: &'a Store,
    trackers: &'a Trackers<'a>,
    config: &'a Config,
    workspace: &'a Workspace,
    templates: &'a Templates,
    clock: &'a dyn Clock,
    notices: &'a Notices,
    deadline: Deadline,
}

impl<'a> Opener<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            reader: Reader::new(services),
            store: services.store,
            trackers: &services.trackers,
            config: services.config,
            workspace: services.workspace,
            templates: &services.templates,
            clock: services.clock,
            notices: services.notices,
            deadline: services.deadline,
        }
    }

    pub fn open(&self, entry: &Entry, draft: &Draft) -> Result<Opened> {
        // Every session that finds an issue full works out the same key for its continuation, so
        // they take turns. The lock is called "sequel" because earlier releases take it under that
        // name.
        let continuation_lock = entry
            .continues
            .as_ref()
            .map(|_| self.store.lock("sequel", self.deadline));
        let _lock = continuation_lock.transpose()?;
        let earlier = match self.store.draft_state(&draft.key)? {
            Some(DraftState::Became(at)) => return Ok(Opened::Found(at)),
            Some(DraftState::Creating { place, over }) => {
                let began = self.clock.now();
                match self.find_created(&place, &draft.key)? {
                    None if began < over => wait_until(over, self.clock, self.deadline)
                        .and_then(|()| self.find_created(&place, &draft.key))?,
                    found => found,
                }
            }
            // Another clone may have opened the same continuation.
            None if entry.continues.is_some() => self.find_created(&draft.place, &draft.key)?,
            None => None,
        };
        let opened = match earlier {
            Some(issue) => {
                // The project may have been made public since that issue was created.
                self.ask_consent(&issue.at.place)?;
                self.resolve_duplicate(issue, entry, draft)?
            }
            None => self.choose_or_create(entry, draft)?,
        };
        if *opened.at() != IssueRef::local(draft.key.clone()) {
            self.store
                .set_draft_state(&draft.key, Some(&DraftState::Became(opened.at().clone())))?;
        }
        Ok(opened)
    }

    fn choose_or_create(&self, entry: &Entry, draft: &Draft) -> Result<Opened> {
        let (tracker, parallel) = (
            self.trackers.open(&draft.place),
            self.trackers.parallel(&draft.place),
        );
        if tracker.traits().uses_keys
            && let Ok(issue) = tracker.issue(&draft.key)
        {
            return Ok(Opened::Found(issue.at));
        }
        let held = self.store.session(entry.session())?.state.held().cloned();
        if let Some(held) = held.filter(|held| held.place == draft.place && !draft.fresh) {
            return Ok(Opened::Found(held));
        }
        let survey = || {
            if draft.fresh {
                Ok(Vec::new())
            } else {
                let branch = entry.seen.git.branch.as_deref();
                self.reader
                    .survey(&draft.place, Some(entry.session()), branch)
            }
        };
        let (project, views) = parallel.join(|| tracker.project(), survey);
        let project = project?;
        self.check_consent(&draft.place, &project)?;
        let place = renamed(&draft.place, &project);
        if !draft.fresh
            && let Some(at) = self.choose(entry, &place, &project, &views?)?
        {
            return Ok(Opened::Found(at));
        }
        if entry.event != Event::Checkpoint && entry.delta.is_empty() && entry.seed.is_none() {
            return Err(Error::new(
                Kind::NotFound,
                format!("session {} has no issue", entry.session()),
                "name one from `ckpt-issue list`, or start one with `ckpt-issue save`",
            ));
        }
        let issue = self.create(entry, &place, &draft.key)?;
        self.resolve_duplicate(issue, entry, draft)
    }

    fn choose(
        &self,
        entry: &Entry,
        place: &Place,
        project: &ProjectInfo,
        views: &[IssueView],
    ) -> Result<Option<IssueRef>> {
        let default = || {
            project
                .default_branch
                .clone()
                .or_else(|| self.workspace.default_branch())
        };
        let branch = entry.seen.git.branch.as_deref();
        let task_branch = branch.filter(|&branch| {
            Some(branch) != default().as_deref() && entry.event != Event::Release
        });
        let candidates = views
            .iter()
            .map(|view| self.reader.candidate(view, Some(entry.session())));
        if let Some(index) = choose(&candidates.collect::<Result<Vec<_>>>()?, task_branch) {
            return Ok(Some(views[index].issue.at.clone()));
        }
        let Some(number) = task_branch.and_then(leading_number) else {
            return Ok(None);
        };
        let view = match self.reader.read(
            &IssueRef {
                place: place.clone(),
                id: number.into(),
            },
            &CommentRange::Recent,
        ) {
            Err(error) if matches!(error.kind, Kind::NotFound | Kind::NotAnIssue) => {
                return Ok(None);
            }
            view => view?,
        };
        let is_mine = view.issue.open
            && view
                .me
                .as_ref()
                .is_some_and(|me| view.issue.assignees.contains(me));
        let may_claim = entry.takeover
            || view.is_held_by(entry.session())
            || self.reader.is_available(&view)?;
        Ok((is_mine && may_claim).then_some(view.issue.at))
    }

    fn create(&self, entry: &Entry, place: &Place, key: &IssueId) -> Result<Issue> {
        let about = self.templates.issue(
            entry.session().as_str(),
            entry.seen.git.branch.as_deref().unwrap_or_default(),
        );
        self.notices
            .extend(about.warning.map(Notice::BrokenTemplate));
        let opening = entry.opening();
        let tracker = self.trackers.open(place);
        let mut text = body::new(
            opening.summary.as_deref(),
            &about.text,
            key,
            entry.session(),
        );
        if let Some(branch) = entry
            .seen
            .git
            .branch
            .as_ref()
            .filter(|_| tracker.traits().is_remote)
        {
            text = body::with_branch(&text, key, branch);
        }
        let new = NewIssue {
            key: key.clone(),
            title: body::title(&opening, entry.session()),
            body: text,
            labels: vec![TRACKING.to_owned(), IN_PROGRESS.to_owned()],
            assignee: self.reader.me(place)?,
            is_confidential: self.store.is_confidential(&IssueRef::local(key.clone())),
        };
        if tracker.traits().uses_keys {
            return tracker.create_issue(&new);
        }
        let creating = |failed| DraftState::Creating {
            place: place.clone(),
            over: over_by(self.clock, tracker.traits(), failed),
        };
        self.store.set_draft_state(key, Some(&creating(None)))?;
        let created = tracker.create_issue(&new);
        match &created {
            Ok(Issue {
                author: Some(author),
                ..
            }) if new.assignee.is_none() => self.store.learn_account(place, author),
            Err(error) if !error.kind.hides_outcome() => self.store.set_draft_state(key, None)?,
            Err(error) if error.kind == Kind::Server => self
                .store
                .set_draft_state(key, Some(&creating(Some(error))))?,
            _ => {}
        }
        let issue = created?;
        self.store
            .set_confidential(&issue.at, issue.is_confidential)?;
        Ok(issue)
    }

    /// Looks for the issue that an unanswered request may have created.
    fn find_created(&self, place: &Place, key: &IssueId) -> Result<Option<Issue>> {
        let tracker = self.trackers.open(place);
        let me = self.reader.me(place)?;
        let is_it =
            |issue: &Issue| body::has_key(&issue.body, key) && (me.is_none() || issue.author == me);
        // This comes first, so that the lists below reach at least as far.
        let top = tracker.last_number()?;
        let mut issues = tracker.issues(&newest_by(me.clone()))?;
        if !issues.iter().any(is_it) {
            // The account may have opened a page of pull requests since.
            issues = tracker.issues(&Query {
                labels: vec![TRACKING.to_owned()],
                ..newest_by(me.clone())
            })?;
        }
        for batch in 0..MAX_BATCHES {
            if issues.iter().any(is_it) {
                break;
            }
            let first = top + 1 + batch * BATCH;
            let fetched = self.fetch_numbers(place, first..first + BATCH)?;
            if fetched.is_empty() {
                break;
            }
            issues.extend(fetched.into_iter().flatten());
        }
        Ok(issues.into_iter().find(is_it))
    }

    /// Returns one item for each number in use: the issue, or `None` for a pull request or a
    /// deleted issue.
    fn fetch_numbers(
        &self,
        place: &Place,
        numbers: std::ops::Range<u64>,
    ) -> Result<Vec<Option<Issue>>> {
        let (tracker, parallel) = (self.trackers.open(place), self.trackers.parallel(place));
        let ids: Vec<IssueId> = numbers.map(IssueId::from).collect();
        let fetched = parallel.map(&ids, |id| match tracker.issue(id) {
            Ok(issue) => Some(Ok(Some(issue))),
            Err(error) if error.kind == Kind::NotFound => None,
            Err(error) if error.kind == Kind::NotAnIssue => Some(Ok(None)),
            Err(error) => Some(Err(error)),
        });
        fetched.into_iter().flatten().collect()
    }

    /// Returns an earlier issue that `issue` duplicates, and closes `issue`. If there is none,
    /// returns `issue`.
    ///
    /// Two clones can each create an issue for one session before either sees the other's. The
    /// lower number wins, so both agree without a lock.
    fn resolve_duplicate(&self, issue: Issue, entry: &Entry, draft: &Draft) -> Result<Opened> {
        let is_continuation = entry.continues.is_some();
        let is_same = |other: &Issue| body::has_key(&other.body, &draft.key);
        let may_be_original = |other: &Issue| {
            let is_sessions =
                !is_continuation && other.open && body::is_opened_by(&other.body, entry.session());
            other.author == issue.author && issue.comments == 0 && (is_sessions || is_same(other))
        };
        let recent = if is_continuation || !draft.fresh {
            self.created_just_before(&issue)?
        } else {
            Vec::new()
        };
        for listed in recent.iter().filter(|listed| may_be_original(listed)) {
            // What a list says of an issue may be out of date.
            let original = match self.reader.read_one(&listed.at, &CommentRange::Recent) {
                Ok(original) if may_be_original(&original.issue) => original,
                Err(error) if !matches!(error.kind, Kind::NotFound | Kind::NotAnIssue) => {
                    return Err(error);
                }
                _ => continue,
            };
            if is_same(&original.issue)
                || original.issue.comments == 0
                || original.is_held_by(entry.session())
            {
                let title = Some(format!("Duplicate of issue {}", original.issue.at.id));
                let close = IssueChange {
                    title,
                    close: true,
                    ..mirror(&issue, None, issue.author.as_ref())
                };
                self.trackers
                    .open(&issue.at.place)
                    .update_issue(&issue, &close)?;
                return Ok(Opened::Found(original.issue.at));
            }
        }
        Ok(if issue.comments == 0 && issue.open {
            Opened::Created(Box::new(issue))
        } else {
            Opened::Found(issue.at)
        })
    }

    /// Returns issues from the minute before `issue`, oldest first, among them all of its author's.
    fn created_just_before(&self, issue: &Issue) -> Result<Vec<Issue>> {
        let place = &issue.at.place;
        let number = |issue: &Issue| issue.at.id.number().unwrap_or(0);
        if number(issue) <= 1 {
            return Ok(Vec::new());
        }
        let is_recent =
            |other: &Issue| issue.created.duration_since(other.created) < DUPLICATE_WINDOW;
        let mut found = self
            .trackers
            .open(place)
            .issues(&newest_by(issue.author.clone()))?;
        // A list catches up in order, so it lacks only what came after its newest issue.
        let first_unlisted = found.iter().map(number).max().unwrap_or(0) + 1;
        let mut end = number(issue);
        for _ in 0..MAX_BATCHES {
            let start = end.saturating_sub(BATCH).max(first_unlisted);
            let batch: Vec<_> = self
                .fetch_numbers(place, start..end)?
                .into_iter()
                .flatten()
                .collect();
            let goes_on = batch.first().is_some_and(is_recent);
            found.extend(batch);
            end = start;
            if !goes_on {
                break;
            }
        }
        found.retain(|other| is_recent(other) && number(other) < number(issue));
        found.sort_by_key(number);
        Ok(found)
    }

    /// Refuses a public project, unless the user has allowed those. It is asked at every
    /// save, as a project can be made public at any time.
    pub fn ask_consent(&self, place: &Place) -> Result<()> {
        if self.config.allow_public {
            return Ok(());
        }
        self.check_consent(place, &self.trackers.open(place).project()?)
    }

    fn check_consent(&self, place: &Place, project: &ProjectInfo) -> Result<()> {
        if self.config.allow_public {
            return Ok(());
        }
        if project.visibility == Visibility::Internal && self.store.note_audience_told(place) {
            self.notices.push(Notice::OpenToEveryAccount(place.clone()));
        }
        if project.visibility != Visibility::Public {
            return Ok(());
        }
        Err(Error::new(
            Kind::Consent,
            format!(
                "{} is public, so anyone on the internet could read the checkpoint; nothing was posted",
                project.path
            ),
            "allow it with `ckpt-issue init --allow-public --yes` or CKPT_ISSUE_ALLOW_PUBLIC=1, then run `ckpt-issue sync`",
        ))
    }
}

/// Returns the query for one page of an author's newest issues, open or closed.
fn newest_by(author: Option<Account>) -> Query {
    Query {
        include_closed: true,
        author,
        limit: Some(100),
        ..Query::default()
    }
}

/// Returns `place` under the project's current name. Some services refuse a write to the old one.
fn renamed(place: &Place, project: &ProjectInfo) -> Place {
    let mut place = place.clone();
    if let Place::Remote(remote) = &mut place {
        remote.project = project.path.to_lowercase();
    }
    place
}
