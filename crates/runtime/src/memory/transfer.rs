//! Copies and fills, in up to three dimensions.

use std::sync::{
    Arc,
    atomic::Ordering::{Relaxed, SeqCst},
};

use wavelift_protocol::codes;

use super::{Backing, Hint, Pointer, arena, find, holding, locate};
use crate::{Device, Error, Result, report, require, runtime, sanitizer::Ticket};

/// A corner of a box in pitched memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub pointer: Pointer,
    /// Bytes, rows and slices from `pointer`.
    pub position: [u64; 3],
    pub pitch: u64,
    /// The logical size of a slice, in bytes and rows.
    pub slice: [u64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub to: Place,
    pub from: Place,
    /// Bytes, rows and slices.
    pub extent: [u64; 3],
    /// The `hipMemcpyKind`, kept for reading back. As in HIP, the addresses decide the direction.
    pub direction: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fill {
    pub to: Place,
    /// Bytes, rows and slices.
    pub extent: [u64; 3],
    pub value: u32,
    /// 1, 2 or 4.
    pub element_bytes: u32,
}

/// Where a box lies in host memory.
struct Resolved {
    backing: Arc<Backing>,
    offset: u64,
    /// The program's address for `offset`.
    address: u64,
    place: Place,
    is_live: bool,
}

impl Place {
    pub fn linear(pointer: Pointer, len: u64) -> Self {
        Self::pitched(pointer, len, [len, 1])
    }

    pub fn pitched(pointer: Pointer, pitch: u64, slice: [u64; 2]) -> Self {
        Self {
            pointer,
            position: [0; 3],
            pitch,
            slice,
        }
    }

    /// `None` for memory that the host can see.
    pub(crate) fn device(&self) -> Option<&'static Device> {
        find(self.pointer)
            .filter(|allocation| !allocation.kind.is_host_visible())?
            .device
    }

    /// Whether the program set `HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS` on it.
    pub(crate) fn is_always_synchronous(&self) -> bool {
        find(self.pointer)
            .is_some_and(|found| found.advice(self.pointer, 1, Hint::SyncMemops).is_some())
    }

    fn offset_of(&self, [x, y, z]: [u64; 3]) -> Option<u64> {
        let row = z.checked_mul(self.slice[1])?.checked_add(y)?;
        row.checked_mul(self.pitch)?.checked_add(x)
    }

    /// The first byte of a box that is not empty, and the distance to its end.
    fn span(&self, [width, rows, slices]: [u64; 3]) -> Option<(Pointer, u64)> {
        let start = self.pointer.0.checked_add(self.offset_of(self.position)?)?;
        let len = self.offset_of([width, rows - 1, slices - 1])?;
        start.checked_add(len).map(|_| (Pointer(start), len))
    }

    fn resolve(&self, extent: [u64; 3], may_be_pageable: bool) -> Option<Resolved> {
        let (start, len) = self.span(extent).filter(|_| !self.pointer.is_null())?;
        let (backing, offset, is_live) = match find(start) {
            Some(first) => {
                let mut end = first.end();
                while end < start.0 + len {
                    // Adjacent mappings of one reserved range share a backing.
                    let next = find(Pointer(end));
                    end = next
                        .filter(|next| Arc::ptr_eq(&next.backing, &first.backing))?
                        .end();
                }
                let offset = first.offset + (start.0 - first.start);
                (first.backing.clone(), offset, first.is_live.load(Relaxed))
            }
            None if may_be_pageable && !arena::contains(self.pointer.0) => {
                (Backing::of_program(start, len), 0, true)
            }
            None => return None,
        };
        Some(Resolved {
            backing,
            offset,
            address: start.0,
            place: *self,
            is_live,
        })
    }

    fn check(&self, what: &str, extent: [u64; 3], may_be_pageable: bool) -> Result {
        if self.resolve(extent, may_be_pageable).is_some() {
            return Ok(());
        }
        let (start, len) = self.span(extent).ok_or(Error::InvalidValue)?;
        let cause = format!(
            "refused {what} {len} bytes at {start:?}, which is {}",
            locate(start.0)
        );
        let remedy = "check the pointer and the size, and the status that the call returns";
        report::refused(cause, remedy);
        Err(Error::InvalidValue)
    }

    /// Queued work looks again when it runs, since a graph or another stream may outlive memory.
    fn resolve_late(&self, what: &str, extent: [u64; 3]) -> Option<Resolved> {
        let resolved = self
            .resolve(extent, true)
            .filter(|resolved| resolved.is_live);
        if resolved.is_none() {
            report_stale(what, self.pointer);
        }
        resolved
    }
}

