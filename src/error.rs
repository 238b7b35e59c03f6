//! The one error type: a kind, a cause and a fix.
//!
//! The constructor takes the hint, so no error can ship without a next step.
//! Callers branch on the [`Kind`], never on the text.

use std::io;
use std::path::Path;

/// The result of anything that can fail in front of a user.
pub type Result<T> = std::result::Result<T, Error>;

/// What failed, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    /// The cause: lowercase, with no full stop.
    pub message: String,
    /// The user's next step, in the same style.
    pub hint: String,
}

/// The class of an error. It decides the exit code and whether to try again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A file, a child process or a reply that makes no sense.
    Failure,
    /// Bad arguments or input.
    Usage,
    /// A broken or incomplete setting.
    Config,
    /// The project, issue or checkpoint does not exist, or cannot be read.
    NotFound,
    /// The number exists, but is a pull request or a deleted issue.
    NotAnIssue,
    /// The issue is closed or locked, or the project takes no issues.
    Closed,
    /// The issue has reached the tracker's cap on comments.
    Full,
    /// The tracker, or a firewall before it, will not take this text. Other text may pass.
    Rejected,
    /// No token, or the tracker refused it.
    Token,
    /// The user has not agreed to post there.
    Consent,
    /// Another session holds the issue.
    Held,
    /// No connection was made, so the request had no effect.
    Unreachable,
    /// The tracker asked us to wait, so the request had no effect.
    RateLimited,
    /// The deadline passed. A write may have happened.
    Timeout,
    /// A server error or a lost reply. A write may have happened.
    Server,
}

impl Kind {
    /// Returns the process's exit code.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failure
            | Self::Rejected
            | Self::Unreachable
            | Self::RateLimited
            | Self::Timeout
            | Self::Server => 1,
            Self::Usage | Self::Config => 2,
            Self::NotFound | Self::NotAnIssue | Self::Closed | Self::Full => 3,
            Self::Token | Self::Consent => 4,
            Self::Held => 5,
        }
    }

    /// Returns the stable `code` of a JSON error.
    pub fn code(self) -> &'static str {
        match self {
            Self::Failure | Self::Rejected => "failure",
            Self::Usage => "usage",
            Self::Config => "config",
            Self::NotFound | Self::NotAnIssue => "not_found",
            Self::Closed | Self::Full => "closed",
            Self::Token => "token",
            Self::Consent => "consent",
            Self::Held => "held",
            Self::Unreachable => "unreachable",
            Self::RateLimited => "rate_limited",
            Self::Timeout => "timeout",
            Self::Server => "server",
        }
    }

    /// Whether the same request may succeed later with nothing changed.
    pub fn is_transient(self) -> bool {
        matches!(
            self,
            Self::Unreachable | Self::RateLimited | Self::Timeout | Self::Server
        )
    }

    /// Whether a write that failed this way may have happened all the same.
    pub fn hides_outcome(self) -> bool {
        matches!(self, Self::Timeout | Self::Server | Self::Failure)
    }
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: hint.into(),
        }
    }

    /// Describes a command that has to write git's folder, in a sandbox that forbids it.
    pub fn read_only_git() -> Self {
        Self::new(
            Kind::Failure,
            "git's folder is read-only here",
            "run the command outside the sandbox",
        )
    }

    /// Describes a failed file operation; `action` is a verb such as "read".
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let hint = match cause.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => "free some disk space, then run the command again",
            io::ErrorKind::NotFound => "check the path",
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "check the permissions of that path"
            }
            _ => "check that path, then run the command again",
        };
        let message = format!("cannot {action} {}: {cause}", path.display());
        Self::new(Kind::Failure, message, hint)
    }
}
