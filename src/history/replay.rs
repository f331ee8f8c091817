//! A workstream's plan as it stood after any step of its history, folded by the same rules as the
//! present. Moving between steps folds again only the rows that the ops between them name.

use std::collections::{BTreeMap, HashMap};

use super::fold::folded_at;
use super::{Entity, Hlc};
use crate::model::name::Named;
use crate::model::{Result, Task, TaskId, Time, Uid};
use crate::store::Db;

pub struct Reel {
    pub workstream: Uid,
    /// In the order in which this database learnt them.
    pub steps: Vec<Step>,
    /// The `seq` up to which the rest has been folded.
    reached: i64,
    exists: bool,
    tasks: BTreeMap<TaskId, Task>,
    /// A task's row id, or a negative number for one that has none now.
    ids: HashMap<Uid, TaskId>,
    edges: BTreeMap<Uid, Edge>,
}

/// The blocker and the blocked. Either may have been deleted.
type Edge = (TaskId, TaskId);

/// One action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Of its last op.
    pub seq: i64,
    /// Never before that of the step before.
    pub at: Time,
    group: Uid,
}

impl Reel {
    pub fn new(workstream: Uid) -> Self {
        let (tasks, ids, edges) = Default::default();
        Self { workstream, steps: Vec::new(), reached: 0, exists: false, tasks, ids, edges }
    }

    /// Takes in the steps since it was last called.
    pub fn extend(&mut self, db: &Db) -> Result<()> {
        let sql = "SELECT seq, hlc, group_id FROM ops WHERE workstream = ? AND seq > ? ORDER BY seq";
        let after = self.steps.last().map_or(0, |step| step.seq);
        db.all(sql, [self.workstream.0, after], |row| {
            let (seq, hlc, group) = row.try_into()?;
            let at = Hlc(hlc).time().max(self.steps.last().map(|step| step.at).unwrap_or_default());
            self.steps.pop_if(|step| step.group == group);
            self.steps.push(Step { seq, at, group });
            Ok(())
        })
        .map(drop)
    }

    /// The tasks in the order of their ids, and the edges, once the op `seq` was in.
    pub fn plan_at(&mut self, db: &Db, seq: i64) -> Result<(Vec<Task>, Vec<Edge>)> {
        let sql = "SELECT key, entity, task FROM ops WHERE workstream = ? AND seq > ? AND seq <= ?";
        let (mut keys, mut touched) = (BTreeMap::new(), Vec::new());
        db.all(sql, [self.workstream.0, seq.min(self.reached), seq.max(self.reached)], |row| {
            let (key, entity) = (row.get::<_, Uid>(0)?, Entity::of(row, 1)?);
            keys.extend((entity <= Entity::Edge).then_some((key, entity)));
            touched.extend(row.get::<_, Option<Uid>>(2)?);
            Ok(())
        })?;
        keys.into_iter().try_for_each(|(key, entity)| self.fold(db, entity, key, seq))?;
        touched.sort_unstable();
        touched.dedup();
        let newest = "SELECT created_at FROM ops WHERE task = ? AND +seq <= ? ORDER BY hlc DESC, writer DESC";
        for uid in touched {
            if let Some(task) = self.ids.get(&uid).and_then(|id| self.tasks.get_mut(id)) {
                task.updated_at = db.one(newest, [uid.0, seq], |row| row.get(0))?;
            }
        }
        self.reached = seq;
        let mut tasks: Vec<_> = self.tasks.values().filter(|_| self.exists).cloned().collect();
        settle_names(&mut tasks);
        Ok((tasks, self.edges.values().copied().collect()))
    }

    fn fold(&mut self, db: &Db, entity: Entity, key: Uid, seq: i64) -> Result<()> {
        let row = folded_at(db, key, seq)?.filter(|row| row.alive);
        if entity == Entity::Workstream {
            self.exists = row.is_some();
        } else if entity == Entity::Task {
            let id = self.id(db, key)?;
            self.tasks.remove(&id);
            self.tasks.extend(row.and_then(|row| row.into_task(key)).map(|task| (id, Task { id, ..task })));
        } else if let Some((from, to)) = row.and_then(|row| row.blocker.zip(row.task)) {
            let ends = (self.id(db, from)?, self.id(db, to)?);
            self.edges.insert(key, ends);
        } else {
            self.edges.remove(&key);
        }
        Ok(())
    }

    fn id(&mut self, db: &Db, task: Uid) -> Result<TaskId> {
        if let Some(&known) = self.ids.get(&task) {
            return Ok(known);
        }
        let id = db.first("SELECT id FROM tasks WHERE uid = ?", [task], |row| row.get(0))?;
        let id = id.unwrap_or(TaskId(-1 - self.ids.len() as i64));
        self.ids.insert(task, id);
        Ok(id)
    }
}

/// What `names` does to the tables.
fn settle_names(tasks: &mut [Task]) {
    let mut order: Vec<_> = (0..tasks.len()).collect();
    order.sort_unstable_by_key(|&at| (&tasks[at].name, tasks[at].created_at, tasks[at].uid));
    let younger =
        order.windows(2).filter(|pair| tasks[pair[0]].name == tasks[pair[1]].name).map(|pair| pair[1]);
    for at in younger.collect::<Vec<_>>() {
        tasks[at].name = Named::Task.displaced(&tasks[at].name, tasks[at].uid);
    }
}
