//! Recognises the issues of trackers that have no adapter, so that the error can say so.

use crate::error::{Error, Kind};

/// Whether `text` has the form `PROJ-123`, as the keys of Jira, Linear and YouTrack do.
pub fn is_foreign_key(text: &str) -> bool {
    text.split_once('-').is_some_and(|(project, number)| {
        project.starts_with(|c: char| c.is_ascii_uppercase())
            && project
                .chars()
                .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            && number.parse::<u64>().is_ok()
    })
}

pub fn unsupported_tracker(kind: Kind, key: &str) -> Error {
    Error::new(
        kind,
        format!("{key} looks like an issue of Jira or Linear, and such trackers are not supported"),
        format!(
            "use an issue of GitHub, GitLab, Gitea or the local tracker, and name the ticket with `--context {key}`"
        ),
    )
}
