//! What kind of instruction a mnemonic names.

use wavelift_arch::Arithmetic;
use wavelift_isa::{Body, Instruction, Operand, VectorForm};

use crate::InstructionClass as Class;

/// What follows from an instruction's name alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    pub class: Class,
    pub control: Control,
    /// For plain loads and stores; not for atomics.
    pub transfer: Option<Transfer>,
    pub saves_exec: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    Next,
    Branch,
    Jump,
    Call,
    /// A return, or a jump through a register.
    Leave,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    /// For each lane and address.
    pub bytes: u32,
    pub is_write: bool,
    /// The multiple of `bytes` by which a two-address LDS form scales its offsets.
    pub pair_stride: Option<u32>,
}

const TRANSCENDENTAL: [&str; 7] = ["exp", "log", "rcp", "rsq", "sqrt", "sin", "cos"];

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl Traits {
    pub fn of(instruction: &Instruction) -> Self {
        let name = instruction.mnemonic;
        let control = match name {
            "s_branch" => Control::Jump,
            "s_swappc_b64" | "s_call_b64" => Control::Call,
            "s_setpc_b64" => Control::Leave,
            _ if name.starts_with("s_cbranch") => Control::Branch,
            _ if name.starts_with("s_endpgm") || name == "s_code_end" => Control::End,
            _ => Control::Next,
        };
        let class = match instruction.body {
            _ if control != Control::Next => Class::Branch,
            Body::Scalar(_) if name.starts_with("s_barrier") => Class::Barrier,
            Body::Scalar(_) => {
                match starts_with_any(name, &["s_wait", "s_nop", "s_delay", "s_clause", "s_sleep"])
                {
                    true => Class::Wait,
                    false => Class::Scalar,
                }
            }
            Body::ScalarMemory(_) => Class::ScalarMemory,
            Body::Vector(_) | Body::Dual(_) => vector_class(name),
            Body::Lds(_) if name.contains("permute") || name.contains("swizzle") => {
                Class::LdsShuffle
            }
            Body::Lds(_) => Class::Lds,
            Body::Flat(_) if name.starts_with("scratch_") => Class::Scratch,
            Body::Flat(_) | Body::Buffer(_) if name.contains("inv") || name.contains("_wb") => {
                Class::Other
            }
            Body::Flat(_) | Body::Buffer(_) => Class::Global,
            Body::Graphics => Class::Other,
        };
        let is_access = matches!(class, Class::Lds | Class::Global | Class::Scratch);
        Self {
            class,
            control,
            transfer: is_access.then(|| Transfer::named(name)).flatten(),
            saves_exec: name.contains("exec_b"),
        }
    }
}

fn vector_class(name: &str) -> Class {
    let operation = name.split('_').nth(1).unwrap_or_default();
    if ["mfma", "smfmac", "wmma", "swmmac"].contains(&operation) {
        Class::Matrix
    } else if operation.contains("lane") {
        Class::CrossLane
    } else if TRANSCENDENTAL.contains(&operation) {
        Class::Transcendental
    } else {
        Class::Vector
    }
}

impl Transfer {
    fn named(name: &str) -> Option<Self> {
        let mut words = name.split('_').skip(1);
        let (is_write, mut pair_stride) = match words.next()? {
            "load" | "read" => (false, None),
            "store" | "write" => (true, None),
            verb @ ("read2" | "write2") => (verb == "write2", Some(1)),
            verb @ ("read2st64" | "write2st64") => (verb == "write2st64", Some(64)),
            _ => return None,
        };
        let bytes = words.find_map(|word| {
            match word {
                "2addr" => pair_stride = Some(1),
                "stride64" => pair_stride = Some(64),
                "byte" | "ubyte" | "sbyte" => return Some(1),
                "short" | "ushort" | "sshort" => return Some(2),
                "dword" => return Some(4),
                _ => {}
            }
            match word.strip_prefix("dwordx") {
                Some(dwords) => Some(4 * dwords.parse::<u32>().ok()?),
                None => Some(word.strip_prefix(['b', 'u', 'i'])?.parse::<u32>().ok()? / 8),
            }
        })?;
        Some(Self {
            bytes,
            is_write,
            pair_stride,
        })
    }
}

/// The arithmetic of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Work {
    pub kind: Arithmetic,
    pub for_each_lane: u64,
    /// Matrix instructions work for the whole wave.
    pub for_each_wave: u64,
}

/// A matrix instruction, as its name describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MatrixShape {
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub input: Arithmetic,
    /// How many products it makes at once.
    pub blocks: u32,
    pub is_sparse: bool,
}

impl MatrixShape {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let (name, Body::Vector(alu)) = (instruction.mnemonic, &instruction.body) else {
            return None;
        };
        let word = (name.split('_')).find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let mut sizes = word
            .split(|c: char| !c.is_ascii_digit())
            .map(str::parse::<u32>);
        let (m, n, k) = (
            sizes.next()?.ok()?,
            sizes.next()?.ok()?,
            sizes.next()?.ok()?,
        );
        let inputs = &name[name.find(word)?..];
        let is_narrow = |form| matches!(form, VectorForm::Mfma(f) if f.cbsz >= 2 && f.blgp >= 2);
        let input = match () {
            () if inputs.contains("f8f6f4") && is_narrow(alu.form) => Arithmetic::Matrix4Bit,
            () if inputs.contains("iu4") => Arithmetic::Matrix4Bit,
            () if inputs.contains("f64") => Arithmetic::MatrixF64,
            () if inputs.contains("_xf32") => Arithmetic::MatrixXf32,
            () if inputs.contains("f32") => Arithmetic::MatrixF32,
            () if inputs.contains("f16") => Arithmetic::MatrixF16,
            () => Arithmetic::Matrix8Bit,
        };
        let result_dwords = m * n * (1 + u32::from(input == Arithmetic::MatrixF64));
        let blocks = match (alu.form, alu.dst) {
            (VectorForm::Mfma(_), Some(Operand::Vgpr { dwords, .. })) => {
                (u32::from(dwords) * 64).checked_div(result_dwords)?
            }
            _ => 1,
        };
        Some(Self {
            m,
            n,
            k,
            input,
            blocks,
            is_sparse: starts_with_any(name, &["v_smfmac", "v_swmmac"]),
        })
    }
}

