//! A git repository's branches and worktrees.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{Tree, heads, submodules};
use crate::model::Result;
use crate::vcs::call::Call;
use crate::vcs::objects::Objects;
use crate::vcs::{Checkout, Repo, Standing};

impl Repo for Tree {
    fn objects(&self) -> Objects {
        self.store()
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn current_branch(&self) -> Result<Option<String>> {
        let head = self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(Into::into)))
    }

    fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.git.ask(&["show-ref", "--verify", "--hash", &heads(branch)])
    }

    fn resolve(&self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        let found = self.git.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])?;
        Ok(found.filter(|id| !id.starts_with('^')))
    }

    fn is_taken(&self, path: &Path, branch: &str) -> Result<bool> {
        let is_listed = self.worktrees()?.iter().any(|(folder, _)| folder == path);
        Ok(is_listed || self.lock_of(branch).exists() || self.tip(branch)?.is_some())
    }

    fn add(&self, path: &Path, branch: &str, commit: &str) -> Result<()> {
        self.git.write(&[
            "worktree",
            "add",
            "--quiet",
            "--no-track",
            "-b",
            branch,
            &path.to_string_lossy(),
            commit,
        ])
    }

    /// git looks once more as it removes, and refuses if a file has appeared meanwhile.
    fn remove(&self, path: &Path, _: &str) -> Result<()> {
        self.git.write(&[
            "-c",
            "status.showUntrackedFiles=all",
            "worktree",
            "remove",
            &path.to_string_lossy(),
        ])
    }

    fn work_tip(&self, branch: &str) -> Result<Option<String>> {
        self.tip(branch)
    }

    fn keep(&self, branch: &str, commit: &str) -> Result<()> {
        if self.tip(branch)?.as_deref() == Some(commit) {
            return Ok(());
        }
        self.git.write(&["branch", "--no-track", branch, commit])
    }

    /// It locks files that the user's own git needs, so it is not killed along with mu.
    fn delete_branch(&self, branch: &str) -> Result<()> {
        let no_turn = File::open("/dev/null")?;
        let stopped = self.git.carry_through(&[&["branch", "--quiet", "-D", branch]], &[], &no_turn)?;
        stopped.map_or(Ok(()), |stopped| Err(stopped.error))
    }

    fn follower(&self, base: &str, _: &str) -> Result<Option<Box<dyn Checkout>>> {
        // The list does not give the folder of a root that is itself a submodule.
        let folder = match self.current_branch()?.map(|branch| heads(&branch)).or(self.of_rebase("head-name"))
        {
            Some(branch) if branch == heads(base) => Some(self.folder.clone()),
            _ => self
                .worktrees()?
                .into_iter()
                .find(|(_, on)| *on == Some(heads(base)))
                .map(|(folder, _)| folder),
        };
        folder.map(|folder| Ok(Box::new(Self::at(&folder)?) as _)).transpose()
    }

    fn fast_forward(&self, base: &str, from: &str, to: &str, turn: &File) -> Result<()> {
        let stopped = match self.follower(base, from)? {
            Some(follower) => {
                // The branch's own merge options could turn this into a squash.
                let plain = format!("branch.{base}.mergeOptions=");
                let merge = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to];
                Call::git(follower.folder()).settings(&[&plain]).carry_through(&[&merge], &[], turn)?
            }
            // Unlike `update-ref`, this leaves a branch alone that somebody is in the middle of rebasing.
            None => {
                let quiet = ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
                let moved = format!("{to}:{}", heads(base));
                self.git.carry_through(
                    &[&[&quiet[..], &["--no-auto-gc", ".", &moved]].concat()],
                    &[],
                    turn,
                )?
            }
        };
        stopped.map_or(Ok(()), |stopped| Err(stopped.error))
    }

    fn lend_submodules(&self, path: &Path) -> Result<()> {
        submodules::lend(&self.folder, path)
    }

    fn fetch_submodules(&self, path: &Path, standing: &Standing) -> Result<Vec<String>> {
        submodules::fetch(&self.folder, path, standing)
    }
}

impl Tree {
    /// The folders that git has on record, whether or not they still exist, each with its branch.
    fn worktrees(&self) -> Result<Vec<(PathBuf, Option<String>)>> {
        let worktree = |record: &str| {
            let field = |name: &str| record.lines().find_map(|line| line.strip_prefix(name));
            Some((field("worktree ")?.into(), field("branch ").map(Into::into)))
        };
        Ok(self.git.read(&["worktree", "list", "--porcelain"])?.split("\n\n").filter_map(worktree).collect())
    }
}
