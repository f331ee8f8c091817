//! The one way to remove a checkout. It loses no work: commits stay under a branch, and unless the
//! folder provably holds nothing else, it is moved to the trash whole.

use std::path::{Path, PathBuf};

use glob::Pattern;
use jiff::tz::TimeZone;

use super::{Crew, Ref};
use crate::history::{Entity, Subject};
use crate::model::{Agent, Error, Result, Suggestion, Workspace, Workstream, suggest, text};
use crate::sys::{self, Config, config};
use crate::vcs::{Checkout, Repo};

pub struct Removed {
    pub workspace: Workspace,
    /// Where it is in the trash, if it held anything.
    pub saved: Option<PathBuf>,
    /// The branches that keep its unlanded commits.
    pub branches: Vec<String>,
    /// The branch, not mu's own, that it let go of in the trash.
    pub released: Option<String>,
    /// The build output that was deleted.
    pub deleted: Vec<PathBuf>,
    is_movable: bool,
}

impl Crew {
    /// `None` if there is no such workspace.
    pub fn free(&mut self, workspace: &Ref) -> Result<Option<Removed>> {
        let _turn = self.take_turn()?;
        self.reap()?;
        let ws = self.db().workstream(&workspace.workstream)?;
        self.db()
            .find_workspace(&ws, &workspace.name)?
            .map(|found| self.remove_checkout(&ws, &found))
            .transpose()
    }

    /// A live agent, of any workstream, that was started inside it.
    pub(super) fn user_of(&self, workspace: &Workspace) -> Result<Option<Agent>> {
        Ok(self.db().agents()?.into_iter().find(|agent| agent.works_in(workspace)))
    }

    /// Call it while holding the turn.
    pub(super) fn remove_checkout(&mut self, ws: &Workstream, workspace: &Workspace) -> Result<Removed> {
        if let Some(agent) = self.user_of(workspace)? {
            let message = format!("the agent {} is working in workspace {}", agent.name(), workspace.name);
            return Err(Error::conflict("WorkspaceInUseError", message)
                .suggest(suggest::close_discarding(&agent.workstream, agent.name())));
        }
        let (repo, path) = (Repo::at(&workspace.root), &workspace.path);
        let is_build_output = build_output()?;
        // If git cannot say what the folder holds, all of it is saved.
        let holdings = Checkout::open(path).and_then(|checkout| checkout.holdings()).ok();
        let mut removed = Removed {
            workspace: workspace.clone(),
            saved: None,
            branches: Vec::new(),
            released: None,
            deleted: Vec::new(),
            is_movable: holdings.as_ref().is_some_and(|holdings| holdings.is_movable),
        };
        if let Some(head) = holdings.as_ref().and_then(|holdings| holdings.stray_head.as_ref()) {
            let branch = format!("{}-detached-{}", workspace.branch, &head[..8]);
            repo.create_branch(&branch, head)?;
            removed.branches.push(branch);
        }
        // The agent may have switched to a branch of its own.
        if let Some(branch) = holdings.as_ref().and_then(|holdings| holdings.branch.as_ref())
            && *branch != workspace.branch
            && repo.unlanded(branch, &workspace.base).is_ok_and(|commits| commits > 0)
        {
            removed.branches.push(branch.clone());
        }
        let ignored = holdings.as_ref().map_or(&[][..], |holdings| &holdings.ignored);
        let other: Vec<_>;
        (removed.deleted, other) = ignored.iter().cloned().partition(|entry| is_build_output(path, entry));
        let is_empty = other.is_empty()
            && holdings.as_ref().is_some_and(|held| held.dirty == 0 && held.unsure.is_none());
        // git looks once more as it removes, and refuses if a file has appeared meanwhile.
        if (!is_empty && path.exists() || repo.remove_worktree(path).is_err()) && path.exists() {
            let saved = self.move_to_trash(workspace, holdings.is_some())?;
            // git gives a branch to one checkout at a time, even if that one is in the trash.
            let borrowed = holdings.and_then(|held| held.branch).filter(|branch| *branch != workspace.branch);
            removed.released = borrowed.filter(|_| Checkout::open(&saved).and_then(|it| it.detach()).is_ok());
            removed.saved = Some(saved);
        }
        let unlanded = repo.unlanded(&workspace.branch, &workspace.base);
        if unlanded.as_ref().is_ok_and(|&commits| commits > 0) {
            removed.branches.push(workspace.branch.clone());
        } else if unlanded.is_ok() && removed.saved.is_none() {
            // The branch is only clutter now, so it may as well stay if git objects.
            let _ = repo.delete_branch(&workspace.branch);
        }

        let mut action = self.act("workspace.free")?;
        action.remove_workspace(workspace, removed.saved.as_deref())?;
        let kept =
            removed.saved.as_ref().map_or(String::new(), |saved| format!(", saved in {}", saved.display()));
        action.mention(
            Entity::Workspace,
            &Subject::named(ws, &workspace.name),
            format!("freed workspace{kept}"),
        )?;
        action.commit()?;
        for entry in
            removed.saved.iter().flat_map(|saved| removed.deleted.iter().map(|entry| saved.join(entry)))
        {
            let _ = std::fs::remove_dir_all(&entry).or_else(|_| std::fs::remove_file(&entry));
        }
        Ok(removed)
    }

