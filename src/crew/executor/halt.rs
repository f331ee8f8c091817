//! Halting the executor: a pause, or a decision that only a person can make.

use std::time::Duration;

use super::check_no_worker;
use crate::crew::lifecycle::shift;
use crate::crew::{Crew, Ref, tasks};
use crate::history::{Fields, Subject, Verb};
use crate::model::job::{EXECUTOR, Job};
use crate::model::{Result, Substate, Task, Workstream, name, text};

const ABORT: Duration = Duration::from_secs(30);

impl Crew {
    /// Pauses or resumes, and says whether that is a change.
    pub fn pause(&mut self, ws: &Workstream, is_paused: bool, why: Option<&str>) -> Result<bool> {
        why.map(text::check_title).transpose().map_err(|error| error.within("--why"))?;
        if !is_paused {
            check_no_worker(self.db(), &self.caller, "resume a workstream")?;
        }
        let mut action = self.act(if is_paused { "workstream.pause" } else { "workstream.resume" })?;
        let (old, new) = (action.pause(ws)?, why.filter(|_| is_paused));
        if old.as_deref() == new {
            return Ok(false);
        }
        action.set_pause(ws, new)?;
        // An agent whose turn was aborted is told to go on.
        for job in action.jobs_in_hand(ws.uid)?.into_iter().filter(|_| !is_paused) {
            action.save_job(&Job { was_reminded: false, ..job })?;
        }
        let words = [Some(if is_paused { "paused" } else { "resumed" }), why].into_iter().flatten();
        action.line(&Subject::workstream(ws), EXECUTOR, &words.collect::<Vec<_>>().join(": "))?;
        action.commit().map(|()| true)
    }

    /// Ends the turn of each of the workstream's agents but the caller. Returns how that went for each that may have had one.
    pub fn abort_all(&mut self, ws: &Workstream) -> Result<Vec<(String, Result<bool>)>> {
        let mut agents = self.db().agents_in(ws)?;
        agents.retain(|agent| self.caller.agent.as_ref().is_none_or(|caller| caller.id != agent.id));
        let running = agents.iter().filter(|agent| agent.run.is_in_a_turn() || agent.run.reported.is_none());
        let abort = |name: &str| {
            (name.to_owned(), self.abort(&Ref { workstream: ws.name.clone(), name: name.into() }, ABORT))
        };
        Ok(running.map(|agent| agent.name()).map(abort).collect())
    }

    /// Adds a parked task that only a close resolves.
    pub fn need_human(
        &mut self,
        workstream: &str,
        question: &str,
        blocks: &[String],
        stops: bool,
    ) -> Result<Task> {
        text::check_body("question", question)?;
        let title = text::excerpt(question.trim().lines().next().unwrap_or_default().trim(), 200);
        let mut action = self.act("human.needed")?;
        let ws = action.workstream(workstream)?;
        let blocked = blocks.iter().map(|name| action.task(&ws, name)).collect::<Result<Vec<_>>>()?;
        let id = tasks::unused(&action, &ws, &name::slug(&format!("decide {title}"))?.id)?;
        let subject =
            action.add_task(&ws, &id, Fields { title: Some(title.to_string()), ..Fields::default() })?;
        if title != question.trim() {
            action.note(&subject, question)?;
        }
        for blocked in &blocked {
            let blocked = Subject::task(&ws, blocked);
            action.edge(Verb::Add, &subject, &blocked, None)?;
        }
        action.add_decision(subject.uid(), stops)?;
        let task = action.task(&ws, &id)?;
        let task =
            shift(&mut action, &ws, task, Substate::Parked, None, Some("for a person to decide"))?.task;
        action.commit().map(|()| task)
    }
}
