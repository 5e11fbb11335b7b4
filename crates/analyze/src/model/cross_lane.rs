//! Finds the fastest instruction that moves values between lanes in a given way.

use wavelift_arch::Target;
use wavelift_isa::lanes::dpp_source_lane;

/// The lane that each lane of a wave reads; `None` where the lane is inactive.
pub(crate) type Sources = Vec<Option<u8>>;

/// The DPP controls of a target, the more telling first.
fn controls(target: Target) -> impl Iterator<Item = u16> {
    let own: &[u16] = match target.is_cdna() {
        true => &[0x130, 0x138, 0x134, 0x13c, 0x142, 0x143],
        false => &[],
    };
    let masks = 0x161..if target.is_cdna() { 0x161 } else { 0x170 };
    (0..=0xff)
        .chain(masks)
        .chain((0x101..0x130).filter(|control| control % 16 != 0))
        .chain([0x140, 0x141])
        .chain(0x150..0x160)
        .chain(own.iter().copied())
}

pub(crate) fn control_name(target: Target, control: u16) -> String {
    let n = control % 16;
    match control {
        0..=0xff => {
            let [a, b, c, d] = [0, 2, 4, 6].map(|low| control >> low & 3);
            format!("quad_perm:[{a},{b},{c},{d}]")
        }
        0x100..=0x10f => format!("row_shl:{n}"),
        0x110..=0x11f => format!("row_shr:{n}"),
        0x120..=0x12f => format!("row_ror:{n}"),
        0x130..=0x13f => format!(
            "wave_{}:1",
            ["shl", "rol", "shr", "ror"][usize::from(n / 4)]
        ),
        0x140 => "row_mirror".into(),
        0x141 => "row_half_mirror".into(),
        0x142 => "row_bcast:15".into(),
        0x143 => "row_bcast:31".into(),
        0x150..=0x15f if target.is_cdna() => format!("row_newbcast:{n}"),
        0x150..=0x15f => format!("row_share:{n}"),
        0x160..=0x16f => format!("row_xmask:{n}"),
        _ => format!("{control:#x}"),
    }
}

/// Each active lane with the lane that it reads.
fn pairs(sources: &[Option<u8>]) -> impl Iterator<Item = (u32, u32)> + Clone {
    (0..)
        .zip(sources)
        .filter_map(|(lane, source)| Some((lane, u32::from((*source)?))))
}

/// The position that each position of a group of `N` lanes reads, if all groups agree.
fn selectors<const N: usize>(pairs: impl Iterator<Item = (u32, u32)>) -> Option<[u32; N]> {
    let mut chosen = [None; N];
    for (lane, source) in pairs {
        if *chosen[lane as usize % N].get_or_insert(source % N as u32) != source % N as u32 {
            return None;
        }
    }
    Some(std::array::from_fn(|own| chosen[own].unwrap_or(own as u32)))
}

/// The vector instructions that do what `sources` says on `target`, with no trip through LDS.
pub(crate) fn replacement(target: Target, sources: &[Option<u8>]) -> Option<String> {
    let all = pairs(sources);
    let moved = all.clone().filter(|(lane, source)| lane != source);
    let (_, first_source) = moved.clone().next()?;
    // A lane without a source keeps its value.
    let reads = |control, (lane, source)| dpp_source_lane(control, lane).unwrap_or(lane) == source;
    let dpp = |control| format!("v_mov_b32 {}", control_name(target, control));
    let is_whole = |&control: &u16| all.clone().all(|pair| reads(control, pair));
    if let Some(control) = controls(target).find(is_whole) {
        return Some(dpp(control));
    }
    if all.clone().all(|(_, source)| source == first_source) {
        return Some(format!("v_readlane_b32 of lane {first_source}"));
    }
    let reach = all
        .clone()
        .fold(0, |bits, (lane, source)| bits | (lane ^ source));
    let select = match moved.clone().count() == all.clone().count() {
        true => "",
        false => ", and a select",
    };
    if !target.is_cdna()
        && reach < 8
        && let Some(selectors) = selectors::<8>(all.clone())
    {
        return Some(format!("v_mov_b32 dpp8:{selectors:?}").replace(", ", ","));
    }
    let is_enough = |&control: &u16| moved.clone().all(|pair| reads(control, pair));
    if let Some(control) = controls(target).find(is_enough) {
        return Some(dpp(control) + select);
    }
    let crosses = |bit: u32| {
        moved
            .clone()
            .all(|(lane, source)| (lane ^ source) & !15 == bit)
    };
    if !target.is_cdna() {
        let positions = selectors::<16>(moved.clone()).filter(|_| reach < 32)?;
        let word = |half: &[u32]| half.iter().rev().fold(0, |word, own| word << 4 | own);
        let selectors = format!(
            "{:#010x}, {:#010x}",
            word(&positions[..8]),
            word(&positions[8..])
        );
        return Some(match (crosses(0), crosses(16)) {
            (true, _) => format!("v_permlane16_b32 {selectors}{select}"),
            (_, true) => format!("v_permlanex16_b32 {selectors}{select}"),
            _ => format!("v_permlane16_b32 and v_permlanex16_b32 {selectors}, and a select"),
        });
    }
    if target == Target::Gfx950 && matches!(reach, 16 | 32) {
        return Some(format!("v_permlane{reach}_swap_b32, and a select"));
    }
    // Two controls, each for some of a row's four banks.
    let serves = |control: u16| {
        let fits = |bank: &u32| {
            let mut own = all.clone().filter(|(lane, _)| lane % 16 / 4 == *bank);
            own.all(|pair| reads(control, pair))
        };
        (
            control,
            (0..4).filter(fits).fold(0, |mask, bank| mask | 1 << bank),
        )
    };
    let partial: Vec<(u16, u8)> = (controls(target).filter(|_| reach < 16).map(serves))
        .filter(|&(_, banks)| banks != 0)
        .collect();
    partial.iter().find_map(|&(first, banks)| {
        let &(second, _) = partial.iter().find(|(_, others)| banks | others == 15)?;
        let rest = 15 ^ banks;
        let (first, second) = (dpp(first), control_name(target, second));
        Some(format!(
            "{first} bank_mask:{banks:#x}, then {second} bank_mask:{rest:#x}"
        ))
    })
}

