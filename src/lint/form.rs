//! Rules on the text of one comment.

use super::notes::check_next_steps;
use super::{Finding, Rule};
use crate::format::{Parsed, parse};
use crate::model::{Event, Section};
use crate::redact::Redactor;

const SAVE_AGAIN: &str = "run `ckpt-issue save` to post a whole checkpoint, or edit the comment";

/// Checks a comment that belongs to no issue yet.
pub fn check_comment(text: &str, redactor: &Redactor) -> Vec<Finding> {
    let parsed = parse(text);
    let mut findings = check_secrets(text, "the comment", redactor);
    if parsed.is_checkpoint() || !parsed.headings.is_empty() {
        findings.extend(check_checkpoint(&parsed));
    } else {
        let fix = "start from the output of `ckpt-issue save --dry-run`";
        findings.push(Rule::MissingCheckpoint.found("the comment is not a checkpoint", fix));
    }
    findings
}

pub fn check_checkpoint(parsed: &Parsed) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !parsed.resume_first || resume_target(parsed).is_none() {
        let cause = "the checkpoint's first line is not `RESUME: ckpt-issue recall ID`";
        findings.push(Rule::ResumeFirst.found(cause, SAVE_AGAIN));
    }
    let missing = missing_parts(parsed);
    if !missing.is_empty() {
        let cause = format!("the checkpoint lacks: {}", missing.join(", "));
        findings.push(Rule::MissingSection.found(cause, SAVE_AGAIN));
    }
    let marker = parsed.marker.as_ref();
    if marker.is_none_or(|marker| marker.event != Event::Complete) {
        findings.extend(check_next_steps(parsed.checkpoint.items(Section::Next)));
    }
    findings
}

/// Returns the ID in the RESUME line.
pub fn resume_target(parsed: &Parsed) -> Option<&str> {
    let command = parsed.resume.as_deref()?.trim_matches('`');
    let arguments = command.strip_prefix("ckpt-issue recall ")?;
    Some(arguments.split(' ').next()?.trim_matches(['"', '\'']))
}

fn missing_parts(parsed: &Parsed) -> Vec<&'static str> {
    let checkpoint = &parsed.checkpoint;
    let head = [
        ("Session Checkpoint", parsed.titled),
        ("Session", !checkpoint.session.is_empty()),
        ("Branch", !checkpoint.branch.is_empty()),
        ("Time (with its offset)", checkpoint.time.is_some()),
    ];
    let sections = Section::all()
        .filter(|section| section.is_always_there())
        .map(|section| (section.heading(), parsed.headings.contains(&section)));
    let parts = head.into_iter().chain(sections);
    parts
        .filter(|(_, is_there)| !is_there)
        .map(|(name, _)| name)
        .collect()
}

/// Says what kind of secret is where, and never what it is.
pub fn check_secrets(text: &str, place: &str, redactor: &Redactor) -> Vec<Finding> {
    let fix = "revoke it, then delete the text; an edit stays in the tracker's history";
    let secrets = redactor.find_secrets(text).into_iter();
    secrets
        .map(|secret| {
            format!(
                "line {} of {place} holds a secret ({})",
                secret.line, secret.kind
            )
        })
        .map(|cause| Rule::Secret.found(cause, fix))
        .collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::lint::testing::{checkpoint, names, redactor, token};

    fn lint(text: &str) -> Vec<Finding> {
        check_comment(text, &redactor())
    }

    #[rstest]
    #[case::as_saved("", "", "")]
    #[case::crlf("\n", "\r\n", "")]
    #[case::blank_lines_first("RESUME:", "\u{feff}\nRESUME:", "")]
    #[case::words_first("RESUME:", "Hello.\n\nRESUME:", "resume-first")]
    #[case::no_id("recall 7", "recall", "resume-first")]
    #[case::other_command("recall 7", "list", "resume-first")]
    #[case::command_as_code("ckpt-issue recall 7", "`ckpt-issue recall 7`", "")]
    #[case::heading_retyped("### Key context", "## KEY CONTEXT", "")]
    #[case::heading_lost("### Key context", "### Musings", "missing-section")]
    #[case::field_lost("**Branch:**", "**Twig:**", "missing-section")]
    #[case::no_step("- Rotate in api/auth.py", "_None._", "empty-next-steps")]
    #[case::weak_step("Rotate in api/auth.py", "Keep going", "vague-next-steps")]
    fn an_edit_fires_its_rule_or_none(#[case] from: &str, #[case] to: &str, #[case] rules: &str) {
        let text = checkpoint("7", None);
        assert!(text.contains(from));
        assert_eq!(names(&lint(&text.replace(from, to))), rules);
    }

    #[test]
    fn talk_is_no_checkpoint_and_loose_notes_are_told_what_they_lack() {
        assert_eq!(names(&lint("Looks good.")), "missing-checkpoint");
        let findings = lint("### Next steps\n- Rotate in api/auth.py");
        assert_eq!(names(&findings), "resume-first missing-section");
        assert!(
            findings[1]
                .cause
                .ends_with("Uncommitted changes, Key context")
        );
    }

    #[test]
    fn a_token_fires_but_its_mask_and_a_commit_hash_do_not() {
        let with = |word: &str| lint(&format!("{}\n- token: {word}", checkpoint("7", None)));
        let findings = with(&token());
        assert_eq!(names(&findings), "secret");
        assert!(!format!("{findings:?}").contains(&token()));
        assert_eq!(with(&format!("REDACTED at {}", "9c1e2ab0".repeat(5))), []);
    }
}
