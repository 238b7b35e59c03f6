//! Keeps a long run of requests under a service's limit for each minute.
//!
//! GitHub announces that limit in no header, and bans clients that keep hitting it.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use crate::system::clock::Clock;

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Debug)]
pub struct Pace {
    allowed: usize,
    /// When each recent group of requests was admitted, and its size.
    admitted: VecDeque<(Timestamp, usize)>,
}

impl Pace {
    pub fn new(allowed: usize) -> Self {
        let admitted = VecDeque::new();
        Self { allowed, admitted }
    }

    /// Waits until `requests` more fit into the last minute.
    pub fn admit(&mut self, requests: usize, clock: &dyn Clock) {
        let used = |pace: &Self| pace.admitted.iter().map(|(_, size)| size).sum::<usize>();
        while used(self) + requests > self.allowed
            && let Some((time, _)) = self.admitted.pop_front()
        {
            let left = MINUTE - clock.now().duration_since(time);
            clock.sleep(left.clamp(SignedDuration::ZERO, MINUTE).unsigned_abs());
        }
        self.admitted.push_back((clock.now(), requests));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::time::Duration;

    use jiff::ZonedDateTime;

    use super::*;

    struct Stopped(Mutex<Timestamp>);

    impl Clock for Stopped {
        fn now(&self) -> Timestamp {
            *self.0.lock().unwrap()
        }

        fn local(&self) -> ZonedDateTime {
            unreachable!("a pace needs no time zone")
        }

        fn sleep(&self, duration: Duration) {
            *self.0.lock().unwrap() += duration;
        }
    }

    #[test]
    fn a_group_waits_only_until_enough_have_left_the_last_minute() {
        let (clock, mut pace) = (Stopped(Timestamp::UNIX_EPOCH.into()), Pace::new(100));

        let starts = [60, 40, 50, 50, 500].map(|requests| {
            pace.admit(requests, &clock);
            let start = clock.now().as_second();
            clock.sleep(Duration::from_secs(5));
            start
        });

        assert_eq!(starts, [0, 5, 60, 65, 125]);
    }
}
