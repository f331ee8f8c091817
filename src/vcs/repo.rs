//! A project's repository: its branches, commits and worktrees.

use std::path::{Path, PathBuf};

use super::git;
use crate::model::{Error, Result, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    pub root: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub sha: String,
    pub at: Time,
    pub author: String,
    pub subject: String,
}

impl Repo {
    pub fn at(root: &Path) -> Self {
        Self { root: root.into() }
    }

    /// The repository that holds `folder`. `None` if there is none, or no git.
    pub fn around(folder: &Path) -> Option<Self> {
        if !folder.ancestors().any(|parent| parent.join(".git").exists()) {
            return None;
        }
        git::read(folder, &["rev-parse", "--show-toplevel"]).ok().map(|root| Self { root: root.into() })
    }

    /// `None` when HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = git::ask(&self.root, &["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(Into::into)))
    }

    /// The commit at the tip of a local branch, if it exists and has one.
    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        git::ask(&self.root, &["show-ref", "--verify", "--hash", &heads(branch)])
    }

    /// The latest commits of a local branch, or of HEAD.
    pub fn commits(&self, branch: Option<&str>, most: usize) -> Result<Vec<Commit>> {
        self.log(&branch.map_or("HEAD".into(), heads), most)
    }

    pub(super) fn log(&self, revisions: &str, most: usize) -> Result<Vec<Commit>> {
        let most = most.to_string();
        let args =
            ["log", "-z", "--ignore-missing", "--format=%H%n%ct%n%an%n%s", "-n", &most, revisions, "--"];
        let commit = |record: &str| {
            let mut lines = record.splitn(4, '\n');
            let (sha, seconds) = (lines.next()?.into(), lines.next()?.parse::<i64>().ok()?);
            Some(Commit {
                sha,
                at: Time(seconds.saturating_mul(1000)),
                author: lines.next()?.into(),
                subject: lines.next()?.into(),
            })
        };
        Ok(git::read(&self.root, &args)?.split_terminator('\0').filter_map(commit).collect())
    }

    /// How many commits of `branch` are not on `base`. If `base` is gone, that is all of them.
    pub fn unlanded(&self, branch: &str, base: &str) -> Result<usize> {
        let args = ["rev-list", "--count", "--ignore-missing", &heads(branch), "--not", &heads(base), "--"];
        number(&git::read(&self.root, &args)?)
    }

    /// The folders that git has on record, whether or not they still exist.
    pub fn worktrees(&self) -> Result<Vec<PathBuf>> {
        let listing = git::read(&self.root, &["worktree", "list", "--porcelain"])?;
        Ok(listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Into::into).collect())
    }

    pub fn add_worktree(&self, path: &Path, branch: &str, commit: &str) -> Result<()> {
        git::write(
            &self.root,
            &[&"worktree", &"add", &"--quiet", &"--no-track", &"-b", &branch, &path, &commit],
        )
    }

    /// git refuses if files were changed, but deletes ignored ones: look at `Checkout::holdings` first.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        git::write(&self.root, &[&"-c", &"status.showUntrackedFiles=all", &"worktree", &"remove", &path])
    }

    /// Tells git where a worktree has been moved to.
    pub fn repair_worktree(path: &Path) -> Result<()> {
        git::write(path, &[&"worktree", &"repair"])
    }

    pub fn create_branch(&self, branch: &str, commit: &str) -> Result<()> {
        git::write(&self.root, &[&"branch", &"--no-track", &branch, &commit])
    }

    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        git::write(&self.root, &[&"branch", &"--quiet", &"-D", &branch])
    }
}

/// The full name, which neither a tag nor an option can be mistaken for.
pub(super) fn heads(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub(super) fn number(text: &str) -> Result<usize> {
    text.trim().parse().map_err(|_| Error::substrate("VcsError", format!("git gave {text:?} for a count")))
}
