//! Claiming a task. The check and the write share one transaction, so exactly one claimer wins.

use super::lifecycle::{self, shift};
use super::{Crew, Moved, Ref};
use crate::board::execution::passed_over;
use crate::history::Action;
use crate::model::{Agent, Error, Holder, Result, Status, Substate, Task, Workstream, suggest, text};
use crate::sys;

pub struct Claim {
    pub workstream: String,
    /// `None` for the best ready one.
    pub task: Option<String>,
    pub claimant: Claimant,
    /// Take it even if it is parked.
    pub force: bool,
    pub evidence: Option<String>,
}

pub enum Claimant {
    /// The agent that runs the command.
    Caller,
    Agent(Ref),
    /// Someone who is no agent, under this name or else their own.
    Actor(Option<String>),
}

impl Crew {
    pub fn claim(&mut self, claim: Claim) -> Result<Moved> {
        let actor = match &claim.claimant {
            Claimant::Actor(name) => name.clone().unwrap_or_else(|| self.caller.own_name()),
            _ => self.caller.actor.clone(),
        };
        let mut action = Action::begin(&mut self.writer, &actor, Some("task.claim"))?;
        let ws = action.workstream(&claim.workstream)?;
        let named = claim.task.as_ref().map(|name| action.task(&ws, name)).transpose()?;
        let agent = match &claim.claimant {
            Claimant::Actor(_) => None,
            Claimant::Agent(agent) => {
                Some(action.agent(&action.workstream(&agent.workstream)?, &agent.name)?)
            }
            Claimant::Caller => {
                let live = self.caller.agent.as_ref().map(|agent| action.agent_by_token(agent.run.token));
                Some(live.transpose()?.flatten().ok_or_else(|| not_an_agent(&actor, &claim))?)
            }
        };
        let run = agent.as_ref().map(|agent| agent.run.token);
        let task = match named {
            Some(task) => task,
            None if let Some(best) = action.best_claimable(&ws, run)? => best,
            None => {
                let message =
                    format!("no task is ready in workstream {}{}", ws.name, passed_over(&action, &ws)?);
                return Err(Error::not_found("NoReadyTaskError", message).suggest(suggest::state(&ws.name)));
            }
        };
        let moved = take(&mut action, &ws, task, agent.as_ref(), claim.force, claim.evidence.as_deref())?;
        if let Some(run) =
            run.filter(|&run| self.caller.agent.as_ref().is_some_and(|caller| caller.run.token == run))
        {
            action.record_sign_of_life(run, action.at)?;
        }
        action.commit().map(|()| moved)
    }
}

/// Claims a task for an agent, or else for the action's actor.
pub(super) fn take(
    action: &mut Action,
    ws: &Workstream,
    task: Task,
    agent: Option<&Agent>,
    force: bool,
    evidence: Option<&str>,
) -> Result<Moved> {
    lifecycle::check_no_decision(action, ws, &task)?;
    check_claimable(&ws.name, &task, Some(&holder(action, agent)), force)?;
    let stuck = action.job(task.uid)?.filter(|job| job.is_on && job.is_stuck());
    let mut moved = hand_over(action, ws, task, agent, evidence, None)?;
    if let Some(job) = stuck {
        let place =
            job.agent.map(|name| format!("; its work so far is in workspace {name}")).unwrap_or_default();
        moved.warnings.push(format!("the executor is stuck on {}: {}{place}", moved.task.name, job.why));
    }
    Ok(moved)
}

fn holder(action: &Action, agent: Option<&Agent>) -> Holder {
    let name = agent.map_or(action.actor(), Agent::name).to_owned();
    Holder { name, machine: sys::hostname(), run: agent.map(|agent| agent.run.token) }
}

/// The same, whoever has it. The executor says for which phase.
pub(super) fn hand_over(
    action: &mut Action,
    ws: &Workstream,
    task: Task,
    agent: Option<&Agent>,
    evidence: Option<&str>,
    phase: Option<&str>,
) -> Result<Moved> {
    let holder = holder(action, agent);
    let mut moved = shift(action, ws, task, Substate::Active, Some(holder), evidence)?;
    moved.warn_if_blocked();
    if let Some(Agent { run, .. }) = agent.filter(|_| moved.changed()) {
        action.begin_stint(moved.task.uid, run.token, &run.cwd, phase, action.at)?;
    }
    if let Some(agent) = agent
        && let Some((commits, task)) = action.put_workspace_on(&agent.run.cwd, &moved.task.name)?
    {
        let (commits, from) = (
            text::count(commits, "unlanded commit"),
            task.map_or("an earlier agent".into(), |task| format!("task {task}")),
        );
        moved.warnings.push(format!("{}'s workspace holds {commits} from {from}", agent.name()));
    }
    Ok(moved)
}

fn not_an_agent(actor: &str, claim: &Claim) -> Error {
    let message = format!(
        "{actor} is not an agent of mu's; pass --self to do it yourself, or --for AGENT to assign it"
    );
    let ws = &claim.workstream;
    Error::conflict("ClaimerNotRegisteredError", message)
        .suggest(
            claim
                .task
                .as_ref()
                .map_or_else(|| suggest::claim_next_self(ws), |task| suggest::claim_self(ws, task)),
        )
        .suggest(suggest::agents(ws))
}

/// With no claimant, for someone who does not hold it yet.
pub(super) fn check_claimable(ws: &str, task: &Task, claimant: Option<&Holder>, force: bool) -> Result<()> {
    let name = &task.name;
    let held = task.status() == Status::InProgress || task.owner.is_some();
    if task.is_closed() {
        let message = format!("{name} is {}; reopen it first", task.state.substate.label());
        Err(Error::conflict("TaskClosedError", message).suggest(suggest::open(ws, name)))
    } else if held
        && task
            .state
            .holder
            .as_ref()
            .is_some_and(|holder| claimant.is_none_or(|claimant| !holder.is(claimant)))
    {
        let place =
            task.elsewhere(&sys::hostname()).map(|machine| format!(" on {machine}")).unwrap_or_default();
        let message = format!("{name} is already owned by {}{place}", task.holder_name().unwrap_or_default());
        Err(Error::conflict("TaskAlreadyOwnedError", message)
            .suggest(suggest::next(ws))
            .suggest(suggest::release(ws, name)))
    } else if task.is_parked() && !force {
        let message = format!("{name} is parked; unpark it, or pass --force");
        Err(Error::conflict("TaskParkedError", message).suggest(suggest::unpark(ws, name)))
    } else {
        Ok(())
    }
}
