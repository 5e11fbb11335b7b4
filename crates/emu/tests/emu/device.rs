//! A device with assembled code and a little memory.

#![allow(unsafe_code)]

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use wavelift_arch::{Target, WaveSize};
use wavelift_emu::{Fault, Host, Kernel, Launch, Region};
use wavelift_isa::{KernelDescriptor, UserSgpr};
use wavelift_toolchain::{Toolchain, output_of};

pub const CODE: u64 = 0x1000;
/// Straddles a multiple of 4 GiB. Kernels find it in `s[0:1]`.
pub const DATA: u64 = (1 << 32) - 128;

pub struct Device {
    code: Arc<Vec<AtomicU32>>,
    data: Arc<Vec<AtomicU32>>,
    pub polls_before_stop: AtomicU64,
}

/// Dwords of the host's on each side of the device's.
const MARGIN: usize = 256;
const UNTOUCHED: u32 = 0x5a5a_a5a5;

fn inside(words: &[AtomicU32]) -> &[AtomicU32] {
    &words[MARGIN..words.len() - MARGIN]
}

fn surrounded(words: impl IntoIterator<Item = u32>) -> Arc<Vec<AtomicU32>> {
    let margin = || std::iter::repeat_n(UNTOUCHED, MARGIN);
    Arc::new(
        margin()
            .chain(words)
            .chain(margin())
            .map(AtomicU32::new)
            .collect(),
    )
}

impl Host for Device {
    fn region(&self, address: u64) -> Option<Region> {
        let (start, owner) = if address < DATA {
            (CODE, &self.code)
        } else {
            (DATA, &self.data)
        };
        let (host, bytes) = (
            inside(owner).as_ptr().cast_mut().cast(),
            size_of_val(inside(owner)) as u64,
        );
        let writable = start == DATA;
        // SAFETY: the region owns the atomics, which any thread may change.
        (start..start + bytes)
            .contains(&address)
            .then(|| unsafe { Region::new(start, bytes, host, writable, owner.clone()) })
    }

    fn should_stop(&self) -> bool {
        self.polls_before_stop.fetch_sub(1, SeqCst) == 0
    }
}

impl Device {
    /// Assembles gfx942 instructions that are separated by semicolons.
    pub fn with(program: &str) -> Self {
        let bytes = assemble(Target::Gfx942, program);
        Self::new(&bytes, 0..64)
    }

    pub fn new(bytes: &[u8], data: impl IntoIterator<Item = u32>) -> Self {
        let code = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word));
        Self {
            code: surrounded(code),
            data: surrounded(data),
            polls_before_stop: AtomicU64::new(100_000),
        }
    }

    pub fn surroundings_are_intact(&self) -> bool {
        let margins = [&self.code, &self.data]
            .map(|words| [&words[..MARGIN], &words[words.len() - MARGIN..]]);
        margins
            .as_flattened()
            .iter()
            .flat_map(|margin| *margin)
            .all(|word| word.load(SeqCst) == UNTOUCHED)
    }

    pub fn word(&self, index: usize) -> &AtomicU32 {
        &inside(&self.data)[index]
    }

    pub fn fault(&self) -> Fault {
        kernel().run(&launch(64, 1), self).unwrap_err()
    }

    pub fn data(&self) -> Vec<u32> {
        inside(&self.data)
            .iter()
            .map(|word| word.load(SeqCst))
            .collect()
    }
}

/// Instructions are separated by semicolons.
pub fn assemble(target: Target, program: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let [source, object, text] = ["source", "object", "text"].map(|name| folder.path().join(name));
    std::fs::write(&source, program.replace(';', "\n")).unwrap();
    let tool = |name| Command::new(Toolchain::get().unwrap().tool(name).unwrap());
    let options = [
        "-triple=amdgcn-amd-amdhsa",
        &format!("-mcpu={target}"),
        "-filetype=obj",
        "-o",
    ];
    output_of(tool("llvm-mc").args(options).args([&object, &source])).unwrap();
    output_of(
        tool("llvm-objcopy")
            .args(["-Obinary", "-j.text"])
            .args([&object, &text]),
    )
    .unwrap();
    std::fs::read(text).unwrap()
}

pub fn kernel() -> Kernel {
    let descriptor = KernelDescriptor {
        lds_bytes: 512,
        scratch_bytes: 16,
        wave_size: WaveSize::Wave64,
        user_sgprs: vec![UserSgpr::Kernarg],
        user_sgpr_count: 2,
        ..KernelDescriptor::parse(Target::Gfx942, &[0; _])
    };
    Kernel::new(Target::Gfx942, descriptor, CODE)
}

pub fn launch(items: u32, threads: usize) -> Launch {
    Launch {
        grid: [items, 1, 1],
        workgroup: [64, 1, 1],
        kernarg: DATA,
        dispatch_packet: 0,
        queue: 0,
        dispatch_id: 0,
        dynamic_lds_bytes: 0,
        dynamic_stack_bytes: 0,
        resident_workgroups: 8,
        threads,
    }
}
