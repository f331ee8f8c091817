//! How far this database has got with each sync folder.

use rusqlite::params;

use super::values::size;
use super::{Db, Tx};
use crate::model::{Result, Time, Uid};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// Every op up to this `seq` that travels is in the folder.
    pub flushed: i64,
    /// By name.
    pub marks: Vec<Mark>,
}

/// One file of the folder, as it was last read or written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub name: String,
    pub stamp: String,
    /// The bytes that have been taken in, and a digest of the last few.
    pub length: u64,
    pub tail: Uid,
    /// Whether it ends in the middle of a line.
    pub is_cut: bool,
    pub unreadable: usize,
    /// When the latest of its ops happened.
    pub newest: Option<Time>,
    /// Whether this database has written it.
    pub is_own: bool,
}

impl Progress {
    pub fn replace(&mut self, mark: Mark) {
        self.marks.retain(|other| other.name != mark.name);
        self.marks.push(mark);
    }
}

impl Db {
    /// `None` if it has never synced with that folder.
    pub fn sync_progress(&self, folder: Uid) -> Result<Option<Progress>> {
        let Some(flushed) =
            self.first("SELECT flushed FROM sync_folders WHERE folder = ?", [folder], |row| row.get(0))?
        else {
            return Ok(None);
        };
        let sql = "SELECT name, stamp, length, tail, is_cut, unreadable, newest, is_own FROM sync_files WHERE folder = ? ORDER BY name";
        let marks = self.all(sql, [folder], |row| {
            Ok(Mark {
                name: row.get(0)?,
                stamp: row.get(1)?,
                length: row.get::<_, i64>(2)?.cast_unsigned(),
                tail: row.get(3)?,
                is_cut: row.get(4)?,
                unreadable: size(row, 5)?,
                newest: row.get(6)?,
                is_own: row.get(7)?,
            })
        })?;
        Ok(Some(Progress { flushed, marks }))
    }
}

impl Tx<'_> {
    pub fn record_sync(&self, folder: Uid, progress: &Progress) -> Result<()> {
        self.run("REPLACE INTO sync_folders VALUES (?, ?)", [folder.0, progress.flushed])?;
        self.run("DELETE FROM sync_files WHERE folder = ?", [folder])?;
        for Mark { name, stamp, length, tail, is_cut, unreadable, newest, is_own } in &progress.marks {
            let values = params![
                folder,
                name,
                stamp,
                length.cast_signed(),
                tail,
                is_cut,
                *unreadable as i64,
                newest,
                is_own
            ];
            self.run("INSERT INTO sync_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        }
        Ok(())
    }
}
