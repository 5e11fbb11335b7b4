//! Which bits of an instruction's result depend on which bits of its sources.

use wavelift_isa::Select;

use crate::{code::operands, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Move,
    /// Picks one of two sources by a lane mask or SCC.
    Choose,
    ReadLane,
    WriteLane,
    /// Bit `i` of the field inverts source `i`.
    And(u8),
    Or(u8),
    AndOr,
    Xor,
    ShiftLeft,
    ShiftRight {
        is_signed: bool,
    },
    ShiftOr,
    ShiftAdd,
    Field {
        is_signed: bool,
    },
    Permute,
    /// Each bit depends on those below it.
    Carry,
    /// Each bit depends on all.
    Whole,
    /// Two independent parts of this many bits.
    Packed(u8),
    PackedMove,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effect {
    pub(super) rule: Rule,
    /// The first two sources change places.
    pub(super) is_reversed: bool,
    pub(super) accumulates: bool,
    /// The third source is a lane mask, or SCC is one more.
    pub(super) takes_flag: bool,
    pub(super) has_narrow_sources: bool,
    pub(super) has_narrow_result: bool,
    /// The part of the first source that counts.
    pub(super) part: Select,
    pub(super) is_wide: bool,
}

/// A source: its suspect bits, and its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits {
    pub suspect: u64,
    pub value: u64,
}

impl Effect {
    pub fn of(mnemonic: &str) -> Self {
        let name = mnemonic
            .trim_start_matches("v_dual_")
            .trim_start_matches("v_")
            .trim_start_matches("s_");
        let words: Vec<&str> = name.split('_').collect();
        let has = |word: &str| words.contains(&word);
        let is_type = |word: &&&str| {
            word.len() <= 4
                && ["8", "16", "24", "32", "64"]
                    .iter()
                    .any(|size| word.ends_with(size))
        };
        let types: Vec<&str> = words[1..].iter().filter(is_type).copied().collect();
        let (first, last) = (*types.first().unwrap_or(&""), *types.last().unwrap_or(&""));
        let (is_float, is_signed) = (
            types.iter().any(|one| one.contains('f')),
            first.starts_with('i'),
        );
        let inverted = |stem: &str| {
            u8::from(has("not0") || stem.ends_with("n1"))
                | u8::from(has("not1") || stem.ends_with("n2")) << 1
        };
        let byte = name
            .strip_prefix("cvt_f32_ubyte")
            .and_then(|byte| byte.parse().ok());
        let is_mixed = first.ends_with("16") != last.ends_with("16") && words[0] != "cvt";
        let rule = match words[0] {
            "pk" if has("mov") => Rule::PackedMove,
            "pk" if !has("fmac") => Rule::Packed(if last == "f32" { 32 } else { 16 }),
            _ if is_mixed || last.ends_with('8') || name.contains("pk") || name.contains("mix") => {
                Rule::Unknown
            }
            "mfma" | "smfmac" | "wmma" | "swmmac" | "pack" => Rule::Unknown,
            stem if stem.starts_with("dot") => Rule::Unknown,
            "mov" | "movk" | "accvgpr" => Rule::Move,
            "cndmask" | "cselect" => Rule::Choose,
            "readlane" | "readfirstlane" => Rule::ReadLane,
            "writelane" => Rule::WriteLane,
            "and" if has("or") => Rule::AndOr,
            stem @ ("and" | "andn1" | "andn2") => Rule::And(inverted(stem)),
            stem @ ("or" | "or3" | "orn1" | "orn2") => Rule::Or(inverted(stem)),
            "xor" | "xor3" | "xnor" | "not" => Rule::Xor,
            "lshl" if has("or") => Rule::ShiftOr,
            "lshl" if has("add") => Rule::ShiftAdd,
            "lshl" | "lshlrev" => Rule::ShiftLeft,
            "lshr" | "lshrrev" | "ashr" | "ashrrev" => Rule::ShiftRight { is_signed },
            "bfe" if last.ends_with("32") => Rule::Field { is_signed },
            "perm" => Rule::Permute,
            _ if is_float || has("hi") && has("mul") => Rule::Whole,
            "add" | "add3" | "addc" | "addk" | "sub" | "subb" | "subbrev" | "subrev" | "mul"
            | "mulk" | "mad" | "xad" => Rule::Carry,
            "cmp" | "cmpx" | "cmpk" | "cvt" | "abs" | "bcnt" | "bcnt1" | "med3" => Rule::Whole,
            stem if stem.starts_with("min") || stem.starts_with("max") => Rule::Whole,
            _ => Rule::Unknown,
        };
        let is_packed = matches!(rule, Rule::Packed(_));
        Self {
            rule,
            is_reversed: matches!(words[0], "lshlrev" | "lshrrev" | "ashrrev"),
            accumulates: operands::accumulates(mnemonic)
                || matches!(words[0], "addk" | "mulk" | "cmpk"),
            takes_flag: rule == Rule::Choose
                || has("ci")
                || matches!(words[0], "addc" | "subb" | "subbrev"),
            has_narrow_sources: last.ends_with("16") && !is_packed,
            has_narrow_result: first.ends_with("16") && !is_packed,
            part: byte.map_or(Select::Dword, Select::Byte),
            is_wide: last.ends_with("64"),
        }
    }

