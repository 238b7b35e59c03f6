//! Hooks take nothing that is not the session's, and leave no litter.

use rstest::rstest;
use serde_json::json;

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Sandbox, text};

#[test]
fn a_session_with_no_notes_leaves_the_export_alone() {
    let repo = Sandbox::new();
    repo.configure("export = [\"state.md\"]");
    let [writer, other] = ["a", "b"].map(|id| Agent::new(&repo, id));
    writer.shell().save(&["Fix a.py"]);
    repo.write("draft.py", "");
    writer.on("PreCompact").says_nothing();
    let exported = repo.read("state.md");
    assert!(
        exported.contains("Fix a.py") && exported.contains("draft.py"),
        "{exported}"
    );

    other.on("PreCompact").says_nothing();
    assert_eq!(repo.read("state.md"), exported);
}

#[rstest]
fn an_issue_that_was_given_up_stays_so(
    #[values(Local, GitHub)] backend: Backend,
    #[values("release", "complete")] command: &str,
) {
    let rig = Rig::new(backend);
    rig.repo.git(&["checkout", "-qb", "feature"]);
    let agent = Agent::new(&rig.repo, "a");
    let saved = agent.shell().save(&["Fix a.py"]);
    agent.shell().run(&[command]).ok();
    let comments = rig.comments(&saved);

    for file in ["b.py", "c.py"] {
        agent.edits(file);
        agent.compact().tells(file).never_tells("Fix a.py");
    }
    agent.on("SessionEnd").says_nothing();
    assert_eq!(rig.comments(&saved), comments);
    assert_eq!(rig.issue_count(), 1 + usize::from(backend == Local));
}

#[test]
fn a_question_leaves_no_open_issue_and_can_be_resumed() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    for (source, question) in [("startup", "What is a lexer?"), ("resume", "And a parser?")] {
        agent.start(source).says_nothing();
        agent.is_asked(question);
        agent.on("Stop").says_nothing();
        repo.run(&["list"]).ok().says("Agent session a");
        agent.on("SessionEnd").says_nothing();
        repo.run(&["list"]).ok().never_says("Agent session a");
    }
    repo.run(&["lint", "--strict"]).ok();
    Agent::new(&repo, "b").start("startup").says_nothing();

    agent.start("resume").says_nothing();
    agent
        .compact()
        .tells("What is a lexer?")
        .tells("And a parser?");
    agent.shell().save(&["Write lexer.py"]);
}

#[test]
fn a_stand_in_with_work_stays_open_and_passes_lint() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.start("startup").says_nothing();
    agent.is_asked("Write the lexer");
    agent.on("Stop").says_nothing();
    repo.write("lexer.py", "");
    agent.on("SessionEnd").says_nothing();
    repo.run(&["lint"]).ok().says("only-automatic");
}

#[test]
fn a_stand_in_is_closed_when_its_session_moves_on() {
    let repo = Sandbox::new();
    let saved = repo.session("earlier").save(&["Fix a.py"]);
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Go on");
    agent.on("Stop").says_nothing();
    agent
        .shell()
        .save(&["Test it", "--takeover", "--issue", text(&saved, "issue")]);
    repo.run(&["list"])
        .ok()
        .says("Test it")
        .never_says("Agent session a");
}

#[test]
fn reading_a_teammates_issue_does_not_make_it_the_sessions_work() {
    let rig = Rig::new(GitHub);
    let teammate = rig.elsewhere().on(rig.forge(), test_forge::TEAMMATE);
    let saved = teammate.save(&["Fix a.py"]);
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Translate the manual");
    agent.shell().resume(&saved, &[]).ok();
    rig.repo.write("manual.md", "");

    agent.on("Stop").says_nothing();
    agent
        .compact()
        .tells("Translate the manual")
        .never_tells("Fix a.py");
    agent.on("SessionEnd").says_nothing();
    assert!(rig.repo.files(".git/ckpt-issue/outbox").is_empty());
    assert_eq!(rig.comments(&saved).len(), 1);
}

#[test]
fn only_this_machine_learns_of_an_end_with_nothing_new() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.shell().save(&["Fix a.py"]);
    agent.on("SessionEnd").says_nothing();
    assert_eq!(rig.comments(&json!({"issue": "1"})).len(), 1);
    rig.elsewhere().run(&["claim", "1"]).exits(5);
    rig.repo.session("b").run(&["claim", "1"]).ok();
}
