//! What the trait promises of issues and comments, on every backend.

use jiff::ToSpan;
use rstest::rstest;
use rstest_reuse::apply;
use test_forge::{OWNER, TEAMMATE};

use super::each_backend;
use super::fixture::{Fixture, create, draft};
use crate::error::Kind;
use crate::model::{Account, IssueChange, NewIssue, Query};
use crate::tracker::Visibility;
use crate::tracker::http::PAGE_SIZE;

const AWKWARD: &str = "café 次 ✓ & a=b+c %20 \"x\"\n\n```\n{{x}} --> \\n\n```\n\n### End";

#[apply(each_backend)]
fn an_issue_comes_back_as_it_was_created(fixture: Fixture) {
    let (tracker, me) = (fixture.owner(), Account::new(OWNER));
    let new = NewIssue {
        body: AWKWARD.to_owned(),
        assignee: Some(me.clone()),
        ..draft("Fix: the 次 parser & more", &["ckpt-issue"])
    };
    let created = tracker.create_issue(&new).unwrap();

    let issue = fixture.owner().issue(&created.at.id).unwrap();
    assert_eq!(issue, created);
    assert_eq!(
        (issue.title, issue.body, issue.labels),
        (new.title, new.body, new.labels)
    );
    assert_eq!((issue.open, issue.locked), (true, false));
    assert_eq!(issue.assignees, std::slice::from_ref(&me));
    assert_eq!(issue.author, Some(me));
    assert_eq!(tracker.me().unwrap(), issue.author);
    assert_eq!(tracker.project().unwrap().visibility, Visibility::Private);
}

#[apply(each_backend)]
fn an_unknown_issue_is_not_found(fixture: Fixture) {
    let (tracker, id) = (fixture.owner(), 999.into());
    assert_eq!(tracker.issue(&id).unwrap_err().kind, Kind::NotFound);
    assert_eq!(
        tracker.comments(&id, None).unwrap_err().kind,
        Kind::NotFound
    );
    assert_eq!(
        tracker.add_comment(&id, "x").unwrap_err().kind,
        Kind::NotFound
    );
}

