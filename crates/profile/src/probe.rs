//! The instrument that watches one launch. It counts by straight runs of code, and is called only
//! for memory and cross-lane instructions.

use std::{
    ops::Range,
    sync::{Mutex, atomic::Ordering::Relaxed},
};

use wavelift_emu::{
    Instrument, Interest, Kernel, Launch, MemoryAccess, Probe, Site, Space, WaveView, WorkgroupView,
};
use wavelift_isa::{Body, Instruction};

use crate::global::{Caches, Footprint, MissSample};
use crate::l2::L2;
use crate::lds::{Patterns, Writers};
use crate::recorder::lock;
use crate::sampling::{ALLOWANCE, Attention, PERIOD};
use crate::shuffle::{self, Maps};
use crate::{KernelRecorder, LINE_BYTES, MemoryCounts, Shape, ShapeCounts, SiteCounts};

/// Watches one launch. Call [`Self::finish`] when that has ended.
pub struct LaunchProfiler<'a> {
    kernel: &'a KernelRecorder,
    shape: Shape,
    /// The dispatch packet and the arguments, which are no part of the kernel's data.
    own_memory: [Range<u64>; 2],
    /// The address of the first instruction.
    entry: u64,
    /// How many launches came before.
    number: u64,
    /// Whether it decides which waves are traced.
    traces: bool,
    l2: L2,
    totals: Mutex<(u64, MissSample)>,
}

impl KernelRecorder {
    pub fn launch(
        &self,
        kernel: &Kernel,
        launch: &Launch,
        kernarg_bytes: u32,
    ) -> LaunchProfiler<'_> {
        let workgroups = |axis: usize| launch.grid[axis].div_ceil(launch.workgroup[axis].max(1));
        LaunchProfiler {
            kernel: self,
            shape: Shape {
                workgroups: std::array::from_fn(workgroups),
                workgroup_size: launch.workgroup,
                dynamic_lds_bytes: launch.dynamic_lds_bytes,
            },
            own_memory: [
                (launch.dispatch_packet, 64),
                (launch.kernarg, kernarg_bytes),
            ]
            .map(|(start, bytes)| start..start + u64::from(bytes)),
            entry: kernel.entry,
            number: self.launches(),
            traces: true,
            l2: self.borrow_l2(),
            totals: Mutex::default(),
        }
    }
}

impl LaunchProfiler<'_> {
    /// A wave is traced for all instruments or for none, so this leaves that choice to the others.
    pub fn share_launch(&mut self) {
        self.traces = false;
    }

    /// Adds the launch to the kernel's counts, and now and then writes those.
    pub fn finish(self) -> std::io::Result<()> {
        let (instructions, sample) = std::mem::take(&mut *lock(&self.totals));
        {
            let mut counts = lock(&self.kernel.counts);
            counts.add_shape(ShapeCounts {
                shape: self.shape,
                launches: 1,
                instructions,
            });
            let copies = sample
                .dies
                .values()
                .map(|dies| u64::from(dies.count_ones()));
            counts.l2_sample.copies += copies.sum::<u64>();
            counts.l2_sample.lines += sample.dies.len() as u64;
            counts.l2_sample.misses += sample.misses;
        }
        self.kernel.launch_ended(self.l2)
    }
}

