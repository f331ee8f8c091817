//! Undoing one action. The undo is an action too, and undoing that is the redo.

use std::collections::BTreeSet;

use super::Crew;
use super::edges::check_whole_plan;
use crate::history::undo::{self, Inverse};
use crate::history::{Action, Entity, Op, Verb, log};
use crate::model::{Error, Kind, Result, Status, Uid, suggest, text};
use crate::store::Db;
use crate::sys;

pub struct Undone {
    /// The first op of the action.
    pub action: Op,
    pub inverse: Inverse,
    pub warnings: Vec<String>,
    /// The undo's own id. `None` if it was only tried, or had nothing to change.
    pub group: Option<Uid>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Undoing {
    Trying,
    Safely,
    /// Even over newer work.
    ByForce,
}

impl Crew {
    /// `id` is any start of the action's id that no other has.
    pub fn undo(&mut self, id: &str, how: Undoing) -> Result<Undone> {
        let mut action = self.act(log::UNDO)?;
        action.expect_many_writes()?;
        let ops = log::of_group(&action, named(&action, id)?)?;
        let (mut inverse, first) = (undo::inverse(&action, &ops)?, ops[0].clone());
        let mut names = Vec::new();
        for op in &inverse.ops {
            check_possible(&action, op, &inverse)?;
            names.extend(rival(&action, op, &inverse)?);
        }
        inverse.conflicts.extend(names);
        if how == Undoing::Safely && !inverse.conflicts.is_empty() {
            let message = format!(
                "newer work has superseded this action, and undoing it would discard that: {}",
                text::some_of(&inverse.conflicts, 10)
            );
            return Err(Error::conflict("UndoSupersededError", message)
                .suggest(suggest::undo_by_force(&first.group.to_string())));
        }
        action.carry_out(&inverse)?;
        // A workstream that comes back is as it was, even if a merge had left a cycle in it.
        let restored = inverse
            .ops
            .iter()
            .filter(|op| op.verb == Verb::Add && matches!(op.entity, Entity::Task | Entity::Edge));
        restored
            .map(|op| op.workstream)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .try_for_each(|ws| check_whole_plan(&action, ws))?;
        let warnings = orphaned_claims(&action, &inverse)?;
        let group = (how != Undoing::Trying && !inverse.ops.is_empty()).then(|| action.group());
        if group.is_some() {
            action.commit()?;
        }
        Ok(Undone { action: first, inverse, warnings, group })
    }
}

fn named(db: &Db, id: &str) -> Result<Uid> {
    match undo::actions_starting(db, id)?[..] {
        [only] => Ok(only),
        [] => Err(Error::not_found(
            "UndoGroupNotFoundError",
            format!("no change to the plan has the id {:?}", text::excerpt(id, 40)),
        )),
        _ => Err(Error::new(
            Kind::Usage,
            "AmbiguousGroupError",
            format!("several actions' ids start with {id}; give more of it"),
        )),
    }
    .map_err(|error| error.suggest(suggest::undoable()))
}

fn check_possible(db: &Db, op: &Op, inverse: &Inverse) -> Result<()> {
    let comes_back = || inverse.ops.iter().any(|it| (it.key, it.verb) == (op.workstream, Verb::Add));
    match db.workstream_by_uid(op.workstream)? {
        Some(ws) if (op.key, op.verb) == (ws.uid, Verb::Del) && db.is_in_use(&ws)? => {
            let message =
                format!("workstream {} has live agents or workspaces; tear it down instead", ws.name);
            Err(Error::conflict("WorkstreamInUseError", message).suggest(suggest::try_teardown(&ws.name)))
        }
        None if !comes_back() => {
            let message = format!("{} is in a workstream that was torn down; undo that first", op.label);
            Err(Error::conflict("UndoSupersededError", message).suggest(suggest::torn_down()))
        }
        _ => Ok(()),
    }
}

/// A row that has taken the name to which this op would bring another back.
fn rival(db: &Db, op: &Op, inverse: &Inverse) -> Result<Option<String>> {
    let name = match op.verb {
        Verb::Add if op.entity <= Entity::Task => log::name_of(db, op.key)?,
        _ => op.fields.name.clone(),
    };
    let Some(name) = name else { return Ok(None) };
    let holder = match db.workstream_by_uid(op.workstream)? {
        _ if op.entity == Entity::Workstream => db.find_workstream(&name)?.map(|ws| ws.uid),
        Some(ws) => db.find_task(&ws, &name)?.map(|task| task.uid),
        None => None,
    };
    let gives_way = |key| {
        inverse.ops.iter().any(|it| it.key == key && (it.verb == Verb::Del || it.fields.name.is_some()))
    };
    let rival = holder.filter(|&holder| holder != op.key && !gives_way(holder));
    Ok(rival
        .map(|_| format!("{name}: another {} has that name now (the newer would get a suffix)", op.entity)))
}

fn orphaned_claims(action: &Action, inverse: &Inverse) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for op in inverse.ops.iter().filter(|op| op.entity == Entity::Task) {
        if let Some(task) = action
            .task_by_uid(op.key)?
            .filter(|task| task.status() == Status::InProgress && task.owner.is_none())
            && let Some(holder) =
                task.state.holder.filter(|holder| holder.run.is_some() && holder.machine == sys::hostname())
        {
            warnings.push(format!(
                "{} is back with {}, which has ended; release it, or authorise it for the executor",
                op.label, holder.name
            ));
        }
    }
    Ok(warnings)
}
