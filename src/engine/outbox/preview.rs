//! Works out the comment that a save would post, for `--dry-run`.

use super::Outbox;
use crate::engine::CommentRange;
use crate::error::Result;
use crate::model::Notice;
use crate::store::{Entry, Request, Target};

impl Outbox<'_> {
    /// Returns the comment that `request` would post. It writes nothing and opens no issue.
    pub fn preview(&self, request: Request) -> Result<String> {
        let mut pending: Vec<Entry> = Vec::new();
        for earlier in self.store.outbox(Some(&request.seen.session))? {
            pending.push(
                self.addresser
                    .address(&earlier, &pending)
                    .unwrap_or(earlier),
            );
        }
        let entry = self.addresser.address(&request.into(), &pending)?;
        let at = self.store.follow_key(&entry.target.address())?;
        pending.retain(|earlier| earlier.rejection().is_none());
        pending.retain(|earlier| earlier.target == entry.target || earlier.is_parked());
        let view = match &entry.target {
            Target::Draft(draft) if at.id == draft.key => None,
            _ => match self.reader.read(&at, &CommentRange::Recent) {
                Err(error) if error.kind.is_transient() => None,
                view => Some(view?),
            },
        };
        pending.push(entry.clone());
        let recalled = self.recaller.assemble(&at, view.as_ref(), &pending);
        if let Some(recalled) = &recalled {
            self.notices
                .extend(Notice::of_drops(recalled.drops.clone(), false));
        }
        let mut checkpoint = recalled
            .map(|recalled| recalled.checkpoint)
            .unwrap_or_default();
        if let Some(view) = &view {
            self.publisher.admit(&entry, view)?;
            let lists = self
                .composer
                .lists(&at.place, &self.store.session(entry.session())?);
            self.composer
                .fill_lists(&mut checkpoint, &lists, &view.issue, view);
        }
        let at = view.as_ref().map_or(&at, |view| &view.issue.at);
        Ok(self.composer.render(&checkpoint, at, &entry.marker()).text)
    }
}