impl Work {
    /// Additions, multiplications and transcendentals count, as in AMD's profilers.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let (kind, for_each_lane) = match &instruction.body {
            Body::Vector(_) if vector_class(instruction.mnemonic) == Class::Matrix => {
                let shape = MatrixShape::of(instruction)?;
                // The zeros of a sparse factor take no work.
                let per_term = 2 - u32::from(shape.is_sparse);
                return Some(Self {
                    kind: shape.input,
                    for_each_lane: 0,
                    for_each_wave: (per_term * shape.m * shape.n * shape.k * shape.blocks).into(),
                });
            }
            Body::Vector(_) => lane_work(instruction.mnemonic)?,
            Body::Dual(halves) => (halves.iter().filter_map(|(name, _)| lane_work(name)))
                .reduce(|(kind, first), (_, second)| (kind, first + second))?,
            _ => return None,
        };
        Some(Self {
            kind,
            for_each_lane,
            for_each_wave: 0,
        })
    }
}

fn lane_work(name: &str) -> Option<(Arithmetic, u64)> {
    let kind = match name.rsplit('_').next()? {
        "f64" => Arithmetic::F64,
        "f32" => Arithmetic::F32,
        "f16" if name.contains("_mix") => Arithmetic::F32,
        "f16" | "bf16" | "fp8" | "bf8" => Arithmetic::F16,
        _ => return None,
    };
    let mut words = name
        .split('_')
        .filter(|word| !["v", "dual", "pk"].contains(word));
    let operations = match words.next()? {
        "add" | "sub" | "subrev" | "mul" => 1,
        "fma" | "fmac" | "fmaak" | "fmamk" | "mad" | "mac" | "madak" | "madmk" => 2,
        "div" if words.next() == Some("fmas") => 2,
        "dot2" | "dot2c" | "dot2acc" => 4,
        "dot4" => 8,
        word if TRANSCENDENTAL.contains(&word) => 1,
        _ => return None,
    };
    Some((kind, operations << u32::from(name.starts_with("v_pk_"))))
}

#[cfg(test)]
mod tests {
    use wavelift_arch::Target;
    use wavelift_isa::{decode, opcodes};

    use super::*;

    fn samples(target: Target) -> impl Iterator<Item = Instruction> {
        let wave = target.facts().wave_size;
        (opcodes(target).iter())
            .filter_map(move |one| decode(target, wave, &one.sample_code()).ok())
    }

    fn named(target: Target, name: &str) -> Instruction {
        samples(target).find(|one| one.mnemonic == name).unwrap()
    }

    #[test]
    fn flops_follow_from_names() {
        use {Arithmetic::*, Target::*};
        for (target, name, expected) in [
            (Gfx942, "v_fma_f64", Some((F64, 2))),
            (Gfx942, "v_pk_fma_f32", Some((F32, 4))),
            (Gfx942, "v_rsq_f32", Some((F32, 1))),
            (Gfx942, "v_cvt_f32_f16", None),
            (Gfx942, "v_add_u32", None),
            (Gfx942, "v_mfma_f32_16x16x16_f16", Some((MatrixF16, 8192))),
            (Gfx942, "v_mfma_f32_32x32x4_xf32", Some((MatrixXf32, 8192))),
            (Gfx90a, "v_mfma_f32_4x4x1f32", Some((MatrixF32, 32 * 16))),
            (Gfx90a, "v_mfma_f64_4x4x4f64", Some((MatrixF64, 128 * 4))),
            (Gfx1100, "v_wmma_i32_16x16x16_iu8", Some((Matrix8Bit, 8192))),
        ] {
            let work = Work::of(&named(target, name));
            let work = work.map(|work| (work.kind, work.for_each_lane + work.for_each_wave));
            assert_eq!(work, expected, "{name}");
        }
    }

    #[test]
    fn every_matrix_instruction_has_a_peak_rate() {
        for target in Target::ALL {
            let is_product = |one: &Instruction| {
                Traits::of(one).class == Class::Matrix && !one.mnemonic.contains("ld_scale")
            };
            for instruction in samples(target).filter(is_product) {
                let work = Work::of(&instruction).expect(instruction.mnemonic);
                let rate = target.operations_per_clock(work.kind);
                assert!(rate > 0 && work.for_each_wave > 0, "{instruction}");
            }
        }
    }

    #[test]
    fn a_load_has_the_size_of_its_registers() {
        for instruction in Target::ALL.into_iter().flat_map(samples) {
            let result = match &instruction.body {
                Body::Lds(access) => access.dst,
                Body::Flat(access) => access.dst,
                _ => None,
            };
            if let (Some(transfer), Some(Operand::Vgpr { dwords, .. })) =
                (Traits::of(&instruction).transfer, result)
            {
                let addresses = 1 + u32::from(transfer.pair_stride.is_some());
                let expected = transfer.bytes.div_ceil(4) * addresses;
                assert_eq!(expected, u32::from(dwords), "{instruction}");
            }
        }
    }
}
