//! The emulator, through its public interface, on code that `llvm-mc` assembles.

mod device;
mod engines;
mod launch;
mod random_program;
