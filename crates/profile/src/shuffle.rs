//! Samples the lane maps of cross-lane instructions.

use wavelift_arch::Target;
use wavelift_emu::WaveView;
pub use wavelift_isa::lanes::permute_lane;
use wavelift_isa::{Body, Instruction, Operand, VectorForm};

use crate::{MAX_SAMPLES, ShuffleSample, lanes_of};

pub(crate) fn is_shuffle(instruction: &Instruction) -> bool {
    match &instruction.body {
        Body::Lds(_) => ["permute", "swizzle"]
            .iter()
            .any(|part| instruction.mnemonic.contains(part)),
        Body::Vector(alu) => matches!(alu.form, VectorForm::Dpp16(_) | VectorForm::Dpp8 { .. }),
        _ => false,
    }
}

#[derive(Default)]
pub(crate) struct Maps {
    /// The active lanes, the lanes that they name, and how often.
    known: Vec<(u64, [u8; 64], u64)>,
    is_permute: bool,
}

impl Maps {
    pub fn count(&mut self, target: Target, instruction: &Instruction, wave: &WaveView) {
        let (lanes, mut others) = (wave.exec(), [0; 64]);
        if lanes == 0 {
            return;
        }
        // Only a permute has both an address and data.
        if let Body::Lds(access) = &instruction.body
            && let (Some(Operand::Vgpr { index, .. }), Some(_)) = (access.address, access.data[0])
            && let Some(addresses) = wave.vgpr(index)
        {
            self.is_permute = true;
            let wave_lanes = addresses.len() as u32;
            for ((other, address), lane) in others.iter_mut().zip(addresses).zip(0..) {
                let address = address.wrapping_add(access.offset.into());
                *other = permute_lane(target, wave_lanes, lane, address);
            }
            for lane in lanes_of(!lanes & u64::MAX >> (64 - wave_lanes)) {
                others[lane] = 0;
            }
        }
        let mut known = self.known.iter();
        match known.position(|known| known.0 == lanes && known.1 == others) {
            Some(index) => self.known[index].2 += 1,
            None if self.known.len() < MAX_SAMPLES => self.known.push((lanes, others, 1)),
            None => {}
        }
    }

    pub fn samples(&self) -> Vec<ShuffleSample> {
        let sample = |&(lanes, others, count): &(u64, [u8; 64], u64)| ShuffleSample {
            lanes,
            others: lanes_of(if self.is_permute { lanes } else { 0 })
                .map(|lane| others[lane])
                .collect(),
            count,
        };
        self.known.iter().map(sample).collect()
    }
}
