//! For systems that watch a whole tree at once, as macOS does.

use std::path::Path;
use std::sync::{Arc, Mutex};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Heard, note};

pub struct Listener {
    watcher: RecommendedWatcher,
    heard: Arc<Mutex<Heard>>,
}

impl Listener {
    pub const BY_FOLDER: bool = false;

    pub fn new() -> Option<Self> {
        let heard = Arc::new(Mutex::new(Some(Default::default())));
        let shared = heard.clone();
        let hear = move |event: notify::Result<Event>| {
            let Ok(mut heard) = shared.lock() else { return };
            match event {
                Ok(event) if !event.need_rescan() => note(&mut heard, event.paths),
                _ => *heard = None,
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Some(Self { watcher: RecommendedWatcher::new(hear, config).ok()?, heard })
    }

    pub fn add(&mut self, root: &Path, _within: &Path) -> bool {
        self.watcher.watch(root, RecursiveMode::Recursive).is_ok()
    }

    pub fn remove(&mut self, root: &Path) {
        let _ = self.watcher.unwatch(root);
    }

    pub fn heard(&mut self) -> Heard {
        self.heard.lock().ok()?.replace(Default::default())
    }
}
