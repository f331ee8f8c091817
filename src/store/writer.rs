//! The handle that can write. The dashboard and the board are never given one.

use std::fs::File;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Params, ToSql};

use super::{Db, open};
use crate::model::Result;
use crate::sys::{lock, paths};

pub struct Writer {
    db: Db,
    lock_path: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// On disk when `commit` returns.
    Full,
    /// A power cut may lose it. For an agent's reports, which the next one supersedes.
    Relaxed,
}

/// Rolls back unless committed.
pub struct Tx<'w> {
    pub(super) db: &'w mut Db,
    turn: File,
}

const BATCH: usize = 64;
/// For work on a whole plan: up to 200 MB, taken as needed.
pub(super) const ROOMY_CACHE: &str = "PRAGMA cache_size = -200000";

impl Writer {
    /// Creates or migrates the database if need be.
    pub fn open(path: &Path) -> Result<Self> {
        let lock_path = paths::with_suffix(path, "-lock");
        Ok(Self { db: open::for_writing(path, &lock_path)?, lock_path })
    }

    pub(super) fn db_mut(&mut self) -> &mut Db {
        &mut self.db
    }

    /// Writers queue on a file lock, as SQLite's own retries let one starve when there are many.
    pub fn begin(&mut self, durability: Durability) -> Result<Tx<'_>> {
        self.db.conn.execute_batch(match durability {
            Durability::Full => "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
            Durability::Relaxed => "PRAGMA synchronous = NORMAL",
        })?;
        let turn = lock::acquire(&self.lock_path)?;
        self.db.conn.execute_batch("BEGIN IMMEDIATE")?;
        Ok(Tx { db: &mut self.db, turn })
    }

    /// Does now what closing would: moves the journal into the file, as far as readers let it.
    pub fn checkpoint(&self) {
        let _ = self.db.conn.pragma(None, "wal_checkpoint", "passive", |_| Ok(()));
    }

    /// One transaction, which is committed if `change` succeeds.
    pub fn write<T>(&mut self, durability: Durability, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let tx = self.begin(durability)?;
        let outcome = change(&tx)?;
        tx.commit().map(|()| outcome)
    }
}

impl Tx<'_> {
    /// Returns the number of rows changed.
    pub fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.conn.prepare_cached(sql)?.execute(params)?)
    }

    /// Inserts rows of so many columns, many to a statement, which spares opening each index for each.
    /// `sql` has `{}` for the list of values. Returns the number of rows changed.
    pub fn insert_many<T>(
        &self,
        sql: &str,
        columns: usize,
        rows: &[T],
        give: impl Fn(&T, &mut dyn FnMut(&[&dyn ToSql]) -> Result<()>) -> Result<()>,
    ) -> Result<usize> {
        let (one, (batches, rest), mut changed) =
            (format!("({}?)", "?,".repeat(columns - 1)), rows.as_chunks::<BATCH>(), 0);
        for (rows, size) in
            [(batches.as_flattened(), BATCH), (rest, 1)].into_iter().filter(|(rows, _)| !rows.is_empty())
        {
            let mut statement =
                self.db.conn.prepare_cached(&sql.replace("{}", &vec![&*one; size].join(",")))?;
            for batch in rows.chunks(size) {
                let mut places = 1..;
                let mut bind = |values: &[&dyn ToSql]| {
                    Ok(values.iter().zip(&mut places).try_for_each(|(value, place): (_, usize)| {
                        statement.raw_bind_parameter(place, value)
                    })?)
                };
                batch.iter().try_for_each(|row| give(row, &mut bind))?;
                changed += statement.raw_execute()?;
            }
        }
        Ok(changed)
    }

    /// Returns the new row's id.
    pub fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.db.conn.prepare_cached(sql)?.insert(params)?)
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.db.conn.execute_batch("COMMIT")?)
    }

    /// Makes room for a transaction that writes a whole plan. With the keys checked at its end, an
    /// `INSERT OR FAIL` need not copy each page that it changes in order to take itself back.
    pub fn expect_many_writes(&self) -> Result<()> {
        Ok(self.db.conn.execute_batch(&format!("{ROOMY_CACHE}; PRAGMA defer_foreign_keys = ON"))?)
    }

    /// The lock file's inode and change time, which no copy or restore can reproduce. A database
    /// that does not hold the present seal was not the last one written at this path.
    pub fn seal(&self) -> Result<String> {
        let file = self.turn.metadata()?;
        Ok(format!("{} {}.{}", file.ino(), file.ctime(), file.ctime_nsec()))
    }

    pub fn renew_seal(&self) -> Result<String> {
        self.turn.set_modified(SystemTime::now())?;
        self.seal()
    }
}

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        if !self.db.conn.is_autocommit() {
            let _ = self.db.conn.execute_batch("ROLLBACK");
        }
    }
}

impl Deref for Writer {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl Deref for Tx<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db
    }
}
