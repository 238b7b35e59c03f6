//! A lead's view of the issues, pointers to a teammate's work, and ways out of the outbox.

use rstest::rstest;
use serde_json::{Value, json};
use test_forge::{OWNER, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab, Local};
use crate::support::{Agent, Rig, Sandbox, text};

const UUID: &str = "3f2b8c1e-9d4a-4f6b-8a77-0c5e1d2f3a4b";
const HOUR: i64 = 3600;

/// Issues 1 to 6 are silent, working, blocked, ended, free and closed. A teammate has 1 and 3.
fn busy_project() -> Rig {
    let rig = Rig::new(GitHub);
    let teammate = rig.elsewhere().on(rig.forge(), TEAMMATE);
    rig.forge().set_clock_offset(-5 * HOUR);
    teammate.session("old").save(&["Profile the importer"]);
    rig.forge().set_clock_offset(0);
    let title = "Rotate the refresh tokens, so that a stolen one works only once";
    Agent::new(&rig.repo, UUID)
        .shell()
        .save(&["Write rotate()", "--title", title]);
    teammate
        .session("deploy")
        .save(&["Deploy", "--blocked", "Staging: no access"]);
    let ended = Agent::new(&rig.repo, "ended");
    ended.shell().save(&["Write the docs"]);
    ended.on("SessionEnd");
    rig.repo
        .session("free")
        .run(&["handoff", "Review", "--no-code"])
        .ok();
    rig.repo
        .session("done")
        .run(&["complete", "--done", "All"])
        .ok();
    rig
}

fn column(listed: &Value, key: &str) -> Vec<String> {
    listed
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|row| text(row, key).to_owned())
        .collect()
}

