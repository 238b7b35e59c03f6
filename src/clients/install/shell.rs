//! Writes a program's path as the first word of a shell command, and reads such a command back.
//!
//! On Windows, the shell depends on the client and on what is installed, and one client may run
//! another's hooks. So a path is written in one form that all three shells there read alike:
//!
//! ```text
//! C:/"Program Files/ckpt-issue.exe" hook CLIENT
//! ```
//!
//! Each of them joins the quoted part to the drive before it. The drive must stay outside the
//! quotes, because PowerShell takes a word that starts with a quote for a string to print.

use std::fmt;

/// A shell that runs hook commands on Windows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WindowsShell {
    GitBash,
    PowerShell,
    Cmd,
}

impl WindowsShell {
    /// Whether this shell takes the first word of `command` for the program that it names.
    pub(super) fn can_start(self, command: &str) -> bool {
        let mut outside_double_quotes = command.split('"').step_by(2);
        match self {
            // Outside quotes, it drops a backslash.
            Self::GitBash => {
                let program = shlex::split(command).and_then(|words| words.into_iter().next());
                program.map(|program| with_slashes(&program)).as_ref()
                    == split_on_windows(command).first()
            }
            Self::PowerShell => !command.trim_start().starts_with(['"', '\'']),
            // A single quote is an ordinary character to it.
            Self::Cmd => !outside_double_quotes.any(|part| part.contains('\'')),
        }
    }
}

impl fmt::Display for WindowsShell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GitBash => "Git Bash",
            Self::PowerShell => "PowerShell",
            Self::Cmd => "cmd.exe",
        })
    }
}

/// Returns the word that runs the program at `path` on this system, if there is one.
pub fn quote(path: &str) -> Option<String> {
    if path.contains(char::is_control) {
        None
    } else if cfg!(windows) {
        quote_on_windows(path)
    } else {
        Some(shlex::try_quote(path).ok()?.into_owned())
    }
}

/// Returns the words of `command`, or none if a quote is left open.
pub fn split(command: &str) -> Vec<String> {
    if cfg!(windows) {
        split_on_windows(command)
    } else {
        shlex::split(command).unwrap_or_default()
    }
}

fn quote_on_windows(path: &str) -> Option<String> {
    // PowerShell takes typographic quotes for the plain ones.
    const SPECIAL_IN_DOUBLE: [char; 6] = ['"', '“', '”', '„', '$', '`'];
    const SPECIAL_IN_SINGLE: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

    let path = with_slashes(path);
    let is_plain = |c: char| c.is_alphanumeric() || "/:._-+@~".contains(c);
    if path.chars().all(is_plain) {
        return Some(path);
    }
    let (drive, rest) = path.split_once('/')?;
    if !drive.chars().all(is_plain) {
        None
    } else if !rest.contains(SPECIAL_IN_DOUBLE) {
        Some(format!("{drive}/\"{rest}\""))
    } else if !rest.contains(SPECIAL_IN_SINGLE) {
        Some(format!("{drive}/'{rest}'"))
    } else {
        None
    }
}

/// A backslash in a Windows command is part of a path, and escapes nothing.
fn split_on_windows(command: &str) -> Vec<String> {
    shlex::split(&with_slashes(command)).unwrap_or_default()
}

fn with_slashes(text: &str) -> String {
    text.replace('\\', "/")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::WindowsShell::{Cmd, GitBash, PowerShell};
    use super::*;

    const ALL: [WindowsShell; 3] = [GitBash, PowerShell, Cmd];

    fn able_to_start(command: &str) -> Vec<WindowsShell> {
        let shells = ALL.into_iter();
        shells.filter(|shell| shell.can_start(command)).collect()
    }

    #[rstest]
    #[case(r"C:\bin\c.exe", "C:/bin/c.exe", &ALL)]
    #[case(r"C:\Zoë\RUNNER~1\c.exe", "C:/Zoë/RUNNER~1/c.exe", &ALL)]
    #[case(r"C:\my café\c.exe", r#"C:/"my café/c.exe""#, &ALL)]
    #[case(r"C:\R&D's (x86)\c.exe", r#"C:/"R&D's (x86)/c.exe""#, &ALL)]
    #[case(r"\\host\my share\c.exe", r#"/"/host/my share/c.exe""#, &ALL)]
    #[case(r"C:\$bin\c.exe", "C:/'$bin/c.exe'", &[GitBash, PowerShell])]
    #[case(r"C:\“bin”\c.exe", "C:/'“bin”/c.exe'", &[GitBash, PowerShell])]
    fn a_windows_path_is_one_word_that_reads_back(
        #[case] path: &str,
        #[case] word: &str,
        #[case] shells: &[WindowsShell],
    ) {
        assert_eq!(quote_on_windows(path).as_deref(), Some(word));
        let command = format!("{word} hook");
        assert_eq!(split_on_windows(&command), [&with_slashes(path), "hook"]);
        assert_eq!(able_to_start(&command), shells);
    }

    #[test]
    fn a_windows_path_that_neither_quote_can_hold_is_refused() {
        assert_eq!(quote_on_windows(r"C:\$it's\c.exe"), None);
    }

    #[rstest]
    #[case::first_release("'C:/my bin/c.exe' hook", "C:/my bin/c.exe", &[GitBash])]
    #[case::first_release(r#""C:/it's/c.exe" hook"#, "C:/it's/c.exe", &[GitBash, Cmd])]
    #[case::by_hand(r#""C:\my bin\c.exe" hook"#, "C:/my bin/c.exe", &[GitBash, Cmd])]
    #[case::by_hand(r"C:\bin\c.exe hook", "C:/bin/c.exe", &[PowerShell, Cmd])]
    fn another_spelling_is_read_but_suits_only_some_shells(
        #[case] command: &str,
        #[case] program: &str,
        #[case] shells: &[WindowsShell],
    ) {
        assert_eq!(split_on_windows(command), [program, "hook"]);
        assert_eq!(able_to_start(command), shells);
    }
}
