//! Damage, kills and full disks. Whatever happens, the store opens and earlier checkpoints are whole.
//!
//! The ignored tests need Linux's `strace` or `unshare`; `.ci/suites/disk` runs them.

use std::fs;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Run, Sandbox};

const BINARY: &str = env!("CARGO_BIN_EXE_ckpt-issue");
const STORE: &str = ".git/ckpt-issue";

/// A rig whose issue has one checkpoint, with the note `first`.
fn with_a_checkpoint(backend: Backend) -> (Rig, Value) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["Go on", "--context", "first"]);
    (rig, saved)
}

/// Delivers what is queued, and checks that each of the newest checkpoint's notes
/// came with one comment on the one issue. Returns those notes.
#[track_caller]
fn settled(rig: &Rig, saved: &Value) -> Vec<String> {
    rig.repo.run(&["sync"]).ok().never_says("damaged");
    let notes: Vec<String> =
        serde_json::from_value(rig.repo.checkpoint(saved)["context"].take()).unwrap();
    assert_eq!(notes[0], "first");
    assert_eq!(
        (rig.issue_count(), rig.comments(saved).len()),
        (1, notes.len()),
        "{notes:?}"
    );
    notes
}

#[rstest]
fn any_one_file_may_be_damaged(
    #[values(Local, GitHub)] backend: Backend,
    #[values(false, true)] is_garbled: bool,
) {
    let (rig, saved) = with_a_checkpoint(backend);
    let repo = &rig.repo;
    repo.save(&["--context", "second"]);
    repo.save(&["--context", "third", "--offline"]);
    let files = repo.files(STORE).into_iter();
    let whole: Vec<_> = files.map(|file| (fs::read(&file).unwrap(), file)).collect();
    let mut tried = 0;
    for (bytes, victim) in whole.iter().filter(|(bytes, _)| !bytes.is_empty()) {
        fs::remove_dir_all(repo.path(STORE)).unwrap();
        for (bytes, file) in &whole {
            repo.write(file.to_str().unwrap(), bytes);
        }
        let mut damaged = bytes[..bytes.len() / 2].to_vec();
        if is_garbled {
            damaged = bytes.iter().map(|byte| byte.wrapping_mul(37)).collect();
        }
        fs::write(victim, damaged).unwrap();
        println!("damaged {}", victim.display());

        // Another file always holds these two notes as well.
        let recalled = repo.resume(&saved, &[]).ok();
        let is_newest = backend == Local && String::from_utf8_lossy(bytes).contains("third");
        if is_newest && !is_garbled {
            // Half a comment looks like one that a person has shortened.
            repo.run(&["log"]).ok().says("ckpt_");
        } else {
            recalled.says("first").says("second");
        }
        repo.run(&["status"]).ok();
        let after = repo.save(&["--context", "after", "--offline"]);
        repo.resume(&after, &["--offline"]).ok().says("after");
        tried += 1;
    }
    assert!(tried >= 5, "{tried}");
}

/// The system calls that change a file or send a request. `?` marks those that a processor may lack.
const WRITES: [&str; 7] = [
    "write",
    "fdatasync",
    "fsync",
    "?rename,?renameat,renameat2",
    "?mkdir,mkdirat",
    "?unlink,unlinkat",
    "writev,sendto",
];

/// Runs the binary with `fault` at the `nth` of `calls`. Returns `None` if it makes fewer.
fn with_fault(repo: &Sandbox, calls: &str, fault: &str, nth: usize, args: &[&str]) -> Option<Run> {
    let log = repo.top().join("strace.log");
    let mut strace = repo.program("strace");
    strace
        .args(["-f", "-o"])
        .arg(&log)
        .arg(format!("--trace={calls}"))
        .arg(format!("--inject={calls}:{fault}:when={nth}"));
    strace.envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    let run = Run::from(strace.arg(BINARY).args(args).output().unwrap());
    let log = fs::read_to_string(log).unwrap();
    if log.contains("killed by SIGKILL") || log.contains("(INJECTED)") {
        return Some(run);
    }
    run.ok();
    None
}

/// Calls `attempt` for each use of each of `calls`, until it says that there was no such use.
fn at_every(calls: &[&str], mut attempt: impl FnMut(&str, usize, &str) -> bool) {
    let mut faults = 0;
    for (kind, calls) in calls.iter().enumerate() {
        faults += (1..)
            .take_while(|&nth| attempt(calls, nth, &format!("note-{kind}-{nth}")))
            .count();
    }
    println!("{faults} faults");
    assert!(faults >= 3, "the faults were not injected");
}

