//! An agent, the run that records it for good, and the pane it lives in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::message::Mailbox;
use super::{Socket, Time, Uid, Workspace};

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
    /// The adapter that was wired in at launch.
    pub adapter: Option<String>,
    /// The CLI's own id for it.
    pub conversation: Option<String>,
    /// The file in which the CLI records the conversation.
    pub journal: Option<PathBuf>,
    pub model: Option<String>,
    pub cwd: PathBuf,
    pub pane: Pane,
    /// What the agent last said of itself. `board::agents::observe` decides what to believe.
    pub reported: Option<AgentState>,
    pub detail: Option<String>,
    /// Where `reported` came from: `hook`, `report`, `screen`, `file`, `answer` or `herdr`.
    pub source: Option<String>,
    /// Names the dialog that it shows, if `mu agent answer` can answer that.
    pub dialog: Option<Uid>,
    pub state_since: Time,
    /// Its last sign of life.
    pub seen_at: Time,
    pub turns: u32,
    pub started_at: Time,
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    pub server: Server,
    pub id: String,
    pub pid: i32,
    pub tty: PathBuf,
}

/// The process that a pane lasts no longer than. For tmux that is one life of the server, since pane ids
/// start again in the next. For herdr it is the pane's first process, since one server can hand its
/// panes to another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Server {
    pub socket: Socket,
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
    Deserialize,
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

impl Run {
    pub fn new(
        token: Uid,
        workstream: Uid,
        name: &str,
        cli: &str,
        cwd: PathBuf,
        pane: Pane,
        now: Time,
    ) -> Self {
        Self {
            token,
            workstream,
            name: name.into(),
            cli: cli.into(),
            harness: None,
            adapter: None,
            conversation: None,
            journal: None,
            model: None,
            cwd,
            pane,
            reported: None,
            detail: None,
            source: None,
            dialog: None,
            state_since: now,
            seen_at: now,
            turns: 0,
            started_at: now,
            ending: None,
        }
    }

    pub fn mailbox(&self) -> Mailbox {
        Mailbox { workstream: self.workstream, name: self.name.clone() }
    }

    pub fn is_in_a_turn(&self) -> bool {
        self.reported.is_some_and(|state| state.is_in_a_turn(self.turns > 0))
    }
}

impl AgentState {
    /// A dialog at start-up is part of no turn.
    fn is_in_a_turn(self, had_a_turn: bool) -> bool {
        self == Self::Busy || self == Self::NeedsPermission && had_a_turn
    }

    /// The rule by which turns are counted, as they happen and when they are read back.
    pub fn begins_a_turn(self, before: Option<Self>, had_a_turn: bool) -> bool {
        self == Self::Busy && !before.is_some_and(|before| before.is_in_a_turn(had_a_turn))
    }

    /// Its turn is over, one way or the other.
    pub fn is_at_rest(self) -> bool {
        matches!(self, Self::NeedsInput | Self::Error)
    }
}

impl Agent {
    pub fn name(&self) -> &str {
        &self.run.name
    }

    pub fn works_in(&self, workspace: &Workspace) -> bool {
        self.run.cwd.starts_with(&workspace.path)
    }
}
