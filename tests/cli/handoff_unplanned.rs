//! Stops that nobody planned: `share.code`, a killed client, and code that was left behind.

use serde_json::json;

use crate::support::Backend::GitHub;
use crate::support::{Agent, Run, Sandbox, Team};

fn at_work(config: &str) -> (Team, Agent) {
    let team = Team::new(GitHub);
    team.sender.configure(config);
    let agent = Agent::new(&team.sender, "first");
    agent.start("startup");
    team.sender.start_work();
    agent.shell().save(&["Finish lex()"]);
    (team, agent)
}

#[test]
fn with_share_code_a_compaction_and_the_end_send_it() {
    let (team, agent) = at_work("[share]\ncode = true");
    agent.on("Stop").says_nothing();
    assert_eq!(team.refs(), [""; 0]);
    agent.compact();
    let (refs, comments) = (team.refs(), team.forge().project().comments(1).len());
    assert_eq!(refs.len(), 1);
    agent.compact();
    assert_eq!(
        (team.refs(), team.forge().project().comments(1).len()),
        (refs, comments)
    );

    // The status stays the same, and the last automatic comment is only seconds old.
    team.sender.write("lexer.rs", "edited again");
    agent.on("SessionEnd").says_nothing();
    let receiver = team.receiver("elsewhere");
    receiver
        .run(&["resume", "1", "--takeover"])
        .ok()
        .says("Finish lex()");
    assert_eq!(receiver.tree_state(), team.sender.tree_state());
}

#[test]
fn a_committed_file_turns_share_code_off_and_never_on() {
    for (own, committed) in [("", "true"), ("[share]\ncode = true", "false")] {
        let team = Team::new(GitHub);
        team.sender
            .at(team.sender.top())
            .write("home/.config/ckpt-issue/config.toml", own);
        team.sender
            .write(".ckpt-issue.toml", format!("[share]\ncode = {committed}"));
        let agent = Agent::new(&team.sender, "first");
        agent.shell().save(&["Go on"]);
        agent.on("PreCompact");
        assert_eq!(team.refs(), [""; 0]);
    }
}

#[test]
fn a_push_that_hangs_costs_a_hook_only_the_code() {
    let (team, agent) = at_work("[share]\ncode = true");
    team.sender.script(".git/hooks/pre-push", "sleep 60");
    team.sender.write("later.rs", "new");
    agent.on("PreCompact");
    agent
        .start("compact")
        .tells("Finish lex()")
        .warns("the code was not sent");
    team.sender.run(&["sync"]).ok();
    assert!(team.rig.has_comment(&json!({"issue": "1"}), "later.rs"));
}

#[test]
fn a_hook_does_not_replace_code_that_never_came_here() {
    let (team, agent) = at_work("");
    agent.shell().run(&["handoff"]).ok();
    let refs = team.refs();
    let receiver = team.receiver("elsewhere");
    receiver.configure("[share]\ncode = true");
    let second = Agent::new(&receiver, "second");
    second.shell().run(&["resume", "1", "--no-code"]).ok();
    receiver.write("other.rs", "new");
    second.compact().tells("`ckpt-issue resume 1` brings it");
    assert_eq!(team.refs(), refs);
    second.shell().run(&["resume", "1"]).ok();
    assert_eq!(receiver.read("lexer.rs"), "staged, then edited");
}

#[test]
fn release_warns_of_work_that_is_only_here() {
    let (team, agent) = at_work("");
    let run = agent.shell().run(&["release"]).ok().says("Released");
    run.says(
        "only on this machine: 1 unpushed commit and 3 uncommitted files; `ckpt-issue handoff`",
    );
    agent
        .shell()
        .run(&["handoff"])
        .ok()
        .says("resume 1")
        .never_says("only on this machine");
    assert_eq!(team.refs().len(), 1);
}

