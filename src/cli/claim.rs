//! `claim` and `release`.

use clap::Args;

use super::output;
use crate::error::Result;
use crate::ops::{ClaimReport, Delivery, Project};
use crate::text::printable;

#[derive(Debug, Args)]
pub struct ClaimArgs {
    /// The number, URL or local key [default: the issue that `save` would choose]
    id: Option<String>,
    /// Take it even if another session holds it
    #[arg(long)]
    takeover: bool,
}

impl ClaimArgs {
    pub fn run(&self, project: &Project, json: bool) -> Result<()> {
        let report = output::notices(project.claim(self.id.as_deref(), self.takeover))?;
        let ClaimReport { name, session, .. } = &report;
        let sentence = match report.delivery {
            Delivery::Queued(_) => format!(
                "The claim on issue {name} is queued; another session may still get there first."
            ),
            Delivery::Unchanged => format!("Session {session} already holds issue {name}."),
            _ => format!("Claimed issue {name} for session {session}."),
        };
        output::report(&report, json, |report| print(report, &sentence));
        Ok(())
    }
}

#[derive(Debug, Args)]
pub struct ReleaseArgs {
    /// The number, URL or local key [default: this session's issue]
    id: Option<String>,
    /// Release it even if another session is at work on it
    #[arg(long, requires = "id")]
    takeover: bool,
}

impl ReleaseArgs {
    pub fn run(&self, project: &Project, json: bool) -> Result<()> {
        let report = output::notices(project.release(self.id.as_deref(), self.takeover))?;
        let name = &report.name;
        let sentence = match report.delivery {
            Delivery::Queued(_) => format!("The release of issue {name} is queued."),
            Delivery::Unchanged => format!("Nobody holds issue {name}."),
            _ => format!("Released issue {name}."),
        };
        output::report(&report, json, |report| print(report, &sentence));
        Ok(())
    }
}

fn print(report: &ClaimReport, sentence: &str) {
    output::say(&printable(sentence));
    if report.has_checkpoint {
        output::say(&format!("Resume with: {}", report.resume));
    }
}
