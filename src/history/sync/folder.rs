//! Reading and writing the folder. Any of it can hang, so whoever must not calls it with `sys::within`.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::model::{Error, Result, Uid};
use crate::store::{Db, Mark, Progress};
use crate::sys::{self, paths};

#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    /// Names this database's progress with it. A copy of the database at another path starts afresh.
    pub key: Uid,
}

/// What is new in a file.
pub struct Reading {
    pub name: String,
    pub stamp: String,
    /// Where in the file `bytes` start, and where in them the part that has not been read before does.
    pub offset: u64,
    pub fresh: usize,
    pub bytes: Vec<u8>,
}

pub enum Change {
    /// After this many bytes. Anything past them is what a writer that was killed left.
    Append(u64),
    Replace,
}

const EXTENSION: &str = "ops";
/// So many bytes before the end of what was read tell whether a file has only grown since.
const TAIL: usize = 256;
const LARGEST_READ: u64 = 1 << 30;

impl Folder {
    /// That of `MU_SYNC_DIR`.
    pub fn configured(db: &Db) -> Result<Option<Self>> {
        sys::variable("MU_SYNC_DIR").map(|path| Self::at(db, path.as_ref())).transpose()
    }

    pub fn at(db: &Db, path: &Path) -> Result<Self> {
        let path: PathBuf = std::path::absolute(path)?.components().collect();
        Ok(Self {
            key: Uid::digest(&[&db.mark()?.0.to_be_bytes(), path.as_os_str().as_encoded_bytes()]),
            path,
        })
    }

    pub fn file_of(writer: Uid) -> String {
        format!("{writer}.{EXTENSION}")
    }

    /// The files of ops, conflict copies included, each with what changes when it does. By name.
    pub fn list(&self) -> Result<Vec<(String, String)>> {
        let entries = match self.path.read_dir() {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::at(&self.path))?,
        };
        let mut files = Vec::new();
        for entry in entries {
            let path = entry.map_err(Error::at(&self.path))?.path();
            // A name with a dot in front is a transfer under way.
            let name = path.file_name().and_then(|name| name.to_str()).filter(|name| !name.starts_with('.'));
            if let Some(name) =
                name.filter(|_| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(EXTENSION)))
                && let Some(file) = path.metadata().ok().filter(|file| !file.is_dir())
            {
                files.push((name.to_owned(), stamp(&file)));
            }
        }
        files.sort();
        Ok(files)
    }

    /// Whether the folder is other than it was left, or the history has grown past what is in it.
    pub fn is_due(&self, progress: &Progress, head: i64) -> Result<bool> {
        let known = progress.marks.iter().map(|mark| (mark.name.clone(), mark.stamp.clone()));
        Ok(head != progress.flushed || !self.list()?.into_iter().eq(known))
    }

    /// From where `mark` says, if the file has only grown since, and otherwise from its start.
    pub fn read(&self, name: &str, mark: Option<&Mark>) -> Result<Reading> {
        let path = self.path.join(name);
        let read = || {
            let mut file = File::open(&path)?;
            let metadata = file.metadata()?;
            let mark = mark.filter(|mark| metadata.len() > mark.length && mark.unreadable == 0);
            let offset = mark.map_or(0, |mark| mark.length.saturating_sub(TAIL as u64));
            let fresh = mark.map_or(0, |mark| (mark.length - offset) as usize);
            if metadata.len() - offset > LARGEST_READ {
                return Err(std::io::Error::other("more than the limit of 1 GiB of it is new"));
            }
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(offset))?;
            file.read_to_end(&mut bytes)?;
            let is_continued = mark.is_none_or(|mark| bytes.get(..fresh).map(tail) == Some(mark.tail));
            Ok(is_continued.then(|| Reading {
                name: name.into(),
                stamp: stamp(&metadata),
                offset,
                fresh,
                bytes,
            }))
        };
        read().map_err(Error::at(&path))?.map_or_else(|| self.read(name, None), Ok)
    }

    /// Returns how the file then stands.
    pub fn write(&self, name: &str, change: Change, lines: &str) -> Result<Mark> {
        paths::make_private_folder(&self.path)?;
        let path = self.path.join(name);
        if let Change::Replace = change {
            paths::write_private(&path, lines)?;
        }
        let write = || {
            let mut file = OpenOptions::new().create(true).read(true).append(true).mode(0o600).open(&path)?;
            if let Change::Append(length) = change {
                file.set_len(length)?;
                file.write_all(lines.as_bytes())?;
            }
            let metadata = file.metadata()?;
            let (length, stamp) = (metadata.len(), stamp(&metadata));
            let mut last = vec![0; length.min(TAIL as u64) as usize];
            file.read_exact_at(&mut last, length.saturating_sub(TAIL as u64))?;
            Ok(Mark { name: name.into(), stamp, length, tail: tail(&last), is_own: true, ..Mark::default() })
        };
        write().map_err(Error::at(&path))
    }
}

impl Reading {
    /// The file's mark once so many of the fresh bytes have been taken in.
    pub fn mark(&self, taken: usize) -> Mark {
        let (end, name, stamp) = (self.fresh + taken, self.name.clone(), self.stamp.clone());
        let (length, is_cut) = (self.offset + end as u64, end < self.bytes.len());
        Mark { name, stamp, length, tail: tail(&self.bytes[..end]), is_cut, ..Mark::default() }
    }
}

fn stamp(file: &Metadata) -> String {
    let changed = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    format!("{} {}", file.len(), changed.unwrap_or_default().as_nanos())
}

fn tail(bytes: &[u8]) -> Uid {
    Uid::digest(&[&bytes[bytes.len().saturating_sub(TAIL)..]])
}
