//! The records of an event that several processes record and wait for.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use super::{Purpose, SharedFile, Ticket};
use crate::{
    Device, Result, device_failure,
    memory::{Backing, GRANULE},
    sanitizer,
};

/// Records finish in any order, so each of this many latest ones has a word of its own.
const SLOTS: u64 = GRANULE / 8 - 1;

pub(crate) struct Signal {
    file: SharedFile,
    /// The number of records so far, and then the slots.
    words: Arc<Backing>,
    /// The number of this process's last record.
    own: AtomicU64,
}

/// One record, by any process.
pub(crate) struct Record {
    words: Arc<Backing>,
    number: u64,
    is_foreign: bool,
}

impl Signal {
    pub fn new(device: &Device) -> Result<Self> {
        Self::of(SharedFile::new(Purpose::Event, device, GRANULE, 0)?)
    }

    pub fn open(ticket: Ticket) -> Result<Self> {
        Self::of(SharedFile::of_ticket(ticket, Purpose::Event)?)
    }

    fn of(file: SharedFile) -> Result<Self> {
        file.map().map(|words| Self {
            file,
            words,
            own: AtomicU64::new(0),
        })
    }

    pub fn ticket(&self) -> Ticket {
        self.file.ticket()
    }

    pub fn begin(&self) -> Record {
        let number = self.words.u64_at(0).fetch_add(1, SeqCst) + 1;
        self.own.store(number, SeqCst);
        self.record(number)
    }

    pub fn latest(&self) -> Record {
        self.record(self.words.u64_at(0).load(SeqCst))
    }

    fn record(&self, number: u64) -> Record {
        let words = self.words.clone();
        Record {
            words,
            number,
            is_foreign: number != self.own.load(SeqCst),
        }
    }
}

impl Record {
    fn slot(&self) -> &AtomicU64 {
        self.words.u64_at(8 * (1 + self.number % SLOTS))
    }

    pub fn finish(&self) {
        self.slot().fetch_max(self.number, SeqCst);
    }

    pub fn is_finished(&self) -> bool {
        self.slot().load(SeqCst) >= self.number
    }

    pub fn wait(&self) {
        while !self.is_finished() && device_failure().is_ok() {
            std::thread::sleep(Duration::from_micros(100));
        }
        // The other process may in turn have waited for any work of this one.
        if let Some(sanitizer) = sanitizer::get().filter(|_| self.is_foreign) {
            sanitizer.order_all_started();
        }
    }
}
