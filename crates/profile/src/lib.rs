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

pub use wavelift_isa::lanes::bits as lanes_of;
