//! Reading and closing an agent.

use std::time::Duration;

use super::reap::retire;
use super::{Crew, Ref, Removed, workspaces};
use crate::model::agent::Cause;
use crate::model::{Agent, Backend, Ending, Error, Result, Run, Workspace, suggest, text};
use crate::mux::{self, Opened};
use crate::sys::process;

/// What becomes of a closed agent's workspace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disposal {
    /// Remove it if it has no changes and no unlanded commits; otherwise close nothing.
    IfClean,
    Keep,
    Discard,
}

#[derive(Default)]
pub struct Closed {
    pub was_live: bool,
    pub reopened: Vec<String>,
    pub removed: Option<Removed>,
    pub kept: Option<Workspace>,
    /// The pane that this command runs in. Kill it once the outcome has been printed.
    pub own_pane: Option<Opened>,
}

impl Crew {
    /// For an agent that has died, this is the last that its pane showed, with how it ended.
    pub fn read(&mut self, agent: &Ref, lines: Option<usize>) -> Result<(String, Option<String>)> {
        let ws = self.db().workstream(&agent.workstream)?;
        let live = self.db().agent(&ws, &agent.name);
        let error = match live.and_then(|agent| Opened::of(&agent.run, self.db().mark()?).read(lines, false))
        {
            Ok(text) => return Ok((text, None)),
            Err(error) => error,
        };
        self.reap()?;
        let Some((token, ending)) =
            self.db().latest_run(&ws, &agent.name)?.and_then(|run| Some((run.token, run.ending?)))
        else {
            return Err(error);
        };
        let output = std::fs::read_to_string(self.paths.last_output(token)).map_err(|_| {
            Error::not_found("AgentNotFoundError", format!("{} has ended ({})", agent.name, ending.how))
        })?;
        Ok((text::last_lines(&output, lines), Some(ending.how)))
    }

    /// An agent that is not there is no error.
    pub fn close_agent(&mut self, agent: &Ref, disposal: Disposal) -> Result<Closed> {
        let _turn = self.take_turn()?;
        let ws = self.db().workstream(&agent.workstream)?;
        let (live, workspace) =
            (self.db().find_agent(&ws, &agent.name)?, self.db().find_workspace(&ws, &agent.name)?);
        if let Some(workspace) = workspace.as_ref().filter(|_| disposal == Disposal::IfClean)
            && let Some(work) = workspaces::work_in(workspace)
        {
            let message = format!("{}'s workspace has {work}; nothing was closed", agent.name);
            return Err(Error::conflict("WorkspacePreservedError", message)
                .suggest(suggest::close_keeping(&ws.name, &agent.name))
                .suggest(suggest::close_discarding(&ws.name, &agent.name)));
        }
        workspace.iter().filter(|_| disposal != Disposal::Keep).try_for_each(|it| self.hold(it).map(drop))?;
        let mut closed =
            live.map_or_else(|| Ok(Closed::default()), |live| self.dismiss(&live, "agent.close"))?;
        match workspace {
            Some(workspace) if disposal != Disposal::Keep && self.user_of(&workspace.path)?.is_none() => {
                closed.removed = Some(self.remove_checkout(&ws, &workspace)?);
            }
            kept => closed.kept = kept,
        }
        Ok(closed)
    }

    /// Kills the pane and retires the run. Call it while holding the turn.
    pub(super) fn dismiss(&mut self, agent: &Agent, intent: &'static str) -> Result<Closed> {
        let (run, database) = (&agent.run, self.db().mark()?);
        let (server, pane) = (&run.pane.server, Opened::of(run, database));
        let is_gone = process::is_gone(server.pid, server.birthmark.as_deref());
        if !is_gone {
            // Nothing is recorded unless the pane can be reached, since the agent would live on unlisted.
            let listing = mux::at(&server.socket).list()?;
            if server.socket.backend == Backend::Herdr && listing.pane_of(database, run.token).is_none() {
                check_ended(run)?;
            }
        }
        // The record goes first, or a dashboard would take the kill for a death.
        let mut action = self.act(intent)?;
        let ending = Ending { at: action.at, cause: Cause::Closed, how: format!("by {}", action.actor()) };
        let reopened = retire(&mut action, run, &ending)?;
        action.commit()?;
        self.paths.forget(run.token);
        let is_own = pane.surrounds_us();
        if !is_own && !is_gone {
            kill(&pane, run)?;
        }
        Ok(Closed { was_live: true, reopened, own_pane: is_own.then_some(pane), ..Closed::default() })
    }

    /// Kills the pane of a run that has ended, if it is still there.
    pub(super) fn finish_off(&self, run: &Run) -> Result<()> {
        let (server, database) = (&run.pane.server, self.db().mark()?);
        let is_there = !process::is_gone(server.pid, server.birthmark.as_deref())
            && mux::at(&server.socket).list()?.pane_of(database, run.token).is_some();
        if is_there { kill(&Opened::of(run, database), run) } else { Ok(()) }
    }
}

/// A herdr server that takes over another's panes may not keep their tokens.
fn check_ended(run: &Run) -> Result<()> {
    process::wait_while(Duration::from_secs(2), || process::is_running(run.pane.pid));
    if !process::is_running(run.pane.pid) {
        return Ok(());
    }
    let message = format!(
        "{} still runs, but no pane of herdr's has its token; close pane {} in herdr",
        run.name, run.pane.id
    );
    Err(Error::substrate("HerdrError", message))
}

fn kill(pane: &Opened, run: &Run) -> Result<()> {
    // It may still be saving files into its checkout.
    pane.kill().map(|()| process::wait_while(Duration::from_secs(2), || process::is_running(run.pane.pid)))
}
