//! Giving an agent a checkout of its own.

use std::path::{Path, PathBuf};

use super::Crew;
use crate::history::{Entity, Subject};
use crate::model::{Error, Project, Result, Workspace, Workstream, suggest};
use crate::store::Durability;
use crate::sys;
use crate::vcs::{Checkout, Repo};

impl Crew {
    /// The workspace of this name, made if there is none. For one that is picked up, also returns
    /// how many unlanded commits it has. Call it while holding the turn.
    pub(super) fn workspace_for(
        &mut self,
        ws: &Workstream,
        name: &str,
    ) -> Result<(Workspace, Option<usize>)> {
        let known = match self.db().find_workspace(ws, name)? {
            Some(known) => known,
            None => match self.restored(ws, name)? {
                Some(restored) => self.register(ws, restored, "restored")?,
                None => return self.create_workspace(ws, name).map(|new| (new, None)),
            },
        };
        Checkout::open(&known.path).map_err(|error| error.suggest(suggest::free(&ws.name, name)))?;
        let unlanded = Repo::at(&known.root).unlanded(&known.branch, &known.base)?;
        let tx = self.writer.begin(Durability::Full)?;
        tx.record_inheritance(&known, unlanded)?;
        tx.commit().map(|()| (known, Some(unlanded)))
    }

    /// A checkout that the user has moved back from the trash.
    fn restored(&self, ws: &Workstream, name: &str) -> Result<Option<Workspace>> {
        let mut back =
            self.db().trash()?.into_iter().filter(|entry| !entry.saved.exists()).map(|entry| entry.was);
        Ok(back
            .rfind(|was| was.workstream == ws.name && was.name == name && Checkout::open(&was.path).is_ok()))
    }

    fn create_workspace(&mut self, ws: &Workstream, name: &str) -> Result<Workspace> {
        let refuse =
            |why: String| Error::conflict("NoProjectError", why).suggest(suggest::set_project(&ws.name));
        let Project { root, base } = self.project_for(ws)?.ok_or_else(|| {
            refuse(format!("workstream {} has no git repository to make a workspace from", ws.name))
        })?;
        let base = base
            .ok_or_else(|| refuse(format!("workstream {} has no base branch: HEAD was detached", ws.name)))?;
        let repo = Repo::at(&root);
        let fork = repo
            .tip(&base)?
            .ok_or_else(|| refuse(format!("{} has no commit on a branch {base}", root.display())))?;
        let (path, branch) = self.unused_place(&repo, ws, name, &fork)?;
        if !path.exists() {
            repo.add_worktree(&path, &branch, &fork)?;
        }
        let workstream = ws.name.clone();
        let new = Workspace {
            workstream,
            name: name.into(),
            path,
            root,
            branch,
            base,
            fork,
            created_at: sys::now(),
        };
        self.register(ws, new, "created")
    }

    /// A workstream that was made outside any repository takes the one around the first such spawn.
    fn project_for(&mut self, ws: &Workstream) -> Result<Option<Project>> {
        if let Some(project) = self.db().project(ws)?.filter(|_| !ws.is_scratch()) {
            return Ok(Some(project));
        }
        let Some(project) = super::workstreams::project_around(None, None)? else {
            return self.db().project(ws);
        };
        let tx = self.writer.begin(Durability::Full)?;
        tx.set_project(ws.uid, &project)?;
        tx.commit().map(|()| Some(project))
    }

    /// A folder and a branch that hold nobody's work, and to which nothing in the trash would return.
    /// The folder exists only if a spawn made it at `fork` and was killed before recording it.
    fn unused_place(
        &self,
        repo: &Repo,
        ws: &Workstream,
        name: &str,
        fork: &str,
    ) -> Result<(PathBuf, String)> {
        let folder = self.paths.folder(PathBuf::from("workspaces").join(&ws.name))?.canonicalize()?;
        let mut taken = repo.worktrees()?;
        taken.extend(
            self.db().trash()?.into_iter().filter(|entry| entry.saved.exists()).map(|entry| entry.was.path),
        );
        let (database, mut number) = (self.db().mark()?.short(4), 1);
        loop {
            let suffix = if number == 1 { String::new() } else { format!(".{number}") };
            let (path, branch) =
                (folder.join(format!("{name}{suffix}")), format!("mu/{}/{name}-{database}{suffix}", ws.name));
            let is_left_over = taken.contains(&path)
                && is_untouched(&path, &branch)
                && repo.tip(&branch)?.as_deref() == Some(fork);
            if is_left_over || !path.exists() && !taken.contains(&path) && repo.tip(&branch)?.is_none() {
                return Ok((path, branch));
            }
            number += 1;
        }
    }

    fn register(&mut self, ws: &Workstream, workspace: Workspace, verb: &str) -> Result<Workspace> {
        let mut action = self.act("workspace.create")?;
        action.add_workspace(ws, &workspace)?;
        let words = format!("{verb} workspace on {}", workspace.branch);
        action.mention(Entity::Workspace, &Subject::named(ws, &workspace.name), words)?;
        action.commit().map(|()| workspace)
    }
}

fn is_untouched(path: &Path, branch: &str) -> bool {
    Checkout::open(path).and_then(|checkout| checkout.holdings()).is_ok_and(|held| {
        held.dirty == 0
            && held.ignored.is_empty()
            && held.unsure.is_none()
            && held.branch.as_deref() == Some(branch)
    })
}