impl Instrument for LaunchProfiler<'_> {
    fn name(&self) -> &'static str {
        if self.traces {
            "profile"
        } else {
            "profile of all waves"
        }
    }

    fn interest(&self, instruction: &Instruction) -> Interest {
        let is_shuffle = shuffle::is_shuffle(instruction);
        let is_access = matches!(
            instruction.body,
            Body::Lds(_) | Body::Flat(_) | Body::Buffer(_) | Body::ScalarMemory(_)
        );
        Interest {
            before: is_access || is_shuffle,
            memory: is_access && !is_shuffle,
            after: false,
        }
    }

    /// Waves start in code without hooks. After one instruction, those that are watched leave it.
    fn interest_at(&self, site: &Site, is_traced: bool) -> Interest {
        let (own, name) = (self.interest(&site.instruction), site.instruction.mnemonic);
        let begins_with_branch = &self.kernel.begins_with_branch;
        if !self.traces {
            own
        } else if site.pc == self.entry && !is_traced {
            let branches = ["branch", "pc_b64", "call"]
                .iter()
                .any(|part| name.contains(part));
            begins_with_branch.store(branches, Relaxed);
            // A first scalar load can only be of the arguments.
            let is_data = !matches!(site.instruction.body, Body::ScalarMemory(_));
            Interest {
                before: own.before && is_data,
                memory: own.memory && is_data,
                after: !branches,
            }
        } else if is_traced || begins_with_branch.load(Relaxed) {
            own
        } else {
            Interest::default()
        }
    }

    fn counts(&self) -> bool {
        true
    }

    fn keeps_to_operands(&self) -> bool {
        true
    }

    fn probe(&self) -> Box<dyn Probe + '_> {
        Box::new(Counter {
            launch: self,
            sites: Vec::new(),
            executed: Vec::new(),
            workgroups: Vec::new(),
            l1_sets: [0; 4],
            sample: MissSample::default(),
            writers: Writers::new(self.number == 0),
            spent: 0,
            sampled_workgroups: 0,
        })
    }
}

/// One thread's counts.
struct Counter<'a> {
    launch: &'a LaunchProfiler<'a>,
    sites: Vec<Option<Box<Watched>>>,
    /// The address, the waves and the active lanes of each instruction that ran.
    executed: Vec<(u64, u64, u64)>,
    /// By slot.
    workgroups: Vec<Workgroup>,
    l1_sets: [u64; 4],
    sample: MissSample,
    writers: Writers,
    /// Of the allowance, since the kernel was last told.
    spent: u64,
    sampled_workgroups: u64,
}

#[derive(Clone, Copy, Default)]
struct Workgroup {
    attention: Attention,
    is_first: bool,
    die: usize,
    l1_sets: [u64; 4],
}

/// A memory or cross-lane instruction.
#[derive(Default)]
struct Watched {
    pc: u64,
    is_shuffle: bool,
    waves: u64,
    cached_waves: u64,
    counts: MemoryCounts,
    global: Option<Box<Footprint>>,
    lds: Patterns,
    maps: Maps,
}

#[inline]
fn watched<'a>(sites: &'a mut Vec<Option<Box<Watched>>>, site: &Site) -> &'a mut Watched {
    if sites.len() <= site.index {
        sites.resize_with(site.index + 1, || None);
    }
    sites[site.index].get_or_insert_with(|| {
        Box::new(Watched {
            pc: site.pc,
            is_shuffle: shuffle::is_shuffle(&site.instruction),
            ..Watched::default()
        })
    })
}

