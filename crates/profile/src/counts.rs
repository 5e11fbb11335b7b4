//! The stored counts. A folder holds [`COUNTS_FILE`], whose lines add up, and the code objects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wavelift_arch::Target;

use crate::{LdsRequest, lanes_of};

/// One [`Record`] on each line.
pub const COUNTS_FILE: &str = "counts.jsonl";
/// If the folder holds a file of this name, every workgroup is watched, whatever that costs.
pub const EXACT_FILE: &str = "exact";
pub const COUNTS_VERSION: u32 = 1;
/// How many different patterns of one instruction are kept as samples.
pub const MAX_SAMPLES: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub kernel: Identity,
    pub counts: KernelCounts,
}

/// A kernel on one kind of device.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// The name of a file in the folder.
    pub code_object: String,
    /// Mangled.
    pub symbol: String,
    pub target: Target,
    pub product: String,
    /// Fewer than the product's in a partition.
    pub compute_units: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelCounts {
    pub shapes: Vec<ShapeCounts>,
    /// By the instruction's address in the code object.
    pub sites: BTreeMap<u64, SiteCounts>,
    /// Lines that each workgroup asked of its busiest L1 set, of the next, and so on, summed.
    pub l1_sets: [u64; 4],
    pub l2_sample: L2Sample,
    /// How many workgroups began after the kernel had used up its allowance of watching.
    pub sampled_workgroups: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub workgroups: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub dynamic_lds_bytes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShapeCounts {
    pub shape: Shape,
    pub launches: u64,
    pub instructions: u64,
}

/// What became of one line in sixteen, summed over launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct L2Sample {
    /// Different lines.
    pub lines: u64,
    /// For each line, how many dies' L2 fetched it.
    pub copies: u64,
    pub misses: u64,
}

/// One instruction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteCounts {
    pub waves: u64,
    pub active_lanes: u64,
    /// For a memory or cross-lane instruction, the part of `waves` that the rest was counted on.
    pub watched_waves: u64,
    /// The part of `watched_waves` that went through the model of the L2.
    pub cached_waves: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Box<MemoryCounts>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shuffles: Vec<ShuffleSample>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MemoryCounts {
    pub global: GlobalCounts,
    pub lds: LdsCounts,
    pub scratch_bytes: u64,
}

/// Scalar loads count only towards the L2's figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlobalCounts {
    pub accesses: u64,
    /// Bytes that lanes of one access share count once. An atomic both reads and writes.
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// Contiguous ranges.
    pub ranges: u64,
    /// An atomic's count twice, like its bytes.
    pub lines: u64,
    /// How many lines would hold the bytes of each access.
    pub needed_lines: u64,
    /// The even distance between the ranges of the latest access that had one, or 0.
    pub stride: u64,
    pub strided_accesses: u64,
    pub l2_misses: u64,
    /// Lines that the L2 fetched or must write back.
    pub memory_lines: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LdsCounts {
    pub bytes: u64,
    pub cycles: u64,
    pub conflict_cycles: u64,
    pub samples: Vec<LdsSample>,
    /// In the first workgroup, a lane read what another lane of its wave wrote.
    pub reads_own_wave: bool,
    /// In the first workgroup, a lane read what no lane of its wave wrote.
    pub reads_other_waves: bool,
}

/// An access, which stands for all that differ from it by whole dwords in every lane alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LdsSample {
    pub bytes: u32,
    pub is_write: bool,
    pub lanes: u64,
    /// Of the active lanes.
    pub addresses: Vec<u32>,
    pub count: u64,
}

/// One way in which a cross-lane instruction ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShuffleSample {
    pub lanes: u64,
    /// For a permute, the lane that each active lane named. Empty where the instruction says it.
    pub others: Vec<u8>,
    pub count: u64,
}

impl LdsSample {
    pub fn of(request: &LdsRequest, count: u64) -> Self {
        let addresses = lanes_of(request.lanes).map(|lane| request.addresses[lane]);
        Self {
            bytes: request.bytes,
            is_write: request.is_write,
            lanes: request.lanes,
            addresses: addresses.collect(),
            count,
        }
    }

