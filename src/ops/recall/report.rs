//! A recall as data.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::clients::trace::LATER_REQUESTS;
use crate::format::recall::{Briefing, Budget, RankedList};
use crate::model::{
    Account, CheckpointId, Extra, IssueId, Note, RecallSource, Recalled, Section, Time,
};
use crate::ops::list::HolderReport;

const FIRST_REQUEST: &str = "User's first request";

/// All that `text` says, as data, and with nothing left out for the budget.
#[derive(Debug, Serialize)]
pub struct RecallReport {
    issue: IssueId,
    url: Option<String>,
    title: String,
    summary: Option<String>,
    /// The rest of a trusted author's issue body, its checklists first.
    ticket: Vec<String>,
    trusted: bool,
    /// Whether a trusted person wrote the summary, whoever opened the issue.
    summary_trusted: bool,
    open: bool,
    holder: Option<HolderReport>,
    source: &'static str,
    /// Why the tracker did not answer.
    unreachable: Option<String>,
    undelivered: usize,
    refusal: Option<String>,
    newer: usize,
    edited: bool,
    drift: Vec<String>,
    /// The paths in the notes that are not in the work tree any more.
    gone: Vec<String>,
    automatic: Vec<AutomaticList>,
    comments: Vec<CommentReport>,
    ignored: usize,
    omitted: BTreeMap<Section, usize>,
    checkpoint: CheckpointReport,
    #[serde(skip)]
    pub text: String,
}

#[derive(Debug, Serialize)]
struct AutomaticList {
    heading: &'static str,
    items: Vec<String>,
}

#[derive(Debug, Serialize)]
struct CommentReport {
    author: Option<Account>,
    time: Timestamp,
    body: String,
}

#[derive(Debug, Serialize)]
struct CheckpointReport {
    id: CheckpointId,
    session: String,
    branch: String,
    time: Option<Time>,
    automatic: bool,
    #[serde(flatten)]
    sections: BTreeMap<Section, Vec<String>>,
    other: Vec<Extra>,
    /// When each item was written, for the sections of notes that have any.
    written: BTreeMap<Section, Vec<Option<Timestamp>>>,
}

impl RecallReport {
    pub(super) fn new(briefing: &Briefing<'_>, trace: &[RankedList], budget: Budget) -> Self {
        let recalled = briefing.recalled;
        let omitted =
            Section::all().map(|section| (section, recalled.checkpoint.part(section).omitted));
        let comments = recalled.comments.iter().map(|comment| CommentReport {
            author: comment.author.clone(),
            time: comment.created,
            body: comment.body.clone(),
        });
        Self {
            issue: recalled.issue.id.clone(),
            url: recalled.url.clone(),
            title: recalled.title.clone(),
            summary: recalled.summary.clone(),
            ticket: [&recalled.ticket.checklist[..], &recalled.ticket.rest].concat(),
            gone: recalled.gone.clone(),
            trusted: recalled.is_trusted,
            summary_trusted: recalled.trusts(recalled.summary.as_deref().unwrap_or_default()),
            open: recalled.is_open,
            // A recall reads only the recent comments, which may not show when the claim began.
            holder: recalled.claim.as_ref().map(|claim| HolderReport {
                since: None,
                ..HolderReport::new(claim, briefing.now)
            }),
            source: recalled.source.key(),
            unreachable: match &recalled.source {
                RecallSource::Journal(why) => why.clone(),
                _ => None,
            },
            undelivered: recalled.undelivered,
            refusal: recalled.refusal.clone(),
            newer: recalled.newer,
            edited: recalled.is_edited,
            drift: briefing.drift.clone(),
            automatic: automatic_lists(trace),
            comments: comments.collect(),
            ignored: recalled.untrusted + recalled.void,
            omitted: omitted.filter(|(_, count)| *count > 0).collect(),
            checkpoint: CheckpointReport::new(recalled),
            text: briefing.text(budget),
        }
    }
}

fn automatic_lists(trace: &[RankedList]) -> Vec<AutomaticList> {
    let mut lists: Vec<AutomaticList> = Vec::new();
    let mut first_request = Some(FIRST_REQUEST);
    for list in trace {
        for line in &list.lines {
            let heading = first_request
                .take_if(|_| list.heading == LATER_REQUESTS)
                .unwrap_or(list.heading);
            match lists.last_mut().filter(|last| last.heading == heading) {
                Some(last) => last.items.push(line.whole()),
                None => lists.push(AutomaticList {
                    heading,
                    items: vec![line.whole()],
                }),
            }
        }
    }
    // The first request leads, as programs may read it by position.
    lists.sort_by_key(|list| list.heading != FIRST_REQUEST);
    lists
}

impl CheckpointReport {
    fn new(
        Recalled {
            id,
            checkpoint,
            is_automatic,
            ..
        }: &Recalled,
    ) -> Self {
        let written = |section| {
            let items = checkpoint.items(section);
            let times = items
                .iter()
                .map(|item| checkpoint.written(&Note::of(section, item)));
            (!items.is_empty()).then(|| (section, times.collect()))
        };
        // The first release listed rules among people's own sections.
        let rules: Vec<_> = checkpoint
            .items(Section::Rules)
            .iter()
            .map(|rule| format!("- {}", rule.replace('\n', "\n  ")))
            .collect();
        let rules = (!rules.is_empty()).then(|| Extra {
            heading: Section::Rules.heading().to_owned(),
            body: rules.join("\n"),
        });
        Self {
            id: *id,
            session: checkpoint.session.clone(),
            branch: checkpoint.branch.clone(),
            time: checkpoint.time,
            automatic: *is_automatic,
            sections: Section::all()
                .map(|section| (section, checkpoint.items(section).to_vec()))
                .collect(),
            other: rules.into_iter().chain(checkpoint.extra.clone()).collect(),
            written: Section::notes().filter_map(written).collect(),
        }
    }
}
