//! Reads git's two status formats: the one for people and the one for programs.

use std::env;
use std::path::Path;

use git2::{Index, IndexEntryExtendedFlag, IndexEntryFlag};

use super::Workspace;
use crate::error::Result;
use crate::system::clock::Deadline;

/// One path that differs from HEAD.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The two letters: the index, then the work tree.
    pub code: String,
    /// From the root. A folder that is untracked as a whole ends with `/`.
    pub path: String,
}

impl Change {
    /// Reads a line of `git status --short`, which a person may have retyped.
    pub fn from_short(line: &str) -> Option<Self> {
        let (code, names) = line.trim().split_once(' ')?;
        if code.len() > 2 || !code.chars().all(|c| "MTADRCU?m".contains(c)) {
            return None;
        }
        let name = match names.rsplit_once(" -> ") {
            Some((_, new)) if code.contains(['R', 'C']) => new,
            _ => names.trim_start(),
        };
        Some(Self {
            code: code.to_owned(),
            path: unquote(name),
        })
    }

    pub fn is_untracked(&self) -> bool {
        self.code == "??"
    }

    pub fn is_staged(&self) -> bool {
        !self.code.starts_with([' ', '?'])
    }

    pub fn is_conflict(&self) -> bool {
        self.code.contains('U') || self.code == "AA" || self.code == "DD"
    }
}

/// Up to this size, reading the index here is quicker than starting `git`.
const SMALL_INDEX: u64 = 256 * 1024;

impl Workspace {
    /// Removes the paths whose files differ in size from their entries in the index. Git calls such
    /// a file modified without reading it, so there is no need to ask.
    pub(super) fn remove_resized(&self, paths: &mut Vec<String>) {
        let Some(layout) = self.layout().filter(|_| !paths.is_empty()) else {
            return;
        };
        let index_file = layout.git_dir.join("index");
        let is_readable = layout.library.is_some() && env::var_os("GIT_INDEX_FILE").is_none();
        if !is_readable || !(index_file.metadata()).is_ok_and(|file| file.len() <= SMALL_INDEX) {
            return;
        }
        // The repository's own `index()` may be one that it read earlier.
        let Ok(index) = Index::open(&index_file) else {
            return;
        };
        let is_resized = |path: &str| {
            let entry = index.get_path(Path::new(path), 0)?;
            let file = self.root().join(path).symlink_metadata().ok()?;
            // Git writes a size of 0 where it wants to read the file, and skips flagged files.
            let is_compared = entry.file_size != 0
                && entry.flags & IndexEntryFlag::VALID.bits() == 0
                && entry.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() == 0;
            let size = u32::try_from(file.len()).ok()?;
            Some(is_compared && file.is_file() && size != entry.file_size)
        };
        paths.retain(|path| is_resized(path) != Some(true));
    }

    /// Lists the changes, untracked ones too. `more` is further options, or `--` and paths.
    pub(super) fn changes(&self, more: &[&str], deadline: Deadline) -> Result<Vec<Change>> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "-unormal"];
        let text = self.read(&[&status, more].concat())?.text(deadline)?;
        let change = |record: &str| {
            Some(Change {
                code: record.get(..2)?.to_owned(),
                path: record.get(3..)?.to_owned(),
            })
        };
        Ok(text.split('\0').filter_map(change).collect())
    }
}

/// Undoes the C-style quotes that git puts around an unusual name.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|n| n.strip_suffix('"')) else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                after @ ..,
            ] => ((a & 7) << 6 | (b & 7) << 3 | (c & 7), after),
            [b'\\', letter, after @ ..] => {
                let control = b"abtnvfr".iter().zip(7..).find(|(l, _)| *l == letter);
                (control.map_or(*letter, |(_, byte)| byte), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::git::fixture::Repo;

    #[rstest]
    #[case(" M api/auth.py", Some("api/auth.py"))]
    #[case("M  api/auth.py", Some("api/auth.py"))]
    #[case("R  old.rs -> \"new name.rs\"", Some("new name.rs"))]
    #[case(r#"?? "caf\303\251\t\"x\"\\""#, Some("café\t\"x\"\\"))]
    #[case("… and 30 more", None)]
    #[case("none", None)]
    fn a_short_line_gives_its_path(#[case] line: &str, #[case] path: Option<&str>) {
        let change = Change::from_short(line);
        assert_eq!(change.as_ref().map(|change| change.path.as_str()), path);
    }

    #[test]
    fn a_file_is_taken_for_modified_only_where_git_agrees() {
        let repo = Repo::new();
        let names = [
            "grown",
            "reworded",
            "untouched",
            "assumed",
            "skipped",
            "staged",
        ];
        for name in names {
            repo.write(name, "before");
        }
        repo.git(&["add", "."]);
        repo.git(&["commit", "--message=First"]);
        repo.git(&["update-index", "--assume-unchanged", "assumed"]);
        repo.git(&["update-index", "--skip-worktree", "skipped"]);
        for name in ["grown", "assumed", "skipped", "staged"] {
            repo.write(name, "afterwards");
        }
        repo.write("reworded", "BEFORE");
        repo.git(&["add", "staged"]);

        let mut paths = names.map(str::to_owned).to_vec();
        repo.open().remove_resized(&mut paths);

        assert_eq!(paths, names[1..]);
        let status = repo.git(&["status", "--short"]);
        assert!(
            status.contains("M grown")
                && !status.contains("assumed")
                && !status.contains("skipped")
        );
    }
}
