//! The merge rules: from the ops of one key to that row's value.

use super::{Entity, Fields, Op, Verb, log};
use crate::model::{Result, Task, TaskId, Time, Uid};
use crate::store::Db;

#[derive(Debug, PartialEq)]
pub struct Folded {
    /// Whether the row exists, as far as its own ops say. It also needs its parents to exist.
    pub alive: bool,
    pub fields: Fields,
    pub workstream: Uid,
    pub task: Option<Uid>,
    pub blocker: Option<Uid>,
    pub label: String,
}

/// `None` when the key has no ops.
pub fn folded(db: &Db, key: Uid) -> Result<Option<Folded>> {
    folded_at(db, key, i64::MAX)
}

/// The same once the op `seq` was in.
pub fn folded_at(db: &Db, key: Uid, seq: i64) -> Result<Option<Folded>> {
    Ok(fold(log::of_key_until(db, key, seq)?.iter().collect()))
}

/// The newest add or delete says whether the row exists, and the newest write of a field wins.
/// Any put beats any add, so creating on one machine what another has already created and worked
/// on, as when both import one plan, undoes none of that work. Nor does an import bring back what
/// was deleted on purpose.
pub(super) fn fold(mut ops: Vec<&Op>) -> Option<Folded> {
    ops.sort_by_key(|op| op.rank());
    let Op { workstream, task, blocker, label, .. } = ops.last()?;
    let mut row = Folded {
        alive: false,
        fields: Fields::default(),
        workstream: *workstream,
        task: *task,
        blocker: *blocker,
        label: label.clone(),
    };
    let mut is_unwanted = false;
    for Op { verb, entity, intent, fields: new, .. } in ops {
        match (verb, intent.as_deref()) {
            (Verb::Put, _) => {}
            (Verb::Add, Some(log::IMPORT)) if is_unwanted && *entity != Entity::Workstream => {}
            (Verb::Add, _) => (row.alive, is_unwanted) = (true, false),
            (Verb::Del, intent) => (row.alive, is_unwanted) = (false, intent != Some(log::UNDO)),
        }
        row.fields = row.fields.then(new.clone());
    }
    Some(row)
}

impl Folded {
    /// `None` unless the task exists. Its id, owner and time of update are not its own ops' to say.
    pub fn into_task(self, uid: Uid) -> Option<Task> {
        let Fields { name, title, impact, effort_days, state, created_at, .. } = self.fields.or_defaults();
        Some(Task {
            id: TaskId(0),
            uid,
            name: name.filter(|_| self.alive)?,
            title: title?,
            state: state?,
            impact: impact?,
            effort_days: effort_days?,
            owner: None,
            created_at: created_at.unwrap_or_default(),
            updated_at: Time::default(),
        })
    }
}
