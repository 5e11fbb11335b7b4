//! Most instructions repeat one arrangement of addresses, so its cost is worked out once.

use wavelift_emu::MemoryAccess;

use crate::lanes_of;

/// The addresses of an access, relative to a base near its first lane's.
pub(crate) struct Pattern {
    lanes: u64,
    offsets: [u64; 64],
}

/// The dword of the first lane. A move by whole dwords changes no bank conflict.
#[inline]
pub(crate) fn base(access: &MemoryAccess) -> u64 {
    access.addresses[access.lanes.trailing_zeros() as usize % 64] & !3
}

impl Pattern {
    pub const NONE: Self = Self {
        lanes: 0,
        offsets: [0; 64],
    };

    pub fn of(access: &MemoryAccess) -> Self {
        let base = base(access);
        Self {
            lanes: access.lanes,
            offsets: access.addresses.map(|address| address.wrapping_sub(base)),
        }
    }

    #[inline]
    pub fn matches(&self, access: &MemoryAccess) -> bool {
        if self.lanes != access.lanes {
            return false;
        }
        let base = base(access);
        let differs = |lane: usize| access.addresses[lane].wrapping_sub(base) ^ self.offsets[lane];
        let (first, last) = (self.lanes.trailing_zeros(), self.lanes.ilog2() % 64);
        if differs(last as usize) != 0 {
            return false;
        }
        // Without an early exit, these loops become vector code.
        let any = |any, lane| any | differs(lane);
        let from_first = self.lanes >> first;
        0 == match self.lanes {
            u64::MAX => (0..64).fold(0, any),
            0xffff_ffff => (0..32).fold(0, any),
            _ if from_first & (from_first + 1) == 0 => (first as usize..last as usize).fold(0, any),
            lanes => lanes_of(lanes).fold(0, any),
        }
    }
}
