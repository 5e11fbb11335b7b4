//! AVX2 instructions for the nodes that make or take a vector.

use iced_x86::{
    Code,
    Code::*,
    Register::{EAX, ECX},
};

use super::assembler::{Operand, emit};
use super::registers::{Registers, SPARE_VECTOR, lower_half, quad};
use crate::formula::{Arithmetic, Op, Predicate};
use crate::jit::graph::{Fetch, Id, Kind, Node, Shuffle, WIDTH};

pub(super) fn node(host: &mut Registers, id: Id, node: &Node) -> Option<()> {
    match node.kind {
        Kind::Vector(op) => operation(host, id, op)?,
        Kind::Shuffle(shuffle) => rearrange(host, id, shuffle),
        Kind::Shift(op, by) => {
            let code = match op {
                Op::ShiftLeft => VEX_Vpslld_ymm_ymm_imm8,
                Op::ShiftRight { signed: true } => VEX_Vpsrad_ymm_ymm_imm8,
                _ => VEX_Vpsrld_ymm_ymm_imm8,
            };
            let value = host.register(0);
            emit!(host.code, code, result(host, id), value, Operand::Byte(by));
        }
        Kind::Splat => {
            let mut from = host.operand(0);
            if !matches!(from, Operand::Memory(..)) {
                emit!(
                    host.code,
                    VEX_Vmovd_xmm_rm32,
                    lower_half(SPARE_VECTOR),
                    host.register(0)
                );
                from = lower_half(SPARE_VECTOR).into();
            }
            emit!(
                host.code,
                VEX_Vpbroadcastd_ymm_xmmm32,
                result(host, id),
                from
            );
        }
        Kind::Pack => {
            for index in 0..node.operands().len() {
                emit!(
                    host.code,
                    VEX_Vmovmskps_r32_ymm,
                    if index == 0 { EAX } else { ECX },
                    host.register(index)
                );
                if index > 0 {
                    emit!(
                        host.code,
                        Shl_rm32_imm8,
                        ECX,
                        Operand::Byte((WIDTH * index) as u8)
                    );
                    emit!(host.code, Or_r32_rm32, EAX, ECX);
                }
            }
            emit!(host.code, Mov_r32_rm32, result(host, id), EAX);
        }
        Kind::Extract(lane) => match host.operand(0) {
            Operand::Memory(base, offset) => emit!(
                host.code,
                Mov_r32_rm32,
                result(host, id),
                Operand::Memory(base, offset + 4 * i32::from(lane))
            ),
            _ => {
                let vector = lower_half(host.register(0));
                emit!(
                    host.code,
                    VEX_Vpextrd_rm32_xmm_imm8,
                    result(host, id),
                    vector,
                    Operand::Byte(lane)
                );
            }
        },
        Kind::Load(fetch, offset) => {
            let (pointer, to) = (quad(host.register(0)), host.result(id));
            let from = Operand::Memory(pointer, offset);
            match fetch {
                Fetch::Run(1) => emit!(host.code, VEX_Vpmovzxbd_ymm_xmmm64, to, from),
                Fetch::Run(2) => emit!(host.code, VEX_Vpmovzxwd_ymm_xmmm128, to, from),
                Fetch::Run(_) => emit!(host.code, VEX_Vmovups_ymm_ymmm256, to, from),
                Fetch::Repeat => emit!(host.code, VEX_Vbroadcastss_ymm_m32, to, from),
                Fetch::Halves(upper) => {
                    emit!(host.code, VEX_Vmovups_xmm_xmmm128, lower_half(to), from);
                    emit!(
                        host.code,
                        VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
                        to,
                        to,
                        Operand::Memory(pointer, upper),
                        Operand::Byte(1)
                    );
                }
            }
        }
        Kind::Store {
            offset,
            bytes,
            from,
        } => {
            let (to, vector) = (
                Operand::Memory(quad(host.register(0)), offset),
                host.register(1),
            );
            let (half, part) = (lower_half(vector), Operand::Byte(from / bytes));
            match (bytes, from) {
                (1, _) => emit!(host.code, VEX_Vpextrb_r32m8_xmm_imm8, to, half, part),
                (2, _) => emit!(host.code, VEX_Vpextrw_r32m16_xmm_imm8, to, half, part),
                (4, 0) => emit!(host.code, VEX_Vmovss_m32_xmm, to, half),
                (4, _) => emit!(host.code, VEX_Vpextrd_rm32_xmm_imm8, to, half, part),
                (8, 0) => emit!(host.code, VEX_Vmovlps_m64_xmm, to, half),
                (8, _) => emit!(host.code, VEX_Vmovhps_m64_xmm, to, half),
                (16, _) => emit!(host.code, VEX_Vmovups_xmmm128_xmm, to, half),
                _ => emit!(host.code, VEX_Vmovups_ymmm256_ymm, to, vector),
            }
        }
        _ => return None,
    }
    Some(())
}

fn result(host: &mut Registers, id: Id) -> Operand {
    host.result(id).into()
}

/// `code` takes its first source from a register, and its last from anywhere.
fn plain(host: &mut Registers, id: Id, code: Code, sources: usize, constant: Option<u8>) {
    let first = (sources == 2).then(|| host.register(0).into());
    let last = host.operand(sources - 1);
    let operands = [
        Some(result(host, id)),
        first,
        Some(last),
        constant.map(Operand::Byte),
    ];
    host.code
        .instruction(code, &operands.into_iter().flatten().collect::<Vec<_>>());
}

