//! The plan as a layered graph, left to right: what to draw, where, and how.

mod channel;
mod export;
mod layers;
mod paint;
mod parts;
mod picture;
mod rows;
mod tracks;

pub use export::{Format, export};
pub use paint::{Light, legend, paint};
pub use parts::{Kind, Node};
pub use picture::Picture;
pub use tracks::Tracks;

/// Column and row.
pub type Point = (i32, i32);
