//! Notes stay true over many saves: rules hold, drops hold, and each note has its own age.

use jiff::{Timestamp, ToSpan};
use rstest::rstest;
use serde_json::{Value, json};
use test_forge::{Fault, OWNER, On};

use crate::support::Backend::{self, GitHub, GitLab, Local};
use crate::support::{Agent, Rig, Sandbox, text};

/// Makes a local issue's newest checkpoint three days old.
fn backdate(repo: &Sandbox, saved: &Value) {
    let mut files = repo.files(format!(".git/ckpt-issue/issues/{}", text(saved, "issue")));
    files.retain(|file| !file.ends_with("issue.md"));
    let newest = files.into_iter().max().unwrap();
    let comment = std::fs::read_to_string(&newest).unwrap();
    let (before, after) = comment.split_once("**Time:** ").unwrap();
    let then = (Timestamp::now() - 73.hours()).strftime("%Y-%m-%dT%H:%M:%S+00:00");
    let rest = after.split_once('\n').unwrap().1;
    std::fs::write(newest, format!("{before}**Time:** {then}\n{rest}")).unwrap();
}

fn facts(numbers: std::ops::Range<usize>) -> String {
    let fact = |n| format!("- Fact {n}: the importer reads column {n} as text\n");
    format!("## Key context\n{}", numbers.map(fact).collect::<String>())
}

#[rstest]
fn thirty_saves_with_reversals_keep_every_rule_and_no_dropped_note(
    #[values(Local, GitHub)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let agent = Agent::new(&rig.repo, "a");
    let (mut rules, mut dropped) = (Vec::new(), Vec::new());
    let choice = |n: usize| format!("Store the rows in backend{n}x");
    for n in 0..30 {
        let mut flags = vec![format!("Step {n}"), "--from=-".to_owned()];
        if n % 10 == 0 {
            rules.push(format!("Never touch module{n}"));
            flags.push(format!("--rule={}", rules[n / 10]));
        }
        if n % 3 == 0 {
            flags.push(format!("--decision={}", choice(n)));
        }
        if n % 3 == 0 && n > 0 {
            dropped.push(choice(n - 3));
            flags.push(format!("--drop=BACKEND{}X", n - 3));
        }
        let args: Vec<_> = ["save"]
            .into_iter()
            .chain(flags.iter().map(String::as_str))
            .collect();
        agent
            .shell()
            .run_with_stdin(&args, facts(5 * n..5 * n + 5))
            .ok()
            .never_says("was dropped");

        let restore = agent
            .start("compact")
            .tells(&format!("- Step {n}\n"))
            .context;
        assert!(rules.iter().all(|rule| restore.contains(rule)), "{restore}");
        assert!(
            !dropped.iter().any(|note| restore.contains(note)),
            "{restore}"
        );
        assert!(
            n < 29 || restore.contains("Left out: "),
            "the notes never outgrew a restore"
        );
    }
    let log = agent.shell().json(&["log"]);
    let reversals = log
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .filter(|save| save["dropped"] != json!([]));
    let reversals: Vec<_> = reversals
        .map(|save| json!([save["dropped"], save["added"].as_array().unwrap().last()]))
        .collect();
    let expected = |n: usize| {
        let note = |n| json!({"section": "decisions", "text": choice(n)});
        json!([[note(3 * n - 3)], note(3 * n)])
    };
    assert_eq!(reversals, (1..10).map(expected).collect::<Vec<_>>());
    agent
        .shell()
        .run(&["log"])
        .ok()
        .says(&format!("- decisions: {}; + next: Step 3", choice(0)));
}

