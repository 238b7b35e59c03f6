//! Records what the user and the agent say to each other, and what the user takes back.

use super::calls::CallEffect;
use super::excerpt::Excerpt;
use super::said::{Saying, SayingKind};
use super::todos::TodoList;
use super::{Stamp, Trace, digest, question};
use crate::clients::transcript::{Rewind, Route, Utterance};

impl Trace {
    pub(super) fn hear(&mut self, utterance: Utterance<'_>) {
        let text = utterance.text.trim();
        if text.is_empty() {
            return;
        }
        let reply = self.unanswered_reply();
        let (kind, about, occasion) = match utterance.route {
            Route::Prompt => {
                let asking = reply.filter(|reply| question::answered_by(text, reply).is_some());
                (
                    SayingKind::Prompt,
                    asking.map(Excerpt::new),
                    asking.map(|_| self.reply_id),
                )
            }
            Route::Refusal(call) => {
                let subject = self.calls.effect(call).and_then(CallEffect::subject);
                (SayingKind::Refusal, subject, Some(digest(call)))
            }
            Route::Answer(asked) => (
                SayingKind::Answer,
                Some(Excerpt::new(asked)),
                Some(digest(asked)),
            ),
            Route::AnswerTo(call) => {
                if let Some(CallEffect::Ask(asked)) = self.calls.effect(call).cloned() {
                    self.hear(Utterance::new(text, Route::Answer(asked.as_str())));
                }
                return;
            }
            Route::MidTurn => (SayingKind::MidTurn, None, None),
            Route::Goal => (SayingKind::Goal, None, None),
            Route::Plan => (SayingKind::Plan, None, None),
        };
        let asked = match (utterance.route, reply) {
            (Route::Answer(asked), _) => Some(asked),
            (Route::Prompt | Route::MidTurn, Some(reply)) => question::asking_words(text, reply),
            _ => None,
        };
        self.add_saying(Saying {
            text: asked.map_or_else(
                || Excerpt::new(text),
                |asked| Excerpt::answering(asked, text),
            ),
            kind,
            substance: kind.substance(text),
            about,
            content: digest(text),
            occasion,
            id: utterance.id.map(digest),
            parent: utterance.parent.map(digest),
            ordinal: utterance.ordinal,
            at: self.now,
        });
    }

    /// Returns the agent's last reply, if nothing has happened since.
    fn unanswered_reply(&self) -> Option<&str> {
        let (reply, at) = self.reply.as_ref()?;
        (*at == self.now).then(|| reply.as_str())
    }

    pub(super) fn add_saying(&mut self, saying: Saying) {
        // A client may state the goal again at every turn, which does not make it newer.
        let is_restated = saying.is_task()
            && self
                .said
                .0
                .iter()
                .any(|said| said.content == saying.content);
        if is_restated || self.said.ends_with(&saying) {
            return;
        }
        if saying.parent.is_some() {
            self.take_back(|earlier| earlier.parent == saying.parent && earlier.id != saying.id);
        }
        let mut earlier = self.said.0.iter().filter(|_| self.context.is_copying());
        if let Some(original) = earlier.find(|said| said.content == saying.content).cloned() {
            // A copy shows that the message is still in the context, but begins no turn. Only the
            // original came with its question.
            let at = Stamp {
                turn: original.at.turn,
                ..self.step()
            };
            return self.said.push(Saying {
                at,
                id: saying.id,
                ..original
            });
        }
        if saying.kind == SayingKind::Prompt {
            self.now.turn = self.now.turn.saturating_add(1);
            self.first_prompt.get_or_insert_with(|| saying.text.clone());
        }
        let at = self.step();
        self.said.push(Saying { at, ..saying });
    }

    pub(super) fn rewind(&mut self, rewind: Rewind<'_>) {
        match rewind {
            Rewind::From(id) => self.take_back(|said| said.id == Some(digest(id))),
            Rewind::FromOrdinal(first) => self.take_back(|said| said.ordinal >= Some(first)),
            Rewind::Turns(turns) => {
                let kept = self
                    .now
                    .turn
                    .saturating_sub(turns.try_into().unwrap_or(u32::MAX));
                self.take_back(|said| said.at.turn > kept);
            }
            Rewind::Queued(text) => {
                let queued = (SayingKind::MidTurn, digest(text.trim()));
                self.said
                    .0
                    .retain(|said| (said.kind, said.content) != queued);
            }
        }
    }

    /// Forgets what was said from the first saying that `is_start` on. Edits stay, as the files may have.
    fn take_back(&mut self, is_start: impl Fn(&Saying) -> bool) {
        let Some(start) = self.said.take_back(is_start) else {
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
        let id = digest(text.trim());
        if self.reply_id != id || self.unanswered_reply().is_none() {
            self.reply_id = id;
            self.reply = Some((Excerpt::new(text), self.step()));
        }
    }
}
