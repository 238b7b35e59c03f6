//! Lists the last commits as `git log --oneline` does, without starting `git`.
//!
//! A save already waits for `git status`, and a second process often has to wait for the first.
//! Whatever could make git's answer differ from ours is left to git.

use std::collections::HashSet;
use std::env;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use git2::{Commit, Repository};

use super::Workspace;
use crate::system::disk;

/// Files in git's folder that change which commits there are, or how many objects git counts.
const UNUSUAL_FILES: [&str; 4] = [
    "shallow",
    "info/grafts",
    "objects/info/alternates",
    "objects/pack/multi-pack-index",
];
/// Variables that do the same.
const UNUSUAL_VARIABLES: [&str; 5] = [
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_REPLACE_REF_BASE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
/// The fewest digits to which git shortens a hash.
const MIN_DIGITS: usize = 7;

impl Workspace {
    /// Returns up to `count` lines, newest first, or `None` if git must be asked.
    pub(super) fn recent_commits(&self, count: usize) -> Option<Vec<String>> {
        let folder = self.common_dir()?;
        let repository = self.library_with_whole_config()?;
        let is_unusual = UNUSUAL_FILES.iter().any(|name| folder.join(name).exists())
            || UNUSUAL_VARIABLES
                .iter()
                .any(|name| env::var_os(name).is_some())
            || repository.config().ok()?.get_entry("core.abbrev").is_ok()
            || repository.references_glob("refs/replace/*").ok()?.count() > 0;
        if is_unusual {
            return None;
        }
        let digits = digits_for(packed_objects(folder)?);
        let commits = newest(&repository, count)?;
        commits.iter().map(|commit| line(commit, digits)).collect()
    }
}

/// Walks as git does: always on from the newest commit that is known, and the first of equals.
fn newest(repository: &Repository, count: usize) -> Option<Vec<Commit<'_>>> {
    let head = repository.refname_to_id("HEAD").ok()?;
    let mut waiting = vec![repository.find_commit(head).ok()?];
    let mut seen = HashSet::from([head]);
    let mut commits = Vec::new();
    while commits.len() < count && !waiting.is_empty() {
        waiting.sort_by_key(|commit| std::cmp::Reverse(commit.time().seconds()));
        let commit = waiting.remove(0);
        for parent in commit.parent_ids().filter(|&id| seen.insert(id)) {
            waiting.push(repository.find_commit(parent).ok()?);
        }
        commits.push(commit);
    }
    Some(commits)
}

/// Only a subject of one line, in UTF-8, is sure to come out as git prints it.
fn line(commit: &Commit<'_>, digits: usize) -> Option<String> {
    let message = str::from_utf8(commit.message_raw_bytes()).ok()?;
    let mut lines = message.lines();
    let subject = lines.next()?;
    let is_plain = !subject.is_empty()
        && subject == subject.trim()
        && lines.next().is_none_or(str::is_empty)
        && commit.header_field_bytes("encoding").is_err();
    if !is_plain {
        return None;
    }
    let unique = commit.as_object().short_id().ok()?.len();
    let hash = commit.id().to_string();
    Some(format!("{} {subject}", hash.get(..digits.max(unique))?))
}

/// Git takes one hexadecimal digit for every two bits in the number of objects.
fn digits_for(objects: u64) -> usize {
    let bits = u64::BITS - objects.leading_zeros();
    MIN_DIGITS.max(bits.div_ceil(2) as usize)
}

fn packed_objects(git_folder: &Path) -> Option<u64> {
    let packs = git_folder.join("objects/pack");
    let mut total = 0;
    for name in disk::names(&packs).ok()? {
        // Git ignores an index whose pack is gone.
        if let Some(stem) = name.strip_suffix(".pack") {
            total += u64::from(objects_in(&packs.join(format!("{stem}.idx")))?);
        }
    }
    Some(total)
}

