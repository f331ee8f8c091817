//! The verbs.

mod agents;
mod claims;
mod conventions;
mod databases;
mod escapes;
mod fixtures;
mod guide;
mod history;
mod import;
mod layers;
mod log;
mod planning;
mod races;
mod reference;
mod sessions;
mod sql;
mod state;
mod waits;
mod workspaces;
