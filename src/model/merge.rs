//! Joins two checkpoints of the same work: from saves that raced, from an issue and the one that
//! continues it, or from the first release and a later one.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Checkpoint, Delta, Note, Observation, Section, TextKey, apply};

impl Checkpoint {
    /// Drops here what `other` has dropped.
    fn take_drops_of(&mut self, other: &Self) {
        let dropped = self.notes().filter(|note| other.has_dropped(note, self));
        let keys = dropped.map(|note| note.key()).collect();
        self.drop_notes(&keys);
        for &(key, written) in &other.history.dropped {
            self.history.record_drop(key, written);
        }
    }

    /// Learns from `other`, which had some of these notes first, how old they are and what they name.
    pub fn take_ages_of(&mut self, other: &Self) {
        let theirs = other.dates();
        let older = |note: Note<'_>| {
            if note.is_replaceable() {
                return None;
            }
            let time = *theirs.get(&note.key())?;
            // A note that was dropped and written again must stay newer than its drop.
            let is_same_copy = self.history.dropped_as_of(note.key()) < Some(time);
            (is_same_copy && Some(time) < self.written(&note)).then(|| (note.key(), time))
        };
        let older: Vec<_> = self.notes().filter_map(older).collect();
        self.history.written.extend(older);
        self.history.files.extend(&other.history.files);
        self.trim_history();
    }

    /// Takes over the history of `earlier`. It is for a checkpoint that has none of its own, as one
    /// from the first release or from a person.
    pub fn take_history_of(&mut self, earlier: &Self) {
        for &(key, written) in &earlier.history.dropped {
            self.history.record_drop(key, written);
        }
        if self.history.vouched.is_empty() {
            self.history.vouched.clone_from(&earlier.history.vouched);
        }
        self.history.take_code_of(&earlier.history);
        if self.history.missing.is_none() {
            self.history.missing.clone_from(&earlier.history.missing);
        }
        self.take_ages_of(earlier);
    }

    /// Puts back the rules of `earlier`. To the first release they are a section of a person's own,
    /// which a new one under that heading replaces.
    pub fn take_rules_of(&mut self, earlier: &Self) {
        let known = earlier.items(Section::Rules);
        self.edit(Section::Rules, |part| {
            part.items.retain(|rule| !known.contains(rule));
            part.items.splice(..0, known.iter().cloned());
        });
    }

    /// Takes in what a concurrent save added and dropped.
    pub fn merge(&mut self, other: &Self) {
        self.take_drops_of(other);
        self.history.take_code_of(&other.history);
        let own_dates = self.dates();
        for (section, items) in Delta::missing(self, other).sections {
            self.edit(section, |part| part.items.extend(items));
        }
        self.date_by_newest_copy(&own_dates, other);
    }

    /// Returns this checkpoint with the notes of `seed` saved on top, and the drops of both.
    pub fn with_seed(mut self, mut seed: Self, seen: &Observation) -> Self {
        seed.take_drops_of(&self);
        self.take_drops_of(&seed);
        self.history.take_code_of(&seed.history);
        let mut both = apply(Some(&self), &[], &Delta::of(&seed), seen).checkpoint;
        both.date_by_newest_copy(&self.dates(), &seed);
        both
    }

    /// Dates each note that `other` has too by the newer copy, so that one drop covers both.
    fn date_by_newest_copy(&mut self, own_dates: &BTreeMap<TextKey, Timestamp>, other: &Self) {
        for (key, theirs) in other.dates() {
            let newest = own_dates.get(&key).map_or(theirs, |&own| own.max(theirs));
            self.history.written.insert(key, newest);
        }
        self.history.files.extend(&other.history.files);
        self.trim_history();
    }

    /// Whether [`merge`](Self::merge) would add or drop a note.
    pub fn would_change_by(&self, other: &Self) -> bool {
        !Delta::missing(self, other).is_empty()
            || self.notes().any(|note| other.has_dropped(&note, self))
    }

    /// Keeps the drops, and of the notes only those in growing sections that were written since `earlier`.
    pub fn keep_news_since(&mut self, earlier: &Self) {
        let (added, old_dates) = (Delta::missing(earlier, self), earlier.dates());
        let dates = self.dates();
        for section in Section::notes() {
            let is_news = |item: &String| {
                let key = Note::of(section, item).key();
                let is_rewritten = old_dates
                    .get(&key)
                    .is_some_and(|old| Some(old) < dates.get(&key));
                added.items(section).contains(item) || (section.grows() && is_rewritten)
            };
            self.edit(section, |part| part.items.retain(is_news));
        }
        self.extra.clear();
        self.trim_history();
    }
}
