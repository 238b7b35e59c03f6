//! `search`: each note once, with what became of it, from trusted text alone.

use std::time::Duration;

use rstest::rstest;
use serde_json::Value;
use test_forge::{OWNER, READER, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab, Local};
use crate::support::{Rig, Sandbox, secret, text};

/// Returns the hits as sorted lines.
#[track_caller]
fn search(repo: &Sandbox, query: &[&str]) -> Vec<String> {
    let line = |hit: &Value| {
        let marks = ["dropped", "replaced"].map(|mark| {
            if hit[mark] == true {
                format!(" ({mark})")
            } else {
                String::new()
            }
        });
        format!(
            "{}: {}{}",
            text(hit, "section"),
            text(hit, "text"),
            marks.concat()
        )
    };
    let mut lines: Vec<_> = repo
        .json(&[&["search"], query].concat())
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines
}

#[rstest]
fn each_note_is_found_once_with_what_became_of_it(
    #[values(Local, GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let repo = &rig.repo;
    let first = repo.save(&[
        "Try Redis",
        "--title",
        "Tokens",
        "--decision",
        "Redis: expiry is free",
        "--context",
        "Redis is down",
    ]);
    repo.save(&["Write tests", "--failed", "A unique index: it deadlocks"]);
    repo.save(&[
        "--drop",
        "Redis is down",
        "--rule",
        "Ask @ops before\nflushing Vec<Redis>",
    ]);
    repo.run(&["complete", "--done", "All"]).ok();
    repo.save(&["--new", "--summary", "Move the queue off REDIS."]);

    let expected = [
        "context: Redis is down (dropped)",
        "decisions: Redis: expiry is free",
        "next: Try Redis (replaced)",
        "rules: Ask @ops before\nflushing Vec<Redis>",
        "summary: Move the queue off REDIS.",
    ];
    assert_eq!(search(&rig.elsewhere(), &["redis"]), expected);
    assert_eq!(search(repo, &["vec<redis>", "@ops"]), [expected[3]]);
    let hit = &repo.json(&["search", "free expiry"])[0];
    assert_eq!(
        (&hit["issue"], &hit["checkpoint"]),
        (&first["issue"], &first["checkpoint"])
    );
    let date = &text(hit, "time")[..10];
    let row = format!(
        "{}\t{date}\tdecisions\tcurrent\tRedis: expiry is free\n",
        text(&first, "issue")
    );
    assert_eq!(repo.run(&["search", "expiry"]).ok().stdout, row);
    repo.run(&["search", "postgres"])
        .ok()
        .says("no note matches");
    repo.run(&["search", " "]).exits(2);
}

#[test]
fn a_note_that_is_written_again_is_back() {
    let repo = Sandbox::new();
    for flags in [
        ["--context", "缓存 Ünï is cold"],
        ["--drop", "is cold"],
        ["--context", "缓存 Ünï is cold"],
    ] {
        repo.save(&flags);
    }
    for query in ["缓存", "üNÏ"] {
        assert_eq!(search(&repo, &[query]), ["context: 缓存 Ünï is cold"]);
    }
}

#[test]
fn a_path_or_a_commit_finds_the_reasons_behind_it() {
    let repo = Sandbox::new();
    repo.commit("src/lexer.rs", "Add the lexer");
    repo.save(&["--context", "Before any of it"]);
    repo.write("src/lexer.rs", "changed");
    repo.save(&["--decision", "One pass: the input is a stream"]);
    repo.git(&["commit", "-qam", "Lex in one pass"]);
    let commit = repo.git(&["rev-parse", "HEAD"]);
    repo.save(&["--done", "Streaming works"]);
    repo.write("parser.rs", "begun");
    repo.save(&["--failed", "Recursion: it overflows"]);
    repo.git(&["add", "."]);
    repo.git(&["commit", "-qm", "Add the parser"]);
    repo.save(&["--context", "After it"]);
    repo.save(&[
        "--new",
        "--context",
        "Another task, on top of those commits",
    ]);

    let of_lexer = [
        "decisions: One pass: the input is a stream",
        "done: Streaming works",
    ];
    for hash in [&commit[..], &commit[..7]] {
        let found = search(&repo, &[hash]);
        assert!(
            of_lexer
                .iter()
                .all(|line| found.contains(&line.to_string())),
            "{found:?}"
        );
        assert!(
            !found.concat().contains("Recursion") && !found.concat().contains("Another"),
            "{found:?}"
        );
    }
    assert_eq!(
        search(&repo, &["parser.rs"]),
        ["context: After it", "failed: Recursion: it overflows"]
    );
    assert_eq!(
        search(&repo.at("src"), &["lexer.rs"]),
        search(&repo, &["src/lexer.rs"])
    );
    assert!(search(&repo, &["src/lexer.rs"]).contains(&of_lexer[0].to_owned()));
}

