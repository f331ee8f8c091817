//! What git and jj each have to supply. A branch is a bookmark in jj, and a commit is its full id.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::objects::Objects;
use super::{Standing, Status};
use crate::model::Result;

/// A project's repository, seen from the user's own checkout.
pub trait Repo {
    fn objects(&self) -> Objects;

    /// Has jj take in what changed behind its back. Only verbs that act may call it.
    fn sync(&self) -> Result<()>;

    /// The branch that the user is on, if there is one.
    fn current_branch(&self) -> Result<Option<String>>;

    /// The commit of a local branch, if it exists and has one.
    fn tip(&self, branch: &str) -> Result<Option<String>>;

    /// The one commit that the user's words name.
    fn resolve(&self, revision: &str) -> Result<Option<String>>;

    /// Whether a checkout at `path` or of `branch` is on record, even one whose folder has gone.
    fn is_taken(&self, path: &Path, branch: &str) -> Result<bool>;

    fn add(&self, path: &Path, branch: &str, commit: &str) -> Result<()>;

    /// Deletes a checkout, with its ignored files, and forgets it. Look at `Checkout::holdings` first.
    fn remove(&self, path: &Path, branch: &str) -> Result<()>;

    /// The last commit of the checkout that was made for `branch`, even if its folder has gone.
    fn work_tip(&self, branch: &str) -> Result<Option<String>>;

    /// Makes sure that `branch` holds `commit`.
    fn keep(&self, branch: &str, commit: &str) -> Result<()>;

    fn delete_branch(&self, branch: &str) -> Result<()>;

    /// The user's checkout whose files go along when `base` moves from `tip`.
    fn follower(&self, base: &str, tip: &str) -> Result<Option<Box<dyn Checkout>>>;

    /// Moves `base` and its follower on, or refuses and changes neither. It is carried through even
    /// if mu is killed, and `turn` is held until then.
    fn fast_forward(&self, base: &str, from: &str, to: &str, turn: &File) -> Result<()>;

    /// Gives a checkout the submodules that the user has, at the commits that it records.
    fn lend_submodules(&self, _path: &Path) -> Result<()> {
        Ok(())
    }

    /// Takes over the commits of a checkout's submodules that its work refers to, and names them.
    fn fetch_submodules(&self, _path: &Path, _standing: &Standing) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

pub trait Checkout {
    fn folder(&self) -> &Path;

    fn objects(&self) -> Objects;

    /// Files whose times change when its head or `base` moves.
    fn signs(&self, base: &str) -> Vec<PathBuf>;

    /// Its last commit, or in the middle of a rebase, the one from which that set out.
    fn head(&self) -> Result<String>;

    /// How many commits of the branch `base` it lacks.
    fn behind(&self, repo: &dyn Repo, base: &str) -> Result<Option<usize>> {
        repo.tip(base)?.map(|tip| repo.objects().count(&[&tip, "--not", &self.head()?])).transpose()
    }

    fn status(&self) -> Result<Status>;

    /// The status, for a verb that is about to act on it.
    fn holdings(&self) -> Result<Holdings>;

    /// Moves its unlanded commits onto another, and returns the files that conflict. It is carried
    /// through even if mu is killed, and `turn` is held until then.
    fn rebase(&self, onto: &str, standing: &Standing, then: OnConflict, turn: &File) -> Result<Vec<String>>;

    /// Commits every change that is not ignored, to no branch but `own`.
    fn commit_all(&self, own: &str, message: &str) -> Result<()>;

    /// The files by which git keeps others out of this checkout and its `branch`. A git that is killed leaves them.
    fn locks(&self, _branch: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Tells the repository that its folder was moved here.
    fn repair(&self) -> Result<()> {
        Ok(())
    }

    /// Lets go of its branch, so that another checkout can have it. Files and index stay as they are.
    fn detach(&self) -> Result<()> {
        Ok(())
    }
}

/// Everything in a checkout that no branch holds.
#[derive(Clone, Debug, Default)]
pub struct Holdings {
    pub status: Status,
    /// Why there may be more than the status shows.
    pub unsure: Option<&'static str>,
    /// Its head, and where a rebase set out from, if no branch or tag keeps them.
    pub strays: Vec<String>,
    /// Whether `git worktree move` would take it.
    pub is_movable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    /// Leave the conflict in the files, to be resolved there.
    Stop,
    Undo,
}

impl dyn Repo + '_ {
    /// How many commits up to `commit` are not on `base`. If `base` is gone, that is all of them.
    pub fn unlanded(&self, commit: &str, base: &str, seen: &str) -> Result<usize> {
        match self.tip(base)? {
            Some(tip) => Ok(self.objects().standing(commit, &tip, seen)?.ahead),
            None => self.objects().count(&[commit]),
        }
    }
}