impl Probe for Counter<'_> {
    fn workgroup_started(&mut self, workgroup: &WorkgroupView) {
        let [x, y, z] = workgroup.id.map(u64::from);
        let [width, height, _] = self.launch.shape.workgroups.map(u64::from);
        let number = (z * height + y).wrapping_mul(width).wrapping_add(x);
        let slots = self.workgroups.len().max(workgroup.slot + 1);
        self.workgroups.resize(slots, Workgroup::default());
        let spent = self
            .launch
            .kernel
            .spent
            .as_ref()
            .map_or(0, |total| match self.spent {
                0 => total.load(Relaxed),
                own => total.fetch_add(own, Relaxed) + own,
            });
        self.spent = 0;
        let attention = match spent {
            ..ALLOWANCE => Attention::Full,
            _ if number
                .wrapping_add(self.launch.number)
                .is_multiple_of(PERIOD) =>
            {
                Attention::Sample
            }
            _ => Attention::None,
        };
        self.sampled_workgroups += u64::from(attention != Attention::Full);
        self.workgroups[workgroup.slot] = Workgroup {
            attention,
            is_first: number == 0,
            // The hardware deals workgroups to its dies in turn.
            die: (number % u64::from(self.launch.kernel.dies)) as usize,
            l1_sets: [0; 4],
        };
    }

    fn workgroup_ended(&mut self, workgroup: &WorkgroupView) {
        let mut sets = self.workgroups[workgroup.slot].l1_sets;
        // A few lines cannot crowd a set.
        if sets.iter().sum::<u64>() >= 16 {
            sets.sort_unstable();
            for (total, lines) in self.l1_sets.iter_mut().zip(sets.into_iter().rev()) {
                *total += lines;
            }
        }
    }

    fn before(&mut self, site: &Site, wave: &WaveView) {
        let attention = self.workgroups[wave.slot()].attention;
        if attention == Attention::None {
            return;
        }
        let watched = watched(&mut self.sites, site);
        watched.waves += 1;
        watched.cached_waves += u64::from(attention == Attention::Full);
        self.spent += 1;
        if watched.is_shuffle {
            let target = self.launch.kernel.identity.target;
            watched.maps.count(target, &site.instruction, wave);
        }
    }

    fn after(&mut self, _: &Site, wave: &WaveView) {
        wave.set_traced(self.workgroups[wave.slot()].attention != Attention::None);
    }

    fn memory(&mut self, site: &Site, wave: &WaveView, access: &MemoryAccess) {
        let attention = self.workgroups[wave.slot()].attention;
        if attention == Attention::None {
            return;
        }
        let is_scalar = matches!(site.instruction.body, Body::ScalarMemory(_));
        let first = access.addresses[0];
        if is_scalar && (self.launch.own_memory.iter()).any(|range| range.contains(&first)) {
            return;
        }
        let watched = watched(&mut self.sites, site);
        let (counts, workgroup) = (&mut watched.counts, &mut self.workgroups[wave.slot()]);
        match access.space {
            Space::Global => {
                let mut caches = Caches {
                    l2: (attention == Attention::Full).then_some(&self.launch.l2),
                    die: workgroup.die,
                    l1_sets: &mut workgroup.l1_sets,
                    sample: &mut self.sample,
                };
                if is_scalar {
                    caches.touch(first / LINE_BYTES, true, false, &mut counts.global);
                } else {
                    let footprint = watched
                        .global
                        .get_or_insert_with(|| Footprint::new().into());
                    let before = counts.global.lines;
                    footprint.count(access, &mut caches, &mut counts.global);
                    self.spent += (counts.global.lines - before) / 4;
                }
            }
            Space::Lds => {
                let target = self.launch.kernel.identity.target;
                watched.lds.count(target, access, &mut counts.lds);
                if workgroup.is_first {
                    self.writers.follow(wave.index, access, &mut counts.lds);
                }
            }
            Space::Scratch => {
                counts.scratch_bytes += u64::from(access.bytes * access.lanes.count_ones());
            }
        }
    }

    fn executed(&mut self, site: &Site, waves: u64, active_lanes: u64) {
        self.executed.push((site.pc, waves, active_lanes));
    }
}

impl Drop for Counter<'_> {
    fn drop(&mut self) {
        let kernel = self.launch.kernel;
        let mut counts = lock(&kernel.counts);
        let mut add = |pc: u64, site| {
            let address = pc.wrapping_sub(kernel.load_address);
            counts.sites.entry(address).or_default().add(site);
        };
        let mut instructions = 0;
        for &(pc, waves, active_lanes) in &self.executed {
            instructions += waves;
            let site = SiteCounts {
                waves,
                active_lanes,
                ..SiteCounts::default()
            };
            add(pc, site);
        }
        for mut watched in self.sites.drain(..).flatten() {
            watched.counts.lds.samples = watched.lds.samples();
            let (pc, shuffles) = (watched.pc, watched.maps.samples());
            let site = SiteCounts {
                watched_waves: watched.waves,
                cached_waves: watched.cached_waves,
                memory: shuffles.is_empty().then(|| watched.counts.into()),
                shuffles,
                ..SiteCounts::default()
            };
            add(pc, site);
        }
        for (total, lines) in counts.l1_sets.iter_mut().zip(self.l1_sets) {
            *total += lines;
        }
        counts.sampled_workgroups += self.sampled_workgroups;
        drop(counts);
        if let Some(total) = &kernel.spent {
            total.fetch_add(self.spent, Relaxed);
        }

        let (total, sample) = &mut *lock(&self.launch.totals);
        *total += instructions;
        sample.misses += self.sample.misses;
        if sample.dies.is_empty() {
            sample.dies = std::mem::take(&mut self.sample.dies);
        }
        for (line, dies) in self.sample.dies.drain() {
            *sample.dies.entry(line).or_default() |= dies;
        }
    }
}
