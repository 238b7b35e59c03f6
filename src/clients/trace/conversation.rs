//! Records what the user and the agent say to each other, and what the user takes back.

use super::calls::CallEffect;
use super::excerpt::Excerpt;
use super::messages::{MessageKind, UserMessage};
use super::todos::TodoList;
use super::{Stamp, Trace, question};
use crate::clients::transcript::{Rewind, Route, UserInput};
use crate::text::quick_hash;

impl Trace {
    pub(super) fn record_input(&mut self, input: UserInput<'_>) {
        let text = input.text.trim();
        if text.is_empty() {
            return;
        }
        let reply = self.unanswered_reply();
        let (kind, about, occasion) = match input.route {
            Route::Prompt => {
                let asking = reply.filter(|reply| question::answered_by(text, reply).is_some());
                (
                    MessageKind::Prompt,
                    asking.map(Excerpt::new),
                    asking.map(|_| self.reply_id),
                )
            }
            Route::Refusal(call) => {
                let subject = self.calls.effect(call).and_then(CallEffect::subject);
                (MessageKind::Refusal, subject, Some(quick_hash(call)))
            }
            Route::Answer(asked) => (
                MessageKind::Answer,
                Some(Excerpt::new(asked)),
                Some(quick_hash(asked)),
            ),
            Route::AnswerTo(call) => {
                if let Some(CallEffect::Ask(asked)) = self.calls.effect(call).cloned() {
                    self.record_input(UserInput::new(text, Route::Answer(asked.as_str())));
                }
                return;
            }
            Route::MidTurn => (MessageKind::MidTurn, None, None),
            Route::Goal => (MessageKind::Goal, None, None),
            Route::Plan => (MessageKind::Plan, None, None),
        };
        let asked = match (input.route, reply) {
            (Route::Answer(asked), _) => Some(asked),
            (Route::Prompt | Route::MidTurn, Some(reply)) => question::asking_words(text, reply),
            _ => None,
        };
        self.add_message(UserMessage {
            text: asked.map_or_else(
                || Excerpt::new(text),
                |asked| Excerpt::answering(asked, text),
            ),
            kind,
            substance: kind.substance(text),
            about,
            content: quick_hash(text),
            occasion,
            id: input.id.map(quick_hash),
            parent: input.parent.map(quick_hash),
            ordinal: input.ordinal,
            at: self.now,
        });
    }

    /// Returns the agent's last reply, if nothing has happened since.
    fn unanswered_reply(&self) -> Option<&str> {
        let (reply, at) = self.reply.as_ref()?;
        (*at == self.now).then(|| reply.as_str())
    }

    pub(super) fn add_message(&mut self, message: UserMessage) {
        // A client may state the goal again at every turn, which does not make it newer.
        let is_restated = message.is_task() && self.messages.with_text_of(&message).is_some();
        if is_restated || self.messages.ends_with(&message) {
            return;
        }
        // A second prompt under one parent means that the user went back and replaced the first.
        if message.parent.is_some() {
            self.take_back(|earlier| earlier.parent == message.parent && earlier.id != message.id);
        }
        if self.context.is_copying()
            && let Some(original) = self.messages.with_text_of(&message).cloned()
        {
            // The client is recording again a message that its compaction kept. The copy begins no
            // new turn, and we reuse the original because only that has the question it answered.
            let at = Stamp {
                turn: original.at.turn,
                ..self.step()
            };
            return self.messages.push(UserMessage {
                at,
                id: message.id,
                ..original
            });
        }
        if message.kind == MessageKind::Prompt {
            self.now.turn = self.now.turn.saturating_add(1);
            self.first_prompt
                .get_or_insert_with(|| message.text.clone());
        }
        let at = self.step();
        self.messages.push(UserMessage { at, ..message });
    }

    pub(super) fn rewind(&mut self, rewind: Rewind<'_>) {
        match rewind {
            Rewind::From(id) => self.take_back(|message| message.id == Some(quick_hash(id))),
            Rewind::FromOrdinal(first) => self.take_back(|message| message.ordinal >= Some(first)),
            Rewind::Turns(turns) => {
                let kept = self
                    .now
                    .turn
                    .saturating_sub(turns.try_into().unwrap_or(u32::MAX));
                self.take_back(|message| message.at.turn > kept);
            }
            Rewind::Queued(text) => {
                let queued = (MessageKind::MidTurn, quick_hash(text.trim()));
                self.messages
                    .0
                    .retain(|message| (message.kind, message.content) != queued);
            }
        }
    }

    /// Forgets the conversation from the first message that matches `is_start`. The list of edited
    /// files stays, because a rewind need not undo the edits on disk.
    fn take_back(&mut self, is_start: impl Fn(&UserMessage) -> bool) {
        let Some(start) = self.messages.take_back(is_start) else {
            return;
        };
        self.now.turn = start.turn.saturating_sub(1);
        self.reply.take_if(|(_, at)| at.step > start.step);
        if self.todos.at.step > start.step {
            self.todos = TodoList::default();
        }
    }

    pub(super) fn reply(&mut self, text: &str) {
        // A reply that relays our own output says nothing that the checkpoint lacks.
        if text.trim().is_empty() || text.contains("Resume with: ckpt-issue") {
            return;
        }
        // The hook at the end of a turn is given the reply, which the transcript then repeats.
        let id = quick_hash(text.trim());
        if self.reply_id != id || self.unanswered_reply().is_none() {
            self.reply_id = id;
            self.reply = Some((Excerpt::new(text), self.step()));
        }
    }
}
