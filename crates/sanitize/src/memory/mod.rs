//! Shadow memory: which bytes have been written, and who touched them last.

mod access;
mod block;
mod hand_off;
mod line;
mod pattern;
mod record;
pub(crate) mod routine;
mod transfer;

pub(crate) use access::{Doubt, Habits};
pub use block::{Allocation, Residence, Variable};
pub(crate) use block::{Block, Blocks};
pub(crate) use line::{Conflict, LINE_BYTES, Line, Rules, Standing};
pub(crate) use record::{Kind, Lanes, Op, Reach, Record, Who};
pub use transfer::Transfer;
