//! A kernel's place under a product's peaks.

use std::collections::BTreeMap;

use wavelift_arch::{Arithmetic, Product};

use crate::{Bound, Roofline};

/// A partition with fewer `compute_units` than the product gets that share of both peaks.
pub(crate) fn roofline(
    product: &Product,
    compute_units: u32,
    flops_by_kind: BTreeMap<Arithmetic, u64>,
    memory_bytes: u64,
) -> Roofline {
    let share = f64::from(compute_units.max(1)) / f64::from(product.compute_units);
    let peak = |kind| (product.peak_operations_per_second(kind) * share).max(1.0);
    let flops = flops_by_kind.values().sum::<u64>() as f64;
    let seconds = flops_by_kind
        .iter()
        .map(|(&kind, &count)| count as f64 / peak(kind));
    let peak_flops_per_second = match flops > 0.0 {
        true => flops / seconds.sum::<f64>(),
        false => peak(Arithmetic::F32),
    };
    let peak_bytes_per_second = product.peak_bytes_per_second() * share;
    let flops_per_byte = (memory_bytes > 0).then(|| flops / memory_bytes as f64);
    let memory_roof = flops_per_byte.map_or(f64::INFINITY, |ratio| ratio * peak_bytes_per_second);
    Roofline {
        flops_by_kind,
        flops_per_byte,
        peak_flops_per_second,
        peak_bytes_per_second,
        ridge_flops_per_byte: peak_flops_per_second / peak_bytes_per_second,
        attainable_flops_per_second: memory_roof.min(peak_flops_per_second),
        bound: match memory_roof < peak_flops_per_second {
            true => Bound::Memory,
            false => Bound::Compute,
        },
    }
}
