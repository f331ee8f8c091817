//! Time from left to right: a lane for each agent, and the burn-up chart.

mod axis;
mod burn_up;
mod lanes;

pub use axis::Axis;
pub use burn_up::burn_up;
pub use lanes::{about, lane, legend};
