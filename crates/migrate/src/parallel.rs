use rayon::prelude::*;

/// Computes `work(0)` to `work(count - 1)` on all cores, and returns the results in order.
pub fn map<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    // Files differ widely in size, so each is a task of its own.
    (0..count)
        .into_par_iter()
        .with_max_len(1)
        .map(&work)
        .collect()
}
