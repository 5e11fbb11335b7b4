//! Events.

use std::{
    sync::{Arc, Mutex, OnceLock, atomic::Ordering::Relaxed},
    time::Instant,
};

use crate::{
    Device, Error, Result, Stream, device_failure,
    graph::CapturedPoint,
    ipc::{self, Signal, Ticket},
    lock,
    queue::Point,
    require,
    sanitizer::Past,
};

pub struct Event {
    device: &'static Device,
    is_timed: bool,
    record: Mutex<Record>,
    /// The records of all processes, if it is for several.
    signal: Option<Signal>,
    pub(crate) past: Past,
}

#[derive(Clone)]
enum Record {
    None,
    Queued {
        /// `None` if the stream had nothing left to do.
        point: Option<Point>,
        time: Arc<OnceLock<Instant>>,
    },
    Captured(CapturedPoint),
}

impl Event {
    pub fn new(device: &'static Device, is_timed: bool) -> Arc<Self> {
        Self::create(device, is_timed, None)
    }

    pub fn exportable(device: &'static Device) -> Result<Arc<Self>> {
        Ok(Self::create(device, false, Some(Signal::new(device)?)))
    }

    pub fn export(&self) -> Result<Ticket> {
        let signal = self.signal.as_ref();
        signal
            .map(Signal::ticket)
            .ok_or(Error::InvalidConfiguration)
    }

    pub fn import(device: &'static Device, ticket: Ticket) -> Result<Arc<Self>> {
        Ok(Self::create(device, false, Some(Signal::open(ticket)?)))
    }

    fn create(device: &'static Device, is_timed: bool, signal: Option<Signal>) -> Arc<Self> {
        Arc::new(Self {
            device,
            is_timed,
            record: Mutex::new(Record::None),
            signal,
            past: Past::default(),
        })
    }

    pub fn record(&self, stream: &Stream) -> Result {
        match stream.capturing()? {
            Some(capture) => *lock(&self.record) = Record::Captured(capture.point(stream)?),
            None => {
                require(stream.device == self.device, Error::InvalidHandle)?;
                self.enqueue_record(stream);
            }
        }
        Ok(())
    }

    pub(crate) fn enqueue_record(&self, stream: &Stream) {
        self.past.record(stream);
        let time = Arc::new(OnceLock::new());
        let stamp = {
            let (time, shared) = (time.clone(), self.signal.as_ref().map(Signal::begin));
            move || {
                _ = time.set(Instant::now());
                shared.inspect(ipc::Record::finish);
            }
        };
        let point = if stream.pending().is_empty() {
            stamp();
            None
        } else {
            Some(stream.push(false, stamp))
        };
        *lock(&self.record) = Record::Queued { point, time };
    }

    /// Where it was recorded, if that was in a capture that is still going on.
    pub(crate) fn captured(&self) -> Option<CapturedPoint> {
        match &*lock(&self.record) {
            Record::Captured(point) if !point.capture.is_over() => Some(point.clone()),
            _ => None,
        }
    }

    pub(crate) fn point(&self) -> Option<Point> {
        match &*lock(&self.record) {
            Record::Queued { point, .. } => point.clone(),
            _ => None,
        }
    }

    /// The latest record by any process, if it is for several.
    pub(crate) fn shared_record(&self) -> Option<ipc::Record> {
        self.signal.as_ref().map(Signal::latest)
    }

    fn refuse_if_captured(&self) -> Result {
        let captured = self.captured();
        captured.map_or(Ok(()), |point| {
            Err(point.capture.invalidate(Error::CapturedEvent))
        })
    }

    pub fn synchronize(&self) -> Result {
        self.refuse_if_captured()?;
        self.past.wait(|| self.point().inspect(Point::wait));
        self.shared_record().inspect(ipc::Record::wait);
        self.device.synchronizations.fetch_add(1, Relaxed);
        device_failure()
    }

    pub fn query(&self) -> Result {
        self.refuse_if_captured()?;
        require(
            self.past
                .poll(|| self.point().is_none_or(|point| point.poll()))
                && self
                    .shared_record()
                    .is_none_or(|record| record.is_finished()),
            Error::NotReady,
        )
    }

    /// Host time, so the time that emulation took and no estimate for hardware.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        require(self.device == start.device, Error::InvalidHandle)?;
        let [start, end] = [start, self].map(|event| {
            require(event.is_timed, Error::InvalidHandle)?;
            let Record::Queued { time, .. } = lock(&event.record).clone() else {
                return Err(Error::InvalidHandle);
            };
            event.query()?;
            time.get().copied().ok_or(Error::NotReady)
        });
        let (end, start) = (end?, start?);
        let seconds = (end - start).as_secs_f64() - (start - end).as_secs_f64();
        Ok((seconds * 1e3) as f32)
    }
}
