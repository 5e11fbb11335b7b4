//! One kernel as the checks see it: its code and, in a profile, what it did.

use std::collections::BTreeMap;

use wavelift_arch::{Footprint, Product, Target};
use wavelift_codeobj::{Error, KernelMetadata};
use wavelift_isa::{FIRST_AGPR, KernelDescriptor, Operand, sgpr};
use wavelift_profile::{GlobalCounts, KernelCounts, MemoryCounts, Shape, ShapeCounts, SiteCounts};

use crate::code::{Code, Op};
use crate::lane_uses::LaneUses;
use crate::model::occupancy::{Size, occupancy};
use crate::object::Object;
use crate::{InstructionClass as Class, Mix, Occupancy, Resources, Tally};

pub(crate) struct Subject<'a, 'file> {
    pub object: &'a Object<'file>,
    pub target: Target,
    /// Demangled.
    pub name: String,
    pub descriptor: KernelDescriptor,
    /// The address of the first instruction.
    pub entry: u64,
    pub code: Code<'file>,
    pub resources: Resources,
    pub footprint: Footprint,
    pub occupancy: Occupancy,
    pub lanes: LaneUses,
    /// All targets that the same source was built for.
    pub siblings: &'a [Target],
    pub run: Option<Run<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub counts: &'a KernelCounts,
    pub product: &'static Product,
    pub compute_units: u32,
}

impl Run<'_> {
    /// The shape that ran the most instructions.
    pub fn main_launch(&self) -> ShapeCounts {
        let shapes = self.counts.shapes.iter().copied();
        shapes
            .max_by_key(|shape| shape.instructions)
            .unwrap_or_default()
    }

    pub fn dies(&self) -> u32 {
        self.product.target.compute_dies(self.compute_units).max(1)
    }

    /// Summed over all instructions.
    pub fn global(&self) -> GlobalCounts {
        let mut total = GlobalCounts::default();
        for memory in self.counts.sites.values().flat_map(|site| &site.memory) {
            total.add(&memory.global);
        }
        total
    }
}

pub(crate) fn threads(shape: &Shape) -> u32 {
    shape
        .workgroup_size
        .into_iter()
        .fold(1, u32::saturating_mul)
}

pub(crate) fn workgroups(shape: &Shape) -> u64 {
    (shape.workgroups.into_iter().map(u64::from)).fold(1, u64::saturating_mul)
}

impl<'a, 'file> Subject<'a, 'file> {
    pub fn new(
        object: &'a Object<'file>,
        metadata: &KernelMetadata,
        name: String,
        siblings: &'a [Target],
        run: Option<Run<'a>>,
    ) -> Result<Self, Error> {
        let (descriptor, entry) = object.descriptor(metadata)?;
        let reached = run.iter().flat_map(|run| run.counts.sites.keys().copied());
        let code = Code::read(object, &descriptor, entry, reached);
        let resources = resources(object.target, metadata, &descriptor, &code);
        // Compilers limit occupancy by asking for registers that the code does not use.
        let is_padded = descriptor.vgprs >= metadata.vgprs.max(1).saturating_add(8);
        let shape = run.map(|run| run.main_launch().shape);
        let dynamic_lds_bytes = shape.map_or(0, |shape| shape.dynamic_lds_bytes);
        let footprint = Footprint {
            target: object.target,
            wave_size: descriptor.wave_size,
            vgprs: if is_padded {
                descriptor.vgprs
            } else {
                metadata.vgprs.min(1024)
            },
            sgprs: metadata.sgprs,
            lds_bytes: descriptor.lds_bytes.saturating_add(dynamic_lds_bytes),
            workgroup_size: (shape.as_ref().map_or(metadata.max_workgroup_size, threads))
                .clamp(1, Target::MAX_WORKGROUP_SIZE),
        };
        let size = if run.is_some() {
            Size::Launched
        } else {
            Size::AtMost
        };
        let mut subject = Self {
            object,
            target: object.target,
            name,
            descriptor,
            entry,
            code,
            resources,
            occupancy: occupancy(&footprint, size),
            footprint,
            lanes: LaneUses::default(),
            siblings,
            run,
        };
        subject.lanes = LaneUses::of(&subject);
        Ok(subject)
    }

    pub fn wave_lanes(&self) -> u32 {
        self.descriptor.wave_size.lanes()
    }

    /// Each instruction with its index.
    pub fn ops(&self) -> impl Iterator<Item = (usize, &Op)> + Clone {
        self.code.ops.iter().enumerate()
    }

