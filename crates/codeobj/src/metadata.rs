//! What the compiler says about each kernel, in the `AMDGPU` note.

use serde::Deserialize;

use crate::{Error, Result};

/// The whole note of one code object.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Metadata {
    /// A triple and a target id.
    #[serde(rename = "amdhsa.target", default)]
    pub target: String,
    #[serde(rename = "amdhsa.kernels", default)]
    pub kernels: Vec<KernelMetadata>,
    /// For buffered `printf`: `0:0:HASH,FORMAT`.
    #[serde(rename = "amdhsa.printf", default)]
    pub printf_formats: Vec<String>,
}

/// One kernel's arguments, and the resources that it needs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct KernelMetadata {
    /// Mangled.
    #[serde(rename = ".name")]
    pub name: String,
    /// The symbol of the kernel descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    /// `init` and `fini` mark constructors and destructors of device variables.
    #[serde(rename = ".kind", default)]
    pub kind: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    /// Per lane.
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub uses_dynamic_stack: bool,
    #[serde(rename = ".wavefront_size")]
    pub wave_lanes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    /// Not 0 if the code assumes that no workgroup is partial.
    #[serde(rename = ".uniform_work_group_size", default)]
    pub uniform_workgroups: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    /// Accumulation registers included.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".agpr_count", default)]
    pub agprs: u32,
    #[serde(rename = ".sgpr_spill_count", default)]
    pub spilled_sgprs: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    pub spilled_vgprs: u32,
}

/// A place in a kernel's argument block, for the program or the runtime to fill.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl Argument {
    /// Whether the runtime supplies it, not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

impl Metadata {
    pub(crate) fn parse(note: &[u8]) -> Result<Self> {
        const MAX_KERNARG_BYTES: u64 = 1 << 20;
        let mut reader = rmp_serde::Deserializer::from_read_ref(note);
        reader.set_max_depth(32);
        let metadata = Self::deserialize(&mut reader)
            .map_err(|error| Error::Malformed(format!("the metadata note is damaged ({error})")))?;
        for kernel in &metadata.kernels {
            let end = |argument: &Argument| u64::from(argument.offset) + u64::from(argument.size);
            let ends = kernel.arguments.iter().map(end);
            let bytes = ends.fold(kernel.kernarg_bytes.into(), u64::max);
            if bytes > MAX_KERNARG_BYTES {
                return Err(Error::TooLarge {
                    what: "a kernel's argument list",
                    bytes,
                    limit: MAX_KERNARG_BYTES,
                });
            }
        }
        Ok(metadata)
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.kernels.extend(other.kernels);
        self.printf_formats.extend(other.printf_formats);
    }
}
