//! Which lane each lane reads in the instructions that move data across a wave.

use wavelift_arch::{Generation, Target};

/// The set bits of a mask, lowest first.
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// The lane that `lane` names with a byte address in `ds_permute` or `ds_bpermute`.
#[inline]
pub fn permute_lane(target: Target, wave_lanes: u32, lane: u32, address: u32) -> u8 {
    let reach = permute_reach(target, wave_lanes);
    (lane & !reach | address >> 2 & reach) as u8
}

/// The bits of a lane's number that those can change.
#[inline]
pub fn permute_reach(target: Target, wave_lanes: u32) -> u32 {
    match target.generation() {
        // The two halves of a 64-lane wave cannot reach each other.
        Generation::Gfx10 | Generation::Gfx11 => 31,
        Generation::Gfx9 | Generation::Gfx12 => wave_lanes - 1,
    }
}

/// The lane that `lane` reads under a DPP16 control, if there is one.
pub fn dpp_source_lane(control: u16, lane: u32) -> Option<u32> {
    let (row, position, n) = (lane & !15, lane % 16, u32::from(control % 16));
    let in_row = |position: u32| (position < 16).then(|| row + position);
    match control {
        0x000..=0x0ff => Some(lane & !3 | u32::from(control) >> (lane % 4 * 2) & 3),
        0x101..=0x10f => in_row(position + n),
        0x111..=0x11f => in_row(position.wrapping_sub(n)),
        0x121..=0x12f => in_row((position + 16 - n) % 16),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => in_row(n),
        0x160..=0x16f => Some(lane ^ n),
        _ => None,
    }
}

/// The lane that `lane` reads under DPP8.
pub fn dpp8_source_lane(selectors: u32, lane: u32) -> u32 {
    lane & !7 | selectors >> (lane % 8 * 3) & 7
}

/// The lane that `lane` reads under a `ds_swizzle_b32` pattern.
pub fn swizzle_source(pattern: u32, lane: u32) -> u32 {
    let (group, own, low_field, middle_field) =
        (lane & 32, lane % 32, pattern & 31, pattern >> 5 & 31);
    group
        | match pattern {
            0xe000.. => own.reverse_bits() >> 27 >> low_field.count_ones() | own & low_field,
            0xc000.. => {
                let distance = if pattern >> 10 & 1 == 0 {
                    middle_field
                } else {
                    32 - middle_field
                };
                own & low_field | ((own + distance) % 32) & !low_field
            }
            0x8000.. => own & !3 | pattern >> (own % 4 * 2) & 3,
            _ => (own & low_field | middle_field) ^ pattern >> 10 & 31,
        }
}

/// The lanes that DPP's masks of rows and banks let an instruction write.
pub fn dpp_enabled_lanes(row_mask: u8, bank_mask: u8) -> u64 {
    let is_enabled = |lane: &u32| row_mask >> (lane / 16) & bank_mask >> (lane % 16 / 4) & 1 == 1;
    (0..64)
        .filter(is_enabled)
        .fold(0, |mask, lane| mask | 1 << lane)
}
