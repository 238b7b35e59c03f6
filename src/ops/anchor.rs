//! Keeps a session with its store, wherever its agent goes.
//!
//! A client may tell its hooks where the session began, but it never tells the agent's shell. So a
//! command looks for the store whose hooks know the session, in this order:
//!
//! 1. in its own folder and those above;
//! 2. in the shell's previous folder and those above;
//! 3. in the folders listed by the session's *signpost*, a file that hooks write to the user's
//!    state folder. It helps where no folder leads back, as after a worktree was removed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::Project;
use super::hook::HookState;
use super::identity::{client_of_shell, named_session};
use crate::clients::{Client, Moment, Payload, StartReason};
use crate::error::Result;
use crate::git::{WORK_TREE_STORE, Workspace};
use crate::model::{Notices, SessionId};
use crate::store::{LiveSessions, Store};
use crate::system::clock::Deadline;
use crate::system::disk::{self, Durability};
use crate::system::env::Env;
use crate::text::digest;

const KEEP_SIGNPOSTS: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What decides which project is opened.
#[derive(Debug, Clone, Default)]
pub enum Anchor {
    /// The one around the folder.
    #[default]
    Folder,
    /// That of the agent in whose shell the command runs. For anyone else, the folder's.
    Shell,
    /// That of the session which sent an event.
    Hook {
        /// Where the session began, if the client tells.
        start: Option<PathBuf>,
        /// Whether the client has only now been started, and so is still in its own folder.
        is_starting: bool,
    },
}

impl Anchor {
    pub fn of_event(client: &dyn Client, payload: &Payload, env: &Env) -> Self {
        Self::Hook {
            start: start_folder(client, env),
            is_starting: matches!(
                payload.moment,
                Moment::Start(StartReason::Fresh | StartReason::Resumed | StartReason::Forked)
            ),
        }
    }

    /// Finds the workspace. `session` is the id that a flag or an event gave.
    pub(super) fn workspace(
        &self,
        env: &Env,
        session: Option<&str>,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<Workspace> {
        let search = || StoreSearch {
            env,
            folder: real_folder(env),
            session: session.map_or_else(|| named_session(env), SessionId::parse),
            now,
            deadline,
        };
        let here = || Workspace::discover(env.folder(), deadline);
        match self {
            Self::Hook {
                start: Some(start), ..
            } if start.is_dir() => search().at_start(start),
            Self::Hook {
                is_starting: true, ..
            } => here().or_else(|error| search().known_or(Err(error))),
            Self::Hook { .. } => search().known_or(here()),
            Self::Shell if client_of_shell(env).is_some() => search().known_or(here()),
            Self::Shell | Self::Folder => here(),
        }
    }
}

/// Returns where the session began. The home folder does not count, as it is no project.
fn start_folder(client: &dyn Client, env: &Env) -> Option<PathBuf> {
    let start = Path::new(env.var_os(client.profile().start_variable?)?);
    if Some(start) == env.home() {
        return None;
    }
    dunce::canonicalize(start).ok()
}

/// Returns the run's folder or, if that was removed, the nearest one above it.
fn real_folder(env: &Env) -> PathBuf {
    dunce::canonicalize(env.folder()).unwrap_or_else(|_| {
        // Only the shell still knows the name of a working folder that is gone.
        let named = Path::new(env.var_os("PWD").unwrap_or_default()).join(env.folder());
        let mut above = named.ancestors();
        above
            .find_map(|folder| dunce::canonicalize(folder).ok())
            .unwrap_or_default()
    })
}

fn is_root(folder: &Path) -> bool {
    folder.join(".git").exists() || folder.join(WORK_TREE_STORE).exists()
}

fn store_of(workspace: &Workspace) -> Store {
    let home = Store::home_of(workspace.root(), workspace.common_dir());
    Store::at(home, &Notices::default())
}

struct StoreSearch<'a> {
    env: &'a Env,
    folder: PathBuf,
    session: Option<SessionId>,
    now: Timestamp,
    deadline: Deadline,
}

