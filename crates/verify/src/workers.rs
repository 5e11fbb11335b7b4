//! Independent steps, a few at a time.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use crate::Result;

/// Like [`in_parallel`], and gives the first error.
pub(crate) fn map<T: Sync, U: Send>(
    items: &[T],
    jobs: usize,
    step: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    in_parallel(items, jobs, step).into_iter().collect()
}

/// Applies `step` to each item on up to `jobs` threads, and keeps their order.
pub fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    jobs: usize,
    step: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let work = || -> Vec<_> {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .map_while(|index| Some((index, step(items.get(index)?))))
            .collect()
    };
    let mut done: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.max(1).min(items.len()))
            .map(|_| scope.spawn(work))
            .collect();
        let finished = workers.into_iter().map(|worker| worker.join());
        finished
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
