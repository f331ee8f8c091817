//! An agent, the run that records it for good, and the pane it lives in.

use std::path::PathBuf;

use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::{Time, Uid, Workspace};

/// A live agent: one row of `agents`, with its run.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub id: i64,
    pub workstream: String,
    pub role: Role,
    pub tab: Option<String>,
    pub run: Run,
}

/// One spawn. It stays after the agent has gone.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// Also set on the pane, which is how mu knows the pane for its own.
    pub token: Uid,
    pub workstream: Uid,
    pub name: String,
    pub cli: String,
    /// The known agent CLI that the command starts, if it starts one.
    pub harness: Option<String>,
    pub cwd: PathBuf,
    pub pane: Pane,
    /// What the agent last said of itself. `board::agents::observe` decides what to believe.
    pub reported: Option<AgentState>,
    pub detail: Option<String>,
    pub state_since: Time,
    /// Its last sign of life.
    pub seen_at: Time,
    pub turns: u32,
    pub started_at: Time,
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pane {
    pub server: Server,
    pub id: String,
    pub pid: i32,
    pub tty: PathBuf,
}

/// One life of a tmux server. Pane ids start again in the next one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    pub socket: PathBuf,
    pub pid: i32,
    /// Tells this process from a later one with the same pid; see `sys::process::birthmark`.
    pub birthmark: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub at: Time,
    pub cause: Cause,
    /// As in "signal 9".
    pub how: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    /// Someone closed it.
    Closed,
    /// It ended by itself with status 0.
    Exited,
    Died,
}

/// Ordered from the most urgent.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    NeedsPermission,
    Error,
    Dead,
    Busy,
    Starting,
    /// Its turn has ended.
    NeedsInput,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantNames, Serialize)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    FullAccess,
    ReadOnly,
}

impl Agent {
    pub fn name(&self) -> &str {
        &self.run.name
    }

    pub fn works_in(&self, workspace: &Workspace) -> bool {
        self.run.cwd.starts_with(&workspace.path)
    }
}