#[rstest]
#[case::local(Local, &[])]
#[case::queued(GitHub, &["--offline"])]
#[case::posted(GitHub, &[])]
#[ignore = "needs strace"]
fn a_save_may_be_killed_at_any_write(#[case] backend: Backend, #[case] flags: &[&str]) {
    let (rig, saved) = with_a_checkpoint(backend);
    let mut notes = settled(&rig, &saved);
    at_every(&WRITES, |calls, nth, note| {
        let args = [&["save", "--context", note], flags].concat();
        let killed = with_fault(&rig.repo, calls, "signal=KILL", nth, &args);
        let after = settled(&rig, &saved);
        let was_acknowledged = killed.as_ref().is_none_or(|run| !run.stdout.is_empty());
        if was_acknowledged || after.len() > notes.len() {
            notes.push(note.to_owned());
        }
        assert_eq!(after, notes);
        killed.is_some()
    });
}

#[rstest]
#[ignore = "needs strace"]
fn a_delivery_may_be_killed_at_any_write(#[values(false, true)] opens_an_issue: bool) {
    let (rig, mut saved) = with_a_checkpoint(GitHub);
    let mut issues = 1;
    at_every(&WRITES, |calls, nth, note| {
        let mut args = vec!["--offline", "--context", note];
        args.extend(opens_an_issue.then_some("--new"));
        issues += usize::from(opens_an_issue);
        saved = rig.repo.save(&args);
        let killed = with_fault(&rig.repo, calls, "signal=KILL", nth, &["sync"]);
        rig.repo.run(&["sync"]).ok().never_says("damaged");
        let recalled = rig.repo.resume(&saved, &["--json"]).ok().json();
        let notes = recalled["checkpoint"]["context"].as_array().unwrap();
        assert_eq!(notes.last(), Some(&json!(note)));
        assert_eq!(
            (rig.issue_count(), rig.comments(&recalled).len()),
            (issues, notes.len())
        );
        killed.is_some()
    });
}

/// Checks that a save on a full disk kept its note, or gave one clear error and the note back.
#[track_caller]
fn assert_kept_or_handed_back(run: Run, note: &str, notes: &[String]) {
    if run.code == Some(0) || run.stderr.contains("your notes are kept") {
        assert_eq!(notes.last().unwrap(), note, "{run}");
    } else {
        assert!(run.stderr.contains(note), "{run}");
    }
    if run.code != Some(0) {
        let run = run.exits(1).says("free some disk space");
        assert_eq!(run.stderr.matches("error:").count(), 1, "{run}");
    }
}

#[rstest]
#[ignore = "needs strace"]
fn any_write_may_find_the_disk_full(#[values(Local, GitHub)] backend: Backend) {
    let (rig, saved) = with_a_checkpoint(backend);
    // The first and the last of `WRITES` also print and send.
    at_every(&WRITES[1..5], |calls, nth, note| {
        let run = with_fault(
            &rig.repo,
            calls,
            "error=ENOSPC",
            nth,
            &["save", "--context", note],
        );
        run.map(|run| assert_kept_or_handed_back(run, note, &settled(&rig, &saved)))
            .is_some()
    });
}

/// Runs `script` with mounts of its own. `"$@"` in it runs the binary with `args`.
fn with_mounts(repo: &Sandbox, script: &str, args: &[&str]) -> Run {
    let mut unshare = repo.program("unshare");
    unshare.args([
        "--mount",
        "--map-root-user",
        "sh",
        "-ec",
        script,
        "sh",
        BINARY,
    ]);
    unshare.args(args).output().unwrap().into()
}

