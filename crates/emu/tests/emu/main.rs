//! The emulator, through its public interface, on code that `llvm-mc` assembles.

mod device;
mod engines;
mod launch;
mod random_program;
mod random_words;

/// `WAVELIFT_RANDOM_KERNELS` asks for a longer search.
fn random_kernels() -> u64 {
    std::env::var("WAVELIFT_RANDOM_KERNELS").map_or(12, |count| count.parse().unwrap())
}
