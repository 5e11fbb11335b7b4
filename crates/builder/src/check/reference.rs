//! The definition of each operation, in f64. It knows nothing of layouts, tiles or implicit GEMMs.
//!
//! A tensor is dense here, with its axes in the order group, batch or filter, space, channel.

use crate::{Fused, Problem};

/// Each element of the result, and the sum of the magnitudes of its terms.
pub(super) struct Sums {
    pub values: Vec<f64>,
    pub magnitudes: Vec<f64>,
}

/// Every (input pixel, tap, output pixel) whose input pixel is inside the image.
fn meetings(problem: &Problem) -> Vec<[usize; 3]> {
    let mut meetings = vec![[0; 3]];
    for window in &problem.windows {
        let [image, filter, output] = [
            window.image.into(),
            window.filter.into(),
            window.output() as i64,
        ];
        let mut longer = Vec::new();
        for out in 0..output {
            for tap in 0..filter {
                let pixel = out * i64::from(window.stride) + tap * i64::from(window.dilation)
                    - i64::from(window.padding[0]);
                if (0..image).contains(&pixel) {
                    let inner = [(image, pixel), (filter, tap), (output, out)];
                    let extend = |outer: &[usize; 3]| {
                        [0, 1, 2].map(|t| outer[t] * inner[t].0 as usize + inner[t].1 as usize)
                    };
                    longer.extend(meetings.iter().map(extend));
                }
            }
        }
        meetings = longer;
    }
    meetings
}

/// Input, weights and output meet in triples. Tensor `result` gets the products of the other two.
pub(super) fn convolve(
    problem: &Problem,
    [a, b, result]: [usize; 3],
    values_a: &[f64],
    values_b: &[f64],
) -> Sums {
    let [groups, batch, channels, filters] = [
        problem.groups,
        problem.batch,
        problem.channels,
        problem.filters,
    ]
    .map(|n| n as usize);
    let [pixels, taps, outputs] =
        [0, 1, 2].map(|tensor| problem.lengths(tensor)[3..].iter().product::<u64>() as usize);
    let zeros = vec![0.0; problem.elements(result) as usize];
    let mut sums = Sums {
        values: zeros.clone(),
        magnitudes: zeros,
    };
    let (values, magnitudes) = (&mut sums.values[..], &mut sums.magnitudes[..]);
    // The output has no input channel.
    let [step_a, step_b, step] = [a, b, result].map(|tensor| usize::from(tensor != 2));
    for [pixel, tap, output] in meetings(problem) {
        for image in 0..groups * batch {
            for filter in 0..filters {
                let first = [
                    (image * pixels + pixel) * channels,
                    ((image / batch * filters + filter) * taps + tap) * channels,
                    (image * outputs + output) * filters + filter,
                ];
                // Plain indices keep this loop quick in unoptimised builds.
                let (mut i, mut j, mut at, mut left) =
                    (first[a], first[b], first[result], channels);
                while left > 0 {
                    let term = values_a[i] * values_b[j];
                    values[at] += term;
                    magnitudes[at] += if term < 0.0 { -term } else { term };
                    (i, j, at, left) = (i + step_a, j + step_b, at + step, left - 1);
                }
            }
        }
    }
    sums
}

/// The numbers that fused operations take.
#[derive(Clone, Copy)]
pub(super) struct Scalars {
    pub alpha: f64,
    pub beta: f64,
    pub epsilon: f64,
    pub low: f64,
    pub high: f64,
}

pub(super) fn fuse(fused: Fused, sum: f64, extras: &[f64], scalars: Scalars) -> f64 {
    let clamp = |x: f64| x.clamp(scalars.low, scalars.high);
    match fused {
        Fused::None => sum,
        Fused::Scale => scalars.alpha * sum,
        Fused::Clamp => clamp(sum),
        Fused::Bias => sum + extras[0],
        Fused::BiasClamp => clamp(sum + extras[0]),
        Fused::BiasBatchNormClamp => {
            let [bias, mean, variance, scale, shift] = std::array::from_fn(|index| extras[index]);
            clamp(scale * (sum + bias - mean) / (variance + scalars.epsilon).sqrt() + shift)
        }
        Fused::Bilinear => scalars.alpha * sum + scalars.beta * extras[0],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Window;

    #[test]
    fn a_small_convolution_has_the_values_worked_out_on_paper() {
        // Padded, the input is 0 1 2 3 4 5 0, and the windows are (0, 2), (2, 4) and (4, 0).
        let window = Window {
            image: 5,
            filter: 2,
            stride: 2,
            dilation: 2,
            padding: [1, 1],
        };
        let problem = Problem {
            windows: vec![window],
            ..Problem::gemm(1, 1, 1)
        };
        let (input, weights, output) = ([1.0, 2.0, 3.0, 4.0, 5.0], [10.0, -1.0], [1.0, 2.0, 3.0]);
        let forward = convolve(&problem, [0, 1, 2], &input, &weights);
        assert_eq!(forward.values, [-2.0, 16.0, 40.0]);
        assert_eq!(forward.magnitudes, [2.0, 24.0, 40.0]);
        assert_eq!(
            convolve(&problem, [2, 1, 0], &output, &weights).values,
            [0.0, 19.0, 0.0, 28.0, 0.0]
        );
        assert_eq!(
            convolve(&problem, [2, 0, 1], &output, &input).values,
            [16.0, 10.0]
        );
    }
}
