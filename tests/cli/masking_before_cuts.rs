//! Text is masked before it is shortened, because the start of a secret no longer looks like one.

use rstest::rstest;

use crate::support::Backend::{self, GitHub, Local};
use crate::support::secret::{self, START, straddling, token};
use crate::support::{Agent, Rig, Sandbox};

/// How much of one request a hook reads.
const EXCERPT_BYTES: usize = 12 * 1024;

/// Saves, and looks for the secret in the output, the store and everything sent to the server.
#[track_caller]
fn assert_save_leaks_nothing(rig: &Rig, args: &[&str]) {
    let run = rig.repo.run(&[&["save"], args].concat()).ok();
    for exchange in rig.forge().requests() {
        secret::assert_not_in(&exchange.body);
    }
    secret::assert_not_stored(&rig.repo);
    run.never_says(START);
}

#[rstest]
#[case::open_box(format!("- [ ] {}\n", straddling(200)))]
#[case::ticked_box(format!("- [x] {}\n", straddling(200)))]
#[case::heading(format!("# {}\n\n- [ ] Go on\n", straddling(200)))]
#[case::front_matter(format!("---\ngoal: {}\n---\n", straddling(200 - "goal: ".len())))]
fn a_line_of_a_plan_is_masked_first(#[case] plan: String) {
    let rig = Rig::new(GitHub);
    rig.repo.write("PLAN.md", plan);
    assert_save_leaks_nothing(&rig, &["--plan", "PLAN.md"]);
}

#[rstest]
#[case::local(Local, "")]
#[case::queued(GitHub, "")]
#[case::kept_for_a_broken_config(Local, "timeout_seconds = soon")]
fn a_line_of_a_plan_is_masked_first_when_nothing_is_posted(
    #[case] backend: Backend,
    #[case] config: &str,
) {
    let repo = Rig::new(backend).repo;
    repo.write(".ckpt-issue.toml", config);
    repo.write("PLAN.md", format!("- [ ] {}\n", straddling(200)));
    repo.run(&["save", "--plan", "PLAN.md", "--offline"])
        .exits(if config.is_empty() { 0 } else { 2 });
    secret::assert_not_stored(&repo);
}

#[test]
fn a_variables_value_in_a_line_of_a_plan_is_masked_first() {
    let mut rig = Rig::new(GitHub);
    let value = secret::with_prefix("key_");
    rig.repo = rig.repo.with("DEPLOY_TOKEN", &value);
    rig.repo.write(
        "PLAN.md",
        format!("- [ ] {}\n", straddling(200).replace(&token(), &value)),
    );
    assert_save_leaks_nothing(&rig, &["--plan", "PLAN.md"]);
}

#[rstest]
#[case::title("--title", 240)]
#[case::title_from_the_next_step("--next", 72)]
#[case::title_from_the_summary("--summary", 72)]
#[case::summary("--summary", 4_000)]
#[case::next_step_as_printed("--next", 100)]
fn a_note_is_masked_first(#[case] flag: &str, #[case] cut: usize) {
    assert_save_leaks_nothing(&Rig::new(GitHub), &[flag, &straddling(cut)]);
}

#[cfg(unix)]
#[test]
fn a_branch_is_masked_first() {
    let rig = Rig::new(GitHub);
    // A file system takes no name as long as the cut, so the branch is in folders.
    let branch = format!("{0}/{0}/{1}", "x".repeat(192), token());
    rig.repo.git(&["checkout", "-qb", &branch]);
    assert_save_leaks_nothing(&rig, &["a"]);
}

#[test]
fn a_commit_subject_made_from_a_note_is_masked_first() {
    let rig = Rig::new(GitHub);
    rig.repo.write("README.md", "Changed");
    let done = straddling(72 - "Checkpoint: ".len());
    assert_save_leaks_nothing(&rig, &["--commit", "--done", &done]);
    secret::assert_not_in(&rig.repo.git(&["log", "--format=%B"]));
}

#[test]
fn a_commit_subject_made_from_a_path_is_masked_first() {
    let rig = Rig::new(GitHub);
    let path = straddling(72 - "Checkpoint: update ".len()).replace(' ', "/");
    rig.repo.write(&path, "");
    rig.repo.git(&["add", "."]);
    assert_save_leaks_nothing(&rig, &["a", "--commit"]);
    secret::assert_not_in(&rig.repo.git(&["log", "--format=%B"]));
}

#[rstest]
#[case::whole(format!("Use {}", token()))]
#[case::at_its_cut(straddling(100 - "1234567 ".len()))]
fn the_subject_of_a_commit_since_the_checkpoint_is_masked_first(#[case] subject: String) {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.shell().save(&["a"]);
    repo.commit("a.txt", &subject);
    for args in [&["recall"][..], &["recall", "--json"]] {
        agent
            .shell()
            .run(args)
            .ok()
            .never_says(START)
            .says("REDACTED");
    }
    agent.start("compact").never_tells(START);
}

#[rstest]
#[case::at_240(straddling(240))]
#[case::at_400(straddling(400))]
#[case::after_blanks(format!("Use{}{}", " ".repeat(EXCERPT_BYTES - "Use".len() - 12), token()))]
fn a_request_in_the_transcript_is_masked_first(#[case] request: String) {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Rotate the keys");
    agent.is_asked(&request);
    agent.compact().tells("Rotate the keys").never_tells(START);
    secret::assert_not_stored(&repo);
}

#[test]
fn an_unknown_key_of_the_config_that_a_hook_logs_is_masked_first() {
    let repo = Sandbox::new();
    repo.write(".ckpt-issue.toml", format!("'{}' = 1", straddling(80)));
    let answer = Agent::new(&repo, "a").compact();
    secret::assert_not_stored(&repo);
    secret::assert_not_in(&answer.notice);
}

#[test]
fn an_unknown_key_of_a_state_file_is_masked_first() {
    let rig = Rig::new(GitHub);
    rig.repo.write(
        "state.yaml",
        format!(
            "progress:\n  next: [a]\n{}: 1\n{}: 2\n",
            straddling(60),
            straddling(200)
        ),
    );
    assert_save_leaks_nothing(&rig, &["--from", "state.yaml"]);
}
