//! What a shell script means for the trace: the programs that it ran and the files it touched.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Cleaner;
use super::excerpt::Excerpt;
use super::run::{ProgramRun, StatusSource, TRACKER_CLIENTS, invocation};
use super::shell::{self, Pipeline, Stage, unquoted};
use super::word_list::WordList;
use crate::clients::transcript::patched_files;

static VIEWERS: WordList = WordList::new("bat cat head less nl sed tail");

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    pub runs: Vec<ProgramRun>,
    pub read: Vec<Excerpt>,
    pub edited: Vec<Excerpt>,
    pub removed: Vec<Excerpt>,
    /// Whether something besides `runs` could have made it fail.
    pub has_chores: bool,
    pub creates_issue: bool,
    /// Whether it saves or recalls a checkpoint.
    pub is_ours: bool,
}

impl Script {
    pub fn new(text: &str, folder: Option<&str>) -> Self {
        let mut script = Self::default();
        let mut folder = PathBuf::from(folder.unwrap_or_default());
        for pipeline in shell::parse(text) {
            for stage in &pipeline.stages {
                script.note_files(stage, &folder);
            }
            let first = &pipeline.stages[0];
            let (program, arguments) = invocation(first);
            match (program, arguments) {
                ("cd", [to]) => folder.push(unquoted(to)),
                ("ckpt-issue", _) => {
                    script.is_ours |= arguments
                        .iter()
                        .any(|word| matches!(*word, "save" | "recall"))
                }
                (_, ["issue" | "issues", "create" | "new", ..]) if TRACKER_CLIENTS.has(program) => {
                    script.creates_issue = true;
                }
                _ => match ProgramRun::new(first, &folder, status_source(&pipeline)) {
                    Some(run) => script.runs.push(run),
                    None => {
                        script.has_chores |= !pipeline.is_status_lost
                            && !matches!(program, "echo" | "export" | "source" | ".")
                    }
                },
            }
        }
        script
    }

    fn note_files(&mut self, stage: &Stage<'_>, folder: &Path) {
        let (program, arguments) = invocation(stage);
        let mut operands: Vec<_> = arguments
            .iter()
            .copied()
            .filter(|word| !word.starts_with('-'))
            .collect();
        if matches!(program, "sed" | "perl") {
            // The first operand is the program's own script, after the empty suffix that macOS needs.
            operands = operands
                .into_iter()
                .filter(|word| !matches!(*word, "''" | "\"\""))
                .skip(1)
                .collect();
        }
        let is_in_place = arguments
            .iter()
            .any(|word| word.starts_with("-i") || word.starts_with("-pi"));
        let (mut read, mut edited, mut removed) = (Vec::new(), stage.outputs.clone(), Vec::new());
        match (program, operands.as_slice()) {
            ("sed" | "perl", _) if is_in_place => edited.extend(operands),
            ("tee" | "touch", _) => edited.extend(operands),
            ("cp", [_, to]) => edited.push(to),
            ("mv", [from, to]) | ("git", ["mv", from, to]) => {
                removed.push(*from);
                edited.push(to);
            }
            ("rm", files) | ("git", ["rm", files @ ..]) => removed.extend(files),
            ("apply_patch", _) => edited.extend(patched_files(stage.document.unwrap_or_default())),
            _ if VIEWERS.has(program) => read = operands,
            _ => {}
        }
        let file = |word: &str| {
            let is_plain =
                !word.contains(['$', '*', '`', '~']) && word.contains(char::is_alphabetic);
            let path = folder.join(unquoted(word));
            (is_plain && !path.starts_with("/dev")).then(|| Excerpt::new(&path.to_string_lossy()))
        };
        self.read.extend(read.into_iter().filter_map(file));
        self.edited.extend(edited.into_iter().filter_map(file));
        self.removed.extend(removed.into_iter().filter_map(file));
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.runs.iter_mut().for_each(|run| run.seal(cleaner));
        self.read
            .iter_mut()
            .chain(&mut self.edited)
            .chain(&mut self.removed)
            .for_each(|path| path.seal_path(cleaner));
    }
}

/// Returns what tells whether the first command of `pipeline` passed.
fn status_source(pipeline: &Pipeline<'_>) -> StatusSource {
    let (first, filters) = (&pipeline.stages[0], &pipeline.stages[1..]);
    let keeps_the_end = |stage| matches!(invocation(stage).0, "tail" | "tee" | "cat");
    match filters {
        _ if pipeline.is_background => StatusSource::Background,
        [] if !pipeline.is_status_lost => StatusSource::ExitCode,
        _ if !first.outputs.is_empty() => StatusSource::FilteredOutput,
        _ if filters.iter().all(keeps_the_end) => StatusSource::Output,
        [filter] if invocation(filter).0 == "head" => StatusSource::StartOfOutput,
        _ => StatusSource::FilteredOutput,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("sed -n '1,80p' a.rs && nl -ba b.rs | head -n 20", "a.rs b.rs", "")]
    #[case(
        "cd web && cat 'my app.ts' > copy.ts 2>/dev/null",
        "web/my app.ts",
        "web/copy.ts"
    )]
    #[case("sed -i '' 's/a/b/' a.rs; git mv b.rs c.rs", "", "a.rs c.rs")]
    #[case("apply_patch <<'E'\n*** Update File: a.py\nE", "", "a.py")]
    #[case("cat $FILE *.md", "", "")]
    fn files_are_seen_in_the_shell_too(
        #[case] text: &str,
        #[case] read: &str,
        #[case] edited: &str,
    ) {
        let script = Script::new(text, None);
        let joined = |files: &[Excerpt]| {
            files
                .iter()
                .map(Excerpt::as_str)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(
            [joined(&script.read), joined(&script.edited)],
            [read, edited]
        );
    }
}
