//! Lets the only running emulator thread do atomics without the host's locked instructions.

use std::sync::{
    OnceLock,
    atomic::{
        AtomicBool, AtomicUsize,
        Ordering::{Relaxed, Release, SeqCst},
    },
};

static RUNNING: AtomicUsize = AtomicUsize::new(0);
static IN_SOLO: AtomicBool = AtomicBool::new(false);

/// Counts this thread among those that run kernels, until it is dropped.
pub(crate) struct Running(());

impl Running {
    pub fn enter() -> Self {
        RUNNING.fetch_add(1, SeqCst);
        while IN_SOLO.load(SeqCst) {
            std::thread::yield_now();
        }
        Self(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, SeqCst);
    }
}

/// Says that kernels of other processes may use this one's device memory from now on.
pub fn expect_other_processes() {
    static OTHERS: OnceLock<Running> = OnceLock::new();
    OTHERS.get_or_init(Running::enter);
}

/// While it lives, no other thread of the process runs a kernel.
pub(super) struct Solo(());

impl Solo {
    /// Either this sees a newcomer's count, or the newcomer sees the flag and waits.
    #[inline]
    pub fn begin() -> Option<Self> {
        if RUNNING.load(Relaxed) != 1 || IN_SOLO.swap(true, SeqCst) {
            return None;
        }
        let solo = Self(());
        (RUNNING.load(SeqCst) == 1).then_some(solo)
    }
}

impl Drop for Solo {
    fn drop(&mut self) {
        IN_SOLO.store(false, Release);
    }
}
