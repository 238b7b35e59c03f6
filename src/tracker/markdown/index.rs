//! Finds issues by label, author and age without opening every one.
//!
//! In a large folder an index picks the candidates, which are then read afresh,
//! so a result is never stale. An issue that comes to match through a foreign
//! edit of its `issue.md` may be missed until the index expires, or until a
//! broad query reads everything.

use std::collections::BinaryHeap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::publish::StagedFile;
use super::{ISSUE_FILE, Markdown};
use crate::error::{Kind, Result};
use crate::model::{Account, Issue, IssueId, Query};
use crate::tracker::Tracker;

/// A query is broad if it wants more than one issue in this many.
const BROAD: usize = 4;
/// Enough for the nanoseconds between any two times.
const TIME_DIGITS: usize = 21;

/// Issues grouped by what a query can ask, which keeps the index small.
#[derive(Default, Serialize, Deserialize)]
struct Index {
    groups: Vec<Group>,
    /// Folders with no `issue.md` yet. Adding one does not touch their parent.
    unfinished: Vec<IssueId>,
}

#[derive(Serialize, Deserialize)]
struct Group {
    facts: Facts,
    /// For each issue, its [`sortable`] time of creation, its id and a space.
    /// Every save loads this, and a list would cost it an allocation for each.
    members: String,
}

impl Group {
    fn members(&self) -> impl Iterator<Item = &str> {
        self.members.split_inclusive(' ')
    }
}

/// Spells a time so that text which starts with it sorts by it.
fn sortable(time: Timestamp) -> String {
    let nanoseconds = time.as_nanosecond() - Timestamp::MIN.as_nanosecond();
    format!("{nanoseconds:0TIME_DIGITS$}")
}

fn id_in(member: &str) -> Option<&str> {
    member.get(TIME_DIGITS..)?.strip_suffix(' ')
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Facts {
    open: bool,
    labels: Vec<String>,
    author: Option<Account>,
}

impl Facts {
    fn of(issue: &Issue) -> Self {
        Self {
            open: issue.open,
            labels: issue.labels.clone(),
            author: issue.author.clone(),
        }
    }

    fn fit(&self, query: &Query) -> bool {
        let has = |wanted: &String| self.labels.iter().any(|l| l.eq_ignore_ascii_case(wanted));
        (self.open || query.include_closed)
            && query.labels.iter().all(has)
            && (query.author.is_none() || query.author == self.author)
    }
}

impl Index {
    fn insert(&mut self, issue: &Issue) {
        let facts = Facts::of(issue);
        let member = format!("{}{} ", sortable(issue.created), issue.at.id);
        match self.groups.iter_mut().find(|group| group.facts == facts) {
            Some(group) => group.members.push_str(&member),
            None => self.groups.push(Group {
                facts,
                members: member,
            }),
        }
    }

    fn replace(&mut self, issue: &Issue) {
        self.unfinished.retain(|id| *id != issue.at.id);
        for group in &mut self.groups {
            let is_another = |member: &&str| id_in(member) != Some(issue.at.id.as_str());
            group.members = group.members().filter(is_another).collect();
        }
        self.insert(issue);
    }

    /// Returns the issues that may match, newest first, unless the query is broad.
    fn candidates(&self, query: &Query) -> Option<impl Iterator<Item = &str>> {
        let since = sortable(query.created_since.unwrap_or(Timestamp::MIN));
        let (mut all, mut candidates) = (0, Vec::new());
        for group in &self.groups {
            let fits = group.facts.fit(query);
            let members = group.members().inspect(|_| all += 1);
            candidates.extend(members.filter(|member| fits && **member >= *since));
        }
        let wanted = candidates.len().min(query.limit.unwrap_or(usize::MAX));
        // Most queries stop after a few, so the rest are never sorted.
        let mut newest = BinaryHeap::from(candidates);
        (wanted * BROAD <= all).then(|| std::iter::from_fn(move || newest.pop()).filter_map(id_in))
    }
}

impl Markdown {
    pub(super) fn search(&self, query: &Query) -> Result<Vec<Issue>> {
        let limit = query.limit.unwrap_or(usize::MAX);
        let index = self.cache(&self.issues_dir).load::<Index>();
        let mut issues = match index.and_then(|index| self.read_candidates(&index, query, limit)) {
            Some(issues) => issues,
            None => self.read_all()?,
        };
        issues.retain(|issue| query.matches(issue));
        issues.sort_by(|a, b| (b.created, &b.at.id).cmp(&(a.created, &a.at.id)));
        issues.truncate(limit);
        Ok(issues)
    }

    /// Publishes a new or changed `issue.md`, and keeps the index true.
    pub(super) fn publish_issue(&self, staged: StagedFile, issue: &Issue) -> Result<()> {
        self.cache(&self.issues_dir)
            .publish(staged, |index: &mut Index| index.replace(issue))
    }

    fn read_candidates(&self, index: &Index, query: &Query, limit: usize) -> Option<Vec<Issue>> {
        let indexed = (index.candidates(query)?)
            .filter_map(|id| self.read_listed(&IssueId::parse(id)?))
            .filter(|issue| query.matches(issue))
            .take(limit);
        let unfinished = index
            .unfinished
            .iter()
            .filter_map(|id| self.read_listed(id));
        Some(indexed.chain(unfinished).collect())
    }

    fn read_all(&self) -> Result<Vec<Issue>> {
        let cache = self.cache(&self.issues_dir);
        let (names, stamp) = cache.list()?;
        let mut index = Index::default();
        let mut issues = Vec::new();
        for name in names {
            let folder = self.issues_dir.join(&name);
            let Some(id) = IssueId::parse(&name) else {
                if folder.is_dir() {
                    let advice = "name it with letters, digits, `-`, `_` and `.` only";
                    self.warn(format!("{} was skipped: {advice}", folder.display()));
                }
                continue;
            };
            let finished = stamp.is_some() && folder.join(ISSUE_FILE).exists();
            if let Some(issue) = self.read_listed(&id) {
                if finished {
                    index.insert(&issue);
                } else {
                    index.unfinished.push(id);
                }
                issues.push(issue);
            }
        }
        if let Some(stamp) = stamp {
            cache.store(stamp, index);
        }
        Ok(issues)
    }

    /// Reads one issue of a list. A stray file beside the issues is not one.
    fn read_listed(&self, id: &IssueId) -> Option<Issue> {
        match self.issue(id) {
            Ok(issue) => Some(issue),
            Err(error) if error.kind == Kind::NotFound => None,
            Err(error) => {
                self.warn(format!("{error}; it was skipped"));
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_sort_as_text_from_the_first_to_the_last() {
        let around_1970 = [-10, -9, 0, 9, 10].map(|second| Timestamp::constant(second, 0));
        let times = [&[Timestamp::MIN][..], &around_1970, &[Timestamp::MAX]].concat();
        let spelled: Vec<_> = times.into_iter().map(sortable).collect();
        assert!(spelled.is_sorted_by(|a, b| a < b), "{spelled:?}");
        assert!(spelled.iter().all(|time| time.len() == TIME_DIGITS));
    }
}
