//! What only this adapter has: files made by hand, and merges.

use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::*;

struct Scratch {
    scratch: TempDir,
    tracker: Markdown,
}

impl Scratch {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let tracker = tracker_in(scratch.path(), "owner");
        Self { scratch, tracker }
    }

    fn warnings(&self) -> Vec<String> {
        self.tracker
            .notices
            .take()
            .iter()
            .map(Notice::to_string)
            .collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.tracker.issues_dir.join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn create(&self, key: &str, labels: &[&str]) -> Issue {
        let new = NewIssue {
            key: id(key),
            title: "Title".to_owned(),
            body: "Body".to_owned(),
            labels: labels.iter().map(|&label| label.to_owned()).collect(),
            assignee: None,
            is_confidential: false,
        };
        self.tracker.create_issue(&new).unwrap()
    }

    fn add(&self, key: &str, body: &str) -> Comment {
        self.tracker.add_comment(&id(key), body).unwrap()
    }

    fn bodies(&self, key: &str, from: Option<&Comment>) -> Vec<String> {
        let cursor = from.map(Comment::cursor);
        let comments = self.tracker.comments(&id(key), cursor.as_ref()).unwrap();
        comments.into_iter().map(|comment| comment.body).collect()
    }

    fn labelled(&self, label: &str) -> Vec<String> {
        let query = Query {
            labels: vec![label.to_owned()],
            ..Query::default()
        };
        let issues = self.tracker.issues(&query).unwrap();
        issues.iter().map(|issue| issue.at.id.to_string()).collect()
    }
}

fn tracker_in(folder: &Path, me: &str) -> Markdown {
    let deadline = Deadline::after(Duration::from_secs(120));
    let (issues, scratch) = (folder.join("issues"), folder.join("scratch"));
    Markdown::new(
        issues,
        scratch,
        Account::new(me),
        deadline,
        Notices::default(),
    )
}

fn id(key: &str) -> IssueId {
    IssueId::parse(key).unwrap()
}

#[test]
fn an_account_is_a_slug_of_the_name() {
    let names = [Some(" The Owner (work)"), Some("所有者"), Some("!"), None];
    let slugs = names.map(|name| Markdown::account(name).to_string());
    assert_eq!(slugs, ["the-owner-work", "所有者", "local", "local"]);
}

#[test]
fn the_folder_holds_only_the_issue_and_its_comments() {
    let folder = Scratch::new();
    let created = folder.create("a", &["x"]);
    let bot = tracker_in(folder.scratch.path(), "ci/bot[1]");

    let comment = bot.add_comment(&id("a"), "---\nexactly this").unwrap();

    assert_eq!(comment.author, Some(Account::new("ci/bot[1]")));
    assert_eq!(
        bot.comments(&id("a"), None).unwrap(),
        std::slice::from_ref(&comment)
    );
    assert_eq!(
        fs::read(comment.url.unwrap()).unwrap(),
        b"---\nexactly this"
    );
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(folder.path("a")).unwrap().count(), 2);
    assert_eq!(folder.create("a", &[]), created);
}

#[test]
fn reads_create_nothing() {
    let folder = Scratch::new();
    assert_eq!(folder.labelled("x"), [""; 0]);
    let error = folder.tracker.comments(&id("a"), None).unwrap_err();
    assert_eq!(error.kind, Kind::NotFound);
    assert_eq!(disk::names(folder.scratch.path()).unwrap(), [""; 0]);

    folder.write("a/note.md", "by hand");
    assert_eq!(folder.bodies("a", None), ["by hand"]);
    assert_eq!(disk::names(folder.scratch.path()).unwrap(), ["issues"]);
}

#[test]
fn a_new_comment_sorts_after_those_from_a_clock_that_runs_ahead() {
    let folder = Scratch::new();
    folder.write("a/29990101T000000.000Z-zzzzzz-teammate.md", "ahead");
    folder.add("a", "first");
    folder.write("a/note.md", "further ahead");
    let note = fs::File::options()
        .write(true)
        .open(folder.path("a/note.md"));
    let soon = SystemTime::now() + Duration::from_hours(1);
    note.unwrap().set_modified(soon).unwrap();

    folder.add("a", "second");

    let expected = ["further ahead", "ahead", "first", "second"];
    assert_eq!(folder.bodies("a", None), expected);
}

#[test]
fn parallel_writers_lose_nothing_and_never_share_a_time() {
    let folder = Scratch::new();
    folder.create("a", &[]);
    std::thread::scope(|scope| {
        for number in 0..20 {
            let tracker = tracker_in(folder.scratch.path(), "owner");
            scope.spawn(move || {
                tracker
                    .add_comment(&id("a"), &format!("new {number}"))
                    .unwrap()
            });
        }
    });

    let all = folder.tracker.comments(&id("a"), None).unwrap();

    assert_eq!(all.len(), 20);
    assert!(all.is_sorted_by(|a, b| a.created < b.created));
}

#[test]
fn files_made_by_hand_read_in_any_common_form() {
    let folder = Scratch::new();
    folder.write("by-hand/issue.md", "\u{feff}# Café\r\n\r\nWhy.\r\n");
    let wide = "\u{feff}次\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    folder.write("by-hand/my notes.MD", Vec::from_iter(wide));
    folder.write("by-hand/picture.png", [0x89, 0]);
    folder.write("bare/note.md", "only this");
    folder.write("README.md", "not an issue");

    let mut issues = folder.tracker.issues(&Query::default()).unwrap();

    issues.sort_by(|a, b| a.title.cmp(&b.title));
    let read = Vec::from_iter(issues.iter().map(|issue| (&*issue.title, &*issue.body)));
    assert_eq!(read, [("Café", "Why."), ("bare", "")]);
    assert_eq!(folder.bodies("by-hand", None), ["次\n"]);
    assert_eq!(folder.warnings(), [""; 0]);
}

