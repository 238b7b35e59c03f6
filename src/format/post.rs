//! Joins the claim fold, which reads only markers, to the text of the comments.

use super::parse;
use crate::model::{Account, Checkpoint, Comment, Post, Thread};

/// Folds an issue's comments, oldest first.
pub fn fold(comments: Vec<Comment>, is_trusted: impl Fn(&Account) -> bool) -> Thread {
    let mut thread = Thread::default();
    for comment in comments {
        let trusted = comment.author.as_ref().is_some_and(&is_trusted);
        thread.push(comment, trusted, |text| parse(text).is_checkpoint());
    }
    thread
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