#[test]
fn list_tells_how_each_issue_stands() {
    let rig = busy_project();
    let listed = rig.repo.json(&["list"]);
    assert_eq!(
        column(&listed, "state"),
        ["silent", "working", "blocked", "ended", "free"]
    );
    assert_eq!(listed[2]["blocked"], json!(["Staging: no access"]));
    assert_eq!(listed[3]["holder"]["client"], "claude");
    for (flag, issues) in [
        ("--blocked", &["3"][..]),
        ("--mine", &["2", "4", "5"]),
        ("--closed", &["6"]),
    ] {
        assert_eq!(column(&rig.repo.json(&["list", flag]), "issue"), issues);
    }
    let piped = format!("\t{UUID} (owner)\tjust now\tjust now\tWrite rotate()\tworking\tclaude\n");
    rig.repo.run(&["list"]).ok().says(&piped);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs script"]
fn terminal_list_fits_80_columns() {
    let rig = busy_project();
    let shown = rig.repo.with("TERM", "dumb").on_terminal("list");
    insta::assert_snapshot!(shown.ok().stdout.replace('\r', ""), @"
    ISSUE  STATE    WHO                SAVED     TITLE
    5      free     -                  just now  Review
      next: Review
    4      ended    owner (claude)     just now  Write the docs
      next: Write the docs
    3      blocked  teammate (deploy)  just now  Deploy
      blocked: Staging: no access
      next: Deploy
    2      working  owner (claude)     just now  Rotate the refresh tokens, so that…
      next: Write rotate()
    1      silent   teammate (old)     just now  Profile the importer
      next: Profile the importer
    ");
}

#[test]
fn a_lead_frees_an_issue_and_keeps_their_own() {
    let rig = busy_project();
    let lead = rig.repo.session("lead");
    lead.save(&["Plan the week"]);
    lead.run(&["release", "1"]).ok().says("Released issue 1.");
    lead.run(&["release", "3"])
        .exits(5)
        .says("release 3 --takeover");
    lead.run(&["release", "3", "--takeover"]).ok();
    lead.run(&["release", "3"])
        .ok()
        .says("Nobody holds issue 3.");
    for number in [1, 3] {
        let issue = rig.forge().project().issue(number);
        assert_eq!(
            (issue.assignees.len(), issue.labels.len()),
            (0, 1),
            "{issue:?}"
        );
    }
    assert_eq!(
        column(&lead.json(&["list"]), "state"),
        ["free", "working", "free", "ended", "free", "working"]
    );
    assert_eq!(lead.save(&["Plan more"])["issue"], "7");
    lead.run(&["release", "7"]).ok().says("Released issue 7.");
    assert_eq!(lead.json(&["status"])["issue"], json!(null));
}

#[rstest]
fn a_teammate_on_the_branch_is_pointed_to_its_issue(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    rig.repo
        .session("other")
        .save(&["Work on the default branch"]);
    let teammate = rig.elsewhere().on(rig.forge(), TEAMMATE);
    teammate
        .run(&["recall"])
        .exits(3)
        .says("neither has this branch");
    rig.repo.git(&["switch", "-qc", "fix"]);
    rig.repo.save(&["Finish lex()"]);
    teammate.git(&["switch", "-qc", "fix"]);
    teammate
        .run(&["recall"])
        .exits(3)
        .says("owner has one for this branch, in issue 2")
        .says("ckpt-issue resume 2");
    Agent::new(&teammate, "theirs")
        .start("startup")
        .tells("owner has an open checkpoint for this branch")
        .tells("ckpt-issue recall 2");
}

#[test]
fn offline_a_new_session_recalls_the_branch_from_the_journal() {
    let rig = Rig::new(GitHub);
    rig.repo.git(&["switch", "-qc", "fix"]);
    rig.repo.save(&["Finish lex()"]);
    rig.repo
        .session("fresh")
        .run(&["--offline", "recall"])
        .ok()
        .says("Finish lex()")
        .says("journal");
    rig.repo.run(&["complete"]).ok();
    rig.repo
        .session("later")
        .run(&["--offline", "recall"])
        .exits(1)
        .says("--offline");
}

/// Leaves a save of a session that has ended in the outbox, refused by a closed issue.
fn with_a_refused_save(backend: Backend) -> (Rig, Value) {
    let rig = Rig::new(backend);
    let agent = Agent::new(&rig.repo, "gone");
    let closed = rig
        .repo
        .session("other")
        .json(&["complete", "--done", "All"]);
    let refused = [
        "save",
        "Old step",
        "--decision",
        "Redis: expiry is free",
        "--title",
        "Old title",
        "--issue",
        text(&closed, "issue"),
    ];
    agent.shell().run(&refused).exits(3);
    agent.on("SessionEnd");
    rig.repo
        .run(&["sync"])
        .exits(7)
        .says("sync --issue ID")
        .says("sync --discard ckpt_");
    (rig, closed)
}

#[rstest]
fn a_refused_save_goes_to_a_free_issue(#[values(Local, GitHub)] backend: Backend) {
    let (rig, closed) = with_a_refused_save(backend);
    let free = rig.repo.session("third").json(&[
        "handoff",
        "--no-code",
        "--title",
        "Their title",
        "--context",
        "Theirs",
    ]);
    rig.repo
        .run(&["sync", "--issue", text(&closed, "issue")])
        .exits(7);
    rig.repo
        .run(&["sync", "--issue", text(&free, "issue")])
        .ok()
        .says("The outbox is empty.");
    assert!(rig.has_comment(&free, "Redis: expiry is free") && rig.has_comment(&free, "Old step"));
    assert_eq!(rig.title(&free), "Their title");
    rig.repo
        .session("fourth")
        .run(&["claim", text(&free, "issue")])
        .ok();
    rig.repo
        .run(&["sync", "--issue", text(&free, "issue")])
        .exits(3)
        .says("no refused save");
}

#[test]
fn a_refused_save_joins_the_callers_issue_and_replaces_no_newer_step() {
    let (rig, _) = with_a_refused_save(GitHub);
    // Checkpoints are dated to the second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let own = rig.repo.save(&["New step"]);
    rig.repo.run(&["sync", "--issue", text(&own, "issue")]).ok();
    let checkpoint = rig.repo.checkpoint(&own);
    assert_eq!(
        (&checkpoint["next"], &checkpoint["decisions"]),
        (&json!(["New step"]), &json!(["Redis: expiry is free"]))
    );
    assert_eq!(
        checkpoint["context"],
        json!(["Next steps of an earlier save: Old step"])
    );
    assert_eq!(
        rig.repo.json(&["list"])[0]["holder"]["session"],
        "auth-service"
    );
}

#[test]
fn any_one_save_can_be_sent_elsewhere_or_discarded() {
    let rig = Rig::new(GitHub);
    let number = rig
        .forge()
        .project()
        .add_issue(OWNER, "A ticket", "")
        .to_string();
    let queued = ["one", "two"].map(|name| {
        rig.repo
            .session(name)
            .save(&["--offline", "--context", name])
    });
    rig.repo.write(".ckpt-issue.toml", "broken =");
    rig.repo
        .run(&["sync", "--discard", text(&queued[1], "checkpoint")])
        .ok()
        .says("- two");
    rig.repo.write(".ckpt-issue.toml", "");
    rig.repo
        .run(&[
            "sync",
            "--issue",
            &number,
            "--checkpoint",
            text(&queued[0], "checkpoint"),
        ])
        .ok();
    assert!(rig.has_comment(&json!({"issue": number}), "- one") && rig.issue_count() == 1);
}

#[test]
fn a_save_for_a_confidential_issue_goes_to_no_open_one() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    project.make_confidential(project.add_issue(OWNER, "Breach", ""));
    project.add_issue(OWNER, "Open", "");
    project.close(1);
    rig.repo
        .run(&["save", "--issue", "1", "Rotate the leaked key"])
        .exits(3);
    rig.repo
        .run(&["sync", "--issue", "2"])
        .exits(4)
        .says("confidential");
    assert_eq!(project.comments(2).len(), 0);
}

fn with_committed_hooks() -> (Rig, Sandbox) {
    let rig = Rig::new(GitHub);
    let run = rig
        .repo
        .run(&["init", "--tracker", "github", "--client", "claude"])
        .ok();
    run.says("other clones save locally until they run `init`")
        .says(".ckpt-issue.toml");
    rig.repo.git(&["add", "."]);
    rig.repo.git(&["commit", "-qm", "Add hooks"]);
    let clone = rig.elsewhere().before_init();
    (rig, clone)
}

#[test]
fn a_second_clone_says_that_it_saves_locally() {
    let (_rig, clone) = with_committed_hooks();
    Agent::new(&clone, "first")
        .start("startup")
        .warns("this clone has not been set up");
    clone
        .session("second")
        .run(&["save", "Go on"])
        .ok()
        .says("checkpoints stay on this machine");
    clone
        .session("second")
        .run(&["save", "And on"])
        .ok()
        .never_says("stay on this machine");
    clone.run(&["init", "--client", "claude"]).ok();
    clone
        .session("third")
        .run(&["save", "Go on"])
        .ok()
        .never_says("stay on this machine");
}

#[rstest]
fn a_clone_with_any_clients_hooks_says_that_it_saves_locally(
    #[values("claude", "codex", "gemini", "copilot", "opencode", "cursor")] client: &str,
) {
    let repo = Sandbox::new();
    repo.run(&["init", "--client", client]).ok();
    repo.git(&["add", "."]);
    repo.git(&["commit", "-qm", "Add hooks"]);

    let saved = repo.fresh_clone("clone").run(&["save", "Go on"]).ok();

    saved.says("this clone has not been set up");
}

#[test]
fn a_workflow_that_names_this_program_is_not_taken_for_a_hook() {
    let repo = Sandbox::new();
    repo.commit(".github/workflows/lint.yml", "run: ckpt-issue lint");

    let saved = repo.fresh_clone("clone").run(&["save", "Go on"]).ok();

    saved.never_says("this clone has not been set up");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs script"]
fn terminal_init_offers_to_write_the_suggestion() {
    let (rig, clone) = with_committed_hooks();
    let command = format!(
        "echo y | script -qec \"'{}' init --tracker github --client claude\" /dev/null",
        rig.repo.binary().display()
    );
    let shown = crate::support::Run::from(
        rig.repo
            .program("sh")
            .args(["-c", &command])
            .output()
            .unwrap(),
    );
    shown
        .ok()
        .says("Suggest it to them")
        .says("commit .ckpt-issue.toml");
    clone.write(".ckpt-issue.toml", rig.repo.read(".ckpt-issue.toml"));
    clone
        .run(&["save", "Go on"])
        .ok()
        .says("to choose it, run `ckpt-issue init --tracker github --project");
}
