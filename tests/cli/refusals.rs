//! A refusal passes with time, concerns one save, or concerns the destination. None blocks for good.

use std::time::{Duration, Instant};

use rstest::rstest;
use serde_json::{Value, json};
use test_forge::{ALWAYS, Fault, OWNER, On, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::{Rig, text};

const BAD: &str = "Objectionable";

fn firewall() -> Fault {
    Fault::Html(403, "<h1>Request blocked</h1>".to_owned())
}

fn reject_bad_text(rig: &Rig, fault: Fault) {
    rig.forge()
        .inject(On::Sending(BAD.to_owned()), fault, ALWAYS);
}

/// Returns the id of the one checkpoint in the outbox.
#[track_caller]
fn only_queued(rig: &Rig) -> String {
    let outbox = rig.repo.json(&["status"])["outbox"].take();
    assert_eq!(outbox.as_array().unwrap().len(), 1, "{outbox:#}");
    text(&outbox[0], "checkpoint").to_owned()
}

#[rstest]
#[case(GitLab, Fault::Spam)]
#[case(GitHub, Fault::Spam)]
#[case(GitHub, firewall())]
#[case(GitLab, firewall())]
fn a_rejected_save_is_parked_and_named_and_the_rest_go_on(
    #[case] backend: Backend,
    #[case] fault: Fault,
) {
    let rig = Rig::new(backend);
    let (repo, forge) = (&rig.repo, rig.forge());
    repo.save(&["one"]);
    reject_bad_text(&rig, fault);
    let refused = repo.run(&["save", BAD]).exits(1).says("rejected the text");
    let id = only_queued(&rig);
    refused
        .says("your notes are kept")
        .says(&id)
        .never_says("token");

    let (began, mark) = (Instant::now(), forge.mark());
    let saved = repo.save(&["three"]);
    assert_eq!(saved["delivery"], "posted");
    assert!(began.elapsed() < Duration::from_secs(9));
    let requests = forge.requests_since(mark);
    let posts = requests.iter().filter(|request| request.method == "POST");
    assert_eq!(posts.count(), 1);
    assert_eq!(
        repo.json(&["recall"])["checkpoint"]["next"],
        json!(["three"])
    );

    repo.run(&["doctor"]).says(&id);
    repo.run(&["sync"]).exits(7).says(&id);
    repo.run(&["sync", "--discard", &id]).ok().says(BAD);
    repo.run(&["sync", "--discard", &id])
        .exits(3)
        .says("not in the outbox");
    repo.run(&["sync"]).ok();
}

#[test]
fn a_rejected_save_that_is_delivered_late_undoes_nothing() {
    let rig = Rig::new(GitLab);
    let repo = &rig.repo;
    repo.save(&["one", "--title", "Kept"]);
    reject_bad_text(&rig, Fault::Spam);
    repo.run(&["complete", "stale", "--decision", BAD]).exits(1);
    repo.commit("a.txt", "Newer commit");
    let saved = repo.save(&["three"]);

    rig.forge().clear_faults();
    repo.run(&["sync"]).ok();

    let checkpoint = rig.elsewhere().checkpoint(&saved);
    assert_eq!(
        json!([
            checkpoint["next"],
            checkpoint["decisions"],
            checkpoint["context"]
        ]),
        json!([["three"], [BAD], ["Next steps of an earlier save: stale"]])
    );
    assert!(checkpoint["commits"].to_string().contains("Newer commit") && rig.is_open(&saved));
}

/// Returns a rig whose issue has a rule and a decision, and which rejects `BAD`.
fn with_notes_and_a_firewall() -> Rig {
    let rig = Rig::new(GitHub);
    rig.repo
        .save(&["one", "--rule", "Never push", "--decision", "Use Redis"]);
    reject_bad_text(&rig, firewall());
    rig
}

/// Returns these sections of issue 1, without what waits in the outbox.
fn posted(rig: &Rig, sections: &[&str]) -> Value {
    let checkpoint = rig.repo.session("reader").json(&["recall", "1"])["checkpoint"].take();
    sections.iter().map(|key| checkpoint[key].clone()).collect()
}

#[test]
fn the_drops_and_clears_of_a_rejected_save_go_with_the_next_and_act_once() {
    let rig = with_notes_and_a_firewall();
    let repo = &rig.repo;
    repo.save(&["--blocked", "No access"]);
    repo.run(&[
        "save",
        "--drop",
        "redis",
        "--clear",
        "blocked",
        "--context",
        BAD,
    ])
    .exits(1);

    repo.run(&["save", "--decision", "Use Postgres, as Redis evicts"])
        .ok()
        .says("Decisions: Use Redis");
    let expected = json!([["Use Postgres, as Redis evicts"], []]);
    assert_eq!(posted(&rig, &["decisions", "blocked"]), expected);

    rig.forge().clear_faults();
    repo.run(&["sync"]).ok();
    assert_eq!(posted(&rig, &["decisions", "blocked"]), expected);
    assert_eq!(posted(&rig, &["context"]), json!([[BAD]]));
}

#[test]
fn a_rejected_save_clears_no_rules_that_it_meant_to_replace() {
    let rig = with_notes_and_a_firewall();
    rig.repo
        .run(&[
            "save",
            "--clear",
            "rules",
            "--rule",
            "Never push",
            "--context",
            BAD,
        ])
        .exits(1);
    rig.repo.save(&["two"]);
    assert_eq!(posted(&rig, &["rules"]), json!([["Never push"]]));
}

#[test]
fn the_rule_of_a_rejected_save_stays_in_its_sessions_recall() {
    let rig = with_notes_and_a_firewall();
    let repo = &rig.repo;
    repo.run(&["save", "--rule", "Add no crate", "--context", BAD])
        .exits(1);
    for step in ["two", "three"] {
        repo.save(&[step]);
        let checkpoint = repo.json(&["recall"])["checkpoint"].take();
        assert_eq!(
            json!([checkpoint["rules"], checkpoint["next"]]),
            json!([["Never push", "Add no crate"], [step]])
        );
    }
    repo.run(&["recall"]).ok().says("not delivered yet");
}

#[rstest]
fn a_rejected_save_brings_back_nothing_that_was_dropped_since(
    #[values(&[][..], &["--offline"])] flags: &[&str],
) {
    let rig = with_notes_and_a_firewall();
    let repo = &rig.repo;
    let notes = [
        "--rule",
        "Never push",
        "--decision",
        "Redis",
        "--context",
        BAD,
    ];
    repo.run(&[&["save"], &notes[..]].concat()).exits(1);

    // The second drop names the rejected decision exactly, and so must spare "Use Redis".
    repo.save(&[flags, &["--drop", "never push", "--drop", "redis"]].concat());
    repo.save(&["two"]);
    rig.forge().clear_faults();
    repo.run(&["sync"]).ok();

    assert_eq!(
        posted(&rig, &["rules", "decisions", "context"]),
        json!([[], ["Use Redis"], [BAD]])
    );
}

#[test]
fn a_drop_that_no_save_can_take_along_is_handed_back() {
    let rig = with_notes_and_a_firewall();
    rig.repo.run(&["save", BAD, "--drop", "redis"]).exits(1);
    rig.repo.run(&["release"]).ok();
    rig.repo
        .run(&["sync", "--discard", &only_queued(&rig)])
        .ok()
        .says("Drop of an earlier save: redis");
}

#[test]
fn a_posted_note_that_is_now_rejected_can_be_dropped_though_its_fold_fails() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["one", "--context", BAD]);
    rig.forge()
        .inject(On::route("PATCH", "/comments/"), firewall(), ALWAYS);
    reject_bad_text(&rig, firewall());

    let saved = rig.repo.save(&["two", "--drop", BAD]);

    assert_eq!(saved["delivery"], "posted");
    assert_eq!(rig.repo.save(&["three"])["delivery"], "posted");
    assert_eq!(rig.repo.json(&["status"])["outbox"], json!([]));
}

