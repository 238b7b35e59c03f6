//! `search`.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use super::notes::from_root;
use super::{Outcome, Project};
use crate::engine::{IssueView, Reader, Services, SessionView};
use crate::error::{Error, Kind, Result};
use crate::format::body;
use crate::format::search::{FoundInIssue, NoteState, SearchTerms, may_be_hash};
use crate::model::{
    CheckpointId, Comment, Issue, IssueId, IssueRef, Notice, Place, Query, Section, Standing,
};

#[derive(Debug, Serialize)]
pub struct SearchHit {
    pub issue: IssueId,
    /// The checkpoint that first had it. A person's comment and the issue's summary have none.
    pub checkpoint: Option<CheckpointId>,
    /// Its key, or `other`, `comment` or `summary`.
    pub section: &'static str,
    pub text: String,
    pub time: Option<Timestamp>,
    pub dropped: bool,
    /// Whether a later list has taken its place.
    pub replaced: bool,
}

/// What one issue has: in its checkpoints, and outside them.
struct IssueHits {
    id: IssueId,
    in_checkpoints: FoundInIssue,
    others: Vec<SearchHit>,
}

impl Project {
    /// Searches the trusted text of every tracking issue, closed ones too. The newest hit comes first.
    pub fn search(&self, query: &str) -> Outcome<Vec<SearchHit>> {
        self.outcome(|| {
            let terms = terms(self, query.trim())?;
            let services = self.services()?;
            let mut places = vec![services.locator.destination()?, Place::Local];
            places.dedup();
            let mut found = Vec::new();
            for place in &places {
                found.extend(search_place(self, &services, place, &terms)?);
            }
            let mut hits = merged(found);
            hits.extend(in_outbox(self, &terms)?);
            // A secret may have been posted by hand, and must not be found by its value either.
            hits.retain_mut(|hit| {
                let had_words = terms.matches(&hit.text);
                self.redactor().mask_all(&mut hit.text);
                !had_words || terms.matches(&hit.text)
            });
            hits.sort_by_key(|hit| std::cmp::Reverse(hit.time));
            // A note that moved to another issue has the time that it had there.
            let mut seen = HashSet::new();
            hits.retain(|hit| seen.insert((hit.section, hit.text.clone(), hit.time)));
            Ok(hits)
        })
    }
}

/// A query of one word may be a commit or a path too.
fn terms(project: &Project, query: &str) -> Result<SearchTerms> {
    let workspace = &project.workspace;
    let is_one_word = !query.contains(char::is_whitespace);
    let is_path =
        project.env.path(query.as_ref()).is_file() || (is_one_word && query.contains(['/', '.']));
    if is_path {
        let path = from_root(project, query).trim_end_matches('/').to_owned();
        let commits = workspace
            .commits_of(&path)
            .into_iter()
            .map(|(hash, time)| (hash, Some(time)));
        return SearchTerms::new(
            query,
            Some(path).filter(|path| !path.is_empty()),
            commits.collect(),
        );
    }
    let hash = Some(query.to_lowercase()).filter(|word| may_be_hash(word));
    let commit = hash.map(|hash| (hash.clone(), workspace.commit_time(&hash)));
    SearchTerms::new(query, None, commit.into_iter().collect())
}

fn search_place(
    project: &Project,
    services: &Services<'_>,
    place: &Place,
    terms: &SearchTerms,
) -> Result<Vec<IssueHits>> {
    let own = match project.session() {
        Ok(session) => SessionView::load(&project.store, &session)?.target()?,
        Err(_) => None,
    };
    let own = own.map(|target| target.address());
    let mut skipped = 0;
    let mut may_show = |at: &IssueRef, is_confidential: bool| {
        let is_hidden = is_confidential && own.as_ref() != Some(at);
        skipped += usize::from(is_hidden);
        !is_hidden
    };
    let all = Query {
        include_closed: true,
        ..Query::default()
    };
    let mut found = Vec::new();
    let mut unread: Vec<IssueRef> = Vec::new();
    let mut outage: Option<Error> = None;
    match project.waiting(|| Reader::new(services).tracking_issues(place, &all)) {
        Ok(mut issues) => {
            issues.retain(|issue| may_show(&issue.at, issue.is_confidential));
            let results = project.in_batches(&issues, "searched", |services, issue| {
                search_issue(services, issue, terms)
            })?;
            for (issue, result) in issues.into_iter().zip(results) {
                match result {
                    Ok(hits) => found.extend(hits),
                    // It has gone since it was listed.
                    Err(error) if matches!(error.kind, Kind::NotFound | Kind::NotAnIssue) => {}
                    Err(error) if error.kind.is_transient() => {
                        unread.push(issue.at);
                        outage = Some(error);
                    }
                    Err(error) => return Err(error),
                }
            }
            project
                .notices
                .extend(outage.map(|error| Notice::SearchedJournal(Some(unread.len()), error)));
        }
        Err(error) if error.kind.is_transient() => {
            unread = project.store.journaled_issues(place)?;
            unread.retain(|at| may_show(at, project.store.is_confidential(at)));
            project.notices.push(Notice::SearchedJournal(None, error));
        }
        Err(error) => return Err(error),
    }
    if skipped > 0 {
        project.notices.push(Notice::SkippedConfidential(skipped));
    }
    for at in unread {
        let copies = project.store.journal(&at, services.deadline).all();
        let in_checkpoints = terms.search(&copies.iter().collect::<Vec<_>>(), || None);
        found.push(IssueHits {
            id: at.id,
            in_checkpoints,
            others: Vec::new(),
        });
    }
    Ok(found)
}

