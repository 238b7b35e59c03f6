//! Time as an effect: the wall clock, and the one deadline of a run.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// The wall clock. The simulation replaces it to skew and skip time.
pub trait Clock: Sync {
    fn now(&self) -> Timestamp;

    /// Returns the present in the user's time zone.
    fn local(&self) -> ZonedDateTime;

    fn sleep(&self, duration: Duration);
}

/// The machine's clock.
#[derive(Debug, Clone, Copy)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn local(&self) -> ZonedDateTime {
        ZonedDateTime::new(Timestamp::now(), system_zone())
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// Reads the zone's own file where there is one. To learn its name too, which
/// nothing here needs, the library would list every zone on the system.
fn system_zone() -> TimeZone {
    let is_default = cfg!(unix) && std::env::var_os("TZ").is_none();
    let read = || TimeZone::tzif("Local", &std::fs::read("/etc/localtime").ok()?).ok();
    (is_default.then(read).flatten()).unwrap_or_else(TimeZone::system)
}

/// The moment by which everything that can hang must have given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(duration: Duration) -> Self {
        Self(working_time() + duration)
    }

    /// Returns the time left, which is zero once the deadline has passed.
    pub fn left(self) -> Duration {
        self.0.saturating_duration_since(working_time())
    }

    /// Returns this deadline, or one `limit` from now if that is sooner.
    pub fn within(self, limit: Duration) -> Self {
        self.min(Self::after(limit))
    }
}

/// How many milliseconds this process has spent in [`wait_for_person`].
static WAITED: AtomicU64 = AtomicU64::new(0);

/// Runs `wait`, and then moves every deadline back by as long as that took. Deadlines are there to
/// catch what hangs, and a person who types a password does not.
pub fn wait_for_person<T>(wait: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let answer = wait();
    let waited = u64::try_from(started.elapsed().as_millis()).unwrap_or_default();
    WAITED.fetch_add(waited, Ordering::Relaxed);
    answer
}

/// Returns the present, by a clock that leaves out the waits for a person.
fn working_time() -> Instant {
    Instant::now() - Duration::from_millis(WAITED.load(Ordering::Relaxed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_zone_read_directly_has_the_offsets_of_the_system_zone() {
        for time in ["2026-01-15T12:00:00Z", "2026-07-15T12:00:00Z"] {
            let time: Timestamp = time.parse().unwrap();
            let expected = TimeZone::system().to_offset(time);
            assert_eq!(system_zone().to_offset(time), expected);
        }
    }
}
