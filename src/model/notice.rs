//! What the user should hear beside a result. Unlike an error, a notice stops nothing.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::{
    Account, CheckpointId, Comment, DropReport, Holder, IssueId, LeftOut, LeftOutReason,
    MissedDrop, Place,
};
use crate::error::Error;
use crate::text::{clip, clip_middle, count, one_line};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// A setting has no effect.
    IgnoredSetting {
        problem: String,
        fix: String,
    },
    /// A variable names another destination than the one that `init` has just written.
    OverriddenDestination,
    /// A template could not be used, so the built-in one was.
    BrokenTemplate(String),
    /// What was done with a doubtful part of a file of notes.
    DoubtfulInput(String),
    /// A file of notes gave no next steps, and there are earlier ones.
    OldStepsStay,
    /// The installer left a client's file as it is, or the client will not read it.
    ClientFile(String),

    /// A file of the store could not be parsed.
    DamagedFile {
        file: PathBuf,
        set_aside: Option<PathBuf>,
    },
    /// Saves that waited in this folder of the work tree were removed with it.
    QueueRemoved(PathBuf),
    /// A file of the local tracker could not be used.
    SkippedFile(String),
    /// A chore that the command does on the side has failed.
    ChoreFailed(Error),

    /// The checkpoint is in the outbox, for this reason.
    CheckpointQueued(Error),
    /// A claim or release is in the outbox, for this reason.
    ClaimQueued(Error),
    /// The tracker will not take the text of this earlier save.
    SaveRejected(CheckpointId, Error),
    /// A queued request with no notes has failed for good.
    RequestDropped(Error),
    /// Notes that could not be kept, as markdown. They may exist nowhere else.
    UnsavedNotes(String),
    /// How many secrets were masked.
    Masked(usize),
    /// How the notes could be more useful.
    Advice(String),
    /// A drop removed nothing. If the save is queued, it is tried again at delivery.
    MissedDrop {
        missed: MissedDrop,
        is_queued: bool,
    },
    /// What a save removed, so that a wrong drop is seen at once.
    Dropped(String),
    /// The notes no longer fit a restore. These are the oldest, each after its age.
    NotesOutgrown(Vec<String>),
    /// A folded comment, at this address, has lost one end of its fold.
    HalfFolded(String),
    /// How a person changed the checkpoint that the new one follows.
    PassedOverEdit(Vec<String>),
    /// A person's comment that the new checkpoint follows, and that the session has not heard.
    PassedOver(Comment),
    /// The holder will not see our takeover, as we have no write access.
    UnheardTakeover {
        me: Account,
        holder: Holder,
    },
    /// This issue has an internal note since its last written checkpoint.
    UnreadInternalNote(IssueId),
    /// This bot has posted checkpoints or claims, which do not count.
    UntrustedBot(Account),
    /// Every account on the server can read this project's issues.
    OpenToEveryAccount(Place),
    /// The project has no open tracking issue.
    NothingToLint(Place),

    /// The project has hooks, and nobody has said where this clone's checkpoints go.
    NoDestination,
    /// These files were not handed over.
    NotSent(Vec<LeftOut>),
    /// The session has given its issue up, and this much of its work is nowhere else.
    OnlyHere {
        commits: usize,
        files: usize,
        is_finished: bool,
    },
    /// `resume` has moved the session off the issue of this name, whose work tree has this many changed files.
    LeftIssue {
        name: String,
        files: usize,
    },
    /// What `resume` or `handoff` did with code that is not the checkpoint's own.
    OtherCode(String),
    /// The tracker did not answer a search, for this many issues or for all.
    SearchedJournal(Option<usize>, Error),
    /// A search left out this many confidential issues.
    SkippedConfidential(usize),
    /// A commit left these files untracked.
    LeftUntracked(String),
    NothingToCommit,
    /// The save failed after the commit with this hash was made.
    CommitMade(String),

    /// One step failed, and the command went on without it.
    StepFailed(OptionalStep, Error),
}

/// A step that a command can do without.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum OptionalStep {
    RecordGit,
    ListCreatedIssue,
    UpdateIssue(IssueId),
    ReleaseIssue(IssueId),
    RelabelIssue(IssueId),
    CopyToJournal,
    Export,
    /// Making the issue of this name the session's own, after a recall.
    RememberIssue(String),
    CheckProject,
    /// Making sure that the token may post.
    CheckWriting,
    CheckToken,
    SendCode,
    DeleteCode,
    FetchBranch(String),
}

