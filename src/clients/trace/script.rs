//! What a shell script means for the trace: the programs that it ran and the files it touched.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::shell::{self, Stage, unquoted};
use super::word_list::WordList;
use super::{Cleaner, digest};
use crate::clients::transcript::patched_files;

/// Programs that look around or do a chore. Running one again tells nothing about the work.
static CHORES: WordList = WordList::new(
    "[ [[ ag apply_patch awk base64 basename bat break case cat cd chmod chown cmp column comm \
    command continue cp curl cut date df diff dig dirname done du echo env esac eval exit export false fd fi \
    file find for function git grep head hexdump id jj jq kill killall less ln ls lsof md5 md5sum mkdir mktemp \
    mv nl od open paste perl pgrep ping pkill popd printenv printf ps pushd pwd read readlink realpath return \
    rg rm rmdir rsync scp sed seq set sha256sum shasum sleep sort source . ssh stat strings tail tar tee test touch tr \
    trap tree true type uname uniq unset unzip wait wc wget which whoami xargs xxd yq { }",
);
/// Arguments that make a run of any program a chore.
static CHORE_ARGUMENTS: WordList = WordList::new(
    "--help --version -h help version add doc env get info install list ls remove \
    search show uninstall",
);
/// Words that come before the program.
static PREFIXES: WordList =
    WordList::new("! do elif else env exec if nice nohup sudo then time timeout until while {");
static VIEWERS: WordList = WordList::new("bat cat head less nl sed tail");
static INTERPRETERS: WordList =
    WordList::new("bash bun deno node php pwsh python python3 ruby sh tsx zsh");
/// The clients of trackers. Of what they do, only asking for the result of CI is a check.
static TRACKER_CLIENTS: WordList = WordList::new("gh glab tea");

/// The words that tell what a command is for. The first row that matches decides.
static PURPOSES: [(Purpose, WordList); 4] = [
    (
        Purpose::Test,
        WordList::new(
            "bats bench ctest e2e jest mocha nextest nox phpunit playwright pytest rspec spec test \
        tests tox unittest vitest",
        ),
    ),
    (
        Purpose::Format,
        WordList::new("black fmt format gofmt prettier rustfmt"),
    ),
    (
        Purpose::Check,
        WordList::new(
            "analyze biome check checks ci clippy eslint flake8 lint mypy pylint pyright rubocop ruff \
        shellcheck tsc typecheck validate verify vet",
        ),
    ),
    (
        Purpose::Build,
        WordList::new(
            "bazel build cmake compile gcc generate gradle gradlew javac make mvn ninja xcodebuild",
        ),
    ),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Test,
    Format,
    Check,
    Build,
    Other,
}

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

/// One command of a script, without the pipes and redirections around it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramRun {
    pub text: Excerpt,
    pub folder: Option<Excerpt>,
    /// Identifies it once its text is masked.
    pub id: u64,
    pub purpose: Purpose,
    /// Runs of one family stand for each other: a pass of one means that another's failure is old.
    pub family: u64,
    /// Identifies the program with its subcommand or task, whatever it is run on.
    pub task: u64,
    /// Whether it has few arguments and names no file, and so is likely to be the project's usual command.
    pub is_general: bool,
    pub status: StatusSource,
}

/// What tells whether a run passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusSource {
    ExitCode,
    /// The exit code is lost, but the end of the output is there.
    Output,
    /// The same with its start, which is all of it if it is short.
    StartOfOutput,
    /// A filter may have removed any sign of failure.
    FilteredOutput,
}

