//! What `task close` means for a task whose workflow is under way.

use super::jobs::Change;
use crate::crew::{Caller, Closing, Crew, Ref};
use crate::model::job::{Job, Stage};
use crate::model::{Error, Result, Substate, Task, suggest, text};
use crate::store::Db;

/// The job, if the caller is the agent of its phase and so ends only that. Otherwise the task closes, or the close is refused.
pub fn phase_of_closer(db: &Db, caller: &Caller, at: &Ref, task: &Task, force: bool) -> Result<Option<Job>> {
    let Some(job) = db.job(task.uid)?.filter(|job| job.is_under_way() && !task.is_closed()) else {
        return Ok(None);
    };
    let agent = caller.agent.as_ref().map(|agent| agent.run.token);
    let is_a_worker = agent.is_some() && db.jobs_in_hand()?.iter().any(|job| job.run == agent);
    // What is left of an agent is no person either.
    let is_a_ghost = agent.is_none() && crate::sys::variable("MU_AGENT_RUN").is_some();
    let refuse = |words: String| Error::conflict("WorkflowUnfinishedError", words);
    match force {
        true if is_a_worker || is_a_ghost => {
            Err(refuse("--force is for a person, and not for an agent of the executor's".into()))
        }
        true => Ok(None),
        false if agent.is_some() && agent == job.run => Ok(Some(job)),
        false => Err(refuse(format!(
            "the executor has {} at {}, and closes it when its workflow ends",
            task.name,
            job.doing()
        ))
        .suggest(suggest::close_by_force(&at.workstream, &task.name))),
    }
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
