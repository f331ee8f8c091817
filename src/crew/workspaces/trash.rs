//! The trash, where a removed checkout stays whole until it is purged.

use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;

use super::removal::keep_commits;
use crate::crew::Crew;
use crate::model::{Error, Result, Workspace};
use crate::store::{Durability, Trashed};
use crate::{sys, vcs};

impl Crew {
    /// Deletes for good what `Db::trash` listed. Commits that have not landed stay on their branches.
    pub fn purge(&mut self, entries: &[Trashed]) -> Result<()> {
        let _turn = self.take_turn()?;
        entries.iter().try_for_each(|entry| self.check_unused(&entry.was.name, &entry.saved))?;
        for Trashed { saved, was } in entries.iter().filter(|entry| entry.saved.exists()) {
            let repo = vcs::repo(was.vcs, &was.root).ok().filter(|_| !was.branch.is_empty());
            // Someone may have committed in it since.
            let holdings = vcs::checkout(was.vcs, saved).and_then(|checkout| checkout.holdings()).ok();
            let kept = repo.as_ref().map(|repo| keep_commits(&**repo, was, holdings.as_ref())).transpose()?;
            std::fs::remove_dir_all(saved).map_err(Error::at(saved))?;
            // Its dated folder goes too, if it is empty now.
            let _ = saved.parent().map(std::fs::remove_dir);
            if let Some((repo, (_, has_landed))) = repo.zip(kept)
                && repo.remove(saved, &was.branch).is_ok()
                && has_landed
            {
                let _ = repo.delete_branch(&was.branch);
            }
            self.writer.write(Durability::Full, |tx| tx.remove_from_trash(saved))?;
        }
        Ok(())
    }

    /// The record comes first, so that a mu that is killed leaves nothing in the trash unlisted.
    pub(super) fn move_to_trash(&mut self, was: &Workspace, is_checkout: bool) -> Result<PathBuf> {
        let (path, stamp) = (&was.path, sys::now().local(&TimeZone::UTC, "%Y%m%d-%H%M%S%.3f"));
        let folder = self.paths.folder(Path::new("trash").join(format!("{stamp}-{}", was.workstream)))?;
        let saved = folder.canonicalize()?.join(&was.name);
        self.writer.write(Durability::Full, |tx| {
            tx.add_to_trash(&Trashed { saved: saved.clone(), was: was.clone() })
        })?;
        std::fs::rename(path, &saved)
            .map_err(|cause| Error::at(path)(cause).within("could not save the checkout"))?;
        // Unless git knows the new place, its next clean-up drops the index with the staged files.
        if is_checkout && let Err(error) = vcs::checkout(was.vcs, &saved).and_then(|moved| moved.repair()) {
            std::fs::rename(&saved, path).map_err(Error::at(&saved))?;
            return Err(error.within("could not save the checkout"));
        }
        Ok(saved)
    }

    /// Where a removal that was cut short has put it.
    pub(super) fn saved_before(&self, workspace: &Workspace) -> Result<Option<PathBuf>> {
        let is_it = |entry: &Trashed| entry.was.path == workspace.path && entry.saved.exists();
        let saved = self.db().trash()?.into_iter().rfind(is_it).map(|entry| entry.saved);
        let saved = saved.filter(|_| !workspace.path.exists());
        let moved = saved.as_ref().and_then(|saved| vcs::checkout(workspace.vcs, saved).ok());
        moved.map_or(Ok(()), |moved| moved.repair()).map(|()| saved)
    }
}