    pub fn request(&self) -> LdsRequest {
        let mut addresses = [0; 64];
        for (lane, &address) in lanes_of(self.lanes).zip(&self.addresses) {
            addresses[lane] = address;
        }
        LdsRequest {
            bytes: self.bytes,
            is_write: self.is_write,
            lanes: self.lanes,
            addresses,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let mut shifts = (self.addresses.iter().zip(&other.addresses))
            .map(|(own, other)| own.wrapping_sub(*other));
        let first = shifts.next().unwrap_or(0);
        self.lanes == other.lanes && first.is_multiple_of(4) && shifts.all(|shift| shift == first)
    }
}

impl KernelCounts {
    pub fn launches(&self) -> u64 {
        self.shapes.iter().map(|shape| shape.launches).sum()
    }

    pub fn add(&mut self, other: Self) {
        for shape in other.shapes {
            self.add_shape(shape);
        }
        for (address, site) in other.sites {
            self.sites.entry(address).or_default().add(site);
        }
        for (own, other) in self.l1_sets.iter_mut().zip(other.l1_sets) {
            *own += other;
        }
        self.sampled_workgroups += other.sampled_workgroups;
        self.l2_sample.lines += other.l2_sample.lines;
        self.l2_sample.copies += other.l2_sample.copies;
        self.l2_sample.misses += other.l2_sample.misses;
    }

    pub(crate) fn add_shape(&mut self, new: ShapeCounts) {
        // A program that never repeats a shape must not slow down. Later ones count as the last.
        const MAX_SHAPES: usize = 256;
        let known = self.shapes.iter().position(|own| own.shape == new.shape);
        match self.shapes.get_mut(known.unwrap_or(MAX_SHAPES - 1)) {
            Some(own) => {
                own.launches += new.launches;
                own.instructions += new.instructions;
            }
            None => self.shapes.push(new),
        }
    }
}

impl SiteCounts {
    pub(crate) fn add(&mut self, other: Self) {
        self.waves += other.waves;
        self.active_lanes += other.active_lanes;
        self.watched_waves += other.watched_waves;
        self.cached_waves += other.cached_waves;
        if let Some(other) = other.memory {
            let own = self.memory.get_or_insert_default();
            own.global.add(&other.global);
            own.lds.add(other.lds);
            own.scratch_bytes += other.scratch_bytes;
        }
        for new in other.shuffles {
            let is_same = |own: &ShuffleSample| own.lanes == new.lanes && own.others == new.others;
            match self.shuffles.iter().position(is_same) {
                Some(index) => self.shuffles[index].count += new.count,
                None if self.shuffles.len() < MAX_SAMPLES => self.shuffles.push(new),
                None => {}
            }
        }
    }
}

impl GlobalCounts {
    pub fn add(&mut self, other: &Self) {
        self.accesses += other.accesses;
        self.read_bytes += other.read_bytes;
        self.written_bytes += other.written_bytes;
        self.ranges += other.ranges;
        self.lines += other.lines;
        self.needed_lines += other.needed_lines;
        self.l2_misses += other.l2_misses;
        self.memory_lines += other.memory_lines;
        if other.stride == self.stride {
            self.strided_accesses += other.strided_accesses;
        } else if other.strided_accesses > self.strided_accesses {
            (self.stride, self.strided_accesses) = (other.stride, other.strided_accesses);
        }
    }
}

impl LdsCounts {
    fn add(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.cycles += other.cycles;
        // The first conflicts must find room, whatever came before them.
        let room = match self.conflict_cycles == 0 && other.conflict_cycles > 0 {
            true => usize::MAX,
            false => 2 * MAX_SAMPLES,
        };
        self.conflict_cycles += other.conflict_cycles;
        self.reads_own_wave |= other.reads_own_wave;
        self.reads_other_waves |= other.reads_other_waves;
        for new in other.samples {
            match self.samples.iter().position(|own| own.is_like(&new)) {
                Some(index) => self.samples[index].count += new.count,
                None if self.samples.len() < room => self.samples.push(new),
                None => {}
            }
        }
    }
}
