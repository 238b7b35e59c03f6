//! The tools. Every request of the agent's pays for their descriptions, so those are short.
//!
//! None has an argument that takes over a claim, gives consent, commits or pushes.

use rmcp::model::{Tool, ToolAnnotations};
use serde::Serialize;
use serde_json::{Map, Value};

use super::arguments::ParameterType::{Count, List, RequiredText, Switch, Text};
use super::arguments::{Arguments, Parameter, schema};
use crate::error::{Error, Kind, Result};
use crate::format::recall::Budget;
use crate::model::{CheckpointId, IssueArg, Section};
use crate::ops::{ListFilter, Notes, Options, Outcome, Project, RecallInput, SaveInput};
use crate::system::env::Env;

pub struct ToolSpec {
    pub name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    is_read_only: bool,
    run: fn(&Project, &Arguments) -> Result<Outcome<String>>,
}

const SESSION: Parameter = Parameter("session", Text, "Omit unless asked for");

pub static TOOLS: &[ToolSpec] = &[
    ToolSpec {
        name: "save",
        description: "Save working notes to this session's tracking issue, so they survive compaction \
            or a handover. Use after each phase of work and when context runs low. Be specific: \
            paths, commands, reasons. next, done, blocked, question and read replace the earlier \
            list; the others add. What is omitted is kept.",
        parameters: &[
            Parameter("next", List, "Next steps, in order"),
            Parameter("done", List, ""),
            Parameter("rule", List, "The user's standing orders"),
            Parameter("context", List, "Facts to remember"),
            Parameter("decision", List, "what: why"),
            Parameter("failed", List, "what: why"),
            Parameter("blocked", List, "what: why"),
            Parameter("question", List, ""),
            Parameter("file", List, "path: change"),
            Parameter("read", List, "Paths to read first"),
            Parameter("drop", List, "Words from each note that is no longer true"),
            Parameter(
                "clear",
                List,
                "Lists to empty, such as blocked; an empty array keeps one",
            ),
            Parameter("created", List, "Issues you opened"),
            Parameter("current", Text, "The step in hand"),
            Parameter("phase", Text, ""),
            Parameter("title", Text, ""),
            Parameter("summary", Text, "The task: what and why"),
            Parameter("issue", Text, "Move to this issue"),
            Parameter("new", Switch, "Start another task, in a new issue"),
            SESSION,
        ],
        is_read_only: false,
        run: save,
    },
    ToolSpec {
        name: "recall",
        description: "Read the newest checkpoint: notes, git's changes since, and teammates' \
            comments. Use to continue earlier work, and after compaction.",
        parameters: &[
            Parameter(
                "issue",
                Text,
                "Number, URL or key; default is this session's or branch's",
            ),
            Parameter("checkpoint", Text, "An older one's id"),
            Parameter("budget", Count, "Tokens"),
            Parameter("full", Switch, ""),
            SESSION,
        ],
        // It changes nothing on the tracker, only where this session's next save goes.
        is_read_only: true,
        run: recall,
    },
    ToolSpec {
        name: "list",
        description: "List open tracking issues, with holder, state and next step.",
        parameters: &[
            Parameter("blocked", Switch, ""),
            Parameter("mine", Switch, ""),
            Parameter("closed", Switch, ""),
            SESSION,
        ],
        is_read_only: true,
        run: list,
    },
    ToolSpec {
        name: "search",
        description: "Find notes in all tracking issues: past decisions, failed approaches, the \
            reasons behind a file or commit.",
        parameters: &[
            Parameter(
                "words",
                RequiredText,
                "Words that a note must all have, a path or a commit hash",
            ),
            SESSION,
        ],
        is_read_only: true,
        run: search,
    },
];

impl ToolSpec {
    pub fn describe(&self) -> Tool {
        let hints = if self.is_read_only {
            ToolAnnotations::new().read_only(true)
        } else {
            ToolAnnotations::new().destructive(false)
        };
        Tool::new(self.name, self.description, schema(self.parameters)).with_annotations(hints)
    }

    pub fn call(
        &self,
        env: Env,
        mut options: Options,
        given: Map<String, Value>,
    ) -> Outcome<String> {
        let outcome = Arguments::check(self.name, self.parameters, given).and_then(|arguments| {
            options.session = arguments.text("session").or(options.session);
            let project = Project::open(env, options)?;
            let (issue, created) = (arguments.text("issue"), arguments.list("created"));
            for issue in issue.iter().chain(&created) {
                project.check_sandbox_allows(issue)?;
            }
            (self.run)(&project, &arguments)
        });
        outcome.unwrap_or_else(Outcome::from)
    }
}

/// Returns what `--json` prints, on one line.
fn json(report: impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(&report).expect("a report's keys are strings"))
}

fn save(project: &Project, arguments: &Arguments) -> Result<Outcome<String>> {
    let lists = [
        ("next", Section::Next),
        ("done", Section::Done),
        ("context", Section::Context),
        ("rule", Section::Rules),
        ("decision", Section::Decisions),
        ("failed", Section::Failed),
        ("blocked", Section::Blocked),
        ("question", Section::Questions),
        ("file", Section::Files),
        ("read", Section::Read),
    ];
    let items = lists.into_iter().flat_map(|(name, section)| {
        arguments
            .list(name)
            .into_iter()
            .map(move |item| (section, item))
    });
    let issue = match (arguments.text("issue"), arguments.is_on("new")) {
        (Some(id), false) => IssueArg::Named(id),
        (None, true) => IssueArg::New,
        (None, false) => IssueArg::Own,
        (Some(_), true) => {
            let hint = "call `save` again with one of them; nothing was done";
            return Err(Error::new(
                Kind::Usage,
                "`issue` and `new` contradict each other",
                hint,
            ));
        }
    };
    let input = SaveInput {
        notes: Notes {
            items: items.collect(),
            current: arguments.text("current"),
            phase: arguments.text("phase"),
            clear: arguments.list("clear"),
            drops: arguments.list("drop"),
            title: arguments.text("title"),
            summary: arguments.text("summary"),
            ..Notes::default()
        },
        issue,
        created: arguments.list("created"),
        ..SaveInput::default()
    };
    Ok(project
        .save(&input)
        .and_then(|mut report| match report.failure.take() {
            Some(error) => Err(error),
            None => json(report),
        }))
}

fn recall(project: &Project, arguments: &Arguments) -> Result<Outcome<String>> {
    let checkpoint = arguments
        .text("checkpoint")
        .map(CheckpointId::try_from)
        .transpose();
    let input = RecallInput {
        issue: arguments.text("issue"),
        checkpoint: checkpoint.map_err(|cause| {
            let hint = "give an id that `save` or `search` returned, or leave it out";
            Error::new(
                Kind::Usage,
                format!("`checkpoint` is not valid: {cause}"),
                hint,
            )
        })?,
    };
    let budget = match arguments.count("budget") {
        _ if arguments.is_on("full") => Budget::FULL,
        Some(tokens @ 1..) => Budget::of(tokens),
        _ => Budget::DEFAULT,
    };
    Ok(project
        .recall(&input, budget)
        .and_then(|report| Ok(report.text)))
}

fn list(project: &Project, arguments: &Arguments) -> Result<Outcome<String>> {
    let filter = ListFilter {
        blocked: arguments.is_on("blocked"),
        mine: arguments.is_on("mine"),
        closed: arguments.is_on("closed"),
    };
    Ok(project.list(filter).and_then(json))
}

fn search(project: &Project, arguments: &Arguments) -> Result<Outcome<String>> {
    let words = arguments.text("words").unwrap_or_default();
    Ok(project.search(&words).and_then(json))
}
