//! The stints of agents on tasks, and whether their work has landed.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::params;

use super::jobs::IN_HAND;
use super::{Db, Tx};
use crate::model::{Result, Time, Uid, Workstream};

/// One claim by an agent of this machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Stint {
    pub task: Uid,
    pub since: Time,
    pub until: Option<Time>,
    pub phase: Option<String>,
}

impl Db {
    /// Oldest first.
    pub fn stints(&self, run: Uid) -> Result<Vec<Stint>> {
        self.all("SELECT task, since, until, phase FROM stints WHERE run = ? ORDER BY rowid", [run], |row| {
            let (task, since, until, phase) = row.try_into()?;
            Ok(Stint { task, since, until, phase })
        })
    }

    /// The phase of each claim that the executor has made, by its task and time.
    pub fn phases_of_claims(&self) -> Result<HashMap<(Uid, Time), String>> {
        let sql = "SELECT task, since, phase FROM stints WHERE phase IS NOT NULL";
        Ok(self.all(sql, [], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?.into_iter().collect())
    }

    /// Each done task of the workstream whose work may not have landed, with the branch that it was done on.
    pub fn unlanded_stints(&self, ws: &Workstream) -> Result<Vec<(Uid, String)>> {
        let sql = "SELECT DISTINCT s.task, s.branch FROM stints s INDEXED BY stints_unlanded CROSS JOIN tasks t ON t.uid = s.task
            WHERE s.branch IS NOT NULL AND t.workstream_id = ? AND t.substate = 'done'";
        self.all(sql, [ws.id], |row| row.try_into())
    }
}

impl Tx<'_> {
    pub fn begin_stint(&self, task: Uid, run: Uid, cwd: &Path, phase: Option<&str>, now: Time) -> Result<()> {
        let sql = "INSERT INTO stints VALUES (?, ?, ?, NULL, ?, (SELECT branch FROM vcs_workspaces WHERE path = ?))";
        self.run(sql, params![task, run, now, phase, cwd.to_string_lossy()]).map(drop)
    }

    pub fn end_stint(&self, task: Uid, now: Time) -> Result<()> {
        self.run("UPDATE stints SET until = ? WHERE task = ? AND until IS NULL", params![now, task]).map(drop)
    }

    /// The base has all that the closed tasks of this branch have left on it.
    pub fn record_landing(&self, branch: &str) -> Result<()> {
        let sql = "UPDATE stints SET branch = NULL WHERE branch = ? AND (SELECT status FROM tasks WHERE uid = task) = 'CLOSED'";
        self.run(sql, [branch])?;
        // The executor holds them again if they lack more.
        let sql = format!(
            "UPDATE jobs INDEXED BY jobs_in_hand SET hold = NULL, why = '' WHERE {IN_HAND} AND hold = 'blockers'"
        );
        self.run(&sql, []).map(drop)
    }
}
