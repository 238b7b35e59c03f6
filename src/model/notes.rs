//! A checkpoint's notes one by one, in whatever section: their ages, and their removal.
//!
//! Two saves can start from the same checkpoint, so that one drops a note while the other carries
//! it along. A drop therefore names the note with the time when it was written, and wins over any
//! copy that is no newer.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Checkpoint, Delta, Merge, Section, TextKey, Time, paths, progress};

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

    /// Whether this checkpoint has dropped the copy of `note` that `other` has.
    pub fn has_dropped(&self, note: &Note<'_>, other: &Self) -> bool {
        !self.history.dropped.is_empty()
            && self
                .history
                .dropped_as_of(note.key())
                .is_some_and(|time| other.written(note) <= Some(time))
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