#[rstest]
#[case::markdown("### Rules\n- No new deps\n\n#### No longer true\n- redis\n")]
#[case::bold("**Rules**\n\nNo new deps\n\n**No longer true:**\n\n* Redis\n")]
#[case::yaml("rules: [No new deps]\nno_longer_true:\n  - redis\n")]
#[case::json(r#"{"rules": "No new deps", "drop": ["redis"]}"#)]
#[case::as_the_first_release_exported(
    r#"{"sections": [{"heading": "Rules", "body": "- No new deps"}], "drop": "redis"}"#
)]
fn rules_and_drops_come_in_every_form(#[case] notes: &str) {
    let repo = Sandbox::new();
    let saved = repo.save(&["a", "--decision", "Use Redis", "--decision", "Use JSON"]);
    repo.run_with_stdin(&["save", "--from", "-"], notes).ok();
    let checkpoint = repo.checkpoint(&saved);
    assert_eq!(
        json!([
            checkpoint["rules"],
            checkpoint["decisions"],
            checkpoint["other"]
        ]),
        json!([["No new deps"], ["Use JSON"], [{"heading": "Rules", "body": "- No new deps"}]])
    );
}

#[rstest]
fn words_that_name_nothing_or_too_much_lose_no_note(
    #[values(&[][..], &["--offline"][..])] flags: &[&str],
) {
    let rig = Rig::new(GitHub);
    let repo = &rig.repo;
    let saved = repo.save(&[
        "a",
        "--decision",
        "Redis for tokens",
        "--context",
        "Redis is slow",
    ]);
    repo.run(&[&["save", "b", "--drop", "redis", "--drop", "kafka"], flags].concat())
        .ok()
        .says("2 items have the words `redis`, so none was dropped")
        .says("  - Key context: Redis is slow\n  - Decisions: Redis for tokens")
        .says("no note or comment has the words `kafka`");
    let checkpoint = repo.checkpoint(&saved);
    assert_eq!(
        json!([
            checkpoint["next"],
            checkpoint["decisions"],
            checkpoint["context"]
        ]),
        json!([["b"], ["Redis for tokens"], ["Redis is slow"]])
    );
    repo.run(&["save", "--rule", " "])
        .exits(2)
        .says("--rule is empty");
    repo.run(&["save", "--drop", ""])
        .exits(2)
        .says("--drop is empty");
}

#[test]
fn a_drop_names_an_old_note_and_one_written_again_is_back() {
    let repo = Sandbox::new();
    let saved = repo.save(&["Set up Redis", "--decision", "Use Redis"]);
    repo.save(&[
        "Leave Redis",
        "--drop",
        "redis",
        "--decision",
        "Postgres, not Redis",
    ]);
    assert_eq!(
        repo.checkpoint(&saved)["decisions"],
        json!(["Postgres, not Redis"])
    );
    repo.save(&["--drop", "postgres", "--decision", "Use Redis"]);
    repo.save(&["Go on"]);
    assert_eq!(repo.checkpoint(&saved)["decisions"], json!(["Use Redis"]));
}

#[test]
fn a_drop_says_what_it_removed_and_spares_what_only_resembles_it() {
    let repo = Sandbox::new();
    let rule = "Never run a migration on production; use staging first";
    let saved = repo.save(&[
        "Run the migration on staging",
        "--rule",
        rule,
        "--context",
        "It returns None",
    ]);
    let drop = |step| {
        repo.run(&["save", step, "--drop", "migration on staging"])
            .ok()
    };
    drop("Write docs").says("dropped: Next steps: Run the migration on staging");
    drop("Ship")
        .says("in a row, so nothing was dropped")
        .says(rule);
    repo.run_with_stdin(
        &["save", "a", "--from", "-"],
        "## Rules\n- None\n## No longer true\n- None\n## Done\n- b",
    )
    .ok();
    let checkpoint = repo.checkpoint(&saved);
    assert_eq!(
        json!([checkpoint["rules"], checkpoint["context"]]),
        json!([[rule], ["It returns None"]])
    );
}

