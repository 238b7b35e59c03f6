//! A fold changes how a page looks, and nothing that it says.

use super::Verdict;
use super::final_state::{FinalState, read_thread, writer};
use crate::model::{Marker, Post};
use crate::simulation::server::inside_fold;

fn text(body: &str) -> &str {
    inside_fold(body).unwrap_or(body).trim_end()
}

pub fn an_edit_only_folds_or_opens_our_own_checkpoint(end: &FinalState<'_>) -> Verdict {
    for edit in &end.audit.edits {
        let (id, old) = (&edit.old.id.0, text(&edit.old.body));
        let is_checkpoint = Marker::of(old).is_some_and(|marker| marker.event.is_checkpoint());
        require!(
            is_checkpoint && edit.old.author.as_ref() == Some(&edit.editor) && !edit.was_reworded,
            "trespassed: comment {id} was not for {} to edit",
            edit.editor
        );
        require!(
            text(&edit.new_body) == old,
            "overwritten: an edit changed the text of comment {id}"
        );
    }
    Ok(())
}

/// The holder and the notes follow from each comment's text and standing.
pub fn a_folded_issue_reads_as_it_was_written(end: &FinalState<'_>) -> Verdict {
    for ((issue, written), page) in end.issues.iter().zip(&end.pages) {
        let read = read_thread(page.clone());
        for (read, written) in read.posts.iter().zip(&written.posts) {
            require!(
                (&read.comment, read.standing) == (&written.comment, written.standing),
                "misread: comment {} of issue {} reads differently since a fold",
                read.comment.id.0,
                issue.at.id
            );
        }
    }
    Ok(())
}

/// The last one may be a save that a takeover overtook.
///
/// The known limit: a checkpoint is folded beside the next save, or before it if that waits in the
/// outbox. If that save never arrives, opening the checkpoint again is one more write, which can
/// fail or be cut off.
pub fn the_last_checkpoint_is_open(end: &FinalState<'_>) -> Verdict {
    let had_mishap = end.scenario.world.state().had_mishap;
    let is_save = |post: &Post| writer(post).is_some_and(|(_, it)| it.event.is_checkpoint());
    for ((issue, thread), page) in end.issues.iter().zip(&end.pages) {
        let Some(last) = thread.posts.iter().rposition(is_save) else {
            continue;
        };
        let mut sent = end.audit.sent.iter().filter(|(to, _)| *to == issue.at.id);
        let lacks_a_save = sent.any(|(_, id)| thread.posts.iter().all(|post| post.id() != *id));
        let expected_a_save = lacks_a_save || end.audit.posted_folded.contains(&page[last].id);
        require!(
            inside_fold(&page[last].body).is_none() || (had_mishap && expected_a_save),
            "hidden: the last checkpoint of issue {} is folded",
            issue.at.id
        );
    }
    Ok(())
}
