//! Secrets that a name gives away: `DB_PASSWORD=…`, `"token": "…"`, `Authorization: Bearer …`.
//!
//! Notes are full of talk about tokens and passwords, so the more a place looks
//! like prose or code, the more its value must look like a secret.

use std::ops::Range;

use super::words::NameClass;
use super::{Hit, run, words};

/// An unquoted value this long is masked unseen, which keeps the scan linear.
const LONG: usize = 256;
const SCHEMES: &[&str] = &[
    "bearer",
    "basic",
    "token",
    "bot",
    "apikey",
    "negotiate",
    "ntlm",
];

/// How surely the syntax says that a literal follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `NAME=value` or `--name=value`.
    Shell,
    /// `name=value`, which may be a keyword argument, or `name: value` at the start of a line.
    Field,
    /// `name = value`, or a colon within a sentence.
    Prose,
}

pub fn find(text: &str, hits: &mut Vec<Hit>) {
    let mut covered = 0;
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if at >= covered
            && let Some(hit) = assigned_at(text, at)
        {
            covered = hit.range.end;
            hits.push(hit);
        }
    }
    for (at, scheme) in text.match_indices("Bearer ") {
        let found = header_credential(text, at + scheme.len());
        hits.extend(found.filter(|hit| hit.range.len() >= 16));
    }
}

fn assigned_at(text: &str, at: usize) -> Option<Hit> {
    let left = text[..at].trim_end_matches([' ', '\t']);
    let left = left.trim_end_matches(['"', '\'', '\\', ']', '*', '`']);
    let lead = left.trim_end_matches(|c| words::is_identifier(c) || c == '-' || c == '.');
    let name = &left[lead.len()..];
    let operator = ["=>", ":=", "==", "::", "=", ":"]
        .into_iter()
        .find(|operator| text[at..].starts_with(operator))
        .filter(|operator| !name.is_empty() && !matches!(*operator, "==" | "::"))?;
    let after = &text[at + operator.len()..];
    let after = after.strip_prefix("** ").unwrap_or(after);
    let start = text.len() - after.trim_start_matches([' ', '\t']).len();

    if words::without(name, "authorization").is_some() {
        return authorization(text, start);
    }
    if operator == ":" && words::without(name, "cookie").is_some() {
        return cookies(text, start);
    }
    let class = words::classify(name)?;
    let tight = left.len() == at && start == at + 1;
    let shouted = !name.contains(char::is_lowercase);
    let indent = lead.trim_end_matches([' ', '\t', '-']);
    let setting = match operator {
        "=" if tight && (shouted || name.starts_with("--")) => Syntax::Shell,
        "=" if tight => Syntax::Field,
        // An empty `NAME=` is followed by other words, not by its value.
        "=" if left.len() == at && shouted => Syntax::Prose,
        ":" if (indent.is_empty() || indent.ends_with('\n')) && is_last_word(&text[start..]) => {
            Syntax::Field
        }
        // In `//x-access-token:abc@host`, the name is a URL's user.
        ":" if tight && lead.ends_with("//") => return None,
        _ => Syntax::Prose,
    };
    let stops = match lead.as_bytes().last() {
        Some(b'?' | b'&') => "&#",
        Some(b';') => ";",
        Some(b'(' | b',' | b'{') => ",",
        _ => "",
    };
    let range = block_scalar(text, start).or_else(|| value(text, start, class, setting, stops))?;
    Some(hit(range, class))
}

pub fn hit(range: Range<usize>, class: NameClass) -> Hit {
    let kind = match class {
        NameClass::Password => "password",
        NameClass::Token => "token or key",
    };
    Hit { range, kind }
}

/// Returns the value at `start` if it is a secret. An unquoted one also ends at any of `stops`.
pub fn value(
    text: &str,
    start: usize,
    class: NameClass,
    setting: Syntax,
    stops: &str,
) -> Option<Range<usize>> {
    let rest = &text[start..];
    if let Some(inside) = quoted(rest) {
        let value = &rest[inside.clone()];
        // Backticks hold code as often as they hold a literal.
        let secret = if rest.starts_with('`') {
            !value.contains(' ') && is_bare_secret(value, class, Syntax::Prose)
        } else {
            is_quoted_secret(value, class, setting)
        };
        return secret.then_some(start + inside.start..start + inside.end);
    }
    let rest = rest.strip_prefix(['"', '\'']).unwrap_or(rest);
    let start = text.len() - rest.len();
    let in_word = |c: char| !c.is_whitespace() && !"\"'`，。".contains(c) && !stops.contains(c);
    let word = &rest[..run(rest, in_word)];
    let value = word.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '\\']);
    let secret = word.len() >= LONG
        || (!words::is_placeholder(word.trim_end_matches(['.', ',', ';', ')']))
            && !words::is_code(word.trim_end_matches(['.', ',', ';']))
            && is_bare_secret(value, class, setting));
    secret.then_some(start..start + value.len())
}

