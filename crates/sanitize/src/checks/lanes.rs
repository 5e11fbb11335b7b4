//! `assumes-32-lanes`: code written for 32 lanes that runs on 64.
//!
//! Two signs of it can be seen. A ballot has votes from the upper lanes, and only its low half is
//! ever used. Or a reduction shuffles down by 16 and less across the whole wave, and then lane 0
//! alone stores, so the values of the upper lanes are lost; that one is a warning, since they may
//! not matter. A third sign, two lanes 32 apart that write one address, is a data race.

use wavelift_diagnostic::Severity;
use wavelift_emu::Site;
use wavelift_isa::{Body, Operand, sgpr};
use wavelift_protocol::sanitizer::ASSUMES_32_LANES;

use crate::{
    Kernel,
    checks::shuffle,
    code::{Plan, Walk, operands},
    probe::Actor,
    report::{Here, note},
    values::{Class, Mark},
};

/// How one wave has treated its two halves.
#[derive(Default)]
pub(crate) struct Halves {
    ballots: Vec<Ballot>,
    /// It has shuffled from one half to the other.
    has_crossed: bool,
    /// The first step of a reduction from 16 down, and whether that has ended.
    ladder: Option<(u32, bool)>,
}

struct Ballot {
    site: u32,
    votes: u64,
    low_used_at: Option<u32>,
    is_high_used: bool,
}

fn mask_register(instruction: &wavelift_isa::Instruction) -> Option<u8> {
    match &instruction.body {
        Body::Vector(alu) if instruction.mnemonic.starts_with("v_cmp_") => match alu.mask_dst? {
            Operand::Sgpr { index, .. } if index != sgpr::EXEC => Some(index),
            _ => None,
        },
        _ => None,
    }
}

pub(crate) fn may_be_ballot(kernel: &Kernel, site: &Site) -> bool {
    const REACH: usize = 32;
    let Some(index) = mask_register(&site.instruction).filter(|_| kernel.is_wide()) else {
        return false;
    };
    let low = Operand::Sgpr { index, dwords: 1 };
    kernel.listing(site.pc).is_some_and(|(listing, start)| {
        listing.search(start, (), REACH, |_, next, ()| {
            if operands::sources(next).any(|source| source == low) {
                Walk::Found
            } else if operands::results(next).any(|result| operands::overlap(result, low)) {
                Walk::Stop
            } else {
                Walk::On
            }
        })
    })
}

/// Marks the halves of a compare's result.
pub(crate) fn voted(actor: &mut Actor, plan: &Plan) {
    let Some(index) = mask_register(&plan.instruction) else {
        return;
    };
    let votes = actor.value_in(Some(Operand::Sgpr { index, dwords: 2 }), 0);
    let (registers, ballots) = (&mut actor.wave.registers, &mut actor.wave.halves.ballots);
    let is_clean = registers
        .scalar(index)
        .or(registers.scalar(index + 1))
        .is_clean();
    if votes >> 32 != 0 && is_clean && plan.take_sample() {
        registers.set_scalar(index, Mark::new(Class::LowHalf, ballots.len()));
        registers.set_scalar(index + 1, Mark::new(Class::HighHalf, ballots.len()));
        ballots.push(Ballot {
            site: actor.site,
            votes,
            low_used_at: None,
            is_high_used: false,
        });
    }
}

/// Looks for the steps of a reduction in a wave whose upper half is active.
#[inline]
pub(crate) fn shuffled(actor: &mut Actor, plan: &Plan) {
    let Body::Lds(access) = &plan.instruction.body else {
        return;
    };
    if actor.wave.halves.has_crossed {
        return;
    }
    match shuffle::source(actor, plan, 0) {
        Some(32..) => (actor.wave.halves.has_crossed, actor.wave.halves.ladder) = (true, None),
        Some(16) if shuffle::source(actor, plan, 16) == Some(32) => {
            let value = |lane| actor.value_in(access.data[0], lane);
            let is_flat =
                |first: usize| (first..first + 32).all(|lane| value(lane) == value(first));
            // An upper half of one value, beside a lower one that differs, is a neutral filler.
            let is_filler = is_flat(32) && (value(32) == 0 || !is_flat(0) || value(0) != value(32));
            actor.wave.halves.ladder = (!is_filler).then_some((actor.site, false));
        }
        Some(1) => actor
            .wave
            .halves
            .ladder
            .iter_mut()
            .for_each(|ladder| ladder.1 = true),
        _ => {}
    }
}

impl Halves {
    pub fn used(&mut self, mark: Mark, site: u32) {
        let ballot = &mut self.ballots[mark.index()];
        match mark.class() {
            Class::HighHalf => ballot.is_high_used = true,
            _ => _ = ballot.low_used_at.get_or_insert(site),
        }
    }

    #[inline]
    /// Whether [`Self::stored`] has anything to do.
    pub fn awaits_store(&self) -> bool {
        self.ladder.is_some()
    }

    pub fn stored(&mut self, lanes: u64, here: Here) {
        if let Some((site, true)) = self.ladder.take()
            && lanes == 1
            && here.at(site).claim(ASSUMES_32_LANES, 0)
        {
            let what = "a reduction starts at a distance of 16 in a wave of 64 lanes, so lanes 32 to 63 are left out";
            let mut found = here.at(site).finding(
                ASSUMES_32_LANES,
                None,
                what,
                "start at warpSize / 2, or migrate the source with `wavelift migrate`",
            );
            found.severity = Severity::Warning;
            found
                .related
                .push(note("lane 0 alone stores the result here", here.stack()));
            here.emit(found, false);
        }
    }

    /// The wave ends, so a half that is unused stays so.
    pub fn finish(&self, here: Here) {
        for ballot in self.ballots.iter().filter(|ballot| !ballot.is_high_used) {
            let at = here.at(ballot.site);
            if let Some(used_at) = ballot.low_used_at.filter(|_| at.claim(ASSUMES_32_LANES, 0)) {
                let lane = 32 + (ballot.votes >> 32).trailing_zeros() as usize;
                let what = format!(
                    "a ballot is {:#018x}, and only its low 32 bits are used",
                    ballot.votes
                );
                let remedy = "keep lane masks in 64 bits, and use __popcll and __ffsll; or migrate the source with `wavelift migrate`";
                let mut found = at.finding(ASSUMES_32_LANES, Some(lane), &what, remedy);
                found
                    .related
                    .push(note("the low half is used here", here.at(used_at).stack()));
                here.emit(found, false);
            }
        }
    }
}
