//! Shortens a checkpoint to fit a comment. [`restore`](super::restore()) undoes that.

use crate::model::{Checkpoint, Extra, Section};

/// The largest comment that every tracker takes, in bytes.
pub const MAX_COMMENT: usize = 65_536;

/// Ends a text that was cut.
pub(super) const CUT: &str =
    " … (cut to fit; see `ckpt-issue recall --full` in the clone that saved it)";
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
        || shed_items(checkpoint, excess, |section| section.grows() && !is_vital(section), RESERVE)
        || cut_extra(&mut checkpoint.extra, RESERVE, |extra| !extra.is_binding())
        || cut_longer_than(checkpoint, CUT_TO + CUT.len())
        || shed_items(checkpoint, excess, |section| section.is_notes() && !is_vital(section), RESERVE)
        || shed_items(checkpoint, excess, |section| section == Section::Next, RESERVE)
        || shed_items(checkpoint, excess, |section| !is_vital(section), 0)
        || cut_extra(&mut checkpoint.extra, 0, |extra| !extra.is_binding())
        || cut_extra(&mut checkpoint.extra, RESERVE, |_| true)
        || shed_items(checkpoint, excess, |section| section == Section::Rules, 0)
        || cut_extra(&mut checkpoint.extra, 0, |_| true)
}

/// Removes what is far too much for a comment, which is known without rendering it.
pub(super) fn shed_bulk(checkpoint: &mut Checkpoint) {
    let excess = |checkpoint: &mut Checkpoint| {
        let size: usize = checkpoint.texts_mut().map(|text| cost(text)).sum();
        size.checked_sub(2 * MAX_COMMENT + 1)
    };
    if excess(checkpoint).is_some() {
        while excess(checkpoint).is_some_and(|excess| shed(checkpoint, excess + 1)) {}
        checkpoint.trim_history();
    }
}

fn is_vital(section: Section) -> bool {
    matches!(section, Section::Next | Section::Rules)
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
    let size_of = |section| -> usize {
        checkpoint
            .items(section)
            .iter()
            .map(|item| cost(item))
            .sum()
    };
    match candidates.map(|section| (size_of(section), section)).max() {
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
            let next = if section.grows() {
                count
            } else {
                total - 1 - count
            };
            freed += cost(&part.items[next]);
            count += 1;
        }
        if section.grows() {
            part.items.drain(..count);
        } else {
            part.items.truncate(total - count);
        }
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

/// Joins those of people's own sections that `wanted` picks into one of about `length` bytes.
fn cut_extra(extra: &mut Vec<Extra>, length: usize, wanted: fn(&Extra) -> bool) -> bool {
    let picked = extra.iter().filter(|extra| wanted(extra));
    let joined: String = picked
        .map(|extra| format!("{}: {}\n", extra.heading, extra.body))
        .collect();
    let too_long = joined.len() > length + 2 * CUT.len();
    if too_long {
        extra.retain(|extra| !wanted(extra));
        extra.push(Extra {
            heading: "Other".to_owned(),
            body: cut(&joined, length).trim_start().to_owned(),
        });
    }
    too_long
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{Templates, parse, restore};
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
        let (_, others) = whole.items(Context).split_last().unwrap();
        assert_eq!(restore(short, &whole).items(Context), others);
    }
}
