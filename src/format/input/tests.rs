//! Markdown as people write it.

use proptest::prelude::*;
use rstest::rstest;

use super::*;
use crate::format::Templates;
use crate::format::state::StateFormat;
use crate::model::Delta;
use crate::model::Section::{Blocked, Context, Decisions, Done, Files, Next, Progress};
use crate::model::testing::{any_delta, any_text, applied, marker, observed, seeded};

fn read(markdown: &str) -> Delta {
    read_markdown(markdown, "n.md").delta
}

fn warnings(markdown: &str) -> String {
    read_markdown(markdown, "n.md").warnings.join("\n")
}

fn own(delta: &Delta) -> Vec<(&str, &str)> {
    delta
        .extra
        .iter()
        .map(|extra| (&*extra.heading, &*extra.body))
        .collect()
}

#[rstest]
#[case::bold("**Done:**\n- a\n**Next steps:**\n- b\n- c")]
#[case::colon_after_bold("**Done**:\n- a\n🚀 **Next steps**:\n1. b\n2. c")]
#[case::plain("Done:\n- a\nNext steps:\n- b\n- c")]
#[case::no_colon("DONE\n- a\n\nNEXT STEPS\nb\n\nc")]
#[case::numbered("## 1. Done\n- a\n## 2. Next steps\n- b\n- c")]
#[case::underlined("Done\n====\na\n---\nNext steps\n---\n- b\n- c")]
#[case::indented("    ## Done\n    - a\n\n    ## Next steps\n    - b\n    - c\n")]
#[case::indented_after_a_quote("## Done\n    - a\n    ## Next steps\n    - b\n    - c\n    ")]
#[case::indented_items("## Done\n\t- a\n## Next steps\n    - b\n    - c")]
#[case::fenced("```\n## Done\n- a\n## Next steps\n- b\n- c\n```\n")]
#[case::coloured("\u{1b}[1m## Done\u{1b}[0m\n- a\n## Next steps\n- b\n- c")]
#[case::fenced_as_markdown("```markdown\n## Done\n- a\n## Next steps\n- b\n- c\n```")]
#[case::their_names("## Completed work\n- a\n## Recommended next steps (in order)\n- b\n- c")]
#[case::what_remains_comes_last("## Remaining work\n- c\n## Done\n- a\n## Next Actions\n- b")]
#[case::tags(
    "<completed_work>\n- a\n</completed_work>\n<next_action>b</next_action>\n<todo>\nc\n</todo>"
)]
#[case::fields("Done: a\n**Next:** b\n- Next step: c")]
#[case::nested_list("- Done:\n  - a\n- Next steps:\n  - b\n  - c")]
#[case::label_after_heading("## Done\n- a\nNext steps:\n- b\n- c")]
#[case::in_the_heading("## Done: a\n## Next: b\n## Next: c")]
fn each_form_gives_the_same_notes(#[case] markdown: &str) {
    let mut expected = Delta::default();
    for (section, item) in [(Done, "a"), (Next, "b"), (Next, "c")] {
        expected.push(section, item);
    }
    assert_eq!(read(markdown), expected);
}

#[test]
fn subheadings_lead_their_items() {
    let notes = read(
        "## Next Steps (in order)\n### Backend\n- a\n### Docs\n\n**Done:**\n- b\n## Blocked\nNone\n## Decisions\n## Risks\nc",
    );
    assert_eq!(notes.items(Next), ["Backend: a", "Docs"]);
    assert_eq!(notes.items(Done), ["b"]);
    assert_eq!(notes.clear, [Blocked]);
    assert_eq!(own(&notes), [("Risks", "c")]);
}

#[test]
fn a_checkbox_stays_in_front_of_the_subheading() {
    let notes = read("## Next steps\n### API\n- [ ] fix a.py\n- [link](b.md)");
    assert_eq!(
        notes.items(Next),
        ["[ ] API: fix a.py", "API: [link](b.md)"]
    );
}

#[test]
fn a_long_subheading_is_not_copied_to_every_item() {
    let label = "word ".repeat(50);
    let notes = read(&format!(
        "## Decisions\n### {label}\n{}",
        "- a\n".repeat(20)
    ));
    assert_eq!(notes.items(Decisions)[..2], [label.trim(), "a"]);
}

#[test]
fn what_is_too_much_for_a_heading_becomes_text() {
    let long = "word ".repeat(300);
    let notes = read(&format!(
        "## {long}\nx\n{}## Last\nz",
        "## Part\ny\n".repeat(999)
    ));
    assert_eq!(own(&notes)[0], ("Other", &*format!("{}:\nx", long.trim())));
    assert_eq!(own(&notes)[999..], [("Part", "y\n\nLast:\nz")]);
}

