//! Runs every opcode, with random bits flipped, on each level of host vector code. None may panic,
//! and all must leave the registers that the lane-by-lane reference leaves.

use std::sync::atomic::AtomicU64;

use fastrand::Rng;
use wavelift_arch::{Target, WaveSize};
use wavelift_isa::{Body, Instruction, Operand, decode, opcodes, sgpr};

use crate::lower::{Lowering, Setting};
use crate::mode::Mode;
use crate::step::{Context, Flow};
use crate::vector::idioms;
use crate::wave::{Row, Wave, row, slot};
use crate::{Cpu, Host, Region, Support, support};

pub struct NoMemory;

impl Host for NoMemory {
    fn region(&self, _: u64) -> Option<Region> {
        None
    }
}

/// Which of two NaNs an operation passes on is up to the host compiler, so no half, single or double
/// made of these is one.
pub fn random_dword(rng: &mut Rng) -> u32 {
    (rng.u32(..) >> (8 * rng.u32(..6).saturating_sub(2))) & !(1 << 26 | 1 << 10)
}

pub fn random_wave(rng: &mut Rng, setting: Setting) -> Wave {
    let mut wave = Wave::new();
    wave.configure(setting.wave_size, setting.vgprs, 1024);
    wave.scalars[..slot::ZERO.into()].fill_with(|| random_dword(rng));
    wave.rows[row::FIRST_VGPR.into()..].fill_with(|| Row::from_fn(|_| random_dword(rng)));
    wave
}

fn run(
    instruction: &Instruction,
    setting: Setting,
    mode: Mode,
    wave: Wave,
) -> Option<(Flow, Wave)> {
    let mut lowering = Lowering::new(setting, mode, 0, 0);
    lowering.instruction(instruction).ok()?;
    Some(run_steps(&lowering, wave))
}

fn run_steps(lowering: &Lowering, mut wave: Wave) -> (Flow, Wave) {
    let arrivals = AtomicU64::new(0);
    let mut context = Context::new(&NoMemory, &[], &arrivals);
    context.group.lds.resize(4096);
    let mut flows = lowering
        .steps
        .iter()
        .map(|step| step(&mut wave, &mut context));
    let flow = flows.find(|&flow| flow != Flow::Next).unwrap_or(Flow::Next);
    (flow, wave)
}

pub fn same_registers(a: &Wave, b: &Wave) -> bool {
    let (scalars, lanes) = (..usize::from(slot::SINK), ..a.lane_count());
    let mut rows = a.rows.iter().zip(&b.rows).skip(row::FIRST_VGPR.into());
    a.scalars[scalars] == b.scalars[scalars] && rows.all(|(a, b)| a[lanes] == b[lanes])
}

fn levels_agree(target: Target, wave_size: WaveSize) {
    let mut rng = Rng::with_seed(target as u64);
    let setting = Setting::with_every_register(target, wave_size, Cpu::BASELINE);
    let mut wave = random_wave(&mut rng, setting);
    let mut compared = 0;
    for opcode in opcodes(target) {
        for flips in [0, 3, 6] {
            let code = (0..flips).fold(opcode.sample, |code, _| code ^ 1 << rng.u32(..64));
            let Ok(instruction) = decode(target, wave_size, &code.to_le_bytes()) else {
                continue;
            };
            let mode = Mode {
                register: if flips == 6 {
                    rng.u32(..) & !0xf
                } else {
                    0x3f0
                },
                ..Mode::default()
            };
            wave.set_pair(sgpr::EXEC, if flips == 0 { u64::MAX } else { rng.u64(..) });
            let Some((flow, expected)) = run(&instruction, setting, mode, wave.clone()) else {
                continue;
            };
            let reads_clock = matches!(support(target, wave_size, &instruction), Support::Inexact(why) if why.contains("clock"));
            for &cpu in Cpu::available().iter().skip(1).filter(|_| !reads_clock) {
                let actual = run(&instruction, Setting { cpu, ..setting }, mode, wave.clone());
                let agrees = actual.is_some_and(|(other, actual)| {
                    other == flow && same_registers(&expected, &actual)
                });
                assert!(agrees, "{target} on {}: {instruction}", cpu.name());
            }
            compared += 1;
        }
    }
    assert!(compared > opcodes(target).len());
}

#[test]
fn levels_agree_on_cdna() {
    levels_agree(Target::Gfx90a, WaveSize::Wave64);
    levels_agree(Target::Gfx950, WaveSize::Wave64);
}

#[test]
fn levels_agree_on_rdna() {
    levels_agree(Target::Gfx1030, WaveSize::Wave32);
    levels_agree(Target::Gfx1100, WaveSize::Wave64);
    levels_agree(Target::Gfx1201, WaveSize::Wave32);
}

/// Operands come from a few registers, so that they overlap in every way.
#[test]
fn idioms_leave_what_their_instructions_leave() {
    let mut rng = Rng::with_seed(1);
    let (target, wave_size) = (Target::Gfx942, WaveSize::Wave64);
    let setting = Setting::with_every_register(target, wave_size, Cpu::preferred());
    let mut wave = random_wave(&mut rng, setting);
    let named = |name: &str| {
        let opcode = opcodes(target)
            .iter()
            .find(|opcode| opcode.mnemonic() == name)
            .unwrap();
        decode(target, wave_size, &opcode.sample_code()).unwrap()
    };
    let pairs = [
        ["v_add_co_u32", "v_addc_co_u32"],
        ["v_ashrrev_i32", "v_lshlrev_b64"],
        ["v_ashrrev_i32", "v_lshl_add_u64"],
    ];
    for names in pairs {
        let (mut pair, mut found) = (names.map(named), 0);
        while found < 100 {
            for instruction in &mut pair {
                let vgpr = |rng: &mut Rng| Operand::Vgpr {
                    index: rng.u16(..3),
                    dwords: 1,
                };
                let pick = |rng: &mut Rng| match rng.u8(..7) {
                    0 | 1 => Operand::Sgpr {
                        index: 2 * rng.u8(..2),
                        dwords: 2,
                    },
                    2 => Operand::Integer(31),
                    3 => Operand::Integer(rng.i8(2..4)),
                    _ => vgpr(rng),
                };
                let Body::Vector(alu) = &mut instruction.body else {
                    panic!("{instruction}")
                };
                alu.dst = Some(vgpr(&mut rng));
                alu.mask_dst = Some(if rng.bool() {
                    Operand::Null
                } else {
                    Operand::Sgpr {
                        index: 0,
                        dwords: 2,
                    }
                });
                alu.src = alu.src.map(|source| source.map(|_| pick(&mut rng)));
            }
            let mut lowering = Lowering::new(setting, Mode::default(), 0, 0);
            if idioms::lower(&mut lowering, &pair[0], &pair[1]) != Some(Ok(())) {
                continue;
            }
            found += 1;
            wave.set_pair(sgpr::EXEC, rng.u64(..));
            let apart = pair.iter().fold(wave.clone(), |wave, one| {
                run(one, setting, Mode::default(), wave).unwrap().1
            });
            assert!(
                same_registers(&apart, &run_steps(&lowering, wave.clone()).1),
                "{pair:?}"
            );
        }
    }
}
