//! One run's inputs, laid out for the device, and the judgement of its result.

use super::{
    number::Codec,
    reference::{self, Scalars, Sums},
};
use crate::{DataType, Fused, Kernel, Problem, Specialization, signature::EXTRAS};

/// Fills whatever is not an element. In every type it is a NaN or far from any value in use.
const FILLER: u8 = 0x7f;
/// Before and after each tensor.
const GUARD_BYTES: usize = 256;
const SEED: u64 = 0x5eed;

/// A tensor in device memory.
struct Placed {
    codec: Codec,
    /// In elements, for each of the signature's axes.
    strides: Vec<usize>,
    /// Where each element starts, in the reference's order.
    places: Vec<usize>,
    bytes: usize,
}

impl Placed {
    fn new(
        kernel: &Kernel,
        problem: &Problem,
        tensor: usize,
        data_type: DataType,
        has_gaps: bool,
    ) -> Self {
        let signature = kernel.signature();
        let lengths = problem.lengths(if tensor == EXTRAS {
            signature.roles()[2]
        } else {
            tensor
        });
        let (axes, letters) = (signature.axes(tensor), signature.letters(tensor));
        let is_flat = kernel.algorithm().specialization == Specialization::Filter1x1Stride1Pad0;
        let (mut strides, mut span) = (vec![0; lengths.len()], 1);
        for (depth, letter) in letters.chars().rev().enumerate() {
            let axis = axes
                .find(letter)
                .expect("a valid layout has only its tensor's axes");
            let is_pitched = depth + 1 == letters.len() || (depth == 1 && !is_flat);
            strides[axis] = span + usize::from(has_gaps && depth > 0 && is_pitched) * 3;
            span = strides[axis] * lengths[axis] as usize;
        }
        let codec = Codec::new(data_type, kernel.target());
        let mut places = vec![GUARD_BYTES];
        for axis in [0, 1].into_iter().chain(3..lengths.len()).chain([2]) {
            let (length, step) = (lengths[axis] as usize, strides[axis] * codec.bytes);
            places = places
                .iter()
                .flat_map(|&outer| (0..length).map(move |index| outer + index * step))
                .collect();
        }
        Self {
            codec,
            strides,
            places,
            bytes: span * codec.bytes + 2 * GUARD_BYTES,
        }
    }

    fn read(&self, memory: &[u8], place: usize) -> u64 {
        let mut bits = [0; 8];
        bits[..self.codec.bytes].copy_from_slice(&memory[place..place + self.codec.bytes]);
        u64::from_le_bytes(bits)
    }

    /// Memory with an element from `next` in each place, and those elements' values.
    fn fill(&self, mut next: impl FnMut() -> u64, kept_bits: u64) -> (Vec<u8>, Vec<f64>) {
        let mut memory = vec![FILLER; self.bytes];
        for &place in &self.places {
            memory[place..place + self.codec.bytes]
                .copy_from_slice(&next().to_le_bytes()[..self.codec.bytes]);
        }
        // Broadcast elements share a place, so values are read back.
        let values = self
            .places
            .iter()
            .map(|&place| self.codec.value(self.read(&memory, place) & kept_bits))
            .collect();
        (memory, values)
    }
}

pub(super) struct Job<'a> {
    kernel: &'a Kernel,
    problem: &'a Problem,
    /// What `driver.h` reads.
    pub file: Vec<u8>,
    result: Placed,
    sums: Sums,
    extras: Vec<Vec<f64>>,
    scalars: Scalars,
}

/// How a result compares with the reference.
pub(super) struct Comparison {
    pub elements: usize,
    /// The largest absolute error.
    pub worst: f64,
    pub failure: Option<String>,
}

