//! One recorded change, and its row in `ops`.

use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Row, ToSql, params};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::{Fields, Hlc};
use crate::model::{Result, Time, Uid, text};
use crate::store::Tx;

/// Its JSON is a part of the sync format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Op {
    pub hlc: Hlc,
    pub writer: Uid,
    /// Shared by the ops of one user-visible action.
    pub group: Uid,
    pub actor: String,
    /// The verb behind it, such as `task.close`. A line written with `mu log` has none.
    pub intent: Option<String>,
    pub entity: Entity,
    pub verb: Verb,
    /// The uid of the row that it changes.
    pub key: Uid,
    pub workstream: Uid,
    /// The task itself, a note's task, or an edge's blocked task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Uid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<Uid>,
    /// What the subject was called at the time, as `workstream/name`. For the log only.
    pub label: String,
    /// The channel of a line written with `mu log`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    pub fields: Fields,
    /// When it happened, which for an import is earlier than when it was recorded.
    pub at: Time,
    /// For a put on a task or workstream: the newest op of that key by any other writer that its own had heard of.
    /// For a delete of one: the same of all the work on it and under it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<Hlc>,
}

/// In the order in which rows depend on one another.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Entity {
    Workstream,
    Task,
    Edge,
    Note,
    /// This and the rest are lines of the log: they make no row, and mean nothing on another machine.
    Line,
    Agent,
    Workspace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    /// Makes the row exist. With no fields, it brings a deleted row back as it was.
    Add,
    /// Sets fields, and says nothing about whether the row exists.
    Put,
    /// Hides the row and all that hangs from it.
    Del,
}

impl Entity {
    pub(super) fn of(row: &Row, column: usize) -> rusqlite::Result<Self> {
        decode(row, column, str::parse)
    }

    /// Whether its ops make rows, can be undone, and travel to other machines.
    pub fn is_of_the_plan(self) -> bool {
        self < Self::Line
    }
}

const YEAR_3000: i64 = 32_503_680_000_000;

pub const COLUMNS: &str = "hlc, writer, group_id, actor, intent, entity, op, key, workstream, task, blocker, label, kind, payload, created_at, follows";

impl Op {
    pub fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            hlc: Hlc(row.get(0)?),
            writer: row.get(1)?,
            group: row.get(2)?,
            actor: row.get(3)?,
            intent: row.get(4)?,
            entity: Entity::of(row, 5)?,
            verb: decode(row, 6, str::parse)?,
            key: row.get(7)?,
            workstream: row.get(8)?,
            task: row.get(9)?,
            blocker: row.get(10)?,
            label: row.get(11)?,
            kind: row.get(12)?,
            fields: decode(row, 13, |json| serde_json::from_str(json))?,
            at: row.get(14)?,
            follows: row.get::<_, Option<i64>>(15)?.map(Hlc),
        })
    }

    /// No two ops have the same.
    pub fn identity(&self) -> (Uid, Hlc, Uid) {
        (self.key, self.hlc, self.writer)
    }

    /// Of two ops of one key, the greater has the last word.
    pub(super) fn rank(&self) -> (bool, Hlc, Uid) {
        (self.verb == Verb::Put, self.hlc, self.writer)
    }

    /// Whether an op from outside is one that mu could have written.
    pub fn is_fit_to_merge(&self) -> bool {
        let is_placed = match (self.entity, self.task, self.blocker) {
            (Entity::Workstream, None, None) => self.key == self.workstream,
            (Entity::Task, Some(task), None) => self.key == task,
            (Entity::Edge, Some(task), Some(blocker)) => {
                self.key == Uid::edge(blocker, task) && task != blocker
            }
            (Entity::Note, Some(_), None) => true,
            _ => false,
        };
        // A stamp from the far future would drag every clock along, and could overflow.
        let is_timely = (0..YEAR_3000).contains(&self.hlc.time().0);
        is_placed
            && is_timely
            && self.fields.check(self.entity).is_ok()
            && text::check_actor(&self.actor).is_ok()
    }

    /// Returns how many were new.
    pub fn insert_all(tx: &Tx, ops: &[Self]) -> Result<usize> {
        tx.insert_many(&format!("INSERT OR IGNORE INTO ops ({COLUMNS}) VALUES {{}}"), 16, ops, Self::columns)
    }

    pub fn insert(&self, tx: &Tx) -> Result<()> {
        Self::insert_all(tx, std::slice::from_ref(self)).map(drop)
    }

    fn columns(&self, bind: &mut dyn FnMut(&[&dyn ToSql]) -> Result<()>) -> Result<()> {
        self.fields.check(self.entity)?;
        let (entity, verb): (&str, &str) = (self.entity.into(), self.verb.into());
        bind(params![
            self.hlc.0,
            self.writer,
            self.group,
            self.actor,
            self.intent,
            entity,
            verb,
            self.key,
            self.workstream,
            self.task,
            self.blocker,
            self.label,
            self.kind,
            serde_json::to_string(&self.fields)?,
            self.at,
            self.follows.map(|hlc| hlc.0)
        ])
    }
}

fn decode<T, E>(
    row: &Row,
    column: usize,
    parse: impl FnOnce(&str) -> std::result::Result<T, E>,
) -> rusqlite::Result<T>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let parsed = row.get_ref(column)?.as_str().and_then(|text| parse(text).map_err(FromSqlError::other));
    parsed.map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into()))
}
