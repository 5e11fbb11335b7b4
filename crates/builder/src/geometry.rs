//! What follows from a valid algorithm: the vectors that are really used, and the map of LDS.

use crate::{
    Algorithm, LdsLayout, Transfer,
    defaults::{Context, VECTOR_BYTES},
    gcd,
    signature::Along,
};

/// The arguments of `Tile` in `transfer.h`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LdsTile {
    pub element_bytes: u32,
    pub rows: u32,
    pub chunk: u32,
    pub padding: u32,
    pub slots: u32,
    pub period: u32,
    pub spread: u32,
    pub row_run: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Operand {
    /// What one thread moves of (k / k1, rows, k1).
    pub slice: [u32; 3],
    pub global_width: u32,
    pub lds_width: u32,
    pub tile: LdsTile,
    pub bytes: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Geometry {
    pub operands: [Operand; 2],
    pub sums: LdsTile,
    pub store_width: u32,
    pub buffer_bytes: u32,
    pub shuffle_bytes: u32,
    pub lds_bytes: u32,
}

impl Operand {
    pub fn loads(&self) -> u64 {
        self.slice.iter().map(|&n| u64::from(n)).product::<u64>() / u64::from(self.global_width)
    }
}

impl Geometry {
    pub fn new(context: Context, algorithm: &Algorithm) -> Self {
        let operands = [0, 1].map(|index| {
            let (_, transfer, rows) = algorithm.operands()[index];
            operand(context, index, transfer, rows, algorithm.tile[2])
        });
        let element_bytes = context.signature.types[0].accumulator().bytes();
        let [rows, columns] = algorithm.shuffle_tile();
        let store_width = gcd(algorithm.output.width, 16);
        let chunk = VECTOR_BYTES / element_bytes;
        let (slots, period) = (slots(context, VECTOR_BYTES, rows), store_width.max(chunk));
        let readers = (algorithm.output.cluster[1] * store_width).div_ceil(period);
        let buffer_bytes = operands[0].bytes + operands[1].bytes;
        let shuffle_bytes = rows * columns * element_bytes;
        Self {
            operands,
            sums: LdsTile {
                element_bytes,
                rows,
                chunk,
                padding: 0,
                slots,
                period,
                spread: spread(slots, readers),
                row_run: 1,
            },
            store_width,
            buffer_bytes,
            shuffle_bytes,
            lds_bytes: shuffle_bytes.max(buffer_bytes * algorithm.lds_buffers()),
        }
    }
}

fn operand(context: Context, index: usize, transfer: &Transfer, rows: u32, k: u32) -> Operand {
    let (element_bytes, k1) = (context.element_bytes(), transfer.k1);
    let contiguous = context.signature.contiguous(index);
    let global_width = match contiguous.is_some_and(|along| along as u32 == transfer.vector_dim) {
        true => gcd(transfer.global_width, VECTOR_BYTES / element_bytes),
        false => 1,
    };
    let slots = match transfer.lds_layout {
        LdsLayout::Xor => slots(context, k1 * element_bytes, rows),
        LdsLayout::Plain => 1,
    };
    let place = |dimension| transfer.cluster_order.iter().position(|&d| d == dimension);
    let writers_along_k = if place(0) > place(1) {
        transfer.cluster[0]
    } else {
        1
    };
    let is_along_rows = transfer.vector_dim == Along::Rows as u32;
    let lengths = [k / k1, rows, k1];
    Operand {
        slice: [0, 1, 2].map(|d| lengths[d] / transfer.cluster[d]),
        global_width,
        lds_width: gcd(transfer.lds_width, VECTOR_BYTES),
        tile: LdsTile {
            element_bytes,
            rows,
            chunk: k1,
            padding: transfer.lds_padding,
            slots,
            period: k1,
            spread: spread(slots, writers_along_k),
            row_run: if is_along_rows {
                global_width.min(slots)
            } else {
                1
            },
        },
        bytes: (k * (rows + transfer.lds_padding) * element_bytes).next_multiple_of(VECTOR_BYTES),
    }
}

/// How many rows' chunks span the banks once.
fn slots(context: Context, chunk_bytes: u32, rows: u32) -> u32 {
    let span = context.target.facts().lds_banks * 4;
    gcd(span / gcd(span, chunk_bytes), rows)
}

/// The step that gives each of `neighbours` threads in one row its own part of the banks.
fn spread(slots: u32, neighbours: u32) -> u32 {
    match neighbours {
        1 => 0,
        _ => (slots / neighbours.next_power_of_two()).max(1),
    }
}
