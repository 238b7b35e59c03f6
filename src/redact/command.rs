//! Secrets passed as a command's next argument: `--password …`, `curl -u name:…`, `mysql -p…`.

use super::assignment::Syntax;
use super::words::NameClass;
use super::{Hit, assignment, run, words};

/// Flags that take a password in one program and something harmless in most others.
const FLAGS: &[(&str, &str)] = &[
    ("mysql", " -p"),
    ("mariadb", " -p"),
    ("sshpass", " -p "),
    ("docker login", " -p "),
    ("redis-cli", " -a "),
    ("curl", " -u "),
    ("curl", " --user "),
];

pub fn find(text: &str, hits: &mut Vec<Hit>) {
    long_flags(text, hits);
    for (program, flag) in FLAGS {
        let mut seen = 0;
        for (at, _) in text.match_indices(program) {
            if at >= seen {
                seen = at + command_length(&text[at..]);
                let found = text[at..seen].find(flag);
                hits.extend(found.and_then(|to| password(text, at + to + flag.len(), program)));
            }
        }
    }
}

fn long_flags(text: &str, hits: &mut Vec<Hit>) {
    let mut seen = 0;
    for (at, _) in text.match_indices("--") {
        if at < seen {
            continue;
        }
        seen = at + run(&text[at..], |c| words::is_identifier(c) || c == '-');
        let Some(class) = words::classify(&text[at..seen]) else {
            continue;
        };
        let argument = text[seen..].trim_start_matches(' ');
        let start = text.len() - argument.len();
        if start == seen || argument.starts_with('-') {
            continue;
        }
        // If more words follow the argument, this is probably a sentence about the flag.
        let after = &argument[run(argument, |c| !c.is_whitespace() && c != '`')..];
        let ends = after.is_empty() || after.starts_with(['\n', '`']) || after.starts_with(" -");
        let setting = if ends { Syntax::Field } else { Syntax::Prose };
        let found = assignment::value(text, start, class, setting, "");
        hits.extend(found.map(|range| assignment::hit(range, class)));
    }
}

/// Measures up to the end of a command, through continued lines.
fn command_length(text: &str) -> usize {
    let mut ends = text.match_indices(['\n', '`', '|']).map(|(at, _)| at);
    ends.find(|&at| !text[..at].ends_with('\\'))
        .unwrap_or(text.len())
}

fn password(text: &str, mut start: usize, program: &str) -> Option<Hit> {
    let rest = &text[start..];
    if program == "curl" {
        let user = run(rest, |c| c != ':' && !c.is_whitespace());
        start = text.len() - rest[user..].strip_prefix(':')?.len();
    }
    let range = assignment::value(text, start, NameClass::Password, Syntax::Shell, "")?;
    Some(assignment::hit(range, NameClass::Password))
}
