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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Vcs {
    #[default]
    Git,
    Jj,
    /// Sapling, which has no workspaces.
    Sl,
}

/// Where a workstream's code is on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    pub vcs: Vcs,
    pub root: PathBuf,
    /// The local branch that workspaces fork from. There is none if HEAD was detached at `init`.
    pub base: Option<String>,
}

/// A checkout that mu made. It belongs to a workstream and a name, and outlives the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workspace {
    pub workstream: String,
    pub name: String,
    pub vcs: Vcs,
    pub path: PathBuf,
    pub root: PathBuf,
    pub branch: String,
    pub base: String,
    /// The commit it started from, or was last moved onto.
    pub fork: String,
    /// Where the base was when it last took the base in. Empty if that is not known.
    pub base_seen: String,
    pub created_at: Time,
    /// Whether it has had its included files and its set-up.
    pub is_ready: bool,
}

impl Vcs {
    /// Its name for the commit that uncommitted changes are on top of.
    pub fn head(self) -> &'static str {
        if self == Self::Jj { "@-" } else { "HEAD" }
    }
}

impl Workspace {
    /// With its workstream, unless that is `here`.
    pub fn label(&self, here: &str) -> String {
        super::name::seen_from(here, &self.workstream, &self.name)
    }
}

impl Workstream {
    pub fn is_scratch(&self) -> bool {
        self.name == super::name::SCRATCH
    }

    pub fn session_name(&self) -> String {
        format!("mu-{}", self.name)
    }
}
