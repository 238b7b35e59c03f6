//! Recovers `redact.patterns` from a config that does not load.
//!
//! A save keeps its notes even then, and they are posted later as they were
//! kept. A typo elsewhere in the file must not let them through unmasked.

use std::path::Path;

use toml_edit::{Document, Value};

use super::file::File;
use super::{COMMITTED_FILE, FILE, layers, user_file, value};
use crate::system::env::Env;
use crate::text::unify_line_ends;

/// How many broken lines of one file are passed over.
const MAX_FAULTS: usize = 50;

pub fn patterns(env: &Env, root: &Path, store_dir: &Path) -> Vec<String> {
    let paths = user_file(env)
        .into_iter()
        .chain([root.join(COMMITTED_FILE), store_dir.join(FILE)]);
    let contents = paths
        .filter(|path| path.is_file())
        .filter_map(|path| std::fs::read(path).ok());
    contents
        .flat_map(|bytes| patterns_in(legible(&bytes)))
        .collect()
}

/// Returns what can be read of a file, whose encoding may be why it does not load.
fn legible(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    unify_line_ends(&text).replace('\0', "")
}

fn patterns_in(mut text: String) -> Vec<String> {
    for _ in 0..MAX_FAULTS {
        let Some(fault) = Document::parse(text.as_str())
            .err()
            .and_then(|fault| fault.span())
        else {
            break;
        };
        let at = text.floor_char_boundary(fault.start.min(text.trim_end().len()));
        let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        let end = text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
        text.replace_range(start..end, "");
    }
    let file = File {
        path: FILE.into(),
        text,
        trusted: false,
    };
    // The line that was passed over may have been the table's header.
    let entries = layers::entries(&file).unwrap_or_default();
    let lists = entries
        .iter()
        .filter(|entry| entry.name.ends_with("patterns"));
    let items = lists.flat_map(|entry| match &entry.value {
        Value::Array(items) => items.iter().collect(),
        one => vec![one],
    });
    items
        .filter_map(Value::as_str)
        .filter(|pattern| value::is_pattern(pattern))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sound_patterns_outlive_the_faults_around_them() {
        let text = "tracker = github\n[redact\npatterns = [\n'a+',\n'(',\n7,\n]\nlast = 'open";
        assert_eq!(patterns_in(text.to_owned()), ["a+"]);
    }

    #[test]
    fn patterns_outlive_a_wrong_encoding() {
        let latin1 = b"# caf\xe9\r\npatterns = ['a+']".to_vec();
        let no_bom = "patterns = ['a+']"
            .encode_utf16()
            .flat_map(u16::to_le_bytes);
        for bytes in [latin1, no_bom.collect()] {
            assert_eq!(patterns_in(legible(&bytes)), ["a+"]);
        }
    }
}
