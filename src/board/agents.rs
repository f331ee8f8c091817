//! What state an agent is in. `observe` is the one place that decides, for the board and for sends.

use std::time::Duration;

use super::Facts;
use super::facts::Sighting;
use crate::harness::{self, Channel, Heard, Sight};
use crate::model::agent::Cause;
use crate::model::prompt::Mode;
use crate::model::{Agent, AgentState, Backend, Ending, Result, Run, Time, Uid, Workstream};
use crate::mux::{Listed, Marks, Opened};
use crate::store::Db;
use crate::sys::{self, process};

/// An agent, with what is believed of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub agent: Agent,
    pub seen: Observation,
    /// The tasks that it has in progress, as (workstream, task).
    pub tasks: Vec<(String, String)>,
    /// How many prompts wait for it.
    pub queued: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub state: AgentState,
    pub since: Time,
    /// Where the belief comes from: as `Run::source`, or the multiplexer's name, or `none`.
    pub source: &'static str,
    pub why: &'static str,
    /// What it is doing, asking or last said.
    pub detail: Option<String>,
}

/// How long an agent that has said nothing counts as starting.
const STARTUP: Duration = Duration::from_secs(5);

/// The same for a CLI with an adapter, which will say when it is ready.
const SLOW_STARTUP: Duration = Duration::from_secs(60);
/// A CLI's screen and files follow its hooks, so for this long after one they are not believed over it.
const LAG: Duration = Duration::from_millis(1500);

/// Why a prompt cannot go to an agent now.
pub struct Obstacle {
    pub why: &'static str,
    /// It should be gone in a moment, and no event will say so.
    pub is_passing: bool,
}

pub fn observe(run: &Run, database: Uid, facts: &Facts, now: Time) -> Observation {
    if let Some(Ending { at, how, .. }) = fate(run, database, facts, now) {
        let (source, why) = (run.pane.server.socket.backend.into(), "its pane has ended");
        return Observation { state: AgentState::Dead, since: at, source, why, detail: Some(how) };
    }
    let (state, source, why) = match run.reported {
        Some(state) => match run.source.as_deref() {
            Some("hook") => (state, "hook", "its CLI said so"),
            Some("screen") => (state, "screen", "its screen shows it"),
            Some("file") => (state, "file", "its CLI's own record shows it"),
            Some("answer") => (state, "answer", "its dialog was just answered"),
            Some("herdr") => (state, "herdr", "herdr takes it to be so"),
            _ => (state, "report", "it said so with mu agent report"),
        },
        None if run.adapter.is_some() && now.since(run.started_at) < SLOW_STARTUP => {
            (AgentState::Starting, "none", "it was just spawned")
        }
        None if run.harness.is_some() => {
            (AgentState::Unknown, "none", "mu does not recognise its screen; look at its pane")
        }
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
        let is_tmux = server.socket.backend == Backend::Tmux;
        return ending(
            now,
            Cause::Died,
            if is_tmux { "its tmux server ended" } else { "its pane was closed" },
        );
    }
    let Sighting { at, listing: Ok(listing) } = facts.servers.get(&server.socket)? else { return None };
    // A server may not say who it is, and a listing may be older than the run.
    let ours = listing.server_pid.map_or_else(|| !process::is_running(run.pane.pid), |pid| pid == server.pid);
    match listing.pane_of(database, run.token) {
        Some(pane) => {
            ending(*at, if pane.ended_well() { Cause::Exited } else { Cause::Died }, pane.ended.as_ref()?)
        }
        None if ours && *at > run.started_at => ending(*at, Cause::Died, "its pane was closed"),
        None => None,
    }
}

