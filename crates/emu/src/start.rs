//! The state in which the hardware starts the waves of a workgroup.

use wavelift_arch::{Generation, Target, WaveSize};
use wavelift_isa::{KernelDescriptor, UserSgpr, sgpr};

use crate::memory::{GlobalMemory, buffer};
use crate::mode::Mode;
use crate::step::Place;
use crate::wave::{Row, Wave, row, split};
use crate::{FaultKind, Host, Kernel, Launch};

const MAX_WORKGROUP_ITEMS: u64 = wavelift_arch::Target::MAX_WORKGROUP_SIZE as u64;
const MAX_USER_SGPRS: usize = 32;
const USUAL_USER_SGPRS: usize = 16;

/// What all workgroups of a launch start from.
pub(crate) struct Start<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch,
    pub entry: Place,
    pub group_count: u64,
    pub lds_bytes: u32,
    groups: [u32; 3],
    user_sgprs: [u32; MAX_USER_SGPRS],
    /// Those of a whole workgroup; a partial one computes its own.
    item_ids: Vec<WaveIds>,
}

/// The work-items of one wave: x, y and z in ten bits each.
pub(crate) struct WaveIds {
    packed: Row,
    exec: u64,
}

impl<'a> Start<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch, host: &dyn Host) -> Result<Self, FaultKind> {
        let (descriptor, facts) = (&kernel.descriptor, kernel.target.facts());
        let volume = |size: [u32; 3]| {
            size.iter()
                .try_fold(1u64, |product, &n| product.checked_mul(n.into()))
        };
        if !volume(launch.workgroup).is_some_and(|items| (1..=MAX_WORKGROUP_ITEMS).contains(&items))
        {
            return Err(FaultKind::InvalidLaunch(
                "a workgroup has 1 to 1024 work-items",
            ));
        }
        let lds_bytes = descriptor
            .lds_bytes
            .saturating_add(launch.dynamic_lds_bytes);
        if lds_bytes > facts.max_lds_bytes {
            return Err(FaultKind::InvalidLaunch(
                "the workgroup needs more LDS than the target has",
            ));
        }
        let groups = [0, 1, 2].map(|axis| launch.grid[axis].div_ceil(launch.workgroup[axis]));
        let mut register = u32::from(descriptor.float_mode);
        if kernel.target.generation() >= Generation::Gfx12 {
            // The two bits were given other uses; clamping always turns NaN into zero.
            register = register & 0xff | 1 << 8;
        }
        Ok(Self {
            kernel,
            launch,
            entry: Place {
                pc: kernel.entry,
                mode: Mode {
                    register,
                    ..Mode::default()
                },
            },
            group_count: volume(groups).ok_or(FaultKind::InvalidLaunch("the grid is too large"))?,
            lds_bytes: lds_bytes.next_multiple_of(facts.lds_granule_bytes),
            groups,
            user_sgprs: user_sgprs(kernel, launch, host)?,
            item_ids: item_ids(launch.workgroup, descriptor),
        })
    }

    pub fn new_wave(&self, mut wave: Wave) -> Wave {
        let descriptor = &self.kernel.descriptor;
        let stack = if descriptor.uses_dynamic_stack {
            self.launch.dynamic_stack_bytes
        } else {
            0
        };
        // The hardware hands out scratch memory in steps, and has at most this much for a lane.
        let scratch_bytes = descriptor.scratch_bytes.saturating_add(stack).min(1 << 21);
        wave.configure(
            descriptor.wave_size,
            descriptor.vgprs,
            scratch_bytes.next_multiple_of(16),
        );
        wave
    }

    /// The waves of a whole workgroup.
    pub fn wave_count(&self) -> usize {
        self.item_ids.len()
    }

    pub fn group_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.groups.map(u64::from);
        if index < width {
            return [index as u32, 0, 0];
        }
        [
            index % width,
            index / width % height,
            index / width / height,
        ]
        .map(|n| n as u32)
    }

    /// Sets the registers of a workgroup's waves, and says how many of them it needs.
    pub fn begin<'w>(&self, id: [u32; 3], waves: impl Iterator<Item = &'w mut Wave>) -> usize {
        let Launch {
            grid, workgroup, ..
        } = *self.launch;
        let size =
            [0, 1, 2].map(|axis| workgroup[axis].min(grid[axis] - id[axis] * workgroup[axis]));
        let partial;
        let item_ids = if size == workgroup {
            &self.item_ids
        } else {
            partial = item_ids(size, &self.kernel.descriptor);
            &partial
        };
        for (index, (wave, ids)) in waves.zip(item_ids).enumerate() {
            wave.awaited_phase = 0;
            wave.is_traced.set(false);
            wave.wants_after.set(false);
            wave.set_pair(sgpr::EXEC, ids.exec);
            self.set_scalars(wave, id, index as u32, item_ids.len() as u32);
            self.set_item_ids(wave, &ids.packed);
        }
        item_ids.len()
    }

    #[inline]
    fn set_scalars(&self, wave: &mut Wave, id: [u32; 3], index: u32, wave_count: u32) {
        let descriptor = &self.kernel.descriptor;
        wave.scalars[..USUAL_USER_SGPRS].copy_from_slice(&self.user_sgprs[..USUAL_USER_SGPRS]);
        if usize::from(descriptor.user_sgpr_count) > USUAL_USER_SGPRS {
            wave.scalars[..MAX_USER_SGPRS].copy_from_slice(&self.user_sgprs);
        }
        let mut next = descriptor.user_sgpr_count;
        let mut append = |wanted: bool, value: u32| {
            if wanted {
                wave.set_scalar(next, value);
                next += 1;
            }
        };
        for (wanted, value) in descriptor.wants_workgroup_id.into_iter().zip(id) {
            append(wanted, value);
        }
        let is_first = u32::from(index == 0);
        append(
            descriptor.wants_workgroup_info,
            is_first << 31 | index << 20 | index << 6 | wave_count,
        );
        // Each wave has scratch memory of its own, so its offset into it is zero.
        append(descriptor.wants_scratch, 0);
        if self.kernel.target.generation() >= Generation::Gfx12 {
            wave.set_scalar(sgpr::TTMP + 7, id[2] << 16 | id[1] & 0xffff);
            wave.set_scalar(sgpr::TTMP + 8, 1 << 30 | index << 25);
            wave.set_scalar(sgpr::TTMP + 9, id[0]);
        }
    }

    #[inline]
    fn set_item_ids(&self, wave: &mut Wave, packed: &Row) {
        let dimensions = u16::from(self.kernel.descriptor.workitem_dimensions);
        if self.kernel.target == Target::Gfx1030 {
            for axis in 0..dimensions {
                let ids = Row::from_fn(|lane| packed[lane] >> (10 * axis) & 0x3ff);
                *wave.row_mut(row::FIRST_VGPR + axis) = ids;
            }
        } else {
            let ids = wave.row_mut(row::FIRST_VGPR);
            ids[..32].copy_from_slice(&packed[..32]);
            if self.kernel.descriptor.wave_size == WaveSize::Wave64 {
                ids[32..].copy_from_slice(&packed[32..]);
            }
        }
    }
}

