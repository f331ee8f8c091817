//! Moving a task between states: release, close, open, park and unpark.

use super::executor::{check_no_worker, phase_of_closer};
use super::{Crew, Ref};
use crate::history::{Action, Fields, Subject};
use crate::model::graph::Toward;
use crate::model::{Error, Holder, Result, Status, Substate, Task, Workstream, suggest, text};
use crate::store::Db;
use crate::sys;

pub struct Moved {
    pub before: Task,
    pub task: Task,
    pub open_blockers: Vec<String>,
    /// The tasks that became ready.
    pub unblocked: Vec<String>,
    pub warnings: Vec<String>,
    /// The phase of its workflow that ended, in place of the task.
    pub ended_phase: Option<String>,
}

#[derive(Default)]
pub struct Closing {
    pub substate: Option<Substate>,
    pub why: Option<String>,
    pub evidence: Option<String>,
    /// Do nothing while a blocker is open.
    pub if_ready: bool,
    /// Close it even if its workflow has not ended.
    pub force: bool,
}

impl Crew {
    pub fn release(&mut self, task: &Ref, reopen: bool, evidence: Option<&str>) -> Result<Moved> {
        let (mut action, ws, task) = self.act_on("task.release", task)?;
        let substate = match task.status() {
            Status::InProgress => Substate::Todo,
            Status::Closed if reopen => Substate::Todo,
            _ => task.state.substate,
        };
        let moved = shift(&mut action, &ws, task, substate, None, evidence)?;
        action.commit().map(|()| moved)
    }

    pub fn close(&mut self, task: &Ref, closing: Closing) -> Result<Moved> {
        if let Some(substate) =
            closing.substate.filter(|&substate| substate != Substate::Done && closing.why.is_none())
        {
            return Err(Error::usage(format!("closing a task as {substate} needs --why")));
        }
        let (caller, at) = (self.caller.clone(), task);
        let (mut action, ws, task) = self.act_on("task.close", at)?;
        if let Some(job) = phase_of_closer(&action, &caller, at, &task, closing.force)? {
            drop(action);
            self.end_phase(&job, &closing)?;
            return Ok(Moved { ended_phase: Some(job.phase), ..Moved::new(task.clone(), task, Vec::new()) });
        }
        if task.is_parked() && action.is_a_decision(&task)? {
            check_no_worker(&action, &caller, "make a decision")?;
            if closing.evidence.is_none() && closing.why.is_none() {
                return Err(Error::usage(format!("{} is a decision; give it with --evidence", task.name)));
            }
        }
        let Closing { substate, why, evidence, if_ready, .. } = closing;
        let (subject, was_closed) = (Subject::task(&ws, &task), task.is_closed());
        let substate = match substate {
            _ if if_ready && !open_blockers(&action, &task)?.is_empty() => task.state.substate,
            Some(substate) => substate,
            None if was_closed => task.state.substate,
            None => Substate::Done,
        };
        let holder = task.state.holder.clone();
        let mut moved =
            shift(&mut action, &ws, task, substate, holder, evidence.as_deref().or(why.as_deref()))?;
        if moved.task.is_closed() {
            let why = why.map(|why| format!("{}: {why}", substate.to_string().to_uppercase()));
            for note in [why, evidence.map(|evidence| format!("CLOSE: {evidence}"))].into_iter().flatten() {
                // A close that is repeated adds nothing, but new words are never dropped.
                if moved.changed() || !action.notes(moved.task.id)?.iter().any(|old| old.content == note) {
                    action.note(&subject, note)?;
                }
            }
        }
        if moved.task.is_closed() && !was_closed {
            moved.unblocked = action.ready_dependents(moved.task.id)?;
            moved.warn_if_blocked();
        }
        action.commit().map(|()| moved)
    }

