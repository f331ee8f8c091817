//! Reading the history in the order in which this database learnt it.

use std::ops::Range;

use rusqlite::{Params, Row, ToSql};

use super::op::COLUMNS;
use super::{Entity, Op};
use crate::model::{Result, Uid};
use crate::store::Db;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub seq: i64,
    pub op: Op,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub workstream: Option<Uid>,
    /// One of mu's entities, or a channel of the user's.
    pub kind: Option<String>,
    pub intent: Option<String>,
    pub actor: Option<String>,
    /// With this, `most` counts from the oldest entry after it; without, back from the newest.
    pub after: Option<i64>,
    pub most: Option<usize>,
}

/// Oldest first.
pub fn entries(db: &Db, query: &Query) -> Result<Vec<Entry>> {
    let of_entity = query.kind.as_ref().is_some_and(|kind| kind.parse::<Entity>().is_ok());
    let filters: [(&str, Option<&dyn ToSql>); 5] = [
        ("workstream = ?", query.workstream.as_ref().map(|value| value as _)),
        (if of_entity { "entity = ?" } else { "kind = ?" }, query.kind.as_ref().map(|value| value as _)),
        ("intent = ?", query.intent.as_ref().map(|value| value as _)),
        ("actor = ?", query.actor.as_ref().map(|value| value as _)),
        ("seq > ?", query.after.as_ref().map(|value| value as _)),
    ];
    let (conditions, values): (Vec<_>, Vec<_>) =
        filters.into_iter().filter_map(|(sql, value)| Some((sql, value?))).unzip();
    let rest = format!(
        "{} ORDER BY seq {} LIMIT {}",
        [&["true"], &conditions[..]].concat().join(" AND "),
        if query.after.is_some() { "ASC" } else { "DESC" },
        query.most.map_or(-1, |most| most as i64)
    );
    let mut found = select(db, &rest, &values[..])?;
    found.sort_by_key(|entry| entry.seq);
    Ok(found)
}

/// The `seq` of the newest entry, or 0.
pub fn head(db: &Db) -> Result<i64> {
    db.one("SELECT coalesce(max(seq), 0) FROM ops", [], |row| row.get(0))
}

/// The same within one workstream.
pub fn newest(db: &Db, workstream: Uid) -> Result<i64> {
    db.one("SELECT coalesce(max(seq), 0) FROM ops WHERE workstream = ?", [workstream], |row| row.get(0))
}

/// Whether the key has any history, even if its row is gone.
pub fn was_used(db: &Db, key: Uid) -> Result<bool> {
    Ok(db.first("SELECT 1 FROM ops WHERE key = ?", [key], |_| Ok(()))?.is_some())
}

/// The uid for a new `name` under `parent`: the first in its series that was never used.
pub fn fresh_uid(db: &Db, parent: Uid, name: &str) -> Result<Uid> {
    let mut uses = 0;
    while was_used(db, parent.child(name, uses))? {
        uses += 1;
    }
    Ok(parent.child(name, uses))
}

/// The first few ops of one action in a workstream, and how many it has in all.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub entries: Vec<Entry>,
    pub size: usize,
}

/// The latest actions among `seqs`, newest first. It steps over a large one, such as an import,
/// without reading it.
pub fn groups(
    db: &Db,
    workstream: Uid,
    seqs: Range<i64>,
    most: usize,
    ops_each: usize,
) -> Result<Vec<Group>> {
    let newest =
        "SELECT seq, group_id FROM ops WHERE workstream = ? AND seq >= ? AND seq < ? ORDER BY seq DESC";
    let (mut groups, mut before) = (Vec::new(), seqs.end);
    while groups.len() < most
        && let Some((last, group)) =
            db.first::<(i64, i64)>(newest, [workstream.0, seqs.start, before], |row| row.try_into())?
    {
        let rest = "group_id = ? AND +workstream = ? AND seq <= ? ORDER BY seq LIMIT ?";
        let entries = select(db, rest, [group, workstream.0, last, ops_each as i64])?;
        before = entries.first().map_or(last, |first| first.seq);
        let size = if entries.len() < ops_each { entries.len() } else { (last - before + 1) as usize };
        groups.push(Group { entries, size });
    }
    Ok(groups)
}

/// Everything that happened to a task, its blockers and its notes, oldest first.
pub fn of_task(db: &Db, task: Uid) -> Result<Vec<Entry>> {
    select(db, "task = ? ORDER BY hlc, writer", [task])
}

fn select(db: &Db, rest: &str, params: impl Params) -> Result<Vec<Entry>> {
    let entry = |row: &Row| Ok(Entry { op: Op::from_row(row)?, seq: row.get(15)? });
    db.all(&format!("SELECT {COLUMNS}, seq FROM ops WHERE {rest}"), params, entry)
}