#[test]
fn a_file_in_a_new_folder_has_reasons_too() {
    let repo = Sandbox::new();
    repo.write("src/auth/token.rs", "new");
    repo.save(&["--decision", "Opaque values: nothing to parse"]);
    assert_eq!(
        search(&repo, &["src/auth/token.rs"]),
        ["decisions: Opaque values: nothing to parse"]
    );
}

#[test]
fn only_trusted_text_is_searched_and_no_secret_is_found() {
    let rig = Rig::new(GitHub);
    let (saved, project) = (rig.repo.save(&["Go on"]), rig.forge().project());
    project.add_comment(
        1,
        READER,
        &rig.comments(&saved)[0].replace("Go on", "Use Mongo"),
    );
    project.add_comment(1, READER, "Use Mongo");
    project.add_comment(
        1,
        TEAMMATE,
        &format!("Use Postgres, with {}", secret::token()),
    );
    assert_eq!(
        search(&rig.repo, &["use"]),
        ["comment: Use Postgres, with REDACTED"]
    );
    assert_eq!(search(&rig.repo, &[secret::START]), [""; 0]);
}

#[test]
fn another_confidential_issue_is_left_out() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    project.make_confidential(project.add_issue(OWNER, "Breach", ""));
    rig.repo.save(&["--issue", "1", "Rotate the leaked key"]);
    assert_eq!(
        search(&rig.repo, &["leaked"]),
        ["next: Rotate the leaked key"]
    );
    for flags in [&[][..], &["--offline"]] {
        let run = rig
            .repo
            .session("other")
            .run(&[&["search", "leaked"], flags].concat());
        run.ok()
            .says("left out 1 confidential issue")
            .never_says("Rotate");
    }
}

#[test]
fn offline_it_searches_the_journal_and_the_outbox_and_says_so() {
    let rig = Rig::new(GitHub);
    rig.elsewhere()
        .save(&["--context", "Redis, never seen here"]);
    rig.repo.save(&["--context", "Redis, posted"]);
    rig.repo.save(&["--context", "Redis, queued", "--offline"]);
    assert_eq!(
        search(&rig.repo, &["redis", "--offline"]),
        ["context: Redis, posted", "context: Redis, queued"]
    );
    rig.repo
        .run(&["search", "redis", "--offline"])
        .ok()
        .says("only this clone's journal was searched");
}

#[test]
fn a_search_takes_one_request_an_issue_and_stops_at_the_rate_limit() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.save(&["--context", "Redis"]);
    let (project, comment) = (rig.forge().project(), &rig.comments(&saved)[0]);
    for number in 2..=150 {
        project.label(project.add_issue(OWNER, "Task", ""), "ckpt-issue");
        project.add_comment(
            number,
            OWNER,
            &comment.replace("Redis", &format!("Redis {number}")),
        );
    }
    let mark = rig.forge().mark();
    assert_eq!(search(&rig.repo, &["redis"]).len(), 150);
    assert_eq!(rig.forge().requests_since(mark).len(), 150 + 4);

    rig.forge().set_rate_limit(40, Duration::from_secs(3600));
    let mark = rig.forge().mark();
    rig.repo
        .run(&["search", "redis"])
        .ok()
        .says("issues, only this clone's journal was searched")
        .says("rate limit");
    assert!(rig.forge().requests_since(mark).len() <= 4 + 64);
}
