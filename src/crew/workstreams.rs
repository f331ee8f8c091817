//! Creating and renaming workstreams.

use std::path::Path;

use super::{Crew, Session};
use crate::history::{Action, Fields, Subject};
use crate::model::name::{Named, SCRATCH};
use crate::model::{Error, Project, Result, Vcs, Workspace, Workstream, suggest, text};
use crate::store::Durability;
use crate::vcs;

pub struct Created {
    pub is_new: bool,
    pub project: Option<Project>,
    /// A workstream is of use without one.
    pub session: Result<Session>,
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

    /// The repository to record if a verb has to create the workstream. git is asked before the
    /// transaction, and only then.
    pub(super) fn home_if_new(&self, name: &str) -> Result<Option<Project>> {
        if self.db().find_workstream(name)?.is_some() { Ok(None) } else { project_around(None, None) }
    }

    /// The workstream in which an agent is to start. Only the scratch one is created.
    pub(super) fn workstream_for_agent(&mut self, name: &str) -> Result<Workstream> {
        let mut action = self.act("workstream.init")?;
        let ws = existing_or_scratch(&mut action, name)?;
        action.commit().map(|()| ws)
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
