//! HIP's promises about the order of work, as the sanitizer's moments.
//!
//! The queues forget work as soon as it has ended, but whether two operations race must not depend
//! on that. So these follow the program's calls alone.

use std::{collections::HashMap, sync::Mutex};

use wavelift_sanitize::Moment;

use super::{Ticket, backtrace, get};
use crate::{Stream, lock};

/// All that comes before the end of a stream, an event or a graph's launch.
#[derive(Default)]
pub(crate) struct Past(Mutex<Moment>);

/// The pasts of a device's streams, joined.
#[derive(Default)]
pub(crate) struct DevicePast {
    pub all: Past,
    /// The null stream, and those that keep order with it.
    pub blocking: Past,
    null: Past,
}

impl Past {
    fn now(&self) -> Moment {
        lock(&self.0).clone()
    }

    /// Runs `wait`, after which the host knows this past.
    pub fn wait<T>(&self, wait: impl FnOnce() -> T) -> T {
        let Some(sanitizer) = get() else {
            return wait();
        };
        let (moment, result) = (self.now(), wait());
        sanitizer.waited_for(&moment);
        result
    }

    /// Runs `is_done`; if that is true, the host knows this past.
    pub fn poll(&self, is_done: impl FnOnce() -> bool) -> bool {
        let Some(sanitizer) = get() else {
            return is_done();
        };
        let (moment, is_done) = (self.now(), is_done());
        if is_done {
            sanitizer.waited_for(&moment);
        }
        is_done
    }

    /// Becomes what `stream` has been given so far.
    pub fn record(&self, stream: &Stream) {
        if let Some(sanitizer) = get() {
            *lock(&self.0) = extend(stream, |moment| {
                sanitizer.follow_host(moment);
                moment.clone()
            });
        }
    }

    /// Puts itself before the later work of `stream`.
    pub fn precede(&self, stream: &Stream) {
        if get().is_some() {
            let own = self.now();
            extend(stream, |moment| moment.join(&own));
        }
    }
}

/// Changes a stream's past, with its order against the null stream.
fn extend<T>(stream: &Stream, change: impl FnOnce(&mut Moment) -> T) -> T {
    let (device, is_blocking) = (&stream.device.past, !stream.options.is_non_blocking);
    let mut moment = lock(&stream.past.0);
    match (stream.is_null, is_blocking) {
        (true, _) => moment.join(&device.blocking.now()),
        (false, true) => moment.join(&device.null.now()),
        (false, false) => {}
    }
    let result = change(&mut moment);
    for (past, holds_it) in [
        (&device.all, true),
        (&device.blocking, is_blocking),
        (&device.null, stream.is_null),
    ] {
        if holds_it {
            lock(&past.0).join(&moment);
        }
    }
    result
}

/// Stands for the next operation of `stream`.
pub(crate) fn enqueue(stream: &Stream) -> Option<Ticket> {
    let sanitizer = get()?;
    let name = match stream.is_null {
        true => format!("the null stream of device {}", stream.device.ordinal),
        false => format!("stream {} of device {}", stream.id, stream.device.ordinal),
    };
    let origin = backtrace::here();
    Some(extend(stream, |moment| {
        sanitizer.enqueue(moment, name.into(), origin)
    }))
}

/// Gives what to do just before `stream` calls the program, which may pass the news on to any thread.
pub(crate) fn before_host_code(stream: &Stream) -> impl FnOnce() + Send + use<> {
    let past = Past::default();
    past.record(stream);
    get().inspect(|sanitizer| sanitizer.expect_host_signals());
    // While it is pending, a kernel that waits for the host is not deadlocked.
    let ticket = enqueue(stream);
    move || past.wait(|| drop(ticket))
}

/// Keeps the branches of a graph apart, though they run on one stream.
pub(crate) struct Branches<'a> {
    stream: &'a Stream,
    start: Moment,
    /// After each node, by its address.
    ends: HashMap<usize, Moment>,
}

impl<'a> Branches<'a> {
    pub fn new(stream: &'a Stream) -> Option<Self> {
        get().map(|_| Self {
            stream,
            start: stream.past.now(),
            ends: HashMap::new(),
        })
    }

    /// Runs `enqueue` for a node, with the stream's past cut back to that of its dependencies.
    pub fn enqueue(&mut self, node: usize, dependencies: &[usize], enqueue: impl FnOnce()) {
        let mut earlier = dependencies.iter().filter_map(|one| self.ends.get(one));
        let mut moment = earlier.next().unwrap_or(&self.start).clone();
        earlier.for_each(|other| moment.join(other));
        *lock(&self.stream.past.0) = moment;
        enqueue();
        self.ends.insert(node, self.stream.past.now());
    }
}

impl Drop for Branches<'_> {
    fn drop(&mut self) {
        extend(self.stream, |moment| {
            self.ends.values().for_each(|end| moment.join(end))
        });
    }
}
