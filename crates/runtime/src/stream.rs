//! Streams: a queue, its order against the null stream, and capture.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{
    Device, Error, Event, Result, Work, device_failure,
    graph::{self, Capture},
    lock,
    queue::{Point, Queue},
    require,
    sanitizer::{self, Past},
};

/// Launch attributes by id, as the program set them. They tune hardware, so they are only kept.
pub type Attributes = Mutex<BTreeMap<u32, [u64; 8]>>;

#[derive(Clone, Debug, Default)]
pub struct StreamOptions {
    pub is_non_blocking: bool,
    pub priority: i32,
    /// A bit for each multiprocessor that it may use; empty for all.
    pub cu_mask: Vec<u32>,
}

pub struct Stream {
    pub id: u64,
    pub device: &'static Device,
    pub options: StreamOptions,
    pub attributes: Attributes,
    pub(crate) is_null: bool,
    queue: Arc<Queue>,
    pub(crate) capture: Mutex<Option<Arc<Capture>>>,
    pub(crate) past: Past,
}

impl Stream {
    pub fn new(device: &'static Device, options: StreamOptions) -> Arc<Self> {
        Self::create(device, options, false)
    }

    pub(crate) fn null(device: &'static Device, options: StreamOptions) -> Arc<Self> {
        Self::create(device, options, true)
    }

    fn create(device: &'static Device, options: StreamOptions, is_null: bool) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            device,
            queue: device.new_queue(!options.is_non_blocking),
            options,
            attributes: Attributes::default(),
            is_null,
            capture: Mutex::default(),
            past: Past::default(),
        })
    }

    /// The mask in force. One that leaves nothing is ignored.
    pub fn cu_mask(&self) -> Vec<u32> {
        let all = &self.device.cu_mask;
        let wanted = self.options.cu_mask.iter().chain(std::iter::repeat(&0));
        let both: Vec<_> = all
            .iter()
            .zip(wanted)
            .map(|(all, wanted)| all & wanted)
            .collect();
        if both.iter().any(|&word| word != 0) {
            both
        } else {
            all.clone()
        }
    }

    /// How many multiprocessors its kernels run on.
    pub(crate) fn multiprocessors(&self) -> u32 {
        let masked: u32 = self.cu_mask().iter().map(|word| word.count_ones()).sum();
        masked.min(self.device.usable_multiprocessors())
    }

    /// Work on other streams that anything queued now must follow.
    fn implicit_dependencies(&self) -> Vec<Point> {
        if self.is_null {
            let mut points = self.device.pending(true);
            points.retain(|point| !point.is_on(&self.queue));
            points
        } else if self.queue.is_blocking {
            self.device.null_stream().end().into_iter().collect()
        } else {
            Vec::new()
        }
    }

    pub(crate) fn end(&self) -> Option<Point> {
        self.queue.end()
    }

    /// Everything that must finish before a task queued now starts.
    pub(crate) fn pending(&self) -> Vec<Point> {
        let mut points = self.implicit_dependencies();
        points.extend(self.end());
        points
    }

    pub(crate) fn push(&self, will_wait: bool, task: impl FnOnce() + Send + 'static) -> Point {
        let dependencies = self.implicit_dependencies();
        let run = Box::new(move || {
            dependencies.iter().for_each(Point::wait);
            task();
        });
        let point = self.queue.push(will_wait, run);
        if will_wait {
            self.past.wait(|| point.wait());
        }
        point
    }

    /// Queues work, or adds it to the graph that this stream is capturing.
    pub fn submit(&self, work: Work) -> Result {
        work.check()?;
        match self.capturing()? {
            Some(capture) => capture.add(self, work),
            None => {
                let must_wait = work.blocks_the_host();
                work.enqueue(self, must_wait);
                Ok(())
            }
        }
    }

    /// Runs work for a call that has no `Async` in its name. As in HIP, work that touches only
    /// this device's memory is still just queued, and a copy between devices waits for both.
    pub fn submit_and_wait(&self, work: Work) -> Result {
        work.check()?;
        self.refuse_if_capturing()?;
        let mut must_wait = work.places().any(|place| place.is_always_synchronous());
        for owner in work.places().map(|place| place.device()) {
            must_wait |= owner != Some(self.device);
            if let Some(other) = owner.filter(|&owner| owner != self.device) {
                let points = || other.null_stream().pending();
                other
                    .past
                    .blocking
                    .wait(|| points().iter().for_each(Point::wait));
            }
        }
        work.enqueue(self, must_wait);
        device_failure()
    }

    /// Queues a host callback that cannot be part of a graph.
    pub fn call(&self, callback: impl FnOnce() + Send + 'static) -> Result {
        self.refuse_if_capturing()?;
        let announce = sanitizer::before_host_code(self);
        self.push(false, move || {
            announce();
            callback();
        });
        Ok(())
    }

    /// Makes later work wait for what `event` last recorded.
    pub fn wait_for(&self, event: &Arc<Event>) -> Result {
        match (event.captured(), self.capturing()?) {
            (Some(captured), _) => captured.join(self),
            // Work from before the capture is no part of the graph.
            (None, Some(_)) => Ok(()),
            (None, None) => self.submit(Work::WaitEvent(event.clone())),
        }
    }

    /// What a synchronise waits for.
    fn awaited(&self) -> (&Past, Vec<Point>) {
        if self.is_null {
            (&self.device.past.blocking, self.pending())
        } else {
            (&self.past, Vec::from_iter(self.end()))
        }
    }

    pub fn synchronize(&self) -> Result {
        self.refuse_if_capturing()?;
        let (past, points) = self.awaited();
        past.wait(|| points.iter().for_each(Point::wait));
        self.device.synchronizations.fetch_add(1, Relaxed);
        device_failure()
    }

    pub fn query(&self) -> Result {
        self.refuse_if_capturing()?;
        let (past, points) = self.awaited();
        let unfinished = || points.iter().filter(|point| !point.poll()).count();
        require(past.poll(|| unfinished() == 0), Error::NotReady)
    }

    /// The capture that this stream is part of. Using the null stream beside one is an error.
    pub(crate) fn capturing(&self) -> Result<Option<Arc<Capture>>> {
        if self.is_null {
            graph::forbid_null_stream(self.device)?;
        }
        Ok(self.capture())
    }

    pub fn capture(&self) -> Option<Arc<Capture>> {
        let mut capture = lock(&self.capture);
        capture.take_if(|capture| capture.is_over());
        capture.clone()
    }

    pub(crate) fn refuse_if_capturing(&self) -> Result {
        self.capturing()?.map_or(Ok(()), |capture| {
            Err(capture.invalidate(Error::StreamCaptureUnsupported))
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(capture) = self.capture() {
            capture.leave(self);
        }
    }
}
