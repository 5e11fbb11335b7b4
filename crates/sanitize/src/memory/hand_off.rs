//! Flags: the writes that publish what a wave has done, and the reads that receive it.
//!
//! Some targets encode an atomic store as a plain one, so any write could set a flag. Publishing
//! costs far more than an access, so it is kept to the writes that could be heard.

use std::sync::atomic::Ordering::Relaxed;

use wavelift_arch::Target;
use wavelift_emu::{MemoryAccess, Space};

use super::{Block, Kind, Op, Reach, Residence, pattern::Pattern};
use crate::{Launch, bits, code::Plan, lock, probe::Actor, workgroup::WaveOrder};

/// The dwords that an access touches.
fn dwords<'a>(pattern: &Pattern, access: &'a MemoryAccess) -> impl Iterator<Item = u64> + use<'a> {
    let lanes = bits(access.lanes).take(if pattern.is_uniform { 1 } else { 64 });
    let (addresses, bytes) = (access.addresses, u64::from(access.bytes));
    lanes.flat_map(move |lane| addresses[lane] / 4..=addresses[lane].saturating_add(bytes - 1) / 4)
}

#[inline]
fn follows_fence(launch: &Launch, wave: &WaveOrder, kind: Kind) -> bool {
    // There the wait for any load is also a wait for the stores.
    let is_chance = kind.reach() == Reach::Plain && launch.kernel.target == Target::Gfx90a;
    wave.is_fenced || wave.is_flushed && (launch.facts.fences || !is_chance)
}

/// Whether a write could be heard.
#[inline]
pub(super) fn may_set_flag(
    launch: &Launch,
    wave: &WaveOrder,
    plan: &Plan,
    kind: Kind,
    pattern: &Pattern,
    access: &MemoryAccess,
) -> bool {
    let (kernel, is_global) = (launch.facts, access.space == Space::Global);
    match (pattern.is_uniform, kind.reach() == Reach::Plain) {
        (true, _) => kernel.listens || is_global && follows_fence(launch, wave, kind),
        (false, true) => kernel.listens && wave.is_fenced && is_global,
        (false, false) if !is_global => kernel.listens && plan.swaps,
        (false, false) => wave.is_fenced || kernel.fences && (plan.swaps || kind.op() == Op::Write),
    }
}

impl Actor<'_> {
    /// Publishes the wave's past if the write may set a flag. Says whether it looks plain and yet
    /// follows a fence, as an atomic store with release order does.
    pub(super) fn publish(
        &mut self,
        plan: &Plan,
        kind: Kind,
        pattern: &Pattern,
        access: &MemoryAccess,
    ) -> bool {
        let wave = &self.order.waves[self.index];
        if !may_set_flag(self.launch, wave, plan, kind, pattern, access) {
            return false;
        }
        let (is_plain, is_global) = (kind.reach() == Reach::Plain, access.space == Space::Global);
        let follows_fence = follows_fence(self.launch, wave, kind);
        let mut news = self.order.publish(self.index);
        if !is_global {
            for dword in dwords(pattern, access) {
                self.order.flags.entry(dword).or_default().join(&news);
            }
            return false;
        }
        let (sanitizer, running) = (self.launch.sanitizer(), &self.launch.running);
        news.join(&running.ticket.before);
        let mut flags = lock(&sanitizer.history.flags);
        for dword in dwords(pattern, access) {
            flags.entry(dword).or_default().join(&news);
        }
        drop(flags);
        let address = access.addresses[access.lanes.trailing_zeros() as usize];
        let is_hosts = |block: &Block| block.allocation.residence == Residence::Host;
        if follows_fence
            && sanitizer
                .blocks
                .find(address)
                .as_deref()
                .is_some_and(is_hosts)
        {
            sanitizer.history.tell_host(&news);
        }
        is_plain
            && follows_fence
            && (pattern.is_uniform || self.launch.kernel.hides_atomic_stores())
    }

    /// Notes the flags that an access reads. They are looked at once it has been made, since
    /// another thread may publish up to then.
    pub(super) fn expect_hand_off(
        &mut self,
        kind: Kind,
        pattern: &Pattern,
        access: &MemoryAccess,
        block: Option<&Block>,
    ) {
        let is_global = access.space == Space::Global;
        let on_host =
            is_global && block.is_none_or(|block| block.allocation.residence == Residence::Host);
        self.wave.spin.polled(self.site, access.lanes, on_host);
        if on_host && block.is_some() && kind.op() == Op::Read {
            let history = &self.launch.sanitizer().history;
            history.waits_for_host.store(true, Relaxed);
            self.order.receive(self.index, &history.host());
        }
        if pattern.is_uniform || !is_global || kind.op() == Op::Read || self.launch.facts.fences {
            let flags = dwords(pattern, access).map(|dword| (is_global, dword));
            self.flags_read.extend(flags);
        }
    }

    /// Takes in what was published at the flags that the instruction has read.
    pub fn receive(&mut self) {
        let global = lock(&self.launch.sanitizer().history.flags);
        for (is_global, dword) in self.flags_read.drain(..) {
            let flags = if is_global {
                &*global
            } else {
                &self.order.flags
            };
            if let Some(news) = flags.get(&dword).cloned() {
                self.order.receive(self.index, &news);
            }
        }
    }

    /// At the hardware's barrier for a whole grid.
    pub fn arrive_at_grid_barrier(&mut self) {
        let news = self.order.publish(self.index);
        lock(&self.launch.grid_barrier).join(&news);
    }

    pub fn leave_grid_barrier(&mut self) {
        let news = lock(&self.launch.grid_barrier).clone();
        self.order.receive(self.index, &news);
    }
}
