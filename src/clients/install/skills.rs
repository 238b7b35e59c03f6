//! The skills that tell the agent how to save and recall.

use super::program::{NAME, Program};
use super::seal;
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
