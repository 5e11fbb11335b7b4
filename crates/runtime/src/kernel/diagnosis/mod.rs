//! What a verification watches beside a launch, so that its verdict can say more.

mod progress;
mod snapshot;
mod upper_lanes;

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::SystemTime,
};

use wavelift_codeobj::{CodeObject, Frame};
use wavelift_emu::Instrument;
use wavelift_protocol::{Event, Line, Progress};

use self::{progress::Watchman, snapshot::Buffers, upper_lanes::LaneWatch};
use super::{Call, Function};
use crate::{config, report};
pub(super) use upper_lanes::Coverage;

/// The watchers of one launch.
#[derive(Default)]
pub(super) struct Watchers {
    progress: Option<Watchman>,
    lanes: Option<LaneWatch>,
    pub buffers: Option<Buffers>,
}

impl Watchers {
    pub fn start(call: &Call) -> Self {
        let Ok(settings) = config::settings() else {
            return Self::default();
        };
        let wanted = &settings.diagnosis;
        if wanted.progress {
            announce(&call.function);
        }
        let lanes = wanted.upper_lanes.then(|| LaneWatch::of(&call.function));
        Self {
            progress: wanted.progress.then(Watchman::default),
            lanes: lanes.flatten(),
            buffers: (wanted.snapshots.as_deref()).and_then(|folder| Buffers::of(call, folder)),
        }
    }

    pub fn instruments(&self) -> impl Iterator<Item = &dyn Instrument> {
        let progress = self.progress.iter().map(|one| one as &dyn Instrument);
        progress.chain(self.lanes.iter().map(|one| one as &dyn Instrument))
    }

    pub fn progress(&self, call: &Call) -> Option<Progress> {
        Some(self.progress.as_ref()?.report(call))
    }

    /// For a launch that ran to its end.
    pub fn finish(&self, call: &Call) {
        if let Some(lanes) = &self.lanes {
            lanes.finish(&call.function);
        }
        if let Some(buffers) = &self.buffers {
            buffers.record(call);
        }
    }
}

/// Names one launch in each second, so that a program of short launches is not taken for a stuck one.
fn announce(function: &Function) {
    static LAUNCHES: AtomicU64 = AtomicU64::new(0);
    static LAST_SECOND: AtomicU64 = AtomicU64::new(0);
    let number = LAUNCHES.fetch_add(1, Relaxed) + 1;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    if LAST_SECOND.swap(now.as_secs(), Relaxed) != now.as_secs() {
        report::event(&Event::KernelStarted {
            name: function.name(),
            number,
            unix_seconds: now.as_secs_f64(),
        });
    }
}

/// The user's line for the instruction at `pc`.
fn line_at(function: &Function, pc: u64) -> Option<Line> {
    let code = CodeObject::parse(&function.image.file).ok()?;
    let frames = code
        .debug_info()
        .frames(pc.wrapping_sub(function.image.allocation.start));
    Frame::users(&frames).map(line_of)
}

fn line_of(frame: &Frame) -> Line {
    Line {
        file: frame.file.clone(),
        line: frame.line,
    }
}