/// The function of `wavelift/dpp.h` that has this lane map.
pub(crate) fn header_call(sources: &[Option<u8>]) -> Option<String> {
    type Source = fn(u32, u32, u32) -> u32;
    let shuffles: [(&str, Source); 4] = [
        ("shuffle_xor", |lane, bits, _| lane ^ bits),
        ("shuffle_down", |lane, by, width| {
            if lane % width + by < width {
                lane + by
            } else {
                lane
            }
        }),
        ("shuffle_up", |lane, by, width| {
            if lane % width >= by { lane - by } else { lane }
        }),
        ("shuffle", |lane, source, width| {
            lane - lane % width + source
        }),
    ];
    let wave = sources.len() as u32;
    let widths = [64, 32, 16, 8, 4, 2]
        .into_iter()
        .filter(|&width| width <= wave);
    let mut operands = widths.flat_map(|width| (0..width).map(move |amount| (amount, width)));
    operands.find_map(|(amount, width)| {
        let (name, _) = shuffles.iter().find(|(_, source_of)| {
            pairs(sources).all(|(lane, source)| source_of(lane, amount, width) == source)
        })?;
        let width = if width == wave {
            String::new()
        } else {
            format!(", {width}")
        };
        Some(format!("wavelift::dpp::{name}(value, {amount}{width})"))
    })
}

#[cfg(test)]
mod tests {
    use super::{Target::*, *};

    fn map(target: Target, source: impl Fn(u8) -> u8) -> Sources {
        let lanes = target.facts().wave_size.lanes() as u8;
        (0..lanes).map(|lane| Some(source(lane))).collect()
    }

    #[test]
    fn butterflies_get_each_targets_own_instruction() {
        let banked = "v_mov_b32 row_shl:4 bank_mask:0x5, then row_shr:4 bank_mask:0xa";
        for (target, bits, expected) in [
            (Gfx942, 0, None),
            (Gfx942, 1, Some("v_mov_b32 quad_perm:[1,0,3,2]")),
            (Gfx942, 2, Some("v_mov_b32 quad_perm:[2,3,0,1]")),
            (Gfx942, 4, Some(banked)),
            (Gfx942, 8, Some("v_mov_b32 row_ror:8")),
            (Gfx942, 15, Some("v_mov_b32 row_mirror")),
            (Gfx942, 16, None),
            (Gfx942, 32, None),
            (Gfx950, 32, Some("v_permlane32_swap_b32, and a select")),
            (Gfx1100, 4, Some("v_mov_b32 row_xmask:4")),
            (
                Gfx1100,
                16,
                Some("v_permlanex16_b32 0x76543210, 0xfedcba98"),
            ),
        ] {
            let found = replacement(target, &map(target, |lane| lane ^ bits));
            assert_eq!(found.as_deref(), expected, "{target}, {bits}");
        }
    }

    #[test]
    fn a_shift_across_rows_needs_the_wave_controls_or_permlane() {
        let down = |target, by: u8| map(target, |l| if l % 32 + by < 32 { l + by } else { l });
        let one = replacement(Gfx942, &down(Gfx942, 1));
        assert_eq!(one.unwrap(), "v_mov_b32 wave_shl:1, and a select");
        assert_eq!(replacement(Gfx942, &down(Gfx942, 2)), None);
        assert!(
            replacement(Gfx1100, &down(Gfx1100, 2))
                .unwrap()
                .contains("permlanex16")
        );
        let call = header_call(&down(Gfx942, 2));
        assert_eq!(call.unwrap(), "wavelift::dpp::shuffle_down(value, 2, 32)");
    }
}
