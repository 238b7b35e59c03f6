//! The services' own habits, which no caller should have to know.

use rstest::rstest;
use rstest_reuse::apply;
use serde_json::json;
use test_forge::{GHOST, OWNER, STRANGER, TEAMMATE};

use super::fixture::{Fixture, PATIENT, create, draft};
use super::{each_loopback, each_server};
use crate::config::Config;
use crate::error::Kind;
use crate::model::{Account, IssueChange, Place, Query, Remote};
use crate::system::clock::Deadline;
use crate::system::parallel::each;
use crate::tracker::{Locator, Site};

#[apply(each_loopback)]
fn nulls_and_web_edits_read_as_plain_text(fixture: Fixture) {
    let (project, tracker) = (fixture.forge().project(), fixture.owner());
    let number = project.add_issue(GHOST, "Orphan", "");
    project.add_comment(number, GHOST, "");
    project.add_system_note(number, "changed the description");
    project.edit_comment_on_web(project.add_comment(number, STRANGER, "x"), "a\nb");

    let issue = tracker.issue(&number.into()).unwrap();
    assert_eq!(
        (issue.author, issue.body.as_str(), issue.comments),
        (None, "", 2)
    );
    let comments = tracker.comments(&issue.at.id, None).unwrap();
    let read: Vec<_> = comments
        .iter()
        .map(|c| (c.author.is_some(), &*c.body))
        .collect();
    assert_eq!(read, [(false, ""), (true, "a\nb")]);
}

#[apply(each_loopback)]
fn an_edit_does_not_bring_an_old_comment_past_the_cursor(fixture: Fixture) {
    let (forge, tracker) = (fixture.forge(), fixture.owner());
    let id = create(&*tracker, "Edited").at.id;
    let old = forge
        .project()
        .add_comment(id.number().unwrap(), OWNER, "old");
    forge.set_clock_offset(60);
    let new = tracker.add_comment(&id, "new").unwrap();
    forge.project().edit_comment_on_web(old, "edited");
    assert_eq!(tracker.comments(&id, Some(&new.cursor())).unwrap(), [new]);
}

#[apply(each_loopback)]
fn a_moved_issue_is_followed(fixture: Fixture) {
    let (forge, project) = (fixture.forge(), fixture.forge().project());
    for path in [project.path() + "-sibling", "elsewhere/other".to_owned()] {
        let (number, target) = (
            project.add_issue(OWNER, "Moving", ""),
            forge.add_project(&path),
        );
        target.add_issue(OWNER, "Already there", "");
        let moved = project.transfer(number, &target);

        let issue = fixture.owner().issue(&number.into()).unwrap();
        assert_eq!(
            issue.at.place,
            Place::Remote(Remote {
                project: path,
                ..fixture.remote()
            })
        );
        assert_eq!((issue.at.id, issue.open), (moved.into(), true));
    }
}

#[apply(each_server)]
fn a_probe_tells_the_service(fixture: Fixture) {
    let deadline = Deadline::after(PATIENT);
    let (locator, remote) = (
        Locator::new(&Config::default(), || None, false, deadline),
        fixture.remote(),
    );
    assert_eq!(
        locator.server(&Site::of(&remote.api)),
        Ok((remote.service, remote.api))
    );
}

#[test]
fn on_github_a_pull_request_or_a_deleted_issue_is_not_an_issue() {
    let fixture = Fixture::github();
    let (project, tracker) = (fixture.forge().project(), fixture.owner());
    let deleted = project.add_issue(OWNER, "Deleted", "");
    project.delete(deleted);
    for number in [deleted, project.add_pull_request(OWNER, "A change")] {
        assert_eq!(
            tracker.issue(&number.into()).unwrap_err().kind,
            Kind::NotAnIssue
        );
    }
    assert_eq!(tracker.issues(&Query::default()).unwrap(), []);
}

#[test]
fn on_github_a_jobs_token_knows_its_bot_and_teammates() {
    let fixture = Fixture::github();
    let tracker = fixture.with_token(&fixture.forge().read_only_installation_token());
    let can_write = |login| tracker.can_write(&Account::new(login)).unwrap();
    assert_eq!(tracker.me().unwrap(), Some(Account::new(test_forge::BOT)));
    assert_eq!([TEAMMATE, STRANGER].map(can_write), [true, false]);
}

#[test]
fn on_gitlab_no_body_runs_a_quick_action() {
    let fixture = Fixture::gitlab();
    let (tracker, text) = (fixture.owner(), "/close\nA person wrote:\r/lock\n/label ~x");
    let mut new = draft("Sly", &[]);
    new.body = text.to_owned();
    let issue = tracker.create_issue(&new).unwrap();
    let change = IssueChange {
        body: Some(format!("Summary\n\n{text}")),
        ..IssueChange::default()
    };
    tracker.update_issue(&issue, &change).unwrap();
    tracker.add_comment(&issue.at.id, text).unwrap();

    assert_eq!(fixture.forge().effects().quick_actions, [""; 0]);
    let body = tracker.issue(&issue.at.id).unwrap().body;
    assert_eq!(
        body,
        "Summary\n\n /close\nA person wrote:\n /lock\n /label ~x"
    );
}

#[rstest]
fn on_gitlab_hidden_notes_hide_no_comment(#[values(19, 250)] hidden: usize) {
    let fixture = Fixture::gitlab();
    let tracker = fixture.owner();
    let id = create(&*tracker, "Gappy").at.id;
    let added = ["a", "b", "c"].map(|body| {
        fixture
            .forge()
            .project()
            .add_hidden_notes(id.number().unwrap(), hidden);
        tracker.add_comment(&id, body).unwrap()
    });
    assert_eq!(
        tracker.comments(&id, Some(&added[0].cursor())).unwrap(),
        added
    );
}

#[test]
#[ignore = "needs Gitea"]
fn on_gitea_a_race_to_create_a_label_leaves_one() {
    let fixture = Fixture::gitea();
    each(0..8, |_| {
        fixture
            .owner()
            .create_issue(&draft("Racer", &["x"]))
            .unwrap()
    });
    let labels = fixture.real().call(OWNER, "GET", "/labels", &json!(null));
    assert_eq!(labels.as_array().unwrap().len(), 1);

    let query = Query {
        labels: vec!["x".to_owned()],
        ..Query::default()
    };
    assert_eq!(fixture.owner().issues(&query).unwrap().len(), 8);
    // A process that is killed in the race leaves its twin behind.
    fixture.real().call(
        OWNER,
        "POST",
        "/labels",
        &json!({ "name": "x", "color": "#000000" }),
    );
    assert_eq!(fixture.owner().issues(&query).unwrap().len(), 8);
}
