//! A workstream, the project it works on here, and its checkouts.

use std::path::PathBuf;

use super::{Time, Uid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workstream {
    pub id: i64,
    pub uid: Uid,
    pub name: String,
    pub created_at: Time,
}

/// Where a workstream's code is on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    pub root: PathBuf,
    /// The local branch that workspaces fork from. There is none if HEAD was detached at `init`.
    pub base: Option<String>,
}

/// A checkout that mu made. It belongs to a workstream and a name, and outlives the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    pub workstream: String,
    pub name: String,
    pub path: PathBuf,
    pub root: PathBuf,
    pub branch: String,
    pub base: String,
    /// The commit it started from.
    pub fork: String,
    pub created_at: Time,
}

impl Workstream {
    pub fn is_scratch(&self) -> bool {
        self.name == super::name::SCRATCH
    }

    pub fn session_name(&self) -> String {
        format!("mu-{}", self.name)
    }
}
