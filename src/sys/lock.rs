//! File locks. The kernel queues the waiters, and frees a lock when its holder dies.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use crate::model::{Error, Result, text};

const PATIENCE: Duration = Duration::from_secs(120);

/// Waits for the lock on `path`. It is held until the file is dropped.
pub fn acquire(path: &Path) -> Result<File> {
    acquire_within(path, PATIENCE)?.ok_or_else(|| {
        let (path, seconds) = (text::path(path), PATIENCE.as_secs());
        Error::substrate(
            "LockTimeoutError",
            format!("another mu has held {path} for {seconds} s; is it stopped?"),
        )
    })
}

/// `None` if it is still held after that long.
pub fn acquire_within(path: &Path, patience: Duration) -> Result<Option<File>> {
    let file = open(path)?;
    if file.try_lock().is_ok() {
        return Ok(Some(file));
    }
    // A blocking lock keeps its place in the queue but has no deadline.
    super::within(patience, move || file.lock().map(|()| file)).transpose().map_err(Error::at(path))
}

/// `None` if another process holds it.
pub fn try_acquire(path: &Path) -> Result<Option<File>> {
    open(path).map(|file| file.try_lock().is_ok().then_some(file))
}

/// For a lock that is held while a command of the user's runs, which may take any time.
pub fn queue_for(path: &Path, if_held: impl FnOnce()) -> Result<File> {
    let file = open(path)?;
    if file.try_lock().is_err() {
        if_held();
        file.lock().map_err(Error::at(path))?;
    }
    Ok(file)
}

fn open(path: &Path) -> Result<File> {
    OpenOptions::new().create(true).append(true).read(true).mode(0o600).open(path).map_err(Error::at(path))
}
