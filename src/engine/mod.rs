//! The protocol between the store and a tracker, in parts that call one way:
//!
//! ```text
//! Outbox ─► Publisher ─► Opener, Composer ─► Reader
//!    └────► Recaller ──────────────────────► Reader
//! ```
//!
//! Each part gathers from the store and the tracker, lets the model decide, then acts.

mod composer;
mod opener;
mod outbox;
mod publisher;
mod reader;
mod recaller;
mod session;
mod unanswered;

use std::sync::Arc;

pub use outbox::{Delivery, Outbox, Saved, Staged, keep_as_given};
pub use publisher::Delivered;
pub use reader::{CommentRange, IssueView, Reader};
pub use recaller::Recaller;
pub use session::SessionView;

use crate::config::Config;
use crate::format::Templates;
use crate::git::Workspace;
use crate::model::Notices;
use crate::redact::Redactor;
use crate::store::Store;
use crate::system::clock::{Clock, Deadline};
use crate::tracker::{Locator, Trackers};

/// What the parts are built from. Each takes only what it needs.
pub struct Services<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub workspace: &'a Workspace,
    pub clock: &'a dyn Clock,
    pub redactor: &'a Redactor,
    pub notices: &'a Notices,
    pub trackers: Trackers<'a>,
    pub locator: Arc<Locator>,
    pub templates: Templates,
    pub deadline: Deadline,
}
