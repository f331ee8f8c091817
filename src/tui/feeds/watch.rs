//! Has the system tell when a file changes in a checkout, so that a quiet one costs nothing.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use walkdir::os::unix::MetadataExt;
use walkdir::{DirEntry, WalkDir};

use crate::model::Time;
use crate::sys::listener::Listener;

#[derive(Default)]
pub struct Watch {
    listener: Option<Listener>,
    checkouts: HashMap<PathBuf, Watched>,
}

#[derive(Default)]
struct Watched {
    ignored: BTreeSet<PathBuf>,
    /// Folders that have yet to be watched, with all that is in them.
    new: Vec<PathBuf>,
    has_failed: bool,
    /// Goes up whenever something may have changed.
    version: u64,
}

/// On Linux each folder takes a watch, of which a user has only so many for all programs.
const MOST_FOLDERS: usize = 8000;

impl Watch {
    /// `None` for a checkout that is not watched, and has to be polled.
    pub fn version(&self, checkout: &Path) -> Option<u64> {
        self.checkouts.get(checkout).map_or(Some(0), |it| (!it.has_failed).then_some(it.version))
    }

    /// Takes in what has been heard.
    pub fn listen(&mut self) {
        let Some(heard) = self.listener.as_mut().map(Listener::heard) else { return };
        for (root, watched) in &mut self.checkouts {
            let touched: Vec<_> = match &heard {
                Some(paths) => paths.iter().filter(|path| watched.counts(root, path)).collect(),
                None => vec![root],
            };
            watched.version += u64::from(!touched.is_empty());
            watched.note_folders(touched.into_iter().cloned());
        }
    }

    /// Call it after each look at a checkout, with when that began and what is ignored there.
    pub fn follow(&mut self, root: &Path, looked: Time, ignored: &[PathBuf]) {
        let first = || Watched { new: vec![root.into()], ..Watched::default() };
        let watched = self.checkouts.entry(root.into()).or_insert_with(first);
        let before = std::mem::replace(&mut watched.ignored, ignored.iter().cloned().collect());
        let freed: Vec<_> = before.difference(&watched.ignored).map(|within| root.join(within)).collect();
        watched.note_folders(freed);
        let new: BTreeSet<_> = std::mem::take(&mut watched.new).into_iter().collect();
        if new.is_empty() || watched.has_failed {
            return;
        }
        self.listener = self.listener.take().or_else(Listener::new);
        let added = self.listener.as_mut().and_then(|listener| watched.add(listener, root, &new, looked));
        watched.version += u64::from(added == Some(true));
        watched.has_failed = added.is_none();
        self.listener.iter_mut().filter(|_| watched.has_failed).for_each(|listener| listener.remove(root));
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        for (root, _) in self.checkouts.extract_if(|root, _| !is_wanted(root)) {
            self.listener.iter_mut().for_each(|listener| listener.remove(&root));
        }
    }
}

impl Watched {
    fn counts(&self, root: &Path, path: &Path) -> bool {
        path.strip_prefix(root).is_ok_and(|within| {
            !within.iter().any(|name| name == ".git" || name == ".jj")
                && !within.ancestors().any(|it| self.ignored.contains(it))
        })
    }

    fn note_folders(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.new.extend(paths.into_iter().filter(|path| Listener::BY_FOLDER && path.is_dir()));
    }

    /// Says whether anything in `tops` changed between the look and the watch. `None` if it cannot be watched.
    fn add(
        &self,
        listener: &mut Listener,
        root: &Path,
        tops: &BTreeSet<PathBuf>,
        looked: Time,
    ) -> Option<bool> {
        let walk = |top| {
            let entries = WalkDir::new(top).follow_root_links(false).into_iter();
            entries.filter_entry(|entry: &DirEntry| self.counts(root, entry.path())).flatten()
        };
        let (mut folders, mut has_changed) = (0, false);
        for entry in tops.iter().flat_map(walk) {
            if entry.file_type().is_dir() && (Listener::BY_FOLDER || entry.depth() == 0) {
                let is_added = listener.add(root, entry.path().strip_prefix(root).ok()?);
                folders += 1;
                (folders < MOST_FOLDERS && (is_added || !entry.path().exists())).then_some(())?;
            }
            // Some file systems keep times to two seconds.
            has_changed = has_changed || !entry.metadata().is_ok_and(|it| it.ctime() + 2 < looked.0 / 1000);
        }
        Some(has_changed)
    }
}