/// A pack's index starts with its version and 256 running totals. The last is the number of objects.
fn objects_in(index: &Path) -> Option<u32> {
    const VERSION_2: &[u8] = b"\xfftOc\0\0\0\x02";
    let mut start = [0; VERSION_2.len() + 256 * 4];
    File::open(index).ok()?.read_exact(&mut start).ok()?;
    let totals = start.strip_prefix(VERSION_2)?;
    Some(u32::from_be_bytes(*totals.last_chunk()?))
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use rstest::rstest;

    use crate::git::fixture::Repo;

    fn gits(repo: &Repo) -> Vec<String> {
        let log = repo.git(&["log", "--oneline", "-10"]);
        log.lines().map(str::to_owned).collect()
    }

    /// Imports `commits` with random parents and times, and `blobs` other objects.
    fn import(repo: &Repo, seed: u64, commits: usize, blobs: usize) {
        let (mut random, mut stream) = (fastrand::Rng::with_seed(seed), String::new());
        for blob in 0..blobs {
            writeln!(stream, "blob\ndata 6\n{blob:06}").unwrap();
        }
        for mark in 1..=commits {
            let time = 1_700_000_000 + random.usize(..4) + mark / 4;
            let header = format!("mark :{mark}\ncommitter A <a@example.com> {time} +0000");
            let message = format!("Café  {mark}\n\nBody\nEND");
            writeln!(
                stream,
                "commit refs/heads/main\n{header}\ndata <<END\n{message}"
            )
            .unwrap();
            if mark > 3 {
                let first = mark - random.usize(1..3);
                writeln!(stream, "from :{first}\nmerge :{}", random.usize(1..first)).unwrap();
            }
        }
        let file = repo.beside("stream");
        std::fs::write(&file, stream).unwrap();
        let mut git = repo.open().git();
        git.args(["fast-import", "--quiet"])
            .stdin(std::fs::File::open(file).unwrap());
        assert!(git.status().unwrap().success());
    }

    #[test]
    fn merges_and_skewed_clocks_come_in_gits_order() {
        for seed in 0..12 {
            let repo = Repo::new();
            import(&repo, seed, 30, 0);
            assert_eq!(repo.open().recent_commits(10), Some(gits(&repo)), "{seed}");
        }
    }

    #[rstest]
    #[case(16_381, 7)]
    #[case(16_382, 8)]
    fn hashes_grow_where_gits_do(#[case] blobs: usize, #[case] digits: usize) {
        let repo = Repo::new();
        import(&repo, 0, 1, blobs);
        let commits = repo.open().recent_commits(10).unwrap();
        assert_eq!(
            (commits[0].find(' '), &commits),
            (Some(digits), &gits(&repo))
        );
    }

    #[test]
    fn an_index_without_its_pack_does_not_count() {
        let repo = Repo::new();
        import(&repo, 0, 1, 10_000);
        let packs = repo.root.join(".git/objects/pack");
        let names = super::disk::names(&packs).unwrap();
        let index = names.iter().find(|name| name.ends_with(".idx")).unwrap();
        std::fs::copy(packs.join(index), packs.join("pack-left-over.idx")).unwrap();
        assert_eq!(repo.open().recent_commits(10), Some(gits(&repo)));
    }

    #[rstest]
    #[case::two_lines(&["commit", "--allow-empty", "--message=One\ntwo"])]
    #[case::no_subject(&["commit", "--allow-empty", "--allow-empty-message", "--message="])]
    #[case::latin(&["-c", "i18n.commitEncoding=latin1", "commit", "--allow-empty", "--message=é"])]
    #[case::replaced(&["replace", "--graft", "HEAD"])]
    #[case::own_length(&["config", "core.abbrev", "5"])]
    fn the_unusual_is_left_to_git(#[case] command: &[&str]) {
        let repo = Repo::new();
        repo.commit("a.txt", "First");
        repo.commit("a.txt", "Second");
        repo.git(command);
        assert_eq!(repo.open().recent_commits(10), None);
        assert_eq!(
            repo.snapshot().commits[0].trim_end(),
            gits(&repo)[0].trim_end()
        );
    }
}
