//! The plugin, for a client that runs JavaScript in place of hook commands.
//!
//! It names the program in one line, which the installer fills in and `doctor` reads back.

use serde_json::Value;

use super::program::NAME;
use super::seal;

const DECLARATION: &str = "const PROGRAM = ";

fn line(program: &str) -> String {
    format!("{DECLARATION}{};", Value::from(program))
}

/// Returns the sealed plugin that runs `program`.
pub fn render(source: &str, program: &str) -> String {
    seal::with_comment("//", &source.replacen(&line(NAME), &line(program), 1))
}

/// Returns the program that an installed plugin runs.
pub fn program(installed: &str) -> Option<String> {
    let mut lines = installed.lines();
    let literal = lines.find_map(|line| line.strip_prefix(DECLARATION)?.strip_suffix(';'))?;
    serde_json::from_str(literal).ok()
}
