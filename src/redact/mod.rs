//! Masks secrets and this machine's paths before text is written anywhere.
//!
//! The built-in detectors are single passes over the bytes rather than regular
//! expressions: compiling those would cost more than the rest of a save. Only
//! the user's own `redact.patterns` are compiled.

mod command;
mod files;
mod form;
mod harmless;
mod header;
mod judge;
mod name;
mod named;
mod paths;
mod redacted;
mod separator;
mod shapes;
mod table;
#[cfg(test)]
mod tests;
mod value;
mod words;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Kind, Result};
use paths::Paths;

pub use redacted::{Redacted, Texts};

/// The text that replaces a secret. A bare word means nothing to markdown, YAML or a shell.
pub const MASK: &str = "REDACTED";

/// Whether a key of structured data promises secrets, whatever their shape: `password`, `api_keys`.
pub fn names_secrets(key: &str) -> bool {
    let is_sure =
        |key| name::classify(key).is_some_and(|class| class != name::NameClass::MaybeToken);
    is_sure(key) || key.strip_suffix('s').is_some_and(is_sure)
}

/// Masking can expose a boundary that completes another match, so it repeats, this often at most.
const MAX_PASSES: usize = 8;

/// A text with its secrets masked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Masked<'a> {
    pub text: Cow<'a, str>,
    /// How many secrets were masked. Shortened paths do not count.
    pub secrets: usize,
}

/// Where a secret is, without its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Secret {
    /// A noun phrase such as "GitHub token".
    pub kind: &'static str,
    /// Counted from 1.
    pub line: usize,
}

/// The bytes that a detector wants masked.
struct Hit {
    range: Range<usize>,
    kind: &'static str,
}

/// Finds and masks secrets. It holds some, so it has no `Debug`.
pub struct Redactor {
    patterns: Vec<String>,
    /// Compiling can take longer than a whole command, so it waits until there is text to mask.
    compiled: OnceLock<Vec<Result<Regex>>>,
    /// The values of secret-looking environment variables.
    known: Vec<String>,
    paths: Paths,
}

impl Redactor {
    /// A pattern that does not compile is left out, and [`check`](Self::check) reports it.
    pub fn new<'a>(
        patterns: &[String],
        variables: impl IntoIterator<Item = (&'a str, &'a str)>,
        root: &Path,
        home: Option<&Path>,
    ) -> Self {
        let known = variables
            .into_iter()
            .filter(|(name, value)| judge::is_secret_variable(name, value.trim()))
            .map(|(_, value)| value.trim().to_owned());
        Self {
            patterns: patterns.to_vec(),
            compiled: OnceLock::new(),
            known: known.collect(),
            paths: Paths::new(root, home),
        }
    }

    /// Fails if a pattern was left out. The rest is good enough for showing text to its
    /// reader, but not for storing or posting it.
    pub fn check(&self) -> Result<&Self> {
        let fault = self
            .compiled()
            .iter()
            .find_map(|pattern| pattern.as_ref().err());
        fault.map_or(Ok(self), |fault| Err(fault.clone()))
    }

    fn compiled(&self) -> &[Result<Regex>] {
        self.compiled.get_or_init(|| {
            self.patterns
                .iter()
                .map(|pattern| compile(pattern))
                .collect()
        })
    }

    /// Masks each text of `value`, and returns how many secrets it held.
    pub fn mask_all(&self, value: &mut impl Texts) -> usize {
        let mask = |text: &mut String| {
            let masked = self.mask(text);
            let secrets = masked.secrets;
            if let Cow::Owned(masked) = masked.text {
                *text = masked;
            }
            secrets
        };
        value.texts_mut().map(mask).sum()
    }

    /// Masks secrets and shortens paths. Masking the result again changes nothing.
    pub fn mask<'a>(&self, text: &'a str) -> Masked<'a> {
        let mut text = Cow::Borrowed(text);
        let mut secrets = 0;
        for _ in 0..MAX_PASSES {
            let hits = self.hits(&text);
            if !hits.is_empty() {
                secrets += hits.len();
                text = Cow::Owned(replace_with_masks(&text, &hits));
            }
            match self.paths.shorten(&text) {
                Some(shorter) => text = Cow::Owned(shorter),
                None if hits.is_empty() => break,
                None => {}
            }
        }
        Masked { text, secrets }
    }

    /// Lists the secrets that [`mask`](Self::mask) would mask, in order.
    pub fn find_secrets(&self, text: &str) -> Vec<Secret> {
        located(text, self.hits(text))
    }

    /// Returns disjoint hits in order. Where two start together, the earlier detector names it.
    fn hits(&self, text: &str) -> Vec<Hit> {
        let mut hits = Vec::new();
        shapes::find(text, &mut hits);
        named::find(text, &mut hits);
        table::find(text, &mut hits);
        command::find(text, &mut hits);
        self.with_own_hits(text, hits)
    }

    /// Adds the user's own secrets and patterns to `hits`, and puts all in order.
    fn with_own_hits(&self, text: &str, mut hits: Vec<Hit>) -> Vec<Hit> {
        for value in &self.known {
            hits.extend(text.match_indices(value).map(|(start, _)| Hit {
                range: start..start + value.len(),
                kind: "secret from the environment",
            }));
        }
        for pattern in self.compiled().iter().flatten() {
            hits.extend(pattern.find_iter(text).map(|found| Hit {
                range: found.range(),
                kind: "match of redact.patterns",
            }));
        }
        if hits.is_empty() {
            return hits;
        }
        outside_masks(text, merge(hits))
    }
}

