//! What the trace's tests share.

use serde_json::Value;

use super::{Cleaner, Kept, Trace};
use crate::clients::Client;
use crate::clients::transcript::read_line;

/// A work tree at `/repo`, with one secret.
pub struct InRepo;

impl Cleaner for InRepo {
    fn text(&self, text: &str) -> String {
        text.replace("hunter2", "***")
    }

    fn path(&self, path: &str) -> Option<String> {
        let path = path
            .strip_prefix("/repo")
            .map_or(path, |inside| inside.trim_start_matches('/'));
        (!path.starts_with('/')).then(|| path.to_owned())
    }
}

/// Reads `records`, storing and loading the trace after every `batch` of them.
pub fn read_in_batches(client: &dyn Client, records: &[Value], batch: usize) -> Trace {
    let mut trace = Trace::default();
    for records in records.chunks(batch) {
        for record in records {
            read_line(client, record.to_string().as_bytes(), &mut |event| {
                trace.apply(event)
            });
        }
        trace.seal(&InRepo);
        trace = serde_json::from_str(&serde_json::to_string(&trace).unwrap()).unwrap();
    }
    trace
}

/// Checks that `records` give a trace, and the same one whenever the hooks ran.
pub fn assert_same_in_any_batches(client: &dyn Client, records: &[Value]) {
    let lists = |batch| read_in_batches(client, records, batch).lists(&Kept::default(), &|_| true);
    let whole = lists(records.len());
    assert!(!whole.is_empty());
    for batch in 1..=3 {
        assert_eq!(lists(batch), whole, "in batches of {batch}");
    }
}
