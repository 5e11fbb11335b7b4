//! Whatever a kernel's bits are, it ends or is stopped, and touches only the device's memory.

use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;
use wavelift_arch::{Target, WaveSize};
use wavelift_emu::{Engine, FaultKind, Kernel};
use wavelift_isa::{KernelDescriptor, decode, opcodes};

use crate::device::{CODE, Device, assemble, kernel, launch};

/// Registers start near the device's memory, so that accesses land in it and just past its ends.
fn prologue(target: Target) -> Vec<u8> {
    let scalars =
        (1..16).map(|pair| format!("s_mov_b64 s[{}:{}], s[0:1];", 2 * pair, 2 * pair + 1));
    let vectors = (1..16).map(|index| match index % 4 {
        0 => format!("v_mul_u32_u24 v{index}, {}, v0;", index + 1),
        2 => format!("v_lshl_add_u32 v{index}, v0, {}, s0;", index / 4),
        _ => format!("v_mov_b32 v{index}, {};", index / 12),
    });
    assemble(target, &scalars.chain(vectors).collect::<String>())
}

#[test]
fn random_instructions_stay_inside_the_device() {
    let count = 10 * crate::random_kernels();
    let (mut ended, mut bad_accesses) = (0, 0);
    for target in Target::ALL {
        let mut rng = Rng::with_seed(target as u64);
        let wave_size = if target.is_cdna() {
            WaveSize::Wave64
        } else {
            WaveSize::Wave32
        };
        let (prologue, end) = (prologue(target), assemble(target, "s_endpgm"));
        for _ in 0..count {
            let mut code = prologue.clone();
            for _ in 0..rng.u8(1..6) {
                let sample = opcodes(target)[rng.usize(..opcodes(target).len())].sample;
                let bits = (0..rng.u8(..6)).fold(sample, |bits, _| bits ^ 1 << rng.u32(..64));
                let bytes = if rng.u8(..16) == 0 {
                    rng.u128(..)
                } else {
                    bits
                }
                .to_le_bytes();
                code.extend(
                    &bytes[..decode(target, wave_size, &bytes)
                        .map_or(8, |valid| valid.size.into())
                        .min(16)],
                );
            }
            code.extend(&end);
            let device = Device::new(&code, 0..64);
            device.polls_before_stop.store(4, SeqCst);
            let descriptor = KernelDescriptor {
                vgprs: 128,
                accum_offset: 64,
                wave_size,
                ..kernel().descriptor
            };
            let kernel = Kernel::new(target, descriptor, CODE).with_engine(Engine::EagerCompiler);
            match kernel
                .run(&launch(250, 1), &device)
                .map_err(|fault| fault.kind)
            {
                Ok(_) => ended += 1,
                Err(FaultKind::Memory { .. }) => bad_accesses += 1,
                Err(_) => {}
            }
            assert!(device.surroundings_are_intact(), "{target}: {code:02x?}");
        }
    }
    assert!(ended > count && bad_accesses > 0, "{ended}, {bad_accesses}");
}
