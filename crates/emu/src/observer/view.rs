//! What a probe is shown.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use wavelift_isa::{
    Body, Instruction, VectorForm,
    lanes::{dpp_source_lane, dpp8_source_lane, swizzle_source},
};

use crate::step::Group;
use crate::wave::{Wave, row, slot};
use crate::{Access, Space};

/// A workgroup as a probe sees it.
#[derive(Clone, Copy, Debug)]
pub struct WorkgroupView {
    pub id: [u32; 3],
    /// Small, and unique among this thread's running workgroups; later ones use it again.
    pub slot: usize,
    pub waves: u32,
}

/// A wave as a probe sees it.
pub struct WaveView<'a> {
    pub pc: u64,
    pub workgroup: [u32; 3],
    /// The wave's number in its workgroup.
    pub index: u32,
    group: &'a Group,
    wave: &'a Wave,
}

impl<'a> WaveView<'a> {
    #[inline(always)]
    pub(crate) fn new(pc: u64, wave: &'a Wave, group: &'a Group, index: u32) -> Self {
        Self {
            pc,
            workgroup: group.id,
            index,
            group,
            wave,
        }
    }

    /// The workgroup's [`WorkgroupView::slot`].
    #[inline]
    pub fn slot(&self) -> usize {
        self.group.slot
    }

    /// How many times the workgroup's barrier has opened.
    #[inline]
    pub fn barrier_phase(&self) -> u32 {
        self.group.barrier.phase
    }

    #[inline]
    pub fn lane_count(&self) -> usize {
        self.wave.lane_count()
    }

    /// A bit for each active lane.
    #[inline]
    pub fn exec(&self) -> u64 {
        self.wave.exec()
    }

    #[inline]
    pub fn sgpr(&self, index: u8) -> Option<u32> {
        (index < slot::ZERO).then(|| self.wave.scalar(index))
    }

    /// One value for each lane of the wave. Accumulation registers follow from the descriptor's
    /// `accum_offset` on.
    #[inline]
    pub fn vgpr(&self, index: u16) -> Option<&[u32]> {
        let row = self
            .wave
            .rows
            .get(usize::from(row::FIRST_VGPR) + usize::from(index))?;
        Some(&row[..self.wave.lane_count()])
    }

    pub fn scc(&self) -> bool {
        self.wave.scalar(slot::SCC) != 0
    }

    pub fn lds_byte(&self, address: u64) -> Option<u8> {
        self.group.lds.byte(address)
    }

    /// A hash of the wave's position, registers and scratch memory.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        (self.pc, &self.wave.scalars[..=slot::SCC.into()]).hash(&mut hasher);
        let registers = &self.wave.rows[row::FIRST_VGPR.into()..];
        for row in registers.iter().chain(&self.wave.scratch) {
            row[..self.lane_count()].hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Moves the wave to or from the code that [`crate::Instrument::interest_at`] asked for with
    /// `is_traced`. That happens after the next instruction that has an `after` hook.
    #[inline]
    pub fn set_traced(&self, is_traced: bool) {
        self.wave.is_traced.set(is_traced);
    }

    /// Has [`crate::Probe::after`] called for this instruction, if the instrument
    /// [may ask](crate::Instrument::asks_for_after).
    #[inline]
    pub fn ask_for_after(&self) {
        self.wave.wants_after.set(true);
    }
}

/// The lane that `lane` reads under an instruction's DPP control or swizzle pattern, if any. For
/// other instructions it is `lane`.
pub fn source_lane(instruction: &Instruction, lane: u32) -> Option<u32> {
    match &instruction.body {
        Body::Vector(alu) => match alu.form {
            VectorForm::Dpp16(control) => dpp_source_lane(control.control, lane),
            VectorForm::Dpp8 { selectors, .. } => Some(dpp8_source_lane(selectors, lane)),
            _ => Some(lane),
        },
        Body::Lds(access) if instruction.mnemonic == "ds_swizzle_b32" => {
            Some(swizzle_source(access.offset.into(), lane))
        }
        _ => Some(lane),
    }
}

/// One access by some lanes of a wave.
pub struct MemoryAccess<'a> {
    pub space: Space,
    pub access: Access,
    /// For each lane.
    pub bytes: u32,
    /// A bit for each lane that takes part, never none. A scalar instruction has lane 0 alone.
    /// Lanes that a buffer descriptor puts out of range are left out.
    pub lanes: u64,
    /// By lane. LDS addresses count from the workgroup's first byte, and scratch addresses from
    /// the lane's. Those of other lanes mean nothing.
    pub addresses: &'a [u64; 64],
    /// The first register that is loaded or stored, as [`WaveView::vgpr`] counts them; none for
    /// atomics, scalar accesses, and data that passes through a temporary.
    pub vgpr: Option<u16>,
}
