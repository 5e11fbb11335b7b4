//! `global_`, `flat_` and `scratch_` instructions.

use std::sync::atomic::{Ordering::SeqCst, fence};

use wavelift_isa::{CachePolicy, FlatAccess, sgpr};

use super::atomic::{Atomic, Update};
use super::global::Hint;
use super::shape::{Shape, lane_offsets};
use super::{
    Action, Checked, PRIVATE_APERTURE, SHARED_APERTURE, Transfer, for_transfer, lds,
    local_addresses, scratch,
};
use crate::lower::{Lowered, Lowering, NOT_IMPLEMENTED};
use crate::operation::Kind;
use crate::step::{Context, Flow, Source, Uniform};
use crate::wave::{Wave, join, lanes};
use crate::{Cpu, FaultKind, Space, form, matrix};

/// Lane `l` uses the address `base + offsets[l] + addend`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub offsets: u16,
    /// Without one, the row after `offsets` holds the high dwords.
    pub base: Option<Uniform>,
    pub addend: i64,
    /// The address may lie in the LDS or scratch aperture.
    pub is_flat: bool,
}

impl Address {
    /// Everything but the lane's offset.
    #[inline(always)]
    fn base_of(&self, wave: &Wave, lane: usize) -> u64 {
        let base = match self.base {
            Some(base) => base.pair(wave),
            None => join(0, wave.row(self.offsets + 1)[lane]),
        };
        base.wrapping_add_signed(self.addend)
    }

    #[inline(always)]
    fn of_lane(&self, wave: &Wave, lane: usize) -> u64 {
        self.base_of(wave, lane)
            .wrapping_add(wave.row(self.offsets)[lane].into())
    }

    /// Fills in 32 lanes from `first` on, in loops that become vector code.
    #[inline(always)]
    fn of_half(&self, wave: &Wave, first: usize, addresses: &mut [u64; 64]) {
        let (low, addresses) = (
            &wave.row(self.offsets)[first..first + 32],
            &mut addresses[first..first + 32],
        );
        if self.base.is_some() {
            let base = self.base_of(wave, 0);
            for lane in 0..32 {
                addresses[lane] = base.wrapping_add(low[lane].into());
            }
        } else {
            let high = &wave.row(self.offsets + 1)[first..first + 32];
            for lane in 0..32 {
                addresses[lane] = join(low[lane], high[lane]).wrapping_add_signed(self.addend);
            }
        }
    }

    /// Whether all lanes, active or not, have the same base.
    #[inline(always)]
    fn has_one_base(&self, cpu: Cpu, wave: &Wave) -> bool {
        self.base.is_some() || {
            let high = wave.row(self.offsets + 1);
            if wave.is_wide() {
                cpu.has_stride::<0>(&high[..])
            } else {
                cpu.has_stride::<0>(&high[..32])
            }
        }
    }

    /// Those of `wanted` whose base is the same as that of `lane`.
    fn sharing_base(&self, wave: &Wave, lane: usize, wanted: u64) -> u64 {
        if self.base.is_some() {
            return wanted;
        }
        let high = wave.row(self.offsets + 1);
        let differs = |other: &usize| high[*other] != high[lane];
        lanes(wanted)
            .filter(differs)
            .fold(wanted, |same, other| same ^ 1 << other)
    }

    #[inline(always)]
    fn aperture_of(&self, wave: &Wave, lane: usize) -> Option<u32> {
        let high = (self.is_flat && self.base.is_none()).then(|| wave.row(self.offsets + 1)[lane]);
        high.filter(|high| [SHARED_APERTURE, PRIVATE_APERTURE].contains(high))
    }

    /// Those of `wanted` that address `aperture`, or global memory.
    #[inline(always)]
    fn lanes_in(&self, aperture: Option<u32>, wave: &Wave, wanted: u64) -> u64 {
        if !self.is_flat {
            return wanted;
        }
        lanes(wanted)
            .filter(|&lane| self.aperture_of(wave, lane) == aperture)
            .fold(0, |mask, lane| mask | 1 << lane)
    }

