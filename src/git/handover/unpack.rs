//! Brings a parcel into a work tree, and overwrites nothing that is only there.
//!
//! The plan changes nothing. It accepts a file or index entry that is as HEAD has it, or already as
//! it should be. So after a stop at any step, a second run finds nothing in its way and finishes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Parcel;
use super::branch::HeadTarget;
use super::plumbing::Plumbing;
use super::tree::{Blob, FileVersion, FileVersions, GitPath, folders_of, shown};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::git::discover::path_from;
use crate::git::drift::listed;
use crate::model::LeftOutReason;
use crate::system::clock::Deadline;

/// A parcel, and how to take it in.
#[derive(Debug, Clone, Copy)]
pub struct Arrival<'a> {
    pub parcel: &'a Parcel,
    /// The branch to use in place of the sender's.
    pub branch: Option<&'a str>,
    /// The branch to use if another worktree has that one.
    pub second_choice: Option<&'a str>,
    pub own_commits: OwnCommits,
    /// Whether to take the next free name if the branch has commits of its own.
    pub may_rename: bool,
    /// An earlier parcel of this work tree, which the sender went on from. Files that are still as
    /// that one has them are safe to replace.
    pub earlier: Option<&'a Parcel>,
}

/// What to do if the branch has commits here that the parcel lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnCommits {
    Refuse,
    /// Take the branch as it stands, if those commits are on top of the parcel's.
    KeepIfOnTop,
    /// Take it as it stands, even if it was rewritten.
    Keep,
}

/// The steps that take a parcel in.
pub struct Unpacking<'a> {
    git: Plumbing<'a>,
    /// Its index has the files that are to change, as they are now.
    present: Plumbing<'a>,
    target: HeadTarget,
    files: FileVersions,
    index: FileVersions,
    hash_length: usize,
}

/// One path that differs from HEAD in the parcel, or in the earlier one.
#[derive(Debug)]
struct Incoming {
    in_head: FileVersion,
    earlier: FileVersion,
    wanted: FileVersion,
}

impl Incoming {
    fn may_replace(&self, present: &FileVersion) -> bool {
        [&self.in_head, &self.earlier, &self.wanted].contains(&present)
    }
}

type IncomingPaths = BTreeMap<GitPath, Incoming>;

impl Workspace {
    /// Works out how to take a parcel in. Fails if something of this work tree's own is in the way.
    pub fn plan_unpacking(
        &self,
        arrival: &Arrival<'_>,
        deadline: Deadline,
    ) -> Result<Unpacking<'_>> {
        self.require_no_operation(deadline)?;
        let git = Plumbing::new(self, deadline);
        let target = git.choose_target(arrival)?;
        git.check_nothing_is_left(&target)?;

        let head = self.resolve("HEAD", deadline);
        let head_tree = git.tree_of(head.as_deref())?;
        let (files, index) = match &target.commit {
            Some(tip) if target.is_beyond => (Some(tip.as_str()), Some(tip.as_str())),
            _ => (Some(arrival.parcel.hash.as_str()), arrival.parcel.index()),
        };
        let earlier = arrival
            .earlier
            .filter(|earlier| earlier.base == head && !target.is_beyond);
        let files_of = |parcel: &Parcel| git.tree_of(Some(&parcel.hash));
        let index_of = |parcel: &Parcel| git.tree_of(parcel.index());
        let mut files = incoming(
            &git,
            &head_tree,
            &git.tree_of(files)?,
            earlier.map(files_of).transpose()?,
        )?;
        let mut index = incoming(
            &git,
            &head_tree,
            &git.tree_of(index)?,
            earlier.map(index_of).transpose()?,
        )?;
        // The sender still has what they left out, so its absence from the parcel is no deletion.
        let left_out: BTreeMap<_, _> = arrival
            .parcel
            .left_out
            .iter()
            .map(|file| (&file.path, file.reason))
            .collect();
        for paths in [&mut files, &mut index] {
            paths.retain(|path, file| {
                file.wanted != file.in_head || !left_out.contains_key(&shown(path))
            });
        }
        files.retain(|path, _| left_out.get(&shown(path)) != Some(&LeftOutReason::Ignored));

