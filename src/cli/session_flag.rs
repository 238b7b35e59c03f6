//! Reminds a user who gave `--session` to give it again.
//!
//! The commands in hints are written without the flag, so typed as shown they would act as another
//! session.

use std::sync::OnceLock;

/// The commands that change what a session holds or has saved.
const COMMANDS: [&str; 6] = ["save", "complete", "claim", "release", "handoff", "resume"];

/// The flag's value in this run.
static SESSION: OnceLock<String> = OnceLock::new();

pub fn remember(session: &str) {
    SESSION.get_or_init(|| session.to_owned());
}

/// Adds the reminder to `hint`, if the flag was given and `hint` has one of the [`COMMANDS`].
pub fn with_reminder(hint: &str) -> String {
    let mut shown = hint.split("`ckpt-issue ").skip(1);
    let needs_flag = shown.any(|command| COMMANDS.iter().any(|name| command.starts_with(name)));
    match SESSION.get().map(|session| shlex::try_quote(session)) {
        Some(Ok(session)) if needs_flag => {
            format!("{hint}; keep `--session {session}` on each command that you run")
        }
        _ => hint.to_owned(),
    }
}