/// Returns the inside of the string that opens `text` and closes on its line.
fn quoted(text: &str) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'", "`"]
        .into_iter()
        .find(|quote| text.starts_with(quote))?;
    let bytes = text.as_bytes();
    let mut at = quote.len();
    while !bytes.get(at..)?.starts_with(quote.as_bytes()) {
        match bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    Some(quote.len()..at)
}

fn is_quoted_secret(value: &str, class: NameClass, setting: Syntax) -> bool {
    // Outer blanks mean that the quote closed a string, as in `print("password:", name, "x")`.
    let between_strings = value.starts_with([' ', ',', ')']);
    if between_strings || is_talk(value) {
        return false;
    }
    match class {
        NameClass::Password => true,
        NameClass::Token if value.contains(' ') => false,
        NameClass::Token => value.len() >= 16 || is_bare_secret(value, class, setting),
    }
}

fn is_bare_secret(value: &str, class: NameClass, setting: Syntax) -> bool {
    if is_talk(value) || words::is_code(value) {
        return false;
    }
    let random = words::looks_random(value);
    // `password=db_password` passes a variable.
    let variable = !random && (value.contains('_') || words::classify(value).is_some());
    match (class, setting) {
        (NameClass::Password, Syntax::Shell) => value.len() >= 3,
        (NameClass::Password, Syntax::Field) => value.len() >= 4 && value.is_ascii() && !variable,
        (NameClass::Password, Syntax::Prose) => value.len() >= 6 && random,
        (NameClass::Token, Syntax::Shell) => value.len() >= if random { 6 } else { 12 },
        (NameClass::Token, Syntax::Field) if random => value.len() >= 6,
        (NameClass::Token, Syntax::Field) => value.len() >= 20 && value.is_ascii() && !variable,
        (NameClass::Token, Syntax::Prose) => value.len() >= 10 && random,
    }
}

fn is_talk(value: &str) -> bool {
    words::is_placeholder(value) || words::is_vocabulary(value) || words::is_path(value)
}

/// Whether one short word is all that is left of the line, a comment aside.
fn is_last_word(rest: &str) -> bool {
    let rest = &rest[..rest.floor_char_boundary(LONG)];
    let (word, after) = rest.split_at(run(rest, |c| !c.is_whitespace()));
    let after = after.trim_start_matches([' ', '\t', '\r']);
    !word.ends_with([',', ';', '.']) && (after.is_empty() || after.starts_with(['\n', '#']))
}

/// Returns the first line of a YAML `|` or `>` value, if that line is one word.
fn block_scalar(text: &str, start: usize) -> Option<Range<usize>> {
    let header = text[start..].strip_prefix(['|', '>'])?;
    let line = header
        .trim_start_matches(['-', '+', '\r'])
        .strip_prefix("\n ")?;
    let line = line.trim_start_matches(' ');
    let word = &line[..run(line, |c| !c.is_whitespace())];
    let start = text.len() - line.len();
    (is_last_word(line) && !is_talk(word)).then_some(start..start + word.len())
}

fn authorization(text: &str, start: usize) -> Option<Hit> {
    let rest = text[start..].trim_start_matches(['"', '\'', '\\', '`']);
    let (scheme, after) = rest.split_at(run(rest, |c| c.is_ascii_alphabetic()));
    if after.starts_with(' ') && SCHEMES.iter().any(|s| s.eq_ignore_ascii_case(scheme)) {
        header_credential(text, text.len() - after.trim_start_matches(' ').len())
    } else {
        header_credential(text, text.len() - rest.len()).filter(|hit| hit.range.len() >= 16)
    }
}

fn header_credential(text: &str, start: usize) -> Option<Hit> {
    let rest = &text[start..];
    let word = &rest[..run(rest, |c| words::is_identifier(c) || "-.~+/=:|".contains(c))];
    let value = word.trim_end_matches(['.', ':']);
    let opaque = words::looks_random(value)
        || (value.len() >= 20 && value.bytes().all(|b| b.is_ascii_alphabetic()));
    let is_call = rest[word.len()..].starts_with('(');
    let secret = word.len() >= LONG || (value.len() >= 6 && opaque && !is_call && !is_talk(value));
    secret.then_some(Hit {
        range: start..start + value.len(),
        kind: "Authorization header",
    })
}

/// Masks a `Cookie` header from its first value on, as any of them may be a session.
fn cookies(text: &str, start: usize) -> Option<Hit> {
    let rest = &text[start..];
    let name = run(rest, |c| words::is_identifier(c) || c == '-' || c == '.');
    let values = rest[name..].strip_prefix('=')?;
    let values = values[..run(values, |c| !"\r\n\"'`".contains(c))].trim_end();
    let start = start + name + 1;
    let secret = values.len() >= LONG
        || values
            .split([';', '=', ' '])
            .any(|v| v.len() >= 12 && words::looks_random(v));
    secret.then_some(Hit {
        range: start..start + values.len(),
        kind: "cookie",
    })
}
