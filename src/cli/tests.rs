//! Keeps the examples in `--help` from going stale.

use clap::{Command, CommandFactory, Parser};

use super::Cli;

/// Returns the arguments of each example in `help`, without any redirection.
fn examples(help: &str) -> Vec<Vec<String>> {
    let joined = help.replace("\\\n", "");
    let lines = joined.lines().skip(1).map(|line| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is open in: {line}"));
        let is_argument = |word: &String| word != "<" && word != ">";
        words
            .into_iter()
            .take_while(is_argument)
            .collect::<Vec<_>>()
    });
    // A comment or a blank line has no words.
    lines.filter(|words| !words.is_empty()).collect()
}

/// `name` is the words that call `command`, from `ckpt-issue` on.
fn check_examples(command: &Command, name: &[&str]) {
    let help = command.get_after_help().map(ToString::to_string);
    let help = help.unwrap_or_default().replace("\r\n", "\n");
    for line in help.lines() {
        // On a terminal of 80 columns, clap would wrap a longer one, and it could not be pasted.
        assert!(line.chars().count() <= 80, "too long: {line}");
    }
    let examples = examples(&help);
    assert!(!examples.is_empty(), "{name:?} has no example");
    for words in examples {
        assert_eq!(words[..name.len()], *name, "is about another command");
        if let Err(error) = Cli::try_parse_from(&words) {
            panic!("{words:?}: {error}");
        }
    }
    for below in command.get_subcommands() {
        check_examples(below, &[name, &[below.get_name()]].concat());
    }
}

#[test]
fn every_command_has_examples_that_parse() {
    check_examples(&Cli::command(), &["ckpt-issue"]);
}
