//! `divergent-barrier`: a barrier that not all waves of a workgroup reach.
//!
//! The hardware counts a wave at any barrier, or one that has ended, as having arrived. So the
//! kernel does not hang, and the barrier silently fails to order what it was meant to. A wave that
//! ends without writing anything has only returned early, which is harmless on these targets.

use wavelift_diagnostic::Severity;
use wavelift_protocol::sanitizer::DIVERGENT_BARRIER;

use crate::{
    probe::Actor,
    report::{Here, note},
};

const REMEDY: &str =
    "move __syncthreads() out of the condition, so that every thread of the block reaches it";

/// Who is at the barrier.
#[derive(Default)]
pub(crate) struct Meeting {
    /// The first wave to arrive, and its site.
    first: Option<(usize, u32)>,
    /// A wave that has ended, and whether it had written since its last barrier.
    absent: Option<(usize, bool)>,
}

impl Meeting {
    pub fn open(&mut self) {
        self.first = None;
    }
}

#[inline]
pub(crate) fn arrive(actor: &mut Actor) {
    actor.wave.has_written = false;
    let (wave, site) = *actor.meeting.first.get_or_insert((actor.index, actor.site));
    if site != actor.site {
        apart(actor.here(), wave, site);
    }
    if let Some(absent) = actor.meeting.absent.take() {
        missed(actor.here(), absent);
    }
}

pub(crate) fn leave(actor: &mut Actor) {
    let absent = (actor.index, actor.wave.has_written);
    match actor.meeting.first {
        Some((wave, site)) if wave != actor.index => missed(
            Here {
                wave,
                site,
                ..actor.here()
            },
            absent,
        ),
        _ if actor
            .meeting
            .absent
            .is_some_and(|(_, has_written)| has_written) => {}
        _ => actor.meeting.absent = Some(absent),
    }
}

#[cold]
fn apart(here: Here, wave: usize, site: u32) {
    if !here.claim(DIVERGENT_BARRIER, site) {
        return;
    }
    let (own, other) = (here.stack(), here.at(site).stack());
    // The compiler may have made two copies of one barrier.
    if own != other {
        let what = format!("this wave is at one barrier, and wave {wave} is at another");
        let mut found = here.finding(DIVERGENT_BARRIER, None, &what, REMEDY);
        found
            .related
            .push(note(format!("wave {wave} waits here"), other));
        here.emit(found, true);
    }
}

#[cold]
fn missed(here: Here, (wave, has_written): (usize, bool)) {
    if here.claim(DIVERGENT_BARRIER, u32::MAX - u32::from(has_written)) {
        let how = if has_written {
            "went past it, wrote memory and ended"
        } else {
            "returned without reaching it"
        };
        let what = format!("this wave is at a barrier, and wave {wave} {how}");
        let mut found = here.finding(DIVERGENT_BARRIER, None, &what, REMEDY);
        if !has_written {
            found.severity = Severity::Warning;
        }
        here.emit(found, false);
    }
}
