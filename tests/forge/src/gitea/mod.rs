//! A fresh repository on a real Gitea, with the accounts that the loopback servers have.
//!
//! Everything here goes through Gitea's API, and panics if Gitea refuses.

mod process;

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use self::process::Process;
use crate::model::{Comment, Issue, Source};
use crate::{OWNER, READER, TEAMMATE};

/// A private repository of the owner's. The teammate can write to it, the reader can read it.
pub struct Gitea {
    process: &'static Process,
    path: String,
}

impl Gitea {
    /// Creates a repository. The first call starts the server that `CKPT_TEST_GITEA` names.
    pub fn start() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let process = Process::shared();
        let name = format!("project-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        process.call(
            OWNER,
            "POST",
            "/user/repos",
            &json!({ "name": name, "private": true }),
        );
        let gitea = Self {
            process,
            path: format!("{OWNER}/{name}"),
        };
        for (login, permission) in [(TEAMMATE, "write"), (READER, "read")] {
            gitea.call(
                OWNER,
                "PUT",
                &format!("/collaborators/{login}"),
                &json!({ "permission": permission }),
            );
        }
        gitea
    }

    pub fn port(&self) -> u16 {
        self.process.port
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port())
    }

    pub fn api_url(&self) -> String {
        self.url() + "/api/v1"
    }

    /// Returns `owner/name`.
    pub fn path(&self) -> String {
        self.path.clone()
    }

    pub fn token(&self, login: &str) -> String {
        self.process.tokens[login].clone()
    }

    /// Returns a token of the owner's that cannot write.
    pub fn read_only_token(&self) -> String {
        self.process.read_only_token.clone()
    }

    /// Calls a route under this repository, such as `/issues/1`, and returns the reply.
    pub fn call(&self, login: &str, method: &str, route: &str, body: &Value) -> Value {
        self.process
            .call(login, method, &format!("/repos/{}{route}", self.path), body)
    }

    /// Lets the stranger read and comment.
    pub fn make_public(&self) {
        self.call(OWNER, "PATCH", "", &json!({ "private": false }));
    }

    pub fn add_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        integer(
            &self.call(
                author,
                "POST",
                "/issues",
                &json!({ "title": title, "body": body }),
            )["number"],
        )
    }

    pub fn add_comment(&self, number: u64, author: &str, body: &str) -> u64 {
        integer(
            &self.call(
                author,
                "POST",
                &format!("/issues/{number}/comments"),
                &json!({ "body": body }),
            )["id"],
        )
    }

    pub fn close(&self, number: u64) {
        self.call(
            OWNER,
            "PATCH",
            &format!("/issues/{number}"),
            &json!({ "state": "closed" }),
        );
    }

    pub fn issue(&self, number: u64) -> Issue {
        issue(&self.get(&format!("/issues/{number}")))
    }

    /// Returns the open and closed issues, by number.
    pub fn issues(&self) -> Vec<Issue> {
        let page = |page| {
            self.get(&format!(
                "/issues?state=all&type=issues&limit=50&page={page}"
            ))
        };
        let pages = (1..)
            .map(|n| list(&page(n), issue))
            .take_while(|issues| !issues.is_empty());
        let mut issues: Vec<_> = pages.flatten().collect();
        issues.sort_by_key(|issue| issue.number);
        issues
    }

    /// Returns an issue's comments, oldest first.
    pub fn comments(&self, number: u64) -> Vec<Comment> {
        list(&self.get(&format!("/issues/{number}/comments")), comment)
    }

    fn get(&self, route: &str) -> Value {
        self.call(OWNER, "GET", route, &Value::Null)
    }
}

fn issue(json: &Value) -> Issue {
    Issue {
        id: integer(&json["id"]),
        number: integer(&json["number"]),
        title: text(&json["title"]),
        body: text(&json["body"]),
        author: text(&json["user"]["login"]),
        labels: list(&json["labels"], |label| text(&label["name"])),
        assignees: list(&json["assignees"], |user| text(&user["login"])),
        closed: json["state"] == "closed",
        locked: json["is_locked"] == true,
        created_at: time(&json["created_at"]),
        updated_at: time(&json["updated_at"]),
        ..Issue::default()
    }
}

fn comment(json: &Value) -> Comment {
    Comment {
        id: integer(&json["id"]),
        author: text(&json["user"]["login"]),
        body: text(&json["body"]),
        created_at: time(&json["created_at"]),
        updated_at: time(&json["updated_at"]),
        source: Source::Person,
    }
}

fn list<T>(json: &Value, read: impl Fn(&Value) -> T) -> Vec<T> {
    json.as_array().into_iter().flatten().map(read).collect()
}

fn integer(json: &Value) -> u64 {
    json.as_u64().expect("Gitea sends an integer")
}

fn text(json: &Value) -> String {
    json.as_str().expect("Gitea sends a string").into()
}

fn time(json: &Value) -> jiff::Timestamp {
    text(json).parse().expect("Gitea sends an RFC 3339 time")
}
