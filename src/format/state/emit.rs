//! Prints state as block YAML.
//!
//! serde-saphyr quotes what YAML 1.1 or 1.2 would read as another type, such as `no` and `1.10`.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::DoubleQuoted;

use crate::text::reorders_text;

pub fn yaml(value: &Value) -> String {
    let mut escaped = String::new();
    for c in to_yaml(&QuoteReordering(value)).chars() {
        if reorders_text(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Prints strings, lists and mappings. Lists are indented, and no line is folded.
pub fn to_yaml(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! {
        compact_list_indent: false,
        folded_wrap_chars: usize::MAX,
    };
    serde_saphyr::to_string_with_options(value, options)
        .expect("strings, lists and mappings can all be written as YAML")
}

/// serde-saphyr does not escape the characters that reorder text. This puts a string that has one
/// in double quotes, the only style in which [`yaml`] can then escape it.
struct QuoteReordering<'a>(&'a Value);

impl Serialize for QuoteReordering<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) if text.contains(reorders_text) => {
                DoubleQuoted(text).serialize(serializer)
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Self)),
            Value::Object(fields) => {
                serializer.collect_map(fields.iter().map(|(key, value)| (key, Self(value))))
            }
            other => other.serialize(serializer),
        }
    }
}
