//! What a run of lint found, as text, as JSON and for GitHub Actions.
//!
//! Any of them may land in a workflow's log, where the runner obeys a line that
//! starts with `::` or holds `##[`. So an issue's text is masked, kept to one
//! line behind words of ours, and has that bracket spaced out.

use std::fmt::Write;

use url::Url;

use super::data::{FindingData, FixData, LintData, UnreadableData};
use super::{Finding, Level, Levels};
use crate::error::Error;
use crate::format::escape::fenced;
use crate::redact::Redactor;
use crate::text::{clip, count, one_line, printable};

/// The exit code for findings.
const FINDINGS: u8 = 6;
/// GitHub drops a step summary of more than 1 MiB.
const MAX_SUMMARY: usize = 900_000;

/// What was found on one issue or file.
#[derive(Debug, Clone, Default)]
pub struct SubjectReport {
    /// The issue's id, or the file's path.
    pub name: String,
    pub title: String,
    pub url: Option<String>,
    pub findings: Vec<Finding>,
    /// What `--fix` changed.
    pub repairs: Vec<String>,
    /// Why it could not be checked.
    pub unreadable: Option<Error>,
}

#[derive(Debug)]
pub struct LintReport {
    subjects: Vec<SubjectReport>,
    levels: Levels,
    /// "issue" or "file".
    noun: &'static str,
}

impl LintReport {
    /// Drops the rules that are off, and masks every secret.
    pub fn new(
        noun: &'static str,
        mut subjects: Vec<SubjectReport>,
        levels: Levels,
        redactor: &Redactor,
    ) -> Self {
        // Masking comes first, as a clipped secret would no longer be recognised.
        let mask = |text: &mut String| *text = clip(&redactor.mask(text).text, 400).into_owned();
        for subject in &mut subjects {
            subject.findings.retain(|f| levels.of(f.rule) != Level::Off);
            subject.findings.sort_by_key(|finding| finding.rule);
            for finding in &mut subject.findings {
                mask(&mut finding.cause);
                mask(&mut finding.fix);
            }
            if let Some(error) = &mut subject.unreadable {
                mask(&mut error.message);
            }
            mask(&mut subject.title);
        }
        Self {
            subjects,
            levels,
            noun,
        }
    }

    /// An issue that could not be read never passes.
    pub fn exit_code(&self, strict: bool) -> u8 {
        let fails = |subject: &SubjectReport| self.levels.fail(&subject.findings, strict);
        if self.subjects.iter().any(fails) {
            return FINDINGS;
        }
        let first = self.unreadable().next();
        first.map_or(0, |(_, error)| error.kind.exit_code())
    }

    pub fn text(&self) -> String {
        let blocks = self
            .subjects
            .iter()
            .filter_map(|subject| self.block(subject));
        blocks.map(|block| block + "\n\n").collect::<String>() + &self.verdict() + "\n"
    }

    /// Returns the JSON, spelled so that a runner finds no workflow command in it.
    pub fn json(&self) -> String {
        let json = serde_json::to_string_pretty(&self.data()).expect("a report's keys are strings");
        json.replace("##[", r"#\u0023[") + "\n"
    }

