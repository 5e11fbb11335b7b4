//! Calculations that checks and reports share.

pub(crate) mod cross_lane;
pub(crate) mod layout;
pub(crate) mod occupancy;
pub(crate) mod roofline;
