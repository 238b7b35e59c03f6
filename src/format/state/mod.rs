//! A checkpoint's notes as YAML or JSON state, which other tools read and write too.
//!
//! Both syntaxes are parsed into one [`tree::Node`] of untyped text, so `no` and
//! `1.10` stay as typed, and one reader and one writer serve both.

mod emit;
pub mod front_matter;
mod json;
mod read;
mod record;
mod schema;
#[cfg(test)]
mod tests;
mod tree;
mod write;
mod yaml;
mod yaml_gaps;

use std::path::Path;

use crate::error::{Error, Kind, Result};
use crate::format::input::{FileNotes, Filing};
use crate::model::Section;
use crate::text::pasted;

pub use write::State;

/// What a code fence around state may call it.
const LANGUAGES: [&str; 4] = ["", "yaml", "yml", "json"];

/// The syntax of a state file. Where it is optional, `None` is markdown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum StateFormat {
    Yaml,
    Json,
}

impl StateFormat {
    /// Goes by the extension alone.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" => Some(Self::Json),
            _ => None,
        }
    }

    /// Goes by the extension, or by the text where that says nothing, as on stdin.
    pub fn of_input(path: &Path, text: &str) -> Option<Self> {
        let is_markdown = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("md"));
        if is_markdown {
            return None;
        }
        Self::of_path(path).or_else(|| Self::of_text(text))
    }

    fn of_text(text: &str) -> Option<Self> {
        let inside = pasted::unfence(text, &LANGUAGES);
        let text = inside.as_deref().unwrap_or(text);
        if let Some(rest) = text.trim_start().strip_prefix('{') {
            return rest
                .trim_start()
                .starts_with(['"', '}'])
                .then_some(Self::Json);
        }
        // To YAML a heading is a comment, so one of ours settles it.
        let is_heading = |line: &str| line.starts_with("##") && Section::named(line).is_some();
        let is_trivia = |line: &&str| {
            line.trim().is_empty() || line.starts_with(['#', '%']) || line.starts_with("---")
        };
        let (key, _) = text
            .lines()
            .find(|line| !is_trivia(line))?
            .split_once(':')?;
        let known = schema::top_level().any(|known| known == key.trim_matches(['"', '\'']));
        (known && !text.lines().any(is_heading)).then_some(Self::Yaml)
    }

    /// Reads state into notes. `name` is what messages call the input.
    pub fn read(self, text: &str, name: &str) -> Result<FileNotes> {
        let inside = pasted::unfence(text, &LANGUAGES);
        let text = inside.as_deref().unwrap_or(text);
        let attempt = |text: &str| {
            let mut filing = Filing::default();
            let root = match self {
                Self::Yaml => yaml::parse(text, &mut filing)?,
                Self::Json => json::parse(text)?,
            };
            read::notes(&root, filing)
        };
        // A no-break space may be meant, so it is replaced only if the file reads badly with it.
        let mut outcome = attempt(text);
        let reads_well = outcome.as_ref().is_ok_and(|filing| !filing.has_trouble());
        if !reads_well && text.contains('\u{a0}') {
            outcome = attempt(&pasted::respace(text));
        }
        let filing = outcome.map_err(|fault| {
            let message = format!("{name}, line {}: {}", fault.line, fault.message);
            Error::new(Kind::Usage, message, fault.hint)
        })?;
        Ok(filing.finish(name))
    }

    pub fn write(self, state: &State) -> String {
        match self {
            Self::Yaml => emit::yaml(&state.to_value()),
            Self::Json => format!("{:#}\n", state.to_value()),
        }
    }
}

/// Why a file cannot be read, and where.
#[derive(Debug)]
struct Fault {
    line: usize,
    message: String,
    hint: &'static str,
}

impl Fault {
    fn new(line: usize, message: impl Into<String>, hint: &'static str) -> Self {
        Self {
            line,
            message: message.into(),
            hint,
        }
    }
}
