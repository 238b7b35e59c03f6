//! `lint`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::{input, output};
use crate::error::{Error, Result};
use crate::ops::{LintInput, Project};
use crate::system::env::Env;

#[derive(Debug, Args)]
pub struct Lint {
    /// The issues to check [default: every open tracking issue]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Check the checkpoint in this file instead, with no network; `-` is stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ids", "fix"])]
    file: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Set each issue's labels and assignee to match who holds it
    #[arg(long)]
    fix: bool,
    /// The form of the report; `github` gives annotations, a step summary and outputs for GitHub Actions
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum ReportFormat {
    #[default]
    Text,
    Json,
    Github,
}

impl Lint {
    pub fn wants_json(&self) -> bool {
        self.format == ReportFormat::Json
    }

    pub fn run(self, project: &Project, env: &Env, json: bool) -> Result<ExitCode> {
        let report = output::notices(project.lint(&LintInput {
            ids: self.ids,
            file: self.file.map(|path| input::read(env, &path)).transpose()?,
            strict: self.strict,
            fix: self.fix,
        }))?;
        match self.format {
            _ if json => output::raw(&report.json()),
            ReportFormat::Text | ReportFormat::Json => output::say(&report.text()),
            ReportFormat::Github => {
                output::say(&report.annotations());
                append(env, "GITHUB_STEP_SUMMARY", &report.step_summary())?;
                append(env, "GITHUB_OUTPUT", &report.step_outputs())?;
            }
        }
        Ok(report.exit_code(self.strict).into())
    }
}

/// Adds to the file that the runner names in `variable`, if it names one.
fn append(env: &Env, variable: &str, text: &str) -> Result<()> {
    let Some(path) = env.var_os(variable).map(|path| env.path(path.as_ref())) else {
        return Ok(());
    };
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::io("write", &path, &cause))
}
