//! Runs AMD GPU machine code on the host.
//!
//! Code is translated when it is first reached. [`lower`] turns each instruction into a few
//! *steps*, closures with their registers already resolved. The meaning of an arithmetic
//! instruction is one lane function in a table under [`vector`] or [`scalar`]; [`lanewise`] compiles
//! it for each kind of host CPU, and modifiers are steps of their own before and after it.
//! [`jit`] compiles hot paths from the same lane functions, and [`schedule`] gives waves and
//! workgroups their turns.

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