#[rstest]
#[ignore = "needs unshare"]
fn a_really_full_disk_keeps_the_notes_or_hands_them_back(
    #[values(Local, GitHub)] backend: Backend,
) {
    let (rig, saved) = with_a_checkpoint(backend);
    let codes = [0, 1, 2, 3, 4, 32].map(|free_pages| {
        let script = format!(
            r#"mkdir -p ../small; mount -t tmpfs -o size=2m tmpfs ../small; cp -a {STORE}/. ../small
            cat /dev/zero >../small/.filler 2>/dev/null || truncate -s -$(({free_pages} * $(getconf PAGESIZE))) ../small/.filler
            mount --bind ../small {STORE}; code=0; "$@" || code=$?
            umount {STORE}; rm -r ../small/.filler {STORE}; cp -a ../small {STORE}; exit $code"#
        );
        let note = format!("note-{free_pages}");
        let run = with_mounts(&rig.repo, &script, &["save", "--context", &note]);
        let code = run.code;
        assert_kept_or_handed_back(run, &note, &settled(&rig, &saved));
        code
    });
    assert_eq!((codes[0], codes[5]), (Some(1), Some(0)));
}

#[rstest]
#[ignore = "needs unshare"]
fn a_really_read_only_git_folder_loses_nothing(#[values(Local, GitHub)] backend: Backend) {
    let (rig, saved) = with_a_checkpoint(backend);
    let script =
        r#"mount --bind -o ro .git .git; if touch .git/probe 2>/dev/null; then exit 99; fi; "$@""#;
    for note in ["second", "third"] {
        with_mounts(&rig.repo, script, &["save", "--context", note]).ok();
    }
    with_mounts(&rig.repo, script, &["recall"])
        .ok()
        .says("first")
        .says("third");
    assert_eq!(rig.repo.git(&["status", "--short"]), "");
    assert_eq!(settled(&rig, &saved), ["first", "second", "third"]);
}

#[test]
#[ignore = "needs unshare"]
fn a_hook_fetches_what_a_sandbox_cannot_recall() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["Finish lex()"]);
    let clone = rig.elsewhere();
    let script = r#"mount --bind -o ro .git .git; unshare --net "$@""#;
    let run = with_mounts(&clone, script, &["recall", "1"]).exits(1);
    run.says("this sandbox seems to have no network")
        .says("install the hooks");

    // The hook at the start would copy an issue of the same account into the journal.
    let agent = Agent::new(&clone.on(rig.forge(), test_forge::TEAMMATE), "boxed");
    agent.start("startup");
    with_mounts(&agent.shell(), script, &["recall", "1"])
        .exits(1)
        .says("a hook fetches it");
    agent.on("PostToolUse").tells("Finish lex()");
    agent.on("PostToolUse").says_nothing();
    with_mounts(&agent.shell(), script, &["recall"])
        .ok()
        .says("Finish lex()");
    with_mounts(&agent.shell(), script, &["resume", "1"])
        .exits(1)
        .says("outside the sandbox");
}

/// Every step starts a process or a thread, or renames or removes a file.
#[cfg(unix)]
#[rstest]
#[ignore = "needs strace"]
fn either_side_of_a_handover_may_be_killed_at_any_step(
    #[values("handoff", "resume")] victim: &str,
) {
    at_every(
        &[
            "?clone,?clone3,?vfork",
            "?rename,?renameat,?renameat2",
            "?unlink,?unlinkat",
        ],
        |calls, nth, _| {
            let team = crate::support::Team::new(GitHub);
            let (sender, receiver) = (&team.sender, &team.receiver("elsewhere"));
            sender.start_work();
            sender.save(&["Write lex()"]);
            let work = sender.tree_state();
            let mut was_killed = false;
            for (repo, args) in [
                (sender, ["handoff", "Finish lex()"]),
                (receiver, ["resume", "1"]),
            ] {
                if args[0] == victim {
                    // Without `-f`, git is left to finish its step, as it is when the program is killed.
                    let mut strace = repo.program("strace");
                    strace.args([
                        format!("--trace={calls}"),
                        format!("--inject={calls}:signal=KILL:when={nth}"),
                    ]);
                    strace.envs(
                        std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)),
                    );
                    let run = Run::from(strace.arg(BINARY).args(args).output().unwrap());
                    was_killed = run.stderr.contains("killed by SIGKILL");
                }
                repo.run(&args).ok().says(if args[0] == "resume" {
                    "Finish lex()"
                } else {
                    "Handed over"
                });
            }
            assert_eq!(
                (&sender.tree_state(), &receiver.tree_state()),
                (&work, &work),
                "{calls} {nth}"
            );
            let listed = sender.json(&["list"]);
            assert_eq!(
                (team.rig.issue_count(), &listed[0]["holder"]["session"]),
                (1, &json!("elsewhere"))
            );
            was_killed
        },
    );
}