#[test]
fn a_rejected_save_does_not_claim_an_issue_that_was_since_released() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.save(&["one"]);
    reject_bad_text(&rig, firewall());
    rig.repo.run(&["save", BAD]).exits(1);
    rig.repo.run(&["release"]).ok();
    rig.forge().clear_faults();

    rig.repo.run(&["sync"]).exits(7).says("--discard");
    assert!(!rig.has_comment(&saved, BAD));
}

#[test]
fn a_save_that_is_rejected_on_a_later_run_is_named_there() {
    let rig = Rig::new(GitLab);
    reject_bad_text(&rig, Fault::Spam);
    rig.repo.save(&["--offline", BAD]);

    let run = rig.repo.run(&["save", "two"]).ok();

    run.says(&format!("{} is kept here", only_queued(&rig)));
    assert_eq!(
        (rig.issue_count(), rig.forge().project().comments(1).len()),
        (1, 1)
    );
}

#[test]
fn the_save_after_a_rejected_one_goes_where_that_was_meant_to() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["old task"]);
    reject_bad_text(&rig, firewall());
    rig.repo.run(&["save", "--new", BAD]).exits(1);
    assert_eq!(rig.repo.save(&["new task"])["issue"], "2");
}

#[test]
fn local_notes_reach_the_tracker_though_the_save_that_carried_them_is_rejected() {
    let rig = Rig::new(GitHub);
    rig.repo
        .before_init()
        .save(&["one", "--context", "From before"]);
    reject_bad_text(&rig, firewall());
    rig.repo.run(&["save", "--decision", BAD]).exits(1);
    assert!(rig.has_comment(&rig.repo.save(&["two"]), "From before"));
}

