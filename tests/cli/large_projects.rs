//! No look-up grows with the size of the project.

use std::time::Duration;

use rstest::rstest;
use test_forge::{Fault, OWNER, On, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::Rig;

fn add_pull_requests(rig: &Rig, author: &str, count: usize) {
    let project = rig.forge().project();
    (0..count).for_each(|_| _ = project.add_pull_request(author, "Bump"));
}

/// Adds 100 open tracking issues of the owner's, each with a comment, all newer than any other.
fn add_tracking_issues(rig: &Rig) {
    let project = rig.forge().project();
    for _ in 0..100 {
        let number = project.add_issue(OWNER, "Other work", "");
        project.label(number, "ckpt-issue");
        project.add_comment(number, OWNER, "Noted");
    }
}

#[rstest]
#[case::listed(TEAMMATE, false, 0)]
#[case::not_listed_yet(OWNER, true, 0)]
#[case::buried_since(OWNER, false, 150)]
fn an_issue_whose_creation_got_no_reply_is_found_among_pull_requests(
    #[case] author: &str,
    #[case] lists_lag: bool,
    #[case] later: usize,
) {
    let rig = Rig::new(GitHub);
    let forge = rig.forge();
    add_pull_requests(&rig, author, 12_000);
    forge.lag_issue_lists(lists_lag);
    forge.inject(On::CreateIssue, Fault::DropReply, 1);
    assert_eq!(rig.repo.save(&["one"])["delivery"], "queued");
    add_pull_requests(&rig, author, later);

    let saved = rig.repo.save(&["two"]);

    assert_eq!((rig.issue_count(), rig.comments(&saved).len()), (1, 2));
    let requests = forge.requests();
    let mut pages = requests.iter().filter_map(|request| request.param("page"));
    assert!(
        pages.all(|page| page == "1") && requests.len() < 60,
        "{}",
        requests.len()
    );
}

#[test]
fn list_ends_however_many_pull_requests_the_account_has_open() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["Fix the lexer"]);
    add_pull_requests(&rig, OWNER, 12_000);
    let mark = rig.forge().mark();
    rig.repo.run(&["list"]).ok().says("Fix the lexer");
    assert!(rig.forge().requests_since(mark).len() < 15);
}

#[rstest]
fn a_first_save_takes_a_few_requests_among_100_tracking_issues(
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    add_tracking_issues(&rig);
    rig.forge().set_rate_limit(20, Duration::from_mins(1));
    assert_eq!(rig.repo.save(&["one"])["delivery"], "posted");
}

#[rstest]
fn a_quiet_issue_is_still_found_by_its_session_or_its_branch(
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let (repo, project) = (&rig.repo, rig.forge().project());
    repo.session("holder").save(&["held"]);
    repo.git(&["switch", "-qc", "opened-here"]);
    repo.session("opener").save(&["opened"]);
    repo.session("opener").run(&["release"]).ok();
    repo.git(&["switch", "-qc", "ticket"]);
    project.add_issue(TEAMMATE, "A ticket", "");
    repo.session("worker").save(&["--issue", "3", "worked"]);
    repo.session("worker").run(&["release"]).ok();
    rig.forge().set_clock_offset(120);
    for _ in 0..50 {
        project.label(project.add_issue(OWNER, "Other work", ""), "ckpt-issue");
    }

    assert_eq!(repo.session("next").save(&["by the journal"])["issue"], "3");
    let clone = rig.elsewhere();
    clone.git(&["switch", "-q", "opened-here"]);
    assert_eq!(clone.session("holder").save(&["by session"])["issue"], "1");
    assert_eq!(clone.session("another").save(&["by branch"])["issue"], "2");
}
