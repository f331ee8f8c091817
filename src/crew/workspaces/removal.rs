//! The one way to remove a checkout. It loses no work: commits stay under a branch, and unless the
//! folder provably holds nothing else, it is moved to the trash whole.

use std::path::{Path, PathBuf};

use super::worth::Ignored;
use crate::crew::Crew;
use crate::history::{Entity, Subject};
use crate::model::{Error, Result, Suggestion, Workspace, Workstream, suggest};
use crate::vcs::{self, Holdings, Repo};

#[derive(Default)]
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
    pub(super) is_movable: bool,
}

impl Crew {
    pub(super) fn check_unused(&self, name: &str, folder: &Path) -> Result<()> {
        let Some(agent) = self.user_of(folder)? else { return Ok(()) };
        let message = format!("the agent {} is working in workspace {name}", agent.name());
        Err(Error::conflict("WorkspaceInUseError", message)
            .suggest(suggest::close_discarding(&agent.workstream, agent.name())))
    }

    /// Call it while holding the turn.
    pub(in crate::crew) fn remove_checkout(
        &mut self,
        ws: &Workstream,
        workspace: &Workspace,
    ) -> Result<Removed> {
        let Workspace { vcs, name, path, root, branch, .. } = workspace;
        let _held = self.hold(workspace)?;
        self.check_unused(name, path)?;
        // If the program cannot say what the folder holds, all of it is saved.
        let repo = vcs::repo(*vcs, root).ok();
        let holdings = vcs::checkout(*vcs, path).and_then(|checkout| checkout.holdings()).ok();
        let ignored = Ignored::sort(workspace, holdings.as_ref().map_or(&[], |held| &held.status.ignored))?;
        let (branches, has_landed) = repo
            .as_ref()
            .map_or(Ok(Default::default()), |repo| keep_commits(&**repo, workspace, holdings.as_ref()))?;
        let mut removed = Removed {
            workspace: workspace.clone(),
            saved: self.saved_before(workspace)?,
            branches,
            released: None,
            deleted: ignored.build_output,
            is_movable: holdings.as_ref().is_some_and(|held| held.is_movable),
        };
        let is_empty = ignored.own.is_empty()
            && holdings.as_ref().is_some_and(|held| held.status.dirty.is_empty() && held.unsure.is_none());
        if let Some(repo) = repo.as_ref().filter(|_| removed.saved.is_none() && (is_empty || !path.exists()))
        {
            // If it refuses, the folder is still there, and is saved.
            let _ = repo.remove(path, branch);
        }
        if path.exists() {
            let saved = self.move_to_trash(workspace, holdings.is_some())?;
            // git gives a branch to one checkout at a time, even if that one is in the trash.
            let borrowed = holdings.and_then(|held| held.status.branch).filter(|other| other != branch);
            removed.released =
                borrowed.filter(|_| vcs::checkout(*vcs, &saved).and_then(|it| it.detach()).is_ok());
            removed.saved = Some(saved);
        }
        if let Some(repo) = repo.filter(|_| has_landed && removed.saved.is_none()) {
            // The branch is only clutter now, so it may as well stay if the program objects.
            let _ = repo.delete_branch(branch);
        }

        let mut action = self.act("workspace.free")?;
        action.remove_workspace(workspace)?;
        let kept =
            removed.saved.as_ref().map_or(String::new(), |saved| format!(", saved in {}", saved.display()));
        action.mention(Entity::Workspace, &Subject::named(ws, name), format!("freed workspace{kept}"))?;
        action.commit()?;
        for entry in
            removed.saved.iter().flat_map(|saved| removed.deleted.iter().map(|entry| saved.join(entry)))
        {
            let _ = std::fs::remove_dir_all(&entry).or_else(|_| std::fs::remove_file(&entry));
        }
        Ok(removed)
    }
}

/// Returns the branches that hold its unlanded commits, and whether its own is sure to hold none.
pub(super) fn keep_commits(
    repo: &dyn Repo,
    Workspace { branch, base, .. }: &Workspace,
    holdings: Option<&Holdings>,
) -> Result<(Vec<String>, bool)> {
    // Commits that the base has dropped are kept too, in case that was a slip.
    let has_landed = |commit: &str| repo.unlanded(commit, base, "").is_ok_and(|commits| commits == 0);
    let mut branches = Vec::new();
    if let Some(Holdings { status, strays, .. }) = holdings {
        for commit in strays {
            let keeper = format!("{branch}-detached-{}", &commit[..8]);
            repo.keep(&keeper, commit)?;
            branches.push(keeper);
        }
        // The agent may have switched to a branch of its own.
        branches.extend(status.branch.clone().filter(|other| other != branch && !has_landed(&status.head)));
    }
    let Some(tip) = repo.work_tip(branch)? else { return Ok((branches, false)) };
    if has_landed(&tip) {
        return Ok((branches, true));
    }
    repo.keep(branch, &tip)?;
    Ok(([branches, vec![branch.clone()]].concat(), false))
}

impl Removed {
    /// The commands that get its work back.
    pub fn ways_back(&self) -> Vec<Suggestion> {
        let Workspace { path, root, .. } = &self.workspace;
        let restore = self.saved.iter().map(|saved| {
            if self.is_movable {
                suggest::move_back(&root.to_string_lossy(), &saved.to_string_lossy(), &path.to_string_lossy())
            } else {
                vcs::way_back(saved, &self.workspace)
            }
        });
        restore.chain(self.branches.iter().map(|branch| suggest::unlanded(&self.workspace, branch))).collect()
    }
}
