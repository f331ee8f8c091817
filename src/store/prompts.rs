//! The queue of prompts, and the journal of spawns that carry one.

use rusqlite::{Params, Row, params};

use super::{Db, Tx};
use crate::model::prompt::{Delivery, Prompt};
use crate::model::{Result, Uid};

/// One `agent spawn --task`.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub task: Uid,
    pub key: String,
    pub request: Uid,
    pub run: Uid,
    pub prompt: Uid,
}

fn prompt(row: &Row) -> rusqlite::Result<Prompt> {
    Ok(Prompt {
        id: row.get(0)?,
        run: row.get(1)?,
        text: row.get(2)?,
        mode: row.get(3)?,
        delivery: row.get(4)?,
        why: row.get(5)?,
        sender: row.get(6)?,
        created_at: row.get(7)?,
        turn: row.get(8)?,
    })
}

impl Db {
    fn prompts_where(&self, rest: &str, params: impl Params) -> Result<Vec<Prompt>> {
        self.all(
            &format!(
                "SELECT id, run, text, mode, delivery, why, sender, created_at, turn FROM prompts WHERE {rest}"
            ),
            params,
            prompt,
        )
    }

    pub fn prompt(&self, id: Uid) -> Result<Option<Prompt>> {
        Ok(self.prompts_where("id = ?", [id])?.pop())
    }

    /// The next in line. One that steers does not wait behind those that wait for the turn's end.
    pub fn next_prompt(&self, run: Uid) -> Result<Option<Prompt>> {
        let rest = "run = ? AND delivery IN ('queued', 'sending') ORDER BY delivery = 'queued', mode != 'steer', seq LIMIT 1";
        Ok(self.prompts_where(rest, [run])?.pop())
    }

    /// How it went with the last prompt that was typed for a run, or may have been.
    pub fn last_typed(&self, run: Uid) -> Result<Option<Delivery>> {
        let rest = "run = ? AND delivery IN ('delivered', 'unknown') ORDER BY seq DESC LIMIT 1";
        Ok(self.prompts_where(rest, [run])?.pop().map(|prompt| prompt.delivery))
    }

    /// How many prompts wait for a run.
    pub fn queued_prompts(&self, run: Uid) -> Result<usize> {
        self.count("SELECT count(*) FROM prompts WHERE run = ? AND delivery IN ('queued', 'sending')", [run])
    }

    /// Those that wait for a run, and those that its end has left and nobody has looked at. In their order.
    pub fn unsent_prompts(&self, run: Uid) -> Result<Vec<Prompt>> {
        let rest = "run = ? AND (delivery IN ('queued', 'sending') OR delivery = 'refused' AND needs_you) ORDER BY seq";
        self.prompts_where(rest, [run])
    }

    /// Those that were lost on the way, or may have been, and that nobody has looked at.
    pub fn prompts_needing_you(&self) -> Result<Vec<Prompt>> {
        self.prompts_where("needs_you ORDER BY seq", [])
    }

    pub fn attempt(&self, task: Uid, key: &str) -> Result<Option<Attempt>> {
        self.first(
            "SELECT request, run, prompt FROM spawn_attempts WHERE task = ? AND key = ?",
            params![task, key],
            |row| {
                Ok(Attempt {
                    task,
                    key: key.into(),
                    request: row.get(0)?,
                    run: row.get(1)?,
                    prompt: row.get(2)?,
                })
            },
        )
    }
}

impl Tx<'_> {
    /// `first` puts it ahead of all that wait.
    pub fn add_prompt(&self, new: &Prompt, first: bool) -> Result<()> {
        self.run(
            "INSERT INTO prompts (seq, id, run, text, mode, delivery, sender, created_at)
             VALUES (iif(?, (SELECT min(seq) - 1 FROM prompts), NULL), ?, ?, ?, ?, ?, ?, ?)",
            params![first, new.id, new.run, new.text, new.mode, new.delivery, new.sender, new.created_at],
        )
        .map(drop)
    }

    /// Says whether it was at `from`, and so has moved. One that the CLI gives back has no turn left to steer.
    pub fn move_prompt(&self, id: Uid, from: Delivery, to: Delivery, why: Option<&str>) -> Result<bool> {
        let sql = "UPDATE prompts SET delivery = ?3, why = ?4, needs_you = ?3 IN ('unknown', 'refused'),
                mode = iif(delivery = 'handed', 'plain', mode)
            WHERE id = ?1 AND delivery = ?2";
        Ok(self.run(sql, params![id, from, to, why])? > 0)
    }

    /// Says whether this is news.
    pub fn record_receipt(&self, id: Uid, run: Uid) -> Result<bool> {
        let sql = "UPDATE prompts SET delivery = 'delivered', text = '', why = NULL, needs_you = 0
            WHERE id = ? AND run = ? AND delivery IN ('sending', 'handed', 'unknown')";
        Ok(self.run(sql, [id, run])? > 0)
    }

    /// Gives up on a run's prompts that are at `from`.
    pub fn abandon_prompts(&self, run: Uid, from: Delivery, why: &str) -> Result<usize> {
        let to = if from == Delivery::Queued { Delivery::Refused } else { Delivery::Unknown };
        let sql = "UPDATE prompts SET delivery = ?, why = ?, needs_you = 1 WHERE run = ? AND delivery = ?";
        self.run(sql, params![to, why, run, from])
    }

    /// Someone knows how it stands.
    pub fn settle_prompt(&self, id: Uid) -> Result<()> {
        self.run("UPDATE prompts SET needs_you = 0 WHERE id = ?", [id]).map(drop)
    }

    pub fn settle_prompts_of(&self, run: Uid) -> Result<()> {
        self.run("UPDATE prompts SET needs_you = 0 WHERE run = ? AND needs_you", [run]).map(drop)
    }

    pub fn add_attempt(&self, Attempt { task, key, request, run, prompt }: &Attempt) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO spawn_attempts VALUES (?, ?, ?, ?, ?)",
            params![task, key, request, run, prompt],
        )
        .map(drop)
    }
}
