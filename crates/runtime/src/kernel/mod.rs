//! Loading device code and running it.

mod call;
mod diagnosis;
mod dispatch;
mod explain;
mod hostcall;
mod module;
mod printf;
mod profile;
mod registry;

pub use call::{Arguments, Call, Cooperation, Shape, launch_together};
pub(crate) use hostcall::Services;
pub use module::{Function, Module, Variable};
pub(crate) use profile::flush_profile;
pub(crate) use registry::announce_kernels;
pub use registry::{FatBinary, function, variable};
