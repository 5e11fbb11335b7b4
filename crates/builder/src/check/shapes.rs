//! The small problems that a kernel is checked on.

use crate::{Kernel, Operation, Problem, Specialization, Window};

/// What the host reference works out in a moment.
const MAX_MULTIPLICATIONS: u64 = 1 << 25;
const MAX_ELEMENTS: u64 = 1 << 19;

/// Image, filter, stride, dilation, and padding before and after; innermost last.
type Windows = [[u32; 6]; 3];
const ALIGNED: Windows = [[3, 2, 2, 1, 0, 1], [6, 3, 1, 2, 1, 1], [11, 3, 2, 3, 2, 1]];
/// In each of the last two, some input pixels meet no tap.
const RAGGED: Windows = [[3, 2, 1, 1, 1, 0], [5, 2, 3, 1, 0, 1], [7, 3, 2, 2, 1, 2]];

/// Sizes that allow vectors, span several tiles, divide none, and fill the pipeline.
pub(super) fn aligned(kernel: &Kernel) -> Problem {
    let (algorithm, geometry) = (kernel.algorithm(), &kernel.geometry);
    let [m, n, k] = algorithm.tile;
    let widths = geometry.operands.map(|operand| operand.global_width);
    let step = widths[0].max(widths[1]).max(geometry.store_width);
    sized(
        kernel,
        ALIGNED,
        [m + 1, n + 1, (algorithm.stages() + 1) * k + 1],
        step,
        step,
    )
}

/// Odd sizes, which allow no vectors.
pub(super) fn ragged(kernel: &Kernel) -> Problem {
    let [m, n, k] = kernel.algorithm().tile;
    sized(kernel, RAGGED, [m + 1, n / 2 + 1, k + 1], 3, 2)
}

/// An implicit GEMM of at least `least`, whose plain lengths are `first` plus multiples of `step`.
fn sized(kernel: &Kernel, windows: Windows, least: [u32; 3], first: u32, step: u32) -> Problem {
    let (operation, algorithm) = (kernel.signature().operation, kernel.algorithm());
    let window = |&[image, filter, stride, dilation, before, after]: &[u32; 6]| {
        let general = Window {
            image,
            filter,
            stride,
            dilation,
            padding: [before, after],
        };
        let unit = Window {
            filter: 1,
            padding: [0, 0],
            ..general
        };
        match algorithm.specialization {
            Specialization::Default | Specialization::OddC => general,
            Specialization::Filter1x1Pad0 => unit,
            Specialization::Filter1x1Stride1Pad0 => Window { stride: 1, ..unit },
            Specialization::Filter3x3 => Window {
                filter: 3,
                ..general
            },
        }
    };
    let windows = windows[3 - kernel.signature().dimensions..]
        .iter()
        .map(window)
        .collect();
    let mut problem = Problem {
        groups: 2,
        windows,
        ..Problem::gemm(1, 1, 1)
    };
    let spatial = problem.gemm_sizes(operation);
    let has_vectors_along_batch = operation == Operation::Gemm;
    let batch_dimension = if operation == Operation::BackwardWeight {
        2
    } else {
        0
    };
    let [m, n, k] = [0, 1, 2].map(|d| {
        let (first, step) = if d == batch_dimension && !has_vectors_along_batch {
            (2, 1)
        } else {
            (first, step)
        };
        let size = |plain: u32| u64::from(plain) * spatial[d];
        let mut lengths = (first..)
            .step_by(step as usize)
            .skip_while(|&plain| size(plain) < least[d].into());
        let smallest = lengths.clone().next().unwrap_or(first);
        let uneven = lengths
            .by_ref()
            .take(3)
            .find(|&plain| !size(plain).is_multiple_of(algorithm.tile[d].into()));
        uneven.unwrap_or(smallest)
    });
    problem = Problem {
        groups: problem.groups,
        windows: problem.windows,
        ..Problem::of_gemm_sizes(operation, [m, n, k])
    };
    if algorithm.specialization == Specialization::Filter3x3 && operation != Operation::Gemm {
        problem.channels = 1;
    }
    problem
}

/// `problem`, with its largest sizes halved until it is small. Filters, strides, padding and the
/// remainders that decide on vectors stay. None if that is not enough.
pub(super) fn shrunk(problem: &Problem) -> Option<Problem> {
    let mut problem = problem.clone();
    let is_small = |problem: &Problem| {
        problem.multiplications() <= MAX_MULTIPLICATIONS
            && (0..3).all(|tensor| problem.elements(tensor) <= MAX_ELEMENTS)
    };
    while !is_small(&problem) {
        let Problem {
            groups,
            batch,
            channels,
            filters,
            windows,
        } = &mut problem;
        let batch_unit = if windows.is_empty() { 16 } else { 1 };
        // Each size, what it shrinks in multiples of, and how small it may get.
        let mut sizes = vec![
            (groups, 1, 2),
            (batch, batch_unit, 2),
            (channels, 16, 16),
            (filters, 16, 16),
        ];
        sizes.extend(windows.iter_mut().map(|window| {
            let reach = (window.filter - 1)
                .saturating_mul(window.dilation)
                .saturating_add(window.stride);
            (&mut window.image, 1, reach)
        }));
        let spare = |(size, unit, least): &(&mut u32, u32, u32)| size.saturating_sub(*least) / unit;
        let largest = sizes
            .into_iter()
            .max_by_key(spare)
            .filter(|largest| spare(largest) > 0)?;
        *largest.0 -= spare(&largest).div_ceil(2) * largest.1;
    }
    Some(problem)
}