#[test]
fn text_that_names_no_section_stays_where_it_is() {
    let notes = read(
        "Branch: cut from main\n\n## Goal\nShip it\n\n## Key context\n[docs]: https://h.example\n\n\
         ```\n### Next steps\n```\n\n> quoted\n\n<b>bold</b>\n## Next steps\n### Remaining decisions\nPick one\nFiles:\n- a.rs\n\
         ## Next.js upgrade\nFailed: 3\nNext: old news\n## Completed next steps\nx",
    );
    let context = [
        "Branch: cut from main",
        "[docs]: https://h.example",
        "```\n### Next steps\n```",
        "> quoted",
        "<b>bold</b>",
    ];
    assert_eq!(notes.items(Context), context);
    assert_eq!(notes.summary.as_deref(), Some("Ship it"));
    assert_eq!(
        notes.items(Next),
        [
            "Remaining decisions:\nPick one\nFiles:",
            "Remaining decisions: a.rs"
        ]
    );
    assert_eq!(
        own(&notes),
        [
            ("Next.js upgrade", "Failed: 3\nNext: old news"),
            ("Completed next steps", "x")
        ]
    );
}

#[rstest]
#[case::quoted_output("The build printed:\n\n```\nNext steps:\n  cd app\n```")]
#[case::item_of_ours(
    "## Key context\n- Next: the App Router is used\n## Progress\n- Remaining: 3 files"
)]
#[case::front_matter("---\nnext: /docs/page2\n---\nText")]
#[case::other_meanings(
    "## Next steps we rejected\na\n## Why the next step failed\nb\n## No next steps\nc"
)]
#[case::loose_fields("Goal: get test 3 green\nRule: 5 fired\nTODO: comments are stale")]
fn what_only_looks_like_steps_gives_none(#[case] markdown: &str) {
    let notes = read(markdown);
    assert_eq!((notes.items(Next), &notes.summary), (&[][..], &None));
}

#[rstest]
#[case::groups("**Next steps:**\n\n**Backend**\n- a\n\n**Frontend**\n- z")]
#[case::lead_in("Next steps:\n- a\nThen run:\n- z")]
#[case::tag_in_text("## Next steps\nWrap it in <tool_call>x</tool_call>\n\n- z")]
#[case::indented_code("## Next steps\n\n    cargo test\n    # then\n    z")]
#[case::heading_and_list("## Next steps: a\n- z")]
fn steps_go_on_to_the_end(#[case] markdown: &str) {
    let notes = read(markdown);
    assert!(
        notes.items(Next).last().unwrap().ends_with('z'),
        "{notes:?}"
    );
    assert_eq!((own(&notes), notes.items(Context)), (vec![], &[][..]));
}

#[test]
fn a_title_is_no_section() {
    let notes = read("# What's next - Parser\n## Version\n1.4");
    assert_eq!(
        own(&notes),
        [("What's next - Parser", ""), ("Version", "1.4")]
    );
}

#[test]
fn an_unknown_label_ends_the_one_before() {
    let notes = read("**Next steps:**\n- a\n\nThen run this:\n\n- b\n**Risks:**\n- c");
    assert_eq!(notes.items(Next), ["a", "Then run this:", "b"]);
    assert_eq!(own(&notes), [("Risks", "- c")]);
}

#[test]
fn a_heading_that_a_checkpoint_has_for_git_is_carried_along() {
    let notes = read("---\nphase: 2\n---\n## Changes\n- Renamed the lexer");
    assert_eq!(
        own(&notes),
        [
            ("front matter", "phase: 2"),
            ("Notes on Changes", "- Renamed the lexer")
        ]
    );
}

#[test]
fn items_with_one_key_all_stay() {
    let first = read(
        "## Files changed\n- Modified: a.rs\n- Modified: b.rs\n- c.rs: x\n- c.rs: y\n## Progress\n- Done: x\n- Done: y",
    );
    let first = applied(None, &first, &observed(0)).unwrap();
    assert_eq!(
        first.items(Files),
        ["Modified: a.rs", "Modified: b.rs", "c.rs: x", "c.rs: y"]
    );
    assert_eq!(first.items(Progress)[..2], ["Done: x", "Done: y"]);
    let second = read("## Files changed\n- Modified: d.rs\n- c.rs: z");
    let second = applied(Some(&first), &second, &observed(1)).unwrap();
    assert_eq!(
        second.items(Files),
        [
            "Modified: a.rs",
            "Modified: b.rs",
            "c.rs: z",
            "Modified: d.rs"
        ]
    );
}

