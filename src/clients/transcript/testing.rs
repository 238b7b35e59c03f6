//! What each client's transcript tests share.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::read_line;
use crate::clients::Client;
use crate::clients::trace::{Cleaner, Trace};

struct InRepo;

impl Cleaner for InRepo {
    fn text(&self, text: &str) -> String {
        text.replace("hunter2", "***")
    }

    fn path(&self, path: &str) -> Option<String> {
        let path = path.trim_start_matches("/repo/");
        (!path.starts_with('/')).then(|| path.to_owned())
    }
}

/// Reads `records`, storing and loading the trace after every `batch` of them.
pub fn read_in_batches(client: &dyn Client, records: &[Value], batch: usize) -> Trace {
    let mut trace = Trace::default();
    for records in records.chunks(batch) {
        for record in records {
            read_line(client, record.to_string().as_bytes(), &mut trace);
        }
        trace.seal(&InRepo);
        trace = serde_json::from_str(&serde_json::to_string(&trace).unwrap()).unwrap();
    }
    trace
}

/// Returns the trace as text, having checked that it does not depend on when hooks ran.
pub fn shown(client: &dyn Client, records: &[Value]) -> String {
    let lists = read_in_batches(client, records, records.len()).lists();
    assert_eq!(read_in_batches(client, records, 1).lists(), lists);
    let lines = lists.iter().flat_map(|list| {
        list.lines
            .iter()
            .map(|line| format!("{}: {}", list.title, line))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Checks that a randomly damaged record, read before `records`, loses nothing that they show.
pub fn assert_survives_damage(client: &dyn Client, records: &[Value]) {
    let lines_of = |trace: Trace| -> Vec<String> {
        trace
            .lists()
            .into_iter()
            .flat_map(|list| list.lines)
            .collect()
    };
    let expected = lines_of(read_in_batches(client, records, 1));
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let junk = prop::collection::vec(any::<u8>(), 0..8);
    let damage = (any::<Index>(), any::<Index>(), junk, any::<bool>());
    let result = runner.run(&damage, |(record, at, junk, is_cut)| {
        let mut damaged = record.get(records).to_string().into_bytes();
        let at = at.index(damaged.len());
        damaged.splice(at..if is_cut { damaged.len() } else { at }, junk);

        let mut trace = Trace::default();
        read_line(client, &damaged, &mut trace);
        for record in records {
            read_line(client, record.to_string().as_bytes(), &mut trace);
        }
        trace.seal(&InRepo);
        let lines = lines_of(trace);
        for line in &expected {
            prop_assert!(lines.contains(line), "lost {line}");
        }
        Ok(())
    });
    result.unwrap();
}
