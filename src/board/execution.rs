//! How the executor stands in a workstream, and what it needs a person for.

use super::Need;
use super::attention::Kind;
use crate::model::job::{Hold, Job, Stage};
use crate::model::{Result, Time, Uid, Workstream, text};
use crate::store::{Db, Decision};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Execution {
    /// `None` where it has nothing to do.
    pub state: Option<State>,
    /// Why nothing may start.
    pub halt: Option<String>,
    /// Those that have begun or are held up, each with its task's name.
    pub jobs: Vec<(String, Job)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, serde::Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    Paused,
    Stopped,
}

impl Execution {
    pub fn of(db: &Db, ws: &Workstream) -> Result<Self> {
        let (halt, is_running, mut jobs) = (halt(db, ws)?, db.executor(ws)?.is_some(), Vec::new());
        for job in db.jobs_in_hand(ws.uid)? {
            jobs.extend(
                db.task_by_uid(job.task)?.filter(|task| !task.is_closed()).map(|task| (task.name, job)),
            );
        }
        let has_work = is_running || db.has_open_jobs(ws)?;
        let state = match halt {
            Some(_) if has_work || db.pause(ws)?.is_some() => Some(State::Paused),
            _ if is_running => Some(State::Running),
            _ => has_work.then_some(State::Stopped),
        };
        Ok(Self { state, halt, jobs })
    }

    pub fn is_stuck(&self, task: Uid) -> bool {
        self.job(task).is_some_and(Job::is_stuck)
    }

    pub fn job(&self, task: Uid) -> Option<&Job> {
        self.jobs.iter().map(|(_, job)| job).find(|job| job.task == task)
    }
}

/// What to add to the news that no task is ready, if some are stuck.
pub fn passed_over(db: &Db, ws: &Workstream) -> Result<String> {
    let Execution { jobs, .. } = Execution::of(db, ws)?;
    let stuck: Vec<_> = jobs.iter().filter(|(_, job)| job.is_stuck()).map(|(task, _)| task).collect();
    let words =
        || format!("; the executor is stuck on {}, and `mu state` says why", text::some_of(&stuck, 8));
    Ok(if stuck.is_empty() { String::new() } else { words() })
}

/// Why nothing may start: a pause, or a decision that is owed.
pub fn halt(db: &Db, ws: &Workstream) -> Result<Option<String>> {
    let decision =
        db.decisions()?.into_iter().find(|decision| decision.stops && decision.workstream == ws.name);
    let decision = decision.map(|decision| format!("{} waits for a person", decision.task));
    Ok(db.pause(ws)?.map(|why| format!("it is paused: {why}")).or(decision))
}

/// Adds the executor's own needs, and takes out those of agents that it is seeing to.
pub(super) fn amend_needs(db: &Db, needs: &mut Vec<Need>) -> Result<()> {
    for Decision { workstream, task, title, since, .. } in db.decisions()? {
        needs.push(of_task(Kind::Decision, &workstream, &task, since, "is yours to decide", &title));
    }
    for (workstream, task, holder, since) in db.abandoned_tasks()? {
        let detail = format!("{holder} has ended; release it, or authorise it for the executor");
        needs.push(of_task(Kind::Abandoned, &workstream, &task, since, "has no agent", &detail));
    }
    for ws in db.workstreams()? {
        let Execution { state: Some(state), jobs, .. } = Execution::of(db, &ws)? else { continue };
        for (task, job) in &jobs {
            let (kind, headline) = match job.hold {
                Some(Hold::Stuck) => (Kind::Stuck, "is stuck"),
                Some(Hold::Limit) => (Kind::Held, "hit a usage limit"),
                Some(Hold::Blockers) => (Kind::Held, "cannot start"),
                _ => continue,
            };
            needs.push(of_task(kind, &ws.name, task, job.since, headline, &job.why));
        }
        let is_seen_to = |need: &Need| {
            let is_its = |job: &Job| need.run.as_ref().is_some_and(|run| Some(run.token) == job.run);
            let is_in_hand = |job: &Job| match job.hold {
                Some(Hold::Stuck | Hold::Limit) => true,
                Some(Hold::Idle) => false,
                _ => state == State::Running && !need.holds_up_a_prompt || job.stage != Stage::Working,
            };
            matches!(need.kind, Kind::Error | Kind::Died | Kind::Waiting)
                && jobs.iter().any(|(_, job)| is_its(job) && is_in_hand(job))
        };
        needs.retain(|need| !is_seen_to(need));
        if state == State::Stopped {
            let is_due = |job: &Job| !job.is_stuck() && job.stage != Stage::Waiting;
            let due = jobs.iter().find(|(_, job)| is_due(job)).map(|(task, job)| (task.clone(), job.since));
            if let Some((task, since)) = due.or(db.a_ready_job(&ws)?) {
                let detail = "it goes no further until mu next runs";
                needs.push(of_task(Kind::Unattended, &ws.name, &task, since, "has no executor", detail));
            }
        }
    }
    Ok(())
}

fn of_task(kind: Kind, workstream: &str, task: &str, since: Time, headline: &str, detail: &str) -> Need {
    Need {
        task: Some((workstream.into(), task.into())),
        ..Need::new(kind, workstream, task, since, headline, detail)
    }
}