#[test]
fn each_guess_and_omission_is_named_with_its_line() {
    let markdown = "RESUME: ckpt-issue recall 7\n**Branch:** main\n## Recent commits\n- abc\n\
        ## Next steps (after Friday)\n- [x] a\n- [ ] b\n\n_3 more did not fit._\n## TODO\n- c";
    assert_eq!(read(markdown).items(Next), ["[ ] b", "c"]);
    assert_eq!(read(markdown).items(Done), ["[x] a"]);
    insta::assert_snapshot!(warnings(markdown), @r"
    n.md, line 1: `RESUME: ckpt-issue recall 7` is left out, as each save records that for itself
    n.md, line 2: `**Branch:** main` is left out, as each save records that for itself
    n.md, line 3: `Recent commits - abc` is left out, as each save records that for itself
    n.md, line 5: `_3 more did not fit._` is left out, as each save records that for itself
    n.md, line 5: `Next steps (after Friday)` is read as Next steps
    n.md, line 5: the steps that are ticked are read as What was done
    n.md, line 10: `TODO` is read as Next steps
    ");
    assert_eq!(warnings("## 2. Next steps\n- a\n## Risks\nb"), "");
    assert!(
        warnings(&"## TODO\n- a\n".repeat(9))
            .ends_with("n.md: 4 more are filed by what they seem to mean")
    );
}

#[rustfmt::skip]
const MARKDOWN: &[&str] = &[
    "zq", "zq", "zq ", " zq", "\n", "\n", "\n\n", "\n- zq", "\n  - zq", "\n1. zq", "\n- [x] zq", "\n## zq\n", "\n### zq\n",
    "\n## Next steps\n", "\n## Changes\n", "\n## Recent commits\n", "\n## Progress\n", "\n## Files changed\n", "\n## Summary\n",
    "\n## No longer true\n", "\n## Blocked\n", "\n## Session Checkpoint\n", "\n## Next actions ", "\n## Done (zq)\n", "\n**zq:**\n",
    "\n**Next steps:**", "\nNext: ", "\n- Next: ", "\nzq:\n", "\n- Modified: zq", "\n- Lines: zq", "\n- a.rs: zq", "\nBranch: ",
    "\n<next_action>", "</next_action>\n", "\n<zq_a>", "</zq_a>\n", "\n---\n", "---\na: zq\n", "\n```\n", "\n```markdown\n",
    "\nRESUME: ckpt-issue recall ", "\n_3 more zq._\n", "\n<!-- ckpt-issue zq -->", "\n## [Next steps](zq)\n", "\n[zq]: zq\n", "None",
];

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "zq", "task", "progress", "next", "current", "completed", "decisions", "decision", "rationale", "files_modified", "path",
    "action", "blocked", "sections", "heading", "body", "next_action", "remaining_tasks", "name", "summary", "drop",  "project",
];

/// Any tree of our keys and others', with a word in every text.
fn any_state() -> impl Strategy<Value = serde_json::Value> {
    let pairs = |value| {
        prop::collection::vec((prop::sample::select(KEYS), value), 0..4).prop_map(
            |pairs: Vec<(&str, serde_json::Value)>| {
                pairs.into_iter().collect::<serde_json::Value>()
            },
        )
    };
    let text =
        prop::sample::select(&["zq", "zq: zq", "zq\nzq", "", "none"][..]).prop_map(Into::into);
    let value = text.prop_recursive(3, 20, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Into::into),
            pairs(inner)
        ]
    });
    pairs(value.boxed())
}

#[rustfmt::skip]
const YAML_VALUES: &[&str] = &[
    "zq", "zq #zq", "zq # zq", "#zq", "&zq zq", "zq: zq", "\"zq #zq\"", "zq\n    zq", "|\n    zq\n    #zq", "{name: zq, zq: zq}", "é zq #12 zq",
];

fn check_state(format: StateFormat, text: &str) -> Result<(), TestCaseError> {
    let text = every_word::numbered(text);
    // A refusal saves nothing, and the user still has the file.
    if let Some(reading) = format
        .read(&text, "-")
        .ok()
        .filter(|reading| !reading.delta.is_empty())
    {
        prop_assert_eq!(
            every_word::lost(&text, &reading, &observed(0)),
            [""; 0],
            "{}\n{:?}",
            text,
            reading
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn every_word_of_markdown_is_stored_or_named(
        pieces in prop::collection::vec(prop_oneof![6 => prop::sample::select(MARKDOWN).prop_map(str::to_owned), 1 => any_text()], 1..14),
    ) {
        let text = every_word::numbered(&crate::text::unify_line_ends(&pieces.concat()));
        let reading = read_markdown(&text, "-");
        prop_assert_eq!(every_word::lost(&text, &reading, &observed(0)), [""; 0], "{}\n{:?}", text, reading);
    }

    #[test]
    fn every_word_of_json_is_stored_or_named(state in any_state()) {
        check_state(StateFormat::Json, &state.to_string())?;
    }

    #[test]
    fn every_word_of_yaml_is_stored_or_named(
        lists in prop::collection::vec((prop::sample::select(KEYS), prop::collection::vec(prop::sample::select(YAML_VALUES), 1..3)), 1..4),
    ) {
        let list = |(key, values): &(&str, Vec<&str>)| format!("{key}:\n  - {}\n", values.join("\n  - "));
        check_state(StateFormat::Yaml, &lists.iter().map(list).collect::<String>())?;
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_exported_comment_gives_its_notes_back(notes in any_delta(1)) {
        let checkpoint = applied(None, &notes, &observed(0)).unwrap();
        let comment = Templates::whole(&checkpoint, "7", Some(&marker()));
        prop_assert_eq!(read(&comment), Delta::of(&checkpoint));
    }
}
