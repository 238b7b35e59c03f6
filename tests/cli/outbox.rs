//! Whatever the network does, a save is kept, and arrives once and in order.

use rstest::rstest;
use serde_json::json;
use test_forge::{Fault, OWNER, On, TEAMMATE, Visibility};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::{Rig, text};

fn steps(comments: &[String]) -> Vec<&str> {
    comments
        .iter()
        .filter_map(|comment| comment.split_once("### Next steps\n- ")?.1.lines().next())
        .collect()
}

#[rstest]
fn offline_saves_arrive_in_order_and_their_key_keeps_working(
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let saves = ["a", "b"].map(|step| rig.repo.save(&[step, "--context", step, "--offline"]));
    assert_eq!(
        (&saves[1]["delivery"], &saves[1]["issue"]),
        (&json!("queued"), &saves[0]["issue"])
    );
    assert!(text(&saves[0], "issue").starts_with("ck-") && rig.forge().requests().is_empty());
    rig.repo
        .resume(&saves[0], &[])
        .ok()
        .says("- b")
        .says("Includes 2 saves not delivered yet");
    rig.repo.run(&["sync", "--offline"]).exits(7);
    rig.repo.run(&["status"]).ok().says("2 queued");

    let last = rig.repo.save(&["c"]);
    assert_eq!(
        (rig.issue_count(), steps(&rig.comments(&last))),
        (1, vec!["a", "b", "c"])
    );
    let recalled = rig.repo.resume(&saves[0], &["--json"]).ok().json();
    assert_eq!(
        json!([
            recalled["issue"],
            recalled["source"],
            recalled["checkpoint"]["context"]
        ]),
        json!(["1", "tracker", ["a", "b"]])
    );
}

#[rstest]
fn a_comment_arrives_once_whatever_became_of_the_request(
    #[values(GitHub, GitLab)] backend: Backend,
    #[values(
        Fault::DropReply,
        Fault::FailAfter(502),
        Fault::Fail(502),
        Fault::HangAfter
    )]
    fault: Fault,
) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.forge().inject(On::AddComment, fault, 1);
    rig.repo
        .with("CKPT_ISSUE_TIMEOUT_SECONDS", "2")
        .save(&["b"]);
    rig.repo.run(&["sync"]).ok();
    assert_eq!(steps(&rig.comments(&saved)), ["a", "b"]);
}

#[rstest]
fn an_issue_is_created_once_although_its_reply_is_lost_and_lists_lag(
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    rig.forge().lag_issue_lists(true);
    (0..10).for_each(|_| _ = rig.forge().project().add_issue(OWNER, "Other", ""));
    rig.forge().inject(On::CreateIssue, Fault::DropReply, 1);
    assert_eq!(rig.repo.save(&["a", "--new"])["delivery"], "queued");
    let saved = rig.repo.save(&["b"]);
    assert_eq!(
        (rig.issue_count(), steps(&rig.comments(&saved))),
        (11, vec!["a", "b"])
    );
}

#[rstest]
fn a_lagging_list_neither_loses_nor_doubles_a_save(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a", "--context", "a"]);
    rig.forge().lag_comment_lists(true);
    rig.repo.save(&["b", "--context", "b"]);
    rig.forge().inject(On::AddComment, Fault::DropReply, 1);
    rig.repo.save(&["c", "--context", "c"]);
    rig.repo.run(&["sync"]).exits(7).says("not confirmed");
    rig.forge().lag_comment_lists(false);
    rig.repo.run(&["sync"]).ok();
    assert_eq!(steps(&rig.comments(&saved)), ["a", "b", "c"]);
    assert_eq!(
        rig.repo.checkpoint(&saved)["context"],
        json!(["a", "b", "c"])
    );
}

#[test]
fn any_sessions_save_delivers_the_outbox() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.session("a").save(&["a"]);
    rig.repo.session("a").save(&["b", "--offline"]);
    rig.repo.session("other").save(&["x"]);
    assert_eq!(steps(&rig.comments(&saved)), ["a", "b"]);
}

