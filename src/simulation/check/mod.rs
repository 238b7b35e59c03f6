//! The guarantees, as checks on the state after the last `sync`.

/// Fails the check with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

mod addressing;
mod claims;
mod delivery;
mod drops;
mod final_state;
mod folds;
mod recall;
mod remarks;

use self::drops::Revisions;
use self::final_state::FinalState;
use super::scenario::Scenario;

/// The broken guarantee, and how.
pub type Verdict = Result<(), String>;

pub fn check(scenario: &Scenario) -> Verdict {
    let invocations = scenario.ledger.invocations();
    let end = FinalState::new(scenario, &invocations);
    delivery::nothing_is_posted_twice(&end)?;
    delivery::nothing_is_public_without_consent(&end)?;
    delivery::failed_saves_are_kept_or_handed_back(&end)?;
    delivery::saves_arrive_or_are_kept(&end)?;
    delivery::saves_arrive_in_order(&end)?;
    claims::claims_change_hands_by_the_rules(&end)?;
    claims::issues_are_opened_and_closed_for_a_reason(&end)?;
    addressing::complete_ends_only_the_issue_that_was_meant(&end)?;
    addressing::notes_land_on_the_named_issue(&end)?;
    addressing::notes_for_a_new_issue_land_on_no_old_one(&end)?;
    addressing::a_title_renames_only_its_own_issue(&end)?;
    folds::an_edit_only_folds_or_opens_our_own_checkpoint(&end)?;
    folds::a_folded_issue_reads_as_it_was_written(&end)?;
    folds::the_last_checkpoint_is_open(&end)?;
    let revisions = Revisions::new(&end);
    drops::every_checkpoint_has_the_right_facts(&end, &revisions)?;
    recall::readers_agree_and_recall_every_note(&end, &revisions)
}
