//! Works out the edit that makes an issue's labels and assignee match its claim.

use crate::model::labels::{TRACKING, mirror};
use crate::model::{Issue, IssueChange, Thread};

/// Only a former holder is unassigned, as people assign each other too.
pub fn repair(issue: &Issue, thread: &Thread) -> IssueChange {
    let posts = || thread.posts.iter().filter(|post| post.is_accepted());
    if !issue.has_label(TRACKING) && posts().next().is_none() {
        return IssueChange::default();
    }
    let holder = thread.holder().map(|holder| &holder.account);
    let former = posts()
        .filter(|post| post.marker.is_some())
        .filter_map(|post| post.comment.author.as_ref())
        .rfind(|&account| Some(account) != holder && issue.assignees.contains(account));
    mirror(issue, holder, former)
}

/// Says how the labels and assignees differ. A tracker may drop part of an edit in silence.
pub fn describe(before: &Issue, after: &Issue) -> Vec<String> {
    let mut changes = Vec::new();
    let directions = [
        (before, after, "added", "assigned"),
        (after, before, "removed", "unassigned"),
    ];
    for (from, to, labelled, assigned) in directions {
        let labels = to.labels.iter().filter(|label| !from.has_label(label));
        changes.extend(labels.map(|label| format!("{labelled} the label {label}")));
        let people = to.assignees.iter().filter(|a| !from.assignees.contains(a));
        changes.extend(people.map(|account| format!("{assigned} {account}")));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lint::testing::{event, issue, save, thread};
    use crate::model::{Account, Event};

    #[test]
    fn a_released_issue_loses_its_former_holder_and_keeps_other_people() {
        let thread = thread(&[("owner", save("a")), ("owner", event("a", Event::Release))]);
        let issue = Issue {
            labels: ["ckpt-issue", "in-progress"].map(str::to_owned).into(),
            assignees: ["teammate", "owner"].map(Account::new).into(),
            ..issue()
        };

        let expected = IssueChange {
            remove_labels: vec!["in-progress".to_owned()],
            unassign: Some(Account::new("owner")),
            ..IssueChange::default()
        };
        assert_eq!(repair(&issue, &thread), expected);
    }

    #[test]
    fn an_ordinary_issue_is_left_alone() {
        let labels = vec!["in-progress".to_owned()];
        let talk = thread(&[("owner", "On it.".to_owned())]);
        assert_eq!(
            repair(&Issue { labels, ..issue() }, &talk),
            IssueChange::default()
        );
    }
}
