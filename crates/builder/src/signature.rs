//! What a kernel computes.

use std::fmt;

use serde::{Deserialize, Serialize};
use wavelift_diagnostic::Finding;

use crate::{DataType, codes};

named! {
    /// A matrix product, or a direction of a grouped convolution.
    Operation {
        /// `C = A * B`, for a batch of matrices.
        Gemm = "gemm", "GEMM";
        /// The output, from the input and the weights.
        Forward = "forward", "FORWARD";
        /// The input's gradient, from the output's and the weights.
        BackwardData = "backward-data", "BACKWARD_DATA";
        /// The weights' gradient, from the output's and the input.
        BackwardWeight = "backward-weight", "BACKWARD_WEIGHT";
    }
}

named! {
    /// What happens to each sum `x` before it is stored.
    Fused {
        /// `x`
        None = "none", "PassThrough";
        /// `alpha * x`
        Scale = "scale", "Scale";
        /// `x` held between `low` and `high`.
        Clamp = "clamp", "Clamp";
        /// `x + bias`
        Bias = "bias", "Add";
        /// `x + bias`, clamped.
        BiasClamp = "bias-clamp", "AddClamp";
        /// `(x + bias - mean) / sqrt(variance + epsilon) * scale + shift`, clamped.
        BiasBatchNormClamp = "bias-batch-norm-clamp", "BiasNormalizeInInferClamp";
        /// `alpha * x + beta * addend`
        Bilinear = "bilinear", "Bilinear";
    }
}

impl Fused {
    /// The extra tensors that it reads, in order. They have the result's type.
    pub const fn extras(self) -> &'static [&'static str] {
        match self {
            Self::None | Self::Scale | Self::Clamp => &[],
            Self::Bias | Self::BiasClamp => &["bias"],
            Self::BiasBatchNormClamp => &["bias", "mean", "variance", "scale", "shift"],
            Self::Bilinear => &["addend"],
        }
    }
}

/// What a kernel computes, for any sizes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// GEMM, or a convolution's direction.
    pub operation: Operation,
    /// Spatial dimensions: 1 to 3, and 0 for a GEMM.
    pub dimensions: usize,
    /// The types in which the two operands are multiplied.
    pub types: [DataType; 2],
    /// The type of the result and of the extra inputs.
    pub result: DataType,
    /// Of the input, the weights and the output, or of A, B and C: axes, outermost first.
    pub layouts: [String; 3],
    /// Applied to each sum.
    pub fused: Fused,
    /// Of the fused operation's extra inputs. They are broadcast along the axes that it lacks.
    pub extra_layout: String,
}

/// A direction in the tile of A or B. The numbers are `vector_dim`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Along {
    Rows = 1,
    K = 2,
}

/// The place of the channel axis in [`Signature::axes`].
pub(crate) const CHANNEL: usize = 2;
/// The index of the extra inputs, after the three tensors.
pub(crate) const EXTRAS: usize = 3;

impl Signature {
    /// Channels-last layouts, or a GEMM with k contiguous in A and B; no fused operation; and a
    /// result of the stored type. `dimensions` is ignored for a GEMM.
    pub fn new(operation: Operation, dimensions: usize, data_type: DataType) -> Self {
        let is_gemm = operation == Operation::Gemm;
        let (image, filter) = spatial_letters(dimensions);
        let layouts = match is_gemm {
            true => ["MK", "NK", "MN"].map(str::to_owned),
            false => [
                format!("N{image}GC"),
                format!("GK{filter}C"),
                format!("N{image}GK"),
            ],
        };
        let extra_layout = match operation {
            Operation::Gemm => "N",
            Operation::Forward => "GK",
            Operation::BackwardData | Operation::BackwardWeight => "GC",
        };
        Self {
            operation,
            dimensions: if is_gemm { 0 } else { dimensions },
            types: [data_type; 2],
            result: data_type.stored(),
            layouts,
            fused: Fused::None,
            extra_layout: extra_layout.to_owned(),
        }
    }

    /// Which tensors are the implicit GEMM's A, B and C.
    pub(crate) fn roles(&self) -> [usize; 3] {
        match self.operation {
            Operation::Gemm | Operation::Forward => [0, 1, 2],
            Operation::BackwardData => [2, 1, 0],
            Operation::BackwardWeight => [2, 0, 1],
        }
    }

    pub(crate) fn tensor_names(&self) -> [&'static str; 3] {
        match self.operation {
            Operation::Gemm => ["A", "B", "C"],
            _ => ["input", "weights", "output"],
        }
    }

    /// A tensor's letters in a fixed order: group, batch or filter, channel, then space.
    pub(crate) fn axes(&self, tensor: usize) -> String {
        let (image, filter) = spatial_letters(self.dimensions);
        match (self.operation, tensor) {
            (_, EXTRAS) => self.axes(self.roles()[2]),
            (Operation::Gemm, _) => ["GMK", "GNK", "GMN"][tensor].to_owned(),
            (_, 0) => format!("GNC{image}"),
            (_, 1) => format!("GKC{filter}"),
            _ => format!("GNK{image}"),
        }
    }

