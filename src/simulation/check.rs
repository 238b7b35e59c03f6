//! The guarantees, as checks on the state after the last `sync`.

use std::collections::{HashMap, HashSet};

use super::machine::{Machine, STRANGER};
use super::scenario::{MAX_SKEW, Record, Scenario};
use crate::engine::{CommentRange, Delivery};
use crate::model::{
    CheckpointId, EXPIRY, Event, Holder, Issue, Marker, Place, Post, Query, Section, Standing,
    Thread,
};
use crate::store::Entry;

/// The broken guarantee, and how.
pub type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

struct End<'a> {
    scenario: &'a Scenario,
    records: &'a [Record],
    /// Every issue on the server, with all of its comments.
    issues: Vec<(Issue, Thread)>,
    outbox: Vec<Entry>,
}

pub fn check(scenario: &Scenario) -> Verdict {
    let state = scenario.world.state();
    let issues = state
        .server
        .issues
        .iter()
        .zip(&state.server.comments)
        .map(|(issue, comments)| {
            let comments = comments.iter().map(|comment| comment.value.clone());
            (
                issue.value.clone(),
                crate::format::fold(comments.collect(), |author| author.as_str() != STRANGER),
            )
        });
    let issues = issues.collect();
    drop(state);
    let outbox = |machine: &Machine| machine.start(|engine| engine.store.outbox(None).unwrap());
    let end = End {
        scenario,
        records: &scenario.records.lock().unwrap(),
        issues,
        outbox: scenario.machines.iter().flat_map(outbox).collect(),
    };
    end.nothing_is_posted_twice()?;
    end.saves_arrive_in_order_or_are_kept()?;
    end.claims_change_hands_by_the_rules()?;
    end.issues_are_opened_and_closed_for_a_reason()?;
    end.readers_agree_and_recall_every_note()
}

fn writer(post: &Post) -> Option<(Holder, &Marker)> {
    let marker = post
        .marker
        .as_ref()
        .filter(|_| post.standing != Standing::Untrusted)?;
    Some((
        Holder {
            account: post.comment.author.clone()?,
            session: marker.session.clone(),
        },
        marker,
    ))
}

