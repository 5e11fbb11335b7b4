//! Searches for the padding or XOR swizzle that takes the conflicts out of an LDS array.

use std::fmt;

use wavelift_arch::Target;
use wavelift_profile::{LdsRequest, lanes_of};

/// A new place for each byte of an array with rows of `row` bytes, moved in units of `unit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub row: u32,
    pub unit: u32,
    pub change: Change,
    /// The conflict cycles that stay, as a share of those before.
    pub percent_left: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Pad {
        units: u32,
    },
    /// `column ^= row / rows_per_step % period`.
    Swizzle {
        rows_per_step: u32,
        period: u32,
    },
}

impl Layout {
    fn place(&self, offset: u64) -> u64 {
        let (row_bytes, unit) = (u64::from(self.row), u64::from(self.unit));
        let (row, within) = (offset / row_bytes, offset % row_bytes);
        match self.change {
            Change::Pad { units } => offset + row * u64::from(units) * unit,
            Change::Swizzle {
                rows_per_step,
                period,
            } => {
                let key = row / u64::from(rows_per_step) % u64::from(period);
                row * row_bytes + (within ^ (key * unit))
            }
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (row, unit, columns) = (self.row, self.unit, self.row / self.unit);
        match self.change {
            Change::Pad { units } => {
                let times = if units == 1 {
                    String::new()
                } else {
                    format!(" * {units}")
                };
                write!(
                    f,
                    "pad each row of {row} bytes by {}: with {unit}-byte elements, declare \
                     `[ROWS][{columns} + {units}]`, or index a flat array with \
                     `i + i / {columns}{times}`",
                    units * unit
                )
            }
            Change::Swizzle {
                rows_per_step,
                period,
            } => {
                let step = match rows_per_step {
                    1 => String::new(),
                    rows => format!(" / {rows}"),
                };
                write!(
                    f,
                    "XOR-swizzle the rows of {row} bytes: with {unit}-byte elements, use \
                     `[row][column ^ (row{step} % {period})]` in every access"
                )
            }
        }
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The likely lengths of a row in the array that a conflicting access walks down: the step from
/// lane to lane, and the step between lanes that share a bank.
pub(crate) fn row_lengths(target: Target, request: &LdsRequest) -> Vec<u32> {
    let addresses: Vec<_> = (lanes_of(request.lanes).map(|lane| request.addresses[lane])).collect();
    let (first, all_banks) = (addresses[0], 4 * target.facts().lds_banks);
    let distances = addresses.iter().map(|address| address.abs_diff(first));
    let step = distances.clone().find(|&distance| distance > 0);
    let in_one_bank = distances
        .filter(|distance| distance % all_banks == 0)
        .fold(0, gcd);
    let mut rows = vec![step.unwrap_or(0), in_one_bank, all_banks];
    rows.retain(|&row| row >= 32 && row % 4 == 0);
    rows.dedup();
    rows
}

/// All accesses to one array, each with how often it ran.
type Accesses = [(LdsRequest, f64)];

/// The best padding and the best swizzle, where they help. Every access to the array counts, so
/// that no conflict is traded for another.
pub(crate) fn search(target: Target, accesses: &Accesses, rows: &[u32]) -> [Option<Layout>; 2] {
    let before = conflicts(target, accesses, None);
    let least_left = |found: &[Option<Layout>; 2]| {
        let left = found.iter().flatten().map(|layout| layout.percent_left);
        left.min().unwrap_or(100)
    };
    let whole = search_whole(target, accesses, rows, before);
    if least_left(&whole) == 0 || accesses.iter().all(|(request, _)| request.bytes <= 4) {
        return whole;
    }
    // A wide access may be the compiler's merger of elements, which it undoes in a finer layout.
    let dwords = accesses.iter().flat_map(|&(request, count)| {
        (0..request.bytes.div_ceil(4)).map(move |dword| {
            let part = LdsRequest {
                bytes: request.bytes.min(4),
                addresses: request.addresses.map(|at| at.saturating_add(4 * dword)),
                ..request
            };
            (part, count)
        })
    });
    let split = search_whole(target, &dwords.collect::<Vec<_>>(), rows, before);
    std::cmp::min_by_key(whole, split, least_left)
}

fn conflicts(target: Target, accesses: &Accesses, layout: Option<&Layout>) -> f64 {
    let addresses = |(request, _): &(LdsRequest, f64)| {
        lanes_of(request.lanes)
            .map(|lane| request.addresses[lane])
            .min()
    };
    let origin = accesses.iter().filter_map(addresses).min().unwrap_or(0);
    let cost = |&(mut request, count): &(LdsRequest, f64)| {
        for lane in lanes_of(request.lanes) {
            let offset = u64::from(request.addresses[lane] - origin);
            request.addresses[lane] = layout.map_or(offset, |one| one.place(offset)) as u32;
        }
        f64::from(request.cost(target).conflict_cycles()) * count
    };
    accesses.iter().map(cost).sum()
}

/// Tries the layouts that keep every access whole and aligned.
fn search_whole(
    target: Target,
    accesses: &Accesses,
    rows: &[u32],
    before: f64,
) -> [Option<Layout>; 2] {
    const WORTH_A_CHANGE_PERCENT: u64 = 75;
    let widest = accesses.iter().map(|(request, _)| request.bytes).max();
    let unit = widest.unwrap_or(4).clamp(4, 16).next_power_of_two();
    let best = |changes: &dyn Fn(u32) -> Vec<Change>| {
        let mut best: Option<Layout> = None;
        for &row in rows.iter().filter(|&&row| row % unit == 0 && before > 0.0) {
            for change in changes(row / unit) {
                let mut layout = Layout {
                    row,
                    unit,
                    change,
                    percent_left: 0,
                };
                let after = conflicts(target, accesses, Some(&layout));
                layout.percent_left = (100.0 * after / before).ceil() as u64;
                if layout.percent_left == 0 {
                    return Some(layout);
                } else if layout.percent_left
                    < best.map_or(WORTH_A_CHANGE_PERCENT, |best| best.percent_left)
                {
                    best = Some(layout);
                }
            }
        }
        best
    };
    let pads = |columns: u32| {
        (1..columns.min(17))
            .map(|units| Change::Pad { units })
            .collect()
    };
    let swizzles = |columns: u32| {
        let periods = (1..=columns.trailing_zeros().min(6)).map(|bits| 1 << bits);
        let with_step = |rows_per_step| {
            periods.clone().map(move |period| Change::Swizzle {
                rows_per_step,
                period,
            })
        };
        [1, 2, 4, 8].into_iter().flat_map(with_step).collect()
    };
    [best(&pads), best(&swizzles)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(target: Target, read: LdsRequest, write: LdsRequest) -> [Option<(Change, u64)>; 2] {
        let layouts = search(
            target,
            &[(read, 1.0), (write, 1.0)],
            &row_lengths(target, &read),
        );
        layouts.map(|layout| layout.map(|layout| (layout.change, layout.percent_left)))
    }

    fn swizzle(period: u32) -> Change {
        Change::Swizzle {
            rows_per_step: 1,
            period,
        }
    }

    #[test]
    fn one_float_of_padding_cures_a_transpose_with_32_banks_only() {
        let read = LdsRequest::read(64, 4, |lane| 128 * (lane % 32) + 4 * (lane / 32));
        let write = LdsRequest::write(64, 4, |lane| 4 * lane);
        let cured = [Some((Change::Pad { units: 1 }, 0)), Some((swizzle(32), 0))];
        assert_eq!(advice(Target::Gfx942, read, write), cured);
        // With 64 banks, a write of two rows would meet itself, so pairs of rows are padded.
        let [pad, swizzled] = advice(Target::Gfx950, read, write);
        assert_eq!(pad, Some((Change::Pad { units: 2 }, 0)));
        assert_eq!(swizzled, cured[1]);
    }

    #[test]
    fn columns_of_16_bytes_get_the_swizzle() {
        let read = LdsRequest::read(64, 16, |lane| 128 * (lane % 16) + 16 * (lane / 16));
        let write = LdsRequest::write(64, 16, |lane| 16 * lane);
        let [_, swizzled] = advice(Target::Gfx942, read, write);
        assert_eq!(swizzled, Some((swizzle(8), 0)));
    }
}
