//! The text of `issue.md`: front matter, a title and the body.
//!
//! Every part is optional, as people write the file too. Front matter that we
//! do not know is written back as it was.

use std::path::Path;

use jiff::Timestamp;

use super::{ISSUE_FILE, modified, storable};
use crate::model::{Account, Issue, IssueChange, IssueId, IssueRef, NewIssue};
use crate::text::one_line;

const FENCE: &str = "---\n";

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
            open: true,
            locked: false,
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
        let (front, rest) = split_front_matter(text).unwrap_or(("", text));
        let heading = rest.trim_start().strip_prefix("# ");
        let body = match heading.map(|text| text.split_once('\n').unwrap_or((text, ""))) {
            Some((title, body)) => {
                file.issue.title = title.trim().to_owned();
                body.strip_prefix('\n').unwrap_or(body)
            }
            None => rest,
        };
        file.issue.body = body.strip_suffix('\n').unwrap_or(body).to_owned();
        for field in fields(front) {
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
            "title" => issue.title = one_line(&scalar(value)),
            "state" => issue.open = !scalar(value).eq_ignore_ascii_case("closed"),
            "author" => issue.author = Some(scalar(value).into()),
            "created" => issue.created = time(&scalar(value)).unwrap_or(issue.created),
            "labels" => issue.labels = list(value),
            "assignees" => issue.assignees = list(value).into_iter().map(Account::from).collect(),
            _ => return None,
        }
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

    /// Strings and lists are written as JSON, which is YAML too.
    pub fn render(&self) -> String {
        use serde_json::json;
        let Self { issue, unknown } = self;
        let state = if issue.open { "open" } else { "closed" };
        let (author, created) = (json!(issue.author), issue.created);
        let (labels, assignees) = (json!(issue.labels), json!(issue.assignees));
        let (title, body) = (&issue.title, &issue.body);
        format!(
            "{FENCE}state: {state}\nauthor: {author}\ncreated: {created}\n\
             labels: {labels}\nassignees: {assignees}\n{unknown}{FENCE}# {title}\n\n{body}\n"
        )
    }
}

fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix(FENCE)?;
    let mut length = 0;
    for line in inside.split_inclusive('\n') {
        if line.trim_end() == FENCE.trim_end() {
            return Some((&inside[..length], &inside[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

/// Splits front matter into its keys, each with the lines that continue it.
fn fields(front: &str) -> Vec<String> {
    let mut fields: Vec<String> = Vec::new();
    for line in front.split_inclusive('\n') {
        match fields.last_mut() {
            Some(field) if line.starts_with([' ', '\t', '-']) => field.push_str(line),
            _ => fields.push(line.to_owned()),
        }
    }
    fields
}

fn scalar(value: &str) -> String {
    let value = value.trim();
    serde_json::from_str(value).unwrap_or_else(|_| value.trim_matches(['"', '\'']).to_owned())
}

/// Reads `["a", "b"]`, `[a, b]`, `a, b`, or one `- item` a line.
fn list(value: &str) -> Vec<String> {
    serde_json::from_str(value).unwrap_or_else(|_| {
        let items = value.trim().trim_matches(['[', ']']).split([',', '\n']);
        items
            .map(|item| scalar(item.trim().trim_start_matches("- ")))
            .filter(|item| !item.is_empty())
            .collect()
    })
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
        created: 2026-12-25T00:00:00Z
        labels: ["bug","in progress"]
        assignees: ["owner","teammate"]
        links:
          - one
        ---
        # Fix it

        The body.
        "#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_issue_reads_back(
            title in "(---|# |\n|\\PC){0,6}",
            body in "(---|# |\n|\r|state: closed|\\PC){0,12}",
            labels in prop::collection::vec("(\n|,|\"|\\PC){1,5}", 0..3),
        ) {
            let new = NewIssue { key: 7.into(), title, body, labels, assignee: None };
            let file = IssueFile::new(&new, &Account::new("owner"), Timestamp::UNIX_EPOCH);
            prop_assert_eq!(parse(&file.render()), file);
        }
    }
}
