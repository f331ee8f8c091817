//! What a wait reads: the moves of a task and the states of a run, each with its place in its table.

use rusqlite::params;

use super::{Db, Tx};
use crate::model::{AgentState, Result, State, Time, Uid};

/// An op that set a task's state.
pub struct Move {
    pub seq: i64,
    pub at: Time,
    pub actor: String,
    pub is_reap: bool,
    pub state: State,
}

/// A row of `run_states`.
pub struct Entered {
    pub row: i64,
    pub at: Time,
    pub state: AgentState,
    pub detail: Option<String>,
    pub said: Option<String>,
}

/// What a run has been asked, and what it last answered.
pub struct Exchange {
    pub prompted_turn: Option<u32>,
    /// Whether a prompt has yet to reach it.
    pub is_pending: bool,
    pub last_message: Option<String>,
}

impl Db {
    /// Oldest first.
    pub fn moves(&self, task: Uid) -> Result<Vec<Move>> {
        let sql = "SELECT seq, created_at, actor, intent IS 'agent.reap', payload -> '$.state' AS state
            FROM ops WHERE key = ? AND state IS NOT NULL ORDER BY seq";
        let rows: Vec<(_, _, _, _, String)> = self.all(sql, [task], |row| row.try_into())?;
        rows.into_iter()
            .map(|(seq, at, actor, is_reap, state)| {
                Ok(Move { seq, at, actor, is_reap, state: serde_json::from_str(&state)? })
            })
            .collect()
    }

    /// Whether the workstream's log has these words, with this intent, after `seq`.
    pub fn is_logged_after(&self, seq: i64, workstream: Uid, intent: &str, words: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM ops WHERE workstream = ? AND seq > ? AND intent = ? AND payload ->> '$.remark' = ?";
        self.exists(sql, params![workstream, seq, intent, words])
    }

    /// Oldest first.
    pub fn states_after(&self, run: Uid, row: i64) -> Result<Vec<Entered>> {
        let sql = "SELECT rowid, since, state, detail, said FROM run_states WHERE run = ? AND rowid > ? ORDER BY rowid";
        self.all(sql, params![run, row], |row| {
            Ok(Entered {
                row: row.get(0)?,
                at: row.get(1)?,
                state: row.get(2)?,
                detail: row.get(3)?,
                said: row.get(4)?,
            })
        })
    }

    /// Whether, as of that row, the run had ever begun a turn, and whether it had one to end.
    pub fn turns_as_of(&self, run: Uid, row: i64) -> Result<(bool, bool)> {
        let sql = "SELECT EXISTS (SELECT 1 FROM run_states WHERE run = ?1 AND rowid <= ?2 AND state = 'busy'), state = 'busy'
                   FROM run_states WHERE run = ?1 AND rowid <= ?2 AND state IN ('busy', 'needs_input', 'error') ORDER BY rowid DESC";
        Ok(self.first(sql, params![run, row], |row| row.try_into())?.unwrap_or_default())
    }

    pub fn exchange(&self, run: Uid) -> Result<Exchange> {
        let sql = "SELECT prompted_turn, last_message,
                EXISTS (SELECT 1 FROM prompts WHERE run = token AND delivery IN ('queued', 'sending'))
            FROM runs WHERE token = ?";
        self.one(sql, [run], |row| {
            Ok(Exchange { prompted_turn: row.get(0)?, last_message: row.get(1)?, is_pending: row.get(2)? })
        })
    }

    /// When the run was last sent a prompt.
    pub fn last_asked(&self, run: Uid) -> Result<Option<Time>> {
        let sql = "SELECT created_at FROM prompts WHERE run = ? AND delivery != 'refused' ORDER BY seq DESC";
        self.first(sql, [run], |row| row.get(0))
    }
}

impl Tx<'_> {
    /// A wait has seen this turn end. A prompt that came during it or since is still to be answered.
    pub fn record_turn_seen(&self, run: Uid, turn: u32) -> Result<()> {
        let sql = "UPDATE runs SET prompted_turn = NULL WHERE token = ? AND prompted_turn < ?";
        self.run(sql, params![run, turn]).map(drop)
    }
}
