//! How a checkout's files differ from its head.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::call::Call;
use super::objects::Footprint;
use crate::model::Result;

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub head: String,
    /// The git branch that it is on.
    pub branch: Option<String>,
    /// Staged, modified or untracked.
    pub dirty: Vec<Entry>,
    /// A folder that is ignored as a whole stands for its contents.
    pub ignored: Vec<PathBuf>,
    /// What has been left half done, as in "an unfinished rebase".
    pub unfinished: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative. A repository within the checkout has a slash at the end.
    pub path: PathBuf,
    /// git's letters for how the index and the file have changed.
    pub(super) code: [u8; 2],
}

impl Status {
    /// The options are spelt out because the user's configuration can hide files.
    pub(super) fn read(git: &Call, more: &[&str]) -> Result<Self> {
        let args = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
        let listed = git.feed(&[&args, &["-uall", "--ignored=matching"][..], more].concat(), b"")?;
        let mut status = Self::default();
        for record in listed.split(|&byte| byte == 0) {
            let after =
                |fields: usize| record.splitn(fields + 1, |&byte| byte == b' ').last().unwrap_or_default();
            let path = |fields| PathBuf::from(OsStr::from_bytes(after(fields)));
            let word = || String::from_utf8_lossy(after(2)).into_owned();
            match *record {
                [b'1', _, x, y, ..] => status.dirty.push(Entry { path: path(8), code: [x, y] }),
                [b'u', ..] => status.dirty.push(Entry { path: path(10), code: *b"UU" }),
                [b'?', ..] => status.dirty.push(Entry { path: path(1), code: *b"??" }),
                [b'!', ..] => status.ignored.push(path(1).components().collect()),
                _ if record.starts_with(b"# branch.oid ") => status.head = word(),
                _ if record.starts_with(b"# branch.head ") => {
                    status.branch = Some(word()).filter(|branch| branch != "(detached)");
                }
                _ => {}
            }
        }
        Ok(status)
    }

    pub fn dirty_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.dirty.iter().map(Entry::name).collect();
        names.sort();
        names.dedup();
        names
    }

    /// What would be lost in `folder` if these files were written there.
    pub fn in_the_way(&self, folder: &Path, files: BTreeSet<String>) -> Vec<String> {
        let (written, ignored) =
            (Footprint::of(files), self.ignored.iter().map(|path| path.to_string_lossy().into()));
        let mut ignored = Footprint::of(ignored).overlap(&written);
        ignored.retain(|file| {
            folder.join(file).ancestors().any(|it| it.is_file())
                || folder.join(file).symlink_metadata().is_ok()
        });
        [Footprint::of(self.dirty_names()).overlap(&written), ignored].concat()
    }
}

impl Entry {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().trim_end_matches('/').into()
    }

    pub fn is_untracked(&self) -> bool {
        self.code == *b"??"
    }

    pub(super) fn is_deleted(&self) -> bool {
        matches!(&self.code, [_, b'D'] | b"D.")
    }
}
