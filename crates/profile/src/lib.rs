//! Counts what emulated kernels do. This is the half of `run --profile` that is inside the program:
//! a [`Recorder`] leaves [`KernelCounts`] in a folder, and `wavelift-analyze` makes sense of them.

mod banks;
mod counts;
mod global;
mod l2;
mod lds;
mod pattern;
mod probe;
mod recorder;
mod sampling;
mod shuffle;

pub use banks::{LdsCost, LdsRequest};
pub use counts::*;
pub use probe::LaunchProfiler;
pub use recorder::{KernelRecorder, Recorder};
pub use shuffle::permute_lane;

/// The size of a line in the L1 and the L2.
pub const LINE_BYTES: u64 = 128;

/// The lanes of a mask, lowest first.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
