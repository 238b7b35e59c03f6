//! Shows the claim to people, as labels and an assignee. They never decide who holds an issue.

use super::{Account, Issue, IssueChange};

/// On every tracking issue.
pub const TRACKING: &str = "ckpt-issue";
/// On a tracking issue while a session holds it.
pub const IN_PROGRESS: &str = "in-progress";

/// Returns the edit that makes `issue` show `holder`, in place of `former`.
pub fn mirror(issue: &Issue, holder: Option<&Account>, former: Option<&Account>) -> IssueChange {
    let mut change = IssueChange::default();
    if !issue.has_label(TRACKING) {
        change.add_labels.push(TRACKING.to_owned());
    }
    match (holder, issue.has_label(IN_PROGRESS)) {
        (Some(_), false) => change.add_labels.push(IN_PROGRESS.to_owned()),
        (None, true) => change.remove_labels.push(IN_PROGRESS.to_owned()),
        _ => {}
    }
    let is_assigned = |account: &&Account| issue.assignees.contains(account);
    change.assign = holder.filter(|holder| !is_assigned(holder)).cloned();
    if former != holder {
        change.unassign = former.filter(is_assigned).cloned();
    }
    change
}
