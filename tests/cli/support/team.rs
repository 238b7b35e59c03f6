//! Two people's clones of one repository, whose `origin` takes pushes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use test_forge::{Forge, TEAMMATE};

use super::{Backend, Rig, Sandbox};

/// The loopback tracker has no git server. So `origin` is an SSH address on its host, and the
/// command that stands for `ssh` runs git's own server on a bare repository.
pub struct Team {
    pub rig: Rig,
    /// The owner's clone, on the branch `fix`.
    pub sender: Sandbox,
    pub origin: Sandbox,
}

/// All that a handover has to carry, or to leave alone.
#[derive(Debug, PartialEq, Eq)]
pub struct TreeState {
    pub head: String,
    pub branch: String,
    pub index: String,
    /// Each file's kind and bytes.
    pub files: BTreeMap<PathBuf, (&'static str, Vec<u8>)>,
}

impl Team {
    pub fn new(backend: Backend) -> Self {
        let rig = Rig::new(backend);
        let path = format!("{}.git", rig.forge().project().path());
        let server = rig.repo.at(rig.repo.top().join("server"));
        server.script(
            "ssh",
            &format!(
                "cd '{}' && exec sh -c \"git ${{2#git-}}\"",
                server.dir().display()
            ),
        );
        server.git(&["init", "-q", "--bare", &path]);
        let sender = rig
            .repo
            .with("GIT_SSH", &server.path("ssh").display().to_string())
            .with("GIT_SSH_VARIANT", "simple");
        sender.git(&[
            "remote",
            "set-url",
            "origin",
            &format!("git@127.0.0.1:{path}"),
        ]);
        sender.git(&["push", "-qu", "origin", "main"]);
        sender.git(&["switch", "-qc", "fix"]);
        Self {
            origin: server.at(path),
            sender,
            rig,
        }
    }

    pub fn forge(&self) -> &Forge {
        self.rig.forge()
    }

    /// Returns a teammate's new clone of `origin`.
    pub fn receiver(&self, name: &str) -> Sandbox {
        let clone = self.sender.at(self.sender.top().join(name));
        let url = self.sender.git(&["remote", "get-url", "origin"]);
        self.sender
            .git(&["clone", "-q", &url, &clone.dir().display().to_string()]);
        clone.on(self.forge(), TEAMMATE)
    }

    /// Returns the refs of ours that `origin` has.
    pub fn refs(&self) -> Vec<String> {
        let refs = self
            .origin
            .git(&["for-each-ref", "--format=%(refname)", "refs/ckpt-issue"]);
        refs.lines().map(str::to_owned).collect()
    }

    /// Whether any object on `origin` holds `text`.
    pub fn has_pushed(&self, text: &str) -> bool {
        self.origin
            .git(&["cat-file", "--batch-all-objects", "--batch"])
            .contains(text)
    }
}

impl Sandbox {
    pub fn tree_state(&self) -> TreeState {
        let answer = |args: &[&str]| {
            String::from_utf8(self.program("git").args(args).output().unwrap().stdout).unwrap()
        };
        let mut files = BTreeMap::new();
        read_files(self.dir(), self.dir(), &mut files);
        TreeState {
            head: answer(&["rev-parse", "-q", "--verify", "HEAD"]),
            branch: answer(&["branch", "--show-current"]),
            index: answer(&["ls-files", "--stage"]),
            files,
        }
    }

    /// Leaves one of each kind of work that is not on `origin`.
    pub fn start_work(&self) {
        self.commit("lexer.rs", "Split the lexer");
        self.write("lexer.rs", "staged");
        self.git(&["add", "lexer.rs"]);
        self.write("lexer.rs", "staged, then edited");
        self.write("docs/new.md", "untracked");
        fs::remove_file(self.path("README.md")).unwrap();
    }
}

fn read_files(root: &Path, folder: &Path, files: &mut BTreeMap<PathBuf, (&'static str, Vec<u8>)>) {
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let metadata = path.symlink_metadata().unwrap();
        let file = if path.ends_with(".git") {
            continue;
        } else if metadata.is_dir() {
            read_files(root, &path, files);
            continue;
        } else if metadata.is_symlink() {
            (
                "link",
                path.read_link()
                    .unwrap()
                    .into_os_string()
                    .into_encoded_bytes(),
            )
        } else if metadata.permissions().mode() & 0o100 != 0 {
            ("program", fs::read(&path).unwrap())
        } else {
            ("file", fs::read(&path).unwrap())
        };
        files.insert(path.strip_prefix(root).unwrap().to_owned(), file);
    }
}
