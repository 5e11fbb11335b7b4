//! The instructions that multiply each type on each target.

use wavelift_arch::Target::{self, *};

use crate::{
    DataType::{self, *},
    Unit,
};

/// One way for a wave to multiply a block.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instruction {
    pub unit: Unit,
    /// m, n and k.
    pub shape: [u32; 3],
    /// How many sets of lanes share out k.
    pub groups: u32,
    /// The base class in `units.h`.
    pub lanes: String,
    /// The C++ type of what one lane supplies.
    pub operand: String,
    /// C++ statements that add the product of `a` and `b` to `sums`.
    pub statements: Vec<String>,
    pub emulation: Option<&'static str>,
}

/// Type, targets, the depth of the 16 x 16 form, and the builtin's suffix. The 32 x 32 form is half
/// as deep. Deeper forms come first.
const MFMA: &[(DataType, &[Target], u32, &str)] = &[
    (F64, &[Gfx90a, Gfx942, Gfx950], 4, "f64"),
    (F32, &[Gfx90a, Gfx942, Gfx950], 4, "f32"),
    (Tf32, &[Gfx942], 8, "_xf32"),
    (Tf32, &[Gfx950], 32, "_bf16"),
    (F16, &[Gfx950], 32, "_f16"),
    (F16, &[Gfx90a, Gfx942, Gfx950], 16, "f16"),
    (Bf16, &[Gfx950], 32, "_bf16"),
    (Bf16, &[Gfx90a, Gfx942, Gfx950], 16, "bf16_1k"),
    (I8, &[Gfx950], 64, "_i8"),
    (I8, &[Gfx942, Gfx950], 32, "_i8"),
    (I8, &[Gfx90a], 16, "i8"),
    (Fp8, &[Gfx942, Gfx950], 32, ""),
    (Bf8, &[Gfx942, Gfx950], 32, ""),
];

/// Every instruction for these types of A and B, best first.
pub(crate) fn all(a: DataType, b: DataType, target: Target) -> Vec<Instruction> {
    let rows = MFMA.iter();
    let rows = rows.filter(|(of, targets, ..)| *of == a && targets.contains(&target));
    let mut all: Vec<_> = [32, 16]
        .into_iter()
        .filter(|&size| size == 16 || a != F64)
        .flat_map(|size| rows.clone().map(move |row| (size, row)))
        .map(|(size, &(_, _, depth, suffix))| mfma(a, b, size, depth * 16 / size, suffix))
        .collect();
    all.extend(wmma(a, b, target));
    all.extend(vector(a, target));
    all
}

fn vector_of(element: &str, count: u32) -> String {
    match count {
        1 => element.to_owned(),
        _ => format!("Vector<{element}, {count}>"),
    }
}

fn mfma(a: DataType, b: DataType, size: u32, depth: u32, suffix: &str) -> Instruction {
    let (groups, sum) = (64 / size, a.accumulator());
    let items = depth / groups;
    let mut name = format!("__builtin_amdgcn_mfma_{sum}_{size}x{size}x{depth}{suffix}");
    if a.is_float8() {
        name += &format!("_{b}_{a}");
    }
    let call = |b: &str, a: &str| format!("sums = {name}({b}, {a}, sums, 0, 0, 0);");
    let is_split = a == Tf32 && suffix == "_bf16";
    Instruction {
        unit: Unit::Mfma,
        shape: [size, size, depth],
        groups,
        lanes: format!("Mfma<{size}, {}>", if a == F64 { 1 } else { 4 }),
        operand: match a {
            F64 => "double".to_owned(),
            F32 | Tf32 => vector_of("float", items),
            F16 => vector_of("_Float16", items),
            Bf16 => vector_of(if items == 8 { "__bf16" } else { "short" }, items),
            I8 | I32 | Fp8 | Bf8 if items == 8 => "long".to_owned(),
            I8 | I32 | Fp8 | Bf8 => vector_of("int", items / 4),
        },
        statements: match is_split {
            true => vec![
                format!("const Bfloat16Pair<{items}> x(a), y(b);"),
                call("y.low", "x.high"),
                call("y.high", "x.low"),
                call("y.high", "x.high"),
            ],
            false => vec![call("b", "a")],
        },
        emulation: is_split.then_some("three bf16 MFMAs"),
    }
}

fn wmma(a: DataType, b: DataType, target: Target) -> Option<Instruction> {
    let (groups, lanes, ending) = match target {
        Gfx1100 => (1, "Wmma11", "w32"),
        Gfx1201 => (2, "Wmma12", "w32_gfx12"),
        Gfx90a | Gfx942 | Gfx950 | Gfx1030 => return None,
    };
    let items = 16 / groups;
    let (operand, suffix) = match a {
        F16 => (vector_of("_Float16", items), a.to_string()),
        Bf16 => (vector_of("short", items), a.to_string()),
        I8 => (vector_of("int", items / 4), "iu8".to_owned()),
        Fp8 | Bf8 if target == Gfx1201 => (vector_of("int", items / 4), format!("{b}_{a}")),
        F64 | F32 | Tf32 | I32 | Fp8 | Bf8 => return None,
    };
    let arguments = match a {
        I8 => "true, b, true, a, sums, false",
        _ => "b, a, sums",
    };
    let sum = a.accumulator();
    Some(Instruction {
        unit: Unit::Wmma,
        shape: [16; 3],
        groups,
        lanes: lanes.to_owned(),
        operand,
        statements: vec![format!(
            "sums = __builtin_amdgcn_wmma_{sum}_16x16x16_{suffix}_{ending}({arguments});"
        )],
        emulation: None,
    })
}

fn vector(of: DataType, target: Target) -> Option<Instruction> {
    let (depth, operand, sum) = match of {
        F64 => (1, "double", "__builtin_fma(a, b, sums[feed])"),
        F32 => (1, "float", "__builtin_fmaf(a, b, sums[feed])"),
        F16 => (
            2,
            "Vector<_Float16, 2>",
            "__builtin_amdgcn_fdot2(a, b, sums[feed], false)",
        ),
        Bf16 => (
            1,
            "u16",
            "__builtin_fmaf(Bfloat16::read(a), Bfloat16::read(b), sums[feed])",
        ),
        I8 if matches!(target, Gfx1100 | Gfx1201) => (
            4,
            "int",
            "__builtin_amdgcn_sudot4(true, a, true, b, sums[feed], false)",
        ),
        I8 => (4, "int", "__builtin_amdgcn_sdot4(a, b, sums[feed], false)"),
        Tf32 | I32 | Fp8 | Bf8 => return None,
    };
    let lanes = target.facts().wave_size.lanes();
    Some(Instruction {
        unit: Unit::Vector,
        shape: [8, lanes / 2, depth],
        groups: 1,
        lanes: format!("Lanewise<{lanes}>"),
        operand: operand.to_owned(),
        statements: vec![format!("sums[feed] = {sum};")],
        emulation: (of == Bf16).then_some("widened to f32, vector"),
    })
}
