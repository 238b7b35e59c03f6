//! One server's accounts and projects, and the changes that can be made to them.
//!
//! Nothing here checks a right: the API modules do that, and tests may do anything.

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};

use crate::effects::Effects;
use crate::model::{
    Comment, Grant, Issue, Kind, Repo, Role, Source, User, Visibility, add_missing,
};
use crate::{BOT, OWNER, READER, STRANGER, TEAMMATE};

pub struct World {
    pub kind: Kind,
    pub users: Vec<User>,
    pub tokens: HashMap<String, Grant>,
    pub repos: BTreeMap<u64, Repo>,
    pub effects: Effects,
    pub comment_cap: usize,
    /// The version of GitHub's API whose support has ended.
    pub retired_version: Option<String>,
    pub clock_offset: SignedDuration,
    /// While issue lists lag: each project's issues as they were.
    stale_issues: Option<BTreeMap<u64, Vec<Issue>>>,
    /// While comment lists lag: the last id that they know.
    stale_comments: Option<u64>,
    last_id: u64,
}

impl World {
    pub fn new(kind: Kind) -> Self {
        let mut world = Self {
            kind,
            users: Vec::new(),
            tokens: HashMap::new(),
            repos: BTreeMap::new(),
            effects: Effects::default(),
            comment_cap: match kind {
                Kind::GitHub => 2_500,
                Kind::GitLab => 5_000,
            },
            retired_version: None,
            clock_offset: SignedDuration::ZERO,
            stale_issues: None,
            stale_comments: None,
            // Both services' ids have outgrown 32 bits.
            last_id: 5_000_000_000,
        };
        for login in [OWNER, TEAMMATE, READER, STRANGER, BOT] {
            world.add_user(login);
        }
        world
    }

    /// Returns the time, as finely as the service shows it.
    pub fn now(&self) -> Timestamp {
        let millis = (Timestamp::now() + self.clock_offset).as_millisecond();
        let shown = match self.kind {
            Kind::GitHub => millis - millis % 1000,
            Kind::GitLab => millis,
        };
        Timestamp::from_millisecond(shown).expect("the clock is in range")
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 7;
        self.last_id
    }

    pub fn add_user(&mut self, login: &str) {
        let name = (login != STRANGER).then(|| format!("The {login}"));
        let id = 101 + self.users.len() as u64;
        self.users.push(User {
            id,
            login: login.into(),
            name,
        });
    }

    pub fn user(&self, login: &str) -> Option<&User> {
        self.users
            .iter()
            .find(|user| user.login.eq_ignore_ascii_case(login))
    }

    pub fn user_by_id(&self, id: &str) -> Option<&User> {
        self.users.iter().find(|user| user.id.to_string() == id)
    }

    /// Returns the token for this grant, making it if there is none.
    pub fn token(&mut self, login: &str, read_only: bool) -> String {
        assert!(
            self.user(login).is_some(),
            "there is no account named {login}"
        );
        let grant = Grant {
            login: login.into(),
            read_only,
        };
        if let Some((token, _)) = self.tokens.iter().find(|(_, known)| **known == grant) {
            return token.clone();
        }
        let (prefix, length) = match (self.kind, login) {
            (Kind::GitHub, BOT) => ("ghs_", 36),
            (Kind::GitHub, _) => ("ghp_", 36),
            (Kind::GitLab, BOT) => ("glcbt-", 20),
            (Kind::GitLab, _) => ("glpat-", 20),
        };
        let token: String = prefix
            .chars()
            .chain((0..length).map(|_| fastrand::alphanumeric()))
            .collect();
        self.tokens.insert(token.clone(), grant);
        token
    }

    pub fn add_repo(&mut self, path: &str) -> u64 {
        let id = 9_001 + self.repos.len() as u64;
        let members = [
            (OWNER, Role::Admin),
            (TEAMMATE, Role::Write),
            (READER, Role::Read),
        ];
        let repo = Repo {
            id,
            path: path.into(),
            former_paths: Vec::new(),
            visibility: Visibility::Private,
            has_issues: true,
            archived: false,
            members: members.map(|(login, role)| (login.to_owned(), role)).into(),
            labels: Vec::new(),
            issues: Vec::new(),
            comments: BTreeMap::new(),
        };
        self.repos.insert(id, repo);
        id
    }

    /// Finds a project by its path or, failing that, by one that it used to have.
    pub fn repo_at(&self, path: &str) -> Option<&Repo> {
        let same = |known: &String| known.eq_ignore_ascii_case(path);
        let current = self.repos.values().find(|repo| same(&repo.path));
        current.or_else(|| {
            self.repos
                .values()
                .find(|repo| repo.former_paths.iter().any(same))
        })
    }

    pub fn repo_mut(&mut self, id: u64) -> &mut Repo {
        self.repos.get_mut(&id).expect("projects are never removed")
    }

