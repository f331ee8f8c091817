//! Watching a task: its moves are read from the ops, and its owner may be in any workstream.

use super::{Cursor, Event, Happening, Noun, Sight, Target, Terms, Watch};
use crate::crew::{Crew, Ref};
use crate::history::log;
use crate::model::{Error, Holder, Result, Status, Time};
use crate::store::{Db, Move};

/// The intent of the log line which says that a wait has reported a death.
pub(super) const LOSS: &str = "wait.loss";

pub(super) fn loss_words(task: &str) -> String {
    format!("lost {task}")
}

impl Crew {
    /// The tasks that the caller claimed for other agents, and that are still in progress.
    pub fn handed_out(&self, workstream: Option<&str>) -> Result<Vec<Target>> {
        let (own, mut targets) = (self.caller.agent.as_ref().map(|agent| agent.run.token), Vec::new());
        for (ws, task) in self.db().active_tasks()? {
            let run = task.state.holder.as_ref().and_then(|holder| holder.run);
            if run.is_none() || run == own || workstream.is_some_and(|only| only != ws) {
                continue;
            }
            let claim = self.db().moves(task.uid)?.into_iter().find(|to| to.state.claim == task.state.claim);
            if claim.is_some_and(|claim| claim.actor == self.caller.actor) {
                targets.push(Target::new(Noun::Task, Ref { workstream: ws, name: task.name }));
            }
        }
        Ok(targets)
    }
}

pub(super) fn begin(db: &Db, target: Target) -> Result<Watch> {
    if let (Some(uid), Some(cursor)) = (target.pin, target.cursor)
        && log::was_used(db, uid)?
    {
        return Ok(Watch::new(target, uid, cursor));
    }
    let ws = db.workstream(&target.at.workstream)?;
    let task = db.task(&ws, &target.at.name)?;
    if target.pin.is_some_and(|pin| pin != task.uid) {
        let message = format!("{} is not the task that this ref was made for", target.qualified());
        return Err(Error::conflict("StalePinError", message));
    }
    // A dashboard reaps at once, so a death that no wait has reported counts even if it came first.
    let position = match db.moves(task.uid)?.pop() {
        Some(last)
            if last.is_reap && !db.is_logged_after(last.seq, ws.uid, LOSS, &loss_words(&task.name))? =>
        {
            last.seq - 1
        }
        _ => log::head(db)?,
    };
    Ok(Watch::new(target, task.uid, Cursor { position, stall: None }))
}

pub(super) fn look(db: &Db, watch: &Watch, terms: &Terms, now: Time) -> Result<Sight> {
    let Some(task) = db.task_by_uid(watch.uid)? else {
        return Ok(Sight { event: Some(Event::new(Happening::Gone, now, watch.cursor)), ..Sight::default() });
    };
    let moves = db.moves(task.uid)?;
    let holder = task.state.holder.as_ref().filter(|_| task.status() == Status::InProgress);
    let mut sight = match holder.and_then(|holder| holder.run) {
        Some(run) => Sight::of_run(db, run, now)?,
        None => Sight::default(),
    };
    sight.time_stall(db, task.state.claimed_at, terms, now)?;
    let is_there = task.status() == terms.status;
    let reached = is_there.then(|| {
        let at = task.state.closed_at.or(moves.last().map(|last| last.at)).unwrap_or(now);
        Event::new(Happening::Reached, at, watch.cursor)
    });
    sight.event = if is_there && !terms.is_resumable {
        reached
    } else {
        next_move(db, &moves, watch.cursor, terms)?.or(reached)
    };
    sight.is_owed = !is_there && !moves.last().is_some_and(|last| last.is_reap);
    Ok(Sight { task: Some(task), ..sight })
}

fn next_move(db: &Db, moves: &[Move], cursor: Cursor, terms: &Terms) -> Result<Option<Event>> {
    let mut holder: Option<&Holder> = None;
    for to in moves {
        let event = |what| Event::new(what, to.at, Cursor { position: to.seq, ..cursor });
        let is_new = to.seq > cursor.position;
        if is_new && to.is_reap && terms.status == Status::Closed {
            let run = holder.and_then(|holder| holder.run).map(|run| db.run_by_token(run)).transpose()?;
            return Ok(Some(Event {
                agent: holder.map(|holder| holder.name.clone()),
                text: run.flatten().and_then(|run| run.ending).map(|ending| ending.how),
                ..event(Happening::Dead)
            }));
        }
        if is_new && terms.is_resumable && to.state.status() == terms.status {
            return Ok(Some(event(Happening::Reached)));
        }
        holder = to.state.holder.as_ref();
    }
    Ok(None)
}