#[test]
fn a_constraint_goes_whole_and_never_in_silence() {
    let repo = Sandbox::new();
    let save = |notes: &str| {
        repo.run_with_stdin(&["save", "a", "--from", "-"], notes)
            .ok()
    };
    save("## Constraints\nKeep the public API of the\nexporter as it is.\n\n1. Ship by Friday");
    repo.save(&["--drop", "public API"]);
    repo.run(&["recall"])
        .ok()
        .says("Constraints:\n1. Ship by Friday\n");
    save("## Constraints\n- No new crates").says("dropped: Constraints: 1. Ship by Friday");
}

#[rstest]
fn a_drop_holds_through_a_race(
    #[values(GitHub, GitLab)] backend: Backend,
    #[values(false, true)] is_drop_last: bool,
) {
    let rig = Rig::new(backend);
    let project = rig.forge().project();
    let saved = rig.repo.save(&["a", "--decision", "Use Redis"]);
    // Each comment is made from the first checkpoint, as if neither writer had seen the other.
    let mut racers = [["--drop", "redis"], ["--context", "Written meanwhile"]].map(|flags| {
        rig.repo.save(&flags);
        let comment = project.comments(1).pop().unwrap();
        project.delete_comment(comment.id);
        comment.body
    });
    racers.rotate_left(usize::from(is_drop_last));
    for comment in &racers {
        project.add_comment(1, OWNER, comment);
    }
    for step in ["b", "c"] {
        let checkpoint = rig.repo.fresh_clone(step).checkpoint(&saved);
        assert_eq!(
            json!([checkpoint["decisions"], checkpoint["context"]]),
            json!([[], ["Written meanwhile"]])
        );
        rig.repo.save(&[step]);
    }
}

#[test]
fn a_queued_drop_is_delivered_and_survives_a_handover() {
    let rig = Rig::new(GitHub);
    let saved = rig
        .repo
        .save(&["a", "--decision", "Use Redis", "--rule", "Never push"]);
    rig.forge().inject(On::AddComment, Fault::Fail(503), 1);
    assert_eq!(rig.repo.save(&["--drop", "redis"])["delivery"], "queued");
    rig.repo.run(&["recall"]).ok().never_says("Redis");
    rig.repo.run(&["release"]).ok();
    let clone = rig.elsewhere();
    clone.save(&["b", "--issue", "1"]);
    clone
        .resume(&saved, &[])
        .ok()
        .says("Rules:\n- Never push")
        .never_says("Redis");
}

#[test]
fn constraints_rank_with_rules_and_can_be_dropped() {
    let repo = Sandbox::new();
    let notes = format!(
        "## Constraints\n- Keep API v3\n- Ship by Friday\n\n{}",
        facts(0..40)
    );
    repo.run_with_stdin(
        &[
            "save",
            "a",
            "--next",
            "b",
            "--rule",
            "Never push",
            "--from",
            "-",
        ],
        notes,
    )
    .ok();
    repo.save(&["--drop", "friday"]);
    repo.run(&["recall", "--budget", "10"])
        .ok()
        .says("- a\n\nLeft out: 1 of Next steps, 1 of Rules, 1 of Constraints, 40 of Key context");
    repo.run(&["recall", "--budget", "110"])
        .ok()
        .says("Rules:\n- Never push\n\nConstraints:\n- Keep API v3\n")
        .never_says("Friday")
        .never_says("Fact 1");
}

#[test]
fn each_line_has_its_own_age() {
    let repo = Sandbox::new();
    let saved = repo.save(&[
        "a",
        "--current",
        "old step",
        "--context",
        "old fact",
        "--rule",
        "old rule",
    ]);
    backdate(&repo, &saved);
    repo.save(&["--phase", "two", "--context", "new fact"]);
    repo.save(&["b"]);
    repo.run(&["recall"])
        .ok()
        .says("- Current: old step (3 days ago)\n- Phase: two\n")
        .says("- old fact (3 days ago)\n- new fact\n")
        .says("- old rule\n");
    let written = &repo.checkpoint(&saved)["written"];
    assert_eq!(written["progress"][0], written["context"][0]);
    assert!(written["context"][0].as_str() < written["context"][1].as_str());
}

