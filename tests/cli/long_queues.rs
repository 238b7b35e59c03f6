//! What it costs to deliver many queued saves, and what the page looks like afterwards.

use std::thread;
use std::time::Duration;

use rstest::rstest;
use test_forge::{Fault, On, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::Rig;

fn queue(rig: &Rig, steps: std::ops::Range<usize>) {
    for step in steps {
        rig.repo.save(&["--offline", &format!("Step {step}")]);
    }
}

fn open_ones(comments: &[String]) -> Vec<usize> {
    let is_open = |index: &usize| comments[*index].starts_with("RESUME: ");
    (0..comments.len()).filter(is_open).collect()
}

#[rstest]
fn each_further_save_costs_two_requests(#[values(GitHub, GitLab)] backend: Backend) {
    let [few, many] = [2, 22].map(|count| {
        let rig = Rig::new(backend);
        rig.repo.configure("timeout_seconds = 600");
        let first = rig.repo.save(&["Begin"]);
        queue(&rig, 0..count);
        let mark = rig.forge().mark();
        rig.repo.run(&["sync"]).ok();
        let comments = rig.comments(&first);
        assert_eq!(open_ones(&comments), [count]);
        assert!(comments[1].contains("<summary><b>Next:</b> Step 0</summary>"));
        rig.forge().requests_since(mark).len()
    });
    assert_eq!(many - few, 2 * 20);
}

#[test]
fn saves_for_an_issue_that_is_yet_to_be_opened_cost_the_same() {
    let [few, many] = [3, 13].map(|count| {
        let rig = Rig::new(GitHub);
        rig.repo.configure("timeout_seconds = 600");
        queue(&rig, 0..count);
        rig.repo.run(&["sync"]).ok();
        assert_eq!(rig.forge().project().comments(1).len(), count);
        rig.forge().requests().len()
    });
    assert_eq!(many - few, 2 * 10);
}

#[test]
fn the_last_checkpoint_is_open_though_a_repeat_of_it_was_queued() {
    let rig = Rig::new(GitHub);
    let first = rig.repo.save(&["Begin"]);
    rig.forge().project().add_comment(1, TEAMMATE, "Noted");
    queue(&rig, 0..2);
    queue(&rig, 1..2);
    rig.repo.run(&["sync"]).ok();
    let comments = rig.comments(&first);
    assert_eq!((comments.len(), open_ones(&comments)), (4, vec![3]));
}

#[test]
fn a_queued_summary_keeps_what_a_person_wrote_during_the_sync() {
    let rig = Rig::new(GitHub);
    rig.repo.configure("timeout_seconds = 600");
    rig.repo.save(&["Begin"]);
    queue(&rig, 0..1);
    rig.repo.save(&["--offline", "--summary", "A new goal."]);
    let project = rig.forge().project();
    rig.forge().inject(On::AddComment, Fault::DelayMs(3_000), 1);
    thread::scope(|scope| {
        let sync = scope.spawn(|| rig.repo.run(&["sync"]));
        while project.comments(1).len() < 2 && !sync.is_finished() {
            thread::sleep(Duration::from_millis(5));
        }
        project.edit_body_on_web(1, &format!("{}\n\nSee the log.", project.issue(1).body));
        sync.join().unwrap().ok();
    });
    let body = project.issue(1).body;
    assert!(
        body.contains("A new goal.") && body.contains("See the log."),
        "{body}"
    );
}

#[test]
fn a_sync_goes_on_past_the_timeout_while_it_delivers() {
    let rig = Rig::new(GitHub);
    let first = rig.repo.save(&["Begin"]);
    // This save fails in the first pass, and arrives in the second.
    let other = rig.repo.session("other");
    other.save(&["Begin elsewhere"]);
    other.save(&["--offline", "Go on elsewhere"]);
    queue(&rig, 0..30);
    rig.repo.configure("timeout_seconds = 10");
    // Two replies for each save make twelve seconds in all.
    rig.forge().set_delay(Duration::from_millis(200));
    rig.forge().inject(On::AddComment, Fault::Spam, 1);
    let synced = rig.repo.run(&["sync", "--json"]).ok().never_says("dropped");
    assert_eq!(synced.json()["delivered"].as_array().unwrap().len(), 31);
    assert_eq!(open_ones(&rig.comments(&first)), [30]);
}

#[test]
fn a_queue_that_fills_several_issues_arrives_whole() {
    let rig = Rig::new(GitHub);
    rig.repo.configure("timeout_seconds = 600");
    rig.forge().set_comment_cap(20);
    rig.repo.save(&["Begin"]);
    queue(&rig, 0..25);
    let synced = rig.repo.json(&["sync"]);
    assert_eq!(synced["delivered"].as_array().unwrap().len(), 25);
    rig.repo.run(&["recall"]).ok().says("Step 24");
}