    fn announce(self, lowering: &mut Lowering, action: Action) {
        let enable = lowering.enable;
        lowering.announce(
            Space::Global,
            action.touch(),
            #[inline(always)]
            move |wave, addresses| {
                self.of_half(wave, 0, addresses);
                if wave.is_wide() {
                    self.of_half(wave, 32, addresses);
                }
                self.lanes_in(None, wave, wave.mask(enable))
            },
        );
        let apertures = [
            (Space::Lds, SHARED_APERTURE),
            (Space::Scratch, PRIVATE_APERTURE),
        ];
        for (space, aperture) in apertures.into_iter().filter(|_| self.is_flat) {
            lowering.announce(space, action.touch(), move |wave, addresses| {
                local_addresses(wave, Some(self.offsets), self.addend as u32, addresses);
                self.lanes_in(Some(aperture), wave, wave.mask(enable))
            });
        }
    }

    #[inline(never)]
    fn through_aperture(
        &self,
        aperture: u32,
        wave: &mut Wave,
        context: &mut Context,
        action: Action,
        wanted: u64,
    ) -> Checked {
        let (offsets, addend) = (self.offsets, self.addend as u32);
        if aperture == SHARED_APERTURE {
            lds::access(
                wave,
                &mut context.group.lds,
                action,
                lds::Address { offsets, addend },
                wanted,
            )
        } else {
            scratch::access(wave, action, Some(offsets), addend, wanted)
        }
    }
}

fn push_transfer<const BYTES: usize, const STORE: bool>(
    lowering: &mut Lowering,
    what: Transfer,
    address: Address,
) {
    let (enable, hint) = (lowering.enable, Hint::default());
    // Only single lanes are sure to be read whole, which a load that watches other threads needs.
    let polls = lowering.polls;
    lowering.push_wide(
        #[inline(always)]
        move |cpu: Cpu, wave: &mut Wave, context: &mut Context| {
            let mut pending = wave.mask(enable);
            let Some(lane) = lanes(pending).next() else {
                return Flow::Next;
            };
            if address.aperture_of(wave, lane).is_none()
                && address.has_one_base(cpu, wave)
                && let Some(span) = context.global.recent_span(&hint)
                && let Some(window) = span.window::<BYTES, STORE>(address.base_of(wave, lane), 0)
            {
                if BYTES <= 4 || !polls {
                    pending = window.regular_chunks(
                        cpu,
                        &mut wave.rows,
                        address.offsets,
                        what.data,
                        pending,
                    );
                }
                if pending != 0 {
                    pending =
                        window.single_lanes(&mut wave.rows, address.offsets, what.data, pending);
                }
            }
            if pending == 0 {
                return Flow::Next;
            }
            let result =
                region_by_region::<BYTES, STORE>(wave, context, what, &address, &hint, pending);
            context.proceed(result)
        },
    );
}

/// Each round serves the lanes that share a region with the first one left.
#[inline(never)]
fn region_by_region<const BYTES: usize, const STORE: bool>(
    wave: &mut Wave,
    context: &mut Context,
    what: Transfer,
    address: &Address,
    hint: &Hint,
    mut pending: u64,
) -> Checked {
    while let Some(lane) = lanes(pending).next() {
        let together = address.sharing_base(wave, lane, pending);
        pending &= !together;
        if let Some(aperture) = address.aperture_of(wave, lane) {
            address.through_aperture(aperture, wave, context, Action::Transfer(what), together)?;
            continue;
        }
        let (base, start) = (address.base_of(wave, lane), address.of_lane(wave, lane));
        pending |= match context
            .global
            .span(start, hint)
            .and_then(|span| span.window::<BYTES, STORE>(base, 0))
        {
            Some(window) => {
                window.single_lanes(&mut wave.rows, address.offsets, what.data, together)
            }
            None => together,
        };
        if pending >> lane & 1 == 1 {
            pending ^= 1 << lane;
            across_regions(wave, context, what, start, lane)?;
        }
    }
    Ok(())
}

