//! `workspace free`: which checkouts go, and what happens first.

use super::{Removed, work_in};
use crate::board::orphans::{self, Orphan};
use crate::crew::{Crew, Ref};
use crate::model::{Error, Result, Workspace, Workstream, suggest};
use crate::{sys, vcs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freeing {
    AsItIs,
    /// Commit its changes first.
    Committing,
    /// Only if the base has all of its work.
    IfLanded,
}

/// What became of each workspace of a workstream.
pub type Freed = Vec<(Workspace, Result<Removed>)>;

impl Crew {
    /// `None` if there is neither a workspace nor an orphan of that name.
    pub fn free(&mut self, named: &Ref, how: Freeing) -> Result<Option<Removed>> {
        let _turn = self.take_turn()?;
        self.reap()?;
        let orphans = orphans::checkouts(self.db(), &self.paths)?;
        let orphan =
            orphans.into_iter().find(|it| it.workstream == named.workstream && it.name == named.name);
        let found = match self.workspace(named) {
            Ok((ws, workspace)) => return self.free_one(&ws, &workspace, how).map(Some),
            Err(error) if orphan.is_none() && error.class != "WorkspaceNotFoundError" => return Err(error),
            Err(_) => orphan,
        };
        found.map(|orphan| self.free_orphan(orphan, how)).transpose()
    }

    pub fn free_landed(&mut self, ws: &Workstream) -> Result<Freed> {
        let _turn = self.take_turn()?;
        self.reap()?;
        let all = self.db().workspaces(ws)?.into_iter();
        Ok(all
            .map(|workspace| (workspace.clone(), self.free_one(ws, &workspace, Freeing::IfLanded)))
            .collect())
    }

    fn free_one(&mut self, ws: &Workstream, workspace: &Workspace, how: Freeing) -> Result<Removed> {
        let Workspace { vcs, name, path, branch, .. } = workspace;
        let held = self.hold(workspace)?;
        self.check_unused(name, path)?;
        if how == Freeing::IfLanded
            && let Some(work) = work_in(workspace)
        {
            let error = Error::conflict("WorkspaceNotLandedError", format!("workspace {name} has {work}"));
            return Err(error.suggest(suggest::land(&ws.name, name)));
        }
        if how == Freeing::Committing && path.exists() {
            let checkout = vcs::checkout(*vcs, path)?;
            let status = checkout.holdings()?.status;
            if let Some(unfinished) = status.unfinished {
                let message = format!("workspace {name} has {unfinished}, so it cannot be committed");
                return Err(
                    Error::conflict("WorkspaceDirtyError", message).suggest(suggest::free(&ws.name, name))
                );
            }
            if !status.dirty.is_empty() {
                let committed = checkout.commit_all(branch, &format!("Save the unfinished work of {name}"));
                committed.map_err(|error| error.within("nothing was removed"))?;
            }
        }
        drop(held);
        self.remove_checkout(ws, workspace)
    }

    /// Nothing is known of it, so all of it is saved.
    fn free_orphan(
        &mut self,
        Orphan { workstream, name, path, .. }: Orphan,
        how: Freeing,
    ) -> Result<Removed> {
        if how != Freeing::AsItIs {
            let error = Error::conflict(
                "WorkspaceOrphanError",
                format!("{name} is an orphan, with no branch on record"),
            );
            return Err(error.suggest(suggest::free_orphan(&workstream, &name)));
        }
        self.check_unused(&name, &path)?;
        let vcs = vcs::around(&path).map(|(vcs, _)| vcs).unwrap_or_default();
        let is_checkout = vcs::checkout(vcs, &path).is_ok();
        let workspace =
            Workspace { workstream, name, vcs, path, created_at: sys::now(), ..Workspace::default() };
        let saved = Some(self.move_to_trash(&workspace, is_checkout)?);
        Ok(Removed { workspace, saved, ..Removed::default() })
    }
}
