//! The ways in which a job changes, each within one transaction and with a line in the log.

use crate::crew::Crew;
use crate::crew::lifecycle::shift;
use crate::history::{Action, Subject};
use crate::model::job::{EXECUTOR, Hold, Job, Stage};
use crate::model::{Holder, Result, Substate, Task, Time, Workstream, text};
use crate::sys::workflow::Phase;
use crate::sys::{self, Config};

/// A job that is being changed.
pub(super) struct Change<'w> {
    pub action: Action<'w>,
    pub ws: Workstream,
    /// `None` if it has been deleted.
    pub task: Option<Task>,
    pub job: Job,
}

const LONGEST_BACKOFF_MS: f64 = 600_000.0;

impl Crew {
    /// It does nothing if the job has moved on since it was `seen`.
    pub(super) fn change(&mut self, seen: &Job, how: impl FnOnce(&mut Change) -> Result<()>) -> Result<()> {
        let action = self.act("job")?;
        let is_same = |job: &Job| {
            (job.is_on, job.stage, &job.phase, job.run) == (true, seen.stage, &seen.phase, seen.run)
        };
        let Some((job, ws)) =
            action.job(seen.task)?.filter(is_same).zip(action.workstream_by_uid(seen.workstream)?)
        else {
            return Ok(());
        };
        let mut change = Change { task: action.task_by_uid(job.task)?, action, ws, job };
        how(&mut change).and_then(|()| change.commit())
    }
}

impl Change<'_> {
    pub fn commit(mut self) -> Result<()> {
        self.job.since = self.action.at;
        self.action.save_job(&self.job).and_then(|()| self.action.commit())
    }

    pub fn log(&mut self, words: &str) -> Result<()> {
        let subject = Subject::named(&self.ws, self.task.as_ref().map_or("", |task| &task.name));
        self.action.line(&subject, EXECUTOR, &text::excerpt(words.lines().next().unwrap_or_default(), 300))
    }

    pub fn note(&mut self, words: String) -> Result<()> {
        let words = &words[..words.floor_char_boundary(text::BODY_BYTES)];
        self.task.iter().try_for_each(|task| self.action.note(&Subject::task(&self.ws, task), words))
    }

    pub fn enter(&mut self, phase: &Phase) {
        enter(&mut self.job, phase);
    }

    /// Leaves it to a person. Its checkout stays, and so does an agent that is alive.
    pub fn stick(&mut self, why: &str) -> Result<()> {
        self.job.hold(Hold::Stuck, text::excerpt(why.lines().next().unwrap_or_default(), 1000), None);
        let_go(&mut self.action, &self.ws, &self.job)?;
        self.note(format!("STUCK: {why}"))?;
        self.log(&format!("is stuck: {why}"))
    }

    /// Counts a failed try, and says whether there is another. `why` goes to the next agent.
    pub fn set_back(&mut self, why: &str) -> Result<bool> {
        self.job.setbacks += 1;
        self.job.feedback = Some(text::excerpt(why, 16_000).into());
        let (tries, max) = (self.job.setbacks, self.job.terms.max);
        if tries >= max {
            return self.stick(&format!("try {tries} of {max} failed: {why}")).map(|()| false);
        }
        self.log(&format!("will get try {} of {max}, in {}: {why}", tries + 1, self.job.phase)).map(|()| true)
    }

    /// The same, with a pause that doubles each time.
    pub fn back_off(&mut self, why: &str) -> Result<()> {
        if self.set_back(why)? {
            let first = Config::load()?.executor.backoff_seconds * 1000.0;
            let pause = (first * 2f64.powi(self.job.setbacks.min(20).cast_signed() - 1))
                .min(LONGEST_BACKOFF_MS.max(first));
            self.job.hold(Hold::Backoff, why, Some(Time(self.action.at.0.saturating_add(pause as i64))));
        }
        Ok(())
    }
}

pub(super) fn enter(job: &mut Job, phase: &Phase) {
    (job.stage, job.phase, job.judges) = (Stage::Waiting, phase.name().into(), phase.on_reject().is_some());
    (job.is_approved, job.was_reminded) = (false, false);
}

/// Reopens a task that the job keeps in progress with no agent on it.
pub(super) fn let_go(action: &mut Action, ws: &Workstream, job: &Job) -> Result<()> {
    let has_agent = |task: &Task| task.owner.is_some() && job.stage == Stage::Working;
    match action.task_by_uid(job.task)?.filter(|task| job.holds(task) && !has_agent(task)) {
        Some(task) => shift(action, ws, task, Substate::Todo, None, None).map(drop),
        None => Ok(()),
    }
}

/// Puts an open task back in progress, in the name of the job's latest agent.
pub(super) fn take_back(action: &mut Action, ws: &Workstream, job: &Job) -> Result<()> {
    let holder =
        Holder { name: job.agent.clone().unwrap_or_default(), machine: sys::hostname(), run: job.run };
    match action
        .task_by_uid(job.task)?
        .filter(|task| task.state.substate == Substate::Todo && task.owner.is_none())
    {
        Some(task) => shift(action, ws, task, Substate::Active, Some(holder), None).map(drop),
        None => Ok(()),
    }
}