#[test]
fn a_rejected_save_that_is_typed_again_is_kept_once() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["one"]);
    reject_bad_text(&rig, firewall());
    for _ in 0..2 {
        rig.repo.run(&["save", BAD]).exits(1);
    }
    let notes = rig
        .repo
        .run(&["sync", "--discard", &only_queued(&rig)])
        .ok()
        .stdout;

    let reworded = notes.replace(BAD, "Harmless");
    rig.repo
        .run_with_stdin(&["save", "--from", "-"], reworded)
        .ok();
    assert_eq!(
        rig.repo.json(&["recall"])["checkpoint"]["next"],
        json!(["Harmless"])
    );
}

#[test]
fn sync_does_not_say_that_a_repeated_rejected_save_held_no_notes() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["one"]);
    reject_bad_text(&rig, Fault::Spam);
    rig.repo.save(&[BAD, "--offline"]);
    rig.repo.save(&[BAD, "--offline"]);

    let synced = rig.repo.run(&["sync"]).exits(7).never_says("held no notes");

    synced.says(&only_queued(&rig)).says("rejected the text");
}

#[test]
fn a_frozen_rejected_entry_still_stands_aside() {
    let rig = Rig::new(GitHub);
    let repo = rig.repo.session("kept");
    repo.save(&["one"]);
    let frozen = include_str!("../fixtures/v2/rejected/entry.json");
    repo.write(
        ".git/ckpt-issue/outbox/000000000001-ckpt_83bfcc6d-79f076abdd19.json",
        frozen.replace("http://127.0.0.1:9", &rig.forge().url()),
    );

    let saved = repo.save(&["two"]);
    assert!(!rig.has_comment(&saved, BAD));
    repo.run(&["sync"]).ok();
    assert!(rig.has_comment(&saved, BAD));
}

