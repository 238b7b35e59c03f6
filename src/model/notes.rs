//! A checkpoint's notes one by one, in whatever section: their ages, and their removal.
//!
//! Two saves can start from the same checkpoint, so that one drops a note while the other carries
//! it along. A drop therefore names the note with the time when it was written, and wins over any
//! copy that is no newer.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    Checkpoint, Delta, Merge, Observation, Section, TextKey, Time, apply, paths, progress,
};

/// One item that someone wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Note<'a> {
    /// `None` under a heading of a person's own.
    pub section: Option<Section>,
    pub heading: &'a str,
    pub text: &'a str,
}

impl<'a> Note<'a> {
    pub fn of(section: Section, text: &'a str) -> Self {
        Self {
            section: Some(section),
            heading: section.heading(),
            text,
        }
    }

    pub fn key(&self) -> TextKey {
        TextKey::new(self.heading, self.text)
    }

    /// Whether the next save that names its section replaces it.
    pub fn is_replaceable(&self) -> bool {
        self.section
            .is_some_and(|section| section.merge() == Merge::Replace)
    }

    fn is_measured(&self) -> bool {
        self.section == Some(Section::Progress) && progress::is_measured(self.text)
    }
}

impl Checkpoint {
    pub fn notes(&self) -> impl Iterator<Item = Note<'_>> {
        let known = Section::notes().flat_map(|section| {
            self.items(section)
                .iter()
                .map(move |text| Note::of(section, text))
        });
        let own = self.extra.iter().filter(|extra| !extra.is_automatic());
        let own = own.flat_map(|extra| {
            extra.items().map(|(text, _)| Note {
                section: None,
                heading: &extra.heading,
                text,
            })
        });
        known.filter(|note| !note.is_measured()).chain(own)
    }

    /// Returns when a note was last written. A hand-written checkpoint may not say.
    pub fn written(&self, note: &Note<'_>) -> Option<Timestamp> {
        if note.is_measured() {
            return self.time.map(Time::instant);
        }
        let known = self.history.written.get(&note.key()).copied();
        known.or(self.shown_time(note))
    }

    /// Returns the time that the visible text gives a note.
    pub fn shown_time(&self, note: &Note<'_>) -> Option<Timestamp> {
        let since = note.section.and_then(|section| self.part(section).since);
        since.or(self.time).map(Time::instant)
    }

    pub(super) fn dates(&self) -> BTreeMap<TextKey, Timestamp> {
        let dated = |note: Note<'_>| Some((note.key(), self.written(&note)?));
        self.notes().filter_map(dated).collect()
    }

    /// Forgets what the history holds about notes that are gone, and times that the text shows.
    pub fn trim_history(&mut self) {
        if self.history.is_empty() {
            return;
        }
        let hidden = |note: Note<'_>| {
            let time = *self.history.written.get(&note.key())?;
            // A rule is always dated, which tells a checkpoint of ours from one of the first release.
            let is_needed =
                Some(time) != self.shown_time(&note) || note.section == Some(Section::Rules);
            is_needed.then(|| (note.key(), time))
        };
        self.history.written = self.notes().filter_map(hidden).collect();
        if !self.history.files.is_empty() {
            let named = self.notes().flat_map(|note| paths::named_in(note.text));
            let named = named.map(TextKey::of_path);
            self.history.files = named
                .filter(|key| self.history.files.contains(key))
                .collect();
        }
    }

    /// Removes the notes with these keys, so that a save which still has them cannot bring them back.
    pub(super) fn drop_notes(&mut self, keys: &BTreeSet<TextKey>) {
        if keys.is_empty() {
            return;
        }
        for (key, written) in self
            .dates()
            .into_iter()
            .filter(|(key, _)| keys.contains(key))
        {
            self.history.record_drop(key, written);
        }
        for section in Section::notes() {
            self.edit(section, |part| {
                part.items
                    .retain(|text| !keys.contains(&Note::of(section, text).key()))
            });
        }
        self.extra.retain_mut(|extra| {
            let stays =
                |(text, _): &(&str, &str)| !keys.contains(&TextKey::new(&extra.heading, text));
            if extra.items().all(|item| stays(&item)) {
                return true;
            }
            let body: String = extra
                .items()
                .filter(stays)
                .map(|(_, source)| source)
                .collect();
            extra.body = body.trim_end().to_owned();
            !extra.body.is_empty()
        });
    }

    /// Whether this checkpoint has dropped the copy of `note` that `holder` has.
    pub fn has_dropped(&self, note: &Note<'_>, holder: &Self) -> bool {
        !self.history.dropped.is_empty()
            && self
                .history
                .dropped_as_of(note.key())
                .is_some_and(|time| holder.written(note) <= Some(time))
    }

    /// Returns the key and the date here of each note that `delta` adds to a growing section.
    pub fn dates_of(&self, delta: &Delta) -> Vec<(TextKey, Timestamp)> {
        let dates = self.dates();
        let sections = Section::notes().filter(|section| section.grows());
        sections
            .flat_map(|section| {
                delta
                    .items(section)
                    .iter()
                    .map(move |text| Note::of(section, text).key())
            })
            .filter_map(|key| Some((key, *dates.get(&key)?)))
            .collect()
    }

    /// Returns `delta` without those of its `posted` notes that this checkpoint has dropped.
    pub fn without_dropped<'a>(
        &self,
        delta: &'a Delta,
        posted: &[(TextKey, Timestamp)],
    ) -> Cow<'a, Delta> {
        let is_dropped = |&&(key, written): &&(TextKey, Timestamp)| {
            self.history.dropped_as_of(key) >= Some(written)
        };
        let dropped: BTreeSet<_> = posted
            .iter()
            .filter(is_dropped)
            .map(|&(key, _)| key)
            .collect();
        if dropped.is_empty() {
            return Cow::Borrowed(delta);
        }
        let mut delta = delta.clone();
        for (&section, items) in &mut delta.sections {
            items.retain(|text| !dropped.contains(&Note::of(section, text).key()));
        }
        Cow::Owned(delta)
    }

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
            let time = *theirs.get(&note.key()).filter(|_| !note.is_replaceable())?;
            // A note that was dropped and written again must stay newer than its drop.
            let is_same_copy = self.history.dropped_as_of(note.key()) < Some(time);
            (is_same_copy && Some(time) < self.written(&note)).then(|| (note.key(), time))
        };
        let older: Vec<_> = self.notes().filter_map(older).collect();
        self.history.written.extend(older);
        self.history.files.extend(&other.history.files);
        self.trim_history();
    }

    /// Gives a checkpoint that was written without a history that of one before it.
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

    /// Returns the paths that the notes speak of as existing: those to read first, and those that
    /// did exist when a note named them.
    pub fn known_paths(&self) -> BTreeSet<&str> {
        let to_read = self
            .items(Section::Read)
            .iter()
            .filter_map(|item| paths::leading_file(item));
        let mut known: BTreeSet<_> = to_read.collect();
        if !self.history.files.is_empty() {
            let named = self.notes().flat_map(|note| paths::named_in(note.text));
            known.extend(named.filter(|path| self.history.files.contains(&TextKey::of_path(path))));
        }
        known
    }
}
