//! What the agents' calls of their models have used, and how far each transcript has been read.

use std::path::PathBuf;

use rusqlite::params;

use super::values::path;
use super::{Db, Tx};
use crate::model::usage::{Spend, Tokens};
use crate::model::{Result, Time, Uid};

/// A file in which a CLI records a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript {
    pub path: PathBuf,
    /// The latest to have written to it.
    pub run: Uid,
    pub harness: String,
    pub position: u64,
    /// What its reader has to remember from the lines before that.
    pub memo: String,
}

/// Whose usage to read.
#[derive(Clone, Copy)]
pub enum Whose {
    All,
    Workstream(Uid),
    Task(Uid),
    Run(Uid),
}

impl Db {
    pub fn runs_of(&self, whose: Whose) -> Result<Vec<Uid>> {
        let (sql, key) = match whose {
            Whose::Run(run) => return Ok(vec![run]),
            Whose::All => ("SELECT token FROM runs WHERE ?", Uid(1)),
            Whose::Workstream(ws) => ("SELECT token FROM runs WHERE workstream = ?", ws),
            Whose::Task(task) => ("SELECT DISTINCT run FROM stints WHERE task = ?", task),
        };
        self.all(sql, [key], |row| row.get(0))
    }

    pub fn transcripts(&self, run: Uid) -> Result<Vec<Transcript>> {
        let sql = "SELECT path, harness, position, memo FROM transcripts CROSS JOIN runs ON token = run
            WHERE run = ? AND harness IS NOT NULL";
        self.all(sql, [run], |row| {
            let position = row.get::<_, i64>(2)?.unsigned_abs();
            Ok(Transcript { path: path(row, 0)?, run, harness: row.get(1)?, position, memo: row.get(3)? })
        })
    }

    /// Oldest first.
    pub fn spends(&self, run: Uid, since: Time) -> Result<Vec<Spend>> {
        let sql = "SELECT at, model, cost, input, output, cache_read, cache_write FROM usage WHERE run = ? AND at >= ? ORDER BY at";
        self.all(sql, params![run, since], |row| {
            let count = |column| row.get(column).map(i64::unsigned_abs);
            let tokens =
                Tokens { input: count(3)?, output: count(4)?, cache_read: count(5)?, cache_write: count(6)? };
            Ok(Spend { key: String::new(), at: row.get(0)?, model: row.get(1)?, cost: row.get(2)?, tokens })
        })
    }

    /// All tokens that the executor's agents have used in a workstream since then.
    pub fn executor_tokens(&self, ws: Uid, since: Time) -> Result<u64> {
        let sql =
            "SELECT total(input + output + cache_read + cache_write) FROM usage WHERE at >= ?2 AND run IN (
            SELECT token FROM runs WHERE workstream = ?1 AND (ended_at IS NULL OR ended_at >= ?2)
              AND EXISTS (SELECT 1 FROM stints WHERE run = token AND phase IS NOT NULL))";
        self.one(sql, params![ws, since], |row| row.get::<_, f64>(0)).map(|total| total as u64)
    }
}

impl Tx<'_> {
    pub fn add_transcript(&self, run: Uid, path: &str) -> Result<()> {
        let sql = "INSERT INTO transcripts (path, run) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET run = ?2 WHERE run != ?2";
        self.run(sql, params![path, run]).map(drop)
    }

    pub fn advance_transcript(&self, Transcript { path, position, memo, .. }: &Transcript) -> Result<()> {
        let sql = "UPDATE transcripts SET position = ?, memo = ? WHERE path = ?";
        self.run(sql, params![position.cast_signed(), memo, path.to_string_lossy()]).map(drop)
    }

    /// It goes to the run of this one's name that was going at the time, since a conversation can be
    /// resumed. What is older than any of them was not spent under mu.
    pub fn record_spend(&self, run: Uid, spend: &Spend, now: Time) -> Result<()> {
        let Tokens { input, output, cache_read, cache_write } = spend.tokens;
        let [input, output, read, write] =
            [input, output, cache_read, cache_write].map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        let sql = "INSERT INTO usage SELECT ?1, then_.token, ?3, ?4, ?5, ?6, ?7, ?8, ?9 FROM runs now_, runs then_
            WHERE now_.token = ?2 AND (then_.workstream, then_.name) = (now_.workstream, now_.name) AND then_.started_at <= ?3
            ORDER BY then_.started_at DESC LIMIT 1
            ON CONFLICT DO UPDATE SET input = max(input, ?5), output = max(output, ?6), cache_read = max(cache_read, ?7),
              cache_write = max(cache_write, ?8), cost = coalesce(?9, cost)";
        // A CLI that knows no price says 0.
        let (key, cost) = (Uid::digest(&[spend.key.as_bytes()]), spend.cost.filter(|&cost| cost > 0.0));
        self.run(
            sql,
            params![key, run, spend.at.unwrap_or(now), spend.model, input, output, read, write, cost],
        )
        .map(drop)
    }
}
