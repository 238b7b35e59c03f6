//! `lint`.

mod subject;

use self::subject::{LintedIssue, Subject};
use super::pace::Pace;
use super::{Outcome, Project, TextFile};
use crate::error::{Error, Kind, Result};
use crate::lint::{
    Levels, LintReport, SubjectReport, check_comment, check_sessions, describe, inert,
};
use crate::model::labels::{IN_PROGRESS, TRACKING};
use crate::model::{IssueChange, Notice, OptionalStep};

/// GitHub, the strictest, allows 80 writes a minute.
const EDITS_A_MINUTE: usize = 25;

#[derive(Debug, Clone, Default)]
pub struct LintInput {
    /// The issues to check; without any, every open tracking issue.
    pub ids: Vec<String>,
    /// One comment to check, in place of any issue.
    pub file: Option<TextFile>,
    /// Whether warnings fail too.
    pub strict: bool,
    /// Whether to repair labels and assignees.
    pub fix: bool,
}

impl Project {
    pub fn lint(&self, input: &LintInput) -> Outcome<LintReport> {
        self.outcome(|| {
            let (levels, ignored) = Levels::read(&self.config()?.lint_rules)?;
            self.notices.extend(ignored);
            let redactor = self.redactor().check()?;
            let Some(file) = &input.file else {
                let reports = check_issues(self, input, &levels)?;
                return Ok(LintReport::new("issue", reports, levels, redactor));
            };
            let report = SubjectReport {
                name: file.path.display().to_string(),
                findings: check_comment(&file.text, redactor),
                ..SubjectReport::default()
            };
            Ok(LintReport::new("file", vec![report], levels, redactor))
        })
    }
}

fn check_issues(
    project: &Project,
    input: &LintInput,
    levels: &Levels,
) -> Result<Vec<SubjectReport>> {
    let label = failure_label(project)?;
    let subjects = subjects(project, &input.ids)?;
    let results = project.in_batches(&subjects, "checked", |services, subject| {
        subject.check(services)
    });
    let (mut linted, mut unreadable) = (Vec::new(), Vec::new());
    for (subject, result) in subjects.iter().zip(results?) {
        match result {
            Ok(one) => linted.push(one),
            Err(error) => unreadable.push(SubjectReport {
                name: subject.at().id.to_string(),
                unreadable: Some(error),
                ..SubjectReport::default()
            }),
        }
    }
    // A key and the number that it became, or one ID given twice, are one issue.
    linted.sort_by_key(|one| (one.issue.at.id.number(), one.issue.at.id.clone()));
    linted.dedup_by(|a, b| a.issue.at == b.issue.at);
    let holders: Vec<_> = linted
        .iter()
        .map(|one| (one.holder.as_ref(), &one.issue.at.id))
        .collect();
    for (index, finding) in check_sessions(&holders) {
        linted[index].outcome.findings.push(finding);
    }

    let mut pace = Pace::new(EDITS_A_MINUTE);
    for one in &mut linted {
        let mut change = if input.fix {
            one.repair.clone()
        } else {
            IssueChange::default()
        };
        let fails = levels.fail(&one.outcome.findings, input.strict);
        match label {
            Some(label) if fails == one.issue.has_label(label) => {}
            Some(label) if fails => change.add_labels.push(label.to_owned()),
            Some(label) => change.remove_labels.push(label.to_owned()),
            None => {}
        }
        if change != IssueChange::default() {
            project.waiting(|| edit(project, one, &change, &mut pace))?;
        }
    }
    Ok(linted
        .into_iter()
        .map(|one| one.outcome)
        .chain(unreadable)
        .collect())
}

fn subjects(project: &Project, ids: &[String]) -> Result<Vec<Subject>> {
    let services = project.services()?;
    if !ids.is_empty() {
        let named = |id: &String| services.locator.resolve(id).map(Subject::Named);
        return ids.iter().map(named).collect();
    }
    let subjects = project.waiting(|| Subject::all(&services))?;
    if subjects.is_empty() {
        project
            .notices
            .push(Notice::NothingToLint(services.locator.destination()?));
    }
    Ok(subjects)
}

fn failure_label(project: &Project) -> Result<Option<&str>> {
    let label = project.config()?.lint_label.as_deref();
    let is_taken = |label: &&str| {
        [TRACKING, IN_PROGRESS]
            .iter()
            .any(|ours| ours.eq_ignore_ascii_case(label))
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

/// An edit that fails is only a notice, because the findings are valid without it.
fn edit(
    project: &Project,
    one: &mut LintedIssue,
    change: &IssueChange,
    pace: &mut Pace,
) -> Result<()> {
    let at = &one.issue.at;
    let is_remote = project.services()?.trackers.traits(&at.place).is_remote;
    pace.admit(usize::from(is_remote), &*project.effects.clock);
    // The deadline starts after that wait.
    let tracker = project.services()?.trackers.open(&at.place);
    let after = tracker
        .update_issue(&one.issue, change)
        .and_then(|()| tracker.issue(&at.id));
    let error = match after.map(|after| describe(&one.issue, &after)) {
        Ok(changes) if changes.is_empty() => Error::new(
            Kind::Token,
            "that needs write access",
            "use a token that has it",
        ),
        Ok(changes) => {
            one.outcome.repairs = changes;
            return Ok(());
        }
        Err(error) => Error {
            message: inert(&error.message),
            ..error
        },
    };
    project.notices.push(Notice::StepFailed(
        OptionalStep::RelabelIssue(at.id.clone()),
        error,
    ));
    Ok(())
}
