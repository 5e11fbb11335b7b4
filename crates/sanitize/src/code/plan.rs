//! What an instruction means to the checks.
//!
//! The source's atomics, fences and `volatile` are gone; what is left of them is this:
//!
//! | Target | Device-wide load | Device-wide store | Release | Acquire |
//! |---|---|---|---|---|
//! | gfx90a | `glc` | none | `vmcnt(0)` | `buffer_wbinvl1_vol` |
//! | gfx942, gfx950 | `sc1` | `sc1` | `buffer_wbl2 sc1` | `buffer_inv sc1` |
//! | gfx1030 | `glc dlc` | none | `vscnt(0)` | `buffer_gl1_inv` |
//! | gfx1100 | `glc` | `dlc`, if volatile | `vscnt(0)` | `buffer_gl1_inv` |
//! | gfx1201 | `SCOPE_DEV` | `SCOPE_DEV` | `storecnt(0)` | `global_inv SCOPE_DEV` |

use std::sync::{
    OnceLock,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use wavelift_arch::Target;
use wavelift_emu::{Access, Interest, MemoryAccess, Site, Space};
use wavelift_isa::{Body, CachePolicy, Instruction, VectorForm};

use super::{Facts, Kernel, Listing, Walk, operands};
use crate::{
    checks::{lanes, wait},
    memory::{Kind, Op, Reach},
    values::Effect,
};

/// How often one instruction may start a trace on a mere suspicion.
const SAMPLES: u32 = 16;
const DEVICE_SCOPE: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Memory,
    Barrier,
    GridBarrier,
    End,
    Call,
    Return,
    /// Waits for the wave's stores, on a target whose caches write through.
    Flush,
    WriteBack,
    Invalidate,
    Shuffle,
    /// A compare whose mask is also read as a 32-bit number.
    Ballot,
    Other,
}

fn cache_policy(instruction: &Instruction) -> CachePolicy {
    match &instruction.body {
        Body::ScalarMemory(access) => access.cache,
        Body::Flat(access) => access.cache,
        Body::Buffer(access) => access.cache,
        _ => CachePolicy::default(),
    }
}

impl Role {
    pub fn of(kernel: &Kernel, site: &Site) -> Self {
        match Self::alone(kernel.target, &site.instruction) {
            Self::Other if lanes::may_be_ballot(kernel, site) => Self::Ballot,
            role => role,
        }
    }

    fn alone(target: Target, instruction: &Instruction) -> Self {
        let (name, cache) = (instruction.mnemonic, cache_policy(instruction));
        let is_device_wide = cache.dlc || cache.scope >= DEVICE_SCOPE;
        match (name, &instruction.body) {
            ("s_barrier" | "s_barrier_signal" | "s_barrier_signal_isfirst", _) => Self::Barrier,
            ("ds_gws_barrier", _) => Self::GridBarrier,
            ("s_endpgm", _) => Self::End,
            ("s_swappc_b64" | "s_call_b64", _) => Self::Call,
            ("s_setpc_b64", _) => Self::Return,
            ("buffer_wbl2", _) if is_device_wide || target == Target::Gfx90a => Self::WriteBack,
            ("global_wb", _) if is_device_wide => Self::WriteBack,
            ("buffer_inv" | "global_inv" | "global_wbinv", _) if is_device_wide => Self::Invalidate,
            ("buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_gl1_inv", _) => Self::Invalidate,
            (
                "ds_bpermute_b32" | "ds_swizzle_b32" | "v_permlane16_b32" | "v_permlanex16_b32",
                _,
            ) => Self::Shuffle,
            ("v_mov_b32", Body::Vector(alu))
                if matches!(alu.form, VectorForm::Dpp16(_) | VectorForm::Dpp8 { .. }) =>
            {
                Self::Shuffle
            }
            (_, Body::Scalar(_)) if wait::flushes_stores(target, instruction) => Self::Flush,
            (_, Body::ScalarMemory(_) | Body::Lds(_) | Body::Flat(_) | Body::Buffer(_)) => {
                Self::Memory
            }
            _ => Self::Other,
        }
    }

    pub fn interest(self, is_traced: bool) -> Interest {
        let after = matches!(self, Self::GridBarrier | Self::Ballot);
        Interest {
            before: is_traced || !matches!(self, Self::Memory | Self::Ballot | Self::Other),
            memory: self == Self::Memory,
            after: is_traced || after,
        }
    }
}

pub(crate) struct Plan {
    pub pc: u64,
    pub instruction: Instruction,
    pub role: Role,
    /// In global memory.
    reach: Reach,
    /// It is a load in a loop that does nothing but wait for it to change.
    polls: bool,
    /// It may read a flag.
    pub acquires: bool,
    /// It is a swap or a compare-and-swap.
    pub swaps: bool,
    exchanges: bool,
    pub is_scalar: bool,
    /// On some path its result is read before it is waited for.
    pub may_be_unwaited: bool,
    /// For each lane; known once it has run.
    pub bytes: AtomicU32,
    /// Whether the source asked for it by name, as a shuffle.
    pub is_named_shuffle: OnceLock<bool>,
    effects: OnceLock<[Effect; 2]>,
    samples: AtomicU32,
}

fn is_atomic(instruction: &Instruction) -> bool {
    let name = instruction.mnemonic;
    let moves = [
        "ds_read",
        "ds_load",
        "ds_write",
        "ds_store_",
        "ds_permute",
        "ds_bpermute",
        "ds_swizzle",
    ];
    name.contains("_atomic_")
        || name.starts_with("ds_") && !moves.iter().any(|stem| name.starts_with(stem))
}