impl End<'_> {
    fn posts(&self) -> impl Iterator<Item = &Post> {
        self.issues.iter().flat_map(|(_, thread)| &thread.posts)
    }

    fn with_notes(&self) -> impl Iterator<Item = &Record> {
        self.records
            .iter()
            .filter(|record| !record.request.delta.is_empty())
    }

    fn is_queued(&self, id: CheckpointId) -> bool {
        self.outbox.iter().any(|entry| entry.id == id)
    }

    fn is_on_a_local_issue(&self, record: &Record) -> bool {
        self.scenario.machines[record.clone].start(|engine| {
            let all = Query {
                include_closed: true,
                ..Query::default()
            };
            let issues = engine.tracking_issues(&Place::Local, &all).unwrap();
            let readings = engine
                .read_all(&Place::Local, &issues, &CommentRange::Whole)
                .unwrap();
            readings
                .iter()
                .flat_map(|reading| reading.thread.checkpoints())
                .any(|post| post.id() == record.request.id)
        })
    }

    fn nothing_is_posted_twice(&self) -> Verdict {
        let (mut writes, mut counted) = (HashSet::new(), HashSet::new());
        for post in self.posts() {
            let Some((_, marker)) = writer(post).filter(|(_, marker)| marker.event.is_checkpoint())
            else {
                continue;
            };
            require!(
                writes.insert((marker.id, marker.nonce)),
                "doubled: {} was posted twice",
                marker.id
            );
            require!(
                !post.is_checkpoint() || counted.insert(marker.id),
                "doubled: {} counts twice",
                marker.id
            );
        }
        Ok(())
    }

    fn saves_arrive_in_order_or_are_kept(&self) -> Verdict {
        for entry in &self.outbox {
            require!(
                entry.is_parked(),
                "stuck: {} is still queued: {:?}",
                entry.id,
                entry.problem
            );
        }
        let mut latest = HashMap::new();
        for record @ Record {
            clone,
            request,
            told,
        } in self.with_notes()
        {
            let id = request.id;
            let was_told_posted = *told == Some(Ok(Delivery::Posted));
            require!(
                *told != Some(Ok(Delivery::Unchanged)),
                "misreported: {id} was called unchanged"
            );
            if let Some(post) = self
                .posts()
                .find(|post| post.is_checkpoint() && post.id() == id)
            {
                let before = latest.insert((clone, &request.seen.session), &post.comment.id.0);
                require!(
                    before < Some(&post.comment.id.0),
                    "disordered: {id} came after a later save"
                );
            } else if self.is_queued(id) {
                require!(!was_told_posted, "misreported: {id} was called posted");
            } else {
                // A save that a takeover overtook is there too; `recall` must then give its notes.
                let is_posted = self.posts().any(|post| post.id() == id);
                require!(
                    is_posted || self.is_on_a_local_issue(record),
                    "lost: {id} is nowhere"
                );
            }
        }
        Ok(())
    }

    /// Judged by what the users asked for, not by what the markers say.
    fn claims_change_hands_by_the_rules(&self) -> Verdict {
        let asked = |holder: &Holder, what: fn(&Record) -> bool| {
            let is_theirs = |record: &&Record| {
                self.scenario.machines[record.clone].account == holder.account
                    && record.request.seen.session == holder.session
            };
            self.records.iter().filter(is_theirs).any(what)
        };
        for (_, thread) in &self.issues {
            let accepted: Vec<_> = thread
                .posts
                .iter()
                .filter(|post| post.is_accepted())
                .collect();
            for [before, post] in accepted.array_windows() {
                let ((old, last), (new, marker)) = (writer(before).unwrap(), writer(post).unwrap());
                let silence = post.comment.created.duration_since(before.comment.created);
                let is_over =
                    silence >= EXPIRY - MAX_SKEW || asked(&old, |record| record.request.ended);
                require!(
                    old == new
                        || last.event.releases()
                        || (old.account == new.account && is_over)
                        || (marker.takeover && asked(&new, |record| record.request.takeover)),
                    "intruded: {} of {new} counts on the issue of {old}",
                    marker.id
                );
            }
        }
        Ok(())
    }

    fn issues_are_opened_and_closed_for_a_reason(&self) -> Verdict {
        let (mut keys, mut holders) = (HashSet::new(), HashSet::new());
        for (issue, thread) in &self.issues {
            let (id, is_retired) = (&issue.at.id, issue.title.starts_with("Duplicate of"));
            let is_finished = thread
                .posts
                .iter()
                .filter(|post| post.is_accepted())
                .filter_map(writer)
                .any(|(_, marker)| matches!(marker.event, Event::Complete | Event::Continue(_)));
            require!(
                issue.open || is_retired || is_finished,
                "closed: issue {id} was not finished"
            );
            let key = issue
                .body
                .rsplit_once("key=")
                .and_then(|(_, rest)| rest.split(' ').next());
            require!(
                is_retired || keys.insert((key, &issue.author)),
                "duplicate: issue {id} repeats another"
            );
            // Two clones that share an id cannot know what the other has moved to.
            let holder = thread
                .holder()
                .filter(|holder| issue.open && holder.session.as_str() != "api");
            require!(
                holder.is_none_or(|holder| holders.insert(holder.to_string())),
                "two issues: the holder of {id} holds another"
            );
        }
        Ok(())
    }

    fn readers_agree_and_recall_every_note(&self) -> Verdict {
        let machines = &self.scenario.machines;
        let newcomer = Machine {
            root: self.scenario.folder.path().join("new"),
            ..machines[0].clone()
        };
        for (issue, thread) in &self.issues {
            let id = &issue.at.id;
            // What counts here, or was posted here and is in no outbox and on no other issue.
            let belongs = |note: &CheckpointId| {
                let counts = |post: &Post| post.is_checkpoint() && post.id() == *note;
                let is_here_only = || !self.is_queued(*note) && !self.posts().any(counts);
                thread
                    .posts
                    .iter()
                    .any(|post| counts(post) || (post.id() == *note && is_here_only()))
            };
            let mut notes: Vec<_> = self
                .with_notes()
                .map(|record| record.request.id)
                .filter(belongs)
                .collect();
            // The known limit: a save that lands after the pointer to a sequel stays where it is.
            let is_pointer = |post: &&Post| {
                post.is_accepted()
                    && matches!(
                        writer(post),
                        Some((
                            _,
                            Marker {
                                event: Event::Continue(_),
                                ..
                            }
                        ))
                    )
            };
            for late in thread.posts.iter().skip_while(|post| !is_pointer(post)) {
                notes.retain(|note| *note != late.id());
            }
            for machine in machines.iter().chain([&newcomer]) {
                let (holder, recalled) = machine.start(|engine| {
                    let mut reading = engine.read_one(&issue.at, &CommentRange::Recent).unwrap();
                    let holder = reading.thread.holder().cloned();
                    if reading.thread.continued.is_some() {
                        reading = engine.read(&issue.at, &CommentRange::Recent).unwrap();
                    }
                    (holder, engine.view(&issue.at, Some(&reading), &[]))
                });
                require!(
                    holder.as_ref() == thread.holder(),
                    "split: a reader has {holder:?} as the holder of {id}"
                );
                let context = recalled.as_ref().map_or(&[][..], |recalled| {
                    recalled.checkpoint.items(Section::Context)
                });
                for note in &notes {
                    require!(
                        context.contains(&note.to_string()),
                        "forgotten: issue {id} no longer recalls {note}"
                    );
                }
            }
        }
        Ok(())
    }
}
