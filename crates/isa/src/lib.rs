//! Decodes AMD GPU machine code into one form that is the same for every target, and prints it
//! in LLVM's syntax.
//!
//! ```
//! use wavelift_arch::{Target, WaveSize};
//!
//! let code = 0x7e00_0281_u32.to_le_bytes();
//! let instruction = wavelift_isa::decode(Target::Gfx942, WaveSize::Wave64, &code)?;
//! assert_eq!(instruction.to_string(), "v_mov_b32_e32 v0, 1");
//! # Ok::<(), wavelift_isa::DecodeError>(())
//! ```

mod decode;
mod descriptor;
mod instruction;
pub mod lanes;
pub mod layout;
mod print;
mod table;
mod wait;

pub use decode::decode;
pub use descriptor::*;
pub use instruction::*;
pub use table::{Class, Opcode, Slot, opcodes};
pub use wait::WaitCounts;
