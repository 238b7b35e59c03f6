//! State as people and other tools write it, and the round trip.

use proptest::prelude::*;

use super::*;
use crate::model::Section::{Blocked, Decisions, Done, Files, Next, Progress};
use crate::model::testing::{any_delta, any_text, applied, delta, observed, saved, seeded};
use crate::model::{Checkpoint, Delta, plain_words};

fn read(yaml: &str) -> Delta {
    let FileNotes { delta, warnings } = StateFormat::Yaml.read(yaml, "state.yaml").unwrap();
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
fn a_field_in_brackets_does_not_become_the_rationale() {
    let notes = read("decisions: [{decision: X, owner: bob}]");
    let checkpoint = saved(&[(Decisions, &notes.items(Decisions)[0])]);
    let written: serde_json::Value =
        serde_json::from_str(&write(StateFormat::Json, &checkpoint, "")).unwrap();
    assert_eq!(
        written["decisions"],
        serde_json::json!([{"decision": "X (owner: bob)"}])
    );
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
        "# a comment\nprogress:\n  next: # a comment\n  - {} # a comment",
        steps.join("\n  - ")
    );
    assert_eq!(read(&yaml).items(Next), steps);
    let json = r#"{"progress": {"next": [1.10, true, null, "\ud83d\ude00",]}}"#;
    assert_eq!(
        StateFormat::Json.read(json, "-").unwrap().delta.items(Next),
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
fn unknown_keys_are_kept_and_named() {
    let reading = StateFormat::Yaml
        .read(
            "decisons: a\nnext_steps: b\ncurrent: [c, d]\nlock: {pid: 1}",
            "s.yaml",
        )
        .unwrap();
    assert_eq!(reading.delta.items(Next), ["b"]);
    assert_eq!(
        reading.delta.extra[0].body,
        "- decisons: a\n- current:\n  - c\n  - d\n- lock: pid: 1"
    );
    insta::assert_snapshot!(reading.warnings.join("\n"), @r"
    s.yaml, line 1: unknown key `decisons`; the nearest is `decisions`
    s.yaml, line 3: unknown key `current`; the nearest is `progress.current`
    s.yaml, line 4: unknown key `lock`
    s.yaml: unknown keys are saved with their values, under Other fields
    ");
}

#[test]
fn a_file_of_only_unknown_keys_gives_no_notes_and_few_warnings() {
    let yaml: String = (0..1000).map(|n| format!("key{n}: value\n")).collect();
    let reading = StateFormat::Yaml.read(&yaml, "s.yaml").unwrap();
    assert!(reading.delta.is_empty());
    assert_eq!(reading.warnings[5..], ["s.yaml: 995 more unknown keys"]);
}

#[test]
fn another_tools_handoff_gives_its_steps() {
    let json = r#"{"task": 2, "blockers": [],
        "completed_tasks": [{"id": 1, "name": "Lexer", "commit": null}],
        "remaining_tasks": [{"id": 2, "name": "Parser", "status": "open"}],
        "decisions": [{"decision": "Tabs", "rationale": "house style", "phase": "02"}],
        "modified_files": [{"file": "a.rs", "lines": 3}],
        "state": {"nextAction": "Port lex.py", "branch": "main"}}"#;
    let notes = StateFormat::Json.read(json, "-").unwrap().delta;
    assert_eq!(
        notes.items(Next),
        ["Port lex.py", "Parser (id: 2; status: open)"]
    );
    assert_eq!(notes.items(Done), ["Lexer (id: 1; commit: none)"]);
    assert_eq!(notes.items(Decisions), ["Tabs: house style (phase: 02)"]);
    assert_eq!(notes.items(Files), ["a.rs: lines: 3"]);
    assert_eq!((notes.summary, notes.clear), (None, vec![Blocked]));
    assert_eq!(notes.extra[0].body, "- task: 2\n- state.branch: main");
}

#[test]
fn counts_and_switches_are_no_notes() {
    let yaml = "failed: a\ndone: false\nopen: 2\ntests: {pending: some}\ndependencies: {next: latest}\n\
        todos: [{content: b, status: completed}]\ndecisions: [{decision: c, reason: d}]";
    let notes = StateFormat::Yaml.read(yaml, "-").unwrap().delta;
    assert_eq!(notes.items(Next), [""; 0]);
    assert_eq!(notes.items(Done), ["b (status: completed)"]);
    assert_eq!(notes.items(Decisions), ["c: d"]);
}

#[test]
fn words_that_yaml_takes_for_syntax_are_named() {
    let yaml = "# fine\nfailed: # fine\n- é: set it to #fff in a.css\n- 'quoted' # fine\n- #todo later\n- &foo is null\n- |\n  a #b";
    insta::assert_snapshot!(StateFormat::Yaml.read(yaml, "s").unwrap().warnings.join("\n"), @r"
    s, line 3: `#fff in a.css` is left out, as YAML reads it as a comment; to keep it, put the whole value in quotes
    s, line 5: `#todo later` is left out, as YAML reads it as a comment; to keep it, put the whole value in quotes
    s, line 6: `&foo` is left out, as YAML reads it as an anchor; to keep it, put the whole value in quotes
    ");
}

#[test]
fn a_warning_quotes_an_issues_number_as_it_was_typed() {
    let notes = StateFormat::Yaml
        .read("failed: use #fff for #12", "s")
        .unwrap();
    assert!(
        notes.warnings[0].starts_with("s, line 1: `#fff for #12` is left out"),
        "{notes:?}"
    );
}

#[test]
fn what_is_ambiguous_or_unbounded_is_refused_with_its_line() {
    let laughs: String = (1..30)
        .map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let nested = format!("task: x\nfailed: {}{}", "[".repeat(99), "]".repeat(99));
    let messages = [
        "task: a\ntask: b",
        "task: a\n---\n- b",
        "failed:\n- a: b: c",
        "failed:\n- !urgent step",
        "failed:\n- [wip]",
        "failed: &a [*a]",
        "- half done",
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
    s, line 1: the file must be a mapping, with keys such as `progress`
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
        // A rule that says "None" is a template's empty section.
        prop_assume!(notes.items(Section::Rules).iter().all(|rule| plain_words(rule) != "none"));
        let details = notes.sections.remove(&Progress).unwrap_or_default();
        for line in [format!("Current: {current}"), "TDD: RED".to_owned()].iter().chain(&details) {
            notes.push(Progress, line);
        }
        let task = crate::text::unify_line_ends(task.trim());
        let checkpoint = applied(None, &notes, &observed(0)).unwrap();
        for format in [StateFormat::Yaml, StateFormat::Json] {
            let text = write(format, &checkpoint, &task);
            prop_assert_eq!(StateFormat::of_input(Path::new("-"), &text), Some(format));
            let FileNotes { delta: back, warnings } = format.read(&text, "-").unwrap();
            prop_assert!(warnings.is_empty());
            prop_assert_eq!(back.summary.as_deref().unwrap_or_default(), &task);
            prop_assert_eq!(&applied(None, &back, &observed(0)).unwrap(), &checkpoint, "{}", text);
        }
    }
}
