//! `lint`.
//!
//! A project may have any number of issues, so they are read in batches, each
//! with a deadline of its own, and no faster than the services allow.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::{Args, ValueEnum};

use super::app::App;
use super::output;
use super::spinner::{while_running, while_waiting};
use crate::engine::{LintedIssue, Pace, Subject};
use crate::error::{Error, Kind, Result};
use crate::lint::{Levels, LintReport, SubjectReport, check_comment, check_sessions, inert};
use crate::model::labels::{IN_PROGRESS, TRACKING};
use crate::model::{IssueChange, Place};
use crate::redact::Redactor;
use crate::system::clock::SystemClock;
use crate::text::read_input;

/// How many issues share one deadline.
const BATCH: usize = 64;
/// GitHub, the strictest, allows 900 reads and 80 writes a minute.
const READS_A_MINUTE: usize = 800;
const EDITS_A_MINUTE: usize = 25;

#[derive(Debug, Args)]
pub struct Lint {
    /// The issues to check; without any, every open tracking issue
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Check the one comment in this file, offline; `-` is stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ids", "fix"])]
    file: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Repair labels and assignees that disagree with the claim
    #[arg(long)]
    fix: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum ReportFormat {
    #[default]
    Text,
    Json,
    /// Annotations, a step summary and outputs for GitHub Actions
    Github,
}

impl Lint {
    pub fn wants_json(&self) -> bool {
        self.format == ReportFormat::Json
    }

    pub fn run(&self, app: &App) -> Result<ExitCode> {
        let (levels, warnings) = Levels::read(&app.config()?.lint_rules)?;
        warnings.iter().for_each(|warning| output::warn(warning));
        let redactor = app.redactor()?;
        let report = match &self.file {
            Some(path) => LintReport::new(
                "file",
                vec![check_file(path, &redactor)?],
                levels,
                &redactor,
            ),
            None => {
                let outcomes = self.check_issues(app, &levels, &redactor)?;
                LintReport::new("issue", outcomes, levels, &redactor)
            }
        };
        match self.format {
            _ if app.global.json => output::raw(&report.json()),
            ReportFormat::Text | ReportFormat::Json => output::say(&report.text()),
            ReportFormat::Github => {
                output::say(&report.annotations());
                append("GITHUB_STEP_SUMMARY", &report.step_summary())?;
                append("GITHUB_OUTPUT", &report.step_outputs())?;
            }
        }
        Ok(report.exit_code(self.strict).into())
    }

    fn check_issues(
        &self,
        app: &App,
        levels: &Levels,
        redactor: &Redactor,
    ) -> Result<Vec<SubjectReport>> {
        let label = failure_label(app)?;
        let subjects = self.subjects(app)?;
        let (mut linted, unreadable) = read(app, &subjects, redactor)?;
        // A key and the number that it became, or one ID given twice, are one issue.
        linted.sort_by_key(|one| (one.issue.at.id.number(), one.issue.at.id.clone()));
        linted.dedup_by(|a, b| a.issue.at == b.issue.at);
        let holders = Vec::from_iter(
            linted
                .iter()
                .map(|one| (one.holder.as_ref(), &one.issue.at.id)),
        );
        for (index, finding) in check_sessions(&holders) {
            linted[index].outcome.findings.push(finding);
        }

        let mut pace = Pace::new(EDITS_A_MINUTE);
        for one in &mut linted {
            let mut change = if self.fix {
                one.repair.clone()
            } else {
                IssueChange::default()
            };
            let fails = levels.fail(&one.outcome.findings, self.strict);
            match label {
                Some(label) if fails == one.issue.has_label(label) => {}
                Some(label) if fails => change.add_labels.push(label.to_owned()),
                Some(label) => change.remove_labels.push(label.to_owned()),
                None => {}
            }
            if change != IssueChange::default() {
                while_waiting(|| edit(app, one, &change, &mut pace))?;
            }
        }
        Ok(linted
            .into_iter()
            .map(|one| one.outcome)
            .chain(unreadable)
            .collect())
    }