fn item_ids([width, height, depth]: [u32; 3], descriptor: &KernelDescriptor) -> Vec<WaveIds> {
    let wanted = (1 << (10 * descriptor.workitem_dimensions)) - 1;
    let items = (0..depth).flat_map(|z| (0..height).map(move |y| z << 20 | y << 10));
    let items: Vec<u32> = items
        .flat_map(|line| (0..width).map(move |x| (line | x) & wanted))
        .collect();
    let wave = |ids: &[u32]| {
        let mut packed = Row::ZERO;
        packed[..ids.len()].copy_from_slice(ids);
        WaveIds {
            packed,
            exec: u64::MAX >> (64 - ids.len()),
        }
    };
    items
        .chunks(descriptor.wave_size.lanes() as usize)
        .map(wave)
        .collect()
}

fn user_sgprs(
    kernel: &Kernel,
    launch: &Launch,
    host: &dyn Host,
) -> Result<[u32; MAX_USER_SGPRS], FaultKind> {
    let descriptor = &kernel.descriptor;
    let mut values = Vec::with_capacity(MAX_USER_SGPRS);
    for wanted in &descriptor.user_sgprs {
        match wanted {
            UserSgpr::ScratchDescriptor => values.extend(buffer::SCRATCH_DESCRIPTOR),
            UserSgpr::DispatchPacket => values.extend(split(launch.dispatch_packet)),
            UserSgpr::Queue => values.extend(split(launch.queue)),
            UserSgpr::Kernarg => values.extend(split(launch.kernarg)),
            UserSgpr::DispatchId => values.extend(split(launch.dispatch_id)),
            UserSgpr::FlatScratchInit => values.extend([0, 0]),
            UserSgpr::ScratchSize => values.push(descriptor.scratch_bytes),
        }
    }
    let mut memory = GlobalMemory::new(host);
    for dword in descriptor.preloaded_kernarg.clone() {
        let mut bytes = [0; 4];
        if memory.read_prefix(
            launch.kernarg.wrapping_add(4 * u64::from(dword)),
            &mut bytes,
        ) == 0
        {
            return Err(FaultKind::InvalidLaunch(
                "the kernel preloads more arguments than it has",
            ));
        }
        values.push(u32::from_le_bytes(bytes));
    }
    if values.len() > MAX_USER_SGPRS {
        return Err(FaultKind::InvalidLaunch(
            "the kernel asks for too many user registers",
        ));
    }
    Ok(std::array::from_fn(|index| {
        values.get(index).copied().unwrap_or(0)
    }))
}
