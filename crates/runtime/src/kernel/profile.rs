//! Where `wavelift run --profile` attaches its counters.

use std::sync::LazyLock;

use wavelift_emu::Launch;
use wavelift_profile::{LaunchProfiler, Recorder};
use wavelift_protocol::codes;

use super::Function;
use crate::{config, report};

static RECORDER: LazyLock<Option<Recorder>> = LazyLock::new(|| {
    let folder = config::settings().as_ref().ok()?.profile.clone();
    folder.map(Recorder::new)
});

/// The instrument for one launch, if a profile is wanted.
pub(super) fn start<'a>(function: &'a Function, launch: &Launch) -> Option<LaunchProfiler<'a>> {
    let (recorder, image) = (RECORDER.as_ref()?, &function.image);
    let kernel = function.profile.get_or_init(|| {
        let (address, symbol) = (image.allocation.start, &function.metadata.name);
        checked(recorder.kernel(&image.file, address, symbol, &image.device.gpu))
    });
    Some((kernel.as_ref()?).launch(&function.kernel, launch, function.metadata.kernarg_bytes))
}

pub(super) fn finish(profiler: Option<LaunchProfiler>) {
    profiler.map(LaunchProfiler::finish).and_then(checked);
}

pub(crate) fn flush_profile() {
    RECORDER.as_ref().map(Recorder::flush).and_then(checked);
}

fn checked<T>(result: std::io::Result<T>) -> Option<T> {
    let complain = |error| {
        let cause = format!("the profile cannot be written: {error}");
        report::finding(codes::RUNTIME_FAILURE.finding(cause, "check the free space in TMPDIR"));
    };
    result.map_err(complain).ok()
}
