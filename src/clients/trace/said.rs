//! All that the user said, in order, without what they took back.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::wording::{Substance, substance};
use super::{Cleaner, Stamp, question};

const MAX_SAYINGS: usize = 80;
/// How many of the newest are stored at length, as they describe the present task.
const NEWEST: usize = 3;
/// The characters that are stored of those, of the first, and of a goal or plan.
pub const LONG: usize = 6_000;
const SHORT: usize = 600;
const ABOUT: usize = 200;

/// The newest is last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sayings(pub Vec<Saying>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saying {
    pub text: Excerpt,
    pub kind: SayingKind,
    pub substance: Substance,
    /// The question that it answers, or the call that it refuses. For a prompt it is the whole
    /// reply, until sealing has masked that and found the question in it.
    pub about: Option<Excerpt>,
    /// A digest of its text as it was typed, as masking and cutting change `text`.
    pub content: u64,
    /// A digest of what it responds to, which tells one "no" from another.
    pub occasion: Option<u64>,
    /// Digests of the message's id, and of that of the record before it.
    pub id: Option<u64>,
    pub parent: Option<u64>,
    pub ordinal: Option<u64>,
    pub at: Stamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SayingKind {
    Prompt,
    MidTurn,
    Refusal,
    Answer,
    Goal,
    Plan,
}

impl SayingKind {
    /// Only a request can say little. All else that the user says binds the work.
    pub fn substance(self, text: &str) -> Substance {
        match self {
            Self::Prompt | Self::MidTurn => substance(text),
            _ => Substance::Order,
        }
    }
}

impl Saying {
    pub fn about(&self) -> Option<&str> {
        let about = self.about.as_ref().map(Excerpt::as_str);
        about.filter(|about| !about.is_empty())
    }

    /// Whether it can be understood. "Yes" with no question cannot.
    pub fn has_meaning(&self) -> bool {
        !self.substance.needs_its_question() || self.about().is_some()
    }

    /// Whether its words are no more than "yes", "no" or an option's label.
    pub fn is_bare_choice(&self) -> bool {
        substance(self.text.as_str()).needs_its_question()
    }

    pub fn is_request(&self) -> bool {
        matches!(self.kind, SayingKind::Prompt | SayingKind::MidTurn)
    }

    /// Whether it states the whole task, and so replaces an earlier one of its kind.
    pub fn is_task(&self) -> bool {
        matches!(self.kind, SayingKind::Goal | SayingKind::Plan)
    }
}

impl Sayings {
    /// Whether `saying` is the last one again, as when a client records a message in two forms.
    pub fn ends_with(&self, saying: &Saying) -> bool {
        self.0.last().is_some_and(|last| {
            (last.content, last.kind) == (saying.content, saying.kind)
                && (last.kind != SayingKind::Answer || last.occasion == saying.occasion)
                && (last.at.step == saying.at.step || (saying.id.is_some() && last.id == saying.id))
        })
    }

    /// Adds `saying` in place of an earlier one with the same words and no other occasion.
    pub fn push(&mut self, saying: Saying) {
        self.0.retain(|earlier| {
            let is_repeated = earlier.content == saying.content
                && (earlier.occasion.is_none() || earlier.occasion == saying.occasion);
            let is_replaced = saying.is_task() && earlier.kind == saying.kind;
            !is_repeated && !is_replaced
        });
        self.0.push(saying);
        if self.0.len() > MAX_SAYINGS {
            let older = self.0[..MAX_SAYINGS * 3 / 4].iter().enumerate().skip(1);
            let least = older.min_by_key(|(_, saying)| (saying.is_task(), saying.substance));
            self.0.remove(least.map_or(1, |(at, _)| at));
        }
    }

    /// Removes the first saying that `is_start`, and all after it. Returns when that was said.
    pub fn take_back(&mut self, is_start: impl Fn(&Saying) -> bool) -> Option<Stamp> {
        let start = self.0.iter().position(is_start)?;
        self.0.drain(start..).next().map(|first| first.at)
    }

    /// Returns the first thing that says what the work is.
    pub fn opening(&self) -> Option<&Saying> {
        self.0
            .iter()
            .find(|saying| !saying.substance.needs_its_question())
    }

    /// Adds the sayings of a later session, whose stamps count from `start`.
    pub fn append(&mut self, later: Self, start: Stamp) {
        for saying in later.0 {
            self.push(Saying {
                at: saying.at.after(start),
                ordinal: None,
                ..saying
            });
        }
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        let newest = self.0.len().saturating_sub(NEWEST);
        for (at, saying) in self.0.iter_mut().enumerate() {
            let is_long = at == 0 || at >= newest || saying.is_task();
            saying
                .text
                .seal(if is_long { LONG } else { SHORT }, cleaner);
            let answer = saying.text.as_str();
            match (&mut saying.about, saying.kind) {
                (Some(reply), SayingKind::Prompt) => reply.seal_part(ABOUT, cleaner, |reply| {
                    question::answered_by(answer, reply).unwrap_or_default()
                }),
                (Some(about), _) => about.seal(ABOUT, cleaner),
                (None, _) => {}
            }
        }
    }
}
