//! Creating and tearing down workstreams.

use std::path::Path;

use super::{Crew, Removed, Session, workspaces};
use crate::history::{Action, Fields, Subject};
use crate::model::name::{Named, SCRATCH};
use crate::model::{Backend, Error, Project, Result, Socket, Uid, Vcs, Workspace, Workstream, suggest, text};
use crate::mux::{self, Opened, Tmux};
use crate::store::{Counts, Durability};
use crate::vcs;

pub struct Created {
    pub is_new: bool,
    pub project: Option<Project>,
    /// A workstream is of use without one.
    pub session: Result<Session>,
}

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
    /// Repeating it changes nothing, unless a root or a base is given or none was known.
    pub fn init(&mut self, name: &str, root: Option<&Path>, base: Option<&str>) -> Result<Created> {
        Named::Workstream.check(name)?;
        if name == SCRATCH {
            let message = "the workstream name \"scratch\" is reserved: it needs no init, and appears at its first spawn";
            return Err(Error::usage(message).suggest(suggest::spawn(SCRATCH, "helper-1")));
        }
        let known = self.db().find_workstream(name)?.map(|ws| self.db().project(&ws)).transpose()?.flatten();
        let project = match known {
            Some(known) if root.is_none() && base.is_none() => Some(known),
            known => project_around(root.or(known.as_ref().map(|known| known.root.as_path())), base)?,
        };
        let _turn = self.take_turn()?;
        let adrift = project.as_ref().map_or(Ok(Vec::new()), |project| self.repointed(name, project))?;
        let mut action = self.act("workstream.init")?;
        let (ws, is_new) = ensure(&mut action, name, None)?;
        adrift.iter().try_for_each(|workspace| action.update_workspace(workspace))?;
        project.as_ref().map(|project| action.set_project(ws.uid, project)).transpose()?;
        action.commit()?;
        let session = self.ensure_session(&ws);
        if let Ok(session) = &session {
            let tx = self.writer.begin(Durability::Full)?;
            tx.set_socket(ws.uid, &session.socket)?;
            tx.commit()?;
        }
        Ok(Created { is_new, project, session })
    }

    /// The workspaces whose repository has been moved or whose base renamed, with the project's instead.
    fn repointed(&self, workstream: &str, project: &Project) -> Result<Vec<Workspace>> {
        let repoint = |old: Workspace| {
            let root = if old.root.exists() { &old.root } else { &project.root };
            let has_base = vcs::repo(old.vcs, root).ok()?.tip(&old.base).ok()?.is_some();
            let base =
                if has_base { &old.base } else { project.base.as_ref().filter(|_| *root == project.root)? };
            Some(Workspace { root: root.clone(), base: base.clone(), ..old.clone() })
                .filter(|new| *new != old)
        };
        Ok(self
            .db()
            .all_workspaces()?
            .into_iter()
            .filter(|it| it.workstream == workstream)
            .filter_map(repoint)
            .collect())
    }

    /// Its agents, checkouts and branches stay where they are. Returns whether anything changed.
    pub fn rename(&mut self, old: &str, new: &str) -> Result<bool> {
        Named::Workstream.check(new)?;
        if old == SCRATCH || new == SCRATCH {
            return Err(Error::usage("the workstream name \"scratch\" is reserved"));
        }
        let _turn = self.take_turn()?;
        let mut action = self.act("workstream.rename")?;
        let ws = action.workstream(old)?;
        match action.find_workstream(new)? {
            Some(other) if other.uid == ws.uid => return Ok(false),
            Some(_) => {
                return Err(Error::conflict(
                    "WorkstreamExistsError",
                    format!("there is a workstream {new} already"),
                ));
            }
            None => action
                .put(&Subject::workstream(&ws), Fields { name: Some(new.into()), ..Fields::default() })?,
        }
        action.rename_in_trash(old, new)?;
        action.commit()?;
        // The session is known by its marks, so its name is only a courtesy.
        let _ = self.rename_session(&self.db().workstream(new)?);
        Ok(true)
    }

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

    /// The repository to record if a verb has to create the workstream. git is asked before the
    /// transaction, and only then.
    pub(super) fn home_if_new(&self, name: &str) -> Result<Option<Project>> {
        if self.db().find_workstream(name)?.is_some() { Ok(None) } else { project_around(None, None) }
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

/// The workstream, and whether it had to be created.
pub(super) fn ensure(action: &mut Action, name: &str, home: Option<&Project>) -> Result<(Workstream, bool)> {
    if let Some(ws) = action.find_workstream(name)? {
        return Ok((ws, false));
    }
    let ws = action.add_workstream(name)?;
    home.map(|project| action.set_project(ws.uid, project)).transpose()?;
    Ok((ws, true))
}

pub(super) fn existing_or_scratch(action: &mut Action, name: &str) -> Result<Workstream> {
    if name == SCRATCH {
        return ensure(action, name, None).map(|(ws, _)| ws);
    }
    action.workstream(name).map_err(|error| error.suggest(suggest::init(name)))
}

/// The repository around `root` or else the current folder. Having none is an error only if one was asked for.
pub(super) fn project_around(root: Option<&Path>, base: Option<&str>) -> Result<Option<Project>> {
    let folder = std::path::absolute(root.unwrap_or(Path::new("."))).unwrap_or_default();
    let whole = folder.canonicalize().ok();
    let Some((vcs, found)) = whole.as_deref().and_then(vcs::around) else {
        if root.is_some() || base.is_some() {
            return Err(Error::usage(format!("{} is not in a git or jj repository", text::path(&folder))));
        }
        return Ok(None);
    };
    let project = |base| Ok(Some(Project { vcs, root: found.into(), base }));
    if vcs == Vcs::Sl {
        return project(None);
    }
    let asked =
        vcs::repo(vcs, found).and_then(|repo| Ok((repo.sync().and_then(|()| repo.current_branch())?, repo)));
    let (current, repo) = match asked {
        // Planning works without the program. The first spawn with a workspace says what is wrong.
        Err(_) if root.is_none() && base.is_none() => return Ok(None),
        asked => asked?,
    };
    if let Some(base) = base.filter(|&base| current.as_deref() != Some(base))
        && repo.tip(base)?.is_none()
    {
        return Err(Error::usage(format!("{} has no local branch {base:?}", text::path(found))));
    }
    project(base.map(Into::into).or(current))
}
