//! All that the user said, in order, without what they took back.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::wording::{Substance, substance};
use super::{Cleaner, Stamp, question};

const MAX_MESSAGES: usize = 80;
/// How many of the newest are stored at length, as they describe the present task.
const NEWEST: usize = 3;
/// How many characters are stored of the newest messages, of the first, and of a goal or plan.
pub const LONG: usize = 6_000;
/// How many are stored of any other message.
const SHORT: usize = 600;
/// How many are stored of [`UserMessage::about`].
const ABOUT: usize = 200;

/// The newest is last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserMessages(pub Vec<UserMessage>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserMessage {
    pub text: Excerpt,
    pub kind: MessageKind,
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
pub enum MessageKind {
    Prompt,
    MidTurn,
    Refusal,
    Answer,
    Goal,
    Plan,
}

impl MessageKind {
    /// Only a prompt or a mid-turn message is judged by its words. A refusal, an answer, a goal or
    /// a plan always counts as an order.
    pub fn substance(self, text: &str) -> Substance {
        match self {
            Self::Prompt | Self::MidTurn => substance(text),
            _ => Substance::Order,
        }
    }
}

impl UserMessage {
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
        matches!(self.kind, MessageKind::Prompt | MessageKind::MidTurn)
    }

    /// Whether it states the whole task, and so replaces an earlier one of its kind.
    pub fn is_task(&self) -> bool {
        matches!(self.kind, MessageKind::Goal | MessageKind::Plan)
    }
}

impl UserMessages {
    /// Returns the oldest message that has the same text as `message`.
    pub fn with_text_of(&self, message: &UserMessage) -> Option<&UserMessage> {
        self.0
            .iter()
            .find(|earlier| earlier.content == message.content)
    }

    /// Whether `message` is the last one again, as when a client records a message in two forms.
    pub fn ends_with(&self, message: &UserMessage) -> bool {
        self.0.last().is_some_and(|last| {
            (last.content, last.kind) == (message.content, message.kind)
                && (last.kind != MessageKind::Answer || last.occasion == message.occasion)
                && (last.at.step == message.at.step
                    || (message.id.is_some() && last.id == message.id))
        })
    }

    /// Adds `message`. It replaces an earlier one with the same text, unless that one answered
    /// something else. A goal or a plan also replaces the one before it.
    pub fn push(&mut self, message: UserMessage) {
        self.0.retain(|earlier| {
            let is_repeated = earlier.content == message.content
                && (earlier.occasion.is_none() || earlier.occasion == message.occasion);
            let is_replaced = message.is_task() && earlier.kind == message.kind;
            !is_repeated && !is_replaced
        });
        self.0.push(message);
        if self.0.len() > MAX_MESSAGES {
            let older = self.0[..MAX_MESSAGES * 3 / 4].iter().enumerate().skip(1);
            let least = older.min_by_key(|(_, message)| (message.is_task(), message.substance));
            self.0.remove(least.map_or(1, |(at, _)| at));
        }
    }

    /// Removes the first message that matches `is_start`, and all after it. Returns when that
    /// message was sent.
    pub fn take_back(&mut self, is_start: impl Fn(&UserMessage) -> bool) -> Option<Stamp> {
        let start = self.0.iter().position(is_start)?;
        self.0.drain(start..).next().map(|first| first.at)
    }

    /// Returns the first message that is more than a "yes" or a choice.
    pub fn opening(&self) -> Option<&UserMessage> {
        self.0
            .iter()
            .find(|message| !message.substance.needs_its_question())
    }

    /// Adds the messages of a later session, whose stamps count from `start`.
    pub fn append(&mut self, later: Self, start: Stamp) {
        for message in later.0 {
            self.push(UserMessage {
                at: message.at.after(start),
                ordinal: None,
                ..message
            });
        }
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        let newest = self.0.len().saturating_sub(NEWEST);
        for (at, message) in self.0.iter_mut().enumerate() {
            let is_long = at == 0 || at >= newest || message.is_task();
            message
                .text
                .seal(if is_long { LONG } else { SHORT }, cleaner);
            let answer = message.text.as_str();
            match (&mut message.about, message.kind) {
                (Some(reply), MessageKind::Prompt) => reply.seal_part(ABOUT, cleaner, |reply| {
                    question::answered_by(answer, reply).unwrap_or_default()
                }),
                (Some(about), _) => about.seal(ABOUT, cleaner),
                (None, _) => {}
            }
        }
    }
}
