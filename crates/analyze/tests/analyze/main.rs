//! The analyser on code that LLVM's own tools make.

mod assembled;
mod compiled;
mod damage;
mod occupancy;
mod support;
