//! Questions for a person at a terminal. An agent or a script is never asked.

use std::io::{self, IsTerminal, Write};

use crate::error::{Error, Kind, Result};
use crate::text::printable;

/// Proof that someone is there to answer.
#[derive(Debug, Clone, Copy)]
pub struct Prompt(());

impl Prompt {
    pub fn open() -> Option<Self> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(Self(()))
    }

    /// Repeats `question` until `read` accepts the answer.
    pub fn ask<T>(self, question: &str, read: impl Fn(&str) -> Option<T>) -> Result<T> {
        loop {
            let mut line = String::new();
            let length = write!(io::stderr(), "{} ", printable(question))
                .and_then(|()| io::stdin().read_line(&mut line));
            if matches!(length, Ok(0) | Err(_)) {
                let message = "the question got no answer, so nothing was changed";
                return Err(Error::new(
                    Kind::Usage,
                    message,
                    "answer it, or give flags and `--yes`",
                ));
            }
            if let Some(answer) = read(line.trim()) {
                return Ok(answer);
            }
        }
    }

    /// Asks for consent, which a bare Enter does not give.
    pub fn confirm(self, question: &str) -> Result<bool> {
        self.ask(&format!("{question} [y/N]"), |answer| {
            match answer.to_lowercase().as_str() {
                "y" | "yes" => Some(true),
                "" | "n" | "no" => Some(false),
                _ => None,
            }
        })
    }
}
