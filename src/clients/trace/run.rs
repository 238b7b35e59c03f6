//! One command of a script, and what it is for.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Cleaner;
use super::excerpt::Excerpt;
use super::shell::Stage;
use super::word_list::WordList;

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
static INTERPRETERS: WordList =
    WordList::new("bash bun deno node php pwsh python python3 ruby sh tsx zsh");
/// The clients of trackers. Of what they do, only asking for the result of CI is a check.
pub static TRACKER_CLIENTS: WordList = WordList::new("gh glab tea");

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
            "bazel build cmake compile gcc generate gradle gradlew javac make mvn mvnw ninja xcodebuild",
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

/// One command, without the pipes and redirections around it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramRun {
    pub text: Excerpt,
    /// Once sealed, it is empty for the work tree's root.
    folder: Excerpt,
    pub purpose: Purpose,
    /// Whether it has few arguments and names no file.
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
    /// The exit code is lost, and only the start of the output is there, as after `| head`.
    StartOfOutput,
    /// A filter may have removed any sign of failure.
    FilteredOutput,
    /// The script did not wait for the run, so its result is unknown.
    Background,
}

/// Returns a stage's program, without its folder, and its arguments.
pub fn invocation<'s, 'a>(stage: &'s Stage<'a>) -> (&'a str, &'s [&'a str]) {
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
    pub fn new(stage: &Stage<'_>, folder: &Path, status: StatusSource) -> Option<Self> {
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
                .any(|word| CHORE_ARGUMENTS.has(word) && !phases(program).contains(word));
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
        Some(Self {
            text: Excerpt::new(&text),
            folder: Excerpt::new(&folder.to_string_lossy()),
            purpose,
            is_general: arguments.len() <= 5
                && !text.contains(['"', '\'', '$'])
                && (is_interpreter || !arguments.iter().any(|word| is_file(word))),
            status,
        })
    }

    pub fn folder(&self) -> &str {
        self.folder.as_str()
    }

    /// Whether both are the same words, run in the same folder.
    pub fn is_same_command(&self, other: &Self) -> bool {
        self.text == other.text && self.folder == other.folder
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.text.seal(Self::MAX_LENGTH, cleaner);
        self.folder.seal_folder(cleaner);
    }
}

/// Whether an argument can be the name of a subcommand or a task.
pub fn is_name(word: &str) -> bool {
    !word.starts_with(['-', '"', '\'']) && !word.contains(['/', '.'])
}

pub fn is_file(word: &str) -> bool {
    let extension = Path::new(word)
        .extension()
        .and_then(|extension| extension.to_str());
    !word.starts_with('-')
        && extension.is_some_and(|extension| extension.starts_with(char::is_alphabetic))
}

/// Looks at the program and its first few plain arguments, which name a subcommand or a task.
fn purpose(program: &str, arguments: &[&str], is_interpreter: bool) -> Purpose {
    let is_name =
        |word: &&str| is_name(word) || (is_interpreter && (is_file(word) || *word == "--test"));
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

/// Returns the phases of a build tool in which each phase includes those before it.
pub fn phases(program: &str) -> &'static [&'static str] {
    match program {
        "mvn" | "mvnw" => &["compile", "test", "package", "verify", "install"],
        "gradle" | "gradlew" => &["classes", "test", "check", "build"],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::super::script::Script;
    use super::*;

    #[rstest]
    #[case("cargo test -p core", Some(Purpose::Test))]
    #[case("CI=1 timeout 60 npm run test:unit", Some(Purpose::Test))]
    #[case("uv run pytest tests/test_a.py -x", Some(Purpose::Test))]
    #[case("node --test", Some(Purpose::Test))]
    #[case("bundle exec rspec", Some(Purpose::Test))]
    #[case("sh scripts/run_checks.sh", Some(Purpose::Check))]
    #[case("npx tsc --noEmit", Some(Purpose::Check))]
    #[case("gh pr checks 7", Some(Purpose::Check))]
    #[case("./gradlew assemble", Some(Purpose::Build))]
    #[case("mvn clean install", Some(Purpose::Build))]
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
}
