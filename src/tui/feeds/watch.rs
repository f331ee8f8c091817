//! Has the system tell when a file changes in a checkout, so that a quiet one costs nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use walkdir::WalkDir;

#[derive(Default)]
pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    heard: Arc<Mutex<Heard>>,
    checkouts: HashMap<PathBuf, Watched>,
}

#[derive(Default)]
struct Heard {
    paths: HashSet<PathBuf>,
    /// More has changed than was noted.
    is_flooded: bool,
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
const BY_FOLDER: bool = cfg!(target_os = "linux");
const MOST_FOLDERS: usize = 8000;
const MOST_PATHS: usize = 2000;

impl Watch {
    /// `None` for a checkout that is not watched, and has to be polled.
    pub fn version(&self, checkout: &Path) -> Option<u64> {
        self.checkouts.get(checkout).filter(|watched| !watched.has_failed).map(|watched| watched.version)
    }

    /// Takes in what has been heard.
    pub fn listen(&mut self) {
        let heard = self.heard.lock().map(|mut heard| std::mem::take(&mut *heard)).unwrap_or_default();
        for (root, watched) in &mut self.checkouts {
            let counts = |path: &&PathBuf| path.strip_prefix(root).is_ok_and(|within| watched.counts(within));
            let touched: Vec<_> =
                heard.paths.iter().filter(counts).chain(heard.is_flooded.then_some(root)).collect();
            watched.version += u64::from(!touched.is_empty());
            watched.new.extend(touched.into_iter().filter(|path| BY_FOLDER && path.is_dir()).cloned());
        }
    }

    /// Call it after each look at a checkout, with what is ignored there.
    pub fn follow(&mut self, root: &Path, ignored: &[PathBuf]) {
        let watched = self
            .checkouts
            .entry(root.into())
            .or_insert_with(|| Watched { new: vec![root.into()], ..Watched::default() });
        let before = std::mem::replace(&mut watched.ignored, ignored.iter().cloned().collect());
        let freed = before.difference(&watched.ignored).map(|within| root.join(within));
        watched.new.extend(freed.filter(|path| BY_FOLDER && path.is_dir()));
        let new: BTreeSet<_> = std::mem::take(&mut watched.new).into_iter().collect();
        let counts = |entry: &walkdir::DirEntry| {
            entry.file_type().is_dir()
                && entry.path().strip_prefix(root).is_ok_and(|within| watched.counts(within))
        };
        let walk = |top: &PathBuf| {
            WalkDir::new(top).follow_root_links(false).max_depth(if BY_FOLDER { usize::MAX } else { 0 })
        };
        let folders = new.iter().flat_map(|top| walk(top).into_iter().filter_entry(counts)).flatten();
        let folders: Vec<_> = folders.map(walkdir::DirEntry::into_path).take(MOST_FOLDERS).collect();
        if folders.is_empty() || watched.has_failed {
            return;
        }
        // What changed between the look and the watch would go unseen.
        watched.version += 1;
        let heard = self.heard.clone();
        self.watcher = self.watcher.take().or_else(|| start(heard));
        let mode = if BY_FOLDER { RecursiveMode::NonRecursive } else { RecursiveMode::Recursive };
        watched.has_failed = folders.len() == MOST_FOLDERS
            || self.watcher.as_mut().is_none_or(|watcher| {
                folders.iter().any(|folder| watcher.watch(folder, mode).is_err() && folder.exists())
            });
        if watched.has_failed {
            self.unwatch(root);
        }
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        let gone: Vec<_> = self.checkouts.extract_if(|root, _| !is_wanted(root)).collect();
        gone.iter().for_each(|(root, _)| self.unwatch(root));
    }

    fn unwatch(&mut self, root: &Path) {
        let Some(watcher) = &mut self.watcher else { return };
        for folder in
            watcher.watched_paths().unwrap_or_default().iter().filter(|it| it.path.starts_with(root))
        {
            let _ = watcher.unwatch(&folder.path);
        }
    }
}

impl Watched {
    fn counts(&self, within: &Path) -> bool {
        !within.iter().any(|name| name == ".git" || name == ".jj")
            && !within.ancestors().any(|it| self.ignored.contains(it))
    }
}

fn start(heard: Arc<Mutex<Heard>>) -> Option<RecommendedWatcher> {
    let note = move |event: notify::Result<Event>| {
        let Ok(mut heard) = heard.lock() else { return };
        match event {
            Ok(event) if !event.need_rescan() && heard.paths.len() < MOST_PATHS => {
                heard.paths.extend(event.paths)
            }
            _ => heard.is_flooded = true,
        }
    };
    RecommendedWatcher::new(note, Config::default().with_event_kinds(EventKindMask::CORE)).ok()
}
