//! Decides what `resume` does to the work tree.

use super::ResumeInput;
use super::source::CodeSource;
use crate::error::Result;
use crate::git::{Arrival, OwnCommits, Parcel, Unpacking};
use crate::model::{Notice, Recalled, SessionId};
use crate::ops::Project;
use crate::store::{CodeRecord, Handovers};

impl Project {
    /// Returns the steps that bring the code, or `None` if there is nothing to do.
    pub(super) fn plan_resume(
        &self,
        input: &ResumeInput,
        session: &SessionId,
        recalled: &Recalled,
        source: Option<&CodeSource>,
    ) -> Result<Option<Unpacking<'_>>> {
        let Some(CodeSource { parcel, .. }) = source else {
            return self.plan_own_branch(input);
        };
        let handovers = Handovers::load(&self.store, self.workspace.root())?;
        let of_issue = || {
            handovers
                .records
                .iter()
                .filter(|entry| entry.issue == recalled.issue)
        };
        let earlier = parcel
            .after
            .iter()
            .find(|hash| of_issue().any(|entry| entry.code.hash == **hash));
        let earlier = match earlier {
            Some(hash) => self.workspace.parcel(hash, self.long_deadline())?,
            None => None,
        };
        let mut arrival = Arrival {
            parcel,
            branch: input.branch.as_deref(),
            second_choice: of_issue()
                .next_back()
                .and_then(|entry| entry.branch.as_deref()),
            own_commits: OwnCommits::Refuse,
            may_rename: input.worktree.is_some() && input.branch.is_none(),
            earlier: earlier.as_ref(),
        };
        if let Some(entry) = of_issue().rfind(|entry| entry.code.hash == parcel.hash) {
            return self.plan_again(arrival, entry);
        }
        if !parcel.has_changes {
            // This work tree's own branch may have been amended since it saved.
            let is_own = self.was_saved_here(session, recalled)?
                && source.is_some_and(|source| source.sent.is_none());
            arrival.own_commits = if is_own {
                OwnCommits::Keep
            } else {
                OwnCommits::KeepIfOnTop
            };
        }
        self.workspace
            .plan_unpacking(&arrival, self.long_deadline())
            .map(Some)
    }

    /// Plans for code that the work tree has had before. What has been done to it since is the user's.
    fn plan_again(
        &self,
        arrival: Arrival<'_>,
        entry: &CodeRecord,
    ) -> Result<Option<Unpacking<'_>>> {
        let branch = arrival.branch.or(entry.branch.as_deref());
        let arrival = Arrival {
            branch,
            own_commits: OwnCommits::Keep,
            ..arrival
        };
        let is_there = self.workspace.branch().as_deref() == branch;
        if !is_there {
            return self
                .workspace
                .plan_unpacking(&arrival, self.long_deadline())
                .map(Some);
        }
        let is_on_base = self.workspace.head() == arrival.parcel.base;
        if is_on_base
            && let Ok(plan) = self
                .workspace
                .plan_unpacking(&arrival, self.long_deadline())
        {
            return Ok(Some(plan));
        }
        self.notices.push(Notice::OtherCode(
            "this work tree has had that code and has changed since, so it stays as it is; `--worktree DIR` gives a fresh copy".to_owned(),
        ));
        Ok(None)
    }

    /// With no code to bring, the work starts here, on a branch if one is asked for or a new worktree needs one.
    fn plan_own_branch(&self, input: &ResumeInput) -> Result<Option<Unpacking<'_>>> {
        let workspace = &self.workspace;
        let is_new_worktree = input.worktree.is_some() && workspace.branch().is_none();
        let branch = match (&input.branch, workspace.root().file_name()) {
            (Some(branch), _) => branch.clone(),
            (None, Some(folder)) if is_new_worktree => folder.to_string_lossy().replace(' ', "-"),
            (None, _) => return Ok(None),
        };
        // A branch that exists is taken as it stands.
        let Some(commit) = workspace.branch_tip(&branch).or_else(|| workspace.head()) else {
            return Ok(None);
        };
        let arrival = Arrival {
            parcel: &Parcel::of_commit(commit, Some(branch)),
            branch: None,
            second_choice: None,
            own_commits: OwnCommits::Keep,
            may_rename: true,
            earlier: None,
        };
        workspace
            .plan_unpacking(&arrival, self.long_deadline())
            .map(Some)
    }
}
