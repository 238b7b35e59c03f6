//! Points a sandbox at a tracker, so that one test can run on each.

use std::fs;

use serde_json::Value;
use test_forge::{Forge, Kind, OWNER};

use super::{Sandbox, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    Local,
    GitHub,
    GitLab,
}

/// A repository and its tracker.
pub struct Rig {
    pub repo: Sandbox,
    forge: Option<Forge>,
}

impl Sandbox {
    /// Posts to `forge` with the token of `login`.
    pub fn on(&self, forge: &Forge, login: &str) -> Self {
        let tracker = if forge.kind() == Kind::GitHub {
            "github"
        } else {
            "gitlab"
        };
        self.with("CKPT_ISSUE_TRACKER", tracker)
            .with("CKPT_ISSUE_PROJECT", &forge.project().path())
            .with("CKPT_ISSUE_API_URL", &forge.api_url())
            .with("CKPT_ISSUE_TOKEN", &forge.token(login))
    }

    /// Keeps the token and `origin`, and forgets the tracker, as in a clone before `init`.
    pub fn before_init(&self) -> Self {
        self.without("CKPT_ISSUE_TRACKER")
            .without("CKPT_ISSUE_PROJECT")
            .without("CKPT_ISSUE_API_URL")
    }
}

impl Rig {
    /// On a server, `origin` is its project and the token is the owner's.
    pub fn new(backend: Backend) -> Self {
        let repo = Sandbox::new();
        let forge = match backend {
            Backend::Local => return Self { repo, forge: None },
            Backend::GitHub => Forge::github(),
            Backend::GitLab => Forge::gitlab(),
        };
        repo.git(&[
            "remote",
            "add",
            "origin",
            &format!("{}/{}.git", forge.url(), forge.project().path()),
        ]);
        Self {
            repo: repo.on(&forge, OWNER),
            forge: Some(forge),
        }
    }

    pub fn forge(&self) -> &Forge {
        self.forge
            .as_ref()
            .expect("the local tracker has no server")
    }

    /// Returns a clone that reaches the same issues: a new one, unless they are local.
    pub fn elsewhere(&self) -> Sandbox {
        if self.forge.is_some() {
            self.repo.fresh_clone("elsewhere")
        } else {
            self.repo.session("elsewhere")
        }
    }

    pub fn issue_count(&self) -> usize {
        match &self.forge {
            Some(forge) => forge.project().issues().len(),
            None => self
                .repo
                .files(".git/ckpt-issue/issues")
                .iter()
                .filter(|file| file.ends_with("issue.md"))
                .count(),
        }
    }

    /// Returns the title of the issue that a save named.
    #[track_caller]
    pub fn title(&self, saved: &Value) -> String {
        let issue = text(saved, "issue");
        match &self.forge {
            Some(forge) => forge.project().issue(issue.parse().unwrap()).title,
            None => text(
                &self.repo.session("reader").json(&["recall", issue]),
                "title",
            )
            .to_owned(),
        }
    }

    /// Whether the issue that a save named is open.
    #[track_caller]
    pub fn is_open(&self, saved: &Value) -> bool {
        let issue = text(saved, "issue");
        match &self.forge {
            Some(forge) => !forge.project().issue(issue.parse().unwrap()).closed,
            None => {
                let listed = self.repo.json(&["list"]);
                listed
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|row| row["issue"] == issue)
            }
        }
    }

    /// Whether a comment on the issue that a save named holds `words`.
    pub fn has_comment(&self, saved: &Value, words: &str) -> bool {
        self.comments(saved)
            .iter()
            .any(|comment| comment.contains(words))
    }

    /// Returns the comments on the issue that a save named, read without the binary.
    pub fn comments(&self, saved: &Value) -> Vec<String> {
        let issue = text(saved, "issue");
        let Some(forge) = &self.forge else {
            let files = self.repo.files(format!(".git/ckpt-issue/issues/{issue}"));
            let comments = files.iter().filter(|file| !file.ends_with("issue.md"));
            return comments
                .map(|file| fs::read_to_string(file).unwrap())
                .collect();
        };
        forge
            .project()
            .comments(issue.parse().unwrap())
            .into_iter()
            .map(|comment| comment.body)
            .collect()
    }
}