fn reach(target: Target, instruction: &Instruction) -> Reach {
    let CachePolicy {
        glc,
        slc,
        dlc,
        scope,
    } = cache_policy(instruction);
    let is_load = instruction.mnemonic.contains("_load");
    let (device, workgroup) = match target {
        _ if matches!(instruction.body, Body::Lds(_)) => (is_atomic(instruction), false),
        Target::Gfx1201 => (scope >= DEVICE_SCOPE, scope > 0 || is_atomic(instruction)),
        _ if is_atomic(instruction) => (true, true),
        _ if matches!(instruction.body, Body::ScalarMemory(_)) => (glc, false),
        Target::Gfx942 | Target::Gfx950 => (dlc, glc),
        Target::Gfx90a => (is_load && glc && !slc, false),
        Target::Gfx1030 => (is_load && glc && dlc, is_load && glc),
        Target::Gfx1100 => (if is_load { glc } else { dlc && !slc }, false),
    };
    match (device, workgroup) {
        (true, _) => Reach::Device,
        (false, true) => Reach::Workgroup,
        (false, false) => Reach::Plain,
    }
}

/// An atomic load from LDS, or at workgroup scope, can look plain. But the compiler would have moved
/// a plain load out of a short loop that neither stores nor changes its address.
fn polls(listing: &Listing, index: usize) -> bool {
    const LOOP_INSTRUCTIONS: usize = 24;
    let load = &listing.instructions[index];
    let is_shared =
        matches!(load.body, Body::Lds(_) | Body::Flat(_)) && !load.mnemonic.starts_with("scratch");
    let address = operands::addresses(load);
    let moves_on = |other: &Instruction| {
        let is_address = |result| {
            address
                .iter()
                .flatten()
                .any(|&part| operands::overlap(part, result))
        };
        operands::results(other).any(is_address)
            && !operands::sources(other).all(operands::is_constant)
    };
    let stores = |other: &Instruction| {
        operands::data(other)[0].is_some() || other.mnemonic.contains("barrier")
    };
    is_shared
        && !stores(load)
        && !moves_on(load)
        && listing.search(index, (), LOOP_INSTRUCTIONS, |at, other, ()| {
            match at == index {
                true => Walk::Found,
                false if stores(other) || moves_on(other) => Walk::Stop,
                false => Walk::On,
            }
        })
}

pub(super) fn facts(kernel: &Kernel, listing: &Listing) -> Facts {
    let mut facts = Facts::default();
    for (index, instruction) in listing.instructions.iter().enumerate() {
        match Role::alone(kernel.target, instruction) {
            Role::Barrier => facts.meets = true,
            Role::Call => facts.calls = true,
            Role::WriteBack | Role::Invalidate => facts.fences = true,
            Role::Memory if !facts.listens && operands::results(instruction).next().is_some() => {
                facts.listens =
                    reach(kernel.target, instruction) != Reach::Plain || polls(listing, index);
            }
            _ => {}
        }
    }
    facts
}

impl Plan {
    pub(super) fn new(kernel: &Kernel, site: &Site) -> Self {
        let (instruction, role) = (site.instruction.clone(), Role::of(kernel, site));
        let (name, is_memory) = (instruction.mnemonic, role == Role::Memory);
        let returns = operands::results(&instruction).next().is_some();
        let listing = (returns && role != Role::Other)
            .then(|| kernel.listing(site.pc))
            .flatten();
        let polls = is_memory && listing.is_some_and(|(listing, index)| polls(listing, index));
        let reach = match reach(kernel.target, &instruction) {
            Reach::Plain if polls => Reach::Workgroup,
            reach => reach,
        };
        let compares = name.contains("_cmps");
        let swaps = compares || name.contains("_swap") || name.contains("xchg");
        Self {
            pc: site.pc,
            role,
            reach,
            polls,
            acquires: is_memory && returns && reach != Reach::Plain,
            swaps,
            exchanges: compares || swaps && returns,
            is_scalar: matches!(instruction.body, Body::ScalarMemory(_)),
            may_be_unwaited: listing.is_some_and(|(listing, index)| {
                wait::may_be_missing(kernel.target, listing, index)
            }),
            bytes: AtomicU32::new(0),
            is_named_shuffle: OnceLock::new(),
            effects: OnceLock::new(),
            samples: AtomicU32::new(0),
            instruction,
        }
    }

    #[inline]
    pub fn kind(&self, access: &MemoryAccess, is_uniform: bool) -> Kind {
        let op = match access.access {
            Access::Read => Op::Read,
            Access::Write => Op::Write,
            Access::Atomic if self.exchanges => Op::Exchange,
            Access::Atomic => Op::Update,
        };
        let reach = match (access.space, self.reach) {
            (Space::Global, reach) | (_, reach @ Reach::Plain) => reach,
            _ if is_uniform || self.polls || access.access == Access::Atomic => Reach::Device,
            // A volatile array in LDS is data for a warp-synchronous algorithm, and no flag.
            _ => Reach::Plain,
        };
        Kind::new(op, reach)
    }

    /// The second is for the other half of a dual instruction.
    pub fn effects(&self) -> &[Effect; 2] {
        self.effects.get_or_init(|| match &self.instruction.body {
            Body::Dual(pair) => [Effect::of(pair[0].0), Effect::of(pair[1].0)],
            _ => [Effect::of(self.instruction.mnemonic); 2],
        })
    }

    /// False once it has been followed up often enough.
    pub fn take_sample(&self) -> bool {
        self.samples.load(Relaxed) < SAMPLES && self.samples.fetch_add(1, Relaxed) < SAMPLES
    }
}
