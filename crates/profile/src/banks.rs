//! What an LDS access costs. A phase takes as many cycles as the largest number of different dwords
//! that its lanes ask of one bank.

use wavelift_arch::{LdsPhases, Target};

use crate::lanes_of;

/// One LDS access by a wave. A two-address instruction makes two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsRequest {
    /// For each lane, up to 16.
    pub bytes: u32,
    pub is_write: bool,
    /// A bit for each active lane.
    pub lanes: u64,
    /// In bytes, by lane.
    pub addresses: [u32; 64],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LdsCost {
    pub cycles: u32,
    /// One for each phase that has an active lane.
    pub ideal_cycles: u32,
}

impl LdsCost {
    pub fn conflict_cycles(self) -> u32 {
        self.cycles - self.ideal_cycles
    }
}

impl LdsRequest {
    /// A read by the first `lanes` lanes, each at `address(lane)`.
    pub fn read(lanes: u32, bytes: u32, address: impl Fn(u32) -> u32) -> Self {
        Self {
            bytes,
            is_write: false,
            lanes: !u64::MAX.unbounded_shl(lanes),
            addresses: std::array::from_fn(|lane| match lane as u32 {
                lane if lane < lanes => address(lane),
                _ => 0,
            }),
        }
    }

    /// Like [`Self::read`].
    pub fn write(lanes: u32, bytes: u32, address: impl Fn(u32) -> u32) -> Self {
        Self {
            is_write: true,
            ..Self::read(lanes, bytes, address)
        }
    }

    pub fn phases(&self, target: Target) -> LdsPhases {
        target.lds_phases(self.bytes, self.is_write)
    }

    pub fn cost(&self, target: Target) -> LdsCost {
        let mut cost = LdsCost::default();
        for &phase in self.phases(target).lanes {
            let cycles = self.phase_cycles(target, phase);
            cost.cycles += cycles;
            cost.ideal_cycles += cycles.min(1);
        }
        cost
    }

    /// The cycles that the active lanes among `phase` take.
    pub fn phase_cycles(&self, target: Target, phase: u64) -> u32 {
        // A chain of the different dwords for each bank. Entry 0 ends a chain.
        const MAX_DWORDS: usize = 64 * 5 + 1;
        let (mut dwords, mut earlier) = ([0u32; MAX_DWORDS], [0u16; MAX_DWORDS]);
        let (mut latest, mut depth) = ([0u16; 64], [0u16; 64]);
        let (mut used, mut cycles) = (0, 0);
        let bank_mask = target.facts().lds_banks - 1;
        for lane in lanes_of(self.lanes & phase) {
            let address = self.addresses[lane];
            let last = address.saturating_add(self.bytes.clamp(1, 16) - 1);
            for dword in address / 4..last / 4 + 1 {
                let bank = (dword & bank_mask) as usize % 64;
                let mut entry = usize::from(latest[bank]);
                while entry != 0 && dwords[entry] != dword {
                    entry = earlier[entry].into();
                }
                if entry == 0 {
                    used += 1;
                    (dwords[used], earlier[used]) = (dword, latest[bank]);
                    latest[bank] = used as u16;
                    depth[bank] += 1;
                    cycles = cycles.max(depth[bank]);
                }
            }
        }
        cycles.into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn known_reads_cost_what_the_guide_says() {
        type Address = fn(u32) -> u32;
        let reads: [(u32, Address, [u32; 2]); 12] = [
            (4, |_| 0, [2, 1]),
            (4, |l| 4 * l, [2, 1]),
            (4, |l| 132 * l, [2, 1]),
            (4, |l| 8 * l, [4, 2]),
            (4, |l| 128 * l, [64, 32]),
            (4, |l| 256 * l, [64, 64]),
            (16, |l| 16 * l, [8, 4]),
            (16, |l| 144 * l, [8, 4]),
            (16, |l| 128 * l, [64, 32]),
            (16, |l| 128 * (l % 16) + 16 * (l / 16), [32, 16]),
            (16, |l| 144 * (l % 16) + 16 * (l / 16), [16, 8]),
            (16, |l| 128 * (l % 16) + 16 * ((l / 16) ^ (l % 8)), [8, 4]),
        ];
        for (row, (bytes, address, expected)) in reads.into_iter().enumerate() {
            let read = LdsRequest::read(64, bytes, address);
            let cycles = [Target::Gfx942, Target::Gfx950].map(|target| read.cost(target).cycles);
            assert_eq!(cycles, expected, "row {row}");
        }
    }

    #[test]
    fn reads_and_writes_of_16_bytes_have_different_phases() {
        // Lanes 0 and 20 share a phase only when they read.
        let mut request = LdsRequest::read(64, 16, |lane| 128 * lane);
        request.lanes = 1 | 1 << 20;
        assert_eq!(request.cost(Target::Gfx942).conflict_cycles(), 1);
        request.is_write = true;
        assert_eq!(request.cost(Target::Gfx942).conflict_cycles(), 0);
    }

    #[test]
    fn random_requests_cost_what_the_definition_says() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..300 {
            let target = random.choice(Target::ALL).unwrap();
            let span = random.choice([64, 4096, 65536]).unwrap();
            let request = LdsRequest {
                bytes: random.choice([1, 2, 4, 8, 12, 16]).unwrap(),
                is_write: random.bool(),
                lanes: random.u64(..) | random.u64(..),
                addresses: std::array::from_fn(|_| random.u32(..span)),
            };
            let phases = request.phases(target).lanes;
            assert_eq!(phases.iter().sum::<u64>(), u64::MAX);
            let cycles = phases.iter().map(|phase| {
                let mut banks = BTreeMap::<u32, BTreeSet<u32>>::new();
                for lane in lanes_of(phase & request.lanes) {
                    for byte in 0..request.bytes {
                        let dword = (request.addresses[lane] + byte) / 4;
                        let bank = banks.entry(dword % target.facts().lds_banks);
                        bank.or_default().insert(dword);
                    }
                }
                banks.values().map(BTreeSet::len).max().unwrap_or(0) as u32
            });
            assert_eq!(request.cost(target).cycles, cycles.sum::<u32>());
        }
    }
}