        let options = [
            "--cached",
            "--no-renames",
            "--ita-invisible-in-index",
            &head_tree,
        ];
        let staged = git.differences("diff-index", &options, &[])?;
        let staged: FileVersions = staged
            .into_iter()
            .map(|file| (file.path, file.new))
            .collect();
        let present = git.with_empty_index()?;
        let mut in_the_way = BTreeSet::new();
        let files = plan_files(&present, &files, &staged, head_tree.len(), &mut in_the_way)?;
        let index = plan_index(&staged, &index, &mut in_the_way);
        if !in_the_way.is_empty() {
            let names: Vec<_> = in_the_way.into_iter().collect();
            return Err(Error::new(
                Kind::Failure,
                format!(
                    "your own changes are in the way: {}",
                    listed(&names, names.len(), ", ")
                ),
                "use another folder with `--worktree DIR`, or first commit, stash or move them",
            ));
        }
        Ok(Unpacking {
            git,
            present,
            target,
            files,
            index,
            hash_length: head_tree.len(),
        })
    }
}

impl Unpacking<'_> {
    /// Returns how many files it writes or removes.
    pub fn files(&self) -> usize {
        self.files.len()
    }

    /// HEAD moves last. Until then, what has been written counts as changes to the old HEAD.
    pub fn run(&self) -> Result<()> {
        self.git.prepare_branch(&self.target)?;
        if !self.files.is_empty() {
            // Going from one small index to another touches these paths and no others.
            let wanted = self.git.with_empty_index()?;
            let mut all = self
                .present
                .entries()?
                .into_iter()
                .map(|(path, blob)| (path, Some(blob)))
                .collect::<BTreeMap<_, _>>();
            all.extend(self.files.clone());
            wanted.set_entries(&all, self.hash_length)?;
            let tree = wanted.text(&["write-tree", "--missing-ok"])?;
            let checkout = [
                "read-tree",
                "--reset",
                "-u",
                "--no-sparse-checkout",
                "--no-recurse-submodules",
                &tree,
            ];
            self.present.text(&checkout)?;
        }
        self.git.set_entries(&self.index, self.hash_length)?;
        self.git.move_head(&self.target)?;
        if !self.index.is_empty() {
            // Without sizes and times in the index, every `git status` would read these files again.
            self.git.answer(&["update-index", "-q", "--refresh"])?;
        }
        Ok(())
    }
}

/// Compares the wanted tree, and that of any earlier parcel, with HEAD's.
fn incoming(
    git: &Plumbing<'_>,
    head_tree: &str,
    wanted: &str,
    earlier: Option<String>,
) -> Result<IncomingPaths> {
    let against_head =
        |tree: &str| git.differences("diff-tree", &["--no-renames", head_tree, tree], &[]);
    let as_in_head = |old: &[FileVersion]| {
        let in_head = old.first().cloned().flatten();
        Incoming {
            earlier: in_head.clone(),
            wanted: in_head.clone(),
            in_head,
        }
    };
    let mut paths = IncomingPaths::new();
    for file in against_head(wanted)? {
        paths
            .entry(file.path)
            .or_insert_with(|| as_in_head(&file.old))
            .wanted = file.new;
    }
    if let Some(earlier) = earlier {
        for file in against_head(&earlier)? {
            paths
                .entry(file.path)
                .or_insert_with(|| as_in_head(&file.old))
                .earlier = file.new;
        }
    }
    Ok(paths)
}

