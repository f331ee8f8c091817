//! The workstreams that were torn down, from the history.

use std::collections::HashSet;

use super::Plan;
use crate::history::log;
use crate::history::replay::Reel;
use crate::model::graph::Toward;
use crate::model::{Result, Time, Uid};
use crate::store::{Counts, Db};

pub struct TornDown {
    pub name: String,
    pub group: Uid,
    pub at: Time,
    /// What it then held.
    pub counts: Counts,
    pub is_restored: bool,
    /// Another workstream has its name now.
    pub is_recreated: bool,
}

/// Newest first.
pub fn all(db: &Db) -> Result<Vec<TornDown>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for log::Entry { seq, op } in log::teardowns(db)? {
        let (tasks, edges) = Reel::new(op.key).plan_at(db, seq - 1)?;
        let plan = Plan::of(tasks, &edges);
        let edges = (0..plan.tasks.len()).map(|task| plan.graph.next(task, Toward::Blockers).len()).sum();
        let notes = plan.tasks.iter().map(|task| log::notes_before(db, task.uid, seq)).sum::<Result<_>>()?;
        let (name, is_latest) = (log::name_of(db, op.key)?.unwrap_or(op.label), seen.insert(op.key));
        all.push(TornDown {
            counts: Counts { tasks: plan.tasks.len(), edges, notes, ..Counts::default() },
            is_restored: !is_latest || db.workstream_by_uid(op.key)?.is_some(),
            is_recreated: db.find_workstream(&name)?.is_some_and(|ws| ws.uid != op.key),
            name,
            group: op.group,
            at: op.at,
        });
    }
    Ok(all)
}
