//! Secrets that a name gives away, in code, config, shell and prose.
//!
//! `const apiKey: string = "…"` is read in four steps, each with its own module:
//!
//! 1. [`name`] finds `apiKey`, and says that it promises a token.
//! 2. [`separator`] reads `: string =`, and says that a string after it is surely data.
//! 3. [`value`] reads that string.
//! 4. [`judge`](super::judge) weighs the three, and says whether it is a secret.

use super::name::{self, NameClass};
use super::value::{self, Slot};
use super::{Hit, header, separator};

pub fn find(text: &str, hits: &mut Vec<Hit>) {
    let mut covered = 0;
    for name in name::find(text) {
        if name.before.len() >= covered
            && let Some(hit) =
                separator::slots(name).find_map(|slot| hit_in(text, slot, name.class))
        {
            covered = hit.range.end;
            hits.push(hit);
        }
    }
}

/// Returns the secret in `slot`, if it holds one.
pub fn hit_in(text: &str, slot: Slot, class: NameClass) -> Option<Hit> {
    let plain = || value::secret_in(text, slot, class);
    let (range, kind) = match class {
        NameClass::Password | NameClass::MaybePassword => (plain(), "password"),
        NameClass::Token | NameClass::MaybeToken => (plain(), "token or key"),
        NameClass::Authorization => (
            header::credential(text, slot.start).or_else(plain),
            "Authorization header",
        ),
        NameClass::Cookie => (header::cookies(text, slot.start).or_else(plain), "cookie"),
    };
    range.map(|range| Hit { range, kind })
}
