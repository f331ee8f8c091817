//! Reading the history in the order in which this database learnt it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use rusqlite::{Params, Row, ToSql, params};

use super::op::COLUMNS;
use super::{Entity, Hlc, Op};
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

/// The intent of an undo.
pub const UNDO: &str = "undo";
pub const IMPORT: &str = "import";
/// `Entity::is_of_the_plan`, in SQL.
pub(super) const OF_THE_PLAN: &str = "entity IN ('workstream', 'task', 'edge', 'note')";

/// Oldest first.
pub fn entries(db: &Db, query: &Query) -> Result<Vec<Entry>> {
    entries_that(db, query, |_| true)
}

/// The same, of those that pass a test.
pub fn entries_that(db: &Db, query: &Query, passes: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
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
    let sql = format!(
        "SELECT {COLUMNS}, seq FROM ops WHERE {} ORDER BY seq {}",
        [&["true"], &conditions[..]].concat().join(" AND "),
        if query.after.is_some() { "ASC" } else { "DESC" },
    );
    let mut found = db.some(&sql, &values[..], query.most.unwrap_or(usize::MAX), |row| {
        Ok(Some(entry(row)?).filter(&passes))
    })?;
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
    db.exists("SELECT 1 FROM ops WHERE key = ?", [key])
}

/// The same, except that a row whose adding was undone has none.
pub fn was_kept(db: &Db, key: Uid) -> Result<bool> {
    let sql = "SELECT op = 'del' AND intent IS ? FROM ops WHERE key = ? ORDER BY hlc DESC";
    Ok(db.first(sql, params![UNDO, key], |row| row.get(0))? == Some(false))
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

pub fn of_key(db: &Db, key: Uid) -> Result<Vec<Op>> {
    of_key_until(db, key, i64::MAX)
}

pub(super) fn of_key_until(db: &Db, key: Uid, seq: i64) -> Result<Vec<Op>> {
    static SQL: LazyLock<String> =
        LazyLock::new(|| format!("SELECT {COLUMNS} FROM ops WHERE key = ? AND +seq <= ?"));
    db.all(&SQL, [key.0, seq], Op::from_row)
}

/// The ops of one action that changed a plan, in their order.
pub fn of_group(db: &Db, group: Uid) -> Result<Vec<Op>> {
    db.all(
        &format!("SELECT {COLUMNS} FROM ops WHERE group_id = ? AND {OF_THE_PLAN} ORDER BY hlc"),
        [group],
        Op::from_row,
    )
}

/// Those among `seqs` that travel, apart from the ones with these identities.
pub fn of_the_plan(db: &Db, seqs: Range<i64>, but: &HashSet<(Uid, Hlc, Uid)>) -> Result<Vec<Op>> {
    let sql = format!("SELECT {COLUMNS} FROM ops WHERE seq >= ? AND seq < ? AND {OF_THE_PLAN} ORDER BY seq");
    let mut ops = Vec::new();
    db.all(&sql, [seqs.start, seqs.end], |row| {
        let is_wanted = !but.contains(&(row.get(7)?, Hlc(row.get(0)?), row.get(1)?));
        is_wanted.then(|| Op::from_row(row)).transpose().map(|op| ops.extend(op))
    })?;
    Ok(ops)
}

pub(super) fn identities_after(db: &Db, seq: i64) -> Result<HashSet<(Uid, Hlc, Uid)>> {
    let identity = |row: &Row| Ok((row.get(0)?, Hlc(row.get(1)?), row.get(2)?));
    Ok(db.all("SELECT key, hlc, writer FROM ops WHERE seq > ?", [seq], identity)?.into_iter().collect())
}

/// Every op that can still be read in a damaged database, and how many cannot.
pub fn salvage(db: &Db) -> Result<(Vec<Op>, usize)> {
    let sql = format!("SELECT {COLUMNS} FROM ops WHERE seq = ?");
    let (mut ops, mut lost) = (Vec::new(), 0);
    // The newest ops are the likeliest to be damaged, and any index knows how far they went.
    let last = head(db)
        .or_else(|_| db.count("SELECT count(*) FROM ops INDEXED BY ops_group", []).map(|count| count as i64));
    // Failing that, they went at least one further than can be read.
    let last = last.unwrap_or_else(|_| {
        let mut read = 0;
        let _ = db.all("SELECT seq FROM ops NOT INDEXED", [], |row| row.get(0).map(|seq| read = seq));
        read + 1
    });
    for seq in 1..=last {
        match db.first(&sql, [seq], Op::from_row) {
            Ok(Some(op)) if op.fields.check(op.entity).is_ok() => ops.push(op),
            _ => lost += 1,
        }
    }
    Ok((ops, lost))
}

/// The latest actions that changed a plan, newest first, each as its first op and its number of ops.
pub fn changes_to_plans(db: &Db, workstream: Option<Uid>, most: usize) -> Result<Vec<(Entry, usize)>> {
    let newest = format!(
        "SELECT seq, group_id FROM ops WHERE seq < ? AND {OF_THE_PLAN} AND workstream = coalesce(?, workstream) ORDER BY seq DESC"
    );
    let (mut found, mut seen, mut before) = (Vec::new(), HashSet::new(), i64::MAX);
    while found.len() < most
        && let Some((seq, group)) =
            db.first::<(i64, Uid)>(&newest, params![before, workstream], |row| row.try_into())?
    {
        before = seq;
        if seen.insert(group) {
            let size =
                db.count(&format!("SELECT count(*) FROM ops WHERE group_id = ? AND {OF_THE_PLAN}"), [group])?;
            let first = select(db, &format!("group_id = ? AND {OF_THE_PLAN} ORDER BY seq LIMIT 1"), [group])?;
            found.extend(first.into_iter().map(|entry| (entry, size)));
        }
    }
    Ok(found)
}

/// The deletions of workstreams, newest first.
pub fn teardowns(db: &Db) -> Result<Vec<Entry>> {
    select(db, "key IN (SELECT DISTINCT workstream FROM ops) AND op = 'del' ORDER BY hlc DESC", [])
}

/// How many notes a task had before the op `seq`.
pub fn notes_before(db: &Db, task: Uid, seq: i64) -> Result<usize> {
    let sql = "SELECT count(*) FROM (SELECT op, max(hlc) FROM ops
        WHERE task = ? AND entity = 'note' AND op != 'put' AND +seq < ? GROUP BY key) WHERE op = 'add'";
    db.count(sql, [task.0, seq])
}

