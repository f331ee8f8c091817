//! Makes a row of the plan equal to the fold of its ops, whatever it held before.

use rusqlite::{Params, params};

use super::Entity;
use super::fold::{Folded, folded};
use super::names::Scope;
use crate::model::{Result, Task, Uid};
use crate::store::Tx;

pub fn project(tx: &Tx, entity: Entity, key: Uid) -> Result<()> {
    let write = match entity {
        Entity::Workstream => workstream,
        Entity::Task => task,
        Entity::Edge => edge,
        Entity::Note => note,
        Entity::Line | Entity::Agent | Entity::Workspace => return Ok(()),
    };
    folded(tx, key)?.map_or(Ok(()), |row| write(tx, key, row))
}

/// A task was last updated when the newest op on it, its notes or its blockers happened.
pub fn touch(tx: &Tx, task: Uid) -> Result<()> {
    let sql = "UPDATE tasks SET updated_at = (SELECT created_at FROM ops WHERE task = ?1 ORDER BY hlc DESC, writer DESC LIMIT 1)
        WHERE uid = ?1";
    tx.run(sql, [task]).map(drop)
}

fn workstream(tx: &Tx, uid: Uid, row: Folded) -> Result<()> {
    let scope = Scope::Workstreams;
    let (true, Some(name)) = (row.alive, row.fields.name) else {
        tx.run("DELETE FROM workstreams WHERE uid = ?", [uid])?;
        return scope.settle(tx);
    };
    let (name, wanted) = scope.entry(tx, uid, &name)?;
    let values = params![uid, name, wanted, row.fields.created_at.unwrap_or_default()];
    if tx.run("UPDATE workstreams SET name = ?2, wanted_name = ?3, created_at = ?4 WHERE uid = ?1", values)?
        == 0
    {
        tx.run("INSERT INTO workstreams (uid, name, wanted_name, created_at) VALUES (?, ?, ?, ?)", values)?;
        for task in keys(tx, "workstream = ? AND entity = 'task'", [uid])? {
            project(tx, Entity::Task, task)?;
            touch(tx, task)?;
        }
    }
    scope.settle(tx)
}

fn task(tx: &Tx, uid: Uid, row: Folded) -> Result<()> {
    let Some(workstream) =
        tx.first("SELECT id FROM workstreams WHERE uid = ?", [row.workstream], |row| row.get(0))?
    else {
        return Ok(());
    };
    let scope = Scope::TasksOf(workstream);
    let Some(Task { name, title, impact, effort_days, state, created_at, .. }) = row.into_task(uid) else {
        tx.run("DELETE FROM tasks WHERE uid = ?", [uid])?;
        return scope.settle(tx);
    };
    let (name, wanted) = scope.entry(tx, uid, &name)?;
    let holder = state.holder.as_ref();
    let values = params![
        uid,
        workstream,
        name,
        wanted,
        title,
        impact,
        effort_days,
        created_at,
        state.status(),
        state.substate,
        state.claim,
        state.claimed_at,
        state.closed_at,
        holder.map(|holder| &holder.name),
        holder.map(|holder| &holder.machine),
        holder.and_then(|holder| holder.run),
    ];
    const COLUMNS: &str =
        "workstream_id, local_id, wanted_name, title, impact, effort_days, created_at, status, substate,
        claim, claimed_at, closed_at, holder, holder_machine, holder_run, owner_id";
    const VALUES: &str = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, (SELECT id FROM agents WHERE run = ?16)";
    if tx.count("SELECT count(*) FROM tasks WHERE uid = ?", [uid])? > 0 {
        tx.run(&format!("UPDATE tasks SET ({COLUMNS}) = ({VALUES}) WHERE uid = ?1"), values)?;
    } else {
        tx.run(&format!("INSERT INTO tasks (uid, {COLUMNS}) VALUES (?1, {VALUES})"), values)?;
        // Its edges and notes may have been waiting for it, or hidden with it.
        for (entity, condition) in [
            (Entity::Edge, "blocker = ?"),
            (Entity::Edge, "task = ? AND entity = 'edge'"),
            (Entity::Note, "task = ? AND entity = 'note'"),
        ] {
            keys(tx, condition, [uid])?.into_iter().try_for_each(|key| project(tx, entity, key))?;
        }
    }
    scope.settle(tx)
}

fn edge(tx: &Tx, _: Uid, row: Folded) -> Result<()> {
    let (Some(from), Some(to)) = (task_id(tx, row.blocker)?, task_id(tx, row.task)?) else { return Ok(()) };
    if row.alive {
        let sql = "INSERT INTO task_edges VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET created_at = ?3";
        tx.run(sql, params![from, to, row.fields.created_at.unwrap_or_default()]).map(drop)
    } else {
        tx.run("DELETE FROM task_edges WHERE from_task_id = ? AND to_task_id = ?", [from, to]).map(drop)
    }
}

fn note(tx: &Tx, uid: Uid, row: Folded) -> Result<()> {
    let (true, Some(task), Some(content)) = (row.alive, task_id(tx, row.task)?, row.fields.content) else {
        return tx.run("DELETE FROM task_notes WHERE uid = ?", [uid]).map(drop);
    };
    let sql = "INSERT INTO task_notes (uid, task_id, author, content, created_at) VALUES (?1, ?2, nullif(?3, ''), ?4, ?5)
        ON CONFLICT DO UPDATE SET author = nullif(?3, ''), content = ?4, created_at = ?5";
    tx.run(sql, params![uid, task, row.fields.author, content, row.fields.created_at.unwrap_or_default()])
        .map(drop)
}

fn task_id(tx: &Tx, uid: Option<Uid>) -> Result<Option<i64>> {
    tx.first("SELECT id FROM tasks WHERE uid = ?", [uid], |row| row.get(0))
}

/// The keys of the ops that meet `condition`, oldest first.
fn keys(tx: &Tx, condition: &str, params: impl Params) -> Result<Vec<Uid>> {
    let mut stamped: Vec<(i64, Uid)> =
        tx.all(&format!("SELECT hlc, key FROM ops WHERE {condition} AND op = 'add'"), params, |row| {
            row.try_into()
        })?;
    stamped.sort_unstable();
    Ok(stamped.into_iter().map(|(_, key)| key).collect())
}
