//! The reaper: takes dead agents off the list and gives their tasks back.

use super::Crew;
use super::lifecycle::shift;
use crate::board::{Facts, agents};
use crate::history::{Action, Entity, Subject};
use crate::model::agent::Cause;
use crate::model::job::Stage;
use crate::model::prompt::Delivery;
use crate::model::{Ending, Result, Run, Substate};
use crate::mux::Opened;
use crate::sys::{self, paths};

pub struct Reaped {
    pub workstream: String,
    pub name: String,
    pub how: String,
    pub reopened: Vec<String>,
}

/// How much of a dead pane is kept.
const LAST_LINES: usize = 200;

impl Crew {
    pub fn reap(&mut self) -> Result<Vec<Reaped>> {
        self.reap_seen(&Facts::of_panes(self.db(), &[])?)
    }

    /// Brings the record up to date with the panes: reaps the dead, takes in what hooks have missed,
    /// and sends a courier to each agent whose prompt could go now.
    pub fn tend(&mut self) -> Result<Vec<Reaped>> {
        self.tend_seen(&Facts::of_panes(self.db(), &[])?)
    }

    /// The same, by what tmux has just said.
    pub fn tend_seen(&mut self, facts: &Facts) -> Result<Vec<Reaped>> {
        let (reaped, database) = (self.reap_seen(facts)?, self.db().mark()?);
        for agent in self.db().agents()? {
            // An agent can end at any moment, and that stops nothing here.
            if let Ok(agent) = self.correct(&agent)
                && agents::awaits_courier(self.db(), &agent.run, database)
                && self.is_unattended(agent.run.token)
            {
                self.call_courier(&[agent.run.token])?;
            }
        }
        Ok(reaped)
    }

    /// Reaps by what tmux has just said.
    pub fn reap_seen(&mut self, facts: &Facts) -> Result<Vec<Reaped>> {
        let (database, mut reaped) = (self.db().mark()?, Vec::new());
        for agent in self.db().agents()? {
            let Some(ending) = agents::fate(&agent.run, database, facts, sys::now()) else { continue };
            let (run, pane) = (&agent.run, Opened::of(&agent.run, database));
            let listing =
                facts.servers.get(&run.pane.server.socket).and_then(|seen| seen.listing.as_ref().ok());
            let remains = listing.is_some_and(|listing| listing.pane_of(database, run.token).is_some());
            if remains && let Ok(output) = pane.last_words(LAST_LINES) {
                // The tasks matter more than the output, so a failure to keep it stops nothing.
                let _ = paths::write_private(&self.paths.last_output(run.token), &output);
            }
            let mut action = Action::begin(&mut self.writer, "reaper", Some("agent.reap"))?;
            if action.agent_by_token(run.token)?.is_some() {
                let reopened = retire(&mut action, run, &ending)?;
                action.commit()?;
                self.paths.forget(run.token);
                reaped.push(Reaped {
                    workstream: agent.workstream,
                    name: run.name.clone(),
                    how: ending.how,
                    reopened,
                });
            } else {
                drop(action);
            }
            if remains {
                let _ = pane.kill();
            }
        }
        Ok(reaped)
    }
}

/// Ends a run and reopens the tasks that it had in progress. Returns their names.
pub(super) fn retire(action: &mut Action, run: &Run, ending: &Ending) -> Result<Vec<String>> {
    let verb = if ending.cause == Cause::Closed { "was closed".into() } else { ending.cause.to_string() };
    let mut reopened = Vec::new();
    for (workstream, task) in action.active_tasks()? {
        if task.state.holder.as_ref().is_none_or(|holder| holder.run != Some(run.token)) {
            continue;
        }
        // In a database that was copied here, the agent may be at work where it came from.
        if task.state.holder.as_ref().is_some_and(|it| it.machine != sys::hostname())
            && action.has_inherited(task.uid)?
        {
            continue;
        }
        // Between two phases, a task stays in progress in the name of the agent that has gone.
        if action.job(task.uid)?.is_some_and(|job| job.is_under_way() && job.stage != Stage::Working) {
            continue;
        }
        let ws = action.workstream(&workstream)?;
        let task =
            shift(action, &ws, task, Substate::Todo, None, Some(&format!("{} {verb}", run.name)))?.task;
        action.note(
            &Subject::task(&ws, &task),
            format!("[reaper] {} {verb} ({}); reopened", run.name, ending.how),
        )?;
        if ending.cause != Cause::Closed {
            action.record_loss(run.token, task.uid)?;
        }
        reopened.push(task.name);
    }
    action.unqueue_mail(&run.mailbox(), run.token)?;
    for stage in [Delivery::Queued, Delivery::Sending, Delivery::Handed] {
        action.abandon_prompts(run.token, stage, &format!("{} {verb} first", run.name))?;
    }
    action.end_run(run.token, &Ending { at: ending.at.max(action.at), ..ending.clone() })?;
    if let Some(ws) = action.workstream_by_uid(run.workstream)? {
        let verb = if ending.cause == Cause::Closed { "closed" } else { "reaped" };
        action.mention(Entity::Agent, &Subject::named(&ws, &run.name), format!("{verb} {}", ending.how))?;
    }
    Ok(reopened)
}
