//! The buffers of each launch, kept so that two targets can be compared.

use std::{
    collections::BTreeMap,
    fs,
    hash::{DefaultHasher, Hasher},
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use wavelift_protocol::{Buffer, Event, Snapshot};

use crate::{
    kernel::Call,
    lock,
    memory::{self, Allocation, Kind},
    report,
};

const MAX_LAUNCHES: u64 = 10_000;
const MAX_BUFFER_BYTES: u64 = 64 << 20;
const MAX_KEPT_BYTES: u64 = 512 << 20;
/// Other numbers need not be looked up.
const ADDRESSES: std::ops::Range<u64> = 1 << 32..1 << 48;

pub(crate) struct Buffers {
    folder: &'static Path,
    /// By allocation.
    seen: Mutex<BTreeMap<u64, Seen>>,
}

struct Seen {
    allocation: Arc<Allocation>,
    argument: Option<usize>,
    /// A hash of the contents before the launch.
    before: Option<u64>,
}

impl Buffers {
    /// `None` past the limit on launches.
    pub(super) fn of(call: &Call, folder: &'static Path) -> Option<Self> {
        static LAUNCHES: AtomicU64 = AtomicU64::new(0);
        (LAUNCHES.fetch_add(1, Relaxed) < MAX_LAUNCHES).then_some(())?;
        let buffers = Self {
            folder,
            seen: Mutex::default(),
        };
        // A structure that is passed by value may hold pointers too.
        for (number, argument) in (1..).zip(call.separate_arguments()) {
            let words = argument
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u64::from_le_bytes);
            for allocation in words.filter_map(memory::find_padded) {
                buffers.add(&allocation, Some(number));
            }
        }
        Some(buffers)
    }

    /// To be called before the kernel touches it.
    pub fn add(&self, allocation: &Arc<Allocation>, argument: Option<usize>) {
        if matches!(allocation.kind, Kind::Code { .. } | Kind::Heap) {
            return;
        }
        lock(&self.seen)
            .entry(allocation.id)
            .or_insert_with(|| Seen {
                allocation: allocation.clone(),
                argument,
                before: contents(allocation).as_deref().map(hash),
            });
    }

    pub(super) fn record(&self, call: &Call) {
        let seen = std::mem::take(&mut *lock(&self.seen));
        let buffers = seen.into_values().map(|seen| {
            let contents = contents(&seen.allocation);
            let after = contents.as_deref().map(hash);
            Buffer {
                allocation: seen.allocation.id,
                argument: seen.argument,
                bytes: seen.allocation.len,
                was_changed: after != seen.before,
                contents: after
                    .zip(contents)
                    .and_then(|(hash, bytes)| self.keep(hash, &bytes)),
            }
        });
        report::event(&Event::Snapshot(Snapshot {
            kernel: call.function.name(),
            place: super::line_at(&call.function, call.function.kernel.entry),
            workgroups: call.shape.workgroup_counts(),
            workgroup_size: call.shape.workgroup,
            buffers: buffers.collect(),
        }));
    }

    fn keep(&self, hash: u64, bytes: &[u8]) -> Option<String> {
        static KEPT_BYTES: AtomicU64 = AtomicU64::new(0);
        let name = format!("{hash:016x}");
        let path = self.folder.join(&name);
        let is_kept = path.exists()
            || KEPT_BYTES.fetch_add(bytes.len() as u64, Relaxed) < MAX_KEPT_BYTES
                && fs::write(&path, bytes).is_ok();
        is_kept.then_some(name)
    }
}

/// Addresses differ from run to run, so each pointer becomes an offset in its allocation.
fn contents(allocation: &Allocation) -> Option<Vec<u8>> {
    let mut bytes = (allocation.len <= MAX_BUFFER_BYTES).then(|| allocation.contents())?;
    for word in bytes.as_chunks_mut().0 {
        let address = u64::from_le_bytes(*word);
        if ADDRESSES.contains(&address)
            && let Some(target) = memory::find_padded(address)
        {
            *word = (address - target.start).to_le_bytes();
        }
    }
    Some(bytes)
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
