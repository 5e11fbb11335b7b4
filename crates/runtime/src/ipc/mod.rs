//! Memory, pools and events that several processes share.
//!
//! Each shared thing is an anonymous file. A [`Ticket`] names the descriptor that keeps it open.

mod file;
mod memory;
mod signal;

pub use file::Ticket;
pub(crate) use file::{Purpose, SharedFile};
pub use memory::{close, export, export_from_pool, import, import_into_pool};
pub(crate) use signal::{Record, Signal};
