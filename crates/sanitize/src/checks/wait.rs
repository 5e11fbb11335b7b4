//! `missing-wait`: a register read before the `s_waitcnt` for the load that fills it.
//!
//! Loads finish some time after they are issued, and hardware does not stall on their registers.
//! The compiler inserts the waits for its own loads, but not for those in inline assembly. Each load
//! is first followed through the code; only if some path misses the wait are its waves traced.

use wavelift_arch::{Generation, Target};
use wavelift_isa::{Body, Instruction, Operand, WaitCounts};
use wavelift_protocol::sanitizer::MISSING_WAIT;

use crate::{
    code::{Listing, Walk, operands},
    probe::Actor,
    report::note,
};

const VECTOR: usize = 0;
const LDS: usize = 1;
const SCALAR: usize = 2;
const STORES: usize = 3;

/// For each counter, how many operations a wait leaves outstanding.
fn limits(target: Target, instruction: &Instruction) -> [Option<u16>; 4] {
    let (Body::Scalar(alu), Some(name)) = (
        &instruction.body,
        instruction.mnemonic.strip_prefix("s_wait"),
    ) else {
        return [None; 4];
    };
    let all = alu.immediate.unwrap_or(0);
    let field = |low: u16, width: u16| Some(all >> low & ((1 << width) - 1));
    let both =
        |vector: Option<u16>, shared| [vector, shared, shared, vector.filter(|_| target.is_cdna())];
    match (name, target.generation()) {
        ("_idle", _) | ("cnt", Generation::Gfx12) => [Some(0); 4],
        ("cnt", _) => {
            let counts = WaitCounts::decode(target, all);
            both(Some(counts.vm), Some(counts.lgkm))
        }
        ("cnt_vmcnt" | "_loadcnt", _) => both(Some(all), None),
        ("cnt_lgkmcnt", _) => both(None, Some(all)),
        ("cnt_vscnt" | "_storecnt", _) => [None, None, None, Some(all)],
        ("_dscnt", _) => [None, Some(all), None, None],
        ("_kmcnt", _) => [None, None, Some(all), None],
        ("_loadcnt_dscnt", _) => [field(8, 6), field(0, 6), None, None],
        ("_storecnt_dscnt", _) => [None, field(0, 6), None, field(8, 6)],
        _ => [None; 4],
    }
}

/// Whether it waits for all of the wave's stores, on a target where that makes them visible.
pub(crate) fn flushes_stores(target: Target, instruction: &Instruction) -> bool {
    !matches!(target, Target::Gfx942 | Target::Gfx950)
        && limits(target, instruction)[STORES] == Some(0)
}

/// Which of the first three counters an instruction adds to.
fn counters(target: Target, instruction: &Instruction) -> [bool; 3] {
    let is_counted = || target.is_cdna() || !instruction.mnemonic.contains("_store");
    match instruction.body {
        Body::Flat(_) | Body::Buffer(_) => [
            is_counted(),
            instruction.mnemonic.starts_with("flat"),
            false,
        ],
        Body::Lds(_) => [false, true, false],
        Body::ScalarMemory(_) => [false, false, true],
        _ => [false; 3],
    }
}

/// A load that has not been waited for.
pub(crate) struct Load {
    site: u32,
    result: Operand,
    later: Later,
}

/// For each counter that a load is on, how many operations have followed it there.
type Later = [Option<u8>; 3];

fn issue(target: Target, instruction: &Instruction) -> Option<(Operand, Later)> {
    let later = counters(target, instruction).map(|counts| counts.then_some(0));
    // The other half of such a load's register may be read at any time.
    let is_followed = later != [None; 3] && !instruction.mnemonic.contains("_d16");
    Some((
        operands::results(instruction)
            .next()
            .filter(|_| is_followed)?,
        later,
    ))
}

fn step(target: Target, result: Operand, later: &mut Later, next: &Instruction) -> Walk {
    if operands::sources(next).any(|source| operands::overlap(source, result)) {
        return Walk::Found;
    }
    let (limits, counters) = (limits(target, next), counters(target, next));
    for counter in [VECTOR, LDS, SCALAR] {
        let Some(later) = &mut later[counter] else {
            continue;
        };
        if limits[counter].is_some_and(|limit| limit <= u16::from(*later)) {
            return Walk::Stop;
        }
        // Scalar loads return in any order, so only a wait for all of them counts.
        *later = (*later + u8::from(counters[counter] && counter != SCALAR)).min(64);
    }
    match operands::results(next).any(|other| operands::overlap(other, result)) {
        true => Walk::Stop,
        false => Walk::On,
    }
}

pub(crate) fn may_be_missing(target: Target, listing: &Listing, index: usize) -> bool {
    const REACH: usize = 400;
    issue(target, &listing.instructions[index]).is_some_and(|(result, later)| {
        listing.search(index, later, REACH, |_, next, later| {
            step(target, result, later, next)
        })
    })
}

pub(crate) fn issued(actor: &mut Actor, instruction: &Instruction) {
    let is_reported = actor
        .launch
        .sanitizer()
        .reports
        .has(MISSING_WAIT, actor.site, 0);
    if let Some((result, later)) =
        issue(actor.launch.kernel.target, instruction).filter(|_| !is_reported)
    {
        let site = actor.site;
        actor.wave.loads.push(Load {
            site,
            result,
            later,
        });
    }
}

pub(crate) fn check(actor: &mut Actor, next: &Instruction) {
    let (here, target) = (actor.here(), actor.launch.kernel.target);
    actor.wave.loads.retain_mut(|load| {
        let (walk, at) = (
            step(target, load.result, &mut load.later, next),
            here.at(load.site),
        );
        if walk == Walk::Found && at.claim(MISSING_WAIT, 0) {
            let wait = match (load.later, target.generation()) {
                ([Some(_), ..], Generation::Gfx12) => "s_wait_loadcnt 0",
                ([_, Some(_), _], Generation::Gfx12) => "s_wait_dscnt 0",
                (_, Generation::Gfx12) => "s_wait_kmcnt 0",
                ([Some(_), ..], _) => "s_waitcnt vmcnt(0)",
                _ => "s_waitcnt lgkmcnt(0)",
            };
            let what = "the result of this load is read before the wave has waited for it";
            let mut found = at.finding(
                MISSING_WAIT,
                None,
                what,
                &format!("put `{wait}` between the two"),
            );
            found.related.push(note(
                format!("`{}` reads it here", next.mnemonic),
                here.stack(),
            ));
            here.emit(found, false);
        }
        walk == Walk::On
    });
}
