//! Backups, and what a rebuilt database takes over from the old one beside its history.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Row, ffi};

use super::writer::ROOMY_CACHE;
use super::{Db, Durability, Writer};
use crate::model::{Result, Uid};
use crate::sys::paths;

/// Each after those that it refers to. The workstreams come along for their row ids.
const LOCAL: [&str; 18] = [
    "workstreams",
    "workstream_places",
    "runs",
    "run_states",
    "run_losses",
    "prompts",
    "messages",
    "message_marks",
    "jobs",
    "pauses",
    "decisions",
    "stints",
    "transcripts",
    "usage",
    "spawn_attempts",
    "agents",
    "vcs_workspaces",
    "workspace_trash",
];

impl Db {
    /// A copy as of one moment, in a new file that appears only once it is whole. Damage is not passed on.
    pub fn back_up(from: &Path, to: &Path) -> Result<()> {
        let copy = |db: &Self, file: &Path| {
            if db.damage()?.is_some() {
                return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None).into());
            }
            Ok(db.conn.backup("main", file, None::<fn(rusqlite::backup::Progress)>)?)
        };
        paths::create_whole(to, |file| Self::look_at(from, |db| copy(db, file)))
    }

    /// The first thing that SQLite finds wrong with the file.
    pub fn damage(&self) -> Result<Option<String>> {
        // It looks up every row in every index.
        self.conn.execute_batch(ROOMY_CACHE)?;
        let found: String = self.one("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        Ok((found != "ok").then_some(found))
    }
}

/// What a rebuilt database takes over as it is.
pub struct LocalRows {
    /// `None` for a table that cannot be read.
    tables: [Option<Vec<Vec<Value>>>; LOCAL.len()],
    database_id: Option<i64>,
}

impl LocalRows {
    pub fn of(db: &Db) -> Self {
        let whole = |row: &Row| (0..row.as_ref().column_count()).map(|at| row.get(at)).collect();
        Self {
            tables: LOCAL.map(|table| db.all(&format!("SELECT * FROM {table} NOT INDEXED"), [], whole).ok()),
            database_id: db.one("SELECT database_id FROM machine_identity", [], |row| row.get(0)).ok(),
        }
    }
}

impl Writer {
    /// Only the `workstreams` that have a history stay. Returns the tables that could not be taken over.
    pub fn take_over(&mut self, rows: &LocalRows, workstreams: &BTreeSet<Uid>) -> Result<Vec<&'static str>> {
        let tx = self.begin(Durability::Relaxed)?;
        let insert = |table: &str, row: &Vec<Value>| {
            let sql = format!("INSERT INTO {table} VALUES ({})", vec!["?"; row.len()].join(", "));
            tx.run(&sql, rusqlite::params_from_iter(row)).is_ok()
        };
        let mut lost = Vec::new();
        for (table, rows) in LOCAL.into_iter().zip(&rows.tables) {
            let is_whole = rows.as_ref().is_some_and(|rows| rows.iter().all(|row| insert(table, row)));
            lost.extend((!is_whole && table != LOCAL[0]).then_some(table));
        }
        let known = serde_json::to_string(&workstreams.iter().map(|uid| uid.0).collect::<Vec<_>>())?;
        tx.run(
            "DELETE FROM workstreams WHERE uid IS NULL OR uid NOT IN (SELECT value FROM json_each(?))",
            [known],
        )?;
        // With the same id at the same path, it finds the old one's panes again.
        tx.run("UPDATE machine_identity SET database_id = coalesce(?, database_id)", [rows.database_id])?;
        tx.commit().map(|()| lost)
    }

    /// Leaves all of the database in its one file.
    pub fn close(self) -> Result<()> {
        self.one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
    }
}