fn rearrange(host: &mut Registers, id: Id, shuffle: Shuffle) {
    match shuffle {
        Shuffle::Blend(bits) => plain(host, id, VEX_Vblendps_ymm_ymm_ymmm256_imm8, 2, Some(bits)),
        Shuffle::Permute => plain(host, id, VEX_Vpermps_ymm_ymm_ymmm256, 2, None),
        Shuffle::ZipPairs { upper: false } => {
            plain(host, id, VEX_Vunpcklpd_ymm_ymm_ymmm256, 2, None)
        }
        Shuffle::ZipPairs { upper: true } => {
            plain(host, id, VEX_Vunpckhpd_ymm_ymm_ymmm256, 2, None)
        }
        Shuffle::OddsToEvens => plain(host, id, VEX_Vmovshdup_ymm_ymmm256, 1, None),
        Shuffle::EvenProducts { signed: true } => {
            plain(host, id, VEX_Vpmuldq_ymm_ymm_ymmm256, 2, None)
        }
        Shuffle::EvenProducts { signed: false } => {
            plain(host, id, VEX_Vpmuludq_ymm_ymm_ymmm256, 2, None)
        }
        Shuffle::UpperHalf => {
            let whole = host.register(0);
            emit!(
                host.code,
                VEX_Vextractf128_xmmm128_ymm_imm8,
                lower_half(host.result(id)),
                whole,
                Operand::Byte(1)
            );
        }
    }
}

fn operation(host: &mut Registers, id: Id, op: Op) -> Option<()> {
    let by_sign = |signed: bool, codes: [Code; 2]| codes[usize::from(!signed)];
    let code = match op {
        Op::Add => VEX_Vpaddd_ymm_ymm_ymmm256,
        Op::Subtract => VEX_Vpsubd_ymm_ymm_ymmm256,
        Op::Multiply => VEX_Vpmulld_ymm_ymm_ymmm256,
        Op::And => VEX_Vpand_ymm_ymm_ymmm256,
        Op::Or => VEX_Vpor_ymm_ymm_ymmm256,
        Op::Xor => VEX_Vpxor_ymm_ymm_ymmm256,
        Op::Equal => VEX_Vpcmpeqd_ymm_ymm_ymmm256,
        Op::ShiftLeft => VEX_Vpsllvd_ymm_ymm_ymmm256,
        Op::ShiftRight { signed } => by_sign(
            signed,
            [VEX_Vpsravd_ymm_ymm_ymmm256, VEX_Vpsrlvd_ymm_ymm_ymmm256],
        ),
        Op::Min { signed } => by_sign(
            signed,
            [VEX_Vpminsd_ymm_ymm_ymmm256, VEX_Vpminud_ymm_ymm_ymmm256],
        ),
        Op::Max { signed } => by_sign(
            signed,
            [VEX_Vpmaxsd_ymm_ymm_ymmm256, VEX_Vpmaxud_ymm_ymm_ymmm256],
        ),
        Op::Zip { upper: false } => VEX_Vunpcklps_ymm_ymm_ymmm256,
        Op::Zip { upper: true } => VEX_Vunpckhps_ymm_ymm_ymmm256,
        Op::SingleFromSigned => VEX_Vcvtdq2ps_ymm_ymmm256,
        Op::Unzip { odd } => {
            plain(
                host,
                id,
                VEX_Vshufps_ymm_ymm_ymmm256_imm8,
                2,
                Some(if odd { 0xdd } else { 0x88 }),
            );
            return Some(());
        }
        Op::Less { signed: true } => {
            let (greater, lesser) = (host.register(1), host.operand(0));
            emit!(
                host.code,
                VEX_Vpcmpgtd_ymm_ymm_ymmm256,
                result(host, id),
                greater,
                lesser
            );
            return Some(());
        }
        Op::Select => {
            let (flags, if_clear, if_set) = (host.register(0), host.register(2), host.operand(1));
            emit!(
                host.code,
                VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                result(host, id),
                if_clear,
                if_set,
                flags
            );
            return Some(());
        }
        Op::Single(arithmetic) | Op::Double(arithmetic) => {
            float(host, id, op, arithmetic);
            return Some(());
        }
        _ => return None,
    };
    plain(host, id, code, op.arity(), None);
    Some(())
}

fn float(host: &mut Registers, id: Id, op: Op, arithmetic: Arithmetic) {
    let (codes, predicate) = match arithmetic {
        Arithmetic::Add => (
            [VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256],
            None,
        ),
        Arithmetic::Subtract => (
            [VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256],
            None,
        ),
        Arithmetic::Multiply => (
            [VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256],
            None,
        ),
        Arithmetic::Divide => (
            [VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256],
            None,
        ),
        Arithmetic::Root => ([VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256], None),
        Arithmetic::MultiplyAdd {
            negates_product: false,
        } => (
            [
                VEX_Vfmadd231ps_ymm_ymm_ymmm256,
                VEX_Vfmadd231pd_ymm_ymm_ymmm256,
            ],
            None,
        ),
        Arithmetic::MultiplyAdd {
            negates_product: true,
        } => (
            [
                VEX_Vfnmadd231ps_ymm_ymm_ymmm256,
                VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
            ],
            None,
        ),
        Arithmetic::Compare(predicate) => (
            [
                VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
                VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
            ],
            Some(predicate),
        ),
    };
    let code = codes[usize::from(matches!(op, Op::Double(_)))];
    if op.arity() == 3 {
        let (a, b) = (host.register(0), host.operand(1));
        return emit!(host.code, code, host.result_over(id, 2), a, b);
    }
    let predicate = predicate.map(|predicate| match predicate {
        Predicate::Equal => 0,
        Predicate::Less => 1,
        Predicate::AtMost => 2,
        Predicate::Unordered => 3,
    });
    plain(host, id, code, op.arity(), predicate);
}
