//! Writes a checkpoint as a comment, through the project's template or ours.

use std::sync::LazyLock;

use handlebars::Handlebars;
use serde_json::{Value, json};

use super::fit::{MAX_COMMENT, shed, shed_bulk};
use super::{escape, folded, parse};
use crate::model::{Checkpoint, Marker, Section};
use crate::text::one_line;

const COMMENT: &str = include_str!("../../templates/comment.hbs");
const ISSUE: &str = include_str!("../../templates/issue.hbs");

/// The built-in template for comments, parsed once.
static BUILT_IN: LazyLock<Handlebars<'static>> =
    LazyLock::new(|| engine_for(COMMENT).expect("the built-in template is valid"));

/// How every checkpoint starts.
pub(super) const RESUME: &str = "RESUME: ckpt-issue recall ";

/// Returns the command that brings back the checkpoint of `issue`.
pub fn resume_command(issue: &str) -> String {
    format!("ckpt-issue recall {issue}")
}

/// A project's overrides, as source. The default is the built-in templates.
#[derive(Debug, Clone, Default)]
pub struct Templates {
    pub comment: Option<String>,
    pub issue: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rendered {
    pub text: String,
    /// Whether content was left out to make it fit.
    pub shortened: bool,
    /// Why the project's template was not used.
    pub warning: Option<String>,
}

impl Templates {
    /// Parses the built-in template now, for a caller that has time to spare.
    pub fn prepare() {
        LazyLock::force(&BUILT_IN);
    }

    /// Renders a comment of at most [`MAX_COMMENT`] bytes. `issue` is what the RESUME line names.
    pub fn comment(&self, checkpoint: &Checkpoint, issue: &str, marker: &Marker) -> Rendered {
        let mut fitted = checkpoint.clone();
        shed_bulk(&mut fitted);
        let text = loop {
            let text = Self::whole(&fitted, issue, Some(marker));
            let excess = (text.len() + folded::ROOM).saturating_sub(MAX_COMMENT);
            if excess == 0 || !shed(&mut fitted, excess) {
                break text;
            }
            fitted.trim_history();
        };
        let own = self.comment.as_deref().map(|template| {
            let own = marker.seal_checkpoint(
                &fill(template, &variables(&fitted, issue))?,
                &fitted.history,
            );
            check_override(&own, &text).map(|()| own)
        });
        Rendered {
            shortened: fitted != *checkpoint,
            ..prefer(own, text, "comment.hbs")
        }
    }

    /// Renders all of a checkpoint, however long, for the journal.
    pub fn whole(checkpoint: &Checkpoint, issue: &str, marker: Option<&Marker>) -> String {
        let text = render(&BUILT_IN, &variables(checkpoint, issue))
            .expect("the built-in template is valid");
        match marker {
            Some(marker) => marker.seal_checkpoint(&text, &checkpoint.history),
            None => text,
        }
    }

    /// Renders the text below a new issue's first paragraph.
    pub fn issue(&self, session: &str, branch: &str) -> Rendered {
        let variables = json!({ "session": escape::line(session), "branch": escape::line(branch) });
        let text = fill(ISSUE, &variables).expect("the built-in template is valid");
        let own = self.issue.as_deref().map(|template| {
            fill(template, &variables)
                .and_then(|own| check_postable(&own, MAX_COMMENT / 4).map(|()| own))
        });
        prefer(own, text, "issue.hbs")
    }
}

/// Whether `paragraph` is the one with which we explain a new issue.
pub(super) fn is_about_text(paragraph: &str) -> bool {
    paragraph == ISSUE.trim()
}

fn prefer(own: Option<Result<String, String>>, built_in: String, name: &str) -> Rendered {
    let (text, warning) = match own {
        Some(Ok(own)) => (own, None),
        Some(Err(fault)) => {
            let warning = format!(
                "the template {name} {fault}, so the built-in one was used; mend or remove it"
            );
            (built_in, Some(warning))
        }
        None => (built_in, None),
    };
    Rendered {
        text,
        shortened: false,
        warning,
    }
}

/// The name under which an engine holds its one template.
const NAME: &str = "template";

fn engine_for(template: &str) -> Result<Handlebars<'static>, String> {
    let mut engine = Handlebars::new();
    engine.register_escape_fn(handlebars::no_escape);
    engine.set_strict_mode(true);
    // A checkout may have given the template CRLF line ends.
    engine
        .register_template_string(NAME, template.replace('\r', ""))
        .map_err(broken)?;
    Ok(engine)
}

