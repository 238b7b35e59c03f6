//! Writes the comments that hold no checkpoint: a claim, a release, or a pointer to the next issue.

use super::escape;
use crate::model::{Event, Marker};

/// Renders a comment that only moves the claim. `next` names the issue that continues this one.
pub fn event_comment(marker: &Marker, next: &str) -> String {
    let session = escape::line(marker.session.as_str());
    let sentence = match (&marker.event, &marker.replaces) {
        (Event::Continue(_), _) => {
            format!("This issue is nearly full. The work continues in {next}.")
        }
        (Event::Release, _) => format!("Released by session {session}, for anyone to claim."),
        (_, Some(old)) => format!(
            "Claimed by session {session}, in place of {}.",
            escape::line(old.session.as_str())
        ),
        (_, None) => format!("Claimed by session {session}."),
    };
    marker.seal(&sentence)
}