#[test]
fn the_warning_stays_while_the_code_is_missing() {
    let (team, agent) = at_work("");
    agent.shell().run(&["release"]).ok();
    let receiver = team.receiver("elsewhere");
    receiver
        .run(&["recall", "1"])
        .ok()
        .says("this clone lacks commit");
    receiver.save(&["Go on without it"]);
    receiver.commit("other.rs", "Something else");
    receiver.save(&["And on"]);
    let third = team.receiver("third");
    for clone in [&receiver, &third] {
        let run = clone
            .run(&["recall", "1"])
            .ok()
            .says("earlier work on branch fix is still not here: commit");
        run.says("uncommitted changes to README.md, lexer.rs, docs/");
    }

    team.sender.git(&["add", "."]);
    team.sender.git(&["commit", "-qm", "The rest"]);
    team.sender.git(&["push", "-q", "origin", "fix"]);
    receiver.git(&["pull", "-q", "--rebase", "origin", "fix"]);
    receiver.run(&["recall"]).ok().never_says("still not here");
    receiver.save(&["With the code"]);
    third
        .run(&["recall", "1"])
        .ok()
        .never_says("still not here");
}

#[test]
fn code_that_will_never_come_can_be_forgotten() {
    let (team, agent) = at_work("");
    agent.shell().run(&["release"]).ok();
    let receiver = team.receiver("elsewhere");
    receiver.run(&["recall", "1"]).ok();
    receiver.save(&["Write it again"]);
    receiver.run(&["recall"]).ok().says("save --clear code");
    assert_eq!(receiver.save(&["--clear", "code"])["delivery"], "posted");
    receiver.save(&["Go on"]);
    receiver.run(&["recall"]).ok().never_says("still not here");
}

#[test]
fn changes_that_were_discarded_here_are_not_missing() {
    let (team, agent) = at_work("");
    agent.on("SessionEnd");
    team.sender.git(&["reset", "-q", "--hard"]);
    let second = Agent::new(&team.sender, "second").shell();
    second.run(&["recall", "1"]).ok().says("are not here");
    second.save(&["Another way"]);
    second.run(&["recall"]).ok().never_says("not here");
}

/// Starts a client that sends two events through shells of their own, saves, and runs `then`.
fn client(repo: &Sandbox, then: &str) -> Run {
    let agent = Agent::new(repo, "first");
    let top = repo.at(repo.top());
    top.write(
        "start.json",
        agent
            .payload("SessionStart", json!({"source": "startup"}))
            .to_string(),
    );
    top.write(
        "step.json",
        agent.payload("PostToolUse", json!({})).to_string(),
    );
    let script = format!(
        r#"for event in start step; do sh -c '"$0" hook claude; :' "$0" <../$event.json; done
        CLAUDE_CODE_SESSION_ID=first "$0" save 'Finish lex()' >/dev/null; {then}"#
    );
    repo.program("sh")
        .args(["-c", &script])
        .arg(repo.binary())
        .output()
        .unwrap()
        .into()
}

#[test]
fn a_killed_clients_successor_carries_on_at_once() {
    let team = Team::new(GitHub);
    let while_it_lives = client(
        &team.sender,
        r#""$0" --session second save --issue 1 'Too soon'; echo "exit $?"; kill -KILL $$"#,
    );
    assert_eq!(while_it_lives.says("exit 5").code, None);

    let successor = Agent::new(&team.sender, "third");
    successor.start("startup").tells("recall 1");
    assert_eq!(team.sender.json(&["list"])[0]["state"], "ended");
    assert_eq!(successor.shell().save(&["Test lex()"])["issue"], "1");
}

#[test]
fn a_person_resumes_what_a_killed_client_held() {
    let team = Team::new(GitHub);
    team.sender.start_work();
    client(&team.sender, "kill -KILL $$");
    let before = team.sender.tree_state();
    team.sender.run(&["resume", "1"]).ok().says("Finish lex()");
    assert_eq!(team.sender.tree_state(), before);
}
