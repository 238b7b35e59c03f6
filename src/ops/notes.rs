//! What a user gives to a save, and how it becomes a delta.

use std::path::{Path, PathBuf};

use super::Project;
use crate::error::{Error, Kind, Result};
use crate::format::input::{FileNotes, read_markdown};
use crate::format::state::StateFormat;
use crate::format::{body, plan};
use crate::model::{Delta, Notice, Section, plain_words, progress};
use crate::text::MAX_INPUT;

/// Each drop is compared with every note, so their number needs a bound.
const MAX_DROPS: usize = 100;
/// Each line or entry may be a note, which takes about 600 bytes of memory on its way.
const MAX_ENTRIES: usize = 400_000;
/// The lines of progress, by the names of their flags.
const PROGRESS_FLAGS: [(&str, &str); 4] = [
    ("current", progress::CURRENT),
    ("phase", progress::PHASE),
    ("plan", progress::PLAN),
    ("tdd-phase", progress::TDD),
];

#[derive(Debug, Clone, Default)]
pub struct Notes {
    pub items: Vec<(Section, String)>,
    /// The step in hand.
    pub current: Option<String>,
    pub phase: Option<String>,
    pub plan: Option<TextFile>,
    pub tdd_phase: Option<String>,
    /// The names of sections to empty first.
    pub clear: Vec<String>,
    /// Words that name what is no longer true.
    pub drops: Vec<String>,
    pub title: Option<String>,
    pub summary: Option<String>,
    /// More notes, as markdown, YAML or JSON.
    pub from: Option<TextFile>,
}

/// A file that the front end has read.
#[derive(Debug, Clone)]
pub struct TextFile {
    /// As the user wrote it; `-` is stdin.
    pub path: PathBuf,
    pub text: String,
}

impl TextFile {
    /// Returns what messages call it.
    fn name(&self) -> String {
        if self.is_stdin() {
            "stdin".to_owned()
        } else {
            self.path.display().to_string()
        }
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    fn check_size(&self) -> Result<()> {
        let (ends, what): (&[u8], _) = match StateFormat::of_input(&self.path, &self.text) {
            Some(_) => (b"\n,", "lines and commas"),
            None => (b"\n", "lines"),
        };
        if self.text.bytes().filter(|byte| ends.contains(byte)).count() > MAX_ENTRIES {
            return Err(Error::new(
                Kind::Usage,
                format!("{} has over 400,000 {what}", self.name()),
                "save a summary, and point to the file with `--read PATH`",
            ));
        }
        Ok(())
    }
}

impl Notes {
    /// Returns the delta, and how many secrets were masked already. It is not redacted yet.
    pub(super) fn delta(&self, project: &Project) -> Result<(Delta, usize)> {
        self.from
            .iter()
            .chain(&self.plan)
            .try_for_each(TextFile::check_size)?;
        let mut delta = Delta {
            title: self.title.clone(),
            summary: self.summary.clone(),
            ..Delta::default()
        };
        for (section, item) in &self.items {
            match section {
                Section::Files | Section::Read => delta.push(*section, &from_root(project, item)),
                _ => delta.push(*section, item),
            }
        }
        let mut secrets = self.add_progress(project, &mut delta);
        for name in &self.clear {
            clear(&mut delta, name)?;
        }
        self.drops.iter().for_each(|words| delta.push_drop(words));
        if let Some(file) = &self.from {
            let (notes, masked) = read_notes(project, file)?;
            delta.extend(notes);
            secrets += masked;
        }
        if delta.drops.len() > MAX_DROPS {
            return Err(Error::new(
                Kind::Usage,
                format!(
                    "the save has {} drops, and one takes at most {MAX_DROPS}",
                    delta.drops.len()
                ),
                "spread them over several saves, or empty a section with `--clear SECTION`",
            ));
        }
        // The body takes only the start of a very long summary.
        if let Some(summary) = delta.summary.clone()
            && summary.chars().count() > body::MAX_SUMMARY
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
        Ok((delta, secrets))
    }

