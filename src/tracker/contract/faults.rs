//! What a failure is called, what is tried again, and what a call costs.

use std::time::Duration;

use rstest::rstest;
use rstest_reuse::apply;
use test_forge::{ALWAYS, Fault, Forge, OWNER, On, STRANGER, TEAMMATE};

use super::each_loopback;
use super::fixture::{Fixture, create, draft};
use crate::error::Kind;
use crate::model::{Account, IssueChange, NewIssue};

/// Long enough that requests sent together overlap on a busy machine.
const DELAY: Duration = Duration::from_millis(400);

fn round_trips(forge: &Forge, work: impl FnOnce()) -> usize {
    forge.set_delay(DELAY);
    let mark = forge.mark();
    work();
    forge.set_delay(Duration::ZERO);
    forge.round_trips_since(mark)
}

#[apply(each_loopback)]
fn a_write_is_sent_once_and_its_error_admits_what_may_have_happened(fixture: Fixture) {
    let (forge, tracker) = (fixture.forge(), fixture.owner());
    let id = create(&*tracker, "Faulty").at.id;
    for (fault, kind) in [
        (Fault::FailAfter(502), Kind::Server),
        (Fault::DropReply, Kind::Server),
        (
            Fault::Html(200, "<h1>Sign in</h1>".to_owned()),
            Kind::Server,
        ),
        (
            Fault::Html(403, "<h1>Blocked</h1>".to_owned()),
            Kind::Rejected,
        ),
        (Fault::Spam, Kind::Rejected),
        (Fault::Throttle(1), Kind::RateLimited),
    ] {
        forge.inject(On::AddComment, fault, 1);
        let mark = forge.mark();
        assert_eq!(tracker.add_comment(&id, "x").unwrap_err().kind, kind);
        assert_eq!(forge.requests_since(mark).len(), 1);
    }
    assert_eq!(tracker.comments(&id, None).unwrap().len(), 2);
}

#[apply(each_loopback)]
fn a_read_is_tried_twice(fixture: Fixture) {
    let (forge, tracker) = (fixture.forge(), fixture.owner());
    for fault in [Fault::Fail(503), Fault::DropReply, Fault::Throttle(1)] {
        forge.inject(On::Reads, fault, 1);
        assert_eq!(tracker.project().unwrap().path, forge.project().path());
    }
    forge.inject(On::Reads, Fault::Fail(503), ALWAYS);
    let mark = forge.mark();
    assert_eq!(tracker.project().unwrap_err().kind, Kind::Server);
    assert_eq!(forge.requests_since(mark).len(), 2);
}

#[apply(each_loopback)]
fn a_silent_server_is_a_timeout_and_a_stopped_one_is_unreachable(fixture: Fixture) {
    let (forge, id) = (fixture.forge(), create(&*fixture.owner(), "Slow").at.id);
    forge.inject(On::Any, Fault::Hang, ALWAYS);
    let hurried = fixture.open(
        &fixture.remote(),
        &forge.token(OWNER),
        Duration::from_secs(1),
    );
    assert_eq!(
        hurried.add_comment(&id, "x").unwrap_err().kind,
        Kind::Timeout
    );

    forge.stop();
    assert_eq!(
        fixture.owner().add_comment(&id, "x").unwrap_err().kind,
        Kind::Unreachable
    );
}

#[apply(each_loopback)]
fn a_rate_limit_binds_later_processes_with_that_token(fixture: Fixture) {
    let forge = fixture.forge();
    forge.inject(On::Any, Fault::RateLimit(600), 1);
    for _process in 0..2 {
        assert_eq!(
            fixture.owner().project().unwrap_err().kind,
            Kind::RateLimited
        );
    }
    assert_eq!(forge.requests().len(), 1);
    assert!(fixture.acting_as(TEAMMATE).project().is_ok());
}

#[apply(each_loopback)]
fn accounts_and_permissions_are_asked_for_once(fixture: Fixture) {
    let ask = |login| {
        let tracker = fixture.acting_as(login);
        let can_write = |login| tracker.can_write(&Account::new(login)).unwrap();
        (
            tracker.me().unwrap(),
            can_write(TEAMMATE),
            can_write(STRANGER),
        )
    };
    let first = ask(OWNER);
    let mark = fixture.forge().mark();
    assert_eq!(ask(OWNER), first);
    assert_eq!(fixture.forge().requests_since(mark).len(), 0);
    assert_eq!(ask(TEAMMATE).0, Some(Account::new(TEAMMATE)));
}

#[apply(each_loopback)]
fn a_write_is_one_round_trip(fixture: Fixture) {
    let (forge, me) = (fixture.forge(), fixture.owner().me().unwrap());
    let (tracker, mut issue) = (fixture.owner(), None);
    let new = NewIssue {
        assignee: me.clone(),
        ..draft("Quick", &["a"])
    };
    assert_eq!(
        round_trips(forge, || issue = tracker.create_issue(&new).ok()),
        1
    );

    let change = IssueChange {
        close: true,
        add_labels: vec!["b".to_owned()],
        remove_labels: new.labels,
        unassign: me,
        ..IssueChange::default()
    };
    let update = || tracker.update_issue(&issue.unwrap(), &change).unwrap();
    assert_eq!(round_trips(forge, update), 1);
}

#[apply(each_loopback)]
fn a_long_thread_is_two_round_trips_and_its_tail_one(fixture: Fixture) {
    let (forge, tracker) = (fixture.forge(), fixture.owner());
    let number = forge.project().add_issue(OWNER, "Long", "");
    for n in 0..2000 {
        forge.set_clock_offset(n - 2000);
        forge.project().add_comment(number, OWNER, &n.to_string());
    }
    let (id, mut all, mut tail) = (number.into(), Vec::new(), Vec::new());
    assert_eq!(
        round_trips(forge, || all = tracker.comments(&id, None).unwrap()),
        2
    );
    assert!(
        all.iter()
            .map(|comment| comment.body.parse())
            .eq((0..2000).map(Ok))
    );

    let cursor = all[1995].cursor();
    assert_eq!(
        round_trips(forge, || tail =
            tracker.comments(&id, Some(&cursor)).unwrap()),
        1
    );
    assert_eq!(tail, all[1995..]);
}