    pub fn add_issue(&mut self, repo: u64, author: &str, title: &str, body: &str) -> u64 {
        let (id, now) = (self.next_id(), self.now());
        let issues = &mut self.repo_mut(repo).issues;
        let number = issues.len() as u64 + 1;
        issues.push(Issue {
            id,
            number,
            title: title.into(),
            body: body.into(),
            author: author.into(),
            created_at: now,
            updated_at: now,
            ..Issue::default()
        });
        number
    }

    /// Changes an issue. A label that the project lacks is created, as on both services.
    pub fn edit_issue(&mut self, repo: u64, number: u64, change: impl FnOnce(&mut Issue)) {
        let now = self.now();
        let repo = self.repo_mut(repo);
        let issue = repo.issue_mut(number);
        issue.updated_at = now;
        change(issue);
        let labels = issue.labels.clone();
        add_missing(&mut repo.labels, labels);
    }

    pub fn add_comment(
        &mut self,
        repo: u64,
        number: u64,
        author: &str,
        body: &str,
        source: Source,
    ) -> Comment {
        let now = self.now();
        let comment = Comment {
            id: self.next_id(),
            author: author.into(),
            body: body.into(),
            created_at: now,
            updated_at: now,
            source,
        };
        let repo = self.repo_mut(repo);
        repo.issue_mut(number).updated_at = now;
        repo.comments
            .entry(number)
            .or_default()
            .push(comment.clone());
        comment
    }

    pub fn edit_comment(&mut self, repo: u64, id: u64, body: &str) -> Comment {
        let now = self.now();
        let mut comments = self.repo_mut(repo).comments.values_mut().flatten();
        let comment = comments.find(|comment| comment.id == id);
        let comment = comment.unwrap_or_else(|| panic!("there is no comment {id}"));
        comment.body = body.into();
        comment.updated_at = now;
        comment.clone()
    }

    pub fn delete_comment(&mut self, repo: u64, id: u64) {
        for thread in self.repo_mut(repo).comments.values_mut() {
            thread.retain(|comment| comment.id != id);
        }
    }

    /// Moves an issue and returns its new number. GitLab leaves a closed copy behind.
    pub fn transfer(&mut self, from: u64, number: u64, to: u64) -> u64 {
        let old = self.repos[&from].issue(number).clone();
        let mut thread = self.repos[&from].thread(number).to_vec();
        let new = self.add_issue(to, &old.author, &old.title, &old.body);
        // Labels come along only if the other project has them too.
        let mut labels = old.labels.clone();
        labels.retain(|label| self.repos[&to].labels.contains(label));
        self.edit_issue(to, new, |issue| {
            *issue = Issue {
                id: issue.id,
                number: new,
                labels,
                ..old
            }
        });
        self.edit_issue(from, number, |issue| {
            issue.moved_to = Some((to, new));
            issue.closed = true;
        });
        for comment in &mut thread {
            comment.id = self.next_id();
        }
        self.repo_mut(to).comments.insert(new, thread);
        match self.kind {
            Kind::GitHub => drop(self.repo_mut(from).comments.remove(&number)),
            Kind::GitLab => {
                let went = format!("moved to {}#{new}", self.repos[&to].path);
                let came = format!("moved from {}#{number}", self.repos[&from].path);
                self.add_comment(from, number, OWNER, &went, Source::System);
                self.add_comment(to, new, OWNER, &came, Source::System);
            }
        }
        new
    }

    pub fn lag_issue_lists(&mut self, lag: bool) {
        let copy = |repo: &Repo| (repo.id, repo.issues.clone());
        self.stale_issues = lag.then(|| self.repos.values().map(copy).collect());
    }

    pub fn lag_comment_lists(&mut self, lag: bool) {
        self.stale_comments = lag.then_some(self.last_id);
    }

    /// Returns the issues that a list shows, which may be stale.
    pub fn listed_issues(&self, repo: u64) -> Vec<&Issue> {
        let issues = match &self.stale_issues {
            Some(stale) => stale.get(&repo).map_or(&[][..], Vec::as_slice),
            None => &self.repos[&repo].issues,
        };
        issues.iter().filter(|issue| self.keeps(issue)).collect()
    }

    /// Tells whether an issue is still in the project where it was opened.
    pub fn keeps(&self, issue: &Issue) -> bool {
        !issue.deleted && (self.kind == Kind::GitLab || issue.moved_to.is_none())
    }

    /// Returns the comments that a list shows, which may lack the newest.
    pub fn listed_comments(&self, repo: u64, number: u64) -> Vec<&Comment> {
        let known = |comment: &&Comment| self.stale_comments.is_none_or(|last| comment.id <= last);
        self.repos[&repo]
            .thread(number)
            .iter()
            .filter(known)
            .collect()
    }
}
