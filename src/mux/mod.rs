//! tmux. Panes are addressed by id and checked by token, never by name or title, and no text from
//! a user reaches an argument that tmux expands.

mod client;
mod listing;
mod panes;
mod screen;
pub mod wall;

pub use client::Tmux;
pub use listing::{Listed, Listing, Marks};
pub use panes::{Launch, Opened, Place};
pub use screen::{Row, Screen};
