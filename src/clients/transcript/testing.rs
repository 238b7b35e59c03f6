//! What each client's transcript tests share.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::{TranscriptEvent, read_line};
use crate::clients::Client;

fn described(event: TranscriptEvent<'_>) -> String {
    match event {
        TranscriptEvent::Restart => "Restart".to_owned(),
        TranscriptEvent::Said(said) => {
            let id = said.id.map(|id| format!(" id={id}"));
            let parent = said.parent.map(|id| format!(" parent={id}"));
            let ordinal = said.ordinal.map(|number| format!(" ordinal={number}"));
            let place: String = [id, parent, ordinal].into_iter().flatten().collect();
            format!("Said {:?} {:?}{place}", said.route, said.text)
        }
        TranscriptEvent::TakenBack(rewind) => format!("TakenBack {rewind:?}"),
        TranscriptEvent::GoalCleared => "GoalCleared".to_owned(),
        TranscriptEvent::PlanApproved => "PlanApproved".to_owned(),
        TranscriptEvent::Reply(text) => format!("Reply {text:?}"),
        TranscriptEvent::Call { id, tool } => format!("Call {id} {tool:?}"),
        TranscriptEvent::Result { id, end, output } => {
            format!("Result {id} {end:?} {:?}", output())
        }
        TranscriptEvent::Todos(items) => format!("Todos {items:?}"),
        TranscriptEvent::Todo { id, text, status } => format!("Todo {id} {text:?} {status:?}"),
        TranscriptEvent::ContextSize(tokens) => format!("ContextSize {tokens}"),
        TranscriptEvent::ContextWindow(tokens) => format!("ContextWindow {tokens}"),
        TranscriptEvent::Summary { text, is_whole } => {
            format!("Summary {text:?} is_whole={is_whole}")
        }
        TranscriptEvent::LastWasSummary => "LastWasSummary".to_owned(),
        TranscriptEvent::Message(id) => format!("Message {id}"),
        TranscriptEvent::Dropped { ids, is_repair } => {
            format!("Dropped {ids:?} is_repair={is_repair}")
        }
    }
}

fn read_all(client: &dyn Client, lines: impl Iterator<Item = String>) -> String {
    let mut events = Vec::new();
    for line in lines {
        read_line(client, line.as_bytes(), &mut |event| {
            events.push(described(event))
        });
    }
    events.join("\n")
}

/// Returns the events of `records` as text, having checked that they do not depend on
/// spacing, on the order of keys, or on the keys inside a value that no reader knows.
pub fn events(client: &dyn Client, records: &[Value]) -> String {
    let shown = read_all(client, records.iter().map(Value::to_string));
    let rewritten = records.iter().map(|record| {
        let mut rewritten = record.clone();
        rewritten["#unknown"] = records.into();
        rewritten.sort_all_objects();
        format!("{rewritten:#}").replace('\n', " ")
    });
    assert_eq!(read_all(client, rewritten), shown);
    shown
}

/// Checks that no damage to a record causes a panic, and that a cut record gives nothing.
pub fn assert_survives_damage(client: &dyn Client, records: &[Value]) {
    let mut runner = TestRunner::new(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let byte = prop_oneof![
        any::<u8>(),
        prop::sample::select(br#""\{}[],:u<>"#.to_vec())
    ];
    let damage = (
        any::<Index>(),
        any::<Index>(),
        prop::collection::vec(byte, 0..8),
        0..8_usize,
    );
    let result = runner.run(&damage, |(record, at, junk, lost)| {
        let mut line = record.get(records).to_string().into_bytes();
        let at = at.index(line.len());
        read_line(client, &line[..at], &mut |event| {
            panic!("{}", described(event))
        });
        line.splice(at..line.len().min(at + lost), junk);
        read_line(client, &line, &mut |event| drop(described(event)));
        Ok(())
    });
    result.unwrap();
}
