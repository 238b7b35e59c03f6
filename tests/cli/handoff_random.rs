//! Random work, handed to a random receiver: it arrives whole, or nothing changes and the error says why.
//!
//! `CKPT_HANDOFF_SEEDS` runs more cases.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::support::Backend::GitHub;
use crate::support::{Sandbox, Team, TreeState};

/// They are few, so that the two sides often meet, and a file often takes the place of a folder.
const NAMES: [&[u8]; 9] = [
    b"a",
    b"b.rs",
    b"src",
    b"-rf",
    b"two words",
    b"new\nline",
    b"*",
    "é\"\\".as_bytes(),
    NOT_UTF_8,
];
const NOT_UTF_8: &[u8] = if cfg!(target_os = "linux") {
    b"\xff\xfe"
} else {
    b":(top)"
};

fn random_path(rng: &mut Rng) -> PathBuf {
    (0..rng.usize(1..=2))
        .map(|_| OsStr::from_bytes(NAMES[rng.usize(..NAMES.len())]))
        .collect()
}

/// Removes whatever keeps `path` from being created.
fn make_room(root: &Path, path: &Path) {
    for above in path
        .ancestors()
        .filter(|above| !above.as_os_str().is_empty())
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
    {
        let there = root.join(above);
        match there.symlink_metadata() {
            Ok(found) if !found.is_dir() => fs::remove_file(there).unwrap(),
            Ok(_) if above == path => fs::remove_dir_all(there).unwrap(),
            _ => {}
        }
    }
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
}

fn change_a_file(repo: &Sandbox, rng: &mut Rng) {
    let root = repo.dir();
    let files: Vec<_> = repo.tree_state().files.into_iter().collect();
    let (new, old) = (random_path(rng), rng.choice(&files));
    match (rng.usize(..7), old) {
        (0, Some((old, _))) => fs::remove_file(root.join(old)).unwrap(),
        (1, Some((old, _))) => {
            let aside = repo.top().join("aside");
            fs::rename(root.join(old), &aside).unwrap();
            make_room(root, &new);
            fs::rename(aside, root.join(new)).unwrap();
        }
        (2, Some((old, (kind @ ("file" | "program"), _)))) => {
            let mode = if *kind == "file" { 0o755 } else { 0o644 };
            fs::set_permissions(root.join(old), fs::Permissions::from_mode(mode)).unwrap();
        }
        (3, _) => {
            make_room(root, &new);
            symlink(rng.choice(["a", "src", "nowhere"]).unwrap(), root.join(new)).unwrap();
        }
        (kind, old) => {
            let path = old
                .filter(|_| kind == 4)
                .map_or(new, |(old, _)| old.clone());
            make_room(root, &path);
            let bytes: Vec<u8> = match rng.usize(..4) {
                0 => Vec::new(),
                1 => [0]
                    .into_iter()
                    .chain((0..200).map(|_| rng.u8(..)))
                    .collect(),
                _ => format!("line {}\r\nno end", rng.u32(..)).into_bytes(),
            };
            fs::write(root.join(path), bytes).unwrap();
        }
    }
}

/// Changes files, and stages or commits some of that.
fn work(repo: &Sandbox, rng: &mut Rng, steps: usize) {
    for _ in 0..steps {
        change_a_file(repo, rng);
        if rng.usize(..3) == 0 {
            repo.git(&["add", "--all"]);
            if rng.usize(..3) == 0 {
                repo.git(&["commit", "-q", "--allow-empty", "-m", "Work"]);
            }
        }
    }
}

/// Returns the entries of an index that are not in `others`.
fn entries<'a>(state: &'a TreeState, others: &TreeState) -> BTreeSet<&'a str> {
    state
        .index
        .lines()
        .filter(|line| !others.index.contains(line))
        .collect()
}

/// Returns what became of the case.
fn hand_over(seed: u64) -> &'static str {
    let (team, mut rng) = (Team::new(GitHub), Rng::with_seed(seed));
    let (sender, rng) = (&team.sender, &mut rng);
    work(sender, rng, 6);
    sender.git(&["add", "--all"]);
    sender.git(&["commit", "-q", "--allow-empty", "-m", "Base"]);
    sender.git(&["push", "-q", "origin", "fix:main"]);
    let receiver = team.receiver("elsewhere");
    let base = receiver.tree_state();
    let steps = rng.usize(1..12);
    work(sender, rng, steps);
    if rng.usize(..8) == 0 {
        sender.git(&["switch", "-q", "--detach"]);
    }
    let sent = sender.tree_state();
    sender
        .run(&["handoff", "Go on"])
        .ok()
        .never_says("not handed over");
    assert_eq!(sender.tree_state(), sent, "seed {seed}");

    let habit = rng.usize(..4);
    if habit == 3 {
        receiver.git(&["switch", "-qc", "fix"]);
        receiver.commit("theirs", "Diverge");
    } else if habit > 0 {
        for _ in 0..habit {
            change_a_file(&receiver, rng);
            match rng.usize(..4) {
                0 => drop(receiver.git(&["add", "--all"])),
                1 => receiver.write(".git/info/exclude", "*"),
                _ => {}
            }
        }
    }
    let (before, branches) = (receiver.tree_state(), receiver.git(&["branch", "-v"]));
    let run = receiver.run(&["resume", "1"]);
    let after = receiver.tree_state();
    if run.code != Some(0) {
        assert_ne!(
            before, base,
            "seed {seed}: a clean clone was refused\n{run}"
        );
        let run = run.exits(1).says("--worktree DIR");
        assert!(
            run.stderr.contains("are in the way: ") || run.stderr.contains("1 commit here"),
            "seed {seed}\n{run}"
        );
        assert_eq!(
            (&after, receiver.git(&["branch", "-v"])),
            (&before, branches),
            "seed {seed}"
        );
        receiver
            .run(&["resume", "1", "--worktree", "../second"])
            .ok();
        let second = receiver.at("../second").tree_state();
        assert_eq!(
            (second.head, second.index, second.files),
            (sent.head, sent.index, sent.files),
            "seed {seed}"
        );
        return "refused";
    }
    if before == base {
        assert_eq!(after, sent, "seed {seed}");
        return "same";
    }
    assert_eq!(after.head, sent.head, "seed {seed}");
    if habit < 3 {
        for (path, file) in before
            .files
            .iter()
            .filter(|(path, file)| base.files.get(*path) != Some(file))
        {
            assert_eq!(
                after.files.get(path),
                Some(file),
                "seed {seed}: the receiver's {path:?} was lost"
            );
        }
        assert!(
            entries(&before, &base).is_subset(&after.index.lines().collect()),
            "seed {seed}"
        );
    }
    for path in sent
        .files
        .keys()
        .chain(base.files.keys())
        .filter(|path| base.files.get(*path) != sent.files.get(*path))
    {
        assert_eq!(
            after.files.get(path),
            sent.files.get(path),
            "seed {seed}: {path:?} did not arrive"
        );
    }
    assert!(
        entries(&sent, &base).is_subset(&after.index.lines().collect()),
        "seed {seed}"
    );
    "joined"
}

#[test]
fn work_arrives_whole_or_nothing_changes() {
    let seeds = std::env::var("CKPT_HANDOFF_SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    let outcomes: BTreeSet<_> = (0..seeds).map(hand_over).collect();
    assert_eq!(outcomes, BTreeSet::from(["joined", "refused", "same"]));
}
