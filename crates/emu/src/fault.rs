//! Why a kernel stopped before its end.

use std::fmt;

use wavelift_isa::DecodeError;

/// The first thing that went wrong in a launch, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} (workgroup {workgroup:?}, wave {wave})")]
pub struct Fault {
    pub kind: FaultKind,
    /// The device address of the instruction.
    pub pc: u64,
    pub workgroup: [u32; 3],
    pub wave: u32,
}

/// Why a launch stopped before its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("invalid {access} of {bytes} bytes at {space} address {address:#x} by lane {lane}")]
    Memory {
        space: Space,
        access: Access,
        address: u64,
        bytes: u32,
        lane: u32,
    },
    #[error("misaligned atomic of {bytes} bytes at address {address:#x} by lane {lane}")]
    MisalignedAtomic { address: u64, bytes: u32, lane: u32 },
    #[error("jump to {address:#x}, where no code is loaded")]
    WildJump { address: u64 },
    /// `s_trap`, which is how `abort()` and a failed `assert` end.
    #[error("trap {code}")]
    Trap { code: u16 },
    #[error("unknown instruction: {0}")]
    Undecodable(DecodeError),
    #[error("unsupported instruction {mnemonic}: {reason}")]
    Unsupported {
        mnemonic: &'static str,
        reason: &'static str,
    },
    /// [`crate::Host::should_stop`] asked for it.
    #[error("stopped with {finished} of {total} workgroups finished")]
    Stopped { finished: u64, total: u64 },
    #[error("invalid launch: {0}")]
    InvalidLaunch(&'static str),
}

/// The memory that an address is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    Scratch,
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Lds => "LDS",
            Self::Scratch => "scratch",
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        })
    }
}