    /// Whether the result is a new number, and no rearrangement of bits.
    pub(super) fn computes(&self) -> bool {
        matches!(
            self.rule,
            Rule::Carry | Rule::Whole | Rule::ShiftAdd | Rule::Packed(_)
        )
    }

    /// Whether its result is a number of 32 bits or more, and cannot be bytes packed together.
    pub fn makes_a_number(&self) -> bool {
        matches!(self.rule, Rule::Carry | Rule::Whole | Rule::Packed(32)) && !self.has_narrow_result
    }

    /// `sources` holds those that it has. The selections of packed operations have been made.
    pub(super) fn apply(&self, sources: &[Bits]) -> Bits {
        let width = match (self.is_wide, self.has_narrow_sources) {
            (true, _) => 64,
            (_, true) => 16,
            _ => 32,
        };
        let get = |index: usize| sources.get(index).copied().unwrap_or_default();
        let (a, b, c) = if self.is_reversed {
            (get(1), get(0), get(2))
        } else {
            (get(0), get(1), get(2))
        };
        let any = sources.iter().fold(0, |any, source| any | source.suspect);
        let amount = b.value as u32 % width;
        let left = Bits {
            suspect: a.suspect << amount,
            value: a.value << amount,
        };
        let suspect = match self.rule {
            Rule::And(inverted) => {
                return a.inverted_if(inverted & 1).and(b.inverted_if(inverted & 2));
            }
            Rule::Or(inverted) => {
                return a
                    .inverted_if(inverted & 1)
                    .or(b.inverted_if(inverted & 2))
                    .or(c);
            }
            Rule::AndOr => return a.and(b).or(c),
            Rule::Xor => any,
            Rule::ShiftLeft
            | Rule::ShiftRight { .. }
            | Rule::ShiftOr
            | Rule::ShiftAdd
            | Rule::Field { .. }
                if b.suspect & u64::from(width - 1) != 0 =>
            {
                u64::MAX
            }
            Rule::ShiftLeft => left.suspect,
            Rule::ShiftOr => left.or(c).suspect,
            Rule::ShiftAdd => upwards(left.suspect | c.suspect),
            Rule::ShiftRight { is_signed } => field(a.suspect, amount, width - amount, is_signed),
            Rule::Field { is_signed } => {
                let len = if sources.len() > 2 {
                    c.value % 32
                } else {
                    b.value >> 16 & 127
                };
                field(a.suspect, amount, len.min(32) as u32, is_signed)
            }
            Rule::Permute => (0..4).fold(0, |all, byte| {
                let from = (c.value >> (8 * byte)) as u8;
                let both = a.suspect << 32 | b.suspect;
                all | if from < 8 {
                    (both >> (8 * from) & 0xff) << (8 * byte)
                } else {
                    0
                }
            }),
            Rule::Carry => upwards(any),
            Rule::Whole if any != 0 => u64::MAX,
            Rule::Packed(part) => {
                let low = low_bits(part.into());
                [low, low << part]
                    .into_iter()
                    .filter(|part| any & part != 0)
                    .sum()
            }
            _ => 0,
        };
        Bits { suspect, value: 0 }
    }
}