    /// Whether the user may think that `delta` has next steps, though it has none. Notes on stdin
    /// under our own headings leave a section out on purpose.
    pub(super) fn seem_to_lack_steps(&self, delta: &Delta) -> bool {
        let may_hide_steps = |file: &TextFile| !file.is_stdin() || !delta.extra.is_empty();
        delta.items(Section::Next).is_empty() && self.from.as_ref().is_some_and(may_hide_steps)
    }

    /// Returns how many secrets the plan held.
    fn add_progress(&self, project: &Project, delta: &mut Delta) -> usize {
        let line =
            |label, text: &Option<String>| text.as_ref().map(|text| progress::line(label, text));
        let mut secrets = 0;
        let plan = self.plan.as_ref().map(|file| {
            // Its lines are about to be cut, and a secret that is cut is no longer recognised.
            let masked = project.redactor().mask(&file.text);
            secrets = masked.secrets;
            plan::describe(
                &from_root(project, &file.path.to_string_lossy()),
                &masked.text,
            )
        });
        let items = [
            line(progress::CURRENT, &self.current),
            line(progress::PHASE, &self.phase),
            plan,
            line(progress::TDD, &self.tdd_phase),
        ];
        for item in items.iter().flatten() {
            delta.push(Section::Progress, item);
        }
        secrets
    }
}

fn clear(delta: &mut Delta, name: &str) -> Result<()> {
    if let Some((_, label)) = PROGRESS_FLAGS
        .iter()
        .find(|(flag, _)| plain_words(flag) == plain_words(name))
    {
        delta.clear_progress.push((*label).to_owned());
        return Ok(());
    }
    match Section::named(name).filter(|section| section.is_notes()) {
        Some(section) => delta.clear.push(section),
        None if name.eq_ignore_ascii_case("other") => delta.clear_extra = true,
        None if name.eq_ignore_ascii_case("code") => delta.clear_code = true,
        None => {
            let known: Vec<_> = Section::notes()
                .map(Section::key)
                .chain(PROGRESS_FLAGS.map(|(flag, _)| flag))
                .collect();
            return Err(Error::new(
                Kind::Usage,
                format!("`{name}` is not a section of notes"),
                format!("use one of {}, other, code", known.join(", ")),
            ));
        }
    }
    Ok(())
}

/// Rewrites the path that starts `item`, if it is meant from here, to start at the root.
pub(super) fn from_root(project: &Project, item: &str) -> String {
    let path = Path::new(item.split_once(": ").map_or(item, |(path, _)| path));
    let is_from_here =
        path.starts_with(".") || path.starts_with("..") || project.env.path(path).is_file();
    // The last part stays as it is, so that a link keeps its own name.
    let resolve = || {
        let folder = dunce::canonicalize(project.env.folder().join(path.parent()?)).ok()?;
        project.relative(&folder.join(path.file_name()?))
    };
    if is_from_here && let Some(resolved) = resolve() {
        return resolved + &item[path.as_os_str().len()..];
    }
    item.to_owned()
}

/// Returns the notes, and how many secrets were masked already.
fn read_notes(project: &Project, file: &TextFile) -> Result<(Delta, usize)> {
    let mut secrets = 0;
    let (TextFile { path, text }, name) = (file, file.name());
    let format = StateFormat::of_input(path, text);
    let FileNotes { delta, warnings } = match format {
        Some(format) => format.read(text, &name)?,
        None => {
            // It is about to be cut at its headings, which can part a secret from its name.
            let masked = project.redactor().mask(text);
            secrets = masked.secrets;
            read_markdown(&masked.text, &name)
        }
    };
    // A warning quotes the file.
    let masked = |warning: &String| project.redactor().mask(warning).text.into_owned();
    project
        .notices
        .extend(warnings.iter().map(masked).map(Notice::DoubtfulInput));
    if delta.is_empty() {
        let hint = match format {
            Some(_) => "list them under keys such as `progress.next`",
            None => "list them under headings such as `## Next steps`",
        };
        return Err(Error::new(
            Kind::Usage,
            format!("{name} holds no notes"),
            hint,
        ));
    }

    Ok((delta, secrets))
}
