//! A fresh, private project on each backend, and a tracker for each of its people.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use test_forge::{Forge, Gitea, OWNER, Visibility};

use crate::model::{Account, Issue, IssueId, NewIssue, Remote, Service};
use crate::system::clock::Deadline;
use crate::tracker::cache::Cache;
use crate::tracker::http::{Api, Network};
use crate::tracker::remotes::adapter;
use crate::tracker::token::{Lookup, Token, TokenSource};
use crate::tracker::{Markdown, Tracker};

pub const PATIENT: Duration = Duration::from_mins(2);

enum Backend {
    Local,
    Fake(Forge),
    Real(Gitea),
}

pub struct Fixture {
    backend: Backend,
    folder: TempDir,
}

impl Fixture {
    pub fn local() -> Self {
        Self::on(Backend::Local)
    }

    pub fn github() -> Self {
        Self::on(Backend::Fake(Forge::github()))
    }

    pub fn gitlab() -> Self {
        Self::on(Backend::Fake(Forge::gitlab()))
    }

    pub fn gitea() -> Self {
        Self::on(Backend::Real(Gitea::start()))
    }

    fn on(backend: Backend) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { backend, folder }
    }

    pub fn forge(&self) -> &Forge {
        match &self.backend {
            Backend::Fake(forge) => forge,
            _ => panic!("this test needs a loopback server"),
        }
    }

    pub fn real(&self) -> &Gitea {
        match &self.backend {
            Backend::Real(gitea) => gitea,
            _ => panic!("this test needs Gitea"),
        }
    }

    pub fn owner(&self) -> Arc<dyn Tracker> {
        self.acting_as(OWNER)
    }

    /// Each call stands for a new process, which shares only the cache folder.
    pub fn acting_as(&self, login: &str) -> Arc<dyn Tracker> {
        let token = match &self.backend {
            Backend::Fake(forge) => forge.token(login),
            Backend::Real(gitea) => gitea.token(login),
            Backend::Local => {
                let [issues, scratch] =
                    ["issues", "scratch"].map(|name| self.folder.path().join(name));
                return Arc::new(Markdown::new(
                    issues,
                    scratch,
                    Account::new(login),
                    Deadline::after(PATIENT),
                    Default::default(),
                ));
            }
        };
        self.with_token(&token)
    }

    /// Returns the owner's tracker, with a token that cannot write.
    pub fn read_only(&self) -> Arc<dyn Tracker> {
        self.with_token(&match &self.backend {
            Backend::Fake(forge) => forge.read_only_token(),
            _ => self.real().read_only_token(),
        })
    }

    /// An empty token is none.
    pub fn with_token(&self, token: &str) -> Arc<dyn Tracker> {
        self.open(&self.remote(), token, PATIENT)
    }

    pub fn open(&self, remote: &Remote, token: &str, limit: Duration) -> Arc<dyn Tracker> {
        let network = Network::new(Deadline::after(limit), false, false, None);
        let cache = Cache::new(Some(self.folder.path().join("cache")));
        let token = Token::new(TokenSource::Input, token);
        let api = Api::new(network.into(), remote.api.clone(), cache, || {
            Lookup::of(token)
        });
        adapter(api.into(), remote)
    }

    pub fn remote(&self) -> Remote {
        let (service, api, project) = match &self.backend {
            Backend::Fake(forge) => {
                let service = serde_json::from_value(forge.kind().name().into()).unwrap();
                (service, forge.api_url(), forge.project().path())
            }
            _ => (Service::Gitea, self.real().api_url(), self.real().path()),
        };
        Remote {
            service,
            api: api.parse().unwrap(),
            project,
        }
    }

    pub fn make_public(&self) {
        match &self.backend {
            Backend::Fake(forge) => forge.project().set_visibility(Visibility::Public),
            _ => self.real().make_public(),
        }
    }

    pub fn archive(&self) {
        match &self.backend {
            Backend::Fake(forge) => forge.project().set_archived(true),
            _ => self.edit_repository("archived", true),
        }
    }

    pub fn turn_issues_off(&self) {
        match &self.backend {
            Backend::Fake(forge) => forge.project().set_issues_enabled(false),
            _ => self.edit_repository("has_issues", false),
        }
    }

    pub fn lock(&self, id: &IssueId) {
        match &self.backend {
            Backend::Fake(forge) => forge.project().lock(id.number().unwrap()),
            _ => drop(self.real().call(
                OWNER,
                "PUT",
                &format!("/issues/{id}/lock"),
                &json!({ "lock_reason": "Spam" }),
            )),
        }
    }

    /// Renames the project within its namespace, and returns the new path.
    pub fn rename(&self) -> String {
        let path = self.remote().project + "-renamed";
        match &self.backend {
            Backend::Fake(forge) => forge.project().rename(&path),
            _ => self.edit_repository("name", path.rsplit('/').next()),
        }
        path
    }

    fn edit_repository(&self, field: &str, value: impl serde::Serialize) {
        self.real()
            .call(OWNER, "PATCH", "", &json!({ field: value }));
    }
}

pub fn draft(title: &str, labels: &[&str]) -> NewIssue {
    NewIssue {
        key: IssueId::random_key(),
        title: title.to_owned(),
        body: String::new(),
        labels: labels.iter().map(|&label| label.to_owned()).collect(),
        assignee: None,
        is_confidential: false,
    }
}

pub fn create(tracker: &dyn Tracker, title: &str) -> Issue {
    tracker.create_issue(&draft(title, &[])).unwrap()
}
