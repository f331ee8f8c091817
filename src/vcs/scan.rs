//! One look at a checkout: all that it has changed since it left its base, committed or not.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::objects::{Footprint, Objects, Scratch};
use super::status::Entry;
use super::{ChangedFile, Checkout, Standing, Status};
use crate::model::{Result, Workspace};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Commits that have not landed.
    pub ahead: usize,
    pub behind: usize,
    /// Files that are staged, modified or untracked.
    pub dirty: usize,
    /// Lines since the fork, uncommitted ones included.
    pub added: usize,
    pub removed: usize,
    /// Whether the base has the content of commits that it does not have themselves.
    pub is_squashed: bool,
    pub unfinished: Option<&'static str>,
}

pub(super) struct Scan {
    pub folder: PathBuf,
    /// With this checkout as the work tree.
    pub objects: Objects,
    pub status: Status,
    pub standing: Standing,
    /// What its files amount to: a tree, or its head if nothing is uncommitted.
    pub snapshot: String,
    pub footprint: Footprint,
    pub changes: Changes,
}

/// Uncommitted files past these bounds count as changed, and are not read.
const LARGEST_FILE: u64 = 8 << 20;
const MOST_BYTES: u64 = 32 << 20;
const MOST_FILES: usize = 2000;

impl Scan {
    /// `known` saves working out the standing again, if neither side has moved.
    pub fn of(
        workspace: &Workspace,
        known: Option<&Standing>,
        scratch: &Scratch,
    ) -> Result<(Self, Vec<ChangedFile>)> {
        let checkout = super::checkout(workspace.vcs, &workspace.path)?;
        let base = super::base_tip(&*super::repo(workspace.vcs, &workspace.root)?, workspace)?;
        let (status, objects) = (checkout.status()?, scratch.over(checkout.objects())?);
        let head = if status.unfinished.is_some() { checkout.head()? } else { status.head.clone() };
        let standing = match known.filter(|known| known.head == head && known.base == base) {
            Some(known) => known.clone(),
            None => objects.standing(&head, &base, &workspace.base_seen)?,
        };
        let (snapshot, unread) = snapshot(&*checkout, &status, scratch)?;
        let (mut footprint, mut files) = objects.compare(standing.since(), &snapshot, &["--numstat"])?;
        for path in unread.into_iter().filter(|path| footprint.files.insert(path.clone())) {
            files.push(ChangedFile { path, lines: None, is_uncommitted: true, is_untracked: false });
        }
        let dirty = status.dirty_names();
        let untracked: HashSet<_> =
            status.dirty.iter().filter(|entry| entry.is_untracked()).map(Entry::name).collect();
        for file in &mut files {
            file.is_uncommitted = dirty.binary_search(&file.path).is_ok();
            file.is_untracked = untracked.contains(&file.path);
        }
        let lines = || files.iter().filter_map(|file| file.lines);
        let changes = Changes {
            ahead: standing.ahead,
            behind: standing.behind,
            dirty: dirty.len(),
            added: lines().map(|(added, _)| added).sum(),
            removed: lines().map(|(_, removed)| removed).sum(),
            is_squashed: standing.landed.is_some() && !standing.is_dropped,
            unfinished: status.unfinished,
        };
        let (folder, objects) = (workspace.path.clone(), checkout.objects());
        Ok((Self { folder, objects, status, standing, snapshot, footprint, changes }, files))
    }

    /// A commit of its files, on top of its head.
    pub fn commit(&self, scratch: &Scratch) -> Result<String> {
        let objects = scratch.over(self.objects.clone())?;
        if self.snapshot == self.status.head {
            return Ok(self.snapshot.clone());
        }
        // The snapshot is gone if it was made in another scratch.
        objects.commit(&self.snapshot, &[&self.status.head]).or_else(|_| {
            let (tree, _) = write_tree(&self.folder, &objects, &self.status, scratch)?;
            objects.commit(&tree, &[&self.status.head])
        })
    }
}

/// What a checkout's files amount to, and those of them that are left out.
pub(super) fn snapshot(
    checkout: &dyn Checkout,
    status: &Status,
    scratch: &Scratch,
) -> Result<(String, Vec<String>)> {
    if status.dirty.is_empty() {
        return Ok((status.head.clone(), Vec::new()));
    }
    write_tree(checkout.folder(), &scratch.over(checkout.objects())?, status, scratch)
}

fn write_tree(
    folder: &std::path::Path,
    objects: &Objects,
    status: &Status,
    scratch: &Scratch,
) -> Result<(String, Vec<String>)> {
    let (mut gone, mut present, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    let (mut bytes, mut files) = (0, 0);
    for entry in &status.dirty {
        let name = entry.path.as_os_str().as_bytes();
        let size = folder.join(&entry.path).symlink_metadata().map_or(0, |meta| meta.len());
        if entry.is_deleted() {
            gone.extend([name, b"\0"].concat());
        } else if name.ends_with(b"/") || size > LARGEST_FILE || bytes > MOST_BYTES || files == MOST_FILES {
            unread.push(entry.name());
        } else {
            (bytes, files) = (bytes + size, files + 1);
            present.extend([name, b"\0"].concat());
        }
    }
    let git = objects.git.clone().with_index(&scratch.place_for(folder));
    git.read(&["read-tree", "--no-sparse-checkout", &status.head])?;
    for (how, paths) in [("--force-remove", gone), ("--add", present)] {
        if !paths.is_empty() {
            git.feed(&["update-index", how, "--remove", "--replace", "-z", "--stdin"], &paths)?;
        }
    }
    Ok((git.read(&["write-tree"])?, unread))
}