    /// A live owner keeps the task.
    pub fn reopen(&mut self, task: &Ref, evidence: Option<&str>) -> Result<Moved> {
        let (mut action, ws, task) = self.act_on("task.open", task)?;
        let substate = if task.status() == Status::Open { task.state.substate } else { Substate::Todo };
        let holder = task.state.holder.clone().filter(|_| task.owner.is_some());
        let moved = shift(&mut action, &ws, task, substate, holder, evidence)?;
        action.commit().map(|()| moved)
    }

    pub fn park(&mut self, task: &Ref, why: Option<&str>) -> Result<Moved> {
        let (mut action, ws, task) = self.act_on("task.park", task)?;
        let first = match task.status() {
            Status::Open => None,
            Status::InProgress => Some(suggest::release(&ws.name, &task.name)),
            Status::Closed => Some(suggest::open(&ws.name, &task.name)),
        };
        if let Some(first) = first {
            let message = format!("{} is {}; only an OPEN task can be parked", task.name, task.status());
            return Err(Error::conflict("TaskParkStateError", message).suggest(first));
        }
        let (subject, holder) = (Subject::task(&ws, &task), task.state.holder.clone());
        let moved = shift(&mut action, &ws, task, Substate::Parked, holder, why)?;
        why.map(|why| action.note(&subject, format!("PARKED: {why}"))).transpose()?;
        action.commit().map(|()| moved)
    }

    pub fn unpark(&mut self, task: &Ref) -> Result<Moved> {
        let (mut action, ws, task) = self.act_on("task.unpark", task)?;
        check_no_decision(&action, &ws, &task)?;
        let substate = if task.is_parked() { Substate::Todo } else { task.state.substate };
        let holder = task.state.holder.clone();
        let moved = shift(&mut action, &ws, task, substate, holder, None)?;
        action.commit().map(|()| moved)
    }
}

impl Moved {
    fn new(before: Task, task: Task, open_blockers: Vec<String>) -> Self {
        Self { before, task, open_blockers, unblocked: Vec::new(), warnings: Vec::new(), ended_phase: None }
    }

    pub fn changed(&self) -> bool {
        self.before.state != self.task.state
    }

    pub(super) fn warn_if_blocked(&mut self) {
        if !self.open_blockers.is_empty() {
            let blockers = text::some_of(&self.open_blockers, 8);
            self.warnings.push(format!("{} still has open blockers: {blockers}", self.task.name));
        }
    }
}

/// Records the move, unless the task is already there.
pub(super) fn shift(
    action: &mut Action,
    ws: &Workstream,
    before: Task,
    substate: Substate,
    holder: Option<Holder>,
    remark: Option<&str>,
) -> Result<Moved> {
    remark.map(|remark| text::check_body("evidence or reason", remark)).transpose()?;
    let state = before.state.moved(substate, holder, action.at, sys::random_uid());
    let mut task = before.clone();
    if state != before.state {
        // Giving a task back must not undo a later claim that another machine has made.
        let ends = before.state.claim.filter(|_| substate == Substate::Todo);
        let remark = remark.map(|remark| text::excerpt(remark, 2000).into_owned());
        action.put(
            &Subject::task(ws, &before),
            Fields { state: Some(state), ends, remark, ..Fields::default() },
        )?;
        task = action.task(ws, &before.name)?;
        if before.owner.is_some() {
            action.end_stint(task.uid, action.at)?;
        }
    }
    let open_blockers = open_blockers(action, &task)?;
    Ok(Moved::new(before, task, open_blockers))
}

pub(super) fn check_no_decision(db: &Db, ws: &Workstream, task: &Task) -> Result<()> {
    if task.is_parked() && db.is_a_decision(task)? {
        let message = format!("{} is for a person to decide, and only closing it resolves it", task.name);
        return Err(Error::conflict("HumanTaskError", message).suggest(suggest::decide(&ws.name, &task.name)));
    }
    Ok(())
}

pub(super) fn open_blockers(db: &Db, task: &Task) -> Result<Vec<String>> {
    let blockers = db.neighbours(task.id, Toward::Blockers)?.into_iter();
    Ok(blockers.filter(|blocker| !blocker.is_closed()).map(|blocker| blocker.name).collect())
}