#[test]
fn a_line_of_progress_is_cleared_by_its_flags_name() {
    let repo = Sandbox::new();
    let saved = repo.save(&["a", "--current", "old step", "--tdd-phase", "red"]);
    repo.save(&["--clear", "current"]);
    assert_eq!(repo.checkpoint(&saved)["progress"][0], "TDD: RED, cycle 1");
    repo.save(&["--clear", "tdd-phase"]);
    assert_eq!(repo.checkpoint(&saved)["progress"], json!([]));
}

#[test]
fn a_note_about_a_file_that_is_gone_is_marked() {
    let repo = Sandbox::new();
    for file in ["plan.md", "src/old.rs", "src/kept.rs"] {
        repo.write(file, "");
    }
    repo.save(&[
        "Write src/new.rs",
        "--read",
        "plan.md",
        "--context",
        "`src/old.rs:7` calls src/kept.rs.",
    ]);
    repo.save(&["--done", "Nothing yet"]);
    for file in ["plan.md", "src/old.rs"] {
        std::fs::remove_file(repo.path(file)).unwrap();
    }
    repo.run(&["recall"])
        .ok()
        .says("- Write src/new.rs\n")
        .says("- plan.md (plan.md is missing)\n")
        .says("calls src/kept.rs. (src/old.rs is missing)\n");
    assert_eq!(
        repo.json(&["recall"])["gone"],
        json!(["plan.md", "src/old.rs"])
    );
}

#[test]
fn a_save_says_when_the_notes_outgrow_a_restore() {
    let repo = Sandbox::new();
    let save = |notes| {
        repo.run_with_stdin(&["save", "a", "--rule", "Never push", "--from", "-"], notes)
            .ok()
    };
    save(facts(0..20)).never_says("no longer fit");
    save(facts(20..120))
        .says("the notes no longer fit a restore")
        .says("The oldest are:\n  - just now: Fact 0:");
}

#[test]
fn notes_that_only_this_clone_has_survive_an_edit_and_another_clones_save() {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    rig.repo
        .run_with_stdin(&["save", "a", "--from", "-"], facts(0..1_500))
        .ok();
    let context = || {
        rig.repo.json(&["recall", "1"])["checkpoint"]["context"]
            .as_array()
            .unwrap()
            .clone()
    };

    let comment = project.comments(1).pop().unwrap();
    assert!(!comment.body.contains("Fact 0:"));
    project.edit_comment_on_web(
        comment.id,
        &comment.body.replace("Fact 1499:", "Fact 1499;"),
    );
    let edited = context();
    assert_eq!(edited.len(), 1_500);
    assert!(edited[1_499].as_str().unwrap().starts_with("Fact 1499;"));

    rig.elsewhere().save(&[
        "--issue",
        "1",
        "--takeover",
        "--drop",
        "fact 1400",
        "--context",
        "New",
    ]);
    let expected = [&edited[..1_400], &edited[1_401..], &[json!("New")]].concat();
    assert_eq!(context(), expected);
    for reader in [&rig.repo, &rig.repo.fresh_clone("third")] {
        let newest = reader.json(&["log", "1"])[0].take();
        let texts = |key: &str| {
            Vec::from_iter(
                newest[key]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|note| note["text"].clone()),
            )
        };
        assert_eq!(
            [texts("added"), texts("dropped")],
            [[json!("New")], [edited[1_400].clone()]]
        );
    }
}

#[test]
fn a_shared_trace_is_not_carried_on_once_sharing_is_off() {
    let repo = Sandbox::new();
    repo.configure("share.transcript = true");
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Build the zebra importer");
    agent.on("PreCompact");
    agent.shell().save(&["a"]);
    agent.shell().run(&["recall", "--raw"]).ok().says("zebra");
    repo.configure("share.transcript = false");
    agent.shell().save(&["b"]);
    agent
        .shell()
        .run(&["recall", "--raw"])
        .ok()
        .never_says("zebra");
}