impl Notice {
    /// Returns the notices for a save's drops. Those of a queued save are tried again at delivery.
    pub fn of_drops(report: DropReport, is_queued: bool) -> impl Iterator<Item = Self> {
        let missed = report
            .missed
            .into_iter()
            .map(move |missed| Self::MissedDrop { missed, is_queued });
        report.removed.into_iter().map(Self::Dropped).chain(missed)
    }

    /// Returns the word that leads it on a terminal.
    pub fn label(&self) -> &'static str {
        match self {
            Self::UnsavedNotes(_) => "unsaved notes",
            Self::PassedOver(_) => "comment",
            Self::PassedOverEdit(_) => "edit",
            Self::Dropped(_) => "dropped",
            Self::NothingToLint(_) | Self::SkippedConfidential(_) => "note",
            Self::NotSent(files)
                if files
                    .iter()
                    .all(|file| file.reason == LeftOutReason::Ignored) =>
            {
                "note"
            }
            _ => "warning",
        }
    }

    /// Returns the next step, where the text does not give it.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::CheckpointQueued(reason) => Some(format!(
                "{}; `ckpt-issue sync` or the next save delivers it, once",
                reason.hint
            )),
            _ => None,
        }
    }

    /// Whether every run gives it again, until the user mends the cause.
    pub fn recurs(&self) -> bool {
        matches!(
            self,
            Self::IgnoredSetting { .. }
                | Self::BrokenTemplate(_)
                | Self::SkippedFile(_)
                | Self::HalfFolded(_)
                | Self::ChoreFailed(_)
                | Self::UnreadInternalNote(_)
                | Self::UntrustedBot(_)
                | Self::DamagedFile {
                    set_aside: None,
                    ..
                }
        )
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IgnoredSetting { problem, fix } => write!(f, "{problem}; {fix}"),
            Self::OverriddenDestination => f.write_str(
                "CKPT_ISSUE_TRACKER, CKPT_ISSUE_PROJECT or CKPT_ISSUE_API_URL overrides this \
                 destination; unset it",
            ),
            Self::BrokenTemplate(text)
            | Self::DoubtfulInput(text)
            | Self::ClientFile(text)
            | Self::SkippedFile(text)
            | Self::OtherCode(text)
            | Self::Advice(text) => f.write_str(text),
            Self::QueueRemoved(folder) => write!(
                f,
                "saves made in a sandbox were waiting in {}, and it was removed, perhaps by \
                 `git clean`; they are lost, so save those notes again",
                folder.display()
            ),
            Self::OldStepsStay => f.write_str(
                "the notes give no next steps, so the earlier ones stay; give new ones under \
                 `## Next steps` or with `--next`, or use `--clear next`",
            ),
            Self::DamagedFile { file, set_aside } => match set_aside {
                Some(aside) => write!(
                    f,
                    "{} was damaged, and is set aside as {}",
                    file.display(),
                    aside.display()
                ),
                None => write!(f, "{} is damaged, and was skipped", file.display()),
            },
            Self::ChoreFailed(error) => error.fmt(f),
            Self::CheckpointQueued(reason) => {
                write!(
                    f,
                    "the checkpoint is kept here, not delivered yet: {reason}"
                )
            }
            Self::ClaimQueued(reason) => write!(f, "{reason}; {}", reason.hint),
            Self::SaveRejected(id, error) => {
                write!(
                    f,
                    "{id} is kept here, not delivered: {error}; {}",
                    error.hint
                )
            }
            Self::RequestDropped(error) => {
                write!(f, "a request that held no notes was dropped: {error}")
            }
            Self::UnsavedNotes(notes) => {
                write!(f, "pass them to `ckpt-issue save --from -`\n{notes}\n")
            }
            Self::Masked(secrets) => write!(f, "masked {}", count(*secrets, "secret")),
            Self::PassedOver(Comment { author, body, .. }) => write!(
                f,
                "{} wrote on the issue before this checkpoint:\n  > {}",
                author.as_ref().map_or("someone", Account::as_str),
                clip_middle(body.trim(), 2_000).replace('\n', "\n  > ")
            ),
            Self::MissedDrop { missed, is_queued } => write_missed_drop(f, missed, *is_queued),
            Self::Dropped(text) => f.write_str(&clip_middle(&one_line(text), 2_000)),
            Self::NotesOutgrown(oldest) => write!(
                f,
                "the notes no longer fit a restore; remove what is no longer true with \
                 `--drop WORDS`, and keep a standing order with `--rule`. The oldest are:{}",
                listed(oldest)
            ),
            Self::HalfFolded(url) => write!(
                f,
                "the comment {url} has lost one end of its fold; its notes were read whole. Undo \
                 that edit, or remove both of its `details` tags"
            ),
            Self::PassedOverEdit(changes) => write!(
                f,
                "someone changed the checkpoint before this one:{}",
                listed(changes)
            ),
            Self::UnheardTakeover { me, holder } => write!(
                f,
                "{me} has no write access, so {holder} will not see this takeover unless it \
                 lists {me} in `trusted_authors`"
            ),
            Self::UnreadInternalNote(id) => write!(
                f,
                "issue {id} has an internal note, which is not read, as a checkpoint could repeat \
                 it to others; to steer the agent, write an ordinary comment"
            ),
            Self::UntrustedBot(bot) => write!(
                f,
                "the checkpoints and claims of {bot} do not count; if it is this project's own, \
                 add it to `trusted_authors`, or set CKPT_ISSUE_TRUSTED_AUTHORS='{bot}'"
            ),
            Self::OpenToEveryAccount(place) => write!(
                f,
                "anyone with an account on its server can read the issues of {place}; if that is \
                 too many, choose a private project with `ckpt-issue init --project`"
            ),
            Self::NothingToLint(place) => write!(f, "{place} has no open tracking issue"),
            Self::NoDestination => f.write_str(
                "checkpoints stay on this machine, as this clone has not been set up; run \
                 `ckpt-issue init` to choose a tracker, or `ckpt-issue init --tracker local` to \
                 keep them here",
            ),
            Self::LeftIssue { name, files: 0 } => {
                write!(f, "this releases issue {name}, which the session held")
            }
            Self::LeftIssue { name, files } => write!(
                f,
                "this releases issue {name}, which the session held; the work tree still has its \
                 {}, which would go with the next handoff",
                count(*files, "uncommitted file")
            ),
            Self::NotSent(files) => write_not_sent(f, files),
            Self::OnlyHere {
                commits,
                files,
                is_finished,
            } => write_only_here(f, *commits, *files, *is_finished),
            Self::SearchedJournal(issues, reason) => {
                if let Some(issues) = issues {
                    write!(f, "for {}, ", count(*issues, "issue"))?;
                }
                write!(
                    f,
                    "only this clone's journal was searched, which has the checkpoints that it \
                     saved or recalled: {reason}"
                )
            }
            Self::SkippedConfidential(issues) => write!(
                f,
                "left out {}, as a checkpoint could repeat {} to others",
                count(*issues, "confidential issue"),
                if *issues == 1 { "it" } else { "them" }
            ),
            Self::LeftUntracked(files) => write!(f, "left untracked: {files}"),
            Self::NothingToCommit => f.write_str("there is nothing to commit"),
            Self::CommitMade(hash) => write!(f, "commit {hash} was made"),
            Self::StepFailed(step, error) if step.shows_hint() => {
                write!(f, "{}: {error}; {}", step.loss(), error.hint)
            }
            Self::StepFailed(step, error) => write!(f, "{}: {error}", step.loss()),
        }
    }
}

