//! inotify, read when asked.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::{Heard, note};

pub struct Listener {
    inotify: OwnedFd,
    /// For each root, its watched folders by their descriptors.
    roots: HashMap<PathBuf, HashMap<i32, Box<Path>>>,
}

impl Listener {
    /// Whether each folder under a root has to be added.
    pub const BY_FOLDER: bool = true;

    pub fn new() -> Option<Self> {
        let inotify = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?;
        Some(Self { inotify, roots: HashMap::new() })
    }

    pub fn add(&mut self, root: &Path, within: &Path) -> bool {
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
        let changes = names | WatchFlags::MODIFY | WatchFlags::ATTRIB;
        let added = inotify::add_watch(&self.inotify, root.join(within), changes);
        added.map(|watch| self.roots.entry(root.into()).or_default().insert(watch, within.into())).is_ok()
    }

    pub fn remove(&mut self, root: &Path) {
        for watch in self.roots.remove(root).unwrap_or_default().into_keys() {
            let _ = inotify::remove_watch(&self.inotify, watch);
        }
    }

    pub fn heard(&mut self) -> Heard {
        let (mut heard, mut buffer) = (Some(Default::default()), [MaybeUninit::uninit(); 4096]);
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        while let Ok(event) = reader.next() {
            heard.take_if(|_| event.events().contains(ReadFlags::QUEUE_OVERFLOW));
            let name = OsStr::from_bytes(event.file_name().unwrap_or_default().to_bytes());
            for (root, folders) in &mut self.roots {
                note(&mut heard, folders.get(&event.wd()).map(|within| root.join(within).join(name)));
                if event.events().contains(ReadFlags::IGNORED) {
                    folders.remove(&event.wd());
                }
            }
        }
        heard
    }
}
