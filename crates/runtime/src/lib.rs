//! The HIP runtime for emulated GPUs. `wavelift-hip-abi` gives it its C names.
//!
//! A [`Device`] has [`Stream`]s, and a stream takes [`Work`]: it runs it in order, or adds it to a
//! [`graph::Graph`] while it is capturing. [`memory`] is one address space for all devices.

mod config;
mod device;
mod error;
mod event;
pub mod graph;
pub mod ipc;
pub mod kernel;
pub mod log;
pub mod memory;
mod os;
mod queue;
pub mod report;
pub mod rtc;
mod runtime;
mod sanitizer;
mod stream;
mod work;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::{Abi, Config};
pub use device::{Device, DeviceOptions};
pub use error::{Error, Result, require};
pub use event::Event;
pub use os::readable_end;
pub use runtime::{Runtime, attach, device_failure, shut_down};
pub use stream::{Attributes, Stream, StreamOptions};
pub use work::{Comparison, HostFunction, ValueOperation, Work};

/// A panic is reported where it is caught, so a poisoned lock need not raise a second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
