//! The live dashboard. It only reads: [`App`] turns messages into state and effects, `feeds` read in
//! the background, and `runtime` joins them to a terminal.

mod app;
mod chord;
pub mod clipboard;
mod feeds;
mod handover;
mod input;
pub mod keymap;
mod memory;
mod pages;
mod runtime;
mod terminal;

pub use app::{App, Effect, Message, Snapshot, Wish};
pub use chord::Chord;
pub use memory::Memory;
pub use runtime::{run, show_once};

use crate::sys::{Config, Paths};
use crate::view::Look;

pub struct Options {
    pub paths: Paths,
    /// The workstreams to show. With none, all of them, as they come.
    pub only: Vec<String>,
    pub first: Option<String>,
    pub look: Look,
    pub config: Config,
    /// Open on what needs you, and close after a jump or a copy.
    pub popup: bool,
    /// Whether a row may offer to spawn an agent. In the demo, a real one would outlive it.
    pub offers_spawn: bool,
    /// A word that marks the whole screen.
    pub label: Option<&'static str>,
    /// What the footer says when it has nothing else to say.
    pub notice: Option<String>,
}
