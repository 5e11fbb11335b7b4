//! Events.

use wavelift_runtime::Event;

use super::prelude::*;

fn get(event: Handle<Event>) -> Result<Arc<Event>> {
    event.get_or(Error::InvalidHandle)
}

pub fn hipEventCreate(event: Ptr<Handle<Event>>) -> Result {
    hipEventCreateWithFlags(event, 0)
}

pub fn hipEventCreateWithFlags(event: Ptr<Handle<Event>>, flags: u32) -> Result {
    const RELEASE: u32 =
        hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem;
    let is_timed = flags & hipEventDisableTiming == 0;
    valid(
        flags & !(RELEASE | hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess)
            == 0,
    )?;
    valid((flags & RELEASE).count_ones() <= 1 && !(is_timed && flags & hipEventInterprocess != 0))?;
    event.set_with(|| match flags & hipEventInterprocess {
        0 => Ok(Handle::own(Event::new(current_device()?, is_timed))),
        _ => Event::exportable(current_device()?).map(Handle::own),
    })
}

pub fn hipEventDestroy(event: Handle<Event>) -> Result {
    event.destroy(Error::InvalidHandle).map(drop)
}

pub fn hipEventRecord(event: Handle<Event>, stream: StreamHandle) -> Result {
    get(event)?.record(&*stream.get()?)
}

pub fn hipEventRecordWithFlags(event: Handle<Event>, stream: StreamHandle, flags: u32) -> Result {
    match flags {
        0 => hipEventRecord(event, stream),
        hipEventRecordExternal => stream.get()?.submit(Work::RecordEvent(get(event)?)),
        _ => Err(Error::InvalidValue),
    }
}

pub fn hipEventSynchronize(event: Handle<Event>) -> Result {
    get(event)?.synchronize()
}

pub fn hipEventQuery(event: Handle<Event>) -> Result {
    get(event)?.query()
}

pub fn hipEventElapsedTime(
    milliseconds: Ptr<f32>,
    start: Handle<Event>,
    end: Handle<Event>,
) -> Result {
    milliseconds.set_with(|| get(end)?.milliseconds_since(&*get(start)?))
}
