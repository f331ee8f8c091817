//! Makes rows of the plan equal to the fold of their ops, whatever they held before.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use rusqlite::params;

use super::fold::{Folded, fold};
use super::names::Scope;
use super::{Entity, Hlc, Op, log};
use crate::model::{Result, Task, Time, Uid};
use crate::store::Tx;

/// Folds each row once, after those that it hangs from.
struct Projection<'a> {
    tx: &'a Tx<'a>,
    /// Ops up to this `seq` are read from the database. Those after it are at hand.
    stored: i64,
    waiting: BTreeSet<(Entity, Hlc, Uid)>,
    /// Where names have changed.
    scopes: BTreeSet<Scope>,
    /// The row ids that are known so far.
    ids: HashMap<Uid, Option<i64>>,
    /// Those to be written at the end, together.
    edges: Vec<(i64, i64, Time)>,
}

/// A task was last updated when the newest op on it, its notes or its blockers happened.
const UPDATED_AT: &str =
    "(SELECT created_at FROM ops WHERE task = ?1 ORDER BY hlc DESC, writer DESC LIMIT 1)";

pub fn project(tx: &Tx, entity: Entity, key: Uid) -> Result<()> {
    let waiting = BTreeSet::from_iter(entity.is_of_the_plan().then_some((entity, Hlc(0), key)));
    Projection::new(tx, i64::MAX, waiting).run(HashMap::new()).map(drop)
}

/// The same for the keys of `new`, which are all the ops after `seq`. Returns those that several writers have set.
pub fn project_new(tx: &Tx, seq: i64, new: &[&Op]) -> Result<Vec<Uid>> {
    let mut by_key = HashMap::<_, Vec<_>>::with_capacity(new.len());
    let of_the_plan = || new.iter().filter(|op| op.entity.is_of_the_plan());
    of_the_plan().for_each(|&op| by_key.entry(op.key).or_default().push(op));
    let touched: BTreeSet<_> =
        new.iter().filter_map(|op| op.task).filter(|task| !by_key.contains_key(task)).collect();
    let waiting = of_the_plan().map(|op| (op.entity, op.hlc, op.key)).collect();
    let shared = Projection::new(tx, seq, waiting).run(by_key)?;
    touched.into_iter().try_for_each(|task| touch(tx, task)).map(|()| shared)
}

pub fn touch(tx: &Tx, task: Uid) -> Result<()> {
    tx.run(&format!("UPDATE tasks SET updated_at = {UPDATED_AT} WHERE uid = ?1"), [task]).map(drop)
}

impl<'a> Projection<'a> {
    fn new(tx: &'a Tx<'a>, stored: i64, waiting: BTreeSet<(Entity, Hlc, Uid)>) -> Self {
        Self { tx, stored, waiting, scopes: BTreeSet::new(), ids: HashMap::new(), edges: Vec::new() }
    }

    fn run(mut self, mut at_hand: HashMap<Uid, Vec<&Op>>) -> Result<Vec<Uid>> {
        let (mut done, mut shared) = (HashSet::new(), Vec::new());
        while let Some((entity, _, key)) = self.waiting.pop_first() {
            if !done.insert(key) {
                continue;
            }
            let stored =
                if self.stored > 0 { log::of_key_until(self.tx, key, self.stored)? } else { Vec::new() };
            if stored.is_empty() && entity == Entity::Task && self.stored < i64::MAX {
                // With no op before now, it has no row.
                self.ids.insert(key, None);
            }
            let ops: Vec<_> = stored.iter().chain(at_hand.remove(&key).unwrap_or_default()).collect();
            shared.extend(
                (entity <= Entity::Task && ops.iter().any(|op| op.writer != ops[0].writer)).then_some(key),
            );
            let write = [Self::workstream, Self::task, Self::edge, Self::note][entity as usize];
            fold(ops).map_or(Ok(()), |row| write(&mut self, key, row))?;
        }
        let sql = "INSERT OR FAIL INTO task_edges VALUES {} ON CONFLICT DO UPDATE SET created_at = excluded.created_at";
        self.tx.insert_many(sql, 3, &self.edges, |(from, to, at), bind| bind(params![from, to, at]))?;
        self.scopes.iter().try_for_each(|scope| scope.settle(self.tx)).map(|()| shared)
    }

