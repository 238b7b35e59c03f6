//! Lets people steer a running agent from its issue.

use std::time::Duration;

use super::HookRun;
use super::resume::notes;
use crate::engine::{Recaller, SessionView};
use crate::error::Result;
use crate::format::recall::{Block, comment_block, fit};
use crate::model::Recalled;
use crate::ops::news::{self, News};
use crate::store::Target;
use crate::text::printable;

/// Leaves room within a second for the rest of the hook.
const WAIT: Duration = Duration::from_millis(850);

impl HookRun<'_> {
    /// Returns what people have done on the issue since the agent was last told, if a look is due.
    pub(super) fn steer(&mut self) -> Option<String> {
        let config = self.config.filter(|config| !config.hooks.poll.is_zero())?;
        let waited = self
            .state
            .last_poll
            .map(|last| self.now.duration_since(last).unsigned_abs());
        if waited.is_some_and(|waited| waited < config.hooks.poll) {
            return None;
        }
        // A tracker that fails is no news. The next save reports it, and the next look tries again.
        let (recalled, is_own) = self.look().ok()??;
        let holder = recalled.claim.as_ref().map(|claim| &claim.holder);
        let successor = holder.filter(|holder| is_own && holder.session != self.session);
        let news = news::take(self.store, &self.session, &recalled, successor);
        let text = self.tell(&recalled, &news)?;
        news::mark_shown(self.store, &self.session, &recalled, &text);
        self.state.in_context.extend(notes(&recalled));
        Some(text)
    }

    /// Returns the checkpoint of the session's issue, and whether the session has claimed that.
    fn look(&mut self) -> Result<Option<(Recalled, bool)>> {
        let Some(Target::Issue(at)) =
            SessionView::load(self.store, &self.session)?.automatic_target()?
        else {
            return Ok(None);
        };
        self.state.last_poll = Some(self.now);
        let is_own = self.store.session(&self.session)?.state.held() == Some(&at);
        let services = self
            .project
            .services_until(self.project.config()?, self.deadline.within(WAIT));
        Ok(Recaller::new(&services)
            .recall_recent(&at)?
            .map(|recalled| (recalled, is_own)))
    }

    fn tell(&self, recalled: &Recalled, news: &News) -> Option<String> {
        let takeover = news.successor.iter().map(|holder| {
            format!("The issue is now held by {holder}, so your saves to it will be refused. Tell the user, and ask whether to stop.")
        });
        let blocks = [
            Block::list("Takeover", &Vec::from_iter(takeover), u8::MAX),
            comment_block(&news.comments, self.now),
            Block::list("Someone edited your checkpoint", &news.edits, 50),
        ];
        if blocks.iter().all(|block| block.lines.is_empty()) {
            return None;
        }
        let head = format!(
            "News on issue {}, from people whom this project trusts. Take it into account.\n",
            recalled.name
        );
        let text = fit(&head, &blocks, self.budget(), "ckpt-issue recall");
        Some(printable(&text).into_owned())
    }
}
