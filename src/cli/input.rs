//! Reads the files that the user names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Kind, Result};
use crate::ops::TextFile;
use crate::system::env::Env;
use crate::text::{MAX_INPUT, decode};

/// Reads and decodes `path`; `-` is stdin.
pub fn read(env: &Env, path: &Path) -> Result<TextFile> {
    let limit = MAX_INPUT as u64 + 1;
    let mut bytes = Vec::new();
    let (name, outcome) = if path == Path::new("-") {
        let outcome = io::stdin().lock().take(limit).read_to_end(&mut bytes);
        ("stdin".to_owned(), outcome)
    } else {
        let outcome =
            File::open(env.path(path)).and_then(|file| file.take(limit).read_to_end(&mut bytes));
        (path.display().to_string(), outcome)
    };
    outcome.map_err(|cause| Error {
        kind: Kind::Usage,
        ..Error::io("read", path, &cause)
    })?;
    if bytes.len() > MAX_INPUT {
        return Err(Error::new(
            Kind::Usage,
            format!("{name} is larger than {} MiB", MAX_INPUT >> 20),
            "save a summary, and point to the file with `--read PATH`",
        ));
    }
    Ok(TextFile {
        path: path.to_owned(),
        text: decode(&bytes, &name)?,
    })
}
