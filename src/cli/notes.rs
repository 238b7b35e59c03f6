//! The flags that carry notes.

use std::path::PathBuf;

use clap::{Args, Command, CommandFactory, ValueEnum};

use super::{Cli, input};
use crate::error::{Error, Kind, Result};
use crate::model::Section;
use crate::ops::Notes;
use crate::system::env::Env;

#[derive(Debug, Args)]
pub struct NoteFlags {
    /// What to do next; it becomes the first of the next steps
    message: Vec<String>,
    /// A next step; repeat the flag for more; replaces the earlier list
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next: Vec<String>,
    /// Something finished; replaces the earlier list
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    done: Vec<String>,
    /// A fact to remember; adds to the earlier ones
    #[arg(
        long,
        visible_alias = "notes",
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    context: Vec<String>,
    /// An order that always applies, such as "never push"; stays until it is dropped
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    rule: Vec<String>,
    /// Remove the note or comment that has these words, because it is no longer true
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    drop: Vec<String>,
    /// A decision; adds to the earlier ones
    #[arg(long, value_name = "WHAT: WHY", allow_hyphen_values = true)]
    decision: Vec<String>,
    /// An approach that did not work; adds to the earlier ones
    #[arg(long, value_name = "WHAT: WHY", allow_hyphen_values = true)]
    failed: Vec<String>,
    /// Something that cannot go on for now; replaces the earlier list
    #[arg(long, value_name = "WHAT: WHY", allow_hyphen_values = true)]
    blocked: Vec<String>,
    /// An open question; replaces the earlier list
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    question: Vec<String>,
    /// A changed file; replaces only the entry for that path
    #[arg(long, value_name = "PATH: SUMMARY")]
    file: Vec<String>,
    /// A file to read first on resuming; replaces the earlier list
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// The step that is half done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    current: Option<String>,
    /// A plan in markdown; the checkpoint counts its ticked boxes and shows the next ones
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The phase of the plan that the work is in
    #[arg(long, value_name = "TEXT")]
    phase: Option<String>,
    /// The phase of test-driven development; each return to RED counts a cycle
    #[arg(long, value_name = "PHASE", ignore_case = true)]
    tdd_phase: Option<TddPhase>,
    /// Empty a section first. Give its flag's name (`blocked`) or its heading; `progress`; `other` for the sections that people added; or `code` to forget code that was never handed over
    #[arg(long, value_name = "SECTION")]
    clear: Vec<String>,
    /// The title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// The first paragraph: what and why, in 1 to 3 sentences
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// Read notes from markdown, YAML or JSON; `-` is stdin
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
enum TddPhase {
    Red,
    Green,
    Refactor,
}

impl NoteFlags {
    /// Checks the flags, and reads the files that they name.
    pub fn read(&self, env: &Env) -> Result<Notes> {
        let mut items = Vec::new();
        if !self.message.is_empty() {
            items.push((
                Section::Next,
                flag_text("MESSAGE", &self.message.join(" "))?,
            ));
        }
        let lists = [
            ("--next", Section::Next, &self.next),
            ("--done", Section::Done, &self.done),
            ("--context", Section::Context, &self.context),
            ("--rule", Section::Rules, &self.rule),
            ("--decision", Section::Decisions, &self.decision),
            ("--failed", Section::Failed, &self.failed),
            ("--blocked", Section::Blocked, &self.blocked),
            ("--question", Section::Questions, &self.question),
            ("--file", Section::Files, &self.file),
            ("--read", Section::Read, &self.read),
        ];
        for (flag, section, list) in lists {
            for item in list {
                items.push((section, flag_text(flag, item)?));
            }
        }
        let text = |flag, text: &Option<String>| {
            text.as_ref().map(|text| flag_text(flag, text)).transpose()
        };
        let file =
            |path: &Option<PathBuf>| path.as_ref().map(|path| input::read(env, path)).transpose();
        let tdd_phase = self.tdd_phase.and_then(|phase| phase.to_possible_value());
        Ok(Notes {
            items,
            current: text("--current", &self.current)?,
            phase: text("--phase", &self.phase)?,
            plan: file(&self.plan)?,
            tdd_phase: tdd_phase.map(|phase| phase.get_name().to_owned()),
            clear: self.clear.clone(),
            drops: self
                .drop
                .iter()
                .map(|words| flag_text("--drop", words))
                .collect::<Result<_>>()?,
            title: text("--title", &self.title)?,
            summary: text("--summary", &self.summary)?,
            from: file(&self.from)?,
        })
    }
}

/// Returns a flag's text without its outer blanks, or says that it has none.
fn flag_text(flag: &str, text: &str) -> Result<String> {
    match text.trim() {
        "" => Err(Error::new(
            Kind::Usage,
            format!("{flag} is empty"),
            "give it some text, or use `--clear SECTION` to empty a section",
        )),
        // Notes may start with a hyphen, so a flag with no value takes the next flag for one.
        text if is_flag(text) => Err(Error::new(
            Kind::Usage,
            format!("{flag} is followed by `{text}`, not by its text"),
            "give it some text; put a flag's name in backticks if that is the note",
        )),
        text => Ok(text.to_owned()),
    }
}

/// Whether `text` is one of `save`'s long flags, or a global one.
fn is_flag(text: &str) -> bool {
    // `build` adds clap's own `--help`, which is allowed as a note.
    let Some(name) = text.strip_prefix("--").filter(|name| *name != "help") else {
        return false;
    };
    let mut cli = Cli::command();
    cli.build();
    cli.find_subcommand("save")
        .into_iter()
        .flat_map(Command::get_arguments)
        .any(|argument| argument.get_long() == Some(name))
}
