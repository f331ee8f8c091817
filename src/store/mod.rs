//! SQLite. A [`Db`] can only read; a [`Writer`] hands out the transactions that can write.
//! The plan's tables are written by `history`, never directly.

mod agents;
mod copies;
mod failure;
mod jobs;
mod messages;
mod open;
mod prompts;
pub mod sql;
mod stints;
mod sync;
mod tasks;
mod usage;
mod values;
mod waits;
mod workspaces;
mod workstreams;
mod writer;

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Params, Row};

pub use agents::{Death, NewAgent};
pub use copies::LocalRows;
pub use jobs::Decision;
pub use messages::{Only, Selection};
pub use open::SCHEMA_VERSION;
pub use prompts::Attempt;
pub use stints::Stint;
pub use sync::{Mark, Progress};
pub use tasks::TaskFilter;
pub use usage::{Transcript, Whose};
pub use waits::{Entered, Move};
pub use workspaces::Trashed;
pub use workstreams::Counts;
pub use writer::{Durability, Tx, Writer};

use crate::model::{Error, Result, Uid};

pub struct Db {
    conn: Connection,
    path: PathBuf,
}

impl Db {
    /// Opens a database that exists and is current. SQLite itself refuses any write through it.
    pub fn open(path: &Path) -> Result<Self> {
        open::for_reading(path)
    }

    /// Reads one that may be another machine's, or on a read-only disk. `read` may be called twice.
    pub fn look_at<T>(path: &Path, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        open::look_at(path, |db| open::check_current(db).and_then(|()| db.snapshot(&read)))
    }

    /// The same for any SQLite file.
    pub fn look_at_foreign<T>(path: &Path, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        open::look_at(path, |db| db.snapshot(&read))
    }

    pub fn has_column(&self, table: &str, column: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", [table, column])
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Marks the tmux sessions, panes and branches that this database made. The path is part of it,
    /// so that a copy of a database never takes the original's crew for its own.
    pub fn mark(&self) -> Result<Uid> {
        let id: Uid = self.one("SELECT database_id FROM machine_identity", [], |row| row.get(0))?;
        let path = self.path.canonicalize().map_err(Error::at(&self.path))?;
        Ok(Uid::digest(&[&id.0.to_be_bytes(), path.as_os_str().as_encoded_bytes()]))
    }

    /// Changes when another connection commits.
    pub fn data_version(&self) -> Result<i64> {
        self.one("PRAGMA data_version", [], |row| row.get(0))
    }

    /// Gives back the pages that a large read has left in the cache.
    pub fn release_memory(&self) {
        let _ = self.conn.release_memory();
    }

    /// Runs several queries on one state of the database.
    pub fn snapshot<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _held = self.conn.is_autocommit().then(|| self.conn.unchecked_transaction()).transpose()?;
        read(self)
    }

    pub fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.conn.prepare_cached(sql)?.query_map(params, map)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Reads no further than it has to for `most` rows that `map` keeps.
    pub fn some<T>(
        &self,
        sql: &str,
        params: impl Params,
        most: usize,
        map: impl FnMut(&Row) -> rusqlite::Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let mut query = self.conn.prepare_cached(sql)?;
        Ok(query
            .query_map(params, map)?
            .filter_map(|row| row.transpose())
            .take(most)
            .collect::<rusqlite::Result<_>>()?)
    }

    pub fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Ok(self.conn.prepare_cached(sql)?.query_row(params, map)?)
    }

    pub fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.conn.prepare_cached(sql)?.query_row(params, map).optional()?)
    }

    pub fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.conn.prepare_cached(sql)?.exists(params)?)
    }

    pub fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.one(sql, params, |row| values::size(row, 0))
    }
}