#[test]
fn a_garbled_file_is_named_and_hides_nothing() {
    let folder = Scratch::new();
    let issue = folder.create("a", &[]);
    let whole = folder.add("a", "whole");
    let garbled = folder.add("a", "garbled");
    fs::write(garbled.url.unwrap(), [0; 7]).unwrap();
    folder.write("a/issue.md", b"\xff");

    assert_eq!(folder.bodies("a", None), ["whole"]);
    assert_eq!(folder.tracker.newest_comment(&id("a")), Ok(Some(whole)));
    let close = IssueChange {
        close: true,
        ..IssueChange::default()
    };
    folder.tracker.update_issue(&issue, &close).unwrap();

    assert!(!folder.tracker.issue(&id("a")).unwrap().open);
    let warnings = folder.warnings();
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains(&garbled.id.0), "{warnings:?}");
    let aside = warnings[1].rsplit(' ').next().unwrap();
    assert_eq!(fs::read(folder.path("a").join(aside)).unwrap(), b"\xff");
}

#[cfg(unix)]
#[test]
fn a_link_is_not_followed() {
    let folder = Scratch::new();
    folder.write("private/key.md", "secret");
    folder.create("a", &[]);
    std::os::unix::fs::symlink("../private/key.md", folder.path("a/link.md")).unwrap();
    std::os::unix::fs::symlink("private", folder.path("b")).unwrap();

    assert_eq!(folder.bodies("a", None), [""; 0]);
    assert!(folder.warnings()[0].contains("link.md"));
    assert_eq!(
        folder.tracker.issue(&id("b")).unwrap_err().kind,
        Kind::NotFound
    );
}

#[test]
fn what_a_killed_writer_staged_is_no_issue_and_no_obstacle() {
    let folder = Scratch::new();
    folder.write(&format!("{}/{ISSUE_FILE}", publish::STAGE), "# Half");
    folder.write(
        &format!("../scratch/{}/{ISSUE_FILE}", publish::STAGE),
        "# Half",
    );

    assert_eq!(folder.tracker.issues(&Query::default()).unwrap(), []);
    assert_eq!(folder.create("a", &[]).title, "Title");
}

#[test]
fn removal_takes_only_what_it_names() {
    let folder = Scratch::new();
    let tracker = &folder.tracker;
    folder.create("a", &["x"]);
    folder.create("b", &["x"]);
    let gone = folder.add("b", "gone");
    folder.add("b", "kept");

    for name in [&*gone.id.0, &gone.id.0, "issue.md", "../a/issue.md"] {
        let comment = CommentId(name.to_owned());
        tracker.delete_comment(&id("b"), &comment).unwrap();
    }
    assert_eq!(folder.bodies("b", Some(&gone)), ["kept"]);
    assert_eq!(folder.labelled("x"), ["b", "a"]);
}

#[test]
fn an_edit_by_hand_shows_at_once_and_reading_leaves_the_folders_time_alone() {
    let folder = Scratch::new();
    for number in 0..100 {
        folder.write(&format!("{number}/issue.md"), "---\nlabels: old\n---\n");
    }
    folder.create("a", &["active"]);
    let before = modified(&folder.path(""));
    assert_eq!(folder.labelled("active"), ["a"]);

    folder.write("7/issue.md", "---\nlabels: active\n---\n");
    folder.write("a/issue.md", "---\nlabels: old\n---\n");

    assert_eq!(folder.labelled("active"), ["7"]);
    assert_eq!(modified(&folder.path("")), before);
}

#[test]
fn a_closed_issue_is_not_read_again_until_its_file_changes() {
    let scratch = Scratch::new();
    scratch.create("ck-open", &[]);
    let write = |state: &str, hours_ago: u64| {
        let text = format!("---\nstate: {state}\nlabels: [old]\n---\n# Done\n");
        scratch.write("ck-done/issue.md", text);
        let file = fs::File::options()
            .write(true)
            .open(scratch.path("ck-done/issue.md"));
        let time = SystemTime::UNIX_EPOCH + Duration::from_hours(400_000 - hours_ago);
        file.unwrap().set_modified(time).unwrap();
    };
    write("closed", 2);
    assert!(scratch.labelled("old").is_empty());
    // The same size and the same time: only a read could tell.
    write("open  ", 2);
    assert!(scratch.labelled("old").is_empty());
    write("open  ", 1);
    assert_eq!(scratch.labelled("old"), ["ck-done"]);
}

#[test]
fn an_issue_that_is_reopened_at_once_is_listed() {
    let scratch = Scratch::new();
    scratch.create("ck-open", &[]);
    let (path, soon) = (
        scratch.path("ck-done/issue.md"),
        SystemTime::now() + Duration::from_hours(1),
    );
    for (state, listed) in [("closed", 0), ("open  ", 1)] {
        scratch.write(
            "ck-done/issue.md",
            format!("---\nstate: {state}\nlabels: [old]\n---\n"),
        );
        let file = fs::File::options().write(true).open(&path).unwrap();
        file.set_modified(soon).unwrap();
        assert_eq!(scratch.labelled("old").len(), listed);
    }
}
