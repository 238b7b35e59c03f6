//! Scratch clones that run the binary against a Gitea, and a reading of what reached it.

use std::env;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use test_forge::{Gitea, OWNER, TEAMMATE};

/// Returns the seed of the faults and kills, and prints it for whoever must repeat a failure.
pub fn seed() -> u64 {
    let seed = env::var("CKPT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("CKPT_TEST_SEED={seed}");
    seed
}

/// A repository with a store and a home folder of its own, as on another machine.
pub struct Machine {
    home: TempDir,
    settings: [(&'static str, String); 4],
}

impl Machine {
    /// `origin` is Gitea's own, or a proxy's.
    pub fn new(gitea: &Gitea, origin: &str, login: &str) -> Self {
        let settings = [
            ("CKPT_ISSUE_TRACKER", "gitea".into()),
            ("CKPT_ISSUE_API_URL", format!("{origin}/api/v1")),
            ("CKPT_ISSUE_PROJECT", gitea.path()),
            ("CKPT_ISSUE_TOKEN", gitea.token(login)),
        ];
        let machine = Self {
            home: tempfile::tempdir().unwrap(),
            settings,
        };
        std::fs::create_dir(machine.home.path().join("work")).unwrap();
        for args in [
            "init --initial-branch=main",
            "-c user.name=owner -c user.email=owner@example.com commit --allow-empty -m Start",
        ] {
            succeeded(
                &machine
                    .command("git")
                    .args(args.split(' '))
                    .output()
                    .unwrap(),
            );
        }
        machine
    }

    /// Returns two of the owner's machines and two of the teammate's.
    pub fn four(gitea: &Gitea, origin: &str) -> [Self; 4] {
        [OWNER, OWNER, TEAMMATE, TEAMMATE].map(|login| Self::new(gitea, origin, login))
    }

    pub fn ckpt(&self, session: &str, args: &[&str]) -> Command {
        let built = env!("CARGO_BIN_EXE_ckpt-issue");
        let binary = std::path::absolute(env::var_os("CKPT_BIN").unwrap_or(built.into())).unwrap();
        let mut command = self.command(binary);
        command
            .envs(self.settings.clone())
            .args(["--json", "--session", session])
            .args(args);
        command
    }

    pub fn run(&self, session: &str, args: &[&str]) -> Output {
        self.ckpt(session, args).output().unwrap()
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", self.home.path())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(self.home.path().join("work"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }
}

/// Fails unless the process exited 0. Returns the JSON that it printed, if any.
#[track_caller]
pub fn succeeded(output: &Output) -> Value {
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

/// A checkpoint on the server, read without the product's parser.
#[derive(Debug)]
pub struct Posted {
    pub issue: u64,
    pub session: String,
    pub next: String,
}

/// Returns every checkpoint, by issue and then in the server's order.
pub fn posted(gitea: &Gitea) -> Vec<Posted> {
    let mut found = Vec::new();
    for issue in gitea.issues() {
        for comment in gitea.comments(issue.number) {
            let line_after = |start| {
                Some(
                    comment
                        .body
                        .split_once(start)?
                        .1
                        .lines()
                        .next()?
                        .trim()
                        .to_owned(),
                )
            };
            if let (Some(session), Some(next)) = (
                line_after("**Session:** "),
                line_after("### Next steps\n- "),
            ) {
                // A folded checkpoint has its outline above this line.
                let resume = line_after("RESUME: ").unwrap();
                let target = resume.rsplit([' ', '/']).next().unwrap();
                assert_eq!(target, issue.number.to_string(), "{resume}");
                found.push(Posted {
                    issue: issue.number,
                    session,
                    next,
                });
            }
        }
    }
    found
}
