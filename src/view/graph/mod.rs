//! The plan as a layered graph, left to right: what to draw, where, and how.

mod channel;
mod export;
mod layers;
mod paint;
mod picture;
mod rows;
mod tracks;

pub use export::{Format, export};
pub use paint::{Light, legend, paint};
pub use picture::{Kind, Node, Picture, Point};
pub use tracks::Tracks;