fn search_issue(
    services: &Services<'_>,
    issue: &Issue,
    terms: &SearchTerms,
) -> Result<Option<IssueHits>> {
    let reader = Reader::new(services);
    let has_clue = |comments: &[Comment]| {
        terms.may_be_in(&issue.body)
            || comments
                .iter()
                .any(|comment| terms.may_be_in(&comment.body))
    };
    let Some(view) = reader.read_if(issue, has_clue)? else {
        return Ok(None);
    };
    let checkpoints: Vec<_> = view
        .thread
        .checkpoints()
        .map(|post| &post.comment)
        .collect();
    Ok(Some(IssueHits {
        id: issue.at.id.clone(),
        in_checkpoints: terms.search(&checkpoints, || reader.newest(&view)),
        others: outside_checkpoints(&reader, &view, terms),
    }))
}

/// Searches the summary, and trusted people's comments.
fn outside_checkpoints(
    reader: &Reader<'_>,
    view: &IssueView,
    terms: &SearchTerms,
) -> Vec<SearchHit> {
    let issue = &view.issue;
    let hit = |section, text: &str, time, dropped| SearchHit {
        issue: issue.at.id.clone(),
        checkpoint: None,
        section,
        text: text.trim().to_owned(),
        time: Some(time),
        dropped,
        replaced: false,
    };
    let mut hits = Vec::new();
    if view.is_trusted && terms.may_be_in(&issue.body) {
        hits.extend(
            body::summary(&issue.body)
                .map(|summary| hit("summary", &summary, issue.created, false)),
        );
    }
    let talk = view
        .thread
        .posts
        .iter()
        .filter(|post| post.standing == Standing::Talk);
    for comment in reader.cleaned(talk.map(|post| post.comment.clone()).collect()) {
        let is_dropped = view.talk().iter().all(|standing| standing.id != comment.id);
        hits.push(hit("comment", &comment.body, comment.created, is_dropped));
    }
    hits.retain(|hit| terms.matches(&hit.text));
    hits
}

/// Joins the hits of all issues. Every issue that pulls a commit lists it, so a commit's notes are
/// taken only from the issue that listed it first.
fn merged(found: Vec<IssueHits>) -> Vec<SearchHit> {
    let mut first_seen: HashMap<usize, (Timestamp, usize)> = HashMap::new();
    for (index, issue) in found.iter().enumerate() {
        for &(commit, time) in &issue.in_checkpoints.sightings {
            // Issues come newest first, so within one second the later index is the older issue.
            let first = first_seen.entry(commit).or_insert((time, index));
            if time <= first.0 {
                *first = (time, index);
            }
        }
    }
    let mut hits = Vec::new();
    for (index, issue) in found.into_iter().enumerate() {
        let is_from_here =
            |commit: &usize| first_seen.get(commit).is_some_and(|first| first.1 == index);
        let notes = issue.in_checkpoints.notes.into_iter().rev();
        let notes = notes.filter(|note| note.is_match || note.commits.iter().any(is_from_here));
        hits.extend(notes.map(|note| SearchHit {
            issue: issue.id.clone(),
            checkpoint: Some(note.checkpoint),
            section: note.section,
            text: note.text,
            time: note.time,
            dropped: note.state == NoteState::Dropped,
            replaced: note.state == NoteState::Replaced,
        }));
        hits.extend(issue.others);
    }
    hits
}

/// Searches the saves that are not delivered yet.
fn in_outbox(project: &Project, terms: &SearchTerms) -> Result<Vec<SearchHit>> {
    let mut hits = Vec::new();
    for entry in project.store.outbox(None)? {
        let at = project.store.follow_key(&entry.target.address())?;
        if project.store.is_confidential(&at) {
            continue;
        }
        let items = Section::notes().flat_map(|section| {
            entry
                .delta
                .items(section)
                .iter()
                .map(move |text| (section, text))
        });
        hits.extend(
            items
                .filter(|(_, text)| terms.matches(text))
                .map(|(section, text)| SearchHit {
                    issue: at.id.clone(),
                    checkpoint: Some(entry.id),
                    section: section.key(),
                    text: text.clone(),
                    time: Some(entry.seen.time.instant()),
                    dropped: false,
                    replaced: false,
                }),
        );
    }
    Ok(hits)
}
