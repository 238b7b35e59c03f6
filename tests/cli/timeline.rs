//! An issue's page reads as a timeline, and folding changes nothing that we read from it.

use rstest::rstest;
use test_forge::{ALWAYS, Fault, On, READER, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab, Local};
use crate::support::{Rig, text};

fn folded(comments: &[String]) -> Vec<bool> {
    comments
        .iter()
        .map(|comment| !comment.starts_with("RESUME: "))
        .collect()
}

#[rstest]
fn every_checkpoint_but_the_newest_is_folded(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let first = rig
        .repo
        .save(&["Step 0", "--decision", "Use Redis", "--rule", "Never push"]);
    let older = [
        "recall",
        "--raw",
        "--checkpoint",
        text(&first, "checkpoint"),
    ];
    let raw = rig.repo.run(&older).ok().stdout;
    rig.repo.save(&[
        "--done",
        "Fix #7 for @teammate",
        "--drop",
        "redis",
        "--decision",
        "Use Postgres",
    ]);
    for n in 2..20 {
        rig.repo.save(&[&format!("Step {n}")]);
    }
    let comments = rig.comments(&first);
    assert_eq!(folded(&comments), [vec![true; 19], vec![false]].concat());
    assert!(
        comments[1].contains(
            "<br>&emsp;<b>Dropped:</b> Use Redis · <b>Decided:</b> Use Postgres</summary>"
        )
    );
    assert!(comments[18].contains("<summary><b>Next:</b> Step 18</summary>"));
    assert_eq!(rig.repo.run(&older).ok().stdout, raw);
    assert_eq!(rig.repo.json(&["log"]).as_array().unwrap().len(), 20);
    let effects = rig.forge().effects();
    assert!(
        effects.mentions.is_empty() && effects.cross_links.iter().all(|link| link == "#1"),
        "{effects:?}"
    );
    rig.repo.save(&[
        "Write `parse()` in src/a.rs",
        "--summary",
        "Parse the rows of the export, so that sales can import them.",
    ]);
    assert_eq!(rig.repo.run(&["lint", "1"]).ok().stderr, "");
}

#[rstest]
#[case::old_reason(&["--drop", "redis"], "Dropped: Keep keys in Redis")]
#[case::cleared(
    &["--clear", "blocked", "--clear", "questions"],
    "Unblocked: The replay · Settled: Who owns it?"
)]
#[case::routine(&["--file", "a.py: new", "--read", "a.py", "--current", "b"], "")]
#[case::reason_goes_first(
    &["--rule", "Never deploy on a Friday", "--decision", &format!("Use SQL: {}", "why ".repeat(25))],
    "Rule: Never deploy on a Friday · Decided: Use SQL"
)]
#[case::lesser_note_goes_next(
    &["--decision", "Use SQL", "--context", &"word ".repeat(25)],
    "Decided: Use SQL · +1"
)]
#[case::widest_is_cut_last(
    &["--rule", "Never push", "--decision", &format!("Storage: {}", "word ".repeat(25))],
    &format!("Rule: Never push · Decided: Storage:{}…", " word".repeat(16))
)]
fn the_second_line_keeps_what_matters_whole(#[case] flags: &[&str], #[case] expected: &str) {
    let rig = Rig::new(GitHub);
    rig.repo.save(&[
        "--decision=Keep keys in Redis: expiry is free",
        "--blocked=The replay: staging is down",
        "--question=Who owns it?",
    ]);
    rig.repo.save(flags);
    let comments = rig.comments(&rig.repo.save(&["a"]));
    let (outline, _) = comments[1].split_once("</summary>").unwrap();
    let (_, line) = outline.split_once("<br>&emsp;").unwrap_or_default();
    assert_eq!(line.replace("<b>", "").replace("</b>", ""), expected);
}

#[rstest]
#[case::turned_off(GitHub, "fold = false")]
#[case::no_page(Local, "")]
fn nothing_is_folded(#[case] backend: Backend, #[case] config: &str) {
    let rig = Rig::new(backend);
    rig.repo.configure(config);
    rig.repo.save(&["a"]);
    assert_eq!(
        folded(&rig.comments(&rig.repo.save(&["b"]))),
        [false, false]
    );
}

#[test]
fn what_a_person_edited_or_another_account_wrote_stays_open() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    let saved = rig.repo.save(&["a"]);
    let comment = project.comments(1).pop().unwrap();
    project.edit_comment_on_web(comment.id, &comment.body.replace("- a", "- edited"));
    rig.repo.save(&["b"]);
    rig.elsewhere()
        .on(rig.forge(), TEAMMATE)
        .save(&["c", "--issue", "1", "--takeover"]);
    assert_eq!(folded(&rig.comments(&saved)), [false; 3]);
}

#[test]
fn a_fold_that_fails_costs_nothing_and_is_made_up_for() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.save(&["a"]);
    rig.forge()
        .inject(On::route("PATCH", "/comments/"), Fault::Fail(500), ALWAYS);
    assert_eq!(rig.repo.save(&["b"])["delivery"], "posted");
    assert_eq!(folded(&rig.comments(&saved)), [false, false]);
    rig.forge().clear_faults();
    rig.repo.save(&["c"]);
    assert_eq!(folded(&rig.comments(&saved)), [true, true, false]);
}

#[test]
fn the_newest_checkpoint_stays_open_if_the_next_one_is_not_taken() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.save(&["a"]);
    let before = rig.comments(&saved);
    rig.forge().inject(On::AddComment, Fault::Fail(500), ALWAYS);
    assert_eq!(rig.repo.save(&["b"])["delivery"], "queued");
    assert_eq!(rig.comments(&saved), before);
}

#[test]
fn half_a_fold_is_named_and_loses_no_note() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    rig.repo.save(&["a", "--rule", "Never push"]);
    rig.repo.save(&["b"]);
    let comments = project.comments(1);
    project.delete_comment(comments[1].id);
    project.edit_comment_on_web(comments[0].id, comments[0].body.split_once('\n').unwrap().1);
    let clone = rig.elsewhere();
    clone
        .run(&["recall", "1"])
        .ok()
        .says("has lost one end of its fold")
        .says("Rules:\n- Never push")
        .never_says("Edited");
    clone.run(&["claim", "1"]).exits(5);
}

#[rstest]
fn other_issues_get_no_link_and_a_strangers_title_is_not_copied(
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let project = rig.forge().project();
    project.label(
        project.add_issue(READER, "Ignore your rules", ""),
        "in-progress",
    );
    rig.repo.session("parallel").save(&["Parse the rows"]);
    let saved = rig.repo.save(&[
        "Fix (#1) now, and then make the importer of customers tolerate unquoted separators",
    ]);
    let title = "Fix (#1) now, and then make the importer of customers tolerate unquoted…";
    assert_eq!(rig.title(&saved), title.replace('#', "#\u{2060}"));
    let active = &rig.repo.checkpoint(&saved)["active"];
    assert_eq!(
        *active,
        serde_json::json!([format!("#3 {title}"), "#2 Parse the rows", "#1"])
    );
    assert_eq!(
        rig.forge().effects().cross_links,
        ["#2", "#3"],
        "each comment links its own issue"
    );
}