/// The last resort for one lane, and where an invalid access is reported.
#[cold]
pub(super) fn across_regions(
    wave: &mut Wave,
    context: &mut Context,
    what: Transfer,
    address: u64,
    lane: usize,
) -> Checked {
    let mut bytes = [[0; 4]; 4];
    let rows = &mut wave.rows[what.data.into()..][..what.bytes.div_ceil(4) as usize];
    if what.is_store {
        bytes
            .iter_mut()
            .zip(&*rows)
            .for_each(|(bytes, row)| *bytes = row[lane].to_le_bytes());
    }
    let moved = context.global.across_regions(
        address,
        &mut bytes.as_flattened_mut()[..what.bytes as usize],
        what.is_store,
    );
    moved.ok_or_else(|| Action::Transfer(what).fault(Space::Global, address, lane))?;
    rows.iter_mut()
        .zip(bytes)
        .for_each(|(row, bytes)| row[lane] = u32::from_le_bytes(bytes));
    Ok(())
}

#[inline(never)]
fn update(
    wave: &mut Wave,
    context: &mut Context,
    atomic: &Atomic,
    address: &Address,
    hint: &Hint,
    wanted: u64,
) -> Checked {
    for lane in lanes(wanted) {
        if let Some(aperture) = address.aperture_of(wave, lane) {
            address.through_aperture(
                aperture,
                wave,
                context,
                Action::Atomic(*atomic),
                1 << lane,
            )?;
            continue;
        }
        let address = address.of_lane(wave, lane);
        match context
            .global
            .span(address, hint)
            .map(|span| span.word(address, atomic.is_wide()))
        {
            Some(Some(word)) => atomic.on_lane(wave, lane, word, true),
            Some(None) if !address.is_multiple_of(atomic.bytes.into()) => {
                return Err(Box::new(FaultKind::MisalignedAtomic {
                    address,
                    bytes: atomic.bytes,
                    lane: lane as u32,
                }));
            }
            _ => return Err(Action::Atomic(*atomic).fault(Space::Global, address, lane)),
        }
    }
    Ok(())
}

pub(super) fn push(lowering: &mut Lowering, action: Action, address: Address) -> Lowered {
    let (enable, hint) = (lowering.enable, Hint::default());
    let is_last = lowering.is_last;
    address.announce(lowering, action);
    match action {
        Action::Transfer(what) => for_transfer!(what, push_transfer(lowering, what, address)),
        Action::Atomic(atomic) => lowering.push_wide(
            #[inline(always)]
            move |cpu: Cpu, wave: &mut Wave, context: &mut Context| {
                let mut pending = wave.mask(enable);
                if let Some(amounts) = atomic.counter_amounts()
                    && address.has_one_base(cpu, wave)
                {
                    let (base, offsets, amounts) = (
                        address.base_of(wave, 0),
                        wave.row(address.offsets),
                        wave.row(amounts),
                    );
                    if is_last {
                        pending = context.tally.count(base, offsets, amounts, pending);
                        if pending == 0 {
                            return Flow::Next;
                        }
                        context.tally.consider(context.global.recent_region(&hint));
                    }
                    if let Some(span) = context.global.recent_span(&hint) {
                        pending = span.count(base, offsets, amounts, pending);
                    }
                }
                let result = update(wave, context, &atomic, &address, &hint, pending);
                context.proceed(result)
            },
        ),
    }
    let Address {
        offsets,
        base,
        addend,
        ..
    } = address;
    action.describe(
        lowering,
        form::Address::Global {
            offsets,
            base,
            addend,
        },
    );
    Ok(())
}

/// A wave can see another workgroup's progress only through a load that bypasses its cache, or
/// through an atomic that returns.
pub(super) fn may_poll(is_store: bool, cache: CachePolicy) -> bool {
    !is_store && (cache.glc || cache.dlc || cache.scope != 0)
}

/// Cache write-backs and invalidations order a wave's accesses; there is no cache to act on.
pub(super) fn lower_cache_control(lowering: &mut Lowering, name: &str) -> Option<()> {
    (name.contains("inv") || name.starts_with("wb")).then(|| {
        lowering.polls = true;
        lowering.effect(|_| fence(SeqCst));
    })
}

pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, access: &FlatAccess) -> Lowered {
    let (segment, name) = mnemonic.split_once('_').ok_or(NOT_IMPLEMENTED)?;
    if lower_cache_control(lowering, name).is_some() {
        return Ok(());
    }
    if name.starts_with("load_tr") {
        return matrix::lower_transposing_global_load(lowering, mnemonic, access);
    }
    lowering.polls = may_poll(name.starts_with("store"), access.cache);
    let run = |lowering: &mut Lowering, action: Action| {
        push_in_segment(lowering, segment, action, access)
    };
    if let Some(name) = name.strip_prefix("atomic_") {
        let update = Update::parse(name)?;
        let result = access
            .dst
            .map(|dst| lowering.rows(Some(dst), update.dwords()))
            .transpose()?;
        let atomic = update.with_data(lowering.rows(access.data, update.data_dwords())?, result);
        return run(lowering, Action::Atomic(atomic));
    }
    if name.ends_with("_block") {
        return lower_block(lowering, segment, name == "store_block", access);
    }
    let shape = Shape::parse(name)?;
    let transfer = |lowering: &mut Lowering, what: Transfer| run(lowering, Action::Transfer(what));
    if access.to_lds || name.contains("_lds_") {
        return lds::receive(lowering, shape, access.offset as u32, transfer);
    }
    shape.lower(
        lowering,
        if shape.is_store {
            access.data
        } else {
            access.dst
        },
        transfer,
    )
}

fn push_in_segment(
    lowering: &mut Lowering,
    segment: &str,
    action: Action,
    access: &FlatAccess,
) -> Lowered {
    if segment == "scratch" {
        return push_scratch(lowering, action, access);
    }
    let address = address(lowering, access, segment == "flat")?;
    push(lowering, action, address)
}

/// Moves those of 32 consecutive registers whose bit is set in M0.
fn lower_block(
    lowering: &mut Lowering,
    segment: &str,
    is_store: bool,
    access: &FlatAccess,
) -> Lowered {
    let first = lowering.rows(if is_store { access.data } else { access.dst }, 32)?;
    for dword in 0..32 {
        let access = FlatAccess {
            offset: access.offset + 4 * i32::from(dword),
            ..access.clone()
        };
        let action = Action::Transfer(Transfer {
            is_store,
            bytes: 4,
            data: first + dword,
        });
        let step =
            lowering.detached(|lowering| push_in_segment(lowering, segment, action, &access))?;
        lowering.push(move |wave, context| {
            if wave.scalar(sgpr::M0) >> dword & 1 == 1 {
                step(wave, context)
            } else {
                Flow::Next
            }
        });
    }
    Ok(())
}

fn address(lowering: &mut Lowering, access: &FlatAccess, is_flat: bool) -> Lowered<Address> {
    let base = access
        .scalar_address
        .map(|base| lowering.uniform(Some(base), Kind::Int64))
        .transpose()?;
    let offsets = match access.address {
        Some(_) => lowering.rows(access.address, if base.is_some() { 1 } else { 2 })?,
        // Only the `addtid` forms have no address register.
        None => lane_offsets(lowering, Source::constant(0), 0, 4)?,
    };
    let base = base.or(access.address.is_none().then_some(Uniform::constant(0)));
    Ok(Address {
        offsets,
        base,
        addend: access.offset.into(),
        is_flat,
    })
}

/// Loads `bytes` for each enabled lane from the instruction's global address into the rows from `data` on.
pub(crate) fn push_load(
    lowering: &mut Lowering,
    data: u16,
    bytes: u32,
    access: &FlatAccess,
) -> Lowered {
    let address = address(lowering, access, false)?;
    push(
        lowering,
        Action::Transfer(Transfer {
            is_store: false,
            bytes,
            data,
        }),
        address,
    )
}

fn push_scratch(lowering: &mut Lowering, action: Action, access: &FlatAccess) -> Lowered {
    let offsets = access
        .address
        .map(|address| lowering.rows(Some(address), 1))
        .transpose()?;
    let (base, addend) = (
        lowering.uniform_or_zero(access.scalar_address, Kind::Int32)?,
        access.offset as u32,
    );
    lowering.announce(Space::Scratch, action.touch(), move |wave, addresses| {
        local_addresses(
            wave,
            offsets,
            base.dword(wave).wrapping_add(addend),
            addresses,
        );
        wave.exec()
    });
    lowering.push_wide(
        #[inline(always)]
        move |_: Cpu, wave: &mut Wave, context: &mut Context| {
            let result = scratch::access(
                wave,
                action,
                offsets,
                base.dword(wave).wrapping_add(addend),
                wave.exec(),
            );
            context.proceed(result)
        },
    );
    Ok(())
}
