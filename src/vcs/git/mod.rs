//! git. A workspace is a linked worktree on a branch of its own.

mod checkout;
mod repo;
mod submodules;

use std::path::{Path, PathBuf};

use super::call::{self, Call};
use super::objects::Objects;
use crate::model::{Result, Vcs};

/// Any working tree, the user's or a workspace.
pub struct Tree {
    folder: PathBuf,
    git: Call,
    /// Its own folder within the repository's `.git`, and the one that all share.
    own: PathBuf,
    common: PathBuf,
}

impl Tree {
    pub fn at(folder: &Path) -> Result<Self> {
        let mark = folder.join(".git");
        let own = if mark.is_dir() { mark.canonicalize().ok() } else { call::linked(&mark, "gitdir: ") };
        let own = own
            .filter(|own| own.join("HEAD").exists())
            .ok_or_else(|| call::not_a_checkout(Vcs::Git, folder))?;
        let common = call::linked(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Ok(Self { folder: folder.into(), git: Call::git(folder), own, common })
    }

    /// One of the facts that a rebase keeps while it is under way.
    fn of_rebase(&self, fact: &str) -> Option<String> {
        let read = |folder| std::fs::read_to_string(self.own.join(folder).join(fact)).ok();
        ["rebase-merge", "rebase-apply"].into_iter().find_map(read).map(|text| text.trim().into())
    }

    /// It is there while git moves the branch, and stays if that git is killed.
    fn lock_of(&self, branch: &str) -> PathBuf {
        self.common.join(heads(branch) + ".lock")
    }

    fn store(&self) -> Objects {
        Objects { git: self.git.clone(), store: self.common.join("objects") }
    }
}

/// The full name, which neither a tag nor an option can be mistaken for.
fn heads(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
