//! State as people and other tools write it, and the round trip.

use proptest::prelude::*;

use super::*;
use crate::model::Checkpoint;
use crate::model::Section::{Blocked, Decisions, Done, Files, Next, Progress};
use crate::model::testing::{any_delta, any_text, applied, delta, observed, saved, seeded};

fn read(yaml: &str) -> Delta {
    let (delta, warnings) = StateFormat::Yaml.read(yaml, "state.yaml").unwrap();
    assert_eq!(warnings, [""; 0]);
    delta
}

fn write(format: StateFormat, checkpoint: &Checkpoint, task: &str) -> String {
    format.write(&State {
        checkpoint,
        task,
        project: "api",
    })
}

#[test]
fn state_is_written_under_the_shared_keys() {
    let checkpoint = saved(&[
        (Done, "no"),
        (Next, "Fix #42\n\n- then ship"),
        (Progress, "Current: rotation"),
        (Files, "api/auth.py (created): login: and logout"),
        (Decisions, "Redis"),
    ]);
    insta::assert_snapshot!(write(StateFormat::Yaml, &checkpoint, "Build it."), @r#"
    created: "2026-12-25T09:00:00+01:00"
    session_id: auth-service
    project: api
    task: Build it.
    progress:
      completed:
        - "no"
      current: rotation
      next:
        - |-
          Fix #42

          - then ship
      details:
        - "Steps completed: 1"
        - "Elapsed: 0 h 0 min"
    files_modified:
      - path: api/auth.py
        action: created
        summary: "login: and logout"
    decisions:
      - decision: Redis
    "#);
}

#[test]
fn text_that_a_reader_or_a_terminal_could_mistake_is_quoted() {
    let written = |text: &str| emit::yaml(&serde_json::json!({ "task": text }));
    for text in [
        "no",
        "On",
        "y",
        "1:30",
        "1.10",
        "0o7",
        "1_000",
        "2026-01-02",
        "~",
        "=",
        "<<",
    ] {
        assert_eq!(written(text), format!("task: \"{text}\"\n"));
    }
    assert_eq!(written("a\u{202e}\nb"), "task: \"a\\u202e\\nb\"\n");
    let long = ["word"; 100].join(" ");
    assert_eq!(written(&long), format!("task: {long}\n"));
}

#[test]
fn steps_stay_as_typed() {
    let steps = [
        "no",
        "1.10",
        "0x1F",
        "null",
        "2026-01-02",
        "fix: the parser",
        "close #42 now",
        "#7 first",
        "check:",
    ];
    let yaml = format!(
        "progress:\n  next:\n  - {} # a comment",
        steps.join("\n  - ")
    );
    assert_eq!(read(&yaml).items(Next), steps);
    let json = r#"{"progress": {"next": [1.10, true, null, "\ud83d\ude00",]}}"#;
    assert_eq!(
        StateFormat::Json.read(json, "-").unwrap().0.items(Next),
        ["1.10", "true", "😀"]
    );
}

#[test]
fn loose_shapes_read_like_the_strict_one() {
    let yaml = "---\nfilesModified:\n- &a {path: a.rs, action: Modified}\n- {<<: *a, path: b.rs}\n\
        - {path: c.rs, action: renamed, summary: was d.rs}\n\
        decisions: {decision: Redis, rationale: expiry}\nblocked: []\nfailed:\n\
        progress:\n  completed: one\n  next:\n  - ship:\n    - tag\n---\n";
    let expected = delta(&[
        (Files, "a.rs (edited)"),
        (Files, "b.rs (edited)"),
        (Files, "c.rs: renamed; was d.rs"),
        (Decisions, "Redis: expiry"),
        (Done, "one"),
        (Next, "ship:\n- tag"),
    ]);
    assert_eq!(
        read(yaml),
        Delta {
            clear: vec![Blocked],
            ..expected
        }
    );
}

#[test]
fn unknown_keys_warn_with_the_nearest() {
    let (_, warnings) = StateFormat::Yaml
        .read("decisons: a\nnext_steps: b", "s.yaml")
        .unwrap();
    insta::assert_snapshot!(warnings.join("\n"), @r"
    s.yaml, line 1: unknown key `decisons` is left out; the nearest is `decisions`
    s.yaml, line 2: unknown key `next_steps` is left out; the nearest is `progress.next`
    ");
}

#[test]
fn what_is_ambiguous_or_unbounded_is_refused_with_its_line() {
    let laughs: String = (1..30)
        .map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let nested = format!("task: x\nfailed: {}{}", "[".repeat(99), "]".repeat(99));
    let messages = [
        "task: a\ntask: b",
        "task: a\n---\ntask: b",
        "failed:\n- a: b: c",
        "failed:\n- !urgent step",
        "failed:\n- [wip]",
        "failed: &a [*a]",
        "progress: half done",
        "sections:\n- {heading: Next steps, body: x}",
        &format!("k0: &a0 lol\n{laughs}"),
        &nested,
    ]
    .map(|yaml| StateFormat::Yaml.read(yaml, "s").unwrap_err().message);
    insta::assert_snapshot!(messages.join("\n"), @r"
    s, line 2: `task` is given a second time
    s, line 3: a second document starts here
    s, line 2: mapping values are not allowed in this context
    s, line 2: YAML reads a leading `!` as a tag
    s, line 2: a list stands where text is expected
    s, line 1: an alias refers to itself
    s, line 1: `progress` must be a mapping, with keys such as `current`
    s, line 2: a section needs a heading that is not one of the comment's own
    s, line 11: aliases expand to more than 4 MiB
    s, line 2: it nests more than 32 levels deep
    ");
    for (format, unit) in [
        (StateFormat::Json, "["),
        (StateFormat::Json, "{\"a\":"),
        (StateFormat::Yaml, "- "),
    ] {
        assert_eq!(
            format.read(&unit.repeat(100_000), "s").unwrap_err().kind,
            Kind::Usage
        );
    }
}

#[test]
fn text_with_no_extension_is_told_by_its_start() {
    for (text, format) in [
        (
            "# state\n---\nprogress:\n  next: a",
            Some(StateFormat::Yaml),
        ),
        (" {\n\"task\": \"a\"}", Some(StateFormat::Json)),
        ("### Next steps\ntask: a", None),
        ("{{x}} is broken", None),
        ("Note: plain words", None),
    ] {
        assert_eq!(
            StateFormat::of_input(Path::new("-"), text),
            format,
            "{text}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_round_trip_loses_nothing(mut notes in any_delta(2), current in any_text(), task in any_text()) {
        let details = notes.sections.remove(&Progress).unwrap_or_default();
        for line in [format!("Current: {current}"), "TDD: RED".to_owned()].iter().chain(&details) {
            notes.push(Progress, line);
        }
        let task = crate::text::unify_line_ends(task.trim());
        let checkpoint = applied(None, &notes, &observed(0)).unwrap();
        for format in [StateFormat::Yaml, StateFormat::Json] {
            let text = write(format, &checkpoint, &task);
            prop_assert_eq!(StateFormat::of_input(Path::new("-"), &text), Some(format));
            let (back, warnings) = format.read(&text, "-").unwrap();
            prop_assert!(warnings.is_empty());
            prop_assert_eq!(back.summary.as_deref().unwrap_or_default(), &task);
            prop_assert_eq!(&applied(None, &back, &observed(0)).unwrap(), &checkpoint, "{}", text);
        }
    }
}
