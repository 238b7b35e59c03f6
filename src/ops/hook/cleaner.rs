//! Makes transcript text fit for the store: no secrets, and no folders of this machine.

use std::path::{Component, Path, PathBuf};

use crate::clients::trace::Cleaner;
use crate::redact::Redactor;

pub struct StoreCleaner<'a> {
    redactor: &'a Redactor,
    root: &'a Path,
    /// What the client's relative paths start from.
    folder: PathBuf,
}

impl<'a> StoreCleaner<'a> {
    pub fn new(redactor: &'a Redactor, root: &'a Path, folder: Option<PathBuf>) -> Self {
        Self {
            redactor,
            root,
            folder: folder.unwrap_or_else(|| root.to_owned()),
        }
    }
}

impl Cleaner for StoreCleaner<'_> {
    fn text(&self, text: &str) -> String {
        self.redactor.mask(text).text.into_owned()
    }

    fn path(&self, path: &str) -> Option<String> {
        let path = resolve(&self.folder.join(path));
        let parts = path.strip_prefix(self.root).ok()?.iter();
        Some(
            parts
                .map(|part| part.to_string_lossy())
                .collect::<Vec<_>>()
                .join("/"),
        )
    }
}

/// Follows links in the folders that exist. The file itself may have been deleted since.
fn resolve(path: &Path) -> PathBuf {
    let real = |folder: &Path| {
        Some((
            dunce::canonicalize(folder).ok()?,
            path.strip_prefix(folder).ok()?,
        ))
    };
    let (mut resolved, rest) = path
        .ancestors()
        .skip(1)
        .find_map(real)
        .unwrap_or((PathBuf::new(), path));
    for part in rest.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_relative_to_the_work_tree_or_left_out() {
        let scratch = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap();
        let redactor = &Redactor::new(&[], [], &root, None);
        let cleaner = StoreCleaner::new(redactor, &root, Some(root.join("sub")));
        let absolute = root.join("gone").join("b.py");
        let paths = [
            "a.py",
            "../c.py",
            absolute.to_str().unwrap(),
            "../../outside.py",
        ]
        .map(|path| cleaner.path(path));
        assert_eq!(
            paths.each_ref().map(Option::as_deref),
            [Some("sub/a.py"), Some("c.py"), Some("gone/b.py"), None]
        );
    }
}