/// Returns the files to write or remove, and fills the index of `present` with what is there now.
///
/// Git itself overwrites ignored files without a word, so the disk is asked and not `git status`.
fn plan_files(
    present: &Plumbing<'_>,
    incoming: &IncomingPaths,
    staged: &FileVersions,
    hash_length: usize,
    in_the_way: &mut BTreeSet<String>,
) -> Result<FileVersions> {
    let root = present.workspace.root();
    let on_disk = |path: &[u8]| root.join(path_from(path)).symlink_metadata().ok();
    let leaving = incoming.iter().filter(|(_, file)| file.wanted.is_none());
    let leaving: BTreeSet<PathBuf> = leaving
        .map(|(path, _)| root.join(path_from(path)))
        .collect();
    let mut existing = BTreeMap::new();
    // Submodules, and folders where the parcel wants nothing.
    let mut left_alone = BTreeSet::new();
    for (path, file) in incoming {
        let mut obstacles = Vec::new();
        // A file or a link may stand where the path needs a folder.
        let blocker =
            folders_of(path).find(|folder| on_disk(folder).is_some_and(|found| !found.is_dir()));
        match (blocker, on_disk(path)) {
            (Some(blocker), _) => obstacles.push(root.join(path_from(blocker))),
            (None, Some(found)) if !found.is_dir() => {
                existing.insert(
                    path.clone(),
                    staged.get(path).unwrap_or(&file.in_head).clone(),
                );
            }
            (None, Some(_)) if file.wanted.as_ref().is_none_or(Blob::is_submodule) => {
                left_alone.insert(path);
            }
            (None, Some(_)) => files_below(&root.join(path_from(path)), &mut obstacles),
            (None, None) => {}
        }
        let stays = obstacles
            .iter()
            .filter(|path| file.wanted.is_some() && !leaving.contains(*path));
        in_the_way.extend(stays.map(|path| {
            path.strip_prefix(root)
                .unwrap_or(path)
                .display()
                .to_string()
        }));
    }
    // The real index gives the modes, on a file system that has none.
    present.set_entries(&existing, hash_length)?;
    present.add(&["--info-only"], existing.keys())?;
    let mut now = present.entries()?;

    let mut changes = BTreeMap::new();
    for (path, file) in incoming
        .iter()
        .filter(|(path, _)| !left_alone.contains(path))
    {
        let now = now.remove(path);
        // As for `git switch`, a file that was deleted here is in nobody's way.
        if now.is_some() && !file.may_replace(&now) {
            in_the_way.insert(shown(path));
        } else if now != file.wanted {
            changes.insert(path.clone(), file.wanted.clone());
        }
    }
    Ok(changes)
}

/// Adds all that is below `folder`, folders aside. One that cannot be read is added itself.
fn files_below(folder: &Path, files: &mut Vec<PathBuf>) {
    let Ok(entries) = fs::read_dir(folder) else {
        return files.push(folder.to_owned());
    };
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files_below(&entry.path(), files);
        } else {
            files.push(entry.path());
        }
    }
}

/// Returns the entries of the real index to set.
fn plan_index(
    staged: &FileVersions,
    incoming: &IncomingPaths,
    in_the_way: &mut BTreeSet<String>,
) -> FileVersions {
    let added = incoming.iter().filter(|(_, file)| file.wanted.is_some());
    let added: BTreeSet<&[u8]> = added.map(|(path, _)| path.as_slice()).collect();
    let new_folders: BTreeSet<_> = added.iter().flat_map(|path| folders_of(path)).collect();
    for (path, version) in staged {
        let collides = match incoming.get(path) {
            Some(file) => !file.may_replace(version),
            // The index cannot have a file and a folder of one name, and would drop this entry.
            None => {
                version.is_some()
                    && (new_folders.contains(path.as_slice())
                        || folders_of(path).any(|folder| added.contains(folder)))
            }
        };
        if collides {
            in_the_way.insert(shown(path));
        }
    }
    let differs = |(path, file): &(&GitPath, &Incoming)| {
        *staged.get(*path).unwrap_or(&file.in_head) != file.wanted
    };
    incoming
        .iter()
        .filter(differs)
        .map(|(path, file)| (path.clone(), file.wanted.clone()))
        .collect()
}
