//! Loads, stores and atomics on global memory, LDS and scratch.
//!
//! Only [`span`] touches memory through pointers. The other files work out which addresses.

mod atomic;
pub(crate) mod buffer;
pub(crate) mod flat;
mod global;
pub(crate) mod lds;
pub(crate) mod scalar;
mod scratch;
mod shape;
mod solo;
mod span;
mod tally;

pub(crate) use global::GlobalMemory;
pub(crate) use lds::Lds;
pub(crate) use solo::Running;
pub use solo::expect_other_processes;
pub(crate) use tally::Tally;

use crate::form::{self, Form};
use crate::lower::Lowering;
use crate::observer::Touch;
use crate::wave::{Wave, row};
use crate::{Access, FaultKind, Space};

/// The high dwords of the flat addresses that mean LDS and scratch. No host address has them.
pub(crate) const SHARED_APERTURE: u32 = 0x1_0000;
pub(crate) const PRIVATE_APERTURE: u32 = 0x2_0000;

/// Boxed, so that success fits a register.
type Checked<T = ()> = Result<T, Box<FaultKind>>;

/// A load or store of up to 16 bytes for each lane. Less than a dword is loaded zero-extended.
#[derive(Clone, Copy, Debug)]
struct Transfer {
    is_store: bool,
    bytes: u32,
    /// The first row of the data.
    data: u16,
}

/// What an instruction does at each lane's address.
#[derive(Clone, Copy)]
enum Action {
    Transfer(Transfer),
    Atomic(atomic::Atomic),
}

impl Action {
    fn bytes(self) -> u32 {
        match self {
            Self::Transfer(transfer) => transfer.bytes,
            Self::Atomic(atomic) => atomic.bytes,
        }
    }

    fn access(self) -> Access {
        match self {
            Self::Transfer(Transfer {
                is_store: false, ..
            }) => Access::Read,
            Self::Transfer(_) => Access::Write,
            Self::Atomic(_) => Access::Atomic,
        }
    }

    fn touch(self) -> Touch {
        Touch {
            access: self.access(),
            bytes: self.bytes(),
            vgpr: match self {
                Self::Transfer(transfer) => transfer.data.checked_sub(row::FIRST_VGPR),
                Self::Atomic(_) => None,
            },
        }
    }

    /// For the step that was just added.
    fn describe(self, lowering: &mut Lowering, address: form::Address) {
        let rows = |first: u16| first..first + self.bytes().div_ceil(4) as u16;
        let (reads, writes) = match self {
            Self::Transfer(what) if what.is_store => (rows(what.data).collect(), None),
            Self::Transfer(what) => (Vec::new(), Some(what.data)),
            Self::Atomic(atomic) => (
                atomic.operands.into_iter().flat_map(rows).collect(),
                atomic.result,
            ),
        };
        lowering.describe(Form::Memory(Box::new(form::Memory {
            address,
            enable: lowering.enable,
            bytes: self.bytes(),
            reads,
            writes: writes.map_or(0..0, rows),
            is_plain: matches!(self, Self::Transfer(_)) && !lowering.polls,
        })));
    }

    #[cold]
    fn fault(self, space: Space, address: u64, lane: usize) -> Box<FaultKind> {
        Box::new(FaultKind::Memory {
            space,
            access: self.access(),
            address,
            bytes: self.bytes(),
            lane: lane as u32,
        })
    }

    /// Gives zeros to lanes whose access the hardware drops.
    fn read_zeros(self, wave: &mut Wave, lanes: u64) {
        let (first, bytes) = match self {
            Self::Transfer(Transfer {
                is_store: false,
                data,
                bytes,
            })
            | Self::Atomic(atomic::Atomic {
                result: Some(data),
                bytes,
                ..
            }) => (data, bytes),
            _ => return,
        };
        for row in (first..).take(bytes.div_ceil(4) as usize) {
            wave.row_mut(row).merge(&crate::wave::Row::ZERO, lanes);
        }
    }
}

/// Fills in the addresses `offsets[lane] + addend` of LDS or scratch memory, for probes.
#[inline(always)]
fn local_addresses(wave: &Wave, offsets: Option<u16>, addend: u32, addresses: &mut [u64; 64]) {
    let Some(offsets) = offsets else {
        return addresses.fill(addend.into());
    };
    let offsets = wave.row(offsets);
    for lane in 0..32 {
        addresses[lane] = offsets[lane].wrapping_add(addend).into();
    }
    if wave.is_wide() {
        for lane in 32..64 {
            addresses[lane] = offsets[lane].wrapping_add(addend).into();
        }
    }
}

/// Calls a function that is generic over the size and the direction of a [`Transfer`].
macro_rules! for_transfer {
    ($transfer:expr, $($function:ident)::+($($argument:expr),*)) => {
        match ($transfer.bytes, $transfer.is_store) {
            (1, false) => $($function)::+::<1, false>($($argument),*),
            (2, false) => $($function)::+::<2, false>($($argument),*),
            (4, false) => $($function)::+::<4, false>($($argument),*),
            (8, false) => $($function)::+::<8, false>($($argument),*),
            (12, false) => $($function)::+::<12, false>($($argument),*),
            (_, false) => $($function)::+::<16, false>($($argument),*),
            (1, true) => $($function)::+::<1, true>($($argument),*),
            (2, true) => $($function)::+::<2, true>($($argument),*),
            (4, true) => $($function)::+::<4, true>($($argument),*),
            (8, true) => $($function)::+::<8, true>($($argument),*),
            (12, true) => $($function)::+::<12, true>($($argument),*),
            (_, true) => $($function)::+::<16, true>($($argument),*),
        }
    };
}
use for_transfer;
