//! Joins the claim fold, which reads only markers, to the text of the comments.

use super::folded::unfold;
use super::parse;
use super::render::RESUME;
use crate::model::{Checkpoint, Comment, Marker, Post, Section, Thread};

/// Reads an issue's comments, oldest first. `is_trusted` sees each one as the tracker has it.
pub fn thread_of(comments: Vec<Comment>, mut is_trusted: impl FnMut(&Comment) -> bool) -> Thread {
    let mut thread = Thread::default();
    for comment in comments {
        let trusted = is_trusted(&comment);
        add_to_thread(&mut thread, comment, trusted);
    }
    thread
}

/// Adds the next comment, without its fold if it has one.
pub fn add_to_thread(thread: &mut Thread, mut comment: Comment, is_trusted: bool) {
    let unfolded = unfold(&comment.body).map(|(text, _)| text);
    let is_folded = unfolded.is_some();
    comment.body = unfolded.unwrap_or(comment.body);
    thread.push(comment, is_trusted, |text| parse(text).is_checkpoint());
    if let Some(post) = thread.posts.last_mut() {
        post.is_folded = is_folded;
    }
}

/// Parses a post's comment. One that gives no time has the tracker's.
pub fn checkpoint_of(post: &Post) -> Checkpoint {
    let mut checkpoint = parse(&post.comment.body).checkpoint;
    checkpoint.time.get_or_insert(post.comment.created.into());
    checkpoint
}

/// Whether hooks wrote every checkpoint, and carried no notes into the newest.
pub fn is_all_automatic(thread: &Thread) -> bool {
    thread.checkpoints().all(Post::is_automatic)
        && thread
            .newest()
            .is_some_and(|post| !checkpoint_of(post).has_notes())
}

/// Whether `text` starts as our checkpoints do, and stops before their end.
///
/// A person who rewrites a checkpoint, or writes their own, ends the last line with a line break.
pub fn is_cut_short(text: &str) -> bool {
    if Marker::of(text).is_some() || !text.starts_with(RESUME) {
        return RESUME.starts_with(text);
    }
    // Only we mark an empty section so, or list the issue's own key as active.
    let is_ours = text.contains("\n_None._\n") || text.contains("### Active issues\n- ck-");
    match parse(text) {
        parsed if !parsed.is_checkpoint() => true,
        parsed if parsed.headings.contains(&Section::Context) => is_ours && !text.ends_with('\n'),
        _ => is_ours,
    }
}
