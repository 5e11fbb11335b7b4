//! `double-free`, `invalid-free` and `leak`.
//!
//! HIP answers a bad free with an error that few programs look at, and a leak shows only when a long
//! run exhausts the device.

use std::{collections::BTreeMap, sync::Arc};

use wavelift_protocol::sanitizer::{DOUBLE_FREE, INVALID_FREE, LEAK};

use crate::{Backtrace, Sanitizer, report};

impl Sanitizer {
    /// Reports a free of `address` that was refused.
    pub fn refused_free(&self, address: u64, origin: &dyn Backtrace) {
        let freed = self.blocks.freed(address).map(|(allocation, _)| allocation);
        let live = self
            .blocks
            .find(address)
            .map(|block| block.allocation.clone());
        let (code, cause, remedy) = match (&freed, &live) {
            (Some(gone), _) if gone.addresses.start == address => (
                DOUBLE_FREE,
                format!("the {gone} is freed a second time"),
                "free it once, and set the pointer to null afterwards",
            ),
            (None, Some(held)) if held.addresses.start == address => (
                INVALID_FREE,
                format!("this call cannot free the {held}"),
                "use the function that matches the one that allocated it",
            ),
            (Some(held), _) | (_, Some(held)) => (
                INVALID_FREE,
                format!("the pointer that is freed is {}", held.locate(address)),
                "free the pointer that the allocation returned",
            ),
            (None, None) => (
                INVALID_FREE,
                "the pointer that is freed is not one that HIP allocated".to_owned(),
                "free memory from malloc or new with free or delete",
            ),
        };
        let mut found = report::finding(code, origin.frames(), cause, remedy);
        if freed.or(live).is_some() {
            found.related = self.history_of(address);
        }
        self.emit(found, false);
    }

    /// Reports what the program allocated and never freed, once for each line.
    pub fn report_leaks(&self) {
        let mut by_origin = BTreeMap::<_, Vec<_>>::new();
        for allocation in self.blocks.kept() {
            if let Some(origin) = &allocation.origin {
                by_origin
                    .entry(Arc::as_ptr(origin).addr())
                    .or_default()
                    .push(allocation);
            }
        }
        let mut leaks: Vec<_> = by_origin.into_values().collect();
        leaks.sort_by_key(|all| all[0].addresses.start);
        for all in leaks {
            let (first, count) = (&all[0], all.len());
            let bytes: u64 = all
                .iter()
                .map(|one| one.addresses.end - one.addresses.start)
                .sum();
            let stack = first
                .origin
                .iter()
                .flat_map(|origin| origin.frames())
                .collect();
            let cause = match count {
                1 => format!("the {first} is never freed"),
                _ => format!(
                    "{count} {}s of {bytes} bytes in all are never freed",
                    first.noun
                ),
            };
            self.emit(
                report::finding(LEAK, stack, cause, "free it before the program ends"),
                false,
            );
        }
    }
}