    pub fn data(&self) -> LintData<'_> {
        let findings = self
            .findings()
            .map(|(subject, finding, level)| FindingData {
                issue: &subject.name,
                title: &subject.title,
                url: link(subject, finding),
                rule: finding.rule.name(),
                level,
                cause: &finding.cause,
                fix: &finding.fix,
            });
        let unreadable = self.unreadable().map(|(subject, error)| UnreadableData {
            issue: &subject.name,
            code: error.kind.code(),
            message: &error.message,
            hint: &error.hint,
        });
        let repaired = self
            .subjects
            .iter()
            .filter(|subject| !subject.repairs.is_empty());
        let fixed = repaired.map(|subject| FixData {
            issue: &subject.name,
            changes: &subject.repairs,
        });
        LintData {
            checked: self.checked(),
            errors: self.total(Level::Error),
            warnings: self.total(Level::Warning),
            findings: findings.collect(),
            unreadable: unreadable.collect(),
            fixed: fixed.collect(),
        }
    }

    /// Returns one workflow command for each finding, and the verdict.
    pub fn annotations(&self) -> String {
        let mut lines = String::new();
        let mut annotate = |level: &str, title: &str, message: &str| {
            // Runners based on `act` split a command at its last `::`. Twice, for `:::`.
            let message = inert(message).replace("::", ": :").replace("::", ": :");
            let message = message.replace('%', "%25");
            let _ = writeln!(lines, "::{level} title={title}::{message}");
        };
        for (subject, finding, level) in self.findings() {
            let Finding { cause, fix, .. } = finding;
            let (label, link) = (self.label(subject), link(subject, finding));
            let message = format!("{label}: {cause}; {fix} {}", link.unwrap_or_default());
            annotate(level.name(), finding.rule.name(), &message);
        }
        for (subject, Error { message, hint, .. }) in self.unreadable() {
            let label = self.label(subject);
            annotate(
                "error",
                "unreadable",
                &format!("{label}: {message}; {hint}"),
            );
        }
        for subject in self
            .subjects
            .iter()
            .filter(|subject| !subject.repairs.is_empty())
        {
            let (label, repairs) = (self.label(subject), subject.repairs.join("; "));
            annotate("notice", "fixed", &format!("{label}: {repairs}"));
        }
        lines + &self.verdict() + "\n"
    }

    /// Returns the markdown of a step summary. An issue's text appears only inside fences.
    pub fn step_summary(&self) -> String {
        let mut summary = format!("### Tracking issues\n\n{}\n", self.verdict());
        for subject in &self.subjects {
            let Some(block) = self.block(subject) else {
                continue;
            };
            if summary.len() + block.len() > MAX_SUMMARY {
                return summary + "\nThe rest is in the log.\n";
            }
            let page = subject.url.as_deref().and_then(|url| Url::parse(url).ok());
            if let Some(page) = page.filter(|page| page.scheme().starts_with("http")) {
                let _ = write!(summary, "\n<{page}>\n");
            }
            let _ = write!(summary, "\n{}\n", fenced(&block));
        }
        summary
    }

    /// Returns the step's outputs, which are numbers only.
    pub fn step_outputs(&self) -> String {
        format!(
            "checked={}\nerrors={}\nwarnings={}\nunreadable={}\n",
            self.checked(),
            self.total(Level::Error),
            self.total(Level::Warning),
            self.unreadable().count(),
        )
    }

    /// Describes one subject, unless there is nothing to say.
    fn block(&self, subject: &SubjectReport) -> Option<String> {
        let mut lines = Vec::new();
        for finding in &subject.findings {
            let (level, rule) = (self.levels.of(finding.rule).name(), finding.rule.name());
            lines.push(format!("  {level} {rule}: {}", inert(&finding.cause)));
            lines.push(format!("    fix: {}", inert(&finding.fix)));
            lines.extend(link(subject, finding).map(|url| format!("    see: {}", inert(url))));
        }
        if let Some(error) = &subject.unreadable {
            lines.push(format!("  not checked: {}", inert(&error.message)));
            lines.push(format!("    fix: {}", inert(&error.hint)));
        }
        let repairs = subject.repairs.iter();
        lines.extend(repairs.map(|repair| format!("  fixed: {}", inert(repair))));
        let head = inert(&self.label(subject));
        (!lines.is_empty()).then(|| format!("{head}\n{}", lines.join("\n")))
    }

    fn label(&self, subject: &SubjectReport) -> String {
        let (noun, SubjectReport { name, title, .. }) = (self.noun, subject);
        if title.is_empty() {
            format!("{noun} {name}")
        } else {
            format!("{noun} {name} ({})", clip(title, 80))
        }
    }

    fn verdict(&self) -> String {
        let checked = count(self.checked(), self.noun);
        let errors = count(self.total(Level::Error), "error");
        let warnings = count(self.total(Level::Warning), "warning");
        let verdict = format!("Checked {checked}: {errors}, {warnings}.");
        match self.unreadable().count() {
            0 => verdict,
            some => format!("{verdict} {} could not be read.", count(some, self.noun)),
        }
    }

    fn findings(&self) -> impl Iterator<Item = (&SubjectReport, &Finding, Level)> {
        self.subjects.iter().flat_map(move |subject| {
            let findings = subject.findings.iter();
            findings.map(move |finding| (subject, finding, self.levels.of(finding.rule)))
        })
    }

    fn unreadable(&self) -> impl Iterator<Item = (&SubjectReport, &Error)> {
        let subjects = self.subjects.iter();
        subjects.filter_map(|subject| Some((subject, subject.unreadable.as_ref()?)))
    }

    fn checked(&self) -> usize {
        self.subjects.len() - self.unreadable().count()
    }

    fn total(&self, wanted: Level) -> usize {
        self.findings()
            .filter(|&(.., level)| level == wanted)
            .count()
    }
}

