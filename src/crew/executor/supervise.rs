//! What the executor makes of a job as it finds it, above all of one whose agent has stopped.

use super::jobs::{Change, take_back};
use super::{brief, verdict};
use crate::crew::{Crew, send};
use crate::model::agent::Cause;
use crate::model::close_block::CloseBlock;
use crate::model::job::{Hold, Job, Stage, is_usage_limit};
use crate::model::prompt::Mode;
use crate::model::{AgentState, Result, Run, Task, Time, Workstream};
use crate::sys::{self, Config};

impl Crew {
    /// Unless it `may_prompt`, it only keeps the record.
    pub(super) fn supervise(&mut self, ws: &Workstream, job: &Job, may_prompt: bool) -> Result<()> {
        // One state of the database, or a verdict that comes meanwhile could pass for a death.
        let (now, task, run) = self.db().snapshot(|db| {
            let run = job.run.map(|run| db.run_by_token(run)).transpose()?.flatten();
            Ok((db.job(job.task)?, db.task_by_uid(job.task)?, run))
        })?;
        let Some(task) = task.filter(|task| !task.is_closed()) else {
            return if job.stage == Stage::Leaving { Ok(()) } else { self.change(job, leave) };
        };
        match (job.stage, run) {
            _ if job.is_stuck() || now.as_ref() != Some(job) => Ok(()),
            (Stage::Checking | Stage::Landing, _) if !job.holds(&task) => {
                self.change(job, |change| change.stick(TAKEN))
            }
            (Stage::Working, Some(run)) => self.watch(ws, job, &task, &run, may_prompt),
            _ => Ok(()),
        }
    }

    fn watch(&mut self, ws: &Workstream, job: &Job, task: &Task, run: &Run, may_prompt: bool) -> Result<()> {
        let said =
            self.db().last_message(run.token)?.filter(|_| run.reported == Some(AgentState::NeedsInput));
        let is_its = job.holds(task) || self.db().has_lost(run.token, task.uid)?;
        if let Some(block) = said.filter(|_| is_its).and_then(|said| CloseBlock::find(&said, &task.name)) {
            let words =
                [Some(block.evidence), block.report].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
            return self.change(job, |change| {
                // If it has exited since, the reaper has reopened the task.
                take_back(&mut change.action, ws, job)?;
                verdict::record(change, block.substate, &words)
            });
        }
        let error = (run.reported == Some(AgentState::Error)).then(|| run.detail.clone().unwrap_or_default());
        let fail = |change: &mut Change, why: String| {
            // An agent that cannot be prompted is replaced.
            if run.ending.is_some() || run.adapter.is_none() {
                change.job.stage = Stage::Waiting;
            }
            match error.as_ref().filter(|error| is_usage_limit(error)) {
                Some(limit) => wait_out(change, limit),
                None => change.back_off(&why),
            }
        };
        match &run.ending {
            Some(ending) if ending.cause == Cause::Closed => {
                return self
                    .change(job, |change| change.stick(&format!("its agent was closed {}", ending.how)));
            }
            _ if !is_its => return self.change(job, |change| change.stick(TAKEN)),
            // The error that came before has been counted.
            Some(_) if job.until.is_some() => {
                return self.change(job, |change| {
                    change.job.stage = Stage::Waiting;
                    Ok(())
                });
            }
            Some(ending) => {
                return self.change(job, |change| {
                    fail(
                        change,
                        format!(
                            "its agent ended with no verdict ({}); see `mu agent read {}`",
                            ending.how, run.name
                        ),
                    )
                });
            }
            None => {}
        }
        if !run.reported.is_some_and(AgentState::is_at_rest) || self.db().queued_prompts(run.token)? > 0 {
            // Someone has got it going again.
            return if job.hold.is_none() { Ok(()) } else { self.change(job, go_on) };
        }
        match (job.hold, &error) {
            (Some(Hold::Backoff | Hold::Limit), _) if may_prompt && job.until <= Some(sys::now()) => self
                .prompt(ws, job, task, run, "Your last turn ended in an error. Go on from where you were."),
            (Some(Hold::Backoff | Hold::Limit), _) => Ok(()),
            (_, Some(error)) => {
                self.change(job, |change| fail(change, format!("its agent hit an error: {error}")))
            }
            (None, None) if run.adapter.is_none() && run.turns == 0 => Ok(()),
            (_, None) if may_prompt && run.adapter.is_some() && !job.was_reminded => self.prompt(
                ws,
                job,
                task,
                run,
                "Your turn ended with no verdict. Unless you wait for an answer, go on.",
            ),
            (Some(_), None) => Ok(()),
            (None, None) => self.change(job, |change| {
                change.job.hold(
                    Hold::Idle,
                    format!("waits for you: {} has stopped with no verdict", run.name),
                    None,
                );
                change.log(&change.job.why.clone())
            }),
        }
    }

    /// A courier delivers it, so the loop does not wait.
    fn prompt(&mut self, ws: &Workstream, job: &Job, task: &Task, run: &Run, words: &str) -> Result<()> {
        let text = format!("{words} {}", brief::pointer(task, &self.paths.brief(task.uid)));
        let prompt = self.draft(run, &text, Mode::Plain)?;
        self.change(job, |change| {
            change.job.was_reminded = run.reported == Some(AgentState::NeedsInput);
            change.job.go_on();
            send::enqueue(&mut change.action, ws, &run.name, &prompt, false)
        })?;
        self.call_courier(&[run.token])
    }
}

const TAKEN: &str = "it was released, parked or claimed by someone else while the executor had it";

/// Someone else has closed or deleted the task.
fn leave(change: &mut Change) -> Result<()> {
    (change.job.stage, change.job.is_approved) = (Stage::Leaving, false);
    if let Some(agent) = change.job.agent.clone().filter(|_| change.task.is_none()) {
        change.log(&format!("ends {agent}, whose task was deleted"))?;
    }
    go_on(change)
}

fn go_on(change: &mut Change) -> Result<()> {
    change.job.go_on();
    Ok(())
}

/// It costs no try.
fn wait_out(change: &mut Change, limit: &str) -> Result<()> {
    let pause = Config::load()?.executor.limit_seconds * 1000.0;
    change.job.hold(Hold::Limit, limit, Some(Time(change.action.at.0.saturating_add(pause as i64))));
    change.log(&format!("is held by a usage limit: {limit}"))
}
