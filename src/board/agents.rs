//! What state an agent is in. `observe` is the one place that decides, for the board and for sends.

use std::time::Duration;

use super::Facts;
use super::facts::Sighting;
use crate::harness;
use crate::model::agent::Cause;
use crate::model::{Agent, AgentState, Ending, Result, Run, Time, Uid, Workstream};
use crate::mux::{Listed, Marks};
use crate::store::Db;
use crate::sys::process;

/// An agent, with what is believed of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub agent: Agent,
    pub seen: Observation,
    /// The tasks that it has in progress, as (workstream, task).
    pub tasks: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub state: AgentState,
    pub since: Time,
    /// Where the belief comes from: `report`, `tmux` or `none`.
    pub source: &'static str,
    pub why: &'static str,
    /// What it is doing, asking or last said.
    pub detail: Option<String>,
}

/// How long an agent that has said nothing counts as starting.
const STARTUP: Duration = Duration::from_secs(5);

pub fn observe(run: &Run, database: Uid, facts: &Facts, now: Time) -> Observation {
    if let Some(Ending { at, how, .. }) = fate(run, database, facts, now) {
        let why = "its pane has ended";
        return Observation { state: AgentState::Dead, since: at, source: "tmux", why, detail: Some(how) };
    }
    let (state, source, why) = match run.reported {
        Some(state) => (state, "report", "it said so with mu agent report"),
        None if now.since(run.started_at) < STARTUP => (AgentState::Starting, "none", "it was just spawned"),
        None => (AgentState::Unknown, "none", "it has reported nothing; mu agent report sets its state"),
    };
    Observation { state, since: run.state_since, source, why, detail: run.detail.clone() }
}

/// How a run has ended, if that is certain. A query that failed is evidence of nothing.
pub fn fate(run: &Run, database: Uid, facts: &Facts, now: Time) -> Option<Ending> {
    let server = &run.pane.server;
    let ending = |at, cause, how: &str| Some(Ending { at, cause, how: how.into() });
    if process::is_gone(server.pid, server.birthmark.as_deref()) {
        return ending(now, Cause::Died, "its tmux server ended");
    }
    let Sighting { at, listing: Ok(listing) } = facts.servers.get(&server.socket)? else { return None };
    // A server with no panes does not say who it is, and a listing may be older than the run.
    let ours = listing.server_pid.map_or_else(|| !process::is_running(run.pane.pid), |pid| pid == server.pid);
    match listing.pane_of(database, run.token) {
        Some(pane) => {
            ending(*at, if pane.ended_well() { Cause::Exited } else { Cause::Died }, pane.ended.as_ref()?)
        }
        None if ours && *at > run.started_at => ending(*at, Cause::Died, "its pane was closed"),
        None => None,
    }
}

/// Whether it is worth asking tmux about the run. This starts no process.
pub fn looks_dead(run: &Run) -> bool {
    !process::is_running(run.pane.pid) || !run.pane.tty.exists()
}

/// Most urgent first.
pub fn members(db: &Db, agents: Vec<Agent>, database: Uid, facts: &Facts, now: Time) -> Result<Vec<Member>> {
    let member = |agent| Member::of(db, agent, database, facts, now);
    let mut members = agents.into_iter().map(member).collect::<Result<Vec<_>>>()?;
    members.sort_by_key(|member| member.seen.state);
    Ok(members)
}

pub fn orphans(ws: &Workstream, agents: &[Member], database: Uid, facts: &Facts) -> Vec<Listed> {
    let marks = Some(Marks { database, workstream: ws.uid });
    let is_agent =
        |pane: &Listed| agents.iter().any(|member| pane.owner == Some((database, member.agent.run.token)));
    let panes = facts.listings().flat_map(|listing| &listing.panes);
    panes
        .filter(|pane| pane.session_marks == marks && pane.ended.is_none() && !is_agent(pane))
        .filter(|pane| harness::recognise([pane.command.as_str()]).is_some() && process::is_running(pane.pid))
        .cloned()
        .collect()
}

impl Member {
    pub fn of(db: &Db, agent: Agent, database: Uid, facts: &Facts, now: Time) -> Result<Self> {
        Ok(Self { seen: observe(&agent.run, database, facts, now), tasks: db.active_names(agent.id)?, agent })
    }

    /// Unknown is never idle.
    pub fn is_idle(&self) -> bool {
        self.seen.state == AgentState::NeedsInput && self.tasks.is_empty()
    }
}
