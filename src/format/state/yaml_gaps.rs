//! Warns of words that YAML takes for syntax, where their writer may have meant text.
//!
//! The parser reports values only. So this reads the gaps between them, which hold the comments and
//! the anchors.

use std::collections::HashSet;

use saphyr_parser::Span;

use super::yaml::KEPT_HASH;
use crate::format::input::{Filing, WarningKind, quoted};
use crate::redact::names_secrets;

pub struct Gaps<'a> {
    filing: &'a mut Filing,
    /// The source after the last value, and its place: in characters, and as a line.
    rest: &'a str,
    index: usize,
    line: usize,
    /// Whether that value had no quotes, so that a `#` ends it.
    is_after_plain: bool,
    /// The last line that has a key which promises secrets. A warning about it quotes nothing.
    secret_line: usize,
    /// Each with its line, and whether it may be a secret.
    anchors: Vec<(usize, &'a str, bool)>,
    aliases: HashSet<&'a str>,
}

impl<'a> Gaps<'a> {
    pub fn new(source: &'a str, filing: &'a mut Filing) -> Self {
        Self {
            filing,
            rest: source,
            index: 0,
            line: 1,
            is_after_plain: false,
            secret_line: 0,
            anchors: Vec::new(),
            aliases: HashSet::new(),
        }
    }

    /// Reads up to the next value, and skips it.
    pub fn pass(&mut self, value: Span, is_plain: bool) {
        let gap = self.advance(value.start.index());
        self.read(gap);
        let source = self.advance(value.end.index());
        // The span of a value starts at its anchor.
        let anchor = source
            .strip_prefix('&')
            .and_then(|rest| rest.split_whitespace().next());
        self.anchors
            .extend(anchor.map(|name| (self.line, name, self.line == self.secret_line)));
        if source.len() < 80 && names_secrets(source.trim_matches(['"', '\''])) {
            self.secret_line = self.line;
        }
        self.line += source.matches('\n').count();
        self.is_after_plain = is_plain;
    }

    pub fn finish(mut self) {
        self.read(self.rest);
        for (line, name, is_secret) in self.anchors {
            if !self.aliases.contains(name) {
                self.filing.warn(WarningKind::LeftOut, line, || {
                    left_out(&format!("&{name}"), "an anchor", is_secret)
                });
            }
        }
    }

    fn advance(&mut self, index: usize) -> &'a str {
        let count = index.saturating_sub(self.index);
        let length = self.rest.chars().take(count).map(char::len_utf8).sum();
        let passed;
        (passed, self.rest) = self.rest.split_at(length);
        self.index += count;
        passed
    }

    fn read(&mut self, gap: &'a str) {
        for (number, text) in gap.split('\n').enumerate() {
            self.line += usize::from(number > 0);
            let (syntax, comment) = text.split_at(text.find('#').unwrap_or(text.len()));
            for word in syntax.split([' ', '\t', ',', '[', ']', '{', '}']) {
                self.anchors.extend(
                    word.strip_prefix('&')
                        .map(|name| (self.line, name, self.line == self.secret_line)),
                );
                self.aliases.extend(word.strip_prefix('*'));
            }
            let cuts_value = number == 0 && self.is_after_plain && syntax.trim().is_empty();
            // As in `- #fff is too pale`.
            let is_whole_value = syntax.trim() == "-"
                || (syntax.trim_end().ends_with(':') && !comment.starts_with("# "));
            if (cuts_value || is_whole_value) && comment.contains(char::is_alphanumeric) {
                self.filing.warn(WarningKind::LeftOut, self.line, || {
                    left_out(comment, "a comment", self.line == self.secret_line)
                });
            }
        }
    }
}

fn left_out(text: &str, what: &str, is_secret: bool) -> String {
    let text = if is_secret {
        "part of the value".to_owned()
    } else {
        quoted(&text.replace(KEPT_HASH, "#"))
    };
    format!(
        "{text} is left out, as YAML reads it as {what}; to keep it, put the whole value in quotes"
    )
}
