//! Passwords that only a command or a call gives away: `mysql -p…`, `login("name", "…")`.

use super::judge::Certainty;
use super::name::NameClass;
use super::value::Slot;
use super::{Hit, named, prefix_length};

/// Flags that take a password in one program and something harmless in most others.
const FLAGS: &[(&str, &[&str])] = &[
    ("mysql", &[" -p"]),
    ("mariadb", &[" -p"]),
    ("mongo", &[" -p "]),
    ("sqlcmd", &[" -P "]),
    ("sshpass", &[" -p "]),
    (" login ", &[" -p "]),
    ("redis-cli", &[" -a "]),
    ("ldap", &[" -w "]),
    ("curl", &[" -u ", " --user "]),
    ("IDENTIFIED", &[" BY "]),
];

/// Calls whose last argument is a password, when they have several.
const CALLS: &[&str] = &["login(", "authenticate(", "getConnection("];

pub fn find(text: &str, hits: &mut Vec<Hit>) {
    after_flags(text, hits);
    in_calls(text, hits);
    piped_in(text, hits);
}

fn in_calls(text: &str, hits: &mut Vec<Hit>) {
    for call in CALLS {
        for (at, _) in text.match_indices(call) {
            let start = at + call.len();
            let arguments =
                &text[start..][..prefix_length(&text[start..], |c| !"()\n".contains(c))];
            if let Some((_, last)) = arguments.rsplit_once(", ") {
                let slot = Slot::string(start + arguments.len() - last.len(), Certainty::Possible);
                hits.extend(named::hit_in(text, slot, NameClass::Password));
            }
        }
    }
}

/// `echo … | docker login --password-stdin`.
fn piped_in(text: &str, hits: &mut Vec<Hit>) {
    let mut seen = 0;
    for (at, _) in text.match_indices("--password-stdin") {
        if let Some((_, piped)) = text[seen..at].rsplit_once("echo ")
            && !piped.contains('\n')
        {
            let start = at - piped.trim_start_matches("-n ").len();
            let slot = Slot::new(start, Certainty::Sure, Certainty::Sure);
            hits.extend(named::hit_in(&text[..at], slot, NameClass::Password));
        }
        seen = at;
    }
}

fn after_flags(text: &str, hits: &mut Vec<Hit>) {
    for (program, flags) in FLAGS {
        let mut seen = 0;
        for (at, _) in text.match_indices(program) {
            if at < seen {
                continue;
            }
            seen = at + command_length(&text[at..]);
            let start = flags
                .iter()
                .find_map(|flag| Some(at + text[at..seen].find(flag)? + flag.len()));
            hits.extend(start.and_then(|start| password(text, start, program)));
        }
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
        let user = prefix_length(rest, |c| c != ':' && !c.is_whitespace());
        start = text.len() - rest[user..].strip_prefix(':')?.len();
    } else if rest[prefix_length(rest, |c| c.is_ascii_digit() || c == '.')..].starts_with(':') {
        // `docker run --name mongo -p 27017:27017` maps a port.
        return None;
    }
    let slot = Slot::new(start, Certainty::Sure, Certainty::Sure);
    named::hit_in(text, slot, NameClass::Password)
}
