//! The rules that let a client run the skills' commands without a prompt.

use super::program::{NAME, Program};
use super::shell;

/// The subcommands that the skills run. `init` and `auth` are for the user to approve.
const ALLOWED: [&str; 2] = ["save", "recall"];

/// Where a client's settings list what needs no prompt, and how a rule is spelled there.
#[derive(Debug)]
pub struct PermissionRules {
    /// The two keys that lead to the list.
    pub list: [&'static str; 2],
    /// The text before the command in a rule.
    pub command_prefix: &'static str,
    /// The text after it.
    pub command_suffix: &'static str,
    /// The rules that let the model load the skills without a prompt.
    pub skill_rules: &'static [&'static str],
}

impl PermissionRules {
    /// Returns the rules that the list should hold.
    pub(super) fn wanted(&self, program: &Program) -> Vec<String> {
        let (prefix, suffix) = (self.command_prefix, self.command_suffix);
        let mut spellings = vec![NAME];
        if !program.on_path {
            spellings.push(&program.quoted);
        }
        let commands = spellings.into_iter().flat_map(|program| {
            ALLOWED.map(|command| format!("{prefix}{program} {command}{suffix}"))
        });
        commands
            .chain(self.skill_rules.iter().map(|&rule| rule.to_owned()))
            .collect()
    }

    /// Whether we wrote `rule`, for this copy of the program or another.
    pub(super) fn is_ours(&self, rule: &str, program: &Program) -> bool {
        let command = rule
            .strip_prefix(self.command_prefix)
            .and_then(|rest| rest.strip_suffix(self.command_suffix));
        let words = command.map(shell::split).unwrap_or_default();
        self.skill_rules.contains(&rule)
            || matches!(&words[..], [name, command] if program.is_named(name) && ALLOWED.contains(&command.as_str()))
    }
}
