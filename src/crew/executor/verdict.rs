//! What `task close` means for a task whose workflow is under way.

use super::jobs::Change;
use crate::crew::{Caller, Closing, Crew, Ref};
use crate::model::job::{EXECUTOR, Job, Stage};
use crate::model::{Error, Result, Substate, Task, suggest, text};
use crate::store::Db;

/// The job, if the caller is the agent of its phase and so ends only that. Otherwise the task closes, or the close is refused.
pub fn phase_of_closer(db: &Db, caller: &Caller, at: &Ref, task: &Task, force: bool) -> Result<Option<Job>> {
    let Some(job) = db.job(task.uid)?.filter(|job| job.is_under_way() && !task.is_closed()) else {
        return Ok(None);
    };
    let is_its_agent = caller.agent.as_ref().is_some_and(|agent| Some(agent.run.token) == job.run);
    let refuse = |words: String| Error::conflict("WorkflowUnfinishedError", words);
    match is_its_agent {
        _ if force => check_no_worker(db, caller, "force a close").map(|()| None),
        true if job.is_stuck() || !job.holds(task) => Err(refuse(format!(
            "{} has been stopped, and only a person can have it go on; end your turn",
            task.name
        ))),
        true => Ok(Some(job)),
        false if job.is_stuck() => check_no_worker(db, caller, "close a task that is stuck").map(|()| None),
        false => Err(refuse(format!(
            "the executor has {} at {}, and closes it when its workflow ends",
            task.name,
            job.doing()
        ))
        .suggest(suggest::close_by_force(&at.workstream, &task.name))),
    }
}

/// An agent of the executor's must not get round its workflow, nor give itself leave.
pub fn check_no_worker(db: &Db, caller: &Caller, to: &str) -> Result<()> {
    // What is left of an agent that has ended still has the variable.
    let ghost = || crate::sys::variable("MU_AGENT_RUN")?.parse().ok().filter(|_| caller.actor != EXECUTOR);
    let Some(run) = caller.agent.as_ref().map(|agent| agent.run.token).or_else(ghost) else { return Ok(()) };
    for stint in db.stints(run)?.iter().filter(|stint| stint.phase.is_some()) {
        if db.job(stint.task)?.is_some_and(|job| job.is_on) {
            let words = format!("it is for a person to {to}, and not for an agent of the executor's");
            return Err(Error::conflict("NotForWorkersError", words));
        }
    }
    Ok(())
}

impl Crew {
    pub(in crate::crew) fn end_phase(&mut self, job: &Job, closing: &Closing) -> Result<()> {
        let words: Vec<_> =
            [&closing.why, &closing.evidence].into_iter().flatten().map(String::as_str).collect();
        words.iter().try_for_each(|words| text::check_body("evidence or reason", words))?;
        let substate = closing.substate.unwrap_or(Substate::Done);
        self.change(job, |change| match change.job.stage {
            // An agent may think again while it still has the floor.
            Stage::Working | Stage::Checking => record(change, substate, &words.join("\n\n")),
            _ => Err(Error::conflict("PhaseEndedError", "your phase has ended already")),
        })
    }
}

pub(super) fn record(change: &mut Change, substate: Substate, words: &str) -> Result<()> {
    let Job { phase, judges, agent, .. } = change.job.clone();
    let is_approved = substate == Substate::Done;
    let (head, verdict) = match (judges, is_approved) {
        (true, true) => ("VERDICT", "approved".into()),
        (true, false) => ("VERDICT", "rejected".into()),
        (false, _) => ("REPORT", substate.to_string()),
    };
    let note = format!("{head} {phase}: {verdict}\n{words}").trim_end().to_owned();
    let fields = crate::history::Fields {
        content: Some(note[..note.floor_char_boundary(text::BODY_BYTES)].into()),
        author: agent,
        ..Default::default()
    };
    if let Some(task) = &change.task {
        change.action.add_note(&crate::history::Subject::task(&change.ws, task), fields)?;
        change.action.end_stint(task.uid, change.action.at)?;
    }
    let job = &mut change.job;
    (job.stage, job.is_approved) = (Stage::Checking, is_approved);
    job.feedback =
        (!is_approved).then(|| format!("{phase} ended as {verdict}: {}", text::excerpt(words, 16_000)));
    job.go_on();
    change.log(&format!("{phase}: {verdict}"))
}
