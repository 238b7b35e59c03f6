//! The text of `issue.md`: front matter, a title and the body.
//!
//! Every part is optional, as people write the file too. Front matter that we
//! do not know is written back as it was.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use serde_saphyr::{DoubleQuoted, FlowSeq};

use super::{ISSUE_FILE, modified, storable};
use crate::format::state::front_matter::{self, list, sentence, text};
use crate::model::{Account, Issue, IssueChange, IssueId, IssueRef, NewIssue};
use crate::text::one_line;

/// The front matter that we write. The first release reads each value as JSON,
/// so strings are in double quotes and lists in brackets.
#[derive(Serialize)]
struct KnownFields<'a> {
    state: &'a str,
    author: Option<DoubleQuoted<&'a str>>,
    created: Timestamp,
    labels: FlowSeq<Vec<DoubleQuoted<&'a str>>>,
    assignees: FlowSeq<Vec<DoubleQuoted<&'a str>>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IssueFile {
    pub issue: Issue,
    /// Whole lines of front matter.
    unknown: String,
}

impl IssueFile {
    fn blank(id: &IssueId) -> Self {
        let issue = Issue {
            at: IssueRef::local(id.clone()),
            url: None,
            title: id.to_string(),
            body: String::new(),
            author: Some(Account::new("unknown")),
            created: Timestamp::MIN,
            updated: Timestamp::MIN,
            open: true,
            locked: false,
            is_confidential: false,
            labels: Vec::new(),
            assignees: Vec::new(),
            comments: 0,
        };
        Self {
            issue,
            unknown: String::new(),
        }
    }

    pub fn new(new: &NewIssue, author: &Account, now: Timestamp) -> Self {
        let mut file = Self::blank(&new.key);
        file.issue.author = Some(author.clone());
        file.issue.created = now;
        file.changed(&IssueChange {
            title: Some(new.title.clone()),
            body: Some(new.body.clone()),
            add_labels: new.labels.clone(),
            assign: new.assignee.clone(),
            ..IssueChange::default()
        })
    }

    /// Reads any text. `folder` dates an issue that does not say when it was created.
    pub fn parse(text: &str, id: &IssueId, folder: &Path) -> Self {
        let mut file = Self::blank(id);
        let (front, rest) = front_matter::split(text);
        let heading = rest.trim_start().strip_prefix("# ");
        let body = match heading.map(|text| text.split_once('\n').unwrap_or((text, ""))) {
            Some((title, body)) => {
                file.issue.title = title.trim().to_owned();
                body.strip_prefix('\n').unwrap_or(body)
            }
            None => rest,
        };
        file.issue.body = body.strip_suffix('\n').unwrap_or(body).to_owned();
        for field in front_matter::entries(front) {
            if file.read_field(&field).is_none() {
                file.unknown.push_str(&field);
            }
        }
        if file.issue.created == Timestamp::MIN {
            let date = modified(&folder.join(ISSUE_FILE)).or_else(|| modified(folder));
            file.issue.created = date.unwrap_or_default();
        }
        file
    }

    fn read_field(&mut self, field: &str) -> Option<()> {
        let (key, value) = field.split_once(':')?;
        let issue = &mut self.issue;
        match key.to_ascii_lowercase().as_str() {
            "title" => issue.title = one_line(&sentence(value)),
            "state" => issue.open = !text(value).eq_ignore_ascii_case("closed"),
            "author" => issue.author = Some(text(value).into()),
            "created" => issue.created = time(&text(value)).unwrap_or(issue.created),
            "labels" => issue.labels = list(value),
            "assignees" => issue.assignees = list(value).into_iter().map(Account::from).collect(),
            _ => return None,
        }
        // The field is written anew, so the comment lines inside it move below it.
        let inner_lines = field.split_inclusive('\n').skip(1).map(str::trim_start);
        self.unknown
            .extend(inner_lines.filter(|line| line.starts_with('#')));
        Some(())
    }

    pub fn changed(mut self, change: &IssueChange) -> Self {
        let issue = &mut self.issue;
        if let Some(title) = &change.title {
            issue.title = one_line(&storable(title));
        }
        if let Some(body) = &change.body {
            issue.body = storable(body);
        }
        issue.open &= !change.close;
        for label in &change.remove_labels {
            issue.labels.retain(|l| !l.eq_ignore_ascii_case(label));
        }
        for label in &change.add_labels {
            if !issue.has_label(label) {
                issue.labels.push(label.clone());
            }
        }
        issue
            .assignees
            .retain(|a| Some(a) != change.unassign.as_ref());
        let newcomer = change
            .assign
            .clone()
            .filter(|a| !issue.assignees.contains(a));
        issue.assignees.extend(newcomer);
        self
    }

    pub fn render(&self) -> String {
        let issue = &self.issue;
        let labels = issue.labels.iter().map(String::as_str);
        let assignees = issue.assignees.iter().map(Account::as_str);
        let fields = KnownFields {
            state: if issue.open { "open" } else { "closed" },
            author: issue.author.as_ref().map(Account::as_str).map(DoubleQuoted),
            created: issue.created,
            labels: FlowSeq(labels.map(DoubleQuoted).collect()),
            assignees: FlowSeq(assignees.map(DoubleQuoted).collect()),
        };
        let front = front_matter::write(&fields, &self.unknown);
        format!("{front}# {}\n\n{}\n", issue.title, issue.body)
    }
}

/// Reads a full time, or a date alone.
fn time(text: &str) -> Option<Timestamp> {
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse().ok().or_else(in_utc)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> IssueFile {
        IssueFile::parse(text, &IssueId::from(7), Path::new("absent"))
    }

    #[test]
    fn a_persons_front_matter_is_read_and_kept() {
        let text = "---\ntitle: 'Fix it'\nState: Closed\ncreated: 2026-12-25\n\
                    labels:\n  - bug\n  - \"in progress\"\nassignees: [Owner, teammate]\n\
                    links:\n  - one\n---\nThe body.\n";
        insta::assert_snapshot!(parse(text).render(), @r#"
        ---
        state: closed
        author: "unknown"
        created: "2026-12-25T00:00:00Z"
        labels: ["bug", "in progress"]
        assignees: ["owner", "teammate"]
        links:
          - one
        ---
        # Fix it

        The body.
        "#);
    }

    #[test]
    fn a_bad_line_costs_only_its_field_and_comments_survive() {
        let text = "---\n# ours\ntitle: Fix: close #42\ncreated: [soon\nnot: [valid\nno colon\n\
                    labels:\n  # why\n  - bug\nstate: closed\n---\n";
        let file = parse(text);
        assert_eq!(file.issue.title, "Fix: close #42");
        assert_eq!(file.issue.labels, ["bug"]);
        assert!(!file.issue.open);
        assert_eq!(file.unknown, "# ours\nnot: [valid\nno colon\n# why\n");
        assert_eq!(parse(&file.render()), file);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_issue_reads_back(
            title in "(---|# |\n|\\PC){0,6}",
            body in "(---|# |\n|\r|state: closed|\\PC){0,12}",
            labels in prop::collection::vec("(\n|,|\"|\\PC){1,5}", 0..3),
        ) {
            let new = NewIssue { key: 7.into(), title, body, labels, assignee: None, is_confidential: false };
            let file = IssueFile::new(&new, &Account::new("owner"), Timestamp::UNIX_EPOCH);
            prop_assert_eq!(parse(&file.render()), file);
        }
    }
}
