//! HIP's functions, by topic.

mod capture;
mod context;
mod copy;
mod device;
mod error;
mod event;
mod fill;
mod function;
mod graph;
mod graph_exec;
mod ipc;
mod launch;
mod memory;
mod module;
mod node;
mod node_parameters;
mod pointer;
mod pool;
mod properties;
mod registration;
mod rtc;
mod stream;
mod support;
mod virtual_memory;

pub use self::{
    capture::*, context::*, copy::*, device::*, error::*, event::*, fill::*, function::*, graph::*,
    graph_exec::*, ipc::*, launch::*, memory::*, module::*, node::*, pointer::*, pool::*,
    properties::*, registration::*, rtc::*, stream::*, support::*, virtual_memory::*,
};

/// What nearly every topic needs.
mod prelude {
    pub use std::sync::Arc;

    pub use wavelift_runtime::{Abi, Device, Error, Result, Work, memory::Pointer, require};

    pub use crate::{
        c::{Plain, Ptr, Text, Untyped},
        constants::*,
        entry::{Bare, status},
        handle::Handle,
        structs::*,
        thread::{StreamHandle, current_device, device},
    };

    /// Fails with `hipErrorInvalidValue` unless `condition` holds.
    pub fn valid(condition: bool) -> Result {
        require(condition, Error::InvalidValue)
    }
}
