//! Compiles each instruction that has a formula, and compares every register with the interpreter's.

use std::sync::atomic::AtomicU64;

use fastrand::Rng;
use wavelift_arch::{Target, WaveSize};
use wavelift_isa::{decode, opcodes, sgpr};

use super::Compiler;
use crate::code::{Code, StepSite};
use crate::engine_tests::{NoMemory, random_dword, random_wave, same_registers};
use crate::form::Form;
use crate::lower::{Lowering, Setting};
use crate::mode::Mode;
use crate::program::Position;
use crate::step::{Context, Flow};
use crate::wave::{Row, row};
use crate::{Cpu, Engine};

/// The instruction, and then a step for which every register is live.
fn code_of(bits: u128, setting: Setting, mode: Mode) -> Option<(String, Code)> {
    let instruction = decode(setting.target, setting.wave_size, &bits.to_le_bytes()).ok()?;
    let mut lowering = Lowering::new(setting, mode, 0, 0);
    lowering.instruction(&instruction).ok()?;
    lowering.describe_the_rest(&Form::of_operands(&instruction, &lowering));
    lowering.push(|_, _| Flow::End);
    let forms = lowering.finish();
    let has_formula = |form: &Form| match form {
        Form::Lanewise(lanewise) => lanewise.0.recipe.is_some() || lanewise.0.usual_case.is_some(),
        Form::Scalar(scalar) => scalar.recipe.is_some(),
        _ => false,
    };
    forms.iter().any(has_formula).then_some(())?;
    let last = forms.len() - 1;
    let site = |(index, form)| StepSite {
        pc: 0,
        retired: 1,
        begins_instruction: index == 0 || index == last,
        form,
    };
    let sites = forms.into_iter().enumerate().map(site).collect();
    Some((
        instruction.to_string(),
        Code {
            steps: lowering.steps,
            sites,
            exits: Vec::new(),
        },
    ))
}

fn formulas_agree(target: Target, wave_size: WaveSize) {
    let mut rng = Rng::with_seed(target as u64);
    let setting = Setting {
        vgprs: 8,
        ..Setting::with_every_register(target, wave_size, Cpu::preferred())
    };
    let arrivals = AtomicU64::new(0);
    let mut context = Context::new(&NoMemory, &[], &arrivals);
    let mut compared = 0;
    for (opcode, flips) in opcodes(target)
        .iter()
        .flat_map(|opcode| [(opcode, 0), (opcode, 3)])
    {
        let bits = (0..flips).fold(opcode.sample, |bits, _| bits ^ 1 << rng.u32(..64));
        let mode = Mode {
            register: if flips == 0 {
                0x3f0
            } else {
                rng.u32(..) & 0x3f0
            },
            ..Mode::default()
        };
        let (Some((text, code)), Some(mut compiler)) = (
            code_of(bits, setting, mode),
            Compiler::new(Engine::EagerCompiler, setting),
        ) else {
            continue;
        };
        compiler.extend(&code);
        // The first run is sampled, the second compiles, and the fifth finds EXEC changed.
        for run in 0..8 {
            let mut wave = random_wave(&mut rng, setting);
            wave.set_pair(sgpr::EXEC, if run < 4 { u64::MAX } else { rng.u64(..) });
            for row in wave.rows[row::FIRST_VGPR.into()..]
                .iter_mut()
                .filter(|_| run < 4 && opcode.sample % 2 == flips % 2)
            {
                let base = random_dword(&mut rng) & !0x200;
                *row = Row::from_fn(|lane| base + lane as u32);
            }
            let mut expected = wave.clone();
            let flow = code.run(0, &mut expected, &mut context).1;
            let mut position = Position {
                step: 0,
                branches_left: 1,
                is_waiting: false,
            };
            assert_eq!(
                compiler
                    .run(&code, &mut wave, &mut position, &mut context, &mut 0)
                    .1,
                flow
            );
            assert!(
                flow == Flow::Fault || same_registers(&expected, &wave),
                "{target}, run {run}: {text}"
            );
        }
        compared += usize::from(!compiler.compiled.is_empty());
    }
    assert!(
        compared > 300 || Cpu::preferred() == Cpu::BASELINE,
        "{compared}"
    );
}

#[test]
fn formulas_agree_on_cdna() {
    formulas_agree(Target::Gfx942, WaveSize::Wave64);
}

#[test]
fn formulas_agree_on_rdna() {
    formulas_agree(Target::Gfx1201, WaveSize::Wave32);
}
