//! Finds the faults in a running kernel that hardware hides.
//!
//! The embedder tells a [`Sanitizer`] of each [`Allocation`], and puts its queued work in order with
//! [`Moment`]s. A [`Launch`] is an instrument for the emulator, and a [`Transfer`] stands for a copy.
//!
//! | Module | Its job |
//! |---|---|
//! | `order`, `workgroup`, `clock` | Happens-before: between operations, and inside a launch |
//! | `code` | What the machine code says: scopes, fences, spin loops, source lines |
//! | `memory` | Shadow memory, and the path of each access through it |
//! | `values` | Follows suspect values through registers until they are used |
//! | `checks` | One kind of fault in each file |

mod checks;
mod clock;
mod code;
mod launch;
mod memory;
mod order;
mod probe;
mod report;
mod values;
mod workgroup;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wavelift_diagnostic::{Finding, Frame};
use wavelift_isa::lanes::bits;
use wavelift_protocol::sanitizer::Suppression;

pub use code::{Image, Kernel};
pub use launch::{Launch, Shape};
pub use memory::{Allocation, Residence, Transfer, Variable};
pub use order::{Moment, Ticket};
pub use report::frames_at;

/// What the sanitizer needs from the runtime that it lives in.
pub trait Embedder: Send + Sync {
    /// Takes a finding that is neither a repeat nor suppressed.
    fn report(&self, finding: Finding);

    /// Whether the host is blocked until queued work ends, and so cannot queue more.
    fn host_is_waiting(&self) -> bool;
}

/// A place in the host program. Few are ever shown, so they are looked up late.
pub trait Backtrace: Send + Sync {
    /// Innermost first.
    fn frames(&self) -> Vec<Frame>;
}

/// The checks of one process.
pub struct Sanitizer {
    embedder: Box<dyn Embedder>,
    blocks: memory::Blocks,
    history: order::History,
    sites: code::Sites,
    stores: checks::race::Stores,
    reports: report::Reports,
}

impl Sanitizer {
    pub fn new(embedder: impl Embedder + 'static, suppressions: Vec<Suppression>) -> Self {
        Self {
            embedder: Box::new(embedder),
            blocks: memory::Blocks::default(),
            history: order::History::default(),
            sites: code::Sites::default(),
            stores: checks::race::Stores::default(),
            reports: report::Reports::new(suppressions),
        }
    }
}

type HostPlace = Arc<dyn Backtrace>;

/// The embedder reports a panic where it catches it, so a poisoned lock need not raise another.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A mask of the lowest `count` bits; all of them from 64 on.
#[inline(always)]
fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count.min(64) as u32)
}
