//! Tearing a workstream down, with its agents, checkouts and session.

use super::{Crew, Removed, workspaces};
use crate::history::{Fields, Subject};
use crate::model::{Backend, Error, Result, Socket, Uid, Workspace, Workstream, suggest};
use crate::mux::{self, Opened, Tmux};
use crate::store::Counts;

pub struct Teardown {
    pub counts: Counts,
    pub had_session: bool,
    /// The id of the action, once it is done.
    pub group: Option<Uid>,
    /// In a dry run, each workspace that holds work, and what work.
    pub with_work: Vec<(Workspace, String)>,
    pub removed: Vec<Removed>,
    /// Panes in its session that mu did not open, and so leaves alone.
    pub foreign_panes: usize,
    /// The pane that this command runs in. Kill it once the outcome has been printed.
    pub own_pane: Option<Opened>,
}

impl Crew {
    /// Without `confirmed` it only says what would go. `None` if there is no such workstream.
    pub fn teardown(&mut self, name: &str, confirmed: bool) -> Result<Option<Teardown>> {
        let _turn = self.take_turn()?;
        let Some(ws) = self.db().find_workstream(name)? else { return Ok(None) };
        let (marks, workspaces) = (self.marks(&ws)?, self.db().workspaces(&ws)?);
        let (mut own_panes, mut foreign_panes) = (Vec::new(), 0);
        let can_be_asked = |socket: &Socket| {
            socket.path.exists() && (socket.backend == Backend::Herdr || Tmux::is_installed())
        };
        for socket in self.db().sockets(&ws)?.into_iter().filter(can_be_asked) {
            let panes = mux::at(&socket).list_if_running()?.panes;
            for pane in panes.iter().filter(|pane| pane.session_marks == Some(marks)) {
                match pane.owner.filter(|(database, _)| *database == marks.database) {
                    // An agent goes with its own workstream, wherever its pane was moved.
                    Some((_, token))
                        if self.db().agent_by_token(token)?.is_some_and(|agent| agent.workstream != name) => {
                    }
                    Some((database, token)) => {
                        own_panes.push(Opened::new(&socket, &pane.id, database, token))
                    }
                    None => foreign_panes += 1,
                }
            }
        }
        let mut with_work = Vec::new();
        for workspace in workspaces.iter().filter(|_| !confirmed) {
            with_work.extend(workspaces::all_to_save(workspace)?.map(|work| (workspace.clone(), work)));
        }
        let mut teardown = Teardown {
            counts: self.db().counts(&ws)?,
            had_session: own_panes.len() + foreign_panes > 0,
            with_work,
            group: None,
            removed: Vec::new(),
            foreign_panes,
            own_pane: None,
        };
        if !confirmed {
            return Ok(Some(teardown));
        }
        self.check_removable(&ws, &workspaces)?;
        for agent in self.db().agents_in(&ws)? {
            teardown.own_pane = self.dismiss(&agent, "workstream.teardown")?.own_pane.or(teardown.own_pane);
        }
        for pane in own_panes {
            if pane.surrounds_us() { teardown.own_pane = Some(pane) } else { pane.kill()? }
        }
        for workspace in &workspaces {
            match self.remove_checkout(&ws, workspace) {
                Ok(removed) => teardown.removed.push(removed),
                Err(error) => {
                    return Err(teardown
                        .removed
                        .iter()
                        .flat_map(Removed::ways_back)
                        .fold(error, Error::suggest));
                }
            }
        }
        let mut action = self.act("workstream.teardown")?;
        action.delete(&Subject::workstream(&ws), Fields::default())?;
        teardown.group = Some(action.group());
        action.commit().map(|()| Some(teardown))
    }

    /// Finds what would stop a teardown half-way, before any agent is closed.
    fn check_removable(&self, ws: &Workstream, workspaces: &[Workspace]) -> Result<()> {
        if !workspaces.is_empty() {
            crate::sys::Config::load()?;
        }
        workspaces.iter().try_for_each(|workspace| self.hold(workspace).map(drop))?;
        let others = self.db().agents()?.into_iter().filter(|agent| agent.workstream != ws.name);
        for agent in others {
            if let Some(used) = workspaces.iter().find(|workspace| agent.works_in(workspace)) {
                let message =
                    format!("{}/{} is working in workspace {}", agent.workstream, agent.name(), used.name);
                return Err(Error::conflict("WorkspaceInUseError", message)
                    .suggest(suggest::close_agent(&agent.workstream, agent.name())));
            }
        }
        Ok(())
    }
}
