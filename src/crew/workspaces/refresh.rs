//! Bringing a checkout up to its base.

use std::fs::File;

use crate::crew::{Crew, Ref};
use crate::model::{Error, Result, Workspace, suggest, text};
use crate::vcs::{self, Checkout, Commit, OnConflict, Repo, Standing};

pub struct Refreshed {
    pub workspace: Workspace,
    pub has_moved: bool,
    /// How many commits it has gained.
    pub gained: usize,
    /// Its own, newest first.
    pub commits: Vec<Commit>,
}

/// A workspace that is being moved, with its lock.
pub(super) struct Moving {
    pub workspace: Workspace,
    pub repo: Box<dyn Repo>,
    pub checkout: Box<dyn Checkout>,
    pub held: File,
}

impl Crew {
    /// A conflict is left in the checkout, to be resolved there.
    pub fn refresh(&mut self, named: &Ref, from: Option<&str>) -> Result<Refreshed> {
        let (ws, workspace, held) = self.queue_for(named)?;
        let mut moving = Moving::new(workspace, held)?;
        let onto = from.map(|from| self.start_named(&ws, &*moving.repo, from)).transpose()?;
        let before = moving.standing(onto.as_deref())?;
        let label = from.unwrap_or(&moving.workspace.base).to_owned();
        let conflicts = moving.rebase(&before, OnConflict::Stop)?;
        if !conflicts.is_empty() {
            let Workspace { name, path, vcs, .. } = &moving.workspace;
            let message = format!(
                "{name} conflicts with {label} in {}; the conflict is in its files now, and `{vcs} status` there \
                 says how to go on",
                text::some_of(&conflicts, 12)
            );
            return Err(Error::substrate("WorkspaceConflictError", message)
                .suggest(suggest::resolve(&path.to_string_lossy())));
        }
        self.mention_dropped(&before, &label);
        if from.is_none() {
            moving.workspace.base_seen.clone_from(&before.base);
        }
        if before.since() != before.base {
            self.record_move("workspace.refresh", &ws, &moving.workspace, format!("refreshed onto {label}"))?;
        }
        let objects = moving.repo.objects();
        let commits = objects.unlanded(
            &objects.standing(&moving.checkout.head()?, &before.base, "")?,
            None,
            usize::MAX,
        )?;
        Ok(Refreshed {
            workspace: moving.workspace,
            has_moved: before.since() != before.base,
            gained: before.behind,
            commits,
        })
    }

    pub(super) fn mention_dropped(&self, standing: &Standing, base: &str) {
        if standing.is_dropped {
            (self.progress)(&format!(
                "left out the commits up to {:.7}, which {base} does not have any more",
                standing.since()
            ));
        }
    }
}

impl Moving {
    pub fn new(workspace: Workspace, held: File) -> Result<Self> {
        let checkout = vcs::checkout(workspace.vcs, &workspace.path)?;
        let repo = vcs::repo(workspace.vcs, &workspace.root)?;
        repo.sync().map(|()| Self { workspace, repo, checkout, held })
    }

    /// To its base, or to another commit. Refuses unless all of its work is committed and safe from the move.
    pub fn standing(&self, onto: Option<&str>) -> Result<Standing> {
        let workspace @ Workspace { name, vcs, path, .. } = &self.workspace;
        let refuse =
            |what: String| Error::conflict("WorkspaceDirtyError", format!("workspace {name} has {what}"));
        let status = self.checkout.holdings()?.status;
        if let Some(unfinished) = status.unfinished {
            return Err(refuse(unfinished.into()).suggest(vcs.status(path)));
        }
        if !status.dirty.is_empty() {
            return Err(refuse(format!("uncommitted changes: {}", text::some_of(&status.dirty_names(), 8)))
                .suggest(vcs.status(path))
                .suggest(vcs.commit(path, &format!("Work of {name}"))));
        }
        let onto = onto.map_or_else(|| vcs::base_tip(&*self.repo, workspace), |onto| Ok(onto.into()))?;
        let standing = self.repo.objects().standing(&status.head, &onto, &workspace.base_seen)?;
        // Both programs write over an ignored file without a word.
        if standing.since() != onto && !status.ignored.is_empty() {
            let lost = status.in_the_way(path, self.repo.objects().ever_added(&status.head, &onto)?);
            if !lost.is_empty() {
                let what =
                    format!("ignored files that a rebase would write over: {}", text::some_of(&lost, 8));
                return Err(
                    refuse(what + "; move them aside").suggest(suggest::enter(&path.to_string_lossy()))
                );
            }
        }
        Ok(standing)
    }

    /// Returns the files that conflict.
    pub fn rebase(&mut self, standing: &Standing, then: OnConflict) -> Result<Vec<String>> {
        let conflicts = self.checkout.rebase(&standing.base, standing, then, &self.held)?;
        if conflicts.is_empty() && standing.since() != standing.base {
            self.workspace.fork = standing.base.clone();
            self.repo.lend_submodules(&self.workspace.path)?;
        }
        Ok(conflicts)
    }
}
