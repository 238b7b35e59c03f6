//! The trackers of one run, each opened when it is first needed.

use std::sync::{Arc, OnceLock};

use super::{Markdown, Tracker, Traits};
use crate::model::{Place, Remote};
use crate::system::parallel::Parallel;

/// Opens trackers on servers. The simulation puts its own in.
pub trait Connect: Send + Sync {
    /// No I/O happens until the tracker is called.
    fn connect(&self, remote: &Remote) -> Arc<dyn Tracker>;
}

pub struct Trackers<'a> {
    open_local: Box<dyn Fn() -> Markdown + Sync + 'a>,
    open_servers: Box<dyn Fn() -> Arc<dyn Connect> + Sync + 'a>,
    local: OnceLock<Arc<dyn Tracker>>,
    servers: OnceLock<Arc<dyn Connect>>,
}

impl<'a> Trackers<'a> {
    pub fn new(
        open_local: impl Fn() -> Markdown + Sync + 'a,
        open_servers: impl Fn() -> Arc<dyn Connect> + Sync + 'a,
    ) -> Self {
        Self {
            open_local: Box::new(open_local),
            open_servers: Box::new(open_servers),
            local: OnceLock::new(),
            servers: OnceLock::new(),
        }
    }

    pub fn open(&self, place: &Place) -> Arc<dyn Tracker> {
        match place {
            Place::Local => Arc::clone(self.local.get_or_init(|| Arc::new((self.open_local)()))),
            Place::Remote(remote) => self.servers.get_or_init(&self.open_servers).connect(remote),
        }
    }

    pub fn traits(&self, place: &Place) -> Traits {
        self.open(place).traits()
    }

    /// Returns how many calls to make of a place's tracker at once.
    pub fn parallel(&self, place: &Place) -> Parallel {
        Parallel::new(self.traits(place).parallel)
    }
}
