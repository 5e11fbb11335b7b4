//! How a kernel computes: a complete [`Algorithm`], and the [`Choices`] that lead to one.

use std::fmt;

use serde::{Deserialize, Serialize};

named! {
    /// The hardware that multiplies.
    Unit {
        /// CDNA's matrix instructions.
        Mfma = "mfma", "XDL";
        /// RDNA's matrix instructions.
        Wmma = "wmma", "WMMA";
        /// Fused multiply-adds and dot products.
        Vector = "vector", "DL";
    }
}

named! {
    /// How loading overlaps multiplying.
    Pipeline {
        /// One tile is on its way into registers.
        V1 = "v1", "v1";
        /// `prefetch` tiles are.
        V2 = "v2", "v2";
        /// A whole tile is read from LDS first, and the next is stored during its multiplication.
        V3 = "v3", "v3";
        /// Two LDS buffers, and one barrier for each tile.
        V4 = "v4", "v4";
        /// As v3, with two tiles on their way.
        V5 = "v5", "v5";
    }
}

named! {
    /// What hides the latency of memory.
    Scheduler {
        /// A wave's own instructions, as the compiler orders them.
        Intrawave = "intrawave", "Intrawave";
        /// Other waves: the one that multiplies has priority.
        Interwave = "interwave", "Interwave";
    }
}

named! {
    /// A promise about a convolution's filter. The launcher refuses problems that break it.
    Specialization {
        /// Any filter.
        Default = "default", "Default";
        /// Size 1 and no padding, so no test of the window.
        Filter1x1Pad0 = "1x1", "Filter1x1Pad0";
        /// Also stride 1, so the image is one axis.
        Filter1x1Stride1Pad0 = "1x1-stride-1", "Filter1x1Stride1Pad0";
        /// Size 3 and one channel.
        Filter3x3 = "3x3", "Filter3x3";
        /// An odd number of channels is allowed, as it always is.
        OddC = "odd-c", "OddC";
    }
}

named! {
    /// How a tile in LDS avoids bank conflicts.
    LdsLayout {
        /// Rows trade places.
        Xor = "xor", "XOR";
        /// Only by `lds_padding`.
        Plain = "plain", "PLAIN";
    }
}

/// Declares a set of parameters twice: complete, and with each one optional.
macro_rules! parameters {
    ($(#[$doc:meta])* $complete:ident, $partial:ident {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    } $($(#[$part_doc:meta])* $part:ident: $part_complete:ident, $part_partial:ident;)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct $complete {
            $($(#[$field_doc])* pub $field: $type,)*
            $($(#[$part_doc])* pub $part: $part_complete,)*
        }

        #[doc = concat!("Some of [`", stringify!($complete), "`]'s parameters. The builder picks the rest.")]
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $partial {
            $($(#[$field_doc])* pub $field: Option<$type>,)*
            $($(#[$part_doc])* pub $part: $part_partial,)*
        }

        impl From<$complete> for $partial {
            fn from(complete: $complete) -> Self {
                Self {
                    $($field: Some(complete.$field),)*
                    $($part: complete.$part.into(),)*
                }
            }
        }
    };
}

parameters! {
    /// How a kernel computes.
    Algorithm, Choices {
        /// The hardware that multiplies.
        unit: Unit,
        /// Threads in a workgroup.
        block: u32,
        /// The m and n of a workgroup's part of the result, and the k of one step.
        tile: [u32; 3],
        /// The m and n of what a wave multiplies at once.
        instruction: [u32; 2],
        /// The instruction's depth.
        instruction_k: u32,
        /// How many of the instruction's blocks a wave holds, along m and n.
        repeats: [u32; 2],
        /// How loading overlaps multiplying.
        pipeline: Pipeline,
        /// The tiles in flight in pipeline v2.
        prefetch: u32,
        /// What hides the latency of memory.
        scheduler: Scheduler,
        /// A promise about the filter.
        specialization: Specialization,
    }
    /// From the first operand to LDS.
    a: Transfer, TransferChoices;
    /// From the second operand to LDS.
    b: Transfer, TransferChoices;
    /// From sums to the result.
    output: Output, OutputChoices;
}

parameters! {
    /// How threads move a tile, whose dimensions are (k / k1, rows, k1), to LDS.
    Transfer, TransferChoices {
        /// How many values of k are contiguous in LDS.
        k1: u32,
        /// Threads along each dimension.
        cluster: [u32; 3],
        /// The dimensions as thread numbers run through them, slowest first.
        cluster_order: [u32; 3],
        /// The dimensions as a thread's loads run through them, slowest first.
        access_order: [u32; 3],
        /// The dimension along which a load is a vector.
        vector_dim: u32,
        /// Elements in one load.
        global_width: u32,
        /// Elements in one write to LDS.
        lds_width: u32,
        /// Unused rows after the tile's.
        lds_padding: u32,
        /// The arrangement in LDS.
        lds_layout: LdsLayout,
    }
}

parameters! {
    /// How sums pass through LDS to the result.
    Output, OutputChoices {
        /// Repeats along m and n that pass at once.
        shuffle: [u32; 2],
        /// Threads along m and n.
        cluster: [u32; 2],
        /// Elements in one store.
        width: u32,
    }
}

impl Algorithm {
    /// The transfers of A and B, each with its name and its tile's rows.
    pub(crate) fn operands(&self) -> [(&'static str, &Transfer, u32); 2] {
        [("a", &self.a, self.tile[0]), ("b", &self.b, self.tile[1])]
    }

    /// Waves along m and n.
    pub fn waves(&self) -> [u32; 2] {
        [0, 1].map(|d| self.tile[d] / (self.instruction[d] * self.repeats[d]).max(1))
    }

    /// The rows and columns that pass through LDS at once.
    pub(crate) fn shuffle_tile(&self) -> [u32; 2] {
        [0, 1].map(|d| self.tile[d] / self.repeats[d] * self.output.shuffle[d])
    }

    /// Tiles on their way into registers.
    pub(crate) fn stages(&self) -> u32 {
        match self.pipeline {
            Pipeline::V1 | Pipeline::V3 | Pipeline::V4 => 1,
            Pipeline::V2 => self.prefetch,
            Pipeline::V5 => 2,
        }
    }

    pub(crate) fn reads_ahead(&self) -> bool {
        matches!(self.pipeline, Pipeline::V3 | Pipeline::V5)
    }

    pub(crate) fn lds_buffers(&self) -> u32 {
        if self.pipeline == Pipeline::V4 { 2 } else { 1 }
    }
}

/// One line.
impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([m, n, k], [size_m, size_n]) = (self.tile, self.instruction);
        write!(f, "block {}, tile {m}x{n}x{k}, ", self.block)?;
        write!(
            f,
            "{} {size_m}x{size_n}x{}, ",
            self.unit, self.instruction_k
        )?;
        write!(f, "{} {}", self.pipeline, self.scheduler)
    }
}