    fn subjects(&self, app: &App) -> Result<Vec<Subject>> {
        let engine = app.engine()?;
        if !self.ids.is_empty() {
            let named = |id: &String| engine.locator.resolve(id).map(Subject::Named);
            return self.ids.iter().map(named).collect();
        }
        let subjects = while_waiting(|| engine.issues_to_lint())?;
        if subjects.is_empty() {
            let place = engine.locator.destination()?;
            output::note(
                output::BOLD,
                "note",
                &format!("{place} has no open tracking issue"),
            );
        }
        Ok(subjects)
    }
}

fn check_file(path: &Path, redactor: &Redactor) -> Result<SubjectReport> {
    Ok(SubjectReport {
        name: path.display().to_string(),
        findings: check_comment(&read_input(path)?, redactor),
        ..SubjectReport::default()
    })
}

fn failure_label(app: &App) -> Result<Option<&str>> {
    let label = app.config()?.lint_label.as_deref();
    let is_taken = |label: &&str| {
        [TRACKING, IN_PROGRESS]
            .iter()
            .any(|l| l.eq_ignore_ascii_case(label))
    };
    match label.filter(is_taken) {
        None => Ok(label),
        Some(taken) => Err(Error::new(
            Kind::Config,
            format!("`lint.label` is `{taken}`, which marks tracking issues and claims"),
            "choose another label, such as `needs-checkpoint`",
        )),
    }
}

/// Returns the issues that were checked, and those that could not be read.
fn read(
    app: &App,
    subjects: &[Subject],
    redactor: &Redactor,
) -> Result<(Vec<LintedIssue>, Vec<SubjectReport>)> {
    let done = AtomicUsize::new(0);
    let progress = || {
        format!(
            "checked {} of {} issues",
            done.load(Ordering::Relaxed),
            subjects.len()
        )
    };
    let mut pace = Pace::new(READS_A_MINUTE);
    let mut results: Vec<Result<LintedIssue>> = Vec::new();
    while_running(progress, || -> Result<()> {
        for batch in subjects.chunks(BATCH) {
            pace.admit(batch.iter().map(Subject::requests).sum(), &SystemClock);
            let engine = app.engine()?;
            let (_, parallel) = engine.tracker(&batch[0].at().place)?;
            results.extend(parallel.map(batch, |subject| {
                let linted = engine.lint(subject, redactor);
                done.fetch_add(1, Ordering::Relaxed);
                linted
            }));
            // If the tracker has stopped answering, each further batch would wait out its deadline.
            let this_batch = &results[results.len() - batch.len()..];
            let is_outage =
                |result: &Result<_>| result.as_ref().is_err_and(|e| e.kind.is_transient());
            if let (true, Some(Err(error))) = (this_batch.iter().all(is_outage), results.last()) {
                let error = error.clone();
                results.resize_with(subjects.len(), || Err(error.clone()));
                break;
            }
        }
        Ok(())
    })?;
    let (mut linted, mut unreadable) = (Vec::new(), Vec::new());
    for (subject, result) in subjects.iter().zip(results) {
        match result {
            Ok(one) => linted.push(one),
            Err(error) => unreadable.push(SubjectReport {
                name: subject.at().id.to_string(),
                unreadable: Some(error),
                ..SubjectReport::default()
            }),
        }
    }
    Ok((linted, unreadable))
}

/// An edit that fails is a warning, as the findings stand without it.
fn edit(app: &App, one: &mut LintedIssue, change: &IssueChange, pace: &mut Pace) -> Result<()> {
    pace.admit(
        usize::from(one.issue.at.place != Place::Local),
        &SystemClock,
    );
    let reason = match app.engine()?.relabel(&one.issue, change) {
        Ok(changes) if changes.is_empty() => "that needs write access".to_owned(),
        Ok(changes) => {
            one.outcome.repairs = changes;
            return Ok(());
        }
        Err(error) => inert(&error.message),
    };
    let id = &one.issue.at.id;
    app.store.warn(format!(
        "the labels and assignees of issue {id} were not changed: {reason}"
    ));
    Ok(())
}

/// Adds to the file that the runner names in `variable`, if it names one.
fn append(variable: &str, text: &str) -> Result<()> {
    let Some(path) = env::var_os(variable).filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::io("write", Path::new(&path), &cause))
}
