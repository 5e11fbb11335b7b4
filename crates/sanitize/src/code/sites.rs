//! Numbers for the places that waves reach: an instruction, and the calls that led to it.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use rustc_hash::FxHashMap;
use wavelift_codeobj::DebugInfo;
use wavelift_diagnostic::Frame;

use super::{Image, Plan};
use crate::{Kernel, frames_at, lock};

#[derive(Default)]
pub(crate) struct Sites(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// Site `n` is at `n - 1`; 0 is the caller of a kernel.
    all: Vec<Site>,
    numbers: FxHashMap<(u32, u64), u32>,
}

#[derive(Clone)]
struct Site {
    caller: u32,
    pc: u64,
    kernel: Arc<Kernel>,
    plan: Option<Arc<Plan>>,
}

impl Sites {
    pub fn number(
        &self,
        caller: u32,
        pc: u64,
        kernel: &Arc<Kernel>,
        plan: Option<&Arc<Plan>>,
    ) -> u32 {
        let Table { all, numbers } = &mut *lock(&self.0);
        *numbers.entry((caller, pc)).or_insert_with(|| {
            all.push(Site {
                caller,
                pc,
                kernel: kernel.clone(),
                plan: plan.cloned(),
            });
            all.len() as u32
        })
    }

    fn get(&self, number: u32) -> Option<Site> {
        lock(&self.0)
            .all
            .get(number.checked_sub(1)? as usize)
            .cloned()
    }

    /// How many bytes each lane moves there.
    pub fn bytes(&self, number: u32) -> Option<u32> {
        Some(self.get(number)?.plan?.bytes.load(Relaxed)).filter(|&bytes| bytes > 0)
    }

    /// Innermost first.
    pub fn stack(&self, number: u32) -> Vec<Frame> {
        let sites: Vec<_> =
            std::iter::successors(self.get(number), |site| self.get(site.caller)).collect();
        let Some(Image { file, base, .. }) = sites.first().map(|site| &*site.kernel.image) else {
            return Vec::new();
        };
        let Ok(debug) = DebugInfo::parse(file) else {
            return Vec::new();
        };
        let frames = |site: &Site| {
            let at = |pc: u64| pc.wrapping_sub(*base);
            let better = site.kernel.listing(site.pc).and_then(|(listing, index)| {
                let is_borrowed = listing.lender_of_line(index).is_some_and(|earlier| {
                    debug.frames(at(site.pc)) == debug.frames(at(listing.address(earlier)))
                });
                let own = debug.frames(at(site.pc));
                let is_better = |&pc: &u64| {
                    debug.has_line(at(pc)) && !(is_borrowed && debug.frames(at(pc)) == own)
                };
                // A move may stand between it and an instruction with a line.
                let partners =
                    std::iter::successors(listing.partner(index), |&next| listing.partner(next));
                let lacks_line = is_borrowed || !debug.has_line(at(site.pc));
                let tries = if lacks_line { 2 } else { 0 };
                partners
                    .take(tries)
                    .map(|index| listing.address(index))
                    .find(is_better)
            });
            frames_at(&debug, at(better.unwrap_or(site.pc)))
        };
        sites.iter().flat_map(frames).collect()
    }
}