fn located(text: &str, hits: Vec<Hit>) -> Vec<Secret> {
    let (mut line, mut counted) = (1, 0);
    let locate = |Hit { range, kind }| {
        line += text[counted..range.start].matches('\n').count();
        counted = range.start;
        Secret { kind, line }
    };
    hits.into_iter().map(locate).collect()
}

fn compile(pattern: &str) -> Result<Regex> {
    let built = RegexBuilder::new(pattern).multi_line(true).build();
    built.map_err(|fault| {
        if matches!(fault, regex::Error::CompiledTooBig(_)) {
            return Error::new(
                Kind::Config,
                "an entry of `redact.patterns` is too large to compile",
                r"write `[A-Za-z0-9_]` in place of `\w`, which matches every script, or use a smaller count",
            );
        }
        // The full report quotes the pattern, which may be the secret itself.
        let report = fault.to_string();
        let cause = report.lines().last().unwrap_or_default();
        Error::new(
            Kind::Config,
            format!(
                "an entry of `redact.patterns` is not a regular expression: {}",
                cause.trim_start_matches("error: ")
            ),
            "correct it in the config; put a backslash before punctuation to match it as it is",
        )
    })
}

fn merge(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_key(|hit| hit.range.start);
    hits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    hits
}

/// Cuts the masks that `text` already has out of `hits`, so that no detector fires on one.
fn outside_masks(text: &str, hits: Vec<Hit>) -> Vec<Hit> {
    let masks: Vec<usize> = text.match_indices(MASK).map(|(at, _)| at).collect();
    let mut pieces = Vec::new();
    for Hit { range, kind } in hits {
        let mut keep = |range: Range<usize>| {
            if !range.is_empty() {
                pieces.push(Hit { range, kind });
            }
        };
        let first = masks.partition_point(|at| at + MASK.len() <= range.start);
        let mut start = range.start;
        for &at in masks[first..].iter().take_while(|&&at| at < range.end) {
            keep(start..at);
            start = at + MASK.len();
        }
        keep(start..range.end);
    }
    pieces
}

fn replace_with_masks(text: &str, hits: &[Hit]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for hit in hits {
        masked.push_str(&text[copied..hit.range.start]);
        masked.push_str(MASK);
        copied = hit.range.end;
    }
    masked + &text[copied..]
}

/// Returns the length in bytes of the longest prefix whose characters all `fit`.
fn prefix_length(text: &str, fit: impl Fn(char) -> bool) -> usize {
    text.find(|c| !fit(c)).unwrap_or(text.len())
}
