//! A lint report as `--json` prints it.

use serde::Serialize;

use super::Level;

#[derive(Debug, Serialize)]
pub struct LintData<'a> {
    pub checked: usize,
    pub errors: usize,
    pub warnings: usize,
    pub findings: Vec<FindingData<'a>>,
    pub unreadable: Vec<UnreadableData<'a>>,
    pub fixed: Vec<FixData<'a>>,
}

#[derive(Debug, Serialize)]
pub struct FindingData<'a> {
    pub issue: &'a str,
    pub title: &'a str,
    pub url: Option<&'a str>,
    pub rule: &'a str,
    pub level: Level,
    pub cause: &'a str,
    pub fix: &'a str,
}

#[derive(Debug, Serialize)]
pub struct UnreadableData<'a> {
    pub issue: &'a str,
    pub code: &'a str,
    pub message: &'a str,
    pub hint: &'a str,
}

#[derive(Debug, Serialize)]
pub struct FixData<'a> {
    pub issue: &'a str,
    pub changes: &'a [String],
}
