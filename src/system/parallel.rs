//! Runs blocking calls side by side, so that they share one round trip.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle};

/// Runs two calls at once.
pub fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), wait_for(second))
    })
}

/// Calls `work` on all of a few `items` at once, and returns the results in order.
pub fn each<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (mut items, work) = (items.into_iter(), &work);
    thread::scope(|scope| {
        let first = items.next();
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let first = first.map(work);
        first
            .into_iter()
            .chain(others.into_iter().map(wait_for))
            .collect()
    })
}

fn wait_for<T>(handle: ScopedJoinHandle<'_, T>) -> T {
    handle.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// How many calls may be under way at once. With 1, no thread is started.
#[derive(Debug, Clone, Copy)]
pub struct Parallel(usize);

impl Parallel {
    pub fn new(width: usize) -> Self {
        Self(width.max(1))
    }

    /// For work that waits on nothing but the processor.
    pub fn of_cores() -> Self {
        Self::new(thread::available_parallelism().map_or(1, usize::from))
    }

    pub fn join<A, B: Send>(
        self,
        first: impl FnOnce() -> A,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        if self.0 == 1 {
            (first(), second())
        } else {
            both(first, second)
        }
    }

    /// Returns the results in the order of `items`.
    pub fn map<T: Sync, R: Send>(self, items: &[T], call: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let worker = |_| {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indices
                .map_while(|index| Some((index, call(items.get(index)?))))
                .collect::<Vec<_>>()
        };
        let mut results: Vec<_> = each(0..self.0.min(items.len()), worker)
            .into_iter()
            .flatten()
            .collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