fn link<'a>(subject: &'a SubjectReport, finding: &'a Finding) -> Option<&'a str> {
    finding.url.as_deref().or(subject.url.as_deref())
}

/// Returns `text` as part of one line that neither a terminal nor a runner acts on.
pub fn inert(text: &str) -> String {
    printable(&one_line(text)).replace("##[", "## [")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Kind;
    use crate::lint::Rule;
    use crate::lint::testing::redactor;

    const TITLE: &str = "100%0A\n::error::a\r##[group]b ``` <b>\x1b[2J";

    fn report(subjects: Vec<SubjectReport>) -> LintReport {
        LintReport::new("issue", subjects, Levels::default(), &redactor())
    }

    fn with(rule: Rule) -> SubjectReport {
        SubjectReport {
            name: "7".to_owned(),
            title: TITLE.to_owned(),
            url: Some("https://git.example/issues/7".to_owned()),
            findings: vec![rule.found("the cause", "the fix")],
            ..SubjectReport::default()
        }
    }

    fn unreadable() -> SubjectReport {
        SubjectReport {
            name: "8".to_owned(),
            unreadable: Some(Error::new(Kind::Server, "it is down", "try again")),
            ..SubjectReport::default()
        }
    }

    #[test]
    fn an_issues_text_stays_text_in_annotations() {
        insta::assert_snapshot!(report(vec![with(Rule::ResumeFirst), unreadable()]).annotations(), @r"
        ::error title=resume-first::issue 7 (100%250A : :error: :a ## [group]b ``` <b>\u{1b}[2J): the cause; the fix https://git.example/issues/7
        ::error title=unreadable::issue 8: it is down; try again
        Checked 1 issue: 1 error, 0 warnings. 1 issue could not be read.
        ");
    }

    #[test]
    fn an_issues_text_stays_in_its_fence_in_the_summary() {
        insta::assert_snapshot!(report(vec![with(Rule::StaleClaim)]).step_summary(), @r"
        ### Tracking issues

        Checked 1 issue: 0 errors, 1 warning.

        <https://git.example/issues/7>

        ````text
        issue 7 (100%0A ::error::a ## [group]b ``` <b>\u{1b}[2J)
          warning stale-claim: the cause
            fix: the fix
            see: https://git.example/issues/7
        ````
        ");
    }

    #[test]
    fn json_keeps_the_text_without_spelling_a_command() {
        let json = report(vec![with(Rule::Secret)]).json();
        assert!(!json.contains("##["));
        let read: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert_eq!(read["findings"][0]["title"], TITLE);
    }

    #[test]
    fn errors_fail_warnings_fail_when_strict_and_the_unread_never_pass() {
        let codes = |subject: SubjectReport| {
            [false, true].map(|s| report(vec![subject.clone()]).exit_code(s))
        };
        assert_eq!(codes(SubjectReport::default()), [0, 0]);
        assert_eq!(codes(with(Rule::StaleClaim)), [0, 6]);
        assert_eq!(codes(with(Rule::Secret)), [6, 6]);
        assert_eq!(codes(unreadable()), [1, 1]);
    }
}
