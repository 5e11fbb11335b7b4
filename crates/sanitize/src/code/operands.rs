//! The registers that an instruction reads and writes.

use wavelift_isa::{Body, Instruction, Operand};

type Operands<const N: usize> = std::iter::Flatten<std::array::IntoIter<Option<Operand>, N>>;

fn list<const N: usize>(operands: &[Option<Operand>]) -> Operands<N> {
    let all: [_; N] = std::array::from_fn(|index| operands.get(index).copied().flatten());
    all.into_iter().flatten()
}

/// Whether an instruction adds to its destination.
pub(crate) fn accumulates(mnemonic: &str) -> bool {
    mnemonic.contains("mac_")
}

pub(crate) fn sources(instruction: &Instruction) -> Operands<6> {
    let name = instruction.mnemonic;
    match &instruction.body {
        Body::Scalar(alu) => list(&alu.src),
        Body::Vector(alu) => {
            let [a, b, c] = alu.src;
            list(&[a, b, c, alu.dst.filter(|_| accumulates(name))])
        }
        Body::Dual(pair) => list([pair[0].1.src, pair[1].1.src].as_flattened()),
        _ => {
            let ([a, b, c], [d, e]) = (addresses(instruction), data(instruction));
            list(&[a, b, c, d, e])
        }
    }
}

/// The operands from which a memory instruction forms its address.
pub(crate) fn addresses(instruction: &Instruction) -> [Option<Operand>; 3] {
    match &instruction.body {
        Body::ScalarMemory(access) => [access.base, access.scalar_offset, None],
        Body::Lds(access) => [access.address, None, None],
        Body::Flat(access) => [access.address, access.scalar_address, None],
        Body::Buffer(access) => [access.address, access.scalar_offset, access.descriptor],
        _ => [None; 3],
    }
}

/// What a store or an atomic takes to memory.
pub(crate) fn data(instruction: &Instruction) -> [Option<Operand>; 2] {
    let writes = || !instruction.mnemonic.contains("_load");
    match &instruction.body {
        Body::ScalarMemory(access) if writes() => [access.data, None],
        Body::Buffer(access) if writes() => [access.data, None],
        Body::Lds(access) => access.data,
        Body::Flat(access) => [access.data, None],
        _ => [None; 2],
    }
}

pub(crate) fn results(instruction: &Instruction) -> Operands<2> {
    let name = instruction.mnemonic;
    let returns = |asks: bool| name.contains("_load") || asks && name.contains("_atomic");
    list(&match &instruction.body {
        Body::Scalar(_) if name.starts_with("s_cmpk") || name.starts_with("s_setreg") => [None; 2],
        Body::Scalar(alu) => [alu.dst, None],
        Body::Vector(alu) => [alu.dst, alu.mask_dst],
        Body::Dual(pair) => [pair[0].1.dst, pair[1].1.dst],
        Body::ScalarMemory(access) if returns(access.cache.glc) || name.contains("time") => {
            [access.data, None]
        }
        Body::Buffer(access) if returns(access.cache.glc) => [access.data, None],
        Body::Lds(access) => [access.dst, None],
        Body::Flat(access) => [access.dst, None],
        _ => [None; 2],
    })
}

pub(crate) fn overlap(a: Operand, b: Operand) -> bool {
    let span = |operand| match operand {
        Operand::Sgpr { index, dwords } => (u16::from(index), dwords),
        Operand::Vgpr { index, dwords } => (index + 256, dwords),
        _ => (0, 0),
    };
    let ((a, a_len), (b, b_len)) = (span(a), span(b));
    a < b + u16::from(b_len) && b < a + u16::from(a_len)
}

pub(crate) fn is_constant(operand: Operand) -> bool {
    matches!(
        operand,
        Operand::Integer(_) | Operand::Float(_) | Operand::Literal(_)
    )
}
