//! Messages, and each recipient's marks on them.

use rusqlite::{Params, Row, params};

use super::{Db, Tx};
use crate::model::message::{HUMAN, Mailbox, Mark, Message, Posted};
use crate::model::prompt::Delivery;
use crate::model::{Error, Result, Time, Uid, Workstream};

/// Which of a mailbox's messages to read.
#[derive(Clone, Copy, Default)]
pub struct Selection {
    pub only: Only,
    /// With this, `most` counts from the oldest after it; without, back from the newest.
    pub after: Option<i64>,
    pub most: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Only {
    #[default]
    Any,
    Unacked,
    /// Neither acknowledged nor put into a prompt.
    Unpushed,
}

const MESSAGE: &str = "m.id, w.name, coalesce((SELECT name || '/' FROM workstreams WHERE uid = m.home AND uid != w.uid), '') || m.sender,
    m.addressed, m.subject, m.body, m.artifact, m.sender_commit, m.parent, coalesce(m.thread, m.id), m.depth, m.created_at";
const MARK: &str =
    "k.recipient, (SELECT delivery FROM prompts WHERE id = k.prompt), k.acked_at, k.is_verified";
/// The marks of the name ?2, in the workstream ?1 or in any, after the mark ?3. It spells out the
/// eras, so that `message_marks_inbox` is searched once for each.
const IN_THE_BOX: &str = "id >> 12 IN (
      WITH RECURSIVE eras (era) AS (
        SELECT ?3 >> 12 UNION ALL SELECT era + 1 FROM eras WHERE era < (SELECT max(id) >> 12 FROM message_marks))
      SELECT era FROM eras)
    AND recipient = ?2 AND workstream = coalesce(?1, workstream) AND +id > ?3";

fn message(row: &Row) -> rusqlite::Result<Message> {
    Ok(Message {
        id: row.get(0)?,
        workstream: row.get(1)?,
        sender: row.get(2)?,
        to: row.get(3)?,
        subject: row.get(4)?,
        body: row.get(5)?,
        artifact: row.get(6)?,
        commit: row.get(7)?,
        parent: row.get(8)?,
        thread: row.get(9)?,
        depth: row.get(10)?,
        at: row.get(11)?,
    })
}

fn mark(row: &Row, first: usize) -> rusqlite::Result<Mark> {
    Ok(Mark {
        recipient: row.get(first)?,
        delivery: row.get::<_, Option<_>>(first + 1)?.unwrap_or(Delivery::Queued),
        acked_at: row.get(first + 2)?,
        is_verified: row.get(first + 3)?,
    })
}

impl Db {
    fn messages_where(&self, rest: &str, params: impl Params) -> Result<Vec<Message>> {
        let sql = format!(
            "SELECT {MESSAGE} FROM messages m CROSS JOIN workstreams w ON w.uid = m.workstream WHERE {rest}"
        );
        self.all(&sql, params, message)
    }

    pub fn message(&self, id: i64) -> Result<Message> {
        let missing = || Error::not_found("MessageNotFoundError", format!("there is no message {id}"));
        self.messages_where("m.id = ?", [id])?.pop().ok_or_else(missing)
    }

    fn with_marks(&self, message: Message) -> Result<Posted> {
        let sql = format!("SELECT {MARK} FROM message_marks k WHERE message = ? ORDER BY id");
        Ok(Posted { marks: self.all(&sql, [message.id], |row| mark(row, 0))?, message })
    }

    /// The whole thread that holds this message, oldest first.
    pub fn thread(&self, id: i64) -> Result<Vec<Posted>> {
        let all =
            self.messages_where("m.id = ?1 OR m.thread = ?1 ORDER BY m.id", [self.message(id)?.thread])?;
        all.into_iter().map(|message| self.with_marks(message)).collect()
    }

    /// Those to or from a workstream, newest first.
    pub fn latest_messages(&self, workstream: Uid, most: u32) -> Result<Vec<Posted>> {
        let rest = "?1 IN (m.workstream, m.home) ORDER BY m.id DESC LIMIT ?2";
        let latest = self.messages_where(rest, params![workstream, most])?;
        latest.into_iter().map(|message| self.with_marks(message)).collect()
    }

    /// Oldest first, each with this recipient's mark alone.
    pub fn inbox(&self, of: &Mailbox, selection: Selection) -> Result<Vec<Posted>> {
        self.mail(Some(of.workstream), &of.name, selection)
    }

    /// The newest that the human has not acknowledged, in any workstream.
    pub fn mail_for_the_human(&self, most: usize) -> Result<Vec<Posted>> {
        self.mail(None, HUMAN, Selection { only: Only::Unacked, after: None, most: Some(most) })
    }

    fn mail(&self, workstream: Option<Uid>, name: &str, selection: Selection) -> Result<Vec<Posted>> {
        let last_before = "SELECT id FROM message_marks WHERE message <= ? ORDER BY message DESC, id DESC";
        let floor = selection.after.map(|after| self.first(last_before, [after], |row| row.get(0)));
        let floor: i64 = floor.transpose()?.flatten().unwrap_or(0);
        let only = match selection.only {
            Only::Any => "",
            Only::Unacked => "AND acked_at IS NULL",
            Only::Unpushed => "AND acked_at IS NULL AND prompt IS NULL",
        };
        let way = if selection.after.is_some() { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT {MESSAGE}, {MARK} FROM message_marks k
             CROSS JOIN messages m ON m.id = k.message CROSS JOIN workstreams w ON w.uid = m.workstream
             WHERE k.id IN (
               SELECT id FROM message_marks WHERE {IN_THE_BOX} {only} ORDER BY id >> 12 {way}, id {way} LIMIT ?4)
             ORDER BY k.id"
        );
        let most = selection.most.and_then(|most| i64::try_from(most).ok()).unwrap_or(-1);
        self.all(&sql, params![workstream, name, floor, most], |row| {
            Ok(Posted { message: message(row)?, marks: vec![mark(row, 12)?] })
        })
    }

