//! Pushes parcels to `origin` and fetches them, with the user's own credentials and hooks.

use std::fs::File;
use std::io::{self, Read};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use super::Parcel;
use super::plumbing::{Plumbing, as_text};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::model::{CODE_REFS, IssueId, is_hash};
use crate::system::child::{self, cannot_run};
use crate::system::clock::Deadline;

const POLL: Duration = Duration::from_millis(5);
/// How many of git's last lines an error carries.
const LAST_LINES: usize = 12;

/// Whether anyone is there while git talks to the server.
#[derive(Clone, Copy)]
pub enum TransferMode<'a> {
    /// Git may ask for a password, and take as long as it needs. This is told its progress.
    Interactive(&'a dyn Fn(&str)),
    /// Git may ask nothing, and is killed at the deadline.
    Unattended(Deadline),
}

impl Workspace {
    /// Returns every URL that a push to `origin` goes to.
    pub fn push_urls(&self) -> Vec<String> {
        let urls = self.ask(
            &["remote", "get-url", "--push", "--all", "origin"],
            self.deadline_with_grace(),
        );
        urls.unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Makes `reference` on `origin` point at `hash`, and deletes the refs in `stale`. It overwrites
    /// nothing but the parcel `replaces`.
    pub fn push(
        &self,
        hash: &str,
        reference: &str,
        replaces: Option<&str>,
        stale: &[String],
        mode: TransferMode<'_>,
    ) -> Result<()> {
        let mut git = self.push_command();
        git.args(replaces.map(|old| format!("--force-with-lease={reference}:{old}")));
        git.args(["origin", &format!("{hash}:{reference}")]);
        git.args(stale.iter().map(|old| format!(":{old}")));
        let output = run_transfer(&mut git, mode)?;
        // A server may take the new ref and refuse the deletions. It has a line for each.
        let (report, ours) = (as_text(&output.stdout), format!(":{reference}\t"));
        let lines: Vec<_> = report.lines().filter(|line| line.contains(&ours)).collect();
        let is_taken = !lines.is_empty() && !lines.iter().any(|line| line.starts_with('!'));
        if is_taken && (output.status.success() || !stale.is_empty()) {
            return Ok(());
        }
        let verdicts = lines.iter().filter_map(|line| line.rsplit('\t').next());
        Err(failed("push", verdicts, &output))
    }

    /// Deletes from `origin` the parcels of `issue`, and the one at `also`. Branches stay.
    pub fn delete_parcels(
        &self,
        issue: &IssueId,
        also: Option<&str>,
        mode: TransferMode<'_>,
    ) -> Result<()> {
        let folder = Parcel::folder(issue);
        let also = also.filter(|reference| reference.starts_with(CODE_REFS));
        let mut list = self.git();
        list.args(["ls-remote", "--refs", "origin", &format!("{folder}*")])
            .args(also);
        let listed = as_text(&succeeded("ls-remote", run_transfer(&mut list, mode)?)?.stdout);
        let names = listed.lines().filter_map(|line| line.split('\t').nth(1));
        let ours = names.filter(|name| name.starts_with(&folder) || Some(*name) == also);
        let deletions: Vec<_> = ours.map(|name| format!(":{name}")).collect();
        if deletions.is_empty() {
            return Ok(());
        }
        // A pre-push hook has nothing to check here, and may run a whole test suite.
        let mut git = self.push_command();
        git.args(["--no-verify", "origin"]).args(deletions);
        succeeded("push", run_transfer(&mut git, mode)?).map(drop)
    }

    /// Whether a branch that `origin` has now, and whose tip this clone knows, contains `commit`.
    pub fn is_on_origin(
        &self,
        commit: &str,
        mode: TransferMode<'_>,
        deadline: Deadline,
    ) -> Result<bool> {
        let listed = succeeded(
            "ls-remote",
            run_transfer(self.git().args(["ls-remote", "--heads", "origin"]), mode)?,
        )?;
        let listed = as_text(&listed.stdout);
        let tips = listed
            .lines()
            .filter_map(|line| Some(format!("^{}\n", line.split_once('\t')?.0)));
        let revisions: String = [format!("{commit}\n")].into_iter().chain(tips).collect();
        let outside = Plumbing::new(self, deadline).bytes(
            &["rev-list", "-1", "--ignore-missing", "--stdin"],
            revisions.as_bytes(),
        )?;
        Ok(outside.is_empty())
    }

    /// Returns the names of the remotes, `origin` first.
    pub fn remotes(&self) -> Vec<String> {
        let listed = self
            .ask(&["remote"], self.deadline_with_grace())
            .unwrap_or_default();
        let mut names: Vec<_> = listed.lines().map(str::to_owned).collect();
        names.sort_by_key(|name| name != "origin");
        names
    }

    /// Fetches the objects of a ref or a hash, and moves no ref.
    pub fn fetch_objects(&self, remote: &str, source: &str, mode: TransferMode<'_>) -> Result<()> {
        if is_hash(source, 40)
            || (source.starts_with("refs/") && git2::Reference::is_valid_name(source))
        {
            return self.fetch(remote, source, mode);
        }
        Err(Error::new(
            Kind::Failure,
            format!("`{source}` is not the name of a ref"),
            "hand the work over again",
        ))
    }

    /// Brings `origin/BRANCH` up to date.
    pub fn fetch_branch(&self, branch: &str, mode: TransferMode<'_>) -> Result<()> {
        super::branch::check_name(branch)?;
        self.fetch(
            "origin",
            &format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"),
            mode,
        )
    }

    /// Fetches what a plain `git fetch` would.
    pub fn fetch_all(&self, mode: TransferMode<'_>) -> Result<()> {
        let mut git = self.git();
        git.args(["fetch", "--progress", "--recurse-submodules=no", "origin"]);
        succeeded("fetch", run_transfer(&mut git, mode)?).map(drop)
    }

    fn fetch(&self, remote: &str, refspec: &str, mode: TransferMode<'_>) -> Result<()> {
        let mut git = self.git();
        git.args([
            "fetch",
            "--progress",
            "--no-tags",
            "--no-prune",
            "--recurse-submodules=no",
            "--refmap=",
        ]);
        git.args(["--", remote, refspec]);
        succeeded("fetch", run_transfer(&mut git, mode)?).map(drop)
    }

    /// Returns `git push`, without the settings that would send more than it is told to.
    fn push_command(&self) -> Command {
        let mut git = self.git();
        git.args([
            "-c",
            "remote.origin.mirror=false",
            "-c",
            "push.autoSetupRemote=false",
        ]);
        git.args([
            "push",
            "--porcelain",
            "--progress",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ]);
        git
    }
}

fn run_transfer(git: &mut Command, mode: TransferMode<'_>) -> Result<Output> {
    match mode {
        TransferMode::Interactive(show) => {
            watch(git, show).map_err(|cause| cannot_run("git", &cause))
        }
        TransferMode::Unattended(deadline) => {
            git.env("GIT_TERMINAL_PROMPT", "0");
            git.env("GCM_INTERACTIVE", "never");
            git.env("SSH_ASKPASS_REQUIRE", "force");
            child::run(git, deadline)
        }
    }
}

/// Runs git in our own process group, where a prompt can reach the terminal. It writes to files,
/// as a pipe would be held open by a shared SSH connection that outlives it.
fn watch(git: &mut Command, show: &dyn Fn(&str)) -> io::Result<Output> {
    let (out, err) = (
        tempfile::NamedTempFile::new()?,
        tempfile::NamedTempFile::new()?,
    );
    git.stdin(Stdio::null())
        .stdout(out.reopen()?)
        .stderr(err.reopen()?);
    let (mut out, mut err): (File, File) = (out.into_file(), err.into_file());
    let mut child = git.spawn()?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        let (status, start) = (child.try_wait()?, stderr.len());
        err.read_to_end(&mut stderr)?;
        if let Some(status) = status {
            out.read_to_end(&mut stdout)?;
            return Ok(Output {
                status,
                stdout,
                stderr,
            });
        }
        let news = String::from_utf8_lossy(&stderr[start..]);
        if let Some(line) = news.rsplit(['\r', '\n']).find(|line| is_progress(line)) {
            show(line.trim());
        }
        std::thread::sleep(POLL);
    }
}

fn is_progress(line: &str) -> bool {
    line.contains("% (")
}

fn succeeded(command: &str, output: Output) -> Result<Output> {
    if output.status.success() {
        return Ok(output);
    }
    Err(failed(command, [], &output))
}

/// `verdicts` are what the server said of our ref.
fn failed<'a>(
    command: &str,
    verdicts: impl IntoIterator<Item = &'a str>,
    output: &Output,
) -> Error {
    const ROUTINE: [&str; 4] = [
        "Enumerating objects",
        "Delta compression",
        "Total ",
        "hint: ",
    ];
    let said = as_text(&output.stderr);
    let is_news = |line: &&str| {
        let line = line.trim_start_matches("remote:").trim_start();
        !line.is_empty()
            && !is_progress(line)
            && !ROUTINE.iter().any(|start| line.starts_with(start))
    };
    let mut lines: Vec<_> = said
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(is_news)
        .collect();
    for verdict in verdicts {
        lines.push(verdict);
    }
    let said = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n  ");
    let hint = format!("check that `git {command}` works here");
    Error::new(
        Kind::Failure,
        format!("`git {command}` failed:\n  {said}"),
        hint,
    )
}
