//! What a command runs, and on what: enough to tell whether one run stands for another.

use std::path::Path;

use super::run::{ProgramRun, Purpose, invocation, is_file, is_name, phases};
use super::shell;
use super::word_list::WordList;

/// Programs and subcommands that only start the tool which follows them.
static LAUNCHERS: WordList =
    WordList::new("-m bash bundle bunx exec npx pipenv poetry python python3 run sh uv uvx");
/// Programs that run a project's own tasks, in any language, and so may run any other tool.
static TASK_RUNNERS: WordList = WordList::new("just make mise task");
/// Arguments that make a run cover no less. Any other may select a part, or skip the tests.
static HARMLESS: WordList = WordList::new(
    "-- -B -count -j -q -race -s -timeout -v -vv -x --all --all-features --all-targets --color \
    --no-fail-fast --nocapture --quiet --tb --verbose --workspace clean",
);
/// Flags that add to what a run covers, so that a run without them stands for less.
static WIDENING: WordList = WordList::new(
    "-race -tags --all --all-features --all-targets --features --ignored --include-ignored --workspace",
);

/// A command without its launcher.
pub struct Scope<'a> {
    run: &'a ProgramRun,
    tool: &'a str,
    arguments: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn of(run: &'a ProgramRun) -> Self {
        let pipelines = shell::parse(run.text.as_str());
        let (program, arguments) = pipelines
            .first()
            .map_or(("", &[][..]), |pipeline| invocation(&pipeline.stages[0]));
        let words = std::iter::once(program).chain(arguments.iter().copied());
        let mut words = words.skip_while(|word| LAUNCHERS.has(word));
        Self {
            run,
            tool: words.next().unwrap_or(program),
            arguments: words.skip_while(|word| *word == "run").collect(),
        }
    }

    /// Whether both run one tool and subcommand in one part of the project, whatever they run it on.
    pub fn is_same_task(&self, other: &Self) -> bool {
        (self.tool, self.subcommand(), self.run.purpose)
            == (other.tool, other.subcommand(), other.run.purpose)
            && (self.is_above(other) || other.is_above(self))
    }

    /// Whether `other` ran in the same folder, or in one below.
    fn is_above(&self, other: &Self) -> bool {
        Path::new(other.run.folder()).starts_with(self.run.folder())
    }

    fn subcommand(&self) -> Option<&str> {
        let first = self.arguments.first().copied();
        first.filter(|word| is_name(word) && !is_file(self.tool))
    }

    pub fn names_a_file(&self) -> bool {
        self.arguments.iter().any(|word| is_file(word))
    }

    /// Whether this run does all that `other` does, so that its result replaces the other's.
    pub fn covers(&self, other: &Self) -> bool {
        let is_covered = |word: &&str| {
            HARMLESS.has(flag_name(word))
                || other.arguments.iter().any(|part| self.includes(word, part))
                || stem(word).is_empty()
        };
        let mut additions = other
            .arguments
            .iter()
            .filter(|word| WIDENING.has(flag_name(word)));
        let has_path = |part| self.paths().any(|path| self.includes(path, part));
        let has_all_paths = self.paths().next().is_none() || other.paths().all(has_path);
        // A bare `pytest` runs every test, but a bare `make` does not run every task.
        let has_subcommand = other.subcommand().is_none()
            || self.subcommand().is_some()
            || self.run.purpose == other.run.purpose;
        (self.tool, self.run.folder()) == (other.tool, other.run.folder())
            && has_subcommand
            && has_all_paths
            && additions.all(|flag| self.arguments.contains(flag))
            && self.arguments.iter().all(is_covered)
    }

    /// Whether this run is likely to cover `other`: it is the project's own task for the same
    /// purpose, or it had to build what the other could not.
    pub fn may_cover(&self, other: &Self) -> bool {
        let is_task = TASK_RUNNERS.has(self.tool) && self.arguments.len() == 1;
        match (self.run.purpose, other.run.purpose) {
            _ if !self.is_above(other) || !phases(other.tool).is_empty() => false,
            (Purpose::Test | Purpose::Check, Purpose::Build) => is_task || self.tool == other.tool,
            (own, others) => is_task && own == others && own != Purpose::Other,
        }
    }

    fn paths(&self) -> impl Iterator<Item = &'a str> {
        let arguments = self.arguments.iter().copied();
        arguments.filter(|word| !word.starts_with(['-', '"', '\'']) && word.contains(['/', '.']))
    }

    /// Whether the argument `whole` is `part`, a folder or file above it, or a later phase of a build.
    fn includes(&self, whole: &str, part: &str) -> bool {
        let phase = |word| phases(self.tool).iter().position(|phase| *phase == word);
        let is_above = stem(part)
            .strip_prefix(stem(whole))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || rest.starts_with("::"));
        is_above
            || (stem(whole).is_empty() && !is_name(part))
            || phase(whole)
                .zip(phase(part))
                .is_some_and(|(whole, part)| whole >= part)
    }
}

fn flag_name(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

/// Returns a path without the dots and stars that mean "here" and "all below".
fn stem(path: &str) -> &str {
    path.trim_matches(['.', '/', '*'])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::super::script::Script;
    use super::*;

    #[rstest]
    #[case("pytest -q", "pytest tests/test_a.py -k refund", true)]
    #[case(
        "uv run pytest tests",
        "python -m pytest tests/test_a.py::test_x",
        true
    )]
    #[case("npm run test", "npm test", true)]
    #[case("go test ./... -count=1", "go test ./pay -run Refund", true)]
    #[case("cargo test", "cargo test -p core refund", true)]
    #[case("mvn clean verify", "mvn test", true)]
    #[case("mvn install -DskipTests", "mvn test", false)]
    #[case("mvn compile", "mvn clean install", false)]
    #[case("pytest tests/test_b.py", "pytest", false)]
    #[case("pytest a.py", "pytest a.py b.py", false)]
    #[case("cargo test --no-run", "cargo test", false)]
    #[case("cargo test", "cargo test --features tls", false)]
    #[case("make", "make test", false)]
    #[case("npm test", "pytest", false)]
    #[case("ruff check .", "mypy .", false)]
    #[case("cd api && npm test", "cd web && npm test", false)]
    fn a_run_stands_only_for_what_it_includes(
        #[case] later: &str,
        #[case] earlier: &str,
        #[case] expected: bool,
    ) {
        let [later, earlier] = [later, earlier].map(|text| Script::new(text, None).runs.remove(0));
        assert_eq!(Scope::of(&later).covers(&Scope::of(&earlier)), expected);
    }
}
