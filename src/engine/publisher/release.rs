//! Frees an issue that another session holds.

use super::confirm::lagging;
use super::{Delivered, Publisher};
use crate::engine::CommentRange;
use crate::error::{Error, Kind, Result};
use crate::model::labels::mirror;
use crate::model::{Event, IssueRef, Standing};
use crate::store::Entry;

impl Publisher<'_> {
    /// A holder of any account gives way once it has ended or gone silent. One at work needs
    /// `entry.takeover`. The session of `entry` keeps its own issue.
    pub fn release_for_another(&self, entry: &Entry, at: &IssueRef) -> Result<Delivered> {
        let mut view = self.reader.read(at, &CommentRange::Recent)?;
        let Some(claim) = view.thread.claim.clone() else {
            return Ok(Delivered {
                id: entry.id,
                view,
                changed: false,
            });
        };
        let name = self.locator.name(&view.issue.at);
        let held = |view| Error {
            hint: format!(
                "if it is to be freed all the same, run `ckpt-issue release {name} --takeover`"
            ),
            ..self.held_error(view)
        };
        let is_idle = claim.is_stale(self.clock.now()) || self.reader.has_ended(&view)?;
        if !(is_idle || entry.takeover || view.is_held_by(entry.session())) {
            return Err(held(&view));
        }
        self.opener.ask_consent(&view.issue.at.place)?;
        self.warn_if_unheard(&view)?;
        let id = self.post_release(entry, Event::Release, &mut view)?;

        // The holder may have written between our read and our comment.
        let mut view = self
            .reader
            .reread_until(self.reader.reread(&view)?, |view| !view.has_gap())?;
        if view.has_gap() {
            return Err(lagging());
        }
        if let Some(post) = view
            .thread
            .posts
            .iter()
            .find(|post| post.id() == id && post.standing == Standing::Void)
        {
            // Readers ignore the comment, so failing to remove it costs only tidiness.
            let at = &view.issue.at;
            let _ = self
                .trackers
                .open(&at.place)
                .delete_comment(&at.id, &post.comment.id);
            return Err(Error::new(
                Kind::Held,
                self.held_error(&view).message,
                "it has just written; look again with `ckpt-issue list`",
            ));
        }
        let holder = view.thread.holder().map(|holder| &holder.account);
        let change = mirror(&view.issue, holder, Some(&claim.holder.account));
        self.edit(&mut view.issue, &change)?;
        Ok(Delivered {
            id,
            view,
            changed: true,
        })
    }
}
