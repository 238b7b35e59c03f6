//! The rules' stable names, and how much each one matters.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::error::{Error, Kind, Result};
use crate::model::Notice;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    ResumeFirst,
    ResumeTarget,
    MissingCheckpoint,
    MissingSection,
    EmptyNextSteps,
    OnlyAutomatic,
    VagueNextSteps,
    WeakSummary,
    MultipleIssuesPerSession,
    ContestedClaim,
    StaleClaim,
    ClosedButClaimed,
    UntrustedCheckpoint,
    Secret,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Warning,
    Error,
}

/// A rule is an error by default only if it is sure, and the work is at risk.
#[rustfmt::skip]
const RULES: [(Rule, &str, Level); 14] = [
    (Rule::ResumeFirst,              "resume-first",                Level::Error),
    (Rule::ResumeTarget,             "resume-target",               Level::Error),
    (Rule::MissingCheckpoint,        "missing-checkpoint",          Level::Error),
    (Rule::MissingSection,           "missing-section",             Level::Error),
    (Rule::EmptyNextSteps,           "empty-next-steps",            Level::Error),
    (Rule::OnlyAutomatic,            "only-automatic",              Level::Warning),
    (Rule::VagueNextSteps,           "vague-next-steps",            Level::Warning),
    (Rule::WeakSummary,              "weak-summary",                Level::Warning),
    (Rule::MultipleIssuesPerSession, "multiple-issues-per-session", Level::Error),
    (Rule::ContestedClaim,           "contested-claim",             Level::Warning),
    (Rule::StaleClaim,               "stale-claim",                 Level::Warning),
    (Rule::ClosedButClaimed,         "closed-but-claimed",          Level::Warning),
    (Rule::UntrustedCheckpoint,      "untrusted-checkpoint",        Level::Warning),
    (Rule::Secret,                   "secret",                      Level::Error),
];

impl Rule {
    pub fn name(self) -> &'static str {
        RULES[self as usize].1
    }

    /// Returns a finding of this rule. `cause` and `fix` are lowercase, with no full stop.
    pub fn found(self, cause: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding {
            rule: self,
            cause: cause.into(),
            fix: fix.into(),
            url: None,
        }
    }
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// One thing that is wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    pub cause: String,
    pub fix: String,
    /// The comment at fault, if it is not the issue as a whole.
    pub url: Option<String>,
}

impl Finding {
    pub fn at(self, url: Option<&str>) -> Self {
        let url = url.map(str::to_owned);
        Self { url, ..self }
    }
}

/// Each rule's level, after `[lint.rules]` is applied.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Levels(BTreeMap<Rule, Level>);

impl Levels {
    /// Reads `[lint.rules]`. An unknown rule gets a notice.
    pub fn read(written: &BTreeMap<String, String>) -> Result<(Self, Vec<Notice>)> {
        let (mut levels, mut notices) = (BTreeMap::new(), Vec::new());
        for (name, level) in written {
            let Some(&(rule, ..)) = RULES.iter().find(|(_, known, _)| known == name) else {
                let names = RULES.iter().map(|&(_, known, _)| known);
                let nearest = names.min_by_key(|known| strsim::levenshtein(known, name));
                let nearest = nearest.unwrap_or_default();
                notices.push(Notice::IgnoredSetting {
                    problem: format!("unknown lint rule `{name}`"),
                    fix: format!("did you mean `{nearest}`?"),
                });
                continue;
            };
            let known = [Level::Off, Level::Warning, Level::Error];
            let Some(level) = known.into_iter().find(|known| known.name() == level) else {
                let message = format!("`lint.rules.{name}` is set to `{level}`");
                let hint = "set it to `off`, `warning` or `error`";
                return Err(Error::new(Kind::Config, message, hint));
            };
            levels.insert(rule, level);
        }
        Ok((Self(levels), notices))
    }

    /// Whether one of `findings` is an error, or with `strict` a warning.
    pub fn fail(&self, findings: &[Finding], strict: bool) -> bool {
        let mut levels = findings.iter().map(|finding| self.of(finding.rule));
        levels.any(|level| level == Level::Error || (strict && level == Level::Warning))
    }

    pub fn of(&self, rule: Rule) -> Level {
        *self.0.get(&rule).unwrap_or(&RULES[rule as usize].2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, level: &str) -> Result<(Levels, Vec<Notice>)> {
        Levels::read(&[(name.to_owned(), level.to_owned())].into())
    }

    #[test]
    fn every_rule_is_set_by_its_name_and_documented_with_its_default() {
        let manual = std::fs::read_to_string("docs/lint.md").unwrap();
        for (rule, name, level) in RULES {
            assert_eq!((rule.name(), Levels::default().of(rule)), (name, level));
            assert_eq!(read(name, "off").unwrap().0.of(rule), Level::Off);
            let row = format!("| `{name}` | {} |", level.name());
            assert!(manual.contains(&row), "docs/lint.md lacks {row}");
        }
    }

    #[test]
    fn a_misspelt_rule_warns_and_a_misspelt_level_fails() {
        let (_, warnings) = read("stale-claims", "off").unwrap();
        let expected = "unknown lint rule `stale-claims`; did you mean `stale-claim`?";
        assert_eq!(
            warnings.iter().map(Notice::to_string).collect::<Vec<_>>(),
            [expected]
        );
        assert_eq!(read("secret", "warn").unwrap_err().kind, Kind::Config);
    }
}
