//! Builds the request of every save, claim and release, a hook's too.

use std::path::{Path, PathBuf};

use super::Project;
use crate::error::Result;
use crate::format::Templates;
use crate::model::{
    CheckpointId, CodeSeen, Delta, Event, Notice, Observation, OptionalStep, Section, SessionId,
    Snapshot, TextKey, Time, paths,
};
use crate::store::{Given, Request};

impl Project {
    /// Returns a redacted request for the session's own issue, and how many secrets it held.
    /// `exports` are files that this save writes, besides those in the settings.
    pub(super) fn request(
        &self,
        session: &SessionId,
        event: Event,
        delta: Delta,
        exports: &[PathBuf],
    ) -> Result<(Request, usize)> {
        let mut seen = self.bare_observation(session);
        let record = self.store.session(session)?;
        if record.is_free() {
            // The session may be about to go on with the issue of one that was killed.
            self.end_killed_sessions(Some(session));
        }
        if event.is_checkpoint() {
            let deadline = self.deadline();
            let deadline = deadline.within(deadline.left() / 2);
            // If git fails, the notes matter more: the checkpoint says that its state is unknown.
            let snapshot = (self.effects.snapshot)(&self.workspace, deadline, Templates::prepare);
            seen.git = snapshot.unwrap_or_else(|error| {
                self.notices
                    .push(Notice::StepFailed(OptionalStep::RecordGit, error));
                Snapshot {
                    branch: self.workspace.branch(),
                    remark: Some("git did not answer".to_owned()),
                    ..Snapshot::default()
                }
            });
            if !delta.items(Section::Progress).is_empty() || record.reports_progress {
                seen.lines = self.workspace.line_counts(deadline);
            }
            seen.own_paths = self.own_paths(exports);
            seen.code = self.code_seen(&record, &seen.git);
            seen.code.missing.take_if(|_| delta.clear_code);
            seen.files = existing_files(self, &delta);
        } else {
            seen.git.branch = self.workspace.branch();
        }
        let (delta, in_notes) = self.redactor().redact_and_count(delta)?;
        let (seen, in_git) = self.redactor().redact_and_count(seen)?;
        let request = Request {
            id: CheckpointId::random(),
            event,
            given: Given::default(),
            delta,
            seen,
            takeover: false,
            automatic: false,
            ended: false,
        };
        Ok((request, in_notes + in_git))
    }

    /// Returns who is saving and when, with nothing from git.
    pub(super) fn bare_observation(&self, session: &SessionId) -> Observation {
        Observation {
            session: session.clone(),
            time: Time::from(&self.effects.clock.local()),
            git: Snapshot::default(),
            lines: None,
            own_paths: Vec::new(),
            files: Vec::new(),
            shares_trace: self.config().is_ok_and(|config| config.share_transcript),
            client: self.client_name(session).map(str::to_owned),
            code: CodeSeen::default(),
        }
    }

    /// Returns `request` with a change to what it saw.
    pub(super) fn with_seen(
        &self,
        mut request: Request,
        change: impl FnOnce(&mut Observation),
    ) -> Result<Request> {
        let mut seen = Observation::clone(&request.seen);
        change(&mut seen);
        request.seen = self.redactor().redact(seen)?;
        Ok(request)
    }

    /// Returns the prefixes, as `git status` prints them, of the paths that saves write.
    pub(super) fn own_paths(&self, exports: &[PathBuf]) -> Vec<String> {
        let config = self.config().ok();
        let folder = config.and_then(|config| self.relative(config.local_dir.as_ref()?));
        let start_of = |export: &Path| {
            let folder = dunce::canonicalize(self.env.folder()).ok()?;
            let path = self.relative(&folder.join(export))?;
            path.split("{time}")
                .next()
                .filter(|start| !start.is_empty())
                .map(str::to_owned)
        };
        let exports = config
            .iter()
            .flat_map(|config| &config.export)
            .chain(exports);
        let folder = folder.map(|folder| folder + "/");
        folder
            .into_iter()
            .chain(exports.filter_map(|export| start_of(export)))
            .collect()
    }
}

/// Returns the paths in the notes that exist, so that a recall can tell when one has gone.
fn existing_files(project: &Project, delta: &Delta) -> Vec<TextKey> {
    const MAX_PATHS: usize = 500;
    let texts = delta
        .sections
        .values()
        .flatten()
        .chain(delta.extra.iter().map(|extra| &extra.body));
    let named = texts.flat_map(|text| paths::named_in(text)).take(MAX_PATHS);
    named
        .filter(|path| project.workspace.root().join(path).exists())
        .map(TextKey::of_path)
        .collect()
}
