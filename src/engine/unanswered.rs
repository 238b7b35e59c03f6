//! A write with no answer may still take effect. This says for how long, and waits that out.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::error::{Error, Kind, Result};
use crate::system::clock::{Clock, Deadline};
use crate::tracker::Traits;

/// How long a server may work on a request whose sender has gone. GitHub stops at this.
const MAX_SERVER_TIME: SignedDuration = SignedDuration::from_secs(10);
/// How long a server may go on working once a gateway has answered with an error, or closed the
/// connection.
const MAX_SERVER_TIME_AFTER_ERROR: SignedDuration = SignedDuration::from_secs(2);

/// Returns the time by which the server must be done with a write. `failed` is the write's error,
/// or `None` if it is about to be sent.
pub fn over_by(clock: &dyn Clock, traits: Traits, failed: Option<&Error>) -> Timestamp {
    clock.now()
        + match failed {
            _ if !traits.is_remote => SignedDuration::ZERO,
            Some(error) if error.kind == Kind::Server => MAX_SERVER_TIME_AFTER_ERROR,
            _ => MAX_SERVER_TIME,
        }
}

/// Waits until an earlier request is `over`, or fails if this run has no time for that.
pub fn wait_until(over: Timestamp, clock: &dyn Clock, deadline: Deadline) -> Result<()> {
    let left = over.duration_since(clock.now()).min(MAX_SERVER_TIME);
    let wait = Duration::try_from(left).unwrap_or_default();
    if wait > deadline.left() {
        return Err(Error::new(
            Kind::Server,
            "the tracker may still be at work on an earlier request",
            "try again in a few seconds",
        ));
    }
    clock.sleep(wait);
    Ok(())
}
