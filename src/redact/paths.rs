//! Takes this machine's folders out of paths: the work tree goes, and home becomes `~`.

use std::cmp::Reverse;
use std::path::Path;

#[derive(Clone, Copy)]
enum Folder {
    WorkTree,
    Home,
}

/// One way to write a folder's path.
struct Spelling {
    path: String,
    folder: Folder,
    /// Windows ignores letter case. The path is then in lower case.
    ignores_case: bool,
}

/// Each spelling of the two folders. The inner folder comes first, so that it wins.
pub struct Paths(Vec<Spelling>);

impl Paths {
    pub fn new(root: &Path, home: Option<&Path>) -> Self {
        let mut folders =
            [(Some(root), Folder::WorkTree), (home, Folder::Home)].map(|(path, folder)| {
                let path = path.and_then(Path::to_str).unwrap_or_default();
                (path.trim_end_matches(is_separator), folder)
            });
        folders.sort_by_key(|(path, _)| Reverse(path.len()));
        let spellings = folders
            .into_iter()
            // `/` and `C:\` lead every path and give nothing away.
            .filter(|(path, _)| path.contains(is_separator))
            .flat_map(|(path, folder)| spellings(path, folder));
        Self(spellings.collect())
    }

    /// Returns `None` if `text` names neither folder.
    pub fn shorten(&self, text: &str) -> Option<String> {
        self.0.iter().fold(None, |shorter, spelling| {
            replace(shorter.as_deref().unwrap_or(text), spelling).or(shorter)
        })
    }
}

fn spellings(path: &str, folder: Folder) -> Vec<Spelling> {
    let is_windows = !path.starts_with('/');
    let paths = if is_windows {
        windows_spellings(&path.to_ascii_lowercase())
    } else {
        vec![path.to_owned()]
    };
    let spelling = |path| Spelling {
        path,
        folder,
        ignores_case: is_windows,
    };
    paths.into_iter().map(spelling).collect()
}

fn windows_spellings(path: &str) -> Vec<String> {
    let with_slashes = path.replace('\\', "/");
    let mut paths = Vec::new();
    if let Some((drive, rest)) = with_slashes.split_once(':') {
        // As in a `file:` URL, Git Bash, WSL and Cygwin.
        paths.extend([
            format!("/{drive}:{rest}"),
            format!("/{drive}%3a{rest}"),
            format!("/{drive}{rest}"),
            format!("/mnt/{drive}{rest}"),
            format!("/cygdrive/{drive}{rest}"),
        ]);
    }
    // As in JSON, and as Windows writes it.
    paths.extend(["\\\\", "\\"].map(|separator| with_slashes.replace('/', separator)));
    paths.push(with_slashes);
    paths
}

fn replace(text: &str, spelling: &Spelling) -> Option<String> {
    let Spelling {
        path,
        folder,
        ignores_case,
    } = spelling;
    // Only ASCII changes, so a place in one text is the same place in the other.
    let lowered = ignores_case.then(|| text.to_ascii_lowercase());
    let mut shorter = String::new();
    let mut copied = 0;
    for (start, _) in lowered.as_deref().unwrap_or(text).match_indices(path) {
        let after = &text[start + path.len()..];
        if start < copied || !starts_path(&text[..start]) || continues_name(after) {
            continue;
        }
        shorter.push_str(&text[copied..start]);
        let inside = after.trim_start_matches(is_separator);
        let names_a_child = inside.len() < after.len()
            && inside.starts_with(|c: char| c.is_alphanumeric() || "._".contains(c));
        copied = text.len() - after.len();
        match folder {
            Folder::WorkTree if names_a_child => copied = text.len() - inside.len(),
            Folder::WorkTree => shorter.push('.'),
            Folder::Home => shorter.push('~'),
        }
    }
    (copied > 0).then(|| shorter + &text[copied..])
}

/// Whether a path can begin after `before`, rather than go on from it.
fn starts_path(before: &str) -> bool {
    match before.as_bytes() {
        // A `file://` URL, a flag such as `-I`, an escaped line break.
        [.., b':', b'/', b'/'] | [.., b' ', b'-', _] | [.., b'\\', b'n' | b't'] => true,
        [.., last] => !last.is_ascii_alphanumeric() && !b"._-~/".contains(last),
        [] => true,
    }
}

/// Whether the folder's name goes on, as `repo` does in `repo-old` and `repo.git`.
fn continues_name(after: &str) -> bool {
    let after = after.strip_prefix('.').unwrap_or(after);
    after.starts_with(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_separator(c: char) -> bool {
    c == '/' || c == '\\'
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(r"C:\Users\Zoë\notes.md", r"~\notes.md")]
    #[case(r"c:\users\zoë\notes.md", r"~\notes.md")]
    #[case(r#""c:\\Users\\Zoë\\notes.md""#, r#""~\\notes.md""#)]
    #[case("c:/Users/Zoë/notes.md", "~/notes.md")]
    #[case("cd /c/Users/Zoë && ls", "cd ~ && ls")]
    #[case("/mnt/c/Users/Zoë/x /cygdrive/c/Users/Zoë/b", "~/x ~/b")]
    #[case(
        "file:///C:/Users/Zoë/x file:///c%3A/Users/Zoë/b",
        "file://~/x file://~/b"
    )]
    #[case(r"/c/Users/Zoë/a/Main.rs c:\Users\Zoë\a\Lib.rs", "Main.rs Lib.rs")]
    #[case("/cygdrive/c/Users/Zoë/a/Main.rs", "Main.rs")]
    #[case(
        r"D:\Users\Zoë /d/Users/Zoë /src/c/Users/Zoë",
        r"D:\Users\Zoë /d/Users/Zoë /src/c/Users/Zoë"
    )]
    fn a_windows_folder_is_known_in_every_spelling(#[case] text: &str, #[case] expected: &str) {
        let paths = Paths::new(r"C:\Users\Zoë\a".as_ref(), Some(r"C:\Users\Zoë".as_ref()));
        assert_eq!(paths.shorten(text).as_deref().unwrap_or(text), expected);
    }

    #[test]
    fn letter_case_counts_in_a_unix_folder() {
        let paths = Paths::new("/srv/api".as_ref(), Some("/home/owner".as_ref()));
        assert_eq!(paths.shorten("/home/Owner/a /srv/API/b"), None);
    }
}
