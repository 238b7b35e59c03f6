//! `save --commit`: the commit names the checkpoint, and the checkpoint shows the commit.

use super::Project;
use crate::error::Result;
use crate::model::{Delta, Notice, Section, progress};
use crate::store::Request;
use crate::text::{clip, count, one_line};

/// Returns the hash, or `None` with nothing to commit. `name` is that of the issue.
pub fn commit(
    project: &Project,
    request: &Request,
    name: &str,
    message: Option<&str>,
) -> Result<Option<String>> {
    let pending = project.workspace.pending(project.deadline())?;
    if !pending.untracked.is_empty() {
        project
            .notices
            .push(Notice::LeftUntracked(some_of(&pending.untracked)));
    }
    if pending.paths.is_empty() {
        project.notices.push(Notice::NothingToCommit);
        return Ok(None);
    }
    let message = match message.map(str::trim).filter(|message| !message.is_empty()) {
        Some(message) => project.redactor().mask(message).text.into_owned(),
        None => {
            let mut paths = pending.paths;
            for path in &mut paths {
                project.redactor().mask_all(path);
            }
            message_from_notes(&request.delta, &paths)
        }
    };

    // Git reads trailers from the last paragraph only, so ours join any that are there.
    let gap = if ends_with_trailers(&message) {
        "\n"
    } else {
        "\n\n"
    };
    let message = format!(
        "{message}{gap}Checkpoint: {}\nCheckpoint-Issue: {name}\n",
        request.id
    );
    Ok(Some(
        project.workspace.commit(&message, project.deadline())?.hash,
    ))
}

/// Whether git takes the whole last paragraph for trailers. If ours joined any other paragraph, such
/// as `src/a.rs: handle CRLF`, git would not find them.
fn ends_with_trailers(message: &str) -> bool {
    let Some((_, last)) = message.rsplit_once("\n\n") else {
        return false;
    };
    let is_key =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| is_key(key));
    let is_continuation = |line: &str| line.starts_with([' ', '\t']);
    let mut lines = last.lines();
    lines.next().is_some_and(is_trailer)
        && lines.all(|line| is_trailer(line) || is_continuation(line))
}

/// Words a commit message from the notes of the save.
fn message_from_notes(delta: &Delta, paths: &[String]) -> String {
    let done = delta.items(Section::Done);
    let current = delta
        .items(Section::Progress)
        .iter()
        .find_map(|item| progress::value(item, progress::CURRENT));
    let what = done
        .first()
        .map(String::as_str)
        .or(current)
        .map_or_else(|| format!("update {}", some_of(paths)), one_line);
    let subject = format!("Checkpoint: {what}");
    let list: String = done
        .iter()
        .map(|item| format!("\n- {}", one_line(item)))
        .collect();
    match done.len() {
        0 | 1 => clip(&subject, 72).into_owned(),
        _ => format!("{}\n{list}", clip(&subject, 72)),
    }
}

fn some_of(paths: &[String]) -> String {
    const NAMED: usize = 10;
    match paths.split_at_checked(NAMED) {
        Some((named, rest @ [_, ..])) => format!(
            "{} and {}",
            named.join(", "),
            count(rest.len(), "other file")
        ),
        _ => paths.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Fix it\n\nSigned-off-by: A <a@example.com>", true)]
    #[case("Fix it\n\nWhy.\n\nRefs: one,\n  and another\nAcked-by: A", true)]
    #[case("fix: only a subject", false)]
    #[case("Fix it\n\nsrc/a.rs: handle CRLF", false)]
    #[case("Fix it\n\nparse_line: handle CRLF", false)]
    #[case("Fix it\n\nNote: this goes\non as prose", false)]
    #[case("Fix it\n\n    indented code", false)]
    fn only_what_git_reads_as_trailers_counts(#[case] message: &str, #[case] expected: bool) {
        assert_eq!(ends_with_trailers(message), expected);
    }
}
