//! Folds an issue's comments into who holds it and which checkpoints count.
//!
//! Trackers have no compare-and-swap, but they do order comments. Each marker
//! says what its writer had read, so the fold can tell a deliberate handover
//! from the losing side of a race, and every reader reaches the same answer.
//!
//! The state after an accepted comment depends on that comment alone. A reader
//! may therefore start at any accepted checkpoint.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::{Account, CheckpointId, Comment, Event, Holder, IssueId, Marker, Section};

/// How long a holder may be silent before another session of its account can take the issue without
/// `--takeover`.
pub const EXPIRY: SignedDuration = SignedDuration::from_hours(4);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub holder: Holder,
    /// The agent client that the holder last wrote from.
    pub client: Option<String>,
    /// When the holder first wrote, among the comments that were read.
    pub since: Timestamp,
    pub last_heard: Timestamp,
    /// Whether the holder's last comment said that the session had ended.
    pub ended: bool,
}

impl Claim {
    pub fn is_stale(&self, now: Timestamp) -> bool {
        now.duration_since(self.last_heard) >= EXPIRY
    }

    /// Whether another session of `me` may take the issue without `--takeover`. `ended_here` says
    /// that this clone saw the holder end.
    pub fn yields_to(&self, me: Option<&Account>, ended_here: bool, now: Timestamp) -> bool {
        Some(&self.holder.account) == me && (self.ended || ended_here || self.is_stale(now))
    }
}

/// What a comment counts as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// A checkpoint that counts, ours or hand-written.
    Checkpoint,
    /// An accepted comment that only moves the claim.
    Event,
    /// A trusted person's words.
    Talk,
    /// Written by a session that did not hold the issue.
    Void,
    /// A second copy of an earlier write.
    Repeat,
    Untrusted,
    /// Hidden from some readers of the issue, so it counts for none.
    Internal,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Post {
    pub comment: Comment,
    pub marker: Option<Marker>,
    pub standing: Standing,
    /// Whether the tracker has it folded. `comment` is the text inside the fold.
    pub is_folded: bool,
}

impl Post {
    /// Returns the marker's id. A hand-written comment gets one that is derived from its comment
    /// id.
    pub fn id(&self) -> CheckpointId {
        self.marker.as_ref().map_or_else(
            || CheckpointId::derived_from(&self.comment.id.0),
            |marker| marker.id,
        )
    }

