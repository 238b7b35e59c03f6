//! Shows the claim to people, as labels and an assignee. They never decide who holds an issue.

use super::{Account, Issue, IssueChange};

/// On every tracking issue.
pub const TRACKING: &str = "ckpt-issue";
/// On a tracking issue while a session holds it.
pub const IN_PROGRESS: &str = "in-progress";

/// Returns the edit that makes `issue` show `holder`, in place of `former`.
pub fn mirror(issue: &Issue, holder: Option<&Account>, former: Option<&Account>) -> IssueChange {
    let is_assigned = |account: &&Account| issue.assignees.contains(account);
    let wanted = [Some(TRACKING), holder.map(|_| IN_PROGRESS)]
        .into_iter()
        .flatten();
    let stale = (holder.is_none() && issue.has_label(IN_PROGRESS)).then_some(IN_PROGRESS);
    IssueChange {
        add_labels: wanted
            .filter(|label| !issue.has_label(label))
            .map(str::to_owned)
            .collect(),
        remove_labels: stale.into_iter().map(str::to_owned).collect(),
        assign: holder.filter(|holder| !is_assigned(holder)).cloned(),
        unassign: former
            .filter(|&former| Some(former) != holder)
            .filter(is_assigned)
            .cloned(),
        ..IssueChange::default()
    }
}
