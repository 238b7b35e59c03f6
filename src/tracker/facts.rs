//! What a tracker says about itself and its project.

/// How a tracker behaves, where trackers differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Traits {
    /// The most comments on one issue, if there is a cap.
    pub comment_cap: Option<usize>,
    /// The most calls worth having under way at once.
    pub parallel: usize,
    /// Whether it is a server: it can be out of reach, and may finish or list a write
    /// after the call has ended.
    pub is_remote: bool,
    /// Whether its issues are files in the work tree, which come and go with the branch.
    pub is_in_work_tree: bool,
    /// Whether a new issue's key becomes its id, so that creating it twice is harmless.
    pub uses_keys: bool,
    /// Whether other people keep issues there too, about other things than sessions.
    pub is_shared: bool,
    /// Whether a comment can lose its end, as a file can.
    pub can_cut_short: bool,
    /// Whether it can hide an issue from some of the project's readers.
    pub can_hide_issues: bool,
}

impl Traits {
    /// The traits of a service on the network.
    pub const fn server(comment_cap: Option<usize>, parallel: usize) -> Self {
        Self {
            comment_cap,
            parallel,
            is_remote: true,
            is_in_work_tree: false,
            uses_keys: false,
            is_shared: true,
            can_cut_short: false,
            can_hide_issues: false,
        }
    }
}

/// Who can read a project's issues, or its code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Private,
    /// Everyone with an account on the server.
    Internal,
    Public,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProjectInfo {
    /// `owner/name`, which differs from the one asked for after a rename.
    pub path: String,
    pub visibility: Visibility,
    /// Who can read its repository, which on GitLab may be more people than can read its issues.
    pub code_visibility: Visibility,
    pub default_branch: Option<String>,
}
