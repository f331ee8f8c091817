//! The verbs.

mod agents;
mod claims;
mod conventions;
mod databases;
mod escapes;
mod estimate;
mod fixtures;
mod fleet;
mod guide;
mod history;
mod hooks;
mod import;
mod layers;
mod log;
mod planning;
mod prompts;
mod races;
mod recovery;
mod reference;
mod sessions;
mod spawns;
mod sql;
mod state;
pub mod sync;
mod undo;
mod waits;
pub mod workspaces;