    fn workstream(&mut self, uid: Uid, row: Folded) -> Result<()> {
        let (tx, scope) = (self.tx, Scope::Workstreams);
        self.scopes.insert(scope);
        let (true, Some(name)) = (row.alive, row.fields.name) else {
            return tx.run("DELETE FROM workstreams WHERE uid = ?", [uid]).map(drop);
        };
        let (name, wanted) = scope.entry(tx, uid, &name)?;
        let values = params![uid, name, wanted, row.fields.created_at.unwrap_or_default()];
        if tx.run(
            "UPDATE workstreams SET name = ?2, wanted_name = ?3, created_at = ?4 WHERE uid = ?1",
            values,
        )? == 0
        {
            tx.run(
                "INSERT INTO workstreams (uid, name, wanted_name, created_at) VALUES (?, ?, ?, ?)",
                values,
            )?;
            self.wake(
                "SELECT entity, hlc, key FROM ops WHERE workstream = ?1 AND seq <= ?2 AND entity = 'task'",
                uid,
            )?;
        }
        Ok(())
    }

    fn task(&mut self, uid: Uid, row: Folded) -> Result<()> {
        let Some(workstream) = self.id("SELECT id FROM workstreams WHERE uid = ?", Some(row.workstream))?
        else {
            return Ok(());
        };
        let (tx, scope) = (self.tx, Scope::TasksOf(workstream));
        self.scopes.insert(scope);
        let Some(Task { name, title, impact, effort_days, state, created_at, .. }) = row.into_task(uid)
        else {
            return tx.run("DELETE FROM tasks WHERE uid = ?", [uid]).map(drop);
        };
        let ((name, wanted), holder) = (scope.entry(tx, uid, &name)?, state.holder.as_ref());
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
            claim, claimed_at, closed_at, holder, holder_machine, holder_run, owner_id, updated_at";
        const VALUES: &str = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, (SELECT id FROM agents WHERE run = ?16)";
        if self.task_id(Some(uid))?.is_some() {
            return tx
                .run(
                    &format!("UPDATE tasks SET ({COLUMNS}) = ({VALUES}, {UPDATED_AT}) WHERE uid = ?1"),
                    values,
                )
                .map(drop);
        }
        static INSERT: LazyLock<String> = LazyLock::new(|| {
            format!("INSERT OR FAIL INTO tasks (uid, {COLUMNS}) VALUES (?1, {VALUES}, {UPDATED_AT})")
        });
        let id = tx.insert(&INSERT, values)?;
        self.ids.insert(uid, Some(id));
        // Its edges and notes may have been waiting for it, or hidden with it.
        let hanging = "SELECT entity, hlc, key FROM ops WHERE blocker = ?1 AND +seq <= ?2
            UNION ALL SELECT entity, hlc, key FROM ops WHERE task = ?1 AND +seq <= ?2 AND key != ?1";
        self.wake(hanging, uid)
    }

    fn edge(&mut self, _: Uid, row: Folded) -> Result<()> {
        let (Some(from), Some(to)) = (self.task_id(row.blocker)?, self.task_id(row.task)?) else {
            return Ok(());
        };
        if row.alive {
            self.edges.push((from, to, row.fields.created_at.unwrap_or_default()));
            Ok(())
        } else {
            self.tx
                .run("DELETE FROM task_edges WHERE from_task_id = ? AND to_task_id = ?", [from, to])
                .map(drop)
        }
    }

    fn note(&mut self, uid: Uid, row: Folded) -> Result<()> {
        let (true, Some(task), Some(content)) = (row.alive, self.task_id(row.task)?, row.fields.content)
        else {
            return self.tx.run("DELETE FROM task_notes WHERE uid = ?", [uid]).map(drop);
        };
        let sql = "INSERT OR FAIL INTO task_notes (uid, task_id, author, content, created_at) VALUES (?1, ?2, nullif(?3, ''), ?4, ?5)
            ON CONFLICT DO UPDATE SET author = nullif(?3, ''), content = ?4, created_at = ?5";
        let values =
            params![uid, task, row.fields.author, content, row.fields.created_at.unwrap_or_default()];
        self.tx.run(sql, values).map(drop)
    }

    fn task_id(&mut self, uid: Option<Uid>) -> Result<Option<i64>> {
        self.id("SELECT id FROM tasks WHERE uid = ?", uid)
    }

    fn id(&mut self, sql: &str, uid: Option<Uid>) -> Result<Option<i64>> {
        let Some(uid) = uid else { return Ok(None) };
        if let Some(&known) = self.ids.get(&uid) {
            return Ok(known);
        }
        self.tx.first(sql, [uid], |row| row.get(0)).inspect(|&id| _ = self.ids.insert(uid, id))
    }

    /// Lines up the keys that `sql` finds among the stored ops.
    fn wake(&mut self, sql: &str, parent: Uid) -> Result<()> {
        if self.stored == 0 {
            return Ok(());
        }
        let found = self.tx.all(sql, [parent.0, self.stored], |row| {
            Ok((Entity::of(row, 0)?, Hlc(row.get(1)?), row.get(2)?))
        })?;
        self.waiting.extend(found.into_iter().filter(|(entity, ..)| entity.is_of_the_plan()));
        Ok(())
    }
}
