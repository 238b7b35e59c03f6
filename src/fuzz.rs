//! What the fuzzer checks of each parser. Only `fuzz/run` compiles this.
//!
//! No input may cause a panic, and each target asserts what its callers rely on.

use std::path::Path;
use std::sync::LazyLock;

use crate::clients::trace::{Cleaner, Kept, Trace};
use crate::clients::transcript::read_line;
use crate::clients::{self, HookReply, Payload};
use crate::format::input::{FileNotes, every_word, read_markdown};
use crate::format::state::{State, StateFormat};
use crate::format::{MAX_COMMENT, Templates, body, parse, plan};
use crate::model::{
    Checkpoint, CheckpointId, Delta, Event, Marker, Observation, Section, Service, SessionId,
    Snapshot, apply,
};
use crate::redact::{MASK, Redactor};
use crate::text::unify_line_ends;
use crate::tracker::fuzzed as address;

/// Returns the target of this name.
pub fn target(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "comment" => |input| comment(&text(input)),
        "notes" => |input| notes(&text(input)),
        "id" => |input| id(&text(input)),
        "remote" => |input| remote(&text(input)),
        "payload" => payload,
        "transcript" => transcript,
        "state" => |input| state(&text(input)),
        "redact" => |input| redact(&text(input)),
        _ => return None,
    })
}

/// Text with a NUL is refused before it reaches a parser.
fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).replace('\0', " ")
}

fn session() -> SessionId {
    SessionId::parse("fuzz").expect("it is one line")
}

fn seen() -> Observation {
    Observation {
        session: session(),
        time: jiff::Timestamp::UNIX_EPOCH.into(),
        git: Snapshot::default(),
        lines: None,
        own_paths: Vec::new(),
        files: Vec::new(),
        shares_trace: false,
        client: None,
        code: Default::default(),
    }
}

fn saved(before: Option<&Checkpoint>, delta: &Delta) -> Checkpoint {
    apply(before, &[], delta, &seen()).checkpoint
}

fn check_every_word(input: &str, reading: &FileNotes) {
    let lost = every_word::lost(input, reading, &seen());
    assert!(lost.is_empty(), "{lost:?} of {input:?} in {reading:?}");
}

/// Posts `checkpoint` and checks that its notes and its marker come back.
fn round_trip(checkpoint: &Checkpoint) {
    let marker = Marker::new(
        CheckpointId::derived_from(""),
        0,
        Event::Checkpoint,
        session(),
    );
    let rendered = Templates::default().comment(checkpoint, "42", &marker);
    let posted = &rendered.text;
    assert!(
        posted.len() <= MAX_COMMENT && !posted.contains('\r') && !posted.contains("\n/"),
        "{posted}"
    );
    assert_eq!(Marker::of(posted), Some(marker), "{posted}");
    if !rendered.shortened {
        assert_eq!(
            Delta::of(&parse(posted).checkpoint),
            Delta::of(checkpoint),
            "{posted}"
        );
    }
}

/// Whatever a person makes of a comment or an issue's body, the next save builds on it.
fn comment(text: &str) {
    round_trip(&saved(Some(&parse(text).checkpoint), &Delta::default()));
    Marker::shows_edit(text);
    body::summary(&body::with_summary(text, "Why"));
}

/// Notes as flags, where U+0001 starts the next section's, and as a markdown file.
fn notes(text: &str) {
    let mut flags = Delta::default();
    for (section, item) in Section::notes().zip(text.split('\u{1}')) {
        item.split('\u{2}')
            .for_each(|item| flags.push(section, item));
    }
    round_trip(&saved(None, &flags));
    let text = &every_word::numbered(&unify_line_ends(text));
    let reading = read_markdown(text, "input");
    round_trip(&saved(None, &reading.delta));
    check_every_word(text, &reading);
    plan::describe("plan.md", text);
}

fn id(text: &str) {
    match address::id(text) {
        Ok(address::Id::Key(key)) => assert!(!key.as_str().contains(['/', '\\', ' ', '\''])),
        Ok(address::Id::Number(number)) => assert!(number > 0),
        Ok(address::Id::Page(page)) => project(&page.path),
        Err(error) => assert!(!error.message.contains(char::is_control), "{error}"),
    }
}

fn remote(text: &str) {
    if let Some(url) = address::git_url(text) {
        project(&url.path);
        match url.host {
            address::GitHost::Ssh(name) => assert!(!name.starts_with('-'), "{name}"),
            address::GitHost::Web(site) => assert!(!site.host().contains('@'), "{site}"),
        }
    }
    address::ssh_target("alias", text);
}

/// A project's path goes into URLs as it stands.
fn project(path: &str) {
    if let Some(path) = address::project_path(Service::GitLab, path) {
        assert!(
            path.split('/').all(|name| !matches!(name, "" | "." | "..")),
            "{path}"
        );
        assert!(!path.contains(['?', '#', '%', '\\']), "{path}");
    }
}

/// Each client can answer any payload that can be read.
fn payload(input: &[u8]) {
    let reply = HookReply {
        context: Some("notes".to_owned()),
        notice: None,
    };
    for &client in clients::ALL {
        if let Ok(payload) = Payload::read(client, input) {
            std::hint::black_box(reply.render(client, &payload));
        }
    }
}

struct Verbatim;

impl Cleaner for Verbatim {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn path(&self, path: &str) -> Option<String> {
        Some(path.to_owned())
    }
}

/// A trace can be shown and stored, whatever each client's reader made of the lines.
fn transcript(input: &[u8]) {
    for &client in clients::ALL {
        let mut trace = Trace::default();
        for line in input.split(|&byte| byte == b'\n') {
            read_line(client, line, &mut |event| trace.apply(event));
        }
        trace.seal(&Verbatim);
        let stored = serde_json::to_string(&trace).expect("a trace is JSON");
        let loaded: Trace = serde_json::from_str(&stored).expect("a stored trace loads");
        let lists = |trace: &Trace| trace.lists(&Kept::default(), &|_| true);
        assert_eq!(lists(&loaded), lists(&trace));
    }
}

/// Whatever can be read can be exported, and the export can be read.
fn state(text: &str) {
    let text = &every_word::numbered(&unify_line_ends(text));
    StateFormat::of_input(Path::new("-"), text);
    for format in [StateFormat::Yaml, StateFormat::Json] {
        let Ok(reading) = format.read(text, "input") else {
            continue;
        };
        // Comments, directives, tags and what `<<` overrides are not notes. A file with no notes is refused,
        // and a secret is masked.
        if !text.contains(['#', '/', '%', '!', '<'])
            && !reading.delta.is_empty()
            && !format!("{reading:?}").contains(MASK)
        {
            check_every_word(text, &reading);
        }
        let exported = format.write(&State {
            checkpoint: &saved(None, &reading.delta),
            task: "",
            project: "",
        });
        assert!(format.read(&exported, "export").is_ok(), "{exported}");
    }
}

fn redact(text: &str) {
    static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| {
        Redactor::new(
            &[],
            [],
            Path::new("/home/owner/api"),
            Some(Path::new("/home/owner")),
        )
    });
    let once = REDACTOR.mask(text).text;
    assert_eq!(REDACTOR.mask(&once).text, once);
    REDACTOR.find_secrets(text);
}
