//! Reading what herdr says of its panes, and writing mu's tokens on them.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::Herdr;
use super::client::failure;
use crate::model::{Result, Uid};
use crate::mux::listing::unpair;
use crate::mux::{Listed, Listing, Marks, found_no_target};

/// On a workspace, its marks.
pub(super) const MARKS: &str = "mu_session";
/// On a pane: its owner, and from its keeper, the pid of its program and how that ended.
pub(super) const OWNER: &str = "mu_pane";
pub(super) const PID: &str = "mu_pid";
pub(super) const ENDED: &str = "mu_ended";

#[derive(Deserialize)]
pub(super) struct PaneInfo {
    pub pane_id: String,
    pub tab_id: String,
    pub workspace_id: String,
    pub label: Option<String>,
    pub terminal_title: Option<String>,
    pub cwd: Option<PathBuf>,
    pub foreground_cwd: Option<PathBuf>,
    /// The agent CLI that herdr has detected, and what it takes that to be doing.
    pub agent: Option<String>,
    pub agent_status: String,
    pub scroll: Option<Scroll>,
    #[serde(default)]
    pub tokens: HashMap<String, String>,
}

#[derive(Deserialize)]
pub(super) struct Scroll {
    pub offset_from_bottom: usize,
    pub viewport_rows: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Processes {
    /// The pane's first process, whether or not that is a shell.
    pub shell_pid: Option<i32>,
    foreground_process_group_id: Option<i32>,
    foreground_processes: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    pid: i32,
    name: String,
}

#[derive(Deserialize)]
struct Snapshot {
    workspaces: Vec<Workspace>,
    tabs: Vec<Tab>,
    panes: Vec<PaneInfo>,
}

#[derive(Deserialize)]
struct Workspace {
    workspace_id: String,
    label: String,
    #[serde(default)]
    tokens: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Tab {
    tab_id: String,
    label: String,
}

impl Herdr {
    /// The label and marks of the workspace that this process runs in.
    pub fn own_session() -> Option<(String, Option<Marks>)> {
        let (herdr, id) = Self::surrounding()?;
        let target = json!({ "workspace_id": herdr.pane(&id).ok()?.workspace_id });
        let workspace: Workspace = herdr.ask("workspace.get", target, "/workspace").ok()?;
        Some((workspace.label.clone(), workspace.marks()))
    }

    /// The database and token on the pane that this process runs in.
    pub fn own_owner() -> Option<(Uid, Uid)> {
        let (herdr, id) = Self::surrounding()?;
        unpair(herdr.pane(&id).ok()?.tokens.get(OWNER)?)
    }

    pub(super) fn list_panes(&self) -> Result<Listing> {
        let Snapshot { workspaces, tabs, panes } = self.ask("session.snapshot", json!({}), "/snapshot")?;
        let listed = |mut pane: PaneInfo| {
            let workspace = workspaces.iter().find(|workspace| workspace.workspace_id == pane.workspace_id);
            let tab = tabs.iter().find(|tab| tab.tab_id == pane.tab_id);
            let (workspace, tab) = workspace
                .zip(tab)
                .ok_or_else(|| failure(format!("pane {} is listed in no tab", pane.pane_id)))?;
            // A question for each pane is the only way to learn this, and a keeper saves it.
            let running =
                if pane.pid().is_some() { Processes::default() } else { self.processes(&pane.pane_id)? };
            Ok(Listed {
                pid: pane.pid().or(running.shell_pid).unwrap_or_default(),
                ended: pane.tokens.remove(ENDED),
                owner: pane.tokens.get(OWNER).and_then(|owner| unpair(owner)),
                id: pane.pane_id,
                session_id: pane.workspace_id,
                session: workspace.label.clone(),
                session_marks: workspace.marks(),
                window_id: pane.tab_id,
                window: tab.label.clone(),
                command: pane.agent.or(running.leader()).unwrap_or_default(),
                title: pane.label.or(pane.terminal_title).unwrap_or_default(),
            })
        };
        let panes = panes.into_iter().map(listed).collect::<Result<_>>()?;
        Ok(Listing { socket: self.socket(), server_pid: None, panes })
    }

    pub(super) fn pane(&self, id: &str) -> Result<PaneInfo> {
        self.ask("pane.get", json!({ "pane_id": id }), "/pane")
    }

    /// A pane that has just closed has none.
    pub(super) fn processes(&self, id: &str) -> Result<Processes> {
        self.ask("pane.process_info", json!({ "pane_id": id }), "/process_info")
            .or_else(|error| if found_no_target(&error) { Ok(Processes::default()) } else { Err(error) })
    }

    pub(super) fn mark_pane(&self, id: &str, token: &str, value: &str) -> Result<()> {
        self.tell(
            "pane.report_metadata",
            json!({ "pane_id": id, "source": "mu", "tokens": { token: value } }),
        )
    }
}

impl PaneInfo {
    pub fn pid(&self) -> Option<i32> {
        self.tokens.get(PID)?.parse().ok()
    }
}

impl Processes {
    fn leader(self) -> Option<String> {
        let mut processes = self.foreground_processes.into_iter();
        processes.find(|it| Some(it.pid) == self.foreground_process_group_id).map(|it| it.name)
    }
}

impl Workspace {
    fn marks(&self) -> Option<Marks> {
        Marks::parse(self.tokens.get(MARKS)?)
    }
}