    /// That of the human, or of any name that an agent has had.
    pub fn mailbox(&self, workstream: &str, name: &str) -> Result<Mailbox> {
        let ws = self.workstream(workstream)?;
        if name != HUMAN && self.latest_run(&ws, name)?.is_none() {
            self.agent(&ws, name)?;
        }
        Ok(Mailbox { workstream: ws.uid, name: name.into() })
    }

    pub fn unacked(&self, of: &Mailbox) -> Result<usize> {
        let sql = format!("SELECT count(*) FROM message_marks WHERE {IN_THE_BOX} AND acked_at IS NULL");
        self.count(&sql, params![of.workstream, of.name, 0])
    }

    /// How many messages this name has sent since then, either to the human alone or to others.
    pub fn sent_since(&self, from: &Mailbox, to_human: bool, since: Time) -> Result<usize> {
        let sql = "SELECT count(*) FROM messages WHERE home = ? AND sender = ? AND created_at > ? AND (addressed = ?) = ?";
        self.count(sql, params![from.workstream, from.name, since, HUMAN, to_human])
    }

    /// The id of one sent since then that says the same to the same.
    pub fn same_message(&self, from: &Mailbox, ws: Uid, new: &Message, since: Time) -> Result<Option<i64>> {
        let sql =
            "SELECT id FROM messages WHERE home = ? AND sender = ? AND created_at > ? AND workstream = ?
            AND addressed = ? AND body = ? AND subject IS ? AND artifact IS ? AND parent IS ?";
        let Message { to, body, subject, artifact, parent, .. } = new;
        let values = params![from.workstream, from.name, since, ws, to, body, subject, artifact, parent];
        self.first(sql, values, |row| row.get(0))
    }

    /// The names of a workstream's agents in order, each with its run if that has an adapter.
    pub fn addressees(&self, ws: &Workstream) -> Result<Vec<(String, Option<Uid>)>> {
        let sql = "SELECT a.name, iif(r.adapter IS NULL, NULL, r.token)
            FROM agents a CROSS JOIN runs r ON r.token = a.run WHERE a.workstream_id = ? ORDER BY a.name";
        self.all(sql, [ws.id], |row| row.try_into())
    }
}

impl Tx<'_> {
    /// Returns its id.
    pub fn add_message(&self, from: &Mailbox, ws: Uid, new: &Message, recipients: &[String]) -> Result<i64> {
        let Message { to, subject, body, artifact, commit, parent, thread, depth, at, .. } = new;
        let thread = parent.map(|_| thread);
        let id = self.insert(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                ws,
                from.workstream,
                from.name,
                to,
                subject,
                body,
                artifact,
                commit,
                parent,
                thread,
                depth,
                at
            ],
        )?;
        self.run(
            "INSERT INTO message_marks (message, workstream, recipient) SELECT ?, ?, value FROM json_each(?)",
            params![id, ws, serde_json::to_string(recipients)?],
        )?;
        Ok(id)
    }

    /// Says whether this is news.
    pub fn acknowledge(&self, by: &Mailbox, message: i64, is_verified: bool, now: Time) -> Result<bool> {
        let sql = "UPDATE message_marks SET acked_at = coalesce(acked_at, ?4), is_verified = ?5
            WHERE message = ?3 AND workstream = ?1 AND recipient = ?2 AND (acked_at IS NULL OR ?5 > is_verified)";
        Ok(self.run(sql, params![by.workstream, by.name, message, now, is_verified])? > 0)
    }

    /// Queues an empty prompt for each run that has none waiting. It is filled when its turn comes.
    pub fn queue_mail(&self, runs: &[Uid], now: Time) -> Result<()> {
        let sql = "INSERT INTO prompts (id, run, text, mode, delivery, sender, created_at)
            SELECT first + key, value, '', 'mail', 'queued', 'mail', ? FROM (SELECT random() / 2 AS first LIMIT 1), json_each(?)
            WHERE NOT EXISTS (
              SELECT 1 FROM prompts WHERE run = value AND delivery IN ('queued', 'sending') AND mode = 'mail' AND text = '')";
        let runs = serde_json::to_string(&runs.iter().map(|run| run.0).collect::<Vec<_>>())?;
        self.run(sql, params![now, runs]).map(drop)
    }

    pub fn fill_mail(&self, prompt: Uid, text: &str, of: &Mailbox, messages: &[Message]) -> Result<()> {
        self.run("UPDATE prompts SET text = ? WHERE id = ?", params![text, prompt])?;
        let sql = "UPDATE message_marks SET prompt = ? WHERE message = ? AND recipient = ?";
        messages.iter().try_for_each(|message| self.run(sql, params![prompt, message.id, of.name]).map(drop))
    }

    /// Takes a run's mail out of its queue, and leaves it for the next agent of its name.
    pub fn unqueue_mail(&self, of: &Mailbox, run: Uid) -> Result<()> {
        let queued = "prompts WHERE run = ?4 AND mode = 'mail' AND delivery IN ('queued', 'sending') AND delivery = 'queued'";
        let values = params![of.workstream, of.name, 0, run];
        let sql = format!(
            "UPDATE message_marks SET prompt = NULL WHERE {IN_THE_BOX} AND prompt IN (SELECT id FROM {queued})"
        );
        self.run(&sql, values)?;
        self.run(&format!("DELETE FROM {queued}"), values).map(drop)
    }
}