fn write_missed_drop(
    f: &mut fmt::Formatter<'_>,
    missed: &MissedDrop,
    is_queued: bool,
) -> fmt::Result {
    let words = clip(&one_line(&missed.words), 100).into_owned();
    let yet = if is_queued {
        " yet; it is tried again at delivery"
    } else {
        ""
    };
    let matches = listed(&missed.matches);
    match missed.matches.len() {
        0 => write!(
            f,
            "no note or comment has the words `{words}`, so nothing was dropped{yet}; \
             `ckpt-issue recall --full` shows them all"
        ),
        _ if missed.is_loose => write!(
            f,
            "no note or comment has the words `{words}` in a row, so nothing was dropped{yet}; if \
             you mean one of these, quote it:{matches}"
        ),
        number => write!(
            f,
            "{number} items have the words `{words}`, so none was dropped{yet}; drop one by more \
             of its words:{matches}"
        ),
    }
}

fn write_not_sent(f: &mut fmt::Formatter<'_>, files: &[LeftOut]) -> fmt::Result {
    let line = |file: &LeftOut| format!("{} {}", one_line(&file.path), file.reason);
    let lines: Vec<_> = files.iter().map(line).collect();
    // There are often hundreds of ignored files, so only those are cut short.
    let not_ignored = files
        .iter()
        .filter(|file| file.reason != LeftOutReason::Ignored);
    let most = not_ignored.count() + MAX_LISTED;
    write!(f, "not handed over:{}", listed_up_to(most, &lines))
}