impl Resolved {
    fn row(&self, row: u64, slice: u64) -> u64 {
        self.offset + (slice * self.place.slice[1] + row) * self.place.pitch
    }

    fn address_of(&self, offset: u64) -> u64 {
        self.address + (offset - self.offset)
    }
}

fn rows([_, rows, slices]: [u64; 3]) -> impl Iterator<Item = (u64, u64)> {
    (0..slices).flat_map(move |slice| (0..rows).map(move |row| (row, slice)))
}

/// Reports that queued work met memory that was valid when it was queued.
pub(crate) fn report_stale(what: &str, pointer: Pointer) {
    report::finding(codes::USE_AFTER_FREE.finding(
        format!(
            "{what} used address {pointer:?}, which is {}",
            locate(pointer.0)
        ),
        "make the free depend on the last use of the memory",
    ));
    runtime::fail(Error::IllegalAddress);
}

impl Transfer {
    pub fn linear(to: Pointer, from: Pointer, len: u64, direction: u32) -> Self {
        Self {
            to: Place::linear(to, len),
            from: Place::linear(from, len),
            extent: [len, 1, 1],
            direction,
        }
    }

    pub(crate) fn is_pageable(&self) -> bool {
        let sides = [self.to, self.from];
        !self.extent.contains(&0) && sides.iter().any(|side| find(side.pointer).is_none())
    }

    pub(crate) fn check(&self) -> Result {
        if self.extent.contains(&0) {
            return Ok(());
        }
        self.to.check("a copy to", self.extent, true)?;
        self.from.check("a copy from", self.extent, true)
    }

    /// The addresses that it reads first.
    pub(crate) fn first_row(&self) -> Option<std::ops::Range<u64>> {
        let (start, len) = self.from.span([self.extent[0], 1, 1])?;
        Some(start.0..start.0 + len)
    }

    pub(crate) fn run(&self, ticket: Option<Ticket>) {
        let mut checked = ticket.map(|ticket| ticket.transfer("copy"));
        if !self.extent.contains(&0)
            && let Some(to) = self.to.resolve_late("a copy", self.extent)
            && let Some(from) = self.from.resolve_late("a copy", self.extent)
        {
            for (row, slice) in rows(self.extent) {
                let (offset, source) = (to.row(row, slice), from.row(row, slice));
                if let Some(checked) = &mut checked {
                    checked.copy(
                        to.address_of(offset),
                        from.address_of(source),
                        self.extent[0],
                    );
                }
                to.backing
                    .copy_from(offset, &from.backing, source, self.extent[0]);
            }
        }
    }
}

impl Fill {
    pub(crate) fn check(&self) -> Result {
        require(matches!(self.element_bytes, 1 | 2 | 4), Error::InvalidValue)?;
        if self.extent.contains(&0) {
            return Ok(());
        }
        self.to.check("a fill of", self.extent, false)
    }

    pub(crate) fn run(&self, ticket: Option<Ticket>) {
        let mut checked = ticket.map(|ticket| ticket.transfer("fill"));
        if self.extent.contains(&0) {
            return;
        }
        let pattern = &self.value.to_le_bytes()[..self.element_bytes as usize];
        if let Some(to) = self.to.resolve_late("a fill", self.extent) {
            for (row, slice) in rows(self.extent) {
                let offset = to.row(row, slice);
                if let Some(checked) = &mut checked {
                    checked.fill(to.address_of(offset), self.extent[0]);
                }
                to.backing.fill(offset, self.extent[0], pattern);
            }
        }
    }
}

/// An aligned word of 4 or 8 bytes in an allocation.
pub(crate) struct Word {
    backing: Arc<Backing>,
    offset: u64,
    bytes: u64,
}

impl Word {
    pub fn at(pointer: Pointer, bytes: u64) -> Result<Self> {
        require(pointer.0.is_multiple_of(bytes), Error::InvalidValue)?;
        let allocation = holding(pointer, bytes)?;
        Ok(Self {
            backing: allocation.backing.clone(),
            offset: allocation.offset + (pointer.0 - allocation.start),
            bytes,
        })
    }

    pub fn load(&self) -> u64 {
        match self.bytes {
            4 => self.backing.u32_at(self.offset).load(SeqCst).into(),
            _ => self.backing.u64_at(self.offset).load(SeqCst),
        }
    }

    pub fn store(&self, value: u64) {
        match self.bytes {
            4 => self.backing.u32_at(self.offset).store(value as u32, SeqCst),
            _ => self.backing.u64_at(self.offset).store(value, SeqCst),
        }
    }
}
