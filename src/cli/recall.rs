//! `recall`.

use clap::Args;

use super::{checkpoint_id, output};
use crate::error::Result;
use crate::format::recall::Budget;
use crate::format::state::StateFormat;
use crate::model::CheckpointId;
use crate::ops::{Project, RecallInput};

#[derive(Debug, Args)]
pub struct Recall {
    /// The issue's number, URL or local key [default: this session's issue, or else your last one on this branch]
    id: Option<String>,
    /// Print the checkpoint as it is stored on the tracker
    #[arg(long)]
    raw: bool,
    /// Print the notes as data, which `save --from` can read back
    #[arg(long, ignore_case = true, conflicts_with_all = ["raw", "budget"])]
    format: Option<StateFormat>,
    /// Print everything, however long
    #[arg(long, conflicts_with = "budget")]
    full: bool,
    /// Leave out the least useful lines to fit this many tokens [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Show this older checkpoint; `log` lists their ids
    #[arg(long, value_name = "CKPT", value_parser = checkpoint_id)]
    checkpoint: Option<CheckpointId>,
}

impl Recall {
    pub fn run(self, project: &Project, json: bool) -> Result<()> {
        let input = RecallInput {
            issue: self.id,
            checkpoint: self.checkpoint,
        };
        if !json && (self.raw || self.format.is_some()) {
            output::raw(&output::notices(project.recall_as(&input, self.format))?);
            return Ok(());
        }
        let budget = if self.full || json {
            Budget::FULL
        } else {
            self.budget.map_or(Budget::DEFAULT, Budget::of)
        };
        let report = output::notices(project.recall(&input, budget))?;
        output::report(&report, json, |report| output::say(&report.text));
        Ok(())
    }
}