#[rstest]
#[case(GitHub, On::AddComment, Fault::Invalid("was submitted too quickly".into()))]
#[case(GitHub, On::AddComment, Fault::Invalid("Could not resolve to a node with that id".into()))]
#[case(GitHub, On::AddComment, Fault::Html(200, "<h1>Sign in</h1>".into()))]
#[case(GitLab, On::Any, Fault::Html(200, "<h1>Sign in</h1>".into()))]
#[case(GitLab, On::Any, firewall())]
#[case(GitHub, On::UpdateIssue, Fault::Html(200, "<h1>Sign in</h1>".into()))]
fn a_refusal_that_passes_with_time_queues_the_save(
    #[case] backend: Backend,
    #[case] on: On,
    #[case] fault: Fault,
) {
    let rig = Rig::new(backend);
    rig.repo.save(&["one"]);
    rig.forge().inject(on, fault, ALWAYS);
    let saved = rig.repo.save(&["two", "--title", "Renamed"]);
    assert_eq!(saved["delivery"], "queued");

    rig.forge().clear_faults();
    rig.repo.run(&["sync"]).ok();
    assert_eq!(
        (rig.comments(&saved).len(), &*rig.title(&saved)),
        (2, "Renamed")
    );
}

#[test]
fn a_firewall_does_not_make_a_teammate_a_stranger() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["one"]);
    rig.forge()
        .project()
        .add_comment(1, TEAMMATE, "Mind the lexer");
    for route in ["/permission", "/assignees/"] {
        rig.forge()
            .inject(On::route("GET", route), firewall(), ALWAYS);
    }
    rig.repo.run(&["recall"]).ok();

    rig.forge().clear_faults();
    rig.repo.run(&["recall"]).ok().says("Mind the lexer");
}

#[test]
fn a_destination_that_has_gone_wrong_does_not_block_a_save_to_another() {
    let (rig, other) = (Rig::new(GitHub), Rig::new(GitLab));
    rig.repo.save(&["one"]);
    rig.forge().retire_api_version("2022-11-28");
    rig.repo.run(&["save", "--context", "Carried"]).exits(2);

    let moved = rig
        .repo
        .on(other.forge(), OWNER)
        .with("GH_HOST", &rig.forge().url());
    let moved = moved.with("GH_ENTERPRISE_TOKEN", &rig.forge().token(OWNER));
    assert!(other.has_comment(&moved.save(&["--new", "three"]), "Carried"));
}

#[test]
fn a_retired_api_version_says_to_upgrade_and_keeps_the_save() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["one"]);
    rig.forge().retire_api_version("2022-11-28");
    for (repo, command) in [
        (&rig.repo, ["save", "two"]),
        (&rig.elsewhere(), ["recall", "1"]),
    ] {
        repo.run(&command)
            .exits(2)
            .says("upgrade ckpt-issue")
            .never_says("deleted");
    }

    rig.forge().retire_api_version("2026-03-10");
    rig.repo.run(&["sync"]).ok();
    assert_eq!(rig.forge().project().comments(1).len(), 2);
}

#[test]
fn gitlabs_own_notes_count_towards_its_cap() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    let first = rig.repo.save(&["a", "--context", "x"]);
    (0..40).for_each(|_| project.add_system_note(1, "changed the description"));
    (0..4_950).for_each(|_| _ = project.add_comment(1, TEAMMATE, "+1"));

    assert_eq!(rig.repo.save(&["b"])["issue"], "2");
    assert_eq!(rig.elsewhere().checkpoint(&first)["next"], json!(["b"]));
}

#[rstest]
fn an_issue_that_is_full_without_warning_continues_too(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    rig.repo.save(&["a", "--context", "Carried"]);
    rig.forge().set_comment_cap(10);
    (0..10).for_each(|_| _ = rig.forge().project().add_comment(1, TEAMMATE, "+1"));

    rig.repo
        .run(&["save", "b"])
        .ok()
        .says("takes no more comments");

    let saved = rig.repo.save(&["c"]);
    assert!(saved["issue"] == "2" && rig.has_comment(&saved, "Carried"));
    let last_of_the_full = &rig.forge().project().comments(1)[0];
    assert!(
        last_of_the_full.body.starts_with("RESUME: "),
        "it is folded"
    );
}
