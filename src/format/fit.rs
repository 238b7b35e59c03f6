//! Shortens a checkpoint to fit a comment, and makes it whole again from the journal.

use std::collections::HashSet;

use crate::model::{Checkpoint, Extra, Section};

/// The largest comment that every tracker takes, in bytes.
pub const MAX_COMMENT: usize = 65_536;

const CUT: &str = " … (cut to fit; see `ckpt-issue recall --full` in the clone that saved it)";
/// What is left of a text that is cut. Escaping can triple it, and it still fits.
const CUT_TO: usize = 16_000;
/// A growing section keeps this much of its newest text while other sections can still be
/// shortened.
const RESERVE: usize = 4_000;

/// Removes about `excess` bytes of the least valuable text. Returns `false` if there was none.
pub(super) fn shed(checkpoint: &mut Checkpoint, excess: usize) -> bool {
    shed_observed(checkpoint, excess)
        // A text that could never fit must not push all the others out first.
        || cut_longer_than(checkpoint, MAX_COMMENT * 3 / 4)
        || shed_items(checkpoint, excess, Section::grows, RESERVE)
        || cut_extra(&mut checkpoint.extra)
        || cut_longer_than(checkpoint, CUT_TO + CUT.len())
        || shed_items(checkpoint, excess, |section| section != Section::Next && section.is_notes(), RESERVE)
        || shed_items(checkpoint, excess, |section| section == Section::Next, RESERVE)
        || shed_items(checkpoint, excess, |section| section != Section::Next, 0)
        || cut_extra_to(&mut checkpoint.extra, 0)
}

/// The first commit stays while it can: drift is measured from it.
fn shed_observed(checkpoint: &mut Checkpoint, excess: usize) -> bool {
    let lists = [
        (Section::Changes, 0),
        (Section::Commits, 1),
        (Section::Opened, 0),
        (Section::Active, 0),
    ];
    lists
        .into_iter()
        .any(|(section, keep)| drop_items(checkpoint, section, excess, keep) > 0)
}

/// Takes from the largest of the sections that `wanted` picks, while it holds
/// more than `reserve` bytes. Unless that is 0, a section keeps one item.
fn shed_items(
    checkpoint: &mut Checkpoint,
    excess: usize,
    wanted: fn(Section) -> bool,
    reserve: usize,
) -> bool {
    let keep = usize::from(reserve > 0);
    let candidates =
        Section::all().filter(|&section| wanted(section) && checkpoint.items(section).len() > keep);
    let sized = candidates.map(|section| {
        (
            checkpoint
                .items(section)
                .iter()
                .map(|item| cost(item))
                .sum::<usize>(),
            section,
        )
    });
    match sized.max() {
        // Half at a time, so that two large sections share the loss.
        Some((size, section)) if size > reserve => {
            drop_items(checkpoint, section, excess.min(size.div_ceil(2)), keep) > 0
        }
        _ => false,
    }
}

/// Drops `bytes` of items, the oldest of a growing section or the last of another. Returns how
/// many.
fn drop_items(checkpoint: &mut Checkpoint, section: Section, bytes: usize, keep: usize) -> usize {
    checkpoint.edit(section, |part| {
        let total = part.items.len();
        let (mut count, mut freed) = (0, 0);
        while freed < bytes && count + keep < total {
            freed += cost(
                &part.items[if section.grows() {
                    count
                } else {
                    total - 1 - count
                }],
            );
            count += 1;
        }
        part.items.drain(if section.grows() {
            0..count
        } else {
            total - count..total
        });
        part.omitted = part.omitted.saturating_add(count);
        count
    })
}

fn cost(item: &str) -> usize {
    item.len() + "- \n".len()
}

fn cut_longer_than(checkpoint: &mut Checkpoint, limit: usize) -> bool {
    let mut any = false;
    for section in Section::notes() {
        checkpoint.edit(section, |part| {
            for item in part.items.iter_mut().filter(|item| item.len() > limit) {
                *item = cut(item, CUT_TO);
                any = true;
            }
        });
    }
    any
}

fn cut(text: &str, length: usize) -> String {
    format!("{}{CUT}", text[..text.floor_char_boundary(length)].trim())
}

