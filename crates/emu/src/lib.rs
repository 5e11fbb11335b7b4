//! Runs AMD GPU machine code on the host.
//!
//! Code is translated when it is first reached. [`lower`] turns each instruction into a few
//! *steps*, closures with their registers already resolved. The meaning of an arithmetic
//! instruction is one lane function in a table under [`vector`] or [`scalar`]; [`lanewise`] compiles
//! it for each kind of host CPU, and modifiers are steps of their own before and after it.
//! [`jit`] compiles hot paths from the same lane functions, and [`schedule`] gives waves and
//! workgroups their turns.
//!
//! An embedder gives the device its memory through [`Host`], and runs a [`Kernel`] in it.
//!
//! ```
//! use std::sync::Arc;
//! use wavelift_arch::Target;
//! use wavelift_emu::{Host, Kernel, Launch, Region};
//! use wavelift_isa::KernelDescriptor;
//!
//! const ENTRY: u64 = 0x1000;
//! const S_ENDPGM: u64 = 0xbf81_0000;
//!
//! struct Code(Arc<[u64; 4]>);
//!
//! impl Host for Code {
//!     fn region(&self, address: u64) -> Option<Region> {
//!         let bytes = self.0.as_ptr().cast_mut().cast();
//!         // SAFETY: the region is read-only, and keeps its bytes alive.
//!         let region = unsafe { Region::new(ENTRY, 32, bytes, false, self.0.clone()) };
//!         (ENTRY..ENTRY + 32).contains(&address).then_some(region)
//!     }
//! }
//!
//! let descriptor = KernelDescriptor::parse(Target::Gfx942, &[0; KernelDescriptor::SIZE]);
//! let launch = Launch {
//!     grid: [256, 1, 1],
//!     workgroup: [64, 1, 1],
//!     kernarg: 0,
//!     dispatch_packet: 0,
//!     queue: 0,
//!     dispatch_id: 0,
//!     dynamic_lds_bytes: 0,
//!     dynamic_stack_bytes: 0,
//!     resident_workgroups: 1,
//!     threads: 1,
//! };
//! let ran = Kernel::new(Target::Gfx942, descriptor, ENTRY).run(&launch, &Code(Arc::new([S_ENDPGM; 4])));
//! assert_eq!(ran.map(|statistics| statistics.wave_instructions), Ok(4));
//! ```

#![allow(rustdoc::private_intra_doc_links)]

#[macro_use]
mod operation;

mod clock;
mod code;
mod cpu;
mod engine;
#[cfg(test)]
mod engine_tests;
mod fault;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
mod form;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_imports))]
mod formula;
mod host;
#[cfg(target_arch = "x86_64")]
mod jit;
mod lanewise;
mod launch;
mod lower;
mod matrix;
mod memory;
mod mode;
mod number;
mod observer;
mod program;
mod scalar;
mod schedule;
mod start;
mod step;
mod support;
mod vector;
mod wave;

pub use cpu::Cpu;
pub use engine::Engine;
pub use fault::{Access, Fault, FaultKind, Space};
pub use host::{Host, Region};
pub use launch::{Kernel, Launch, Statistics};
pub use memory::expect_other_processes;
pub use observer::{
    Instrument, Interest, MemoryAccess, Observer, Probe, Site, Watch, WaveView, WorkgroupView,
    source_lane,
};
pub use support::{Support, support};
pub use wavelift_isa::lanes::{dpp_source_lane, swizzle_source};
