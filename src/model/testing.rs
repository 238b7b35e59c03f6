//! Sample values and generators for tests.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{
    Checkpoint, CheckpointId, Delta, Event, Extra, Marker, Observation, Section, SessionId,
    Snapshot, Time, Totals, apply,
};
use crate::text::{one_line, unify_line_ends};

pub fn marker() -> Marker {
    let session = SessionId::parse("auth-service").unwrap();
    Marker::new(
        CheckpointId::parse("a3f9b2c1").unwrap(),
        7,
        Event::Checkpoint,
        session,
    )
}

/// What a save sees, some `minutes` after nine o'clock.
pub fn observed(minutes: u32) -> Observation {
    let time = format!(
        "2026-12-25T{:02}:{:02}:00+01:00",
        9 + minutes / 60,
        minutes % 60
    );
    Observation {
        session: marker().session,
        time: Time::parse(&time).unwrap(),
        git: Snapshot {
            branch: Some("feat/refresh".into()),
            remark: None,
            commits: vec!["9c1e2ab thanks @someone, see #12".into()],
            changes: vec![" M api/auth.py".into()],
            totals: Totals {
                modified: 1,
                added: 2,
                deleted: 0,
            },
        },
        lines: None,
        own_paths: Vec::new(),
        files: Vec::new(),
        shares_trace: false,
        client: None,
        code: Default::default(),
    }
}

pub fn delta(notes: &[(Section, &str)]) -> Delta {
    let mut delta = Delta::default();
    for (section, item) in notes {
        delta.push(*section, item);
    }
    delta
}

/// Returns the checkpoint after `delta`, unless it has nothing new.
pub fn applied(
    previous: Option<&Checkpoint>,
    delta: &Delta,
    seen: &Observation,
) -> Option<Checkpoint> {
    let applied = apply(previous, &[], delta, seen);
    applied.has_news.then_some(applied.checkpoint)
}

/// A first checkpoint with these notes.
pub fn saved(notes: &[(Section, &str)]) -> Checkpoint {
    applied(None, &delta(notes), &observed(0)).unwrap()
}

/// Runs the same `cases` every time, unless `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[rustfmt::skip]
const TROUBLE: &[&str] = &[
    " ", " ", "    ", "\t", "\n", "\n", "\n\n", "\r", "\r\n", "word", "次の手順", "`", "``", "`` ", " ``", "```",
    "```text\n", "\n```", "~~~", "- ", "* ", "1. ", "> ", ">>>", "# ", "### Next steps", "---", "===", "|", "|-|", "\\", "*", "_",
    "@someone", "@", "&#64;", "&commat;", "someone", "#12", "#", "/close", "/", "<!--", "-->", "<b>", "<", "{{x}}", "$(x)",
    "[a]: ", "[a]", "[^a]: ", "](", "![", ")", "http://h.example/", "_None._", "_3 more things._", "**Branch:** x", "**Next steps**", ": ",
    "<!-- ckpt-issue:v1 id=ckpt_00000000 session=x -->", "RESUME: ckpt-issue recall 1", "\u{a0}", "\u{b}", "\u{c}", "\u{feff}",
];

/// Text made mostly of what troubles markdown and trackers.
pub fn any_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        12 => prop::sample::select(TROUBLE).prop_map(str::to_owned),
        1 => any::<char>().prop_filter("not text", |&c| c != '\0').prop_map(String::from),
    ];
    prop::collection::vec(piece, 1..10).prop_map(|pieces| pieces.concat())
}

/// Notes in any sections, each text repeated up to `scale` times.
pub fn any_delta(scale: usize) -> impl Strategy<Value = Delta> {
    let text = move || (any_text(), 1..=scale).prop_map(|(text, times)| text.repeat(times));
    let section = prop::sample::select(Section::notes().collect::<Vec<_>>());
    let items = prop::collection::vec((section, text()), 0..16);
    let extra = prop::collection::vec((any_text(), text()), 0..3);
    (items, extra).prop_map(|(items, extra)| {
        let mut delta = Delta::default();
        for (section, item) in items {
            delta.push(section, &item);
        }
        delta
            .extra
            .extend(extra.iter().map(|(heading, body)| Extra {
                heading: one_line(&format!("Risk {heading}")),
                body: unify_line_ends(body.trim()).into_owned(),
            }));
        delta
    })
}
