//! A scratch home, a cleared environment, and a repository to run the binary in.

mod agent;
mod recording;
mod run;
pub mod secret;
#[cfg(unix)]
mod team;
mod tracker;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

pub use agent::{Agent, Answer};
pub use recording::Recording;
pub use run::Run;
#[cfg(unix)]
pub use team::{Team, TreeState};
pub use tracker::{Backend, Rig};

/// A folder to run in. Cloning the value shares the files.
#[derive(Clone)]
pub struct Sandbox {
    scratch: Arc<TempDir>,
    dir: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Sandbox {
    /// A folder named `auth-service`, outside git.
    pub fn without_git() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let top = dunce::canonicalize(scratch.path()).unwrap();
        let (home, dir) = (top.join("home"), top.join("auth-service"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&dir).unwrap();
        let identity =
            "[user]\nname = Owner\nemail = owner@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();

        let inherited = ["PATH", "SYSTEMROOT"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var(name).ok()?)));
        let fixed = [
            ("HOME", home.display().to_string()),
            ("USERPROFILE", home.display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", top.display().to_string()),
            ("TZ", "UTC".into()),
            ("TMPDIR", top.display().to_string()),
            // A cleared environment does not hide the keyring of macOS or Windows.
            ("CKPT_ISSUE_KEYRING", "0".into()),
        ];
        let variables = inherited
            .chain(fixed)
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Self {
            scratch,
            dir,
            variables,
        }
    }

    /// A repository with one commit, on `main`.
    pub fn new() -> Self {
        let sandbox = Self::without_git();
        sandbox.git(&["init", "-q"]);
        sandbox.commit("README.md", "Start");
        sandbox
    }

    /// A clone with an empty store and the same `origin`, in a folder of this name.
    pub fn fresh_clone(&self, name: &str) -> Self {
        let clone = self.at(self.top().join(name));
        self.git(&["clone", "-q", ".", &clone.dir.display().to_string()]);
        if self.git(&["remote"]).contains("origin") {
            clone.git(&[
                "remote",
                "set-url",
                "origin",
                &self.git(&["remote", "get-url", "origin"]),
            ]);
        }
        clone
    }

    /// The same sandbox, run from another folder; a relative one starts at this one.
    pub fn at(&self, dir: impl AsRef<Path>) -> Self {
        Self {
            dir: self.dir.join(dir),
            ..self.clone()
        }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut sandbox = self.clone();
        sandbox.variables.insert(name.to_owned(), value.to_owned());
        sandbox
    }

    pub fn without(&self, name: &str) -> Self {
        let mut sandbox = self.clone();
        sandbox.variables.remove(name);
        sandbox
    }

    pub fn session(&self, id: &str) -> Self {
        self.with("CKPT_ISSUE_SESSION", id)
    }

    /// The folder that holds the home and every repository.
    pub fn top(&self) -> PathBuf {
        dunce::canonicalize(self.scratch.path()).unwrap()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        #[cfg(unix)]
        fs::set_permissions(
            self.path(name),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    /// Puts a shell script on PATH, ahead of any real program of that name.
    #[cfg(unix)]
    pub fn with_program(&self, name: &str, body: &str) -> Self {
        let bin = self.at(self.top().join("bin"));
        bin.script(name, body);
        let path = format!("{}:{}", bin.dir.display(), self.variables["PATH"]);
        self.with("PATH", &path)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file below `name`, sorted.
    pub fn files(&self, name: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.dir.join(name))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = entries
            .flat_map(|path| {
                if path.is_dir() {
                    self.files(path)
                } else {
                    vec![path]
                }
            })
            .collect();
        files.sort();
        files
    }

    /// Writes the store's config, as `init` would.
    pub fn configure(&self, toml: &str) {
        self.write(".git/ckpt-issue/config.toml", toml);
    }

    /// Returns `program`, set up to run here with nothing inherited.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env_clear()
            .envs(&self.variables)
            .stdin(Stdio::null());
        command
    }

    /// The binary under test: the one just built, unless `CKPT_BIN` names another.
    pub fn binary(&self) -> PathBuf {
        let built = || env!("CARGO_BIN_EXE_ckpt-issue").into();
        std::env::var_os("CKPT_BIN").map_or_else(built, PathBuf::from)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(self.binary());
        command.args(args);
        command
    }

    /// Runs git, which must succeed, and returns its output without the last line end.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Run::from(self.program("git").args(args).output().unwrap())
            .ok()
            .stdout
            .trim_end()
            .to_owned()
    }

    /// Commits a change to `file`.
    #[track_caller]
    pub fn commit(&self, file: &str, subject: &str) {
        self.write(file, subject);
        self.git(&["add", file]);
        self.git(&["commit", "-qm", subject]);
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.command(args).output().unwrap().into()
    }

    pub fn run_with_stdin(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        let mut command = self.command(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A program that refuses its input may close the pipe early.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        child.wait_with_output().unwrap().into()
    }

    /// Runs `line`, as a shell splits it, on a terminal of 80 columns with no colour. All that it shows is in `stdout`.
    pub fn on_terminal(&self, line: &str) -> Run {
        let command = format!("stty cols 80 rows 24; '{}' {line}", self.binary().display());
        let mut script = self.with("NO_COLOR", "1").program("script");
        script
            .args(["-qec", &command, "/dev/null"])
            .output()
            .unwrap()
            .into()
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).ok().json()
    }

    /// Runs a `save` that must succeed, and returns its JSON.
    #[track_caller]
    pub fn save(&self, args: &[&str]) -> Value {
        self.json(&[&["save"], args].concat())
    }

    /// Runs the RESUME line that a save printed, with more arguments.
    #[track_caller]
    pub fn resume(&self, saved: &Value, more: &[&str]) -> Run {
        let line: Vec<_> = saved["resume"].as_str().unwrap().split(' ').collect();
        assert_eq!(line[0], "ckpt-issue");
        self.run(&[&line[1..], more].concat())
    }

    /// Returns the `checkpoint` object that the RESUME line of a save gives now.
    #[track_caller]
    pub fn checkpoint(&self, saved: &Value) -> Value {
        self.resume(saved, &["--json"]).ok().json()["checkpoint"].take()
    }
}

/// Returns the string at `key` of a JSON object.
#[track_caller]
pub fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key]
        .as_str()
        .unwrap_or_else(|| panic!("no string `{key}` in {value:#}"))
}

/// Runs `work` on `count` threads at once.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || work(n))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}