#[rstest]
fn without_the_tracker_recall_answers_from_the_journal(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    let (reader, newcomer) = (rig.elsewhere(), rig.repo.fresh_clone("newcomer"));
    reader.resume(&saved, &[]).ok();
    rig.forge().stop();
    for clone in [&rig.repo, &reader] {
        clone
            .resume(&saved, &[])
            .ok()
            .says("- a")
            .says("journal, which may be behind");
    }
    newcomer.resume(&saved, &[]).exits(1);
}

#[test]
fn a_local_issue_moves_to_the_tracker_that_is_set_up_later() {
    let rig = Rig::new(GitHub);
    let local = rig.repo.with("CKPT_ISSUE_TRACKER", "local").save(&[
        "a",
        "--context",
        "x",
        "--summary",
        "Why.",
    ]);
    assert_eq!(local["delivery"], "local");
    assert_eq!(rig.repo.save(&["--context", "y"])["issue"], "1");
    let recalled = rig.repo.resume(&local, &["--json"]).ok().json();
    assert_eq!(
        json!([
            recalled["issue"],
            recalled["summary"],
            recalled["checkpoint"]["context"]
        ]),
        json!(["1", "Why.", ["x", "y"]])
    );
    assert_eq!(rig.repo.json(&["list"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_late_save_hides_no_comment_that_came_before_it() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["a"]);
    rig.repo.save(&["b", "--offline"]);
    rig.forge().project().add_comment(1, TEAMMATE, "Stop");
    rig.repo.run(&["sync"]).ok();
    rig.repo.run(&["recall"]).ok().says("> Stop");
}

#[rstest]
fn a_session_that_loses_its_issue_takes_all_its_notes_along(
    #[values(true, false)] is_deleted: bool,
) {
    let rig = Rig::new(GitHub);
    rig.repo
        .save(&["a", "--context", "old", "--summary", "Why."]);
    if is_deleted {
        rig.forge().project().delete(1)
    } else {
        rig.forge().project().close(1)
    }
    rig.repo.run(&["save", "b"]).exits(3);
    rig.repo.run(&["save", "--context", "new"]).exits(3);
    let recalled = rig
        .repo
        .resume(&rig.repo.save(&["--new"]), &["--json"])
        .ok()
        .json();
    let checkpoint = &recalled["checkpoint"];
    assert_eq!(
        json!([
            recalled["summary"],
            checkpoint["next"],
            checkpoint["context"]
        ]),
        json!(["Why.", ["b"], ["old", "new"]])
    );
}

#[test]
fn a_mistyped_issue_does_not_become_the_sessions_own() {
    let rig = Rig::new(GitHub);
    rig.repo.run(&["save", "a", "--issue", "99"]).exits(3);
    rig.repo
        .run(&["recall"])
        .ok()
        .says("- a")
        .says("The last was refused: issue 99");
    assert_eq!(steps(&rig.comments(&rig.repo.save(&["b"]))), ["a", "b"]);
}

#[test]
fn a_dropped_claim_is_reported_although_a_kept_save_failed_alike() {
    let rig = Rig::new(GitHub);
    let (saver, claimer) = (rig.repo.session("a"), rig.repo.session("b"));
    saver.save(&["a", "--issue", "99", "--offline"]);
    claimer.run(&["claim", "99", "--offline"]).ok();

    let synced = rig.repo.run(&["sync"]).exits(7).says("1 still queued");

    let dropped = "a request that held no notes was dropped: issue 99";
    assert_eq!(synced.stderr.matches(dropped).count(), 1, "{synced}");
}

#[test]
fn a_save_that_lacks_consent_does_not_block_a_local_one() {
    let rig = Rig::new(GitHub);
    rig.forge().project().add_issue(OWNER, "Bug", "");
    rig.forge().project().set_visibility(Visibility::Public);
    let repo = rig.repo.without("CKPT_ISSUE_TRACKER");
    repo.run(&[
        "save",
        "--issue",
        &rig.forge().issue_url(1),
        "--context",
        "x",
    ])
    .exits(4);
    let saved = repo.save(&["a", "--new"]);
    assert_eq!(
        json!([saved["delivery"], repo.checkpoint(&saved)["context"]]),
        json!(["local", ["x"]])
    );
}