/// The keys of a row and of all that hangs from it, as far as they have ops after `since`.
pub(super) fn keys_under(db: &Db, entity: Entity, key: Uid, since: Hlc) -> Result<Vec<Uid>> {
    let under = match entity {
        Entity::Workstream => "workstream = ?1",
        Entity::Task => "task = ?1 OR blocker = ?1",
        _ => "key = ?1",
    };
    db.all(
        &format!("SELECT DISTINCT key FROM ops WHERE ({under}) AND +hlc > ?2 AND {OF_THE_PLAN}"),
        [key.0, since.0],
        |row| row.get(0),
    )
}

/// The stamp of the newest work, up to `seq`, that a delete of a task or workstream hides and that another
/// writer did. A second import of a task is no work on it.
pub(super) fn newest_work(db: &Db, delete: &Op, seq: i64) -> Result<Option<Hlc>> {
    let under = if delete.entity == Entity::Task {
        format!("task = ?1 AND intent IS NOT '{IMPORT}'")
    } else {
        "workstream = ?1".into()
    };
    let sql = format!(
        "SELECT max(hlc) FROM ops WHERE {under} AND writer != ?2 AND +seq <= ?3 AND op != 'del' AND {OF_THE_PLAN}"
    );
    db.one(&sql, params![delete.key, delete.writer, seq], |row| Ok(row.get::<_, Option<i64>>(0)?.map(Hlc)))
}

/// The name that a task or workstream has, or had when it was deleted.
pub fn name_of(db: &Db, key: Uid) -> Result<Option<String>> {
    Ok(super::fold::folded(db, key)?.and_then(|row| row.fields.name))
}

fn select(db: &Db, rest: &str, params: impl Params) -> Result<Vec<Entry>> {
    db.all(&format!("SELECT {COLUMNS}, seq FROM ops WHERE {rest}"), params, entry)
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry { op: Op::from_row(row)?, seq: row.get(16)? })
}
