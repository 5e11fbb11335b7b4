//! Decodes AMD GPU machine code into one form that is the same for every target, and prints it
//! in LLVM's syntax.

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
