//! The block in `AGENTS.md` that tells an agent with no hooks when to save and recall.
//!
//! It runs from a comment to a seal. The rest of the file stays byte for byte.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};

use super::plan::{InstallPlan, unless_foreign};
use super::program::Program;
use super::{seal, settings, skills};
use crate::clients::InstallScope;
use crate::clients::profile::SHARED_SKILLS;
use crate::error::Result;
use crate::text::unify_line_ends;

pub const FILE: &str = "AGENTS.md";
const TEMPLATE: &str = include_str!("../../../templates/AGENTS.md");
const START: &str = "<!-- ckpt-issue -->";
const BOM: char = '\u{feff}';

/// Agents agree on no such file in the home folder.
fn path(scope: InstallScope<'_>) -> Option<PathBuf> {
    matches!(scope, InstallScope::Project(_)).then(|| scope.base().join(FILE))
}

/// In the home folder, this file alone tells that the shared skills were asked for in their own right.
fn receipt(scope: InstallScope<'_>) -> PathBuf {
    scope.base().join(SHARED_SKILLS).join(".ckpt-issue")
}

pub fn add(plan: &mut InstallPlan, scope: InstallScope<'_>, program: &Program) -> Result<()> {
    let Some(path) = path(scope) else {
        let step =
            "in your agent's own instructions, tell it to use the checkpoint and recall skills";
        plan.next.push(step.to_owned());
        let text = "The checkpoint and recall skills here are for any agent.\n";
        return plan.write_whole(&receipt(scope), Some(seal::markdown(text)));
    };
    let mut text = plan.read(&path)?.unwrap_or_default();
    let end = line_end(&text);
    let block = skills::render(TEMPLATE, program);
    let block = block.trim_end();
    match find(&text, &path)? {
        Some(range) if unify_line_ends(&text[range.clone()]) == block => return Ok(()),
        Some(range) if !seal::is_intact(&text[range.clone()]) => {
            leave(plan, &path);
            return Ok(());
        }
        Some(range) => text.replace_range(range, &block.replace('\n', end)),
        None if text.trim_start_matches(BOM).is_empty() => text.extend([block, end]),
        // It goes before the last line end, so that a file without one gets that back too.
        None => {
            let at = text.strip_suffix(end).unwrap_or(&text).len();
            text.insert_str(at, &format!("\n\n{block}").replace('\n', end));
        }
    }
    plan.write(&path, Some(text));
    Ok(())
}

pub fn remove(plan: &mut InstallPlan, scope: InstallScope<'_>) -> Result<()> {
    match path(scope) {
        Some(path) => unless_foreign(&path, remove_from(plan, &path)),
        None => plan.write_whole(&receipt(scope), None),
    }
}

fn remove_from(plan: &mut InstallPlan, path: &Path) -> Result<()> {
    let text = plan.read(path)?.unwrap_or_default();
    let Some(range) = find(&text, path)? else {
        return Ok(());
    };
    if !seal::is_intact(&text[range.clone()]) {
        leave(plan, path);
        return Ok(());
    }
    let (before, after, end) = (&text[..range.start], &text[range.end..], line_end(&text));
    // The blank line that set it apart goes with it.
    let rest = match before.strip_suffix(&end.repeat(2)) {
        Some(before) => [before, after].concat(),
        None => [before, after.trim_start_matches(end)].concat(),
    };
    let is_blank = rest.is_empty();
    plan.write_rest(path, rest, is_blank);
    Ok(())
}

pub fn are_installed(plan: &InstallPlan, scope: InstallScope<'_>) -> bool {
    let Some(path) = path(scope) else {
        return plan.read(&receipt(scope)).is_ok_and(|text| text.is_some());
    };
    let text = plan.read(&path).ok().flatten().unwrap_or_default();
    find(&text, &path).is_ok_and(|block| block.is_some())
}

fn leave(plan: &mut InstallPlan, path: &Path) {
    plan.leave(&format!("the block `{START}` in {}", path.display()));
}

fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

/// Returns where the block is, without its last line end.
fn find(text: &str, path: &Path) -> Result<Option<Range<usize>>> {
    let starts_a_line = |&at: &usize| at == 0 || text[..at].ends_with(['\n', '\r', BOM]);
    // The user may quote our first line in a block of code.
    let code = Parser::new(text).into_offset_iter();
    let code: Vec<_> = code
        .filter_map(|(event, range)| {
            matches!(event, Event::Start(Tag::CodeBlock(_))).then_some(range)
        })
        .collect();
    let is_quoted = |at: &usize| {
        code.iter()
            .any(|block| block.contains(at) && !text[*at..block.end].contains(seal::START))
    };
    let mut starts = text
        .match_indices(START)
        .map(|(at, _)| at)
        .filter(starts_a_line);
    let Some(start) = starts.find(|at| !is_quoted(at)) else {
        return Ok(None);
    };
    let Some(seal) = text[start..].find(seal::START).map(|at| start + at) else {
        let line = unify_line_ends(&text[..start]).matches('\n').count() + 1;
        let cause = "the block that starts here has lost its last line, so its end is unknown";
        return Err(settings::refusal(path, line, cause));
    };
    let length = text[seal..].find(['\r', '\n']).unwrap_or(text.len() - seal);
    Ok(Some(start..seal + length))
}
