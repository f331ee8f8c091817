//! One linked worktree: how it differs from its base, and what would be lost with it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::git;
use super::repo::{Repo, heads, number};
use crate::model::{Error, Result, Suggestion, suggest};

pub struct Checkout {
    path: PathBuf,
    /// Its own folder within the repository's `.git`.
    git_dir: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub ahead: usize,
    pub behind: usize,
    /// Files that are staged, modified or untracked.
    pub dirty: usize,
    /// Lines of tracked files since the fork, uncommitted ones included.
    pub added: usize,
    pub removed: usize,
}

/// Everything in a checkout that no branch holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    pub dirty: usize,
    /// Relative paths. A folder that is ignored as a whole stands for its contents.
    pub ignored: Vec<PathBuf>,
    /// Why there may be more than `git status` shows.
    pub unsure: Option<&'static str>,
    /// HEAD, when it is detached on commits that no branch or tag reaches.
    pub stray_head: Option<String>,
    /// The branch that HEAD is on.
    pub branch: Option<String>,
    /// Whether `git worktree move` would take it.
    pub is_movable: bool,
}

/// Left in the git folder by an operation that is under way, or by refs of this worktree alone.
const UNFINISHED: [&str; 8] = [
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
    "refs/worktree",
];

impl Checkout {
    /// Fails for anything but a linked worktree. In a folder that has lost its `.git`, git would
    /// otherwise answer for some repository further up.
    pub fn open(path: &Path) -> Result<Self> {
        let link = std::fs::read_to_string(path.join(".git")).unwrap_or_default();
        match link.strip_prefix("gitdir: ").map(|git_dir| path.join(git_dir.trim_end_matches(['\r', '\n']))) {
            Some(git_dir) if git_dir.join("HEAD").exists() => Ok(Self { path: path.into(), git_dir }),
            _ if !path.exists() => {
                Err(Error::substrate("VcsError", format!("{} is missing", path.display())))
            }
            _ => Err(Error::substrate("VcsError", format!("{} is no longer a git worktree", path.display()))),
        }
    }

    /// Changes when HEAD moves or the index is written. It costs no subprocess.
    pub fn stamp(&self) -> [Option<SystemTime>; 3] {
        ["HEAD", "index", "logs/HEAD"]
            .map(|file| self.git_dir.join(file).metadata().and_then(|meta| meta.modified()).ok())
    }

    pub fn changes(&self, base: &str) -> Result<Changes> {
        let base = heads(base);
        let counts =
            git::read(&self.path, &["rev-list", "--left-right", "--count", &format!("{base}...HEAD"), "--"])?;
        let (behind, ahead) = counts.split_once('\t').unwrap_or_default();
        let mut changes = Changes { ahead: number(ahead)?, behind: number(behind)?, ..Changes::default() };
        changes.dirty = self.status(&[])?.len();
        if changes.ahead + changes.dirty > 0 {
            for line in
                git::read(&self.path, &["diff-index", "--numstat", "--merge-base", &base, "--"])?.lines()
            {
                // A binary file has dashes for counts.
                let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
                changes.added += counts.next().unwrap_or(0);
                changes.removed += counts.next().unwrap_or(0);
            }
        }
        Ok(changes)
    }

    pub fn holdings(&self) -> Result<Holdings> {
        let (ignored, dirty): (Vec<_>, Vec<_>) =
            self.status(&["--ignored=matching"])?.into_iter().partition(|entry| entry.starts_with("!! "));
        let index = git::read(&self.path, &["ls-files", "-z", "-v", "--stage"])?;
        let mut entries = index.split_terminator('\0');
        let unsure = if UNFINISHED.iter().any(|name| self.git_dir.join(name).exists()) {
            Some("an unfinished git operation")
        } else if entries.clone().any(|entry| entry.get(2..8) == Some("160000")) {
            Some("submodules")
        } else {
            entries
                .any(|entry| !entry.starts_with(['H', 'M']))
                .then_some("files whose changes git was told to overlook")
        };
        let stray = git::read(
            &self.path,
            &["rev-list", "-n", "1", "--ignore-missing", "HEAD", "--not", "--branches", "--tags", "--"],
        )?;
        Ok(Holdings {
            dirty: dirty.len(),
            ignored: ignored.iter().map(|entry| entry[3..].trim_end_matches('/').into()).collect(),
            is_movable: unsure.is_none()
                && !["locked", "modules"].iter().any(|name| self.git_dir.join(name).exists()),
            unsure,
            stray_head: Some(stray).filter(|sha| !sha.is_empty()),
            branch: Repo::at(&self.path).current_branch()?,
        })
    }

    /// Lets go of its branch, so that another checkout can have it. Files and index stay as they are.
    pub fn detach(&self) -> Result<()> {
        git::write(&self.path, &[&"update-ref", &"--no-deref", &"HEAD", &"HEAD"])
    }

    /// The command that brings any checkout back from where it was moved to.
    pub fn way_back(saved: &Path, path: &Path) -> Suggestion {
        let restore = if Self::open(saved).is_ok() { suggest::restore } else { suggest::restore_files };
        restore(&saved.to_string_lossy(), &path.to_string_lossy())
    }

    /// The options are spelt out because the user's configuration can hide files from `status`.
    pub(super) fn status(&self, more: &[&str]) -> Result<Vec<String>> {
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        Ok(git::read(&self.path, &[&args, more].concat())?.split_terminator('\0').map(Into::into).collect())
    }
}