    /// A layout without the underscores of the strided forms, and with a GEMM's batch.
    pub(crate) fn letters(&self, tensor: usize) -> String {
        match self.layouts.get(tensor) {
            None if self.fused.extras().is_empty() => String::new(),
            None => self.extra_layout.replace('_', ""),
            Some(layout) if self.operation == Operation::Gemm && !layout.contains('G') => {
                format!("G{}", layout.replace('_', ""))
            }
            Some(layout) => layout.replace('_', ""),
        }
    }

    pub(crate) fn innermost_axis(&self, tensor: usize) -> Option<usize> {
        self.axes(tensor).find(self.letters(tensor).pop()?)
    }

    /// The direction in which operand 0 or 1 can be read as vectors.
    pub(crate) fn contiguous(&self, operand: usize) -> Option<Along> {
        let axis = self.innermost_axis(self.roles()[operand])?;
        match (self.operation, axis, operand) {
            (Operation::Gemm | Operation::Forward, CHANNEL, _)
            | (Operation::BackwardData, CHANNEL, 0) => Some(Along::K),
            (_, CHANNEL, _) | (Operation::Gemm, 1, _) => Some(Along::Rows),
            _ => None,
        }
    }

    /// Whether the result and the extra inputs can be accessed as vectors along n.
    pub(crate) fn is_result_contiguous(&self) -> bool {
        let is_contiguous = |tensor| self.innermost_axis(tensor) == Some(CHANNEL);
        is_contiguous(self.roles()[2]) && (self.fused.extras().is_empty() || is_contiguous(EXTRAS))
    }

    /// The rules that it breaks on every target.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.type_finding());
        let dimensions = self.dimensions;
        if dimensions > 3 || (dimensions == 0) != (self.operation == Operation::Gemm) {
            findings.push(codes::LAYOUT.finding(
                format!(
                    "a {} kernel cannot have {dimensions} spatial dimensions",
                    self.operation
                ),
                "give a convolution 1, 2 or 3, and a GEMM none",
            ));
            return findings;
        }
        let usual = Self::new(self.operation, dimensions, self.types[0]);
        for tensor in 0..=EXTRAS {
            let (axes, letters) = (self.axes(tensor), self.letters(tensor));
            let once = |axis: &char| letters.matches(*axis).count() == 1;
            let found = axes.chars().filter(once).count();
            if found == letters.len() && (tensor == EXTRAS || found == axes.len()) {
                continue;
            }
            let (name, layout, nearest, how_many) = match self.layouts.get(tensor) {
                Some(layout) => (
                    self.tensor_names()[tensor],
                    layout,
                    &usual.layouts[tensor],
                    "each",
                ),
                None => (
                    "extra inputs",
                    &self.extra_layout,
                    &usual.extra_layout,
                    "some",
                ),
            };
            findings.push(codes::LAYOUT.finding(
                format!("the layout {layout:?} of the {name} does not name {how_many} of the axes {axes} once"),
                format!("use {nearest}, or another order of those letters"),
            ));
        }
        findings
    }

    fn type_finding(&self) -> Option<Finding> {
        use DataType::*;
        let ([a, b], result) = (self.types, self.result);
        let (cause, remedy) = if a == I32 {
            (
                "i32 is a type of results only".to_owned(),
                "multiply i8".to_owned(),
            )
        } else if a != b && !(a.is_float8() && b.is_float8()) {
            (
                format!("A is multiplied as {a} and B as {b}"),
                format!("make both {a}"),
            )
        } else if !match a.accumulator() {
            F64 => result == F64,
            I32 => matches!(result, I8 | I32 | F32),
            _ => result.accumulator() == F32 && result != Tf32,
        } {
            let cause = format!("sums of {a} cannot be stored as {result}");
            (cause, format!("make the result {}", a.stored()))
        } else {
            return None;
        };
        Some(codes::TYPES.finding(cause, remedy))
    }

    /// Such as `2D forward convolution`.
    pub(crate) fn title(&self) -> String {
        match self.operation {
            Operation::Gemm => "GEMM".to_owned(),
            direction => format!("{}D {direction} convolution", self.dimensions),
        }
    }
}

fn spatial_letters(dimensions: usize) -> (&'static str, &'static str) {
    let first = 3 - dimensions.min(3);
    (&"DHW"[first..], &"ZYX"[first..])
}

/// One line.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b] = self.types;
        write!(f, "{}, {a}", self.title())?;
        if a != b {
            write!(f, " x {b}")?;
        }
        if self.result != a.stored() {
            write!(f, " to {}", self.result)?;
        }
        write!(f, ", {}", self.layouts.join("/"))?;
        match self.fused {
            Fused::None => Ok(()),
            fused => write!(f, ", {fused}"),
        }
    }
}
