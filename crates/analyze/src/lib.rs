//! What is slow on AMD GPUs: resources, occupancy, profiles and ranked advice.

mod results;

pub use results::*;
