//! Prints strings, lists and mappings as block YAML.
//!
//! Text is left bare only where YAML 1.1 and 1.2 both read it as that text, as
//! many tools still take `no` for false and `1.10` for a number.

use serde_json::Value;

const NOT_TEXT: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

pub fn yaml(value: &Value) -> String {
    let mut out = String::new();
    block(value, 0, &mut out);
    out
}

/// Prints `value` where the cursor is; its later lines get `indent`.
fn block(value: &Value, indent: usize, out: &mut String) {
    let margin = " ".repeat(indent);
    let margins = std::iter::once("").chain(std::iter::repeat(margin.as_str()));
    match value {
        Value::Object(fields) => {
            for ((key, value), margin) in fields.iter().zip(margins) {
                out.extend([margin, key, ":"]);
                if value.is_string() {
                    out.push(' ');
                } else {
                    out.extend(["\n", &" ".repeat(indent + 2)]);
                }
                block(value, indent + 2, out);
            }
        }
        Value::Array(items) => {
            for (item, margin) in items.iter().zip(margins) {
                out.extend([margin, "- "]);
                block(item, indent + 2, out);
            }
        }
        text => scalar(text.as_str().unwrap_or_default(), &margin, out),
    }
}

fn scalar(text: &str, margin: &str, out: &mut String) {
    let is_tidy = text.trim() == text && !text.contains(|c| c != '\n' && needs_escape(c));
    if is_tidy && text.contains('\n') && !text.contains(" \n") {
        out.push_str("|-");
        for line in text.split('\n') {
            out.extend(["\n", if line.is_empty() { "" } else { margin }, line]);
        }
    } else if is_tidy && is_bare(text) {
        out.push_str(text);
    } else {
        out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '\n' => out.push_str("\\n"),
                '\t' => out.push_str("\\t"),
                _ if needs_escape(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
                _ => out.push(c),
            }
        }
        out.push('"');
    }
    out.push('\n');
}

fn is_bare(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && !text.ends_with(':')
        && ![": ", " #", "\n"].iter().any(|mark| text.contains(mark))
        && !NOT_TEXT.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// What YAML forbids or takes for a line break, and what would reorder text on a terminal.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