impl<'a> Job<'a> {
    /// `index` is the kernel's in its program. With `has_gaps`, the launcher is given strides.
    pub fn new(kernel: &'a Kernel, index: usize, problem: &'a Problem, has_gaps: bool) -> Self {
        let signature = kernel.signature();
        let roles = signature.roles();
        let place = |tensor, data_type| Placed::new(kernel, problem, tensor, data_type, has_gaps);
        let [a, b] = [0, 1].map(|operand| place(roles[operand], signature.types[operand]));
        let (result, extra) = (
            place(roles[2], signature.result),
            place(EXTRAS, signature.result),
        );

        let mut rng = fastrand::Rng::with_seed(SEED);
        // Sums that saturate would hide errors, so those for an i8 result are kept near 40.
        let depth = problem.gemm_sizes(signature.operation)[2] as f64;
        let reach = match signature.result {
            DataType::I8 => (120.0 / depth.sqrt()).sqrt().max(1.0) as i64,
            _ => 127,
        };
        let kept_bits = if signature.types[0] == DataType::Tf32 {
            0xffff_e000
        } else {
            u64::MAX
        };
        let [(memory_a, values_a), (memory_b, values_b)] =
            [&a, &b].map(|each| each.fill(|| each.codec.random(&mut rng, reach), kept_bits));
        let sums = reference::convolve(problem, roles, &values_a, &values_b);
        let mut memories = vec![memory_a, memory_b, vec![FILLER; result.bytes]];
        let mut extras = Vec::new();
        for &name in signature.fused.extras() {
            let reach = if name == "scale" { 3 } else { 20 };
            let mut draws = std::iter::repeat_with(|| extra.codec.random(&mut rng, reach));
            let is_allowed = |bits: &u64| name != "variance" || extra.codec.value(*bits) > 0.0;
            let (memory, values) =
                extra.fill(|| draws.find(is_allowed).unwrap_or_default(), u64::MAX);
            memories.push(memory);
            extras.push(values);
        }
        // About a quarter of the sums are clamped.
        let squares: f64 = sums.values.iter().map(|sum| sum * sum).sum();
        let typical = (squares / sums.values.len() as f64).sqrt().ceil().max(1.0);
        let scalars = Scalars {
            alpha: 0.75,
            beta: -1.5,
            epsilon: 0.0625,
            low: -typical,
            high: 1.5 * typical,
        };

        let mut numbers = vec![
            index as u32,
            problem.groups,
            problem.batch,
            problem.channels,
            problem.filters,
        ];
        for w in &problem.windows {
            numbers.extend([
                w.image,
                w.filter,
                w.stride,
                w.dilation,
                w.padding[0],
                w.padding[1],
            ]);
        }
        let mut tensors = [
            (roles[0], &a),
            (roles[1], &b),
            (roles[2], &result),
            (EXTRAS, &extra),
        ];
        tensors.sort_by_key(|(tensor, _)| *tensor);
        let strides = tensors.iter().flat_map(|(_, placed)| &placed.strides);
        numbers.extend(strides.map(|&stride| if has_gaps { stride as u32 } else { 0 }));
        let mut file: Vec<u8> = numbers
            .into_iter()
            .flat_map(|number| u64::from(number).to_le_bytes())
            .collect();
        for memory in memories {
            file.extend(
                [memory.len(), GUARD_BYTES]
                    .into_iter()
                    .flat_map(|number| (number as u64).to_le_bytes()),
            );
            file.extend_from_slice(&memory);
        }
        let Scalars {
            alpha,
            beta,
            epsilon,
            low,
            high,
        } = scalars;
        file.extend(
            [alpha, beta, epsilon, low, high]
                .into_iter()
                .flat_map(f64::to_le_bytes),
        );
        Self {
            kernel,
            problem,
            file,
            result,
            sums,
            extras,
            scalars,
        }
    }

    /// The exact result of one element, and how far a right kernel can be from it.
    fn expectation(&self, element: usize, relative: f64, epsilon: f64) -> (f64, f64) {
        let (fused, codec) = (self.kernel.signature().fused, self.result.codec);
        let extras: Vec<_> = self.extras.iter().map(|values| values[element]).collect();
        let finish = |sum| codec.saturate(reference::fuse(fused, sum, &extras, self.scalars));
        let (sum, doubt) = (
            self.sums.values[element],
            relative * self.sums.magnitudes[element],
        );
        let exact = finish(sum);
        // Every fused operation is monotonic, so the ends of the sum's range give the result's.
        let mut tolerance = (finish(sum - doubt) - exact)
            .abs()
            .max((finish(sum + doubt) - exact).abs());
        if fused != Fused::None {
            tolerance +=
                16.0 * epsilon * (sum.abs() + extras.iter().map(|extra| extra.abs()).sum::<f64>());
        }
        (exact, tolerance + codec.rounding(exact.abs() + tolerance))
    }

    pub fn compare(&self, mut memory: Vec<u8>) -> Comparison {
        let (signature, result) = (self.kernel.signature(), &self.result);
        let mut comparison = Comparison {
            elements: result.places.len(),
            worst: 0.0,
            failure: None,
        };
        if memory.len() != result.bytes {
            comparison.failure = Some(format!(
                "the result has {} bytes, not {}",
                memory.len(),
                result.bytes
            ));
            return comparison;
        }
        let input = signature.types[0];
        let epsilon = if input.accumulator() == DataType::F32 {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        let depth = self.problem.gemm_sizes(signature.operation)[2] as f64;
        let relative = match input {
            DataType::I8 => 0.0,
            // The product of the two low parts is left out.
            DataType::Tf32 if self.kernel.instruction.emulation.is_some() => {
                2f64.powi(-14) + depth.sqrt() * epsilon
            }
            _ => 2.0 * depth.sqrt() * epsilon,
        };
        let (mut wrong, mut first) = (0, None);
        for (element, &place) in result.places.iter().enumerate() {
            let (exact, tolerance) = self.expectation(element, relative, epsilon);
            let found = result.codec.value(result.read(&memory, place));
            let error = (found - exact).abs();
            if error.is_nan() || error > tolerance {
                wrong += 1;
                first.get_or_insert((element, found, exact, tolerance));
            }
            comparison.worst = comparison.worst.max(error);
            memory[place..place + result.codec.bytes].fill(FILLER);
        }
        let stray = memory.iter().filter(|&&byte| byte != FILLER).count();
        comparison.failure = match first {
            Some((element, found, exact, tolerance)) => Some(format!(
                "{wrong} of {} elements are wrong; the first, at {}, is {found:.6e} and should be {exact:.6e} within {tolerance:.1e}",
                comparison.elements,
                self.coordinates(element)
            )),
            None if stray > 0 => Some(format!("{stray} bytes outside the result were written")),
            None => None,
        };
        comparison
    }

    fn coordinates(&self, mut element: usize) -> String {
        let tensor = self.kernel.signature().roles()[2];
        let (axes, lengths) = (
            self.kernel.signature().axes(tensor),
            self.problem.lengths(tensor),
        );
        let mut parts = Vec::new();
        for axis in [0, 1].into_iter().chain(3..lengths.len()).chain([2]).rev() {
            parts.insert(
                0,
                format!(
                    "{} {}",
                    &axes[axis..=axis],
                    element % lengths[axis] as usize
                ),
            );
            element /= lengths[axis] as usize;
        }
        format!("({})", parts.join(", "))
    }
}
