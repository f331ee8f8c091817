//! Changing what blocks what, without ever closing a cycle.

use std::collections::HashSet;

use super::{Crew, Ref};
use crate::board::Plan;
use crate::history::{Action, Subject, Verb};
use crate::model::graph::Toward;
use crate::model::name::split_ref;
use crate::model::{Error, Result, Task, Uid, Workstream, suggest, text};
use crate::store::Db;

#[derive(Default)]
pub struct Rewired {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// All of the task's blockers afterwards.
    pub blockers: Vec<String>,
}

impl Crew {
    pub fn block(&mut self, task: &Ref, by: &[String]) -> Result<Rewired> {
        self.rewire("task.block", task, by, |named, present| named || present)
    }

    pub fn unblock(&mut self, task: &Ref, by: &[String]) -> Result<Rewired> {
        self.rewire("task.unblock", task, by, |named, present| present && !named)
    }

    pub fn reparent(&mut self, task: &Ref, blockers: &[String]) -> Result<Rewired> {
        self.rewire("task.reparent", task, blockers, |named, _| named)
    }

    /// `wanted` says whether an edge should exist, given whether it was named and is present.
    fn rewire(
        &mut self,
        intent: &'static str,
        task: &Ref,
        names: &[String],
        wanted: fn(bool, bool) -> bool,
    ) -> Result<Rewired> {
        let (mut action, ws, task) = self.act_on(intent, task)?;
        let named = blockers_named(&action, &ws, &task.name, names)?;
        let present = action.neighbours(task.id, Toward::Blockers)?;
        let ids = |tasks: &[Task]| tasks.iter().map(|task| task.id).collect::<HashSet<_>>();
        let (is_named, is_present) = (ids(&named), ids(&present));
        let add: Vec<_> =
            named.iter().filter(|new| !is_present.contains(&new.id) && wanted(true, false)).collect();
        let remove: Vec<_> = present.iter().filter(|old| !wanted(is_named.contains(&old.id), true)).collect();
        check_acyclic(&action, &ws, &task, &add)?;
        let added = set_edges(&mut action, Verb::Add, &ws, &task, &add)?;
        let removed = set_edges(&mut action, Verb::Del, &ws, &task, &remove)?;
        let blockers =
            action.neighbours(task.id, Toward::Blockers)?.into_iter().map(|task| task.name).collect();
        action.commit()?;
        Ok(Rewired { added, removed, blockers })
    }
}

/// The tasks behind the names given as blockers of `task`, each once.
pub(super) fn blockers_named(db: &Db, ws: &Workstream, task: &str, names: &[String]) -> Result<Vec<Task>> {
    let (mut seen, mut blockers) = (HashSet::new(), Vec::new());
    for (home, name) in names.iter().map(|name| split_ref(name)) {
        let elsewhere = |home: &str| {
            let message =
                format!("{name} is in workstream {home}; a task of {} can only wait for its own", ws.name);
            Error::conflict("CrossWorkstreamEdgeError", message)
        };
        if let Some(home) = home.filter(|&home| home != ws.name) {
            return Err(elsewhere(home));
        }
        if name == task {
            return Err(Error::conflict("CycleError", format!("{task} cannot block itself")));
        }
        if home.is_none()
            && db.find_task(ws, name)?.is_none()
            && let Some(home) = db.homes_of_task(name)?.first()
        {
            return Err(elsewhere(home));
        }
        if seen.insert(name) {
            blockers.push(db.task(ws, name)?);
        }
    }
    Ok(blockers)
}

/// `cycle` lists tasks that each block the next.
pub(super) fn cycle_error(cycle: &[&str]) -> Error {
    Error::conflict(
        "CycleError",
        format!("these tasks would wait for one another: {}", text::some_of(cycle, 12)),
    )
}

/// Refuses if the workstream has a cycle.
pub(super) fn check_whole_plan(db: &Db, workstream: Uid) -> Result<()> {
    let plan =
        db.workstream_by_uid(workstream)?.map(|ws| Plan::load(db, &ws)).transpose()?.unwrap_or_default();
    let names = |cycle: Vec<usize>| cycle.into_iter().map(|task| &*plan.tasks[task].name).collect::<Vec<_>>();
    plan.graph.cycle(|_| true).map_or(Ok(()), |cycle| Err(cycle_error(&names(cycle))))
}

fn check_acyclic(db: &Db, ws: &Workstream, task: &Task, new_blockers: &[&Task]) -> Result<()> {
    let ids: Vec<_> = new_blockers.iter().map(|blocker| blocker.id).collect();
    if ids.is_empty() || !db.any_waits_for(&ids, task.id)? {
        return Ok(());
    }
    let downstream: HashSet<_> = db.downstream(task.id)?.into_iter().collect();
    new_blockers.iter().find(|blocker| downstream.contains(&blocker.id)).map_or(Ok(()), |blocker| {
        let message =
            format!("{} already waits for {}, so blocking it would close a cycle", blocker.name, task.name);
        Err(Error::conflict("CycleError", message).suggest(suggest::tree(&ws.name, &blocker.name)))
    })
}

fn set_edges(
    action: &mut Action,
    verb: Verb,
    ws: &Workstream,
    task: &Task,
    blockers: &[&Task],
) -> Result<Vec<String>> {
    let set = |blocker: &&Task| {
        action
            .edge(verb, &Subject::task(ws, blocker), &Subject::task(ws, task), None)
            .map(|()| blocker.name.clone())
    };
    blockers.iter().map(set).collect()
}
