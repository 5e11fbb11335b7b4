//! Stores on their way to memory. Whether two writes agree is read from there.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Release},
        },
    },
    time::{Duration, Instant},
};

use crate::{lock, memory::Who};

/// For each emulator thread, the wave whose store is in the shadow and perhaps not yet in memory.
/// The thread takes it back at its next call, or at the end of the turn.
#[derive(Default)]
pub(crate) struct Stores(Mutex<Vec<Arc<Slot>>>);

/// A cache line of its own, since it is written at every store.
#[derive(Default)]
#[repr(align(128))]
struct Slot(AtomicU64);

pub(crate) struct Store<'a> {
    own: Arc<Slot>,
    all: &'a Stores,
}

impl Stores {
    pub fn add(&self) -> Store<'_> {
        let own = Arc::<Slot>::default();
        lock(&self.0).push(own.clone());
        Store { own, all: self }
    }

    /// False if the store of `who` is still on its way after a short wait.
    pub(super) fn has_landed(&self, who: Who) -> bool {
        let start = Instant::now();
        while lock(&self.0)
            .iter()
            .any(|slot| slot.0.load(Acquire) == who.0)
        {
            if start.elapsed() > Duration::from_millis(20) {
                return false;
            }
            std::thread::yield_now();
        }
        true
    }
}

impl Store<'_> {
    #[inline]
    pub fn begin(&self, who: Who) {
        self.own.0.store(who.0, Release);
    }

    #[inline]
    pub fn end(&self) {
        self.own.0.store(0, Release);
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        lock(&self.all.0).retain(|slot| !Arc::ptr_eq(slot, &self.own));
    }
}
