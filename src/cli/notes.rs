//! The flags that carry notes, and how they become a delta.

use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, ValueEnum};

use super::Cli;
use super::app::App;
use crate::error::{Error, Kind, Result};
use crate::format::state::StateFormat;
use crate::format::{body, parse_notes, plan};
use crate::model::{Delta, Section, progress};
use crate::text::{MAX_INPUT, read_input};

#[derive(Debug, Args)]
pub struct Notes {
    /// The first next step
    message: Vec<String>,
    /// A next step; replaces the earlier ones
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
    /// A decision; adds to the earlier ones
    #[arg(long, value_name = "WHAT: WHY", allow_hyphen_values = true)]
    decision: Vec<String>,
    /// An approach that did not work; adds to the earlier ones
    #[arg(long, value_name = "WHAT: WHY", allow_hyphen_values = true)]
    failed: Vec<String>,
    /// Something blocked; replaces the earlier list
    #[arg(long, value_name = "WHAT: WHY", allow_hyphen_values = true)]
    blocked: Vec<String>,
    /// An open question; replaces the earlier ones
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    question: Vec<String>,
    /// A changed file; replaces only the entry for that path
    #[arg(long, value_name = "PATH: SUMMARY")]
    file: Vec<String>,
    /// A file to read first on resuming; replaces the earlier list
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// The step in hand
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    current: Option<String>,
    /// A markdown plan, for its front matter and boxes
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The phase of the plan
    #[arg(long, value_name = "TEXT")]
    phase: Option<String>,
    /// The phase of the TDD cycle; each return to RED counts a cycle
    #[arg(long, value_name = "PHASE", ignore_case = true)]
    tdd_phase: Option<TddPhase>,
    /// Empty a section first: a flag's name, a heading, `progress`, or `other` for people's own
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

impl Notes {
    /// Checks the flags and reads the files that they name. Nothing is redacted yet.
    pub fn delta(&self, app: &App) -> Result<Delta> {
        let mut delta = Delta::default();
        let message = Vec::from_iter((!self.message.is_empty()).then(|| self.message.join(" ")));
        let lists = [
            ("MESSAGE", Section::Next, &message),
            ("--next", Section::Next, &self.next),
            ("--done", Section::Done, &self.done),
            ("--context", Section::Context, &self.context),
            ("--decision", Section::Decisions, &self.decision),
            ("--failed", Section::Failed, &self.failed),
            ("--blocked", Section::Blocked, &self.blocked),
            ("--question", Section::Questions, &self.question),
            ("--file", Section::Files, &self.file),
            ("--read", Section::Read, &self.read),
        ];
        for (flag, section, items) in lists {
            for item in items {
                let item = filled(flag, item)?;
                match section {
                    Section::Files | Section::Read => delta.push(section, &from_root(app, item)),
                    _ => delta.push(section, item),
                }
            }
        }
        for item in self.progress(app)? {
            delta.push(Section::Progress, &item);
        }
        for name in &self.clear {
            clear(&mut delta, name)?;
        }
        let text = |flag, text: &Option<String>| {
            text.as_ref()
                .map(|text| filled(flag, text).map(str::to_owned))
                .transpose()
        };
        delta.title = text("--title", &self.title)?;
        delta.summary = text("--summary", &self.summary)?;
        if let Some(path) = &self.from {
            delta.extend(read_notes(app, path)?);
        }
        // The body takes only the start of a very long summary.
        if let Some(summary) = delta
            .summary
            .clone()
            .filter(|summary| summary.chars().count() > body::MAX_SUMMARY)
        {
            delta.push(Section::Context, &summary);
        }
        if delta.texts_mut().map(|text| text.len()).sum::<usize>() > MAX_INPUT {
            return Err(Error::new(
                Kind::Usage,
                "the notes are larger than 4 MiB",
                "save a summary, and point to a file with `--read PATH`",
            ));
        }
        Ok(delta)
    }

    fn progress(&self, app: &App) -> Result<Vec<String>> {
        let mut items = Vec::new();
        for (flag, label, text) in [
            ("--current", progress::CURRENT, &self.current),
            ("--phase", progress::PHASE, &self.phase),
        ] {
            if let Some(text) = text {
                items.push(progress::line(label, filled(flag, text)?));
            }
        }
        if let Some(path) = &self.plan {
            items.push(plan::describe(
                &from_root(app, &path.to_string_lossy()),
                &read_input(path)?,
            ));
        }
        let phase = self.tdd_phase.and_then(|phase| phase.to_possible_value());
        items.extend(phase.map(|phase| progress::line(progress::TDD, phase.get_name())));
        Ok(items)
    }
}

fn filled<'a>(flag: &str, text: &'a str) -> Result<&'a str> {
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
        text => Ok(text),
    }
}

fn is_flag(text: &str) -> bool {
    text.strip_prefix("--")
        .filter(|name| !name.contains(' '))
        .is_some_and(|name| {
            let cli = Cli::command();
            let of_save = cli
                .find_subcommand("save")
                .into_iter()
                .flat_map(|save| save.get_arguments());
            cli.get_arguments()
                .chain(of_save)
                .any(|argument| argument.get_long() == Some(name))
        })
}

fn clear(delta: &mut Delta, name: &str) -> Result<()> {
    match Section::named(name).filter(|section| section.is_notes()) {
        Some(section) => delta.clear.push(section),
        None if name.eq_ignore_ascii_case("other") => delta.clear_extra = true,
        None => {
            let known: Vec<_> = Section::notes().map(Section::key).collect();
            return Err(Error::new(
                Kind::Usage,
                format!("`{name}` is not a section of notes"),
                format!("use one of {}, other", known.join(", ")),
            ));
        }
    }
    Ok(())
}

/// Rewrites the path that starts `item`, if it is meant from here, to start at the root.
fn from_root(app: &App, item: &str) -> String {
    let path = Path::new(item.split_once(": ").map_or(item, |(path, _)| path));
    // The last part stays as it is, so that a link keeps its own name.
    let resolved = || {
        let folder = dunce::canonicalize(Path::new(".").join(path.parent()?)).ok()?;
        app.relative(&folder.join(path.file_name()?))
    };
    match resolved().filter(|_| path.is_file() || path.starts_with(".") || path.starts_with("..")) {
        Some(resolved) => resolved + &item[path.as_os_str().len()..],
        None => item.to_owned(),
    }
}

fn read_notes(app: &App, path: &Path) -> Result<Delta> {
    let name = if path == Path::new("-") {
        "stdin".to_owned()
    } else {
        path.display().to_string()
    };
    let text = read_input(path)?;
    let format = StateFormat::of_input(path, &text);
    let (delta, warnings) = match format {
        Some(format) => format.read(&text, &name)?,
        None => (parse_notes(&text), Vec::new()),
    };
    warnings
        .into_iter()
        .for_each(|warning| app.store.warn(warning));
    if delta.is_empty() {
        return Err(Error::new(
            Kind::Usage,
            format!("{name} holds no notes"),
            if format.is_some() {
                "list them under keys such as `progress.next`"
            } else {
                "list them under headings such as `## Next steps`"
            },
        ));
    }
    Ok(delta)
}