    pub fn is_checkpoint(&self) -> bool {
        self.standing == Standing::Checkpoint
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.standing, Standing::Checkpoint | Standing::Event)
    }

    /// Whether it is a checkpoint whose writer was shown the comments before it.
    fn answers(&self) -> bool {
        let was_unattended = |marker: &Marker| marker.automatic || marker.late;
        self.is_checkpoint() && !self.marker.as_ref().is_some_and(was_unattended)
    }

    fn is_void_checkpoint(&self) -> bool {
        let is_checkpoint = |marker: &Marker| marker.event.is_checkpoint();
        self.standing == Standing::Void && self.marker.as_ref().is_some_and(is_checkpoint)
    }

    /// Whether it is a checkpoint that a person wrote or edited.
    pub fn is_by_hand(&self) -> bool {
        self.is_checkpoint() && (self.marker.is_none() || Marker::shows_edit(&self.comment.body))
    }

    pub fn has_history(&self) -> bool {
        !Marker::history_in(&self.comment.body).is_empty()
    }

    pub fn is_automatic(&self) -> bool {
        self.marker.as_ref().is_some_and(|marker| marker.automatic)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Thread {
    pub posts: Vec<Post>,
    pub claim: Option<Claim>,
    /// The issue where the work goes on, now that this one is full.
    pub continued: Option<IssueId>,
    /// The last accepted marker: what the next writer says that it saw.
    pub tip: Option<CheckpointId>,
    /// The last marker, accepted or not.
    last_marker: Option<CheckpointId>,
    writes: HashSet<(CheckpointId, u32)>,
}

impl Thread {
    /// Folds in the next comment. `is_checkpoint` is asked about the text of one that has no
    /// marker.
    pub fn push(
        &mut self,
        comment: Comment,
        is_trusted: bool,
        is_checkpoint: impl FnOnce(&str) -> bool,
    ) {
        let is_new = |marker: &Marker| !self.writes.contains(&(marker.id, marker.nonce));
        // A copy that a person has changed is their own checkpoint, not a repeat of ours.
        let marker = Marker::of(&comment.body)
            .filter(|marker| is_new(marker) || !Marker::shows_edit(&comment.body));
        let standing = match (comment.author.as_ref().filter(|_| is_trusted), &marker) {
            _ if comment.is_internal => Standing::Internal,
            (None, _) => Standing::Untrusted,
            (Some(_), None) if is_checkpoint(&comment.body) => Standing::Checkpoint,
            (Some(_), None) => Standing::Talk,
            (Some(_), Some(marker)) if !is_new(marker) => Standing::Repeat,
            (Some(author), Some(marker)) => self.step(author, marker, comment.created),
        };
        self.posts.push(Post {
            comment,
            marker,
            standing,
            is_folded: false,
        });
    }

    fn step(&mut self, author: &Account, marker: &Marker, time: Timestamp) -> Standing {
        let writer = Holder {
            account: author.clone(),
            session: marker.session.clone(),
        };
        let accepted = self.accepts(&writer, marker);
        self.writes.insert((marker.id, marker.nonce));
        self.last_marker = Some(marker.id);
        if !accepted {
            return Standing::Void;
        }
        self.tip = Some(marker.id);
        let since = self
            .claim
            .take()
            .filter(|claim| claim.holder == writer)
            .map_or(time, |claim| claim.since);
        if !marker.event.releases() {
            self.claim = Some(Claim {
                holder: writer,
                client: marker.client.clone(),
                since,
                last_heard: time,
                ended: marker.ended,
            });
        }
        if let Event::Continue(next) = &marker.event {
            self.continued = Some(next.clone());
        }
        if marker.event.is_checkpoint() {
            Standing::Checkpoint
        } else {
            Standing::Event
        }
    }

    fn accepts(&self, writer: &Holder, marker: &Marker) -> bool {
        let Some(Claim { holder, .. }) = &self.claim else {
            return self.continued.is_none();
        };
        // A writer who had read every earlier marker raced nobody. Accepting its comment also makes
        // all readers agree again after a comment has been deleted.
        let had_read_all =
            marker.saw.is_some() && [self.tip, self.last_marker].contains(&marker.saw);
        holder == writer
            || had_read_all
            || (marker.takeover && marker.replaces.as_ref() == Some(holder))
    }

    pub fn holder(&self) -> Option<&Holder> {
        self.claim.as_ref().map(|claim| &claim.holder)
    }

    /// Returns the checkpoints that count, oldest first.
    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = &Post> {
        self.posts.iter().filter(|post| post.is_checkpoint())
    }

    pub fn newest(&self) -> Option<&Post> {
        self.checkpoints().next_back()
    }

    /// Returns the checkpoints, void ones too, that the newest one was not built on.
    ///
    /// Two writers can each start from the same checkpoint. Both comments then
    /// stand, and the later one lacks what the earlier one added.
    pub fn missed(&self) -> impl Iterator<Item = &Post> {
        self.missed_indices()
            .into_iter()
            .map(|index| &self.posts[index])
    }

    fn missed_indices(&self) -> Vec<usize> {
        let checkpoint_before =
            |end: usize| self.posts[..end].iter().rposition(Post::is_checkpoint);
        let (mut missed, mut last_read) = (Vec::new(), 0);
        // Walk back from the newest checkpoint, while each writer had not read the one before.
        let mut current = checkpoint_before(self.posts.len());
        while let Some(index) = current {
            // A comment with no marker is hand-written. Assume that its author had read all that
            // came before, and that the next writer had read it.
            let seen = match &self.posts[index].marker {
                Some(marker) => marker.saw.and_then(|id| self.index_of(id)),
                None => Some(index),
            };
            let previous = checkpoint_before(index);
            last_read = seen.or(previous).unwrap_or(0);
            current = previous
                .filter(|&previous| seen < Some(previous) && self.posts[previous].marker.is_some());
            missed.extend(current);
        }
        let since_then = last_read..self.posts.len();
        missed.extend(since_then.filter(|&index| self.posts[index].is_void_checkpoint()));
        missed.sort_unstable();
        missed
    }

    fn index_of(&self, id: CheckpointId) -> Option<usize> {
        self.posts
            .iter()
            .rposition(|post| post.is_accepted() && post.marker.is_some() && post.id() == id)
    }

    /// Whether the writer of a void `post` held the issue when it last read it, and lost it before
    /// the comment arrived. A holder does not read its comment back, so that writer was told that
    /// it had saved.
    pub fn was_overtaken(&self, post: &Post) -> bool {
        let Some(Marker {
            saw: Some(saw),
            replaces: None,
            session,
            ..
        }) = &post.marker
        else {
            return false;
        };
        self.index_of(*saw)
            .map(|index| &self.posts[index])
            .is_none_or(|seen| {
                let holds =
                    |marker: &Marker| marker.session == *session && !marker.event.releases();
                seen.comment.author == post.comment.author
                    && seen.marker.as_ref().is_some_and(holds)
            })
    }

    /// Returns the first trusted comment that carries the same write as `marker`.
    pub fn find(&self, marker: &Marker) -> Option<&Post> {
        let is_it = |post: &&Post| {
            post.marker
                .as_ref()
                .is_some_and(|own| own.is_repeat_of(marker))
        };
        self.posts
            .iter()
            .filter(|post| post.standing != Standing::Untrusted)
            .find(is_it)
    }

    /// Returns the posts after the newest checkpoint that an agent or a person wrote. One that a
    /// hook wrote, or that waited in the outbox, does not count: nobody was shown the comments
    /// before it.
    pub fn unanswered(&self) -> &[Post] {
        unanswered(&self.posts)
    }

    /// Returns people's comments that were [`unanswered`](Self::unanswered) until the checkpoint
    /// `id`.
    pub fn answered_by(&self, id: CheckpointId) -> Vec<Comment> {
        let index = self
            .posts
            .iter()
            .rposition(|post| post.answers() && post.id() == id);
        let before = unanswered(&self.posts[..index.unwrap_or(0)]).iter();
        before
            .filter(|post| post.standing == Standing::Talk)
            .map(|post| post.comment.clone())
            .collect()
    }

    /// Returns a late post from which a new fold gives the same holder, missed checkpoints and
    /// unanswered talk, and the same two newest checkpoints.
    pub fn restart_index(&self) -> Option<usize> {
        let count = self.posts.len();
        let mut unanswered = count - self.unanswered().len()..count;
        let first_talk = unanswered.find(|&index| self.posts[index].standing == Standing::Talk);
        let mut end = first_talk.unwrap_or(count);
        if let Some(first_missed) = self.missed_indices().first() {
            end = end.min(first_missed + 1);
        }
        let last_before = |end: usize| {
            self.posts[..end]
                .iter()
                .rposition(|post| post.is_checkpoint() && post.marker.is_some())
        };
        let restart = last_before(last_before(end)?)?;
        // A save by the first release can lose rules. Readers put them back from the last
        // checkpoint with a history, so that one must be read too.
        let with_history = self
            .posts
            .iter()
            .rposition(|post| post.is_checkpoint() && post.has_history());
        let with_rules = with_history.filter(|&index| {
            self.posts[index]
                .comment
                .body
                .contains(Section::Rules.heading())
        });
        Some(with_rules.map_or(restart, |index| index.min(restart)))
    }

    /// Removes from `comments` those that a checkpoint has dropped.
    pub fn remove_dismissed(&self, comments: &mut Vec<Comment>) {
        let counts = |post: &&Post| {
            post.is_checkpoint() || (post.standing == Standing::Void && self.was_overtaken(post))
        };
        for post in self.posts.iter().rev().filter(counts) {
            if comments.is_empty() {
                return;
            }
            let dismissed = Marker::history_in(&post.comment.body).dismissed;
            comments.retain(|comment| dismissed.is_empty() || !dismissed.contains(&comment.key()));
        }
    }
}

fn unanswered(posts: &[Post]) -> &[Post] {
    match posts.iter().rposition(Post::answers) {
        Some(answer) => &posts[answer + 1..],
        None => posts,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;
    use crate::model::{CommentId, SessionId};
    use Standing::{Repeat, Talk, Untrusted, Void};

    fn holder(session: &str) -> Holder {
        Holder {
            account: Account::new("owner"),
            session: SessionId::parse(session).unwrap(),
        }
    }

    fn id(number: usize) -> CheckpointId {
        CheckpointId::parse(&format!("{number:08}")).unwrap()
    }

    /// Write `number`, by a `session` that had read up to write `saw`.
    fn write(number: usize, session: &str, saw: Option<usize>) -> Marker {
        Marker {
            saw: saw.map(id),
            ..Marker::new(id(number), 0, Event::Checkpoint, holder(session).session)
        }
    }

    fn comment(author: &str, body: &str) -> Comment {
        Comment {
            id: CommentId(body.into()),
            author: Some(Account::new(author)),
            body: body.into(),
            created: Timestamp::UNIX_EPOCH,
            url: None,
            is_internal: false,
            is_edited: false,
        }
    }

    fn posted(marker: &Marker) -> Comment {
        comment("owner", &marker.seal("RESUME: ckpt-issue recall 1"))
    }

    fn fold(comments: impl IntoIterator<Item = Comment>) -> Thread {
        crate::format::thread_of(comments.into_iter().collect(), |comment| {
            comment.author != Some(Account::new("stranger"))
        })
    }

    fn holder_after(markers: &[Marker]) -> Option<String> {
        fold(markers.iter().map(posted))
            .holder()
            .map(|holder| holder.session.to_string())
    }

    fn replacing(old: &str, takeover: bool, marker: Marker) -> Marker {
        Marker {
            replaces: Some(holder(old)),
            takeover,
            ..marker
        }
    }

    #[test]
    fn the_first_claim_wins_a_race() {
        let thread = fold(
            [write(1, "a", None), write(2, "b", None)]
                .iter()
                .map(posted),
        );
        assert_eq!(thread.holder(), Some(&holder("a")));
        assert_eq!(
            (thread.newest().unwrap().id(), thread.posts[1].standing),
            (id(1), Void)
        );
    }

    #[test]
    fn of_two_takeovers_the_first_wins() {
        let [b, c] =
            [(2, "b"), (3, "c")].map(|(n, name)| replacing("a", true, write(n, name, Some(1))));
        assert_eq!(holder_after(&[write(1, "a", None), b, c]).unwrap(), "b");
    }

    #[test]
    fn a_holder_that_speaks_first_outlasts_expiry_but_not_a_takeover() {
        for (takeover, winner) in [(false, "a"), (true, "b")] {
            let late = replacing("a", takeover, write(3, "b", Some(1)));
            assert_eq!(
                holder_after(&[write(1, "a", None), write(2, "a", Some(1)), late]).unwrap(),
                winner
            );
        }
    }

    #[test]
    fn only_the_holder_releases() {
        let release = |session| Marker {
            event: Event::Release,
            ..write(2, session, None)
        };
        assert_eq!(holder_after(&[write(1, "a", None), release("a")]), None);
        assert_eq!(
            holder_after(&[write(1, "a", None), release("b")]).unwrap(),
            "a"
        );
    }

    #[test]
    fn a_deleted_takeover_does_not_strand_the_new_holder() {
        let markers = [
            write(1, "a", None),
            write(3, "b", Some(2)),
            write(4, "b", Some(3)),
        ];
        assert_eq!(holder_after(&markers).unwrap(), "b");
    }

    #[test]
    fn strangers_and_repeats_count_for_nothing() {
        let first = posted(&write(1, "a", None));
        let forged = comment(
            "stranger",
            &posted(&replacing("a", true, write(2, "b", Some(1)))).body,
        );
        let thread = fold([
            first.clone(),
            forged,
            comment("teammate", "Try the lexer"),
            first,
        ]);
        let standings: Vec<_> = thread.posts.iter().map(|post| post.standing).collect();
        assert_eq!(standings, [Standing::Checkpoint, Untrusted, Talk, Repeat]);
        assert_eq!(thread.holder(), Some(&holder("a")));
    }

    #[test]
    fn a_claim_yields_to_its_own_account_once_it_is_over() {
        let claim = fold([posted(&write(1, "a", None))]).claim.unwrap();
        let (owner, teammate) = (Account::new("owner"), Account::new("teammate"));
        let late = Timestamp::UNIX_EPOCH + EXPIRY;
        let early = late - SignedDuration::from_secs(1);
        assert!(!claim.yields_to(Some(&owner), false, early));
        assert!(
            claim.yields_to(Some(&owner), true, early)
                && claim.yields_to(Some(&owner), false, late)
        );
        assert!(!claim.yields_to(Some(&teammate), true, late));
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_fold_may_restart_without_changing_its_answer(steps in prop::collection::vec((0..6_usize, 0..3_usize, 1..4_usize, any::<bool>()), 1..12)) {
            let comments: Vec<_> = steps.iter().zip(1_usize..).map(|(&(kind, session, back, flag), number)| {
                let marker = write(number, ["a", "b", "c"][session], number.checked_sub(back));
                match kind {
                    0 => comment("teammate", &format!("talk {number}")),
                    1 => posted(&Marker { event: Event::Release, ..marker }),
                    2 => posted(&replacing("a", flag, marker)),
                    _ => posted(&Marker { automatic: flag, ..marker }),
                }
            }).collect();
            let answer = |thread: &Thread| {
                let talk: Vec<_> = thread.unanswered().iter().filter(|post| post.standing == Talk).cloned().collect();
                (thread.holder().cloned(), thread.tip, thread.newest().cloned(), talk)
            };
            let whole = fold(comments.clone());
            let restarted = fold(comments.into_iter().skip(whole.restart_index().unwrap_or(0)));
            prop_assert_eq!(answer(&restarted), answer(&whole));
        }
    }
}