    pub fn ops_of(&self, class: Class) -> impl Iterator<Item = (usize, &Op)> + Clone {
        self.ops().filter(move |(_, op)| op.traits.class == class)
    }

    pub fn site(&self, op: usize) -> Option<&'a SiteCounts> {
        self.run?.counts.sites.get(&self.code.ops[op].address)
    }

    /// The memory instructions that ran, with their counts. Empty without a run.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, &'a MemoryCounts)> {
        let sites = self.run.iter().flat_map(|run| &run.counts.sites);
        sites.filter_map(|(&address, site)| {
            let memory = site.memory.as_deref()?;
            Some((self.code.index_of(address)?, memory))
        })
    }

    /// How often an instruction ran. Without a run, each loop is taken to make eight passes.
    pub fn executions(&self, op: usize) -> f64 {
        match self.run {
            Some(_) => self.site(op).map_or(0.0, |site| site.waves as f64),
            None => 8f64.powi(self.code.loop_depth(op).min(3) as i32),
        }
    }

    /// Four cycles for each instruction run: the measure for advice about a whole kernel.
    pub fn cycles(&self) -> f64 {
        4.0 * match self.run {
            Some(run) => run
                .counts
                .sites
                .values()
                .map(|site| site.waves as f64)
                .sum(),
            None => (self.code.flow.blocks.iter())
                .map(|block| block.ops.len() as f64 * self.executions(block.ops.start))
                .sum::<f64>(),
        }
    }

    pub fn mix(&self) -> Mix {
        let count = |op: usize| match self.run {
            Some(_) => self.site(op).map_or(0, |site| site.waves),
            None => 1,
        };
        let mut by_class = [(Class::Other, 0); Class::Other as usize + 1];
        let (mut widths, mut runs) = (BTreeMap::new(), BTreeMap::new());
        for (index, op) in self.ops() {
            let (class, total) = &mut by_class[op.traits.class as usize];
            (*class, *total) = (op.traits.class, *total + count(index));
            if let (Class::Global, Some(transfer)) = (op.traits.class, op.traits.transfer)
                && self.code.loop_depth(index) > 0
            {
                *widths.entry(transfer.bytes).or_default() += count(index);
            }
        }
        for (first, len) in self.code.wide_load_runs() {
            *runs.entry(len).or_default() += count(first);
        }
        let tallies = |counts: BTreeMap<u32, u64>| {
            let counted = counts.into_iter().filter(|&(_, count)| count > 0);
            counted
                .map(|(value, count)| Tally { value, count })
                .collect()
        };
        Mix {
            total: by_class.iter().map(|(_, count)| count).sum(),
            classes: by_class
                .into_iter()
                .filter(|&(_, count)| count > 0)
                .collect(),
            loop_access_widths: tallies(widths),
            wide_load_runs: tallies(runs),
        }
    }
}

fn resources(
    target: Target,
    metadata: &KernelMetadata,
    descriptor: &KernelDescriptor,
    code: &Code,
) -> Resources {
    let named_sgprs = if target.is_cdna() {
        sgpr::FLAT_SCRATCH
    } else {
        sgpr::VCC
    };
    let (mut used_vgprs, mut used_sgprs) = (0, 0);
    for op in &code.ops {
        op.sources()
            .chain(op.results())
            .for_each(|operand| match operand {
                Operand::Vgpr { index, dwords } => {
                    let place = match index.checked_sub(FIRST_AGPR) {
                        Some(accumulator) => descriptor.accum_offset + u32::from(accumulator),
                        None => index.into(),
                    };
                    used_vgprs = used_vgprs.max(place + u32::from(dwords));
                }
                Operand::Sgpr { index, dwords } if index < named_sgprs => {
                    used_sgprs = used_sgprs.max(u32::from(index) + u32::from(dwords));
                }
                _ => {}
            });
    }
    Resources {
        wave_size: descriptor.wave_size.lanes(),
        max_workgroup_size: metadata.max_workgroup_size,
        vgprs: metadata.vgprs,
        agprs: metadata.agprs,
        sgprs: metadata.sgprs,
        allocated_vgprs: descriptor.vgprs,
        used_vgprs,
        used_sgprs,
        spilled_vgprs: metadata.spilled_vgprs,
        spilled_sgprs: metadata.spilled_sgprs,
        scratch_bytes: descriptor.scratch_bytes,
        uses_dynamic_stack: metadata.uses_dynamic_stack || descriptor.uses_dynamic_stack,
        lds_bytes: descriptor.lds_bytes,
        code_bytes: code
            .ops
            .iter()
            .map(|op| u64::from(op.instruction.size))
            .sum(),
    }
}
