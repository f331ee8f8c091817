//! One recorded change, and its row in `ops`.

use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::Hlc;
use crate::model::name::Named;
use crate::model::{Result, State, Time, Uid, task, text};
use crate::store::Tx;

#[derive(Clone, Debug, PartialEq)]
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
    pub task: Option<Uid>,
    pub blocker: Option<Uid>,
    /// What the subject was called at the time, as `workstream/name`. For the log only.
    pub label: String,
    /// The channel of a line written with `mu log`.
    pub kind: Option<String>,
    pub fields: Fields,
    /// When it happened, which for an import is earlier than when it was recorded.
    pub at: Time,
}

/// In the order in which rows depend on one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    /// Makes the row exist. With no fields, it brings a deleted row back as it was.
    Add,
    /// Sets fields, and says nothing about whether the row exists.
    Put,
    /// Hides the row and all that hangs from it.
    Del,
}

/// The fields that an op sets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort_days: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// The claim that this state ends. The state is void unless that claim is the one in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends: Option<Uid>,
    /// Empty for nobody.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
    /// Words for the log that are no part of the row, such as a blocker's name or a claim's evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

impl Fields {
    pub fn remark(words: impl Into<String>) -> Self {
        Self { remark: Some(words.into()), ..Self::default() }
    }

    /// Every op passes this, whether it comes from a flag, SQL, an import or another machine.
    pub fn check(&self, entity: Entity) -> Result<()> {
        let named = if entity == Entity::Workstream { Named::Workstream } else { Named::Task };
        self.name.as_deref().map(|name| named.check(name)).transpose()?;
        self.title.as_deref().map(text::check_title).transpose()?;
        self.impact.map(|impact| task::check_impact(impact.into())).transpose()?;
        self.effort_days.map(task::check_effort).transpose()?;
        self.author.as_deref().filter(|author| !author.is_empty()).map(text::check_actor).transpose()?;
        self.content.as_deref().map(|content| text::check_body("note", content)).transpose()?;
        self.remark.as_deref().map(|remark| text::check_body("text", remark)).transpose()?;
        Ok(())
    }
}

pub const COLUMNS: &str = "hlc, writer, group_id, actor, intent, entity, op, key, workstream, task, blocker, label, kind, payload, created_at";

impl Op {
    pub fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            hlc: Hlc(row.get(0)?),
            writer: row.get(1)?,
            group: row.get(2)?,
            actor: row.get(3)?,
            intent: row.get(4)?,
            entity: decode(row, 5, str::parse)?,
            verb: decode(row, 6, str::parse)?,
            key: row.get(7)?,
            workstream: row.get(8)?,
            task: row.get(9)?,
            blocker: row.get(10)?,
            label: row.get(11)?,
            kind: row.get(12)?,
            fields: decode(row, 13, |json| serde_json::from_str(json))?,
            at: row.get(14)?,
        })
    }

    /// Returns whether it was new.
    pub fn insert(&self, tx: &Tx) -> Result<bool> {
        self.fields.check(self.entity)?;
        let (entity, verb): (&str, &str) = (self.entity.into(), self.verb.into());
        let inserted = tx.run(
            &format!(
                "INSERT OR IGNORE INTO ops ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            ),
            params![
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
                self.at
            ],
        )?;
        Ok(inserted > 0)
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
