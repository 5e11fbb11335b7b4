//! One kind of fault in each file.

pub(crate) mod alignment;
pub(crate) mod barrier;
pub(crate) mod bounds;
pub(crate) mod deadlock;
pub(crate) mod lanes;
mod lifetime;
pub(crate) mod race;
pub(crate) mod shuffle;
pub(crate) mod uninitialized;
pub(crate) mod wait;
