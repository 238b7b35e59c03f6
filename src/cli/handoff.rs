//! `handoff`.

use clap::Args;

use super::output::{self, GOOD, WARNING, styled};
use super::save::Save;
use crate::error::Result;
use crate::ops::{CodeReport, CodeRoute, Delivery, HandoffReport, Project, SaveInput};
use crate::system::env::Env;
use crate::text::{count, printable};

#[derive(Debug, Args)]
pub struct Handoff {
    #[command(flatten)]
    save: Save,
    /// Send only the notes, and no code
    #[arg(long)]
    no_code: bool,
    /// Push the code to this branch, for a server that refuses refs under refs/ckpt-issue/
    #[arg(long, value_name = "NAME", conflicts_with = "no_code")]
    branch: Option<String>,
    /// Also post what hooks have read from the transcript: your requests, commands and files
    #[arg(long)]
    trace: bool,
}

impl Handoff {
    pub fn run(self, project: &Project, env: &Env, json: bool) -> Result<()> {
        let input = SaveInput {
            code: (!self.no_code).then_some(CodeRoute {
                branch: self.branch,
            }),
            shares_trace: self.trace,
            ..self.save.input(env)?
        };
        if self.save.dry_run {
            let preview = output::notices(project.preview_handoff(&input))?;
            output::report(&preview, json, |preview| output::raw(&preview.comment));
            return Ok(());
        }
        let report = output::notices(project.handoff(&input))?;
        output::report(&report, json, print);
        Ok(())
    }
}

fn print(report: &HandoffReport) {
    let issue = [
        report.issue.as_str(),
        &report.title,
        report.url.as_deref().unwrap_or_default(),
    ];
    let code = match &report.code {
        Some(code) => describe(code),
        None => "not sent".to_owned(),
    };
    let rows = [
        ("checkpoint", report.checkpoint.to_string()),
        ("issue", issue.join("  ").trim_end().to_owned()),
        ("code", code),
    ];
    let (heading, advice) = match report.delivery {
        Delivery::Queued(_) => (
            styled(WARNING, "Handoff queued"),
            "Once `ckpt-issue sync` has delivered it, resume",
        ),
        _ => (styled(GOOD, "Handed over"), "Resume"),
    };
    output::card(
        &format!("{heading} — {}", printable(report.session.as_str())),
        &rows,
    );
    output::say(&format!("\n{advice} with: {}", report.resume));
}

fn describe(code: &CodeReport) -> String {
    if code.commit.is_none() {
        return "nothing to send: all of it is committed and within reach".to_owned();
    }
    let files = count(code.files, "changed file");
    match &code.reference {
        Some(reference) => format!(
            "{} and {files}, in {reference}",
            count(code.commits, "unpushed commit")
        ),
        None => format!("{files}, for another worktree of this repository"),
    }
}
