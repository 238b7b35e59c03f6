//! Keeps a hook to its deadline, whatever its work waits for.
//!
//! The work stays on the calling thread, and a second thread only watches the clock. Handing the
//! work over and waking up for its result would slow every hook.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;

const HINT: &str = "run `ckpt-issue doctor`";

/// Runs `work` as [`catching`] does.
///
/// If `deadline` comes first, another thread calls `when_late`, which must end the process. This
/// call then never returns, so that only one of the two goes on.
pub fn in_time<T>(
    deadline: Deadline,
    doing: &'static str,
    work: impl FnOnce() -> Result<T>,
    when_late: impl FnOnce(Error) + Send + 'static,
) -> Result<T> {
    let is_decided = Arc::new(AtomicBool::new(false));
    let shared = Arc::clone(&is_decided);
    let watch = move || {
        thread::sleep(deadline.left());
        if !shared.swap(true, Ordering::SeqCst) {
            let message = format!("the hook ran out of time {doing}");
            when_late(Error::new(Kind::Timeout, message, HINT));
        }
    };
    if let Err(cause) = thread::Builder::new().spawn(watch) {
        let message = format!("the hook cannot start: {cause}");
        return Err(Error::new(Kind::Failure, message, HINT));
    }
    let result = catching(work);
    if is_decided.swap(true, Ordering::SeqCst) {
        loop {
            thread::park();
        }
    }
    result
}

/// Runs `work`, and turns a panic into an error.
pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| panic.downcast_ref().copied());
        let message = format!("the hook hit a bug: {}", cause.unwrap_or("no message"));
        Err(Error::new(Kind::Failure, message, "please report it"))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let ample = Deadline::after(Duration::from_hours(1));
        let panicked = in_time::<()>(ample, "", || panic!("off by one"), drop);
        assert_eq!(
            panicked.unwrap_err().message,
            "the hook hit a bug: off by one"
        );
    }

    #[test]
    fn work_that_hangs_is_reported_by_another_thread() {
        let (_keep_open, never) = mpsc::channel::<()>();
        let (report, reported) = mpsc::channel();
        let now = Deadline::after(Duration::ZERO);
        let when_late = move |error| report.send(error).unwrap();
        thread::spawn(move || in_time(now, "waiting", || Ok(never.recv()), when_late));
        assert_eq!(
            reported.recv().unwrap().message,
            "the hook ran out of time waiting"
        );
    }
}
