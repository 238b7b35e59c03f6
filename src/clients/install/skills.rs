//! The skills that tell the agent how to save and recall.

use std::path::{Path, PathBuf};

use super::plan::InstallPlan;
use super::program::{NAME, Program};
use super::seal;
use crate::error::Result;
use crate::text::unify_line_ends;

/// Each skill's name and text.
pub const SKILLS: [(&str, &str); 2] = [
    (
        "checkpoint",
        include_str!("../../../templates/skills/checkpoint/SKILL.md"),
    ),
    (
        "recall",
        include_str!("../../../templates/skills/recall/SKILL.md"),
    ),
];

pub fn file(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).join("SKILL.md")
}

pub fn add(plan: &mut InstallPlan, folder: &Path, program: &Program) -> Result<()> {
    SKILLS.iter().try_for_each(|(name, template)| {
        plan.write_whole(&file(folder, name), Some(render(template, program)))
    })
}

pub fn remove(plan: &mut InstallPlan, folder: &Path) -> Result<()> {
    SKILLS
        .iter()
        .try_for_each(|(name, _)| plan.write_whole(&file(folder, name), None))
}

/// Returns a sealed text for the agent, which says how to run us if the bare name does not.
pub fn render(template: &str, program: &Program) -> String {
    let mut text = unify_line_ends(template).into_owned();
    if !program.on_path {
        text += &format!(
            "\n`{NAME}` is not on PATH here. In its place, write:\n\n    {}\n",
            program.quoted
        );
    }
    seal::markdown(&text)
}