/// What a CLI's own files or its screen say, and which, if that differs from the record. Its hooks
/// are silent about some things: Esc, an API error, a dialog at start-up. This may call tmux.
pub fn second_opinion(run: &Run, database: Uid) -> Option<(Heard, &'static str)> {
    let Some(cli) = &run.harness else { return detected(run, database) };
    let adapter = harness::named(cli)?;
    let is_from_a_hook = matches!(run.source.as_deref(), Some("hook" | "answer"));
    let is_wired = run.adapter.is_some();
    if is_from_a_hook && sys::now().since(run.seen_at) < LAG {
        return None;
    }
    let differs = |heard: &Heard| heard.state.is_some() && heard.state != run.reported;
    // Until the first hook, a start-up dialog can come or go at any time.
    let is_unsettled = run.reported.is_none() || !is_from_a_hook && run.turns == 0;
    if let Some(heard) = (adapter.aside)(run).filter(|_| !is_unsettled) {
        return differs(&heard).then_some((heard, "file"));
    }
    if is_wired && !is_unsettled && !(run.is_in_a_turn() && adapter.is_working.is_some()) {
        return None;
    }
    let screen = Opened::of(run, database).screen().ok()?;
    let is_working = adapter.is_working.map(|is_working| is_working(&screen));
    // A prompt that gemini gets before it has loaded a conversation starts without it.
    let is_early = is_wired
        && is_unsettled
        && adapter.greets
        && run.reported != Some(AgentState::NeedsInput)
        && match run.journal {
            Some(_) => sys::now().since(run.seen_at) < LAG,
            None => sys::now().since(run.started_at) < SLOW_STARTUP,
        };
    let heard = match (adapter.look)(&screen) {
        Sight::Dialog(asked) => Heard::state(AgentState::NeedsPermission, Some(asked)),
        _ if is_early && run.reported.is_none() => return None,
        _ if is_early => Heard::state(AgentState::Starting, None),
        _ if is_working == Some(true) && !(is_wired && is_unsettled) => Heard::state(AgentState::Busy, None),
        // The input box looks the same in mid-turn.
        _ if !is_wired && is_working.is_none() => Heard::state(AgentState::Unknown, None),
        Sight::Ready | Sight::Draft if run.is_in_a_turn() => {
            Heard::state(AgentState::NeedsInput, Some("interrupted".into()))
        }
        Sight::Ready | Sight::Draft if is_working != Some(true) => Heard::state(AgentState::NeedsInput, None),
        _ => return None,
    };
    differs(&heard).then_some((heard, "screen"))
}

/// herdr knows agent CLIs that mu does not. Its view counts until the program reports for itself.
fn detected(run: &Run, database: Uid) -> Option<(Heard, &'static str)> {
    if run.adapter.is_some() || run.source.as_deref().is_some_and(|source| source != "herdr") {
        return None;
    }
    let state = Opened::of(run, database).detected_state()?;
    (state != run.reported.unwrap_or(AgentState::Unknown)).then(|| (Heard::state(state, None), "herdr"))
}

/// This may call tmux.
pub fn obstacle(run: &Run, mode: Mode, database: Uid) -> Option<Obstacle> {
    let (lasting, passing) =
        (|why| Some(Obstacle { why, is_passing: false }), |why| Some(Obstacle { why, is_passing: true }));
    match (harness::of(run).map(|adapter| &adapter.channel), run.reported) {
        (_, Some(AgentState::NeedsPermission)) => lasting("it shows a dialog"),
        (_, Some(AgentState::Starting)) | (Some(_), None) => passing("it is still starting"),
        (None, _) => None,
        (Some(Channel::Socket), _) if mode == Mode::Steer => None,
        (_, Some(state)) if !state.is_at_rest() => lasting("it goes in when the turn ends"),
        (Some(Channel::Socket | Channel::Reports), _) => None,
        (Some(Channel::Paste(_)), _) => match harness::sight(run, &Opened::of(run, database)) {
            Sight::Ready => None,
            Sight::Draft => lasting("there is a draft in its input box"),
            Sight::Dialog(_) => lasting("it shows a menu"),
            Sight::Unknown => passing("its input box is not on the screen"),
        },
    }
}

/// Whether a prompt waits for the run and could go now. This may call tmux.
pub fn awaits_courier(db: &Db, run: &Run, database: Uid) -> bool {
    db.next_prompt(run.token)
        .is_ok_and(|next| next.is_some_and(|prompt| obstacle(run, prompt.mode, database).is_none()))
}

/// Whether it is worth asking tmux about the run. This starts no process.
pub fn looks_dead(run: &Run) -> bool {
    !process::is_running(run.pane.pid) || has_vanished(run)
}

/// The cheaper half of `looks_dead`, which misses only a process that has yet to be collected.
pub fn has_vanished(run: &Run) -> bool {
    !process::exists(run.pane.pid) || !run.pane.tty.exists()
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
        Ok(Self {
            seen: observe(&agent.run, database, facts, now),
            tasks: db.active_names(agent.id)?,
            queued: db.queued_prompts(agent.run.token)?,
            agent,
        })
    }

    /// Unknown is never idle.
    pub fn is_idle(&self) -> bool {
        self.seen.state == AgentState::NeedsInput && self.tasks.is_empty() && self.queued == 0
    }
}
