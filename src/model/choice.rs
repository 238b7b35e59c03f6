//! Chooses an issue for a session that has named, held and recalled none.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::Checkpoint;

/// An open tracking issue, as the choosing session sees it.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub held_by_me: bool,
    /// Whether the session may claim it.
    pub available: bool,
    /// Its newest checkpoint, if this account wrote that.
    pub my_newest: Option<Checkpoint>,
}

impl Candidate {
    /// Ranks work on `branch`: notes beat none, then the newer wins.
    pub fn rank_on(&self, branch: Option<&str>) -> Option<(bool, Option<Timestamp>)> {
        let newest = self
            .my_newest
            .as_ref()
            .filter(|newest| newest.branch_name() == branch)?;
        Some((newest.has_notes(), newest.time.map(|time| time.instant())))
    }
}

/// Returns the index of the session's issue among `candidates`, which are newest first.
///
/// `task_branch` is the branch, unless it is the default one, which all tasks share.
pub fn choose(candidates: &[Candidate], task_branch: Option<&str>) -> Option<usize> {
    // If two clones each made one, both take the older.
    if let Some(held) = candidates
        .iter()
        .rposition(|candidate| candidate.held_by_me)
    {
        return Some(held);
    }
    let branch = task_branch?;
    let available = candidates
        .iter()
        .enumerate()
        .filter(|(_, candidate)| candidate.available);
    let ranked = available
        .filter_map(|(index, candidate)| Some((candidate.rank_on(Some(branch))?, Reverse(index))));
    ranked.max().map(|(_, Reverse(index))| index)
}

/// Returns the number that leads a branch's name, or its last part: `42-fix`, `fix/42_lexer`.
pub fn leading_number(branch: &str) -> Option<u64> {
    let number = |name: &str| name.split(['-', '_', '/']).next()?.parse().ok();
    number(branch).or_else(|| number(branch.rsplit('/').next()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Section;
    use crate::model::testing::saved;

    fn candidate(held_by_me: bool, available: bool, notes: &[(Section, &str)]) -> Candidate {
        Candidate {
            held_by_me,
            available,
            my_newest: Some(saved(notes)),
        }
    }

    #[test]
    fn a_held_issue_beats_one_on_this_branch() {
        let candidates = [
            candidate(false, true, &[]),
            candidate(true, true, &[]),
            candidate(true, true, &[]),
        ];
        assert_eq!(choose(&candidates, Some("feat/refresh")), Some(2));
    }

    #[test]
    fn only_an_available_issue_on_a_task_branch_is_picked_up() {
        let notes = [(Section::Next, "a")];
        let candidates = [
            candidate(false, false, &notes),
            candidate(false, true, &[]),
            candidate(false, true, &notes),
        ];
        assert_eq!(choose(&candidates, Some("feat/refresh")), Some(2));
        assert_eq!(choose(&candidates, Some("other")), None);
        assert_eq!(choose(&candidates, None), None);
    }

    #[test]
    fn a_number_must_lead_the_name() {
        let numbers = [
            "42-fix",
            "fix/42_lexer",
            "42/a",
            "42",
            "fix-42",
            "release/1.2",
            "2fa",
        ]
        .map(leading_number);
        assert_eq!(
            numbers,
            [Some(42), Some(42), Some(42), Some(42), None, None, None]
        );
    }
}