fn write_only_here(
    f: &mut fmt::Formatter<'_>,
    commits: usize,
    files: usize,
    is_finished: bool,
) -> fmt::Result {
    let mut work = Vec::new();
    if commits > 0 {
        work.push(count(commits, "unpushed commit"));
    }
    if files > 0 {
        work.push(count(files, "uncommitted file"));
    }
    let work = work.join(" and ");
    let fix = if is_finished {
        "commit and push what you want to keep"
    } else {
        "`ckpt-issue handoff` sends that along"
    };
    write!(f, "some work is only on this machine: {work}; {fix}")
}

const MAX_LISTED: usize = 8;

/// Returns the first few of `items`, each on a line of its own.
fn listed(items: &[String]) -> String {
    listed_up_to(MAX_LISTED, items)
}

fn listed_up_to(most: usize, items: &[String]) -> String {
    let lines = items
        .iter()
        .take(most)
        .map(|item| format!("\n  - {}", clip(&one_line(item), 200)));
    let more = (items.len() > most).then(|| format!("\n  and {} more", items.len() - most));
    lines.chain(more).collect()
}

impl OptionalStep {
    /// Whether the user has something to do about its failure.
    fn shows_hint(&self) -> bool {
        matches!(
            self,
            Self::Export
                | Self::SendCode
                | Self::DeleteCode
                | Self::CheckProject
                | Self::CheckWriting
        )
    }

    /// Says what was left undone because the step failed.
    fn loss(&self) -> String {
        match self {
            Self::RecordGit => "git's state was not recorded".to_owned(),
            Self::ListCreatedIssue => "a created issue is not listed".to_owned(),
            Self::UpdateIssue(id) => format!("issue {id} itself was not updated"),
            Self::ReleaseIssue(id) => format!("issue {id} was not released"),
            Self::RelabelIssue(id) => {
                format!("the labels and assignees of issue {id} were not changed")
            }
            Self::CopyToJournal => "no copy was kept for offline use".to_owned(),
            Self::Export => "the export failed".to_owned(),
            Self::RememberIssue(name) => format!("the next save may need `--issue {name}`"),
            Self::CheckProject => "the project was not checked".to_owned(),
            Self::CheckWriting => "saves will wait on this machine".to_owned(),
            Self::CheckToken => "the token was not checked".to_owned(),
            Self::SendCode => "the code was not sent".to_owned(),
            Self::DeleteCode => "the code that was handed over was not deleted".to_owned(),
            Self::FetchBranch(name) => format!("branch {name} was not fetched"),
        }
    }
}

/// Collects the notices of one run, each once. A clone adds to the same list.
#[derive(Debug, Clone, Default)]
pub struct Notices(Arc<Mutex<Vec<Notice>>>);

impl Notices {
    pub fn push(&self, notice: Notice) {
        let mut notices = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    pub fn extend(&self, notices: impl IntoIterator<Item = Notice>) {
        notices.into_iter().for_each(|notice| self.push(notice));
    }

    pub fn take(&self) -> Vec<Notice> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipped_issues_are_counted_in_the_whole_sentence() {
        assert_eq!(
            [1, 2].map(|issues| Notice::SkippedConfidential(issues).to_string()),
            [
                "left out 1 confidential issue, as a checkpoint could repeat it to others",
                "left out 2 confidential issues, as a checkpoint could repeat them to others",
            ]
        );
    }
}
