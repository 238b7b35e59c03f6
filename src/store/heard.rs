//! What a session has been told of its issue, so that it hears each piece of news once.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Store;
use super::records::session_name;
use crate::model::{Holder, IssueRef, SessionId, TextKey};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heard {
    pub issue: IssueRef,
    /// Each stands for a person's comment, or a checkpoint that they edited, as it then read.
    pub comments: BTreeSet<TextKey>,
    /// The notes as the session last wrote or read them, each with its heading.
    pub notes: Option<Vec<(String, String)>>,
    /// Who has taken the issue from it.
    pub successor: Option<Holder>,
}

fn file(session: &SessionId) -> String {
    format!("cache/heard/{}.json", session_name(session))
}

impl Store {
    pub fn heard(&self, session: &SessionId, issue: &IssueRef) -> Heard {
        let stored = self
            .cached(&file(session))
            .filter(|heard: &Heard| heard.issue == *issue);
        stored.unwrap_or_else(|| Heard {
            issue: issue.clone(),
            comments: BTreeSet::new(),
            notes: None,
            successor: None,
        })
    }

    pub fn set_heard(&self, session: &SessionId, heard: &Heard) {
        self.cache(&file(session), heard);
    }
}
