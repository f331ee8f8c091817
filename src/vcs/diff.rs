//! Reading what has changed, to show it.

use std::collections::HashSet;
use std::path::Path;

use super::repo::heads;
use super::{Checkout, Commit, Repo, git};
use crate::model::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diff {
    Commit(String),
    Untracked(String),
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

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedFile {
    pub path: String,
    /// Added and removed. `None` for an untracked file.
    pub lines: Option<(usize, usize)>,
    pub is_uncommitted: bool,
}

/// The user's configuration may ask for colour, other prefixes, or programs of its own.
const PLAIN: [&str; 5] =
    ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
/// A longer patch is cut.
const PATCH_LINES: usize = 20_000;
const PATCH_BYTES: usize = 2 << 20;
/// Each costs a process.
const UNTRACKED_SHOWN: usize = 20;

impl Diff {
    pub fn patch(&self, folder: &Path) -> Result<String> {
        let patch = match self {
            Self::Commit(sha) => {
                let show = ["show", "--stat", "--patch", "--format=medium", "--first-parent"];
                git::read(folder, &[&show[..], &PLAIN, &[sha, "--"]].concat())?
            }
            Self::Untracked(file) => as_new(folder, file)?,
            Self::Since { commit, file } => {
                let only = ["--", file.as_deref().unwrap_or(".")];
                let mut patch = git::read(
                    folder,
                    &[&["--literal-pathspecs", "diff"][..], &PLAIN, &[commit], &only].concat(),
                )?;
                let untracked = untracked(folder, only[1])?;
                for file in untracked.iter().take(UNTRACKED_SHOWN) {
                    patch = patch + "\n" + &as_new(folder, file)?;
                }
                if let Some(more @ 1..) = untracked.len().checked_sub(UNTRACKED_SHOWN) {
                    patch += &format!("\n[{more} more untracked files]");
                }
                patch.trim_start().to_owned()
            }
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
    pub fn of(path: &Path, base: &str) -> Result<Self> {
        let uncommitted: HashSet<_> =
            Checkout::open(path)?.status(&[])?.iter().map(|entry| entry[3..].to_owned()).collect();
        let fork = git::read(path, &["merge-base", &heads(base), "HEAD"])?;
        let tracked = |record: &str| {
            let mut fields = record.splitn(3, '\t');
            let mut count = || fields.next().map(|count| count.parse().unwrap_or(0));
            let (lines, path) = (count().zip(count()), fields.next()?);
            Some(ChangedFile { is_uncommitted: uncommitted.contains(path), path: path.into(), lines })
        };
        let counts = git::read(
            path,
            &["diff", "--numstat", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", &fork, "--"],
        )?;
        let mut files: Vec<_> = counts.split_terminator('\0').filter_map(tracked).collect();
        files.extend(untracked(path, ".")?.into_iter().map(|path| ChangedFile {
            path,
            lines: None,
            is_uncommitted: true,
        }));
        Ok(Self { commits: Repo::at(path).log(&format!("{fork}..HEAD"), 500)?, fork, files })
    }
}

fn as_new(folder: &Path, file: &str) -> Result<String> {
    git::read_regardless(folder, &[&["diff", "--no-index"][..], &PLAIN, &["--", "/dev/null", file]].concat())
}

fn untracked(folder: &Path, within: &str) -> Result<Vec<String>> {
    let listed = git::read(
        folder,
        &["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--", within],
    )?;
    Ok(listed.split_terminator('\0').map(Into::into).collect())
}