    fn move_to_trash(&self, workspace: &Workspace, is_worktree: bool) -> Result<PathBuf> {
        let (path, stamp) = (&workspace.path, sys::now().local(&TimeZone::UTC, "%Y%m%d-%H%M%S%.3f"));
        let folder =
            self.paths.folder(Path::new("trash").join(format!("{stamp}-{}", workspace.workstream)))?;
        let saved = folder.join(&workspace.name);
        std::fs::rename(path, &saved)
            .map_err(|cause| Error::at(path)(cause).within("could not save the checkout"))?;
        // Unless git knows the new place, its next clean-up drops the index with the staged files.
        if is_worktree && let Err(error) = Repo::repair_worktree(&saved) {
            std::fs::rename(&saved, path).map_err(Error::at(&saved))?;
            return Err(error.within("could not save the checkout"));
        }
        Ok(saved)
    }
}

impl Removed {
    /// The commands that get its work back.
    pub fn ways_back(&self) -> Vec<Suggestion> {
        let Workspace { path, root, base, .. } = &self.workspace;
        let restore = self.saved.iter().map(|saved| {
            if self.is_movable {
                suggest::move_back(&root.to_string_lossy(), &saved.to_string_lossy(), &path.to_string_lossy())
            } else {
                Checkout::way_back(saved, path)
            }
        });
        let commits = |branch| suggest::unlanded(&root.to_string_lossy(), &format!("{base}..{branch}"));
        restore.chain(self.branches.iter().map(commits)).collect()
    }
}

/// The changes and unlanded commits in a workspace, in words. `None` if it has neither.
pub(super) fn work_in(workspace: &Workspace) -> Option<String> {
    if !workspace.path.exists() {
        return None;
    }
    let changes = match Checkout::open(&workspace.path).and_then(|checkout| checkout.changes(&workspace.base))
    {
        Ok(changes) => changes,
        Err(error) => return Some(format!("contents that git cannot check ({error})")),
    };
    let parts = [(changes.dirty, "changed file"), (changes.ahead, "unlanded commit")];
    let parts: Vec<_> =
        parts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun)).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}

/// The same, with whatever else would send it to the trash.
pub(super) fn all_to_save(workspace: &Workspace) -> Result<Option<String>> {
    let (path, is_build_output) = (&workspace.path, build_output()?);
    let holdings = Checkout::open(path).and_then(|checkout| checkout.holdings()).unwrap_or_default();
    let kept = holdings.ignored.iter().filter(|entry| !is_build_output(path, entry));
    let kept: Vec<_> = kept.map(|entry| entry.to_string_lossy()).collect();
    let ignored = (!kept.is_empty()).then(|| format!("ignored files ({})", text::some_of(&kept, 3)));
    let parts: Vec<_> =
        [work_in(workspace), ignored, holdings.unsure.map(Into::into)].into_iter().flatten().collect();
    Ok((!parts.is_empty()).then(|| parts.join(" and ")))
}

/// A test of whether an ignored entry of a checkout may be deleted.
fn build_output() -> Result<impl Fn(&Path, &Path) -> bool> {
    let patterns = Config::load()?.workspace.build_output;
    let globs =
        patterns.iter().map(|pattern| Pattern::new(pattern)).collect::<std::result::Result<Vec<_>, _>>();
    let globs = globs.map_err(|cause| config::invalid(format!("build_output: {cause}")))?;
    Ok(move |checkout: &Path, entry: &Path| {
        let name = entry.file_name().map_or(entry, Path::new);
        let named = globs.iter().any(|glob| glob.matches_path(entry) || glob.matches_path(name));
        let path = checkout.join(entry);
        (named || path.join("CACHEDIR.TAG").is_file()) && !may_hold_a_repository(&path)
    })
}

/// A clone, a worktree or a bare repository, at any depth. What cannot be read may be one.
fn may_hold_a_repository(folder: &Path) -> bool {
    let is_sign = |entry: walkdir::DirEntry| {
        entry.file_name() == ".git"
            || entry.file_name() == "HEAD" && entry.path().with_file_name("objects").is_dir()
    };
    walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .into_iter()
        .any(|entry| entry.map_or(true, is_sign))
}