impl Script {
    pub fn new(text: &str, folder: Option<&str>) -> Self {
        let mut script = Self::default();
        let mut folder = PathBuf::from(folder.unwrap_or_default());
        for pipeline in shell::parse(text) {
            for stage in &pipeline.stages {
                script.note_files(stage, &folder);
            }
            let (first, filters) = (&pipeline.stages[0], &pipeline.stages[1..]);
            let (program, arguments) = invocation(first);
            let keeps_the_end = |stage| matches!(invocation(stage).0, "tail" | "tee" | "cat");
            let status = match filters {
                [] if !pipeline.is_status_lost => StatusSource::ExitCode,
                _ if first.outputs.is_empty() && filters.iter().all(keeps_the_end) => {
                    StatusSource::Output
                }
                [filter] if invocation(filter).0 == "head" => StatusSource::StartOfOutput,
                _ => StatusSource::FilteredOutput,
            };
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
                _ => match ProgramRun::new(first, &folder, status) {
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

/// Returns a stage's program, without its folder, and its arguments.
fn invocation<'s, 'a>(stage: &'s Stage<'a>) -> (&'a str, &'s [&'a str]) {
    let is_prefix = |word: &&&str| {
        PREFIXES.has(word)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let start = stage.words.iter().take_while(is_prefix).count();
    match stage.words[start..].split_first() {
        Some((program, arguments)) => (program.rsplit('/').next().unwrap_or(program), arguments),
        None => ("true", &[]),
    }
}

impl ProgramRun {
    /// Longer commands are written for one use.
    const MAX_LENGTH: usize = 240;

    /// Returns `None` for a chore, or for code that was written on the spot.
    fn new(stage: &Stage<'_>, folder: &Path, status: StatusSource) -> Option<Self> {
        let (program, arguments) = invocation(stage);
        let is_interpreter = INTERPRETERS.has(program);
        let is_inline = is_interpreter
            && arguments
                .first()
                .is_none_or(|word| matches!(*word, "-" | "-c" | "-e" | "-lc"));
        let is_chore = CHORES.has(program)
            || arguments
                .iter()
                .take(2)
                .any(|word| CHORE_ARGUMENTS.has(word));
        if is_chore || is_inline || stage.document.is_some() {
            return None;
        }
        let words = stage
            .words
            .iter()
            .copied()
            .skip_while(|word| matches!(*word, "do" | "then" | "else" | "if" | "{" | "!"));
        let text = words.collect::<Vec<_>>().join(" ");
        let purpose = purpose(program, arguments, is_interpreter);
        if text.len() > Self::MAX_LENGTH
            || (TRACKER_CLIENTS.has(program) && purpose != Purpose::Check)
        {
            return None;
        }
        // CI's verdict says nothing about a local run, nor the other way round.
        let is_own_family = purpose == Purpose::Other || TRACKER_CLIENTS.has(program);
        Some(Self {
            id: digest(&text),
            text: Excerpt::new(&text),
            folder: (folder != Path::new("")).then(|| Excerpt::new(&folder.to_string_lossy())),
            purpose,
            family: if is_own_family {
                digest(program)
            } else {
                digest(purpose)
            },
            task: digest((
                program,
                arguments
                    .iter()
                    .take(4)
                    .filter(|word| is_name(word))
                    .take(2)
                    .collect::<Vec<_>>(),
            )),
            is_general: arguments.len() <= 5
                && !text.contains(['"', '\'', '$'])
                && (is_interpreter || !arguments.iter().any(|word| is_file(word))),
            status,
        })
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.text.seal(Self::MAX_LENGTH, cleaner);
        self.folder
            .iter_mut()
            .for_each(|folder| folder.seal_folder(cleaner));
    }
}

/// Whether an argument can be the name of a subcommand or a task.
fn is_name(word: &str) -> bool {
    !word.starts_with(['-', '"', '\'']) && !word.contains(['/', '.'])
}

fn is_file(word: &str) -> bool {
    let extension = Path::new(word)
        .extension()
        .and_then(|extension| extension.to_str());
    !word.starts_with('-')
        && extension.is_some_and(|extension| extension.starts_with(char::is_alphabetic))
}

/// Looks at the program and its first few plain arguments, which name a subcommand or a task.
fn purpose(program: &str, arguments: &[&str], is_interpreter: bool) -> Purpose {
    let is_name = |word: &&str| is_name(word) || (is_interpreter && is_file(word));
    let most = if TRACKER_CLIENTS.has(program) { 2 } else { 4 };
    let names = arguments
        .iter()
        .copied()
        .take(most)
        .filter(is_name)
        .chain([program]);
    let words: Vec<_> = names
        .flat_map(|name| name.split(|c: char| !c.is_alphanumeric()))
        .collect();
    let row = PURPOSES
        .iter()
        .find(|(_, known)| words.iter().any(|word| known.has(word)));
    row.map_or(Purpose::Other, |(purpose, _)| *purpose)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("cargo test -p core", Some(Purpose::Test))]
    #[case("CI=1 timeout 60 npm run test:unit", Some(Purpose::Test))]
    #[case("uv run pytest tests/test_a.py -x", Some(Purpose::Test))]
    #[case("bundle exec rspec", Some(Purpose::Test))]
    #[case("sh scripts/run_checks.sh", Some(Purpose::Check))]
    #[case("npx tsc --noEmit", Some(Purpose::Check))]
    #[case("gh pr checks 7", Some(Purpose::Check))]
    #[case("./gradlew assemble", Some(Purpose::Build))]
    #[case("make fmt", Some(Purpose::Format))]
    #[case("python manage.py migrate", Some(Purpose::Other))]
    #[case("npm install jest", None)]
    #[case("python3 -c 'import test'", None)]
    #[case("gh pr create --title test", None)]
    #[case("git commit -m test", None)]
    #[case("cargo --version", None)]
    fn a_command_is_known_by_its_words(#[case] text: &str, #[case] expected: Option<Purpose>) {
        let runs = Script::new(text, None).runs;
        assert_eq!(runs.first().map(|run| run.purpose), expected);
    }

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
