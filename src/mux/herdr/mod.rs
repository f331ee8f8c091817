//! herdr, through its socket. mu's marks are metadata tokens on its workspaces and panes.

mod client;
pub mod keeper;
mod listing;
mod panes;
mod sessions;

pub use client::Herdr;
pub(super) use panes::{Owned, capture_all};
