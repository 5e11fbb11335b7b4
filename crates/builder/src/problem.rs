//! The sizes that a kernel is tuned for or checked on. Kernels take their sizes at run time.

use serde::Serialize;

use crate::Operation;

/// One spatial dimension of a convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Window {
    /// The input's size.
    pub image: u32,
    /// The filter's size.
    pub filter: u32,
    /// The distance between windows.
    pub stride: u32,
    /// The distance between a window's taps.
    pub dilation: u32,
    /// Zeros before and after the image.
    pub padding: [u32; 2],
}

/// Sizes for each group. A GEMM is a convolution with no spatial dimension.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// G, or a GEMM's batch.
    pub groups: u32,
    /// N, or a GEMM's m.
    pub batch: u32,
    /// C, or a GEMM's k.
    pub channels: u32,
    /// K, or a GEMM's n.
    pub filters: u32,
    /// Outermost first.
    pub windows: Vec<Window>,
}

impl Window {
    /// The output's size; 0 if the filter does not fit.
    pub fn output(&self) -> u64 {
        let padded =
            u64::from(self.image) + u64::from(self.padding[0]) + u64::from(self.padding[1]);
        let reach = u64::from(self.filter.saturating_sub(1)) * u64::from(self.dilation) + 1;
        let room = padded.checked_sub(reach);
        room.and_then(|room| room.checked_div(self.stride.into()))
            .map_or(0, |steps| steps + 1)
    }
}

fn product(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(1, u64::saturating_mul)
}

impl Problem {
    /// One matrix product.
    pub fn gemm(m: u32, n: u32, k: u32) -> Self {
        Self {
            groups: 1,
            batch: m,
            channels: k,
            filters: n,
            windows: Vec::new(),
        }
    }

    /// The problem whose implicit GEMM has these sizes, until it is given windows.
    pub(crate) fn of_gemm_sizes(operation: Operation, [m, n, k]: [u32; 3]) -> Self {
        match operation {
            Operation::Gemm | Operation::Forward => Self::gemm(m, n, k),
            Operation::BackwardData => Self::gemm(m, k, n),
            Operation::BackwardWeight => Self::gemm(k, m, n),
        }
    }

    fn over_windows(&self, plain: u32, each: impl Fn(&Window) -> u64) -> u64 {
        product(self.windows.iter().map(each).chain([plain.into()]))
    }

    /// The implicit GEMM's m, n and k. For backward data, those of its largest launch.
    pub fn gemm_sizes(&self, operation: Operation) -> [u64; 3] {
        let pixels = self.over_windows(self.batch, Window::output);
        let taps = self.over_windows(self.channels, |window| window.filter.into());
        match operation {
            Operation::Gemm | Operation::Forward => [pixels, self.filters.into(), taps],
            Operation::BackwardWeight => [self.filters.into(), taps, pixels],
            Operation::BackwardData => [
                self.over_windows(self.batch, |w| w.image.div_ceil(w.stride.max(1)).into()),
                self.channels.into(),
                self.over_windows(self.filters, |w| w.filter.div_ceil(w.stride.max(1)).into()),
            ],
        }
    }

    pub(crate) fn launches(&self, operation: Operation) -> u64 {
        match operation {
            Operation::BackwardData => self.over_windows(1, |w| w.stride.min(w.image).into()),
            _ => 1,
        }
    }

    pub(crate) fn multiplications(&self) -> u64 {
        product(
            self.gemm_sizes(Operation::Forward)
                .into_iter()
                .chain([self.groups.into()]),
        )
    }

    /// The lengths of the input, the weights or the output, in the order of the signature's axes.
    pub(crate) fn lengths(&self, tensor: usize) -> Vec<u64> {
        let (outer, channel) = match tensor {
            0 => (self.batch, self.channels),
            1 => (self.filters, self.channels),
            _ => (self.batch, self.filters),
        };
        let spatial =
            |window: &Window| [window.image.into(), window.filter.into(), window.output()][tensor];
        let plain = [self.groups, outer, channel].map(u64::from);
        plain
            .into_iter()
            .chain(self.windows.iter().map(spatial))
            .collect()
    }

    pub(crate) fn elements(&self, tensor: usize) -> u64 {
        product(self.lengths(tensor))
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            groups,
            batch,
            channels,
            filters,
            windows,
        } = self;
        if windows.is_empty() {
            return write!(f, "m {batch}, n {filters}, k {channels}, batch {groups}");
        }
        let list = |each: &dyn Fn(&Window) -> String| {
            windows.iter().map(each).collect::<Vec<_>>().join("x")
        };
        write!(
            f,
            "G {groups}, N {batch}, C {channels}, K {filters}, image {}, filter {}, stride {}, dilation {}, padding {}",
            list(&|w| w.image.to_string()),
            list(&|w| w.filter.to_string()),
            list(&|w| w.stride.to_string()),
            list(&|w| w.dilation.to_string()),
            list(&|w| match w.padding {
                [before, after] if before == after => before.to_string(),
                [before, after] => format!("({before},{after})"),
            }),
        )
    }
}
