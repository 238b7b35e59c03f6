//! Takes a request through faults, the rate limit and the API, and logs it.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::faults::{Fault, Faults};
use crate::log::Exchange;
use crate::model::Kind;
use crate::server::{Outcome, lock};
use crate::wire::{Request, Response};
use crate::world::World;
use crate::{control, github, gitlab};

pub type Shared = Arc<Mutex<Service>>;

pub struct Service {
    pub world: World,
    pub scheme: &'static str,
    pub faults: Faults,
    pub delay: Duration,
    pub quota: Quota,
    pub log: Vec<Exchange>,
    pub log_file: Option<File>,
}

/// The requests left until `reset`, in seconds since the epoch.
#[derive(Clone, Copy)]
pub struct Quota {
    pub limit: u64,
    pub remaining: u64,
    pub reset: i64,
}

impl Quota {
    /// Larger than the services' own, so that only a test that asks for it meets the limit.
    const AMPLE: u64 = 1_000_000;

    pub fn new(limit: u64, reset: i64) -> Self {
        Self {
            limit,
            remaining: limit,
            reset,
        }
    }
}

pub fn handle(shared: &Shared, request: Request) -> Outcome {
    if request.path == "/_control" {
        return Outcome::Reply(control::handle(shared, &request));
    }
    let started = Instant::now();
    let (outcome, answered) = lock(shared).exchange(request, started);
    std::thread::sleep(answered.saturating_duration_since(Instant::now()));
    outcome
}

impl Service {
    pub fn new(kind: Kind, scheme: &'static str) -> Self {
        Self {
            world: World::new(kind),
            scheme,
            faults: Faults::default(),
            delay: Duration::ZERO,
            quota: Quota::new(0, 0),
            log: Vec::new(),
            log_file: None,
        }
    }

    /// Returns what to send, and when.
    fn exchange(&mut self, request: Request, started: Instant) -> (Outcome, Instant) {
        let fault = self.faults.take(&request);
        let outcome = match &fault {
            None => Outcome::Reply(self.answer(&request)),
            Some(fault) => self.misbehave(&request, fault),
        };
        let extra = if let Some(Fault::DelayMs(millis)) = fault {
            millis
        } else {
            0
        };
        let answered = Instant::now().max(started + self.delay + Duration::from_millis(extra));
        let response = if let Outcome::Reply(response) = &outcome {
            Some(response.clone())
        } else {
            None
        };
        let exchange = Exchange {
            request,
            response,
            faulted: fault.is_some(),
            started,
            answered,
        };
        if let Some(file) = &mut self.log_file {
            let line = serde_json::to_string(&exchange).expect("an exchange is plain data") + "\n";
            file.write_all(line.as_bytes())
                .expect("the log file is writable");
        }
        self.log.push(exchange);
        (outcome, answered)
    }

    fn misbehave(&mut self, request: &Request, fault: &Fault) -> Outcome {
        if matches!(
            fault,
            Fault::FailAfter(_) | Fault::DropReply | Fault::HangAfter
        ) {
            self.answer(request);
        }
        let now = self.world.now().as_second();
        Outcome::Reply(match (fault, self.world.kind) {
            (Fault::DropRequest | Fault::DropReply, _) => return Outcome::Close,
            (Fault::Hang | Fault::HangAfter, _) => return Outcome::Silence,
            (Fault::DelayMs(_), _) => self.answer(request),
            (Fault::Fail(status) | Fault::FailAfter(status), Kind::GitHub) => {
                github::failure(*status)
            }
            (Fault::Fail(status) | Fault::FailAfter(status), Kind::GitLab) => {
                gitlab::failure(*status)
            }
            (Fault::Throttle(seconds), Kind::GitHub) => github::throttled(*seconds),
            (Fault::RateLimit(seconds) | Fault::Throttle(seconds), _) => {
                let reset = now.saturating_add_unsigned(*seconds);
                self.exhausted(Quota {
                    limit: 5_000,
                    remaining: 0,
                    reset,
                })
            }
            (Fault::Redirect(origin), _) => {
                Response::empty(307).with("location", format!("{origin}{}", request.target()))
            }
            (Fault::Spam, Kind::GitLab) => gitlab::spam(),
            (Fault::Spam, Kind::GitHub) => github::unprocessable("Body is invalid"),
            (Fault::Invalid(words), _) => github::unprocessable(words),
            (Fault::Html(status, html), _) => Response::text(*status, "text/html", html),
        })
    }

    fn answer(&mut self, request: &Request) -> Response {
        let now = self.world.now();
        if now.as_second() >= self.quota.reset {
            self.quota = Quota::new(Quota::AMPLE, now.as_second() + 3_600);
        }
        if self.quota.remaining == 0 {
            return self.exhausted(self.quota);
        }
        self.quota.remaining -= 1;
        let origin = format!(
            "{}://{}",
            self.scheme,
            request.header("host").unwrap_or("127.0.0.1")
        );
        let response = match self.world.kind {
            Kind::GitHub => github::answer(&mut self.world, &origin, request),
            Kind::GitLab => gitlab::answer(&mut self.world, &origin, request),
        };
        self.stamp(response, self.quota)
    }

    fn exhausted(&self, quota: Quota) -> Response {
        let response = match self.world.kind {
            Kind::GitHub => github::rate_limited(),
            Kind::GitLab => gitlab::rate_limited(quota.reset - self.world.now().as_second()),
        };
        self.stamp(response, quota)
    }

    /// Adds the date and the rate-limit headers.
    fn stamp(&self, response: Response, quota: Quota) -> Response {
        let (prefix, used) = match self.world.kind {
            Kind::GitHub => ("x-ratelimit", "used"),
            Kind::GitLab => ("ratelimit", "observed"),
        };
        response
            .with(
                "date",
                self.world.now().strftime("%a, %d %b %Y %H:%M:%S GMT"),
            )
            .with(&format!("{prefix}-limit"), quota.limit)
            .with(&format!("{prefix}-remaining"), quota.remaining)
            .with(&format!("{prefix}-{used}"), quota.limit - quota.remaining)
            .with(&format!("{prefix}-reset"), quota.reset)
    }
}
