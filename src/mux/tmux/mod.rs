//! tmux, through its command line.

mod client;
mod listing;
mod panes;
mod sessions;
mod wall;

pub use client::Tmux;
pub(super) use panes::Owned;
pub(super) use wall::capture_all;