fn render(engine: &Handlebars<'_>, variables: &Value) -> Result<String, String> {
    let text = engine.render(NAME, variables).map_err(broken)?;
    Ok(text.trim_end().to_owned())
}

fn fill(template: &str, variables: &Value) -> Result<String, String> {
    render(&engine_for(template)?, variables)
}

fn broken(fault: impl ToString) -> String {
    format!("is broken ({})", one_line(&fault.to_string()))
}

fn check_override(own: &str, built_in: &str) -> Result<(), String> {
    check_postable(own, MAX_COMMENT)?;
    let (own, built_in) = (parse(own), parse(built_in));
    if !own.resume_first || own.resume != built_in.resume {
        return Err("does not start with `RESUME: {{resume}}`".to_owned());
    }
    if own.checkpoint != built_in.checkpoint {
        return Err("does not parse back to the same checkpoint".to_owned());
    }
    Ok(())
}

fn check_postable(text: &str, limit: usize) -> Result<(), String> {
    if text.len() > limit {
        return Err(format!("gives more than {limit} bytes"));
    }
    if text.lines().any(|line| line.starts_with('/')) {
        return Err("starts a line with `/`, which GitLab would run".to_owned());
    }
    Ok(())
}

fn variables(checkpoint: &Checkpoint, issue: &str) -> Value {
    let known = Section::all()
        .filter(|&section| section.is_always_there() || !checkpoint.part(section).is_empty())
        .map(|section| {
            (
                section.key(),
                section.heading().to_owned(),
                body(checkpoint, section),
            )
        });
    let extra = checkpoint.extra.iter().map(|extra| {
        (
            "other",
            escape::line(&extra.heading),
            escape::block(&extra.body),
        )
    });
    let sections: Vec<_> = known
        .chain(extra)
        .map(|(key, heading, body)| json!({ "key": key, "heading": heading, "body": body }))
        .collect();
    json!({
        "resume": resume_command(issue),
        "session": escape::line(&checkpoint.session),
        "branch": escape::line(&checkpoint.branch),
        "time": checkpoint.time.map(String::from).unwrap_or_default(),
        "sections": sections,
    })
}

/// Renders a section's items, then our remarks on them, each a paragraph in italics.
fn body(checkpoint: &Checkpoint, section: Section) -> String {
    let part = checkpoint.part(section);
    if part.is_empty() {
        return "_None._".to_owned();
    }
    let mut paragraphs = Vec::new();
    if section.is_code() && !part.items.is_empty() {
        paragraphs.push(escape::fenced(&part.items.join("\n")));
    } else if !part.items.is_empty() {
        let items: Vec<_> = part
            .items
            .iter()
            .enumerate()
            .map(|(index, text)| item(text, section == Section::Active && index == 0))
            .collect();
        paragraphs.push(items.join("\n"));
    }
    if part.omitted > 0 {
        let elsewhere = match section {
            Section::Changes => "in `git status`",
            Section::Commits => "in `git log`",
            Section::Active | Section::Opened => "on the tracker",
            _ => "did not fit; see `ckpt-issue recall --full` in the clone that saved them",
        };
        paragraphs.push(format!("_{} more {elsewhere}._", part.omitted));
    }
    if section == Section::Changes {
        let totals = checkpoint.totals;
        paragraphs.push(format!(
            "_{} modified, {} added, {} deleted._",
            totals.modified, totals.added, totals.deleted
        ));
    }
    paragraphs.extend(part.since.map(|since| format!("_As of {since}._")));
    paragraphs.join("\n\n")
}

