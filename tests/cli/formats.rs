//! What a released version stored still opens whole. The fixtures are frozen.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use test_forge::{OWNER, TEAMMATE};

use crate::support::Backend::GitHub;
use crate::support::{Rig, Sandbox};

/// The server that the fixture's outbox and journal name. Nothing listens there.
const SERVER: &str = "http://127.0.0.1:9";

fn fixture(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures")
            .join(name),
    )
    .unwrap()
}

/// Copies a frozen store into `repo`.
fn unpack(repo: &Sandbox, version: &str, server: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(version)
        .join("store");
    for file in repo.files(&root) {
        let name = Path::new(".git/ckpt-issue").join(file.strip_prefix(&root).unwrap());
        repo.write(
            name.to_str().unwrap(),
            fs::read_to_string(&file).unwrap().replace(SERVER, server),
        );
    }
}

/// Returns a tracker whose first issue has the folded comment, a teammate's two, and the open one.
fn version_2_issue() -> Rig {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    let issue = project.add_issue(OWNER, "Rotation", "");
    project.add_comment(issue, OWNER, &fixture("v2/folded-comment.md"));
    project.add_comment(issue, TEAMMATE, "Redis evicts keys under load");
    project.add_comment(issue, TEAMMATE, "Keep the grace period");
    project.add_comment(issue, OWNER, &fixture("v2/comment.md"));
    rig
}

/// Checks the keys that the fixture has. Later versions may add others.
#[track_caller]
fn assert_holds(checkpoint: &Value, expected: &str) {
    let expected: Value = serde_json::from_str(&fixture(expected)).unwrap();
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&checkpoint[key], value, "{key}");
    }
}

#[test]
fn a_version_1_comment_reads_whole_and_holds_its_claim() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    project.add_comment(
        project.add_issue(OWNER, "Rotation", &fixture("v1/issue-body.md")),
        OWNER,
        &fixture("v1/comment.md"),
    );
    let recalled = rig.repo.json(&["recall", "1"]);
    assert_holds(&recalled["checkpoint"], "v1/checkpoint.json");
    assert_eq!(
        json!([recalled["summary"], recalled["edited"]]),
        json!(["Rotate refresh tokens for @mobile.", false])
    );
    rig.repo
        .run(&["claim", "1"])
        .exits(5)
        .says("session remote");
    rig.repo.session("remote").save(&["--summary", "Another."]);
    assert!(
        !project.issue(1).body.contains("Rotate"),
        "the paragraph is still known as ours"
    );
}

#[test]
fn a_version_1_store_opens_whole() {
    let repo = Sandbox::new();
    unpack(&repo, "v1", SERVER);
    let recall = |session: &str| {
        repo.session(session)
            .run(&["recall", "--json", "--offline"])
            .ok()
            .never_says("warning")
            .json()
    };
    assert_holds(&recall("local")["checkpoint"], "v1/local-checkpoint.json");
    let remote = recall("remote");
    assert_eq!(
        json!([
            remote["issue"],
            remote["undelivered"],
            remote["checkpoint"]["next"]
        ]),
        json!(["1", 1, ["Queued step"]])
    );
    assert_eq!(
        remote["checkpoint"]["decisions"],
        json!(["Redis: expiry is free"])
    );
    assert_eq!(
        recall("draft")["checkpoint"]["next"],
        json!(["Step of a draft"])
    );
    let key = fixture("v1/first-key.txt");
    assert_eq!(
        repo.json(&["recall", key.trim(), "--offline"])["issue"],
        "1"
    );
}

#[test]
fn a_version_1_outbox_is_delivered() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    project.add_comment(
        project.add_issue(OWNER, "Rotation", ""),
        OWNER,
        &fixture("v1/comment.md"),
    );
    unpack(&rig.repo, "v1", &rig.forge().url());
    rig.repo.run(&["sync"]).ok();
    for (number, step) in [(1, "Queued step"), (2, "Step of a draft")] {
        assert!(project.comments(number).last().unwrap().body.contains(step));
    }
}

#[test]
fn a_version_2_comment_reads_whole_with_its_rules_ages_and_drops() {
    let rig = version_2_issue();
    let recalled = rig.repo.json(&["recall", "1"]);
    assert_holds(&recalled["checkpoint"], "v2/checkpoint.json");
    assert_eq!(
        json!([recalled["edited"], recalled["gone"]]),
        json!([false, ["api/auth.py"]])
    );
    let comments = recalled["comments"].as_array().unwrap();
    let bodies: Vec<_> = comments.iter().map(|comment| &comment["body"]).collect();
    assert_eq!(bodies, ["Keep the grace period"]);
    rig.repo
        .run(&["log", "1"])
        .ok()
        .says("- decisions: Use Redis: expiry is free")
        .says("- next: Ask about the limit");
    rig.repo
        .run(&["claim", "1"])
        .exits(5)
        .says("session remote");
}

#[test]
fn a_version_2_folded_comment_reads_whole_and_holds_its_claim() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    project.add_comment(
        project.add_issue(OWNER, "Rotation", ""),
        OWNER,
        &fixture("v2/folded-comment.md"),
    );
    let recall = rig.repo.run(&["recall", "1", "--json"]);
    let recalled = recall.ok().never_says("warning").json();
    assert_holds(&recalled["checkpoint"], "v2/folded-checkpoint.json");
    assert_eq!(recalled["edited"], false);
    rig.repo.run(&["claim", "1"]).exits(5).says("session first");
}

#[test]
fn a_version_2_outbox_delivers_its_rule_and_its_drop() {
    let rig = version_2_issue();
    unpack(&rig.repo, "v2", &rig.forge().url());
    rig.repo.run(&["sync"]).ok();
    let checkpoint = &rig.elsewhere().json(&["recall", "1"])["checkpoint"];
    let rules = checkpoint["rules"].as_array().unwrap();
    assert_eq!((rules.len(), &rules[3]), (4, &json!("Never log a token")));
    assert_eq!(
        checkpoint["context"],
        json!(["The old code is in api/auth.py"])
    );
}
