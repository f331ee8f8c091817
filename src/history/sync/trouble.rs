//! Why the latest sync failed, kept in a file for Doctor and for the next sync.

use serde::{Deserialize, Serialize};

use crate::model::{Error, Time};
use crate::sys::{self, Paths, paths};

#[derive(Serialize, Deserialize)]
pub struct Trouble {
    pub words: String,
    pub at: Time,
    pub is_hang: bool,
}

/// The class of the error for a folder that does not answer.
pub const HUNG: &str = "SyncTimeoutError";
const FILE: &str = "sync-trouble";

impl Trouble {
    pub fn recall(paths: &Paths) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(paths.state.join(FILE)).ok()?).ok()
    }

    /// It is only a hint, so a failure to keep it is none.
    pub fn record(paths: &Paths, error: Option<&Error>) {
        let trouble = error.map(|error| Self {
            words: error.message.clone(),
            at: sys::now(),
            is_hang: error.class == HUNG,
        });
        match trouble.and_then(|trouble| serde_json::to_string(&trouble).ok()) {
            Some(json) => drop(paths::write_private(&paths.state.join(FILE), &json)),
            None => drop(std::fs::remove_file(paths.state.join(FILE))),
        }
    }
}
