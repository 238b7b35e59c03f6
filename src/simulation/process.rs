//! Carries out one move. A command or a hook is one call of `ops`, in a new `Project`.

use std::fmt::Debug;
use std::sync::Arc;

use serde_json::json;

use super::connection::{STRANGER, TEAMMATE};
use super::ledger::{Ledger, SaveAnswer, title_of};
use super::machine::Machine;
use super::moves::{IssueFlag, Move, MoveKind, Revision, SaveFlags};
use crate::clients::{self, HookReply, Moment, Payload};
use crate::error::Kind;
use crate::format::event_comment;
use crate::model::{Account, CheckpointId, Event, IssueArg, Marker, Notice, Section, SessionId};
use crate::ops::{Notes, Outcome, Project, RecallInput, SaveInput, SaveReport};

pub fn perform(command: &Move, machine: &Machine, ledger: &Arc<Ledger>) {
    let id = CheckpointId::random();
    let invocation = ledger.begin(command, id, machine);
    let number = invocation.number;
    machine.world.state().note(format_args!("{id} {command:?}"));
    let open = || {
        let ledger = ledger.clone();
        let before_request = move || ledger.invocations()[number].must_be_on_disk = true;
        machine.open(command.session, before_request)
    };
    let log = |answer: &dyn Debug| {
        // The scratch folder differs from run to run, and the log must not.
        let home = machine.home().display().to_string();
        let line = format!("{id} is told {answer:?}").replace(&home, "~");
        machine.world.state().note(line);
    };
    match command.kind {
        MoveKind::Save(flags) => {
            let outcome = open().save(&save_input(id, flags));
            let answer = save_answer(id, &outcome);
            log(&(&answer, outcome.result.map(|report| report.issue)));
            ledger.invocations()[number].answer = Some(answer);
        }
        MoveKind::Claim { issue, takeover } => {
            let outcome = open().claim(Some(&issue.to_string()), takeover);
            log(&outcome.result.map(|report| report.delivery));
        }
        MoveKind::Release => log(&open()
            .release(None, false)
            .result
            .map(|report| report.delivery)),
        MoveKind::Hook(moment) => log(&hook(&open(), command.session, moment).notice),
        MoveKind::Recall(issue) => {
            let input = RecallInput {
                issue: Some(issue.to_string()),
                checkpoint: None,
            };
            // `recall` would start git, to compare the checkpoint with the work tree.
            log(&open().recall_as(&input, None).result.map(drop));
        }
        MoveKind::Sync => {
            let was_broken = machine.is_config_broken();
            let result = open().sync(None).result.map(drop);
            log(&result);
            if let Err(error) = result {
                assert!(was_broken && error.kind == Kind::Config, "sync: {error}");
            }
        }
        MoveKind::Forge(issue) => {
            let session = SessionId::parse(command.session).unwrap();
            let forged = event_comment(&Marker::new(id, 0, Event::Claim, session), "");
            let server = &mut machine.world.state().server;
            let _ = server.add_comment(&issue.into(), &Account::new(STRANGER), &forged);
        }
        MoveKind::Remark(issue, text) => {
            let server = &mut machine.world.state().server;
            let _ = server.add_comment(&issue.into(), &Account::new(TEAMMATE), text);
        }
        MoveKind::Reword(issue) => {
            let server = &mut machine.world.state().server;
            server.reword(&issue.into(), "After ", "Soon after ");
        }
        MoveKind::UseLocalTracker => machine.use_local_tracker(),
        MoveKind::UseServer => machine.set_consent(false),
        MoveKind::BreakConfig(breakage) => machine.break_config(breakage),
        MoveKind::MendConfig => machine.mend_config(),
        MoveKind::SetPublic(is_public) => machine.world.state().server.is_public = is_public,
        MoveKind::SetConsent(is_given) => machine.set_consent(is_given),
    }
}

fn save_input(id: CheckpointId, flags: SaveFlags) -> SaveInput {
    let mut notes = Notes {
        title: flags.has_title.then(|| title_of(id)),
        ..Notes::default()
    };
    if flags.has_notes {
        notes.items = vec![
            (Section::Next, format!("After {id}")),
            (Section::Context, id.to_string()),
        ];
    }
    match flags.revision {
        Some(Revision::Write((section, text))) => notes.items.push((section, text.to_owned())),
        Some(Revision::Drop((_, text)) | Revision::DropRemark(text)) => {
            notes.drops.push(text.to_owned());
        }
        None => {}
    }
    SaveInput {
        id,
        notes,
        issue: match flags.issue {
            IssueFlag::Absent => IssueArg::Own,
            IssueFlag::Number(number) => IssueArg::Named(number.to_string()),
            IssueFlag::New => IssueArg::New,
        },
        completes: flags.completes,
        takeover: flags.takeover,
        ..SaveInput::default()
    }
}

fn save_answer(id: CheckpointId, outcome: &Outcome<SaveReport>) -> SaveAnswer {
    let holds_the_notes = |notice: &Notice| match notice {
        Notice::UnsavedNotes(text) => text.contains(&id.to_string()),
        _ => false,
    };
    match &outcome.result {
        Ok(report) => SaveAnswer::Acknowledged(report.delivery.clone()),
        Err(error) if error.hint.starts_with("your notes are kept") => SaveAnswer::Kept,
        Err(_) if outcome.notices.iter().any(holds_the_notes) => SaveAnswer::HandedBack,
        Err(_) => SaveAnswer::Failed,
    }
}

/// Sends the event for `moment` of any client that has one.
fn hook(project: &Project, session: &str, moment: Moment) -> HookReply {
    let events = clients::ALL.iter().filter_map(|&client| {
        let mut events = client.profile().events.iter();
        Some((client, events.find(|event| event.moment == moment)?.name))
    });
    let (client, event) = fastrand::choice(events.collect::<Vec<_>>()).unwrap();
    let json = json!({ "hook_event_name": event, "session_id": session }).to_string();
    let payload = Payload::read(client, json.as_bytes()).unwrap();
    project.hook(client, &payload, None)
}