#[apply(each_backend)]
fn an_update_changes_what_it_names_and_nothing_else(fixture: Fixture) {
    let new = NewIssue {
        body: "Before".to_owned(),
        assignee: Some(Account::new(TEAMMATE)),
        ..draft("Title", &["bug", "in progress"])
    };
    let id = fixture.owner().create_issue(&new).unwrap().at.id;
    let update = |change: IssueChange| {
        let tracker = fixture.owner();
        tracker
            .update_issue(&tracker.issue(&id).unwrap(), &change)
            .unwrap();
        let mut issue = tracker.issue(&id).unwrap();
        issue.labels.sort();
        let assignees: Vec<_> = issue.assignees.iter().map(Account::as_str).collect();
        let (title, body, open) = (&issue.title, &issue.body, issue.open);
        format!("{title} {body} {open} {:?} {assignees:?}", issue.labels)
    };

    let handed_over = update(IssueChange {
        body: Some("After".to_owned()),
        add_labels: vec!["new".to_owned()],
        remove_labels: vec!["in progress".to_owned(), "never set".to_owned()],
        assign: Some(Account::new(OWNER)),
        unassign: Some(Account::new(TEAMMATE)),
        ..IssueChange::default()
    });
    assert_eq!(handed_over, r#"Title After true ["bug", "new"] ["owner"]"#);
    assert_eq!(update(IssueChange::default()), handed_over);

    let closed = update(IssueChange {
        title: Some("Done".to_owned()),
        close: true,
        unassign: Some(Account::new(OWNER)),
        ..IssueChange::default()
    });
    assert_eq!(closed, r#"Done After false ["bug", "new"] []"#);
}

#[apply(each_backend)]
fn comments_come_back_whole_and_in_order(fixture: Fixture) {
    let tracker = fixture.owner();
    let id = create(&*tracker, "Long").at.id;
    // More than a page, so a backend that skips paging fails.
    let bodies: Vec<_> = (0..=PAGE_SIZE).map(|n| format!("{n}: {AWKWARD}")).collect();
    let add = |body: &String| tracker.add_comment(&id, body).unwrap();
    let added: Vec<_> = bodies.iter().map(add).collect();

    assert_eq!(tracker.comments(&id, None).unwrap(), added);
    assert!(added.iter().map(|comment| &comment.body).eq(&bodies));
    assert_eq!(added[0].author, Some(Account::new(OWNER)));
    for from in [0, 50, PAGE_SIZE] {
        let cursor = added[from].cursor();
        assert_eq!(tracker.comments(&id, Some(&cursor)).unwrap(), added[from..]);
    }
}

#[apply(each_backend)]
fn the_largest_comment_fits(fixture: Fixture) {
    let (tracker, body) = (fixture.owner(), "x".repeat(65_536));
    let id = create(&*tracker, "Large").at.id;
    tracker.add_comment(&id, &body).unwrap();
    assert_eq!(tracker.comments(&id, None).unwrap()[0].body, body);
}

#[apply(each_backend)]
fn an_edited_comment_keeps_its_place(fixture: Fixture) {
    let tracker = fixture.owner();
    let id = create(&*tracker, "Folded").at.id;
    let [mut first, last] = ["a", "b"].map(|body| tracker.add_comment(&id, body).unwrap());
    first.body = "<details>\n\nOther words\n\n</details>".to_owned();
    tracker.edit_comment(&id, &first.id, &first.body).unwrap();
    assert_eq!(
        tracker.comments(&id, Some(&last.cursor())).unwrap(),
        std::slice::from_ref(&last)
    );
    assert_eq!(tracker.comments(&id, None).unwrap(), [first, last]);
}

#[apply(each_backend)]
fn a_cursor_outlives_its_comment(fixture: Fixture) {
    let tracker = fixture.owner();
    let id = create(&*tracker, "Edited").at.id;
    let [first, gone, last] = ["a", "b", "c"].map(|body| tracker.add_comment(&id, body).unwrap());
    tracker.delete_comment(&id, &gone.id).unwrap();
    tracker.delete_comment(&id, &gone.id).unwrap();

    let all = tracker.comments(&id, None).unwrap();
    assert_eq!(all, [first, last]);
    assert_eq!(
        tracker.comments(&id, Some(&gone.cursor())).unwrap(),
        all[1..]
    );
}

#[apply(each_backend)]
fn a_list_obeys_each_filter(fixture: Fixture) {
    let (owner, teammate) = (fixture.owner(), fixture.acting_as(TEAMMATE));
    let first = owner.create_issue(&draft("a", &["x", "y"])).unwrap();
    teammate.create_issue(&draft("b", &["x"])).unwrap();
    let close = IssueChange {
        close: true,
        ..IssueChange::default()
    };
    owner.update_issue(&create(&*owner, "c"), &close).unwrap();
    let titles = |narrow: &dyn Fn(&mut Query)| -> String {
        let mut query = Query::default();
        narrow(&mut query);
        let issues = owner.issues(&query).unwrap();
        issues.into_iter().map(|issue| issue.title).collect()
    };

    assert_eq!(titles(&|_| ()), "ba");
    assert_eq!(titles(&|q| q.include_closed = true), "cba");
    assert_eq!(titles(&|q| q.labels = vec!["x".into()]), "ba");
    assert_eq!(titles(&|q| q.labels = vec!["x".into(), "y".into()]), "a");
    assert_eq!(titles(&|q| q.labels = vec!["unknown".into()]), "");
    assert_eq!(titles(&|q| q.author = Some(Account::new(TEAMMATE))), "b");
    assert_eq!(titles(&|q| q.created_since = Some(first.created)), "ba");
    assert_eq!(
        titles(&|q| q.created_since = Some(first.created + 1.hour())),
        ""
    );
    assert_eq!(titles(&|q| q.limit = Some(1)), "b");
}

#[apply(each_backend)]
fn a_list_runs_past_its_first_page(fixture: Fixture) {
    let tracker = fixture.owner();
    let add = |n: usize| {
        tracker
            .create_issue(&draft(&n.to_string(), &["x"]))
            .unwrap()
            .at
    };
    let created: Vec<_> = (0..=PAGE_SIZE).map(add).collect();

    let query = Query {
        labels: vec!["x".to_owned()],
        ..Query::default()
    };
    let listed = tracker
        .issues(&query)
        .unwrap()
        .into_iter()
        .map(|issue| issue.at);
    assert_eq!(listed.rev().collect::<Vec<_>>(), created);
}
