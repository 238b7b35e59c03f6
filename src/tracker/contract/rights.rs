//! Who may do what, and what a refusal is called, on every server.

use rstest::rstest;
use rstest_reuse::apply;
use test_forge::{OWNER, READER, STRANGER, TEAMMATE};

use super::each_server;
use super::fixture::{Fixture, create, draft};
use crate::error::Kind;
use crate::model::{Account, IssueChange, NewIssue, Place, Remote};
use crate::tracker::{Tracker, Visibility};

/// `team` and `own` are parts of writers' names, which a search would match.
fn writers(tracker: &dyn Tracker, among: &[&'static str]) -> Vec<&'static str> {
    let logins = among.iter().copied().chain([STRANGER, "team", "own"]);
    let can_write = |login: &&str| tracker.can_write(&Account::new(login)).unwrap();
    logins.filter(can_write).collect()
}

#[apply(each_server)]
fn a_writer_learns_exactly_who_writes(fixture: Fixture) {
    fixture.make_public();
    for asker in [OWNER, TEAMMATE] {
        let found = writers(&*fixture.acting_as(asker), &[OWNER, TEAMMATE, READER]);
        assert_eq!(found, [OWNER, TEAMMATE], "asked by {asker}");
    }
}

#[apply(each_server)]
fn any_reader_hears_teammates_and_no_stranger(fixture: Fixture) {
    fixture.make_public();
    let new = NewIssue {
        assignee: Some(Account::new(TEAMMATE)),
        ..draft("Held", &[])
    };
    let id = fixture.owner().create_issue(&new).unwrap().at.id;
    fixture
        .acting_as(STRANGER)
        .add_comment(&id, "Trust me")
        .unwrap();

    for asker in [
        fixture.acting_as(READER),
        fixture.acting_as(STRANGER),
        fixture.with_token(""),
    ] {
        assert_eq!(writers(&*asker, &[OWNER, TEAMMATE]), [OWNER, TEAMMATE]);
    }
}

#[apply(each_server)]
fn without_rights_labels_and_assignees_are_dropped_quietly(fixture: Fixture) {
    fixture.make_public();
    let (tracker, me) = (fixture.acting_as(STRANGER), Some(Account::new(STRANGER)));
    let new = NewIssue {
        assignee: me.clone(),
        ..draft("Mine", &["ckpt-issue"])
    };
    let change = IssueChange {
        add_labels: new.labels.clone(),
        assign: me,
        ..IssueChange::default()
    };
    let others = create(&*fixture.owner(), "The owner's");

    for issue in [tracker.create_issue(&new).unwrap(), others.clone()] {
        tracker.update_issue(&issue, &change).unwrap();
        let issue = tracker.issue(&issue.at.id).unwrap();
        assert_eq!((issue.labels, issue.assignees), (vec![], vec![]));
    }
    let close = IssueChange {
        close: true,
        ..IssueChange::default()
    };
    assert_eq!(
        tracker.update_issue(&others, &close).unwrap_err().kind,
        Kind::Token
    );
}

#[apply(each_server)]
fn with_no_token_a_public_project_reads_and_nothing_writes(fixture: Fixture) {
    let id = create(&*fixture.owner(), "Open").at.id;
    let tracker = fixture.with_token("");
    assert_eq!(tracker.issue(&id).unwrap_err().kind, Kind::Token);

    fixture.make_public();
    assert_eq!(tracker.project().unwrap().visibility, Visibility::Public);
    assert_eq!(tracker.issue(&id).unwrap().title, "Open");
    assert_eq!(tracker.issue(&9.into()).unwrap_err().kind, Kind::NotFound);
    assert_eq!(tracker.me().unwrap(), None);
    assert_eq!(tracker.add_comment(&id, "x").unwrap_err().kind, Kind::Token);
}

#[apply(each_server)]
fn the_last_number_is_that_of_the_newest_issue(fixture: Fixture) {
    let tracker = fixture.owner();
    assert_eq!(tracker.last_number().unwrap(), 0);
    for title in ["First", "Second"] {
        create(&*tracker, title);
    }
    assert_eq!(tracker.last_number().unwrap(), 2);
}

#[apply(each_server)]
fn the_right_to_write_is_checked_without_writing(fixture: Fixture) {
    let check = |tracker: &dyn Tracker| tracker.check_writable().map_err(|error| error.kind);
    assert_eq!(check(&*fixture.owner()), Ok(()));
    assert_eq!(check(&*fixture.acting_as(READER)), Ok(()));
    assert_eq!(check(&*fixture.read_only()), Err(Kind::Token));
    assert_eq!(fixture.owner().last_number().unwrap(), 0);

    fixture.archive();
    assert_eq!(check(&*fixture.owner()), Err(Kind::Closed));
}

#[apply(each_server)]
fn a_wrong_token_is_blamed(fixture: Fixture) {
    let error = fixture.with_token(&"0".repeat(40)).me().unwrap_err();
    assert_eq!(error.kind, Kind::Token);
    assert!(error.message.contains("refused the token"), "{error}");
}

#[apply(each_server)]
fn a_hidden_project_is_blamed_and_not_its_issue(fixture: Fixture) {
    let id = create(&*fixture.owner(), "Private").at.id;
    let error = fixture.acting_as(STRANGER).issue(&id).unwrap_err();
    assert_eq!(error.kind, Kind::NotFound);
    assert!(error.message.starts_with("project "), "{error}");
}

#[apply(each_server)]
fn a_locked_issue_is_closed_to_outsiders(fixture: Fixture) {
    fixture.make_public();
    let (id, tracker) = (
        create(&*fixture.owner(), "Heated").at.id,
        fixture.acting_as(STRANGER),
    );
    fixture.lock(&id);
    assert!(tracker.issue(&id).unwrap().locked);
    assert_eq!(
        tracker.add_comment(&id, "x").unwrap_err().kind,
        Kind::Closed
    );
}

#[apply(each_server)]
fn an_archived_project_reads_and_is_closed_to_writes(fixture: Fixture) {
    let tracker = fixture.owner();
    let id = create(&*tracker, "Old").at.id;
    fixture.archive();
    assert_eq!(tracker.issue(&id).unwrap().title, "Old");
    assert_eq!(
        tracker.add_comment(&id, "x").unwrap_err().kind,
        Kind::Closed
    );
    assert_eq!(
        tracker.create_issue(&draft("x", &["y"])).unwrap_err().kind,
        Kind::Closed
    );
}

#[apply(each_server)]
fn a_project_without_issues_is_closed(fixture: Fixture) {
    fixture.turn_issues_off();
    assert_eq!(
        fixture.owner().check_writable().unwrap_err().kind,
        Kind::Closed
    );
    let error = fixture
        .owner()
        .create_issue(&draft("x", &["y"]))
        .unwrap_err();
    assert_eq!(error.kind, Kind::Closed);
}

#[apply(each_server)]
fn a_renamed_project_is_followed(fixture: Fixture) {
    let (tracker, old) = (fixture.owner(), fixture.remote());
    let id = create(&*tracker, "Kept").at.id;
    let project = fixture.rename();

    assert_eq!(tracker.project().unwrap().path, project);
    let place = tracker.issue(&id).unwrap().at.place;
    assert_eq!(place, Place::Remote(Remote { project, ..old }));
    // A write to the old name arrives whole or is refused. It never passes as a read.
    let outcome = tracker.add_comment(&id, "x").map_err(|error| error.kind);
    let stored = tracker.comments(&id, None).unwrap().pop();
    assert_eq!(outcome, stored.ok_or(Kind::NotFound));
}