fn cut_extra(extra: &mut Vec<Extra>) -> bool {
    cut_extra_to(extra, RESERVE)
}

/// Folds people's own sections into one of about `length` bytes.
fn cut_extra_to(extra: &mut Vec<Extra>, length: usize) -> bool {
    let folded = fold(extra);
    let too_long = folded.len() > length + 2 * CUT.len();
    if too_long {
        let body = cut(&folded, length).trim_start().to_owned();
        *extra = vec![Extra {
            heading: "Other".to_owned(),
            body,
        }];
    }
    too_long
}

fn fold(extra: &[Extra]) -> String {
    extra
        .iter()
        .map(|extra| format!("{}: {}\n", extra.heading, extra.body))
        .collect()
}

impl Checkpoint {
    /// Whether it was shortened to fit a comment. The status is cut to its first lines in any case.
    pub fn is_shortened(&self) -> bool {
        let is_short = |section| {
            let part = self.part(section);
            (part.omitted > 0 && (section != Section::Changes || part.items.len() < 20))
                || part.items.iter().any(|item| item.ends_with(CUT))
        };
        Section::all().any(is_short)
            || self
                .extra
                .iter()
                .any(|extra| extra.body.ends_with(CUT.trim_start()))
    }
}

/// Puts back what `posted` left out of `whole`, the journal's copy of it.
/// A section that was edited on the tracker stays as it was edited.
pub fn restore(mut posted: Checkpoint, whole: &Checkpoint) -> Checkpoint {
    for section in Section::all() {
        let (short, full) = (posted.part(section), whole.part(section));
        let shortened =
            short.omitted > full.omitted || short.items.iter().any(|item| item.ends_with(CUT));
        if !shortened {
            continue;
        }
        let known: HashSet<_> = full.items.iter().collect();
        let is_ours = |item: &String| match item.strip_suffix(CUT) {
            Some(start) => full.items.iter().any(|item| item.starts_with(start)),
            None => known.contains(item),
        };
        let adds_up = short.omitted.checked_sub(full.omitted)
            == full.items.len().checked_sub(short.items.len());
        if adds_up && short.items.iter().all(is_ours) {
            posted.set(section, full.clone());
        }
    }
    if matches!(&posted.extra[..], [only] if only.body.ends_with(CUT.trim_start())) {
        posted.extra.clone_from(&whole.extra);
    }
    posted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{Templates, parse};
    use crate::model::testing::{marker, saved};
    use Section::{Changes, Commits, Context, Next};

    fn posted(checkpoint: &Checkpoint) -> Checkpoint {
        let rendered = Templates::default().comment(checkpoint, "42", &marker());
        assert!(rendered.shortened && rendered.text.len() <= MAX_COMMENT);
        parse(&rendered.text).checkpoint
    }

    fn crowded() -> Checkpoint {
        let mut checkpoint = saved(&[(Next, "keep me")]);
        let facts = (0..2000).map(|n| format!("fact {n}: {}", "x".repeat(60)));
        checkpoint.edit(Context, |part| part.items.extend(facts));
        checkpoint
    }

    #[test]
    fn git_lists_go_first_then_the_oldest_items() {
        let whole = crowded();
        let short = posted(&whole);
        assert_eq!(
            (short.items(Changes).len(), short.items(Commits).len()),
            (0, 1)
        );
        assert_eq!(short.items(Next), ["keep me"]);
        assert!(short.items(Context).len() > 800);
        assert_eq!(
            short.items(Context),
            &whole.items(Context)[short.part(Context).omitted..]
        );
    }

    #[test]
    fn one_huge_item_is_cut_and_spares_the_others() {
        let whole = saved(&[(Context, "old"), (Context, &"é".repeat(500_000))]);
        let short = posted(&whole);
        assert_eq!(short.items(Context)[0], "old");
        assert!(short.items(Context)[1].ends_with(CUT));
        assert_eq!(restore(short, &whole), whole);
    }

    #[test]
    fn an_edit_on_the_tracker_is_not_undone_by_the_journal() {
        let whole = crowded();
        let mut short = posted(&whole);
        short.edit(Context, |part| part.items.pop());
        assert_eq!(
            restore(short.clone(), &whole).part(Context),
            short.part(Context)
        );
    }
}