/// Only the issue's own number stays a link. Any other would leave a mark on that issue's page.
fn item(text: &str, is_own_issue: bool) -> String {
    let escaped = escape::item(text);
    match escaped
        .strip_prefix("- `` #")
        .and_then(|rest| rest.split_once(" ``"))
    {
        Some((number, title)) if is_own_issue && number.parse::<u64>().is_ok() => {
            format!("- #{number}{title}")
        }
        _ => escaped,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event as Markdown, Parser, Tag, TagEnd};

    use super::*;
    use crate::model::Part;
    use crate::model::testing::{any_delta, applied, delta, marker, observed, saved, seeded};
    use Section::{Active, Context, Decisions, Done, Next};

    fn rendered(checkpoint: &Checkpoint) -> Rendered {
        Templates::default().comment(checkpoint, "42", &marker())
    }

    /// The text that a tracker scans for mentions, found without the escaper's own check.
    fn prose(comment: &str) -> String {
        let mut in_code = false;
        let pieces = Parser::new(comment).map(|event| match event {
            Markdown::Start(Tag::CodeBlock(_)) | Markdown::End(TagEnd::CodeBlock) => {
                in_code = !in_code;
                " ".into()
            }
            Markdown::Text(text) if !in_code => text.into_string(),
            Markdown::Html(html) | Markdown::InlineHtml(html) => html.into_string(),
            _ => " ".into(),
        });
        pieces.collect()
    }

    #[test]
    fn the_comment_has_the_documented_form() {
        let first = saved(&[
            (Done, "Login endpoint"),
            (Decisions, "Redis: expiry comes free"),
        ]);
        let mut second = applied(
            Some(&first),
            &delta(&[(Next, "Write `rotate()`")]),
            &observed(5),
        )
        .unwrap();
        second.set(Active, Part::of(vec!["#42 Rotation, for @someone".into()]));
        insta::assert_snapshot!(rendered(&second).text, @r"
        RESUME: ckpt-issue recall 42
        After compact, run the command above FIRST. Do not list all issues or start new work.

        ## Session Checkpoint

        **Session:** auth-service
        **Branch:** feat/refresh
        **Time:** 2026-12-25T09:05:00+01:00

        ### What was done
        - Login endpoint

        _As of 2026-12-25T09:00:00+01:00._

        ### Active issues
        - #42 Rotation, for `` @someone ``

        ### Open issues (created this session)
        _None._

        ### Recent commits
        ```text
        9c1e2ab thanks @someone, see #12
        ```

        ### Uncommitted changes
        ```text
         M api/auth.py
        ```

        _2 more in `git status`._

        _1 modified, 2 added, 0 deleted._

        ### Next steps
        - Write `rotate()`

        ### Key context
        _None._

        ### Decisions
        - Redis: expiry comes free

        <!-- ckpt-issue:v1 id=ckpt_a3f9b2c1 n=7 session=auth-service written=1798185600:7476f60a sum=957653eba2e1 -->
        ");
        assert_eq!(parse(&rendered(&second).text).checkpoint, second);
    }

    #[test]
    fn an_override_is_used_only_if_it_reads_back() {
        let with = |template: String| {
            let templates = Templates {
                comment: Some(template),
                issue: None,
            };
            templates.comment(&saved(&[(Context, "x")]), "42", &marker())
        };
        let restyled = with(COMMENT.replace("### ", "#### 📌 "));
        assert!(restyled.warning.is_none() && restyled.text.contains("#### 📌 Key context"));
        for (template, fault) in [
            (format!("Hello\n{COMMENT}"), "does not start with"),
            (COMMENT.replace("{{body}}", ""), "does not parse back"),
            (COMMENT.replace("{{/each}}", ""), "is broken"),
            (COMMENT.replace("{{time}}", "{{tiem}}"), "is broken"),
            (format!("{COMMENT}/close"), "GitLab would run"),
        ] {
            let fallback = with(template);
            assert!(fallback.warning.unwrap().contains(fault), "{fault}");
            assert!(fallback.text.contains("### Key context\n- x"));
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn any_notes_survive_render_then_parse(notes in any_delta(1)) {
            let checkpoint = applied(None, &notes, &observed(0)).unwrap();
            let comment = rendered(&checkpoint).text;
            prop_assert_eq!(&parse(&comment).checkpoint, &checkpoint, "{}", comment);
            prop_assert_eq!(parse(&comment.replace('\n', "\r\n")).checkpoint, checkpoint);
        }

        #[test]
        fn no_notes_act_on_the_tracker(notes in any_delta(1)) {
            let comment = rendered(&applied(None, &notes, &observed(0)).unwrap()).text;
            prop_assert!(!comment.contains('\r') && !comment.contains("\n/"), "{}", comment);
            let prose = prose(&comment);
            prop_assert!(!prose.contains("@someone") && !prose.contains("#12"), "{}", comment);
        }
    }

    proptest! {
        #![proptest_config(seeded(6))]

        #[test]
        fn any_notes_fit_a_comment(notes in any_delta(1500)) {
            let checkpoint = applied(None, &notes, &observed(0)).unwrap();
            let comment = rendered(&checkpoint).text;
            prop_assert!(comment.len() <= MAX_COMMENT);
            let posted = parse(&comment).checkpoint;
            prop_assert_eq!(posted.items(Next).is_empty(), checkpoint.items(Next).is_empty());
            prop_assert_eq!(super::super::restore(posted, &checkpoint), checkpoint);
        }
    }
}
