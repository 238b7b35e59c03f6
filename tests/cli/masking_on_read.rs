//! A secret that a person put on the tracker is neither printed nor posted again.

use rstest::rstest;
use test_forge::{OWNER, Project, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::secret::{self, straddling, token};
use crate::support::{Agent, Rig, Sandbox};

const COMMANDS: &[&str] = &[
    "recall",
    "recall --json",
    "recall --full",
    "recall --raw",
    "recall --format yaml",
    "recall --offline",
    "recall --offline --json",
    "list",
    "list --json",
    "log",
    "log --json",
    "status",
    "status --json",
    "save --done x --dry-run",
];
const EXPORTS: [&str; 3] = ["state.yaml", "state.json", "state.md"];

/// Reads and then saves the agent's issue in every way. Returns each output under its name.
fn outputs(repo: &Sandbox, agent: &Agent) -> Vec<(String, String)> {
    let run = |line: &str| {
        let args: Vec<_> = line.split(' ').collect();
        (line.to_owned(), agent.shell().run(&args).ok().to_string())
    };
    let mut outputs: Vec<_> = COMMANDS.iter().copied().map(run).collect();
    let restore = agent.start("compact").tells("Next steps");
    outputs.push(("the restore".into(), format!("{restore:?}")));
    let pointer = Agent::new(repo, "newcomer").start("startup");
    outputs.push(("a new session's hook".into(), format!("{pointer:?}")));
    outputs.push(run(&format!(
        "save --done x --export {}",
        EXPORTS.join(" --export ")
    )));
    outputs.extend(EXPORTS.map(|file| (file.to_owned(), repo.read(file))));
    outputs.extend(["recall --offline --raw", "status --offline"].map(run));
    outputs
}

#[track_caller]
fn assert_masked(outputs: &[(String, String)]) {
    let holding = |words: &str| -> Vec<_> {
        let found = outputs.iter().filter(|(_, output)| output.contains(words));
        found.map(|(name, _)| name).collect()
    };
    let leaks = holding(secret::START);
    assert!(leaks.is_empty(), "the secret is in {leaks:?}");
    assert!(
        !holding("REDACTED").is_empty(),
        "no output shows the text at all"
    );
}

fn comment(project: &Project, text: &str) {
    project.add_comment(1, TEAMMATE, text);
}

fn title(project: &Project, text: &str) {
    project.edit_issue(1, |issue| issue.title = text.to_owned());
}

fn first_paragraph(project: &Project, text: &str) {
    project.edit_body_on_web(1, &format!("{text}\n\n{}", project.issue(1).body));
}

fn edited_checkpoint(project: &Project, text: &str) {
    let checkpoint = &project.comments(1)[0];
    project.edit_comment_on_web(checkpoint.id, &checkpoint.body.replace("First-step", text));
}

fn written_checkpoint(project: &Project, text: &str) {
    let notes =
        format!("RESUME: ckpt-issue recall 1\n\n## Next steps\n- Go on\n\n## Risks\n{text}\n");
    project.add_comment(1, TEAMMATE, &notes);
}

fn other_title(project: &Project, text: &str) {
    let number = project.add_issue(TEAMMATE, text, "");
    for label in project.issue(1).labels {
        project.label(number, &label);
    }
}

#[rstest]
#[case::comment(comment, token())]
#[case::comment_at_its_cut(comment, straddling(2_000))]
#[case::title(title, token())]
#[case::title_at_its_cut(title, straddling(120))]
#[case::first_paragraph(first_paragraph, token())]
#[case::first_paragraph_at_its_cut(first_paragraph, straddling(400))]
#[case::edited_checkpoint(edited_checkpoint, token())]
#[case::edited_checkpoint_at_the_cut_of_log(edited_checkpoint, straddling(80))]
#[case::written_checkpoint(written_checkpoint, token())]
#[case::other_title(other_title, token())]
#[case::other_title_at_its_cut(other_title, straddling(120))]
fn a_secret_on_a_server_is_masked(
    #[case] write: fn(&Project, &str),
    #[case] text: String,
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let (project, agent) = (rig.forge().project(), Agent::new(&rig.repo, "a"));
    agent.shell().save(&["First-step", "--title", "Rotation"]);
    write(&project, &text);
    let earlier = project.comments(1).len();

    let mut outputs = outputs(&rig.repo, &agent);
    let posted = project.comments(1).remove(earlier);
    outputs.push(("the posted comment".into(), posted.body));
    assert_masked(&outputs);
}

#[rstest]
#[case::title(&token(), "Why.", "Go on")]
#[case::first_paragraph("Rotation", &token(), "Go on")]
#[case::checkpoint("Rotation", "Why.", &token())]
fn a_secret_in_a_local_issue_is_masked(
    #[case] title: &str,
    #[case] paragraph: &str,
    #[case] step: &str,
) {
    let repo = Sandbox::new();
    repo.write(
        ".git/ckpt-issue/issues/keys/issue.md",
        format!("# {title}\n\n{paragraph}\n"),
    );
    repo.write(
        ".git/ckpt-issue/issues/keys/notes.md",
        format!("RESUME: ckpt-issue recall keys\n\n## Next steps\n- {step}\n"),
    );
    let agent = Agent::new(&repo, "a");
    agent.shell().run(&["claim", "keys"]).ok();
    assert_masked(&outputs(&repo, &agent));
}

#[test]
fn the_projects_own_patterns_apply_to_a_comment() {
    let rig = Rig::new(GitHub);
    rig.repo
        .configure("redact.patterns = ['acme_[A-Za-z0-9]{36}']");
    rig.repo.save(&["a"]);
    comment(&rig.forge().project(), &secret::with_prefix("acme_"));
    rig.repo
        .run(&["recall"])
        .ok()
        .never_says(secret::START)
        .says("REDACTED");
}

#[test]
fn a_secret_is_not_copied_to_the_issue_that_replaces_a_closed_one() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    project.add_issue(
        OWNER,
        &format!("Revoke {}", token()),
        &format!("It is {}.", token()),
    );
    rig.repo.save(&["a", "--issue", "1"]);
    project.close(1);
    rig.repo.run(&["save", "b"]).exits(3);
    rig.repo.save(&["--new"]);
    let new = project.issue(2);
    secret::assert_not_in(&format!("{}\n{}", new.title, new.body));
}

#[test]
fn masking_does_not_rewrite_what_a_person_wrote() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    let (title, details) = (format!("Revoke {}", token()), format!("It is {}.", token()));
    project.add_issue(TEAMMATE, &title, &format!("A key leaked.\n\n{details}"));
    rig.repo
        .save(&["a", "--issue", "1", "--summary", "Rotate the key."]);
    let issue = project.issue(1);
    assert_eq!(issue.title, title);
    assert!(
        issue.body.contains("Rotate the key.") && issue.body.contains(&details),
        "{}",
        issue.body
    );
}