impl Bits {
    fn inverted_if(self, flag: u8) -> Self {
        let value = if flag == 0 { self.value } else { !self.value };
        Self { value, ..self }
    }

    /// A known zero hides the other side.
    fn and(self, other: Self) -> Self {
        let may_be_set = (self.suspect | self.value) & (other.suspect | other.value);
        Self {
            suspect: (self.suspect | other.suspect) & may_be_set,
            value: self.value & other.value,
        }
    }

    fn or(self, other: Self) -> Self {
        self.inverted_if(1).and(other.inverted_if(1)).inverted_if(1)
    }

    /// Moves a part to the low bits.
    pub fn select(self, part: Select, is_signed: bool) -> Self {
        let (offset, len) = span(part);
        match part {
            Select::Dword => self,
            _ => Self {
                suspect: field(self.suspect, offset, len, is_signed) & low_bits(32),
                value: field(self.value, offset, len, is_signed) & low_bits(32),
            },
        }
    }
}

/// The first bit of a part, and how many it has.
pub(super) fn span(part: Select) -> (u32, u32) {
    match part {
        Select::Byte(byte) => (8 * u32::from(byte), 8),
        Select::Word(word) => (16 * u32::from(word), 16),
        Select::Dword => (0, 32),
    }
}

fn upwards(bits: u64) -> u64 {
    bits | bits.wrapping_neg()
}

fn field(bits: u64, offset: u32, len: u32, is_signed: bool) -> u64 {
    let mask = low_bits(len.into());
    let field = bits >> offset & mask;
    if is_signed && field > mask >> 1 {
        field | !mask
    } else {
        field
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The oracle is the operation itself: flipping suspect bits may change only suspect bits.
    #[test]
    fn no_clean_bit_depends_on_a_suspect_one() {
        type Operation = fn([u32; 3]) -> u32;
        let operations: [(&str, usize, Operation); 10] = [
            ("v_and_b32", 2, |[a, b, _]| a & b),
            ("s_and_not1_b32", 2, |[a, b, _]| a & !b),
            ("s_orn2_b32", 2, |[a, b, _]| a | !b),
            ("v_and_or_b32", 3, |[a, b, c]| a & b | c),
            ("v_lshlrev_b32", 2, |[a, b, _]| b << (a % 32)),
            ("v_ashrrev_i32", 2, |[a, b, _]| {
                (b as i32 >> (a % 32)) as u32
            }),
            ("v_lshl_or_b32", 3, |[a, b, c]| a << (b % 32) | c),
            ("v_lshl_add_u32", 3, |[a, b, c]| {
                (a << (b % 32)).wrapping_add(c)
            }),
            ("v_mul_lo_u32", 2, |[a, b, _]| a.wrapping_mul(b)),
            ("v_max_u32", 2, |[a, b, _]| a.max(b)),
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for (name, count, operation) in operations {
            for _ in 0..500 {
                let values = [(); 3].map(|()| random.u32(..));
                let suspect = [(); 3].map(|()| (0xff00_u64 << random.u32(..48)) as u32 >> 8);
                let flipped =
                    [0, 1, 2].map(|index| values[index] ^ suspect[index] & random.u32(..));
                let sources = [0, 1, 2].map(|index| Bits {
                    suspect: suspect[index].into(),
                    value: values[index].into(),
                });
                let result = Effect::of(name).apply(&sources[..count]).suspect as u32;
                assert_eq!(
                    (operation(values) ^ operation(flipped)) & !result,
                    0,
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn masking_and_shifting_drop_stray_bytes() {
        let known = |value| Bits { suspect: 0, value };
        let widened = Bits {
            suspect: 0xffff_0000,
            value: 0,
        };
        let suspect = |name, sources: &[Bits]| Effect::of(name).apply(sources).suspect as u32;
        assert_eq!(suspect("s_and_b32", &[widened, known(0xffff)]), 0);
        assert_eq!(suspect("v_bfe_u32", &[widened, known(8), known(8)]), 0);
        assert_eq!(suspect("s_lshl_b32", &[widened, known(16)]), 0);
        assert_eq!(suspect("s_lshr_b32", &[widened, known(24)]), 0xff);
    }
}
