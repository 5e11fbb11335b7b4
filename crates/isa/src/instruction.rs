//! A decoded instruction, free of the encoding that it came from.

use std::fmt;

use wavelift_arch::Target;

use crate::Opcode;

/// One instruction. Operands that the encoding implies, such as `vcc`, are spelled out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// LLVM's name on this target, without `_e32`, `_e64`, `_dpp` or `_sdwa`.
    pub mnemonic: &'static str,
    /// In bytes, with any literal.
    pub size: u8,
    pub body: Body,
    pub origin: Origin,
}

/// The table entry that an instruction was decoded by, which printing needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    pub(crate) target: Target,
    pub(crate) opcode: &'static Opcode,
    /// The second half of a dual instruction, or the scale prefix of a matrix instruction.
    pub(crate) second: Option<&'static Opcode>,
}

impl Origin {
    pub fn opcode(self) -> &'static Opcode {
        self.opcode
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.target, self.opcode.encoding)
    }
}

/// An instruction's operands and modifiers, by the unit that runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Scalar(ScalarAlu),
    ScalarMemory(ScalarMemory),
    Vector(VectorAlu),
    /// Two operations that both read before either writes. Mnemonics keep their `v_dual_`.
    Dual(Box<[(&'static str, VectorAlu); 2]>),
    Lds(LdsAccess),
    Flat(FlatAccess),
    Buffer(BufferAccess),
    /// Image, export and interpolation instructions, whose operands are not decoded.
    Graphics,
}

/// Numbers of the named scalar registers, the same on every target.
pub mod sgpr {
    pub const FLAT_SCRATCH: u8 = 102;
    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
}

/// Accumulation register `a0` is vector register 256.
pub const FIRST_AGPR: u16 = 256;

/// Registers or a constant that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Sgpr {
        index: u8,
        dwords: u8,
    },
    Vgpr {
        index: u16,
        dwords: u8,
    },
    /// Reads as zero and discards writes.
    Null,
    /// An inline integer, -16 to 64.
    Integer(i8),
    Float(InlineFloat),
    Literal(u32),
    Special(Special),
}

/// An inline float. Its bits depend on the type of the operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineFloat {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}

/// A read-only source that is no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

/// SOP1, SOP2, SOPC, SOPK and SOPP.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScalarAlu {
    /// The destination field. `s_cmpk`, `s_addk` and `s_setreg` read it.
    pub dst: Option<Operand>,
    /// In assembly order, literals included: `s_fmaak_f32` has three, `s_setreg_imm32_b32` one.
    pub src: [Option<Operand>; 3],
    /// The 16-bit field of SOPK and SOPP.
    pub immediate: Option<u16>,
}

/// SMEM: one address for the whole wave, and scalar registers for the data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScalarMemory {
    pub data: Option<Operand>,
    /// An address, or a buffer descriptor.
    pub base: Option<Operand>,
    pub scalar_offset: Option<Operand>,
    pub offset: i32,
    /// Whether assembly shows the offset beside the register even when it is zero.
    pub shows_offset: bool,
    pub cache: CachePolicy,
}

/// VOP1, VOP2, VOPC, VOP3 and VOP3P, with SDWA and DPP.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VectorAlu {
    /// The result: vector registers, or a scalar register for `v_readlane` and its kin.
    pub dst: Option<Operand>,
    /// The lane mask written by a compare, a carry or `v_div_scale`. `v_cmpx` writes EXEC as well.
    pub mask_dst: Option<Operand>,
    /// In assembly order, with the lane mask of `v_cndmask` and carries and the literal of
    /// `v_fmamk`. Not the accumulator of `v_fmac`, nor the VCC of `v_div_fmas`.
    pub src: [Option<Operand>; 3],
    /// Bit `i` applies to source `i`; for packed operations, to its low half.
    pub neg: u8,
    pub abs: u8,
    pub neg_hi: u8,
    /// Bit `i` picks the high half of source `i`, and bit 3 that of the result. A `.h` register
    /// sets its bit in every encoding.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub clamp: bool,
    /// 1 doubles the result, 2 quadruples it and 3 halves it.
    pub omod: u8,
    pub form: VectorForm,
}

impl VectorAlu {
    /// The truth table of `v_bitop3`, which is kept in the bits of `neg`, `abs` and `omod`.
    pub fn truth_table(&self) -> u8 {
        self.neg | self.abs << 3 | self.omod << 6
    }
}

/// The encoding of a vector instruction, with what only that encoding can say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VectorForm {
    #[default]
    Plain,
    Sdwa(Sdwa),
    Dpp16(Dpp16),
    /// Eight 3-bit lane selectors, lane 0 lowest.
    Dpp8 {
        selectors: u32,
        fetch_inactive: bool,
    },
    Mfma(Mfma),
}

/// Sub-dword addressing: which bytes of each register take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub src: [Select; 2],
    pub sign_extend: [bool; 2],
    pub dst: Select,
    pub unused: UnusedBits,
}

/// A part of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Select {
    Byte(u8),
    Word(u8),
    Dword,
}

/// What SDWA puts in the bits of the destination that it does not select.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnusedBits {
    Pad,
    SignExtend,
    Preserve,
}

/// The first source comes from another lane; see [`crate::lanes::dpp_source_lane`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp16 {
    /// The 9-bit control code. The decoder refuses one that the target lacks.
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

/// The modifiers of a matrix multiplication on CDNA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mfma {
    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
    /// The block scales of A and B in `v_mfma_scale`; `op_sel` and `op_sel_hi` pick their bytes.
    pub scales: Option<[Operand; 2]>,
}

/// DS: an access to LDS, or a use of its crossbar.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LdsAccess {
    pub dst: Option<Operand>,
    /// For `ds_swizzle_b32`, the value to move.
    pub address: Option<Operand>,
    pub data: [Option<Operand>; 2],
    /// Two-address forms use the low byte for the first address and the high byte for the second.
    pub offset: u16,
    pub gds: bool,
}

/// `flat_`, `global_` and `scratch_` instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlatAccess {
    /// An atomic has one only if it returns the old value.
    pub dst: Option<Operand>,
    pub address: Option<Operand>,
    pub scalar_address: Option<Operand>,
    pub data: Option<Operand>,
    pub offset: i32,
    /// The load goes to LDS, not to registers.
    pub to_lds: bool,
    pub cache: CachePolicy,
}

/// `buffer_` and `tbuffer_` instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BufferAccess {
    /// Loaded, stored, or for an atomic that returns, both.
    pub data: Option<Operand>,
    /// The index, then the offset, where `indexed` and `offset_in_vgpr` ask for them.
    pub address: Option<Operand>,
    pub descriptor: Option<Operand>,
    pub scalar_offset: Option<Operand>,
    pub offset: u32,
    pub indexed: bool,
    pub offset_in_vgpr: bool,
    pub to_lds: bool,
    /// A load writes one more register, which says whether it met an unmapped page.
    pub reports_failure: bool,
    /// The format field of `tbuffer_` instructions.
    pub format: Option<u8>,
    pub cache: CachePolicy,
}

/// The cache bits of a memory instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CachePolicy {
    /// `glc`, `sc0`, or bit 0 of `th`. On an atomic it asks for the old value.
    pub glc: bool,
    /// `slc`, `nt`, or bit 1 of `th`.
    pub slc: bool,
    /// `dlc`, `scc`, `sc1`, or bit 2 of `th`.
    pub dlc: bool,
    /// From gfx12: 0 for a compute unit, up to 3 for the system.
    pub scope: u8,
}

/// Why bytes are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{word:#010x} is no instruction of this target")]
    Invalid { word: u32 },
}
