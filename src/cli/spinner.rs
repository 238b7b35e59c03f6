//! Shows on a terminal that slow work is under way. Quick work shows nothing.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::system::env::Env;

const QUIET_FOR: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Spinner(Mutex<Option<(Sender<String>, JoinHandle<()>)>>);

impl Spinner {
    /// Returns `None` if nobody would see it.
    pub fn open(env: &Env) -> Option<Self> {
        (stderr().is_terminal() && env.var("TERM") != Some("dumb")).then(Self::default)
    }

    /// Spins beside `label`, or with `None` clears the line.
    pub fn show(&self, label: Option<&str>) {
        let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(label) = label {
            let (labels, _) = running.get_or_insert_with(|| {
                let (sender, labels) = mpsc::channel();
                (sender, thread::spawn(move || spin(&labels)))
            });
            let _ = labels.send(label.to_owned());
        } else if let Some((labels, thread)) = running.take() {
            drop(labels);
            let _ = thread.join();
        }
    }
}

/// Draws the newest label until its sender is dropped.
fn spin(labels: &Receiver<String>) {
    let mut frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".chars().cycle();
    let (mut label, mut width, mut due) = (String::new(), 0, Instant::now() + QUIET_FOR);
    loop {
        match labels.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(newer) => label = newer,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                let line = format!("{} {label}", frames.next().unwrap_or(' '));
                width = width.max(line.chars().count());
                let _ = write!(stderr(), "\r{line:width$}");
                due = Instant::now() + FRAME;
            }
        }
    }
    if width > 0 {
        let _ = write!(stderr(), "\r{:width$}\r", "");
    }
}
