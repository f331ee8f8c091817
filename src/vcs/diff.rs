//! Reading what has changed, to show it.

use std::path::Path;

use super::objects::Scratch;
use super::scan::{self, Scan};
use super::{ChangedFile, Commit, sapling};
use crate::model::{Result, Vcs, Workspace};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diff {
    Commit(String),
    Untracked(String),
    Uncommitted,
    /// From a commit to the files as they are now, untracked ones included.
    Since {
        commit: String,
        file: Option<String>,
    },
}

/// What a checkout holds that its base does not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub fork: String,
    pub commits: Vec<Commit>,
    pub files: Vec<ChangedFile>,
}

/// The user's configuration may ask for colour, other prefixes, or programs of its own.
const PLAIN: [&str; 5] =
    ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
/// A longer patch is cut.
const PATCH_LINES: usize = 20_000;
const PATCH_BYTES: usize = 2 << 20;

impl Diff {
    pub fn patch(&self, folder: &Path, scratch: &Path) -> Result<String> {
        let vcs = super::around(folder).map(|(vcs, _)| vcs).unwrap_or_default();
        let patch = match self {
            Self::Commit(sha) if vcs == Vcs::Sl => sapling::show(folder, sha)?,
            Self::Commit(sha) => {
                let show = ["show", "--stat", "--patch", "--format=medium", "--first-parent"];
                super::repo(vcs, folder)?.objects().git.read(&[&show[..], &PLAIN, &[sha, "--"]].concat())?
            }
            Self::Untracked(file) => to_now(vcs, folder, None, Some(file), scratch)?,
            Self::Uncommitted => to_now(vcs, folder, None, None, scratch)?,
            Self::Since { commit, file } => to_now(vcs, folder, Some(commit), file.as_deref(), scratch)?,
        };
        let end = patch
            .match_indices('\n')
            .nth(PATCH_LINES)
            .map_or(patch.len(), |(at, _)| at)
            .min(patch.floor_char_boundary(PATCH_BYTES));
        Ok(if end < patch.len() {
            format!("{}\n[cut here; the copied command shows all of it]", &patch[..end])
        } else {
            patch
        })
    }
}

impl Work {
    pub fn of(workspace: &Workspace, scratch: &Path) -> Result<Self> {
        let (Scan { objects, standing, .. }, files) = Scan::of(workspace, None, &Scratch::within(scratch)?)?;
        Ok(Self { commits: objects.unlanded(&standing, None, 500)?, fork: standing.since().into(), files })
    }
}

fn to_now(vcs: Vcs, folder: &Path, from: Option<&str>, file: Option<&str>, scratch: &Path) -> Result<String> {
    let (checkout, scratch) = (super::checkout(vcs, folder)?, Scratch::within(scratch)?);
    let mut status = checkout.status()?;
    status.dirty.retain(|entry| file.is_none_or(|file| entry.name() == file));
    let (now, unread) = scan::snapshot(&*checkout, &status, &scratch)?;
    let range = [from.unwrap_or(&status.head), &now, "--"];
    let args = [&["--literal-pathspecs", "diff"][..], &PLAIN, &range, file.as_slice()].concat();
    let patch = scratch.over(checkout.objects())?.git.read(&args)?;
    let unread = unread.iter().map(|file| format!("[not read, for its size or as a repository: {file}]\n"));
    Ok(unread.take(20).collect::<String>() + &patch)
}