impl StoreSearch<'_> {
    /// Returns the workspace of a session that began in `start`.
    fn at_start(&self, start: &Path) -> Result<Workspace> {
        let began = Workspace::discover(start, self.deadline)?;
        let moved = if let Some(repository) = began.common_dir() {
            // Another worktree of the repository has the same store, and is where the work is.
            // A submodule's `.git` is a file too; a nested repository's is a folder.
            let roots = self
                .folder
                .ancestors()
                .take_while(|&folder| folder != began.root());
            roots
                .filter(|folder| folder.join(".git").is_file() || folder.join(".git") == repository)
                .filter_map(|folder| self.open(folder))
                .find(|other| other.common_dir() == Some(repository))
        } else if store_of(&began).would_add_folder_to_work_tree() {
            // With no store to find, the agent's first save went to the repository that it was in.
            let mut others = self.around(&self.folder).chain(self.signposted());
            others.find(|other| self.has_saved_in(other))
        } else {
            None
        };
        Ok(moved.unwrap_or(began))
    }

    /// Returns the nearest workspace that knows the session, or else `here`.
    fn known_or(&self, here: Result<Workspace>) -> Result<Workspace> {
        if here.as_ref().is_ok_and(|here| self.knows(here)) {
            return here;
        }
        let above = match &here {
            Ok(here) => here.root().parent().unwrap_or(Path::new("")),
            Err(_) => &self.folder,
        };
        let previous = Path::new(self.env.var_os("OLDPWD").unwrap_or_default());
        let others = self.around(above).chain(self.around(previous));
        let mut saved_in = None;
        for other in others.chain(self.signposted()) {
            if self.knows(&other) {
                return Ok(other);
            }
            if saved_in.is_none() && self.has_saved_in(&other) {
                saved_in = Some(other);
            }
        }
        // No hook has recorded the session, but it may have saved by itself.
        match saved_in {
            Some(other) if !here.as_ref().is_ok_and(|here| self.has_saved_in(here)) => Ok(other),
            _ => here.or_else(|error| self.around(&self.folder).next().ok_or(error)),
        }
    }

    fn has_saved_in(&self, workspace: &Workspace) -> bool {
        let record = self
            .session
            .as_ref()
            .and_then(|id| store_of(workspace).session(id).ok());
        record.is_some_and(|record| record.last_request.is_some())
    }

    fn knows(&self, workspace: &Workspace) -> bool {
        let store = store_of(workspace);
        match &self.session {
            Some(session) => HookState::exists(&store, session),
            // The shell has no id, but a hook has announced this command.
            None => LiveSessions::load(&store, workspace.root())
                .is_ok_and(|sessions| sessions.has_announcement(self.now)),
        }
    }

    /// Returns the workspaces that hold `folder`, the nearest first.
    fn around(&self, folder: &Path) -> impl Iterator<Item = Workspace> {
        let roots = folder
            .ancestors()
            .filter(|folder| folder.is_absolute() && is_root(folder));
        roots.filter_map(|root| self.open(root))
    }

    fn signposted(&self) -> impl Iterator<Item = Workspace> {
        let read = || {
            let bytes = disk::read(&signpost(self.env, self.session.as_ref()?)?).ok()??;
            serde_json::from_slice::<Vec<PathBuf>>(&bytes).ok()
        };
        let folders = read().unwrap_or_default().into_iter();
        folders.filter_map(|folder| self.open(&folder))
    }

    fn open(&self, folder: &Path) -> Option<Workspace> {
        Workspace::discover(folder, self.deadline).ok()
    }
}

/// Returns the file that lists the folders from which a session's store can be found.
fn signpost(env: &Env, session: &SessionId) -> Option<PathBuf> {
    let state = match env.var_os("XDG_STATE_HOME").map(Path::new) {
        Some(state) if state.is_absolute() => state.to_owned(),
        _ => env.home()?.join(".local").join("state"),
    };
    let name = format!("{}.json", digest(session.as_str()));
    Some(state.join("ckpt-issue").join("sessions").join(name))
}

impl Project {
    /// Writes the session's signpost, if the folders alone may not lead back to its store.
    pub(super) fn leave_signpost(&self, session: &SessionId) -> Option<()> {
        let Anchor::Hook { start, .. } = &self.options.anchor else {
            return None;
        };
        let (root, main) = (self.workspace.root(), self.workspace.main_root());
        let is_outside = |folder: &Path| !folder.starts_with(main);
        if !(is_outside(root)
            || is_outside(&real_folder(&self.env))
            || start.as_deref().is_some_and(is_outside))
        {
            return None;
        }
        let path = signpost(&self.env, session)?;
        let text = serde_json::to_vec(&[root, main]).ok()?;
        if disk::read(&path).ok()?.as_ref() == Some(&text) {
            return None;
        }
        disk::write(&path, &text, Durability::Cache).ok()?;
        remove_old_signposts(path.parent()?)
    }
}

/// Stops at the first failure. The next signpost to be written tries again.
fn remove_old_signposts(folder: &Path) -> Option<()> {
    for file in folder.read_dir().ok()?.flatten() {
        let age = file.metadata().ok()?.modified().ok()?.elapsed();
        if age.is_ok_and(|age| age > KEEP_SIGNPOSTS) {
            disk::remove(&file.path()).ok()?;
        }
    }
    Some(())
}
