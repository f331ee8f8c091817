//! Which jobs start next, and why the others do not.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::board::Plan;
use crate::board::execution::{self, Execution};
use crate::crew::Crew;
use crate::crew::workspaces::work_in;
use crate::model::job::{Hold, Job, Stage};
use crate::model::message::Mailbox;
use crate::model::{Result, Task, TaskId, Uid, Workspace, Workstream, text};
use crate::store::{Db, Only, Selection};
use crate::{sys, vcs};

/// What the executor would do now. Each job comes with its task's name.
pub struct Outlook {
    pub halt: Option<String>,
    pub starts: Vec<(String, Job)>,
    pub under_way: Vec<(String, Job)>,
    /// Each with the reason.
    pub held: Vec<(String, String)>,
    /// How many more are ready, and wait only for room.
    pub queued: usize,
}

#[derive(Default)]
pub(super) struct Chooser {
    /// It looks at the ready jobs even when there is no room for any.
    tells_all: bool,
    /// The chain of effort behind each task, its worth, and when those were worked out.
    ranks: Option<(HashMap<TaskId, [u64; 2]>, Instant)>,
    /// By task and branch, and when git was asked.
    gaps: HashMap<(Uid, String), (Option<Gap>, Instant)>,
}

/// Work of a done task that the base lacks.
#[derive(Clone)]
pub(super) struct Gap {
    pub why: String,
    /// Where it could be landed from, unless its own terms forbid that.
    pub landable: Option<Workspace>,
}

#[derive(Default)]
struct Choices {
    starts: Vec<Job>,
    held: Vec<(Job, Hold, String)>,
    queued: usize,
}

/// How long git's word, or a ranking, is good for.
const RECHECK: Duration = Duration::from_secs(3);

impl Crew {
    /// It changes nothing.
    pub fn outlook(&self, ws: &Workstream, workers: usize) -> Result<Outlook> {
        let (db, halt) = (self.db(), execution::halt(self.db(), ws)?);
        let Choices { mut starts, held, mut queued } =
            Chooser { tells_all: true, ..Chooser::default() }.choose(db, ws, workers)?;
        if halt.is_some() {
            queued += std::mem::take(&mut starts).len();
        }
        let name =
            |job: &Job| db.task_by_uid(job.task).map(|task| task.map(|task| task.name).unwrap_or_default());
        let is_chosen =
            |job: &Job| starts.iter().chain(held.iter().map(|it| &it.0)).any(|it| it.task == job.task);
        let (stopped, mut under_way): (Vec<_>, Vec<_>) = Execution::of(db, ws)?
            .jobs
            .into_iter()
            .filter(|(_, job)| !is_chosen(job))
            .partition(|(_, job)| job.hold.is_some());
        let held = held.iter().map(|(job, _, why)| Ok((name(job)?, why.clone())));
        let stranded = db.stranded_jobs(ws)?;
        under_way.retain(|(name, _)| stranded.iter().all(|(other, _)| other != name));
        Ok(Outlook {
            held: held
                .chain(stopped.into_iter().map(|(name, job)| Ok((name, job.why))))
                .chain(stranded.into_iter().map(Ok))
                .collect::<Result<_>>()?,
            starts: starts.into_iter().map(|job| Ok((name(&job)?, job))).collect::<Result<_>>()?,
            halt,
            under_way,
            queued,
        })
    }

    pub(super) fn promote(&mut self, ws: &Workstream, chooser: &mut Chooser, workers: usize) -> Result<()> {
        let Choices { starts, held, .. } = chooser.choose(self.db(), ws, workers)?;
        for job in starts {
            self.change(&job, |change| {
                // Mail that was meant for an earlier agent must not reach one that is on another task.
                let is_free = |name: &String| {
                    let (mailbox, only) =
                        (Mailbox { workstream: ws.uid, name: name.clone() }, Only::Unpushed);
                    let mail = change.action.inbox(&mailbox, Selection { only, after: None, most: Some(1) });
                    mail.unwrap_or_default().is_empty()
                        && !change.action.is_name_taken(ws, name).unwrap_or(false)
                };
                let mut names = (1..).map(|number| format!("auto-{number}"));
                let free = || names.find(is_free);
                (change.job.agent, change.job.stage) =
                    (change.job.agent.take().or_else(free), Stage::Starting);
                change.job.go_on();
                Ok(())
            })?;
        }
        for (job, hold, why) in
            held.iter().filter(|(job, hold, why)| job.hold != Some(*hold) || job.why != *why)
        {
            self.change(job, |change| {
                change.job.hold(*hold, why, None);
                change.log(&format!("cannot start: {why}"))
            })?;
        }
        Ok(())
    }
}

impl Chooser {
    fn choose(&mut self, db: &Db, ws: &Workstream, workers: usize) -> Result<Choices> {
        let mut room = workers;
        for job in db.jobs_in_hand(ws.uid)?.iter().filter(|job| !job.is_stuck()) {
            let has_agent = job.run.map(|run| db.agent_by_token(run)).transpose()?.flatten().is_some();
            let is_in_hand = job.stage != Stage::Waiting && (job.stage != Stage::Leaving || has_agent);
            room = room.saturating_sub(is_in_hand.into());
        }
        let mut choices = Choices::default();
        if room == 0 && !self.tells_all {
            return Ok(choices);
        }
        let mut ready = db.ready_jobs(ws)?;
        ready.retain(|(job, _)| job.until.is_none_or(|until| until <= sys::now()));
        if room > 0 && ready.len() > 1 {
            self.rank(db, ws, &mut ready)?;
        }
        let gaps = self.gaps(db, ws, &ready.iter().map(|(_, id)| *id).collect())?;
        for (job, id) in ready {
            let is_landed_first = |gap: &Gap| job.terms.lands && gap.landable.is_some();
            let gap = gaps.iter().find(|(gap, behind)| behind.contains(&id) && !is_landed_first(gap));
            match gap {
                Some((gap, _)) => choices.held.push((job, Hold::Blockers, gap.why.clone())),
                None if choices.starts.len() >= room => choices.queued += 1,
                None => match db.lapse(&job)? {
                    Some(why) => choices.held.push((job, Hold::Stuck, why.into())),
                    None => choices.starts.push(job),
                },
            }
        }
        Ok(choices)
    }

    /// What has begun comes first, then what has the longest chain of work behind it, then the best.
    fn rank(&mut self, db: &Db, ws: &Workstream, ready: &mut [(Job, TaskId)]) -> Result<()> {
        let is_good = |(ranks, made): &(HashMap<_, _>, Instant)| {
            made.elapsed() < RECHECK && ready.iter().all(|(_, id)| ranks.contains_key(id))
        };
        let known = match self.ranks.take().filter(is_good) {
            Some(known) => known,
            None => (ranks(&db.snapshot(|db| Plan::load(db, ws))?), Instant::now()),
        };
        let (ranks, _) = self.ranks.insert(known);
        ready.sort_by_cached_key(|(job, id)| {
            (job.run.is_none(), std::cmp::Reverse(ranks.get(id).copied()), *id)
        });
        Ok(())
    }

    /// The gaps that any of `tasks` depends on, each with all the tasks that do.
    pub(super) fn gaps(
        &mut self,
        db: &Db,
        ws: &Workstream,
        tasks: &HashSet<TaskId>,
    ) -> Result<Vec<(Gap, HashSet<TaskId>)>> {
        let mut found = Vec::new();
        for key in if tasks.is_empty() { Vec::new() } else { db.unlanded_stints(ws)? } {
            let Some(blocker) = db.task_by_uid(key.0)? else { continue };
            let known = self.gaps.get(&key).filter(|(_, asked)| asked.elapsed() < RECHECK).cloned();
            if known.as_ref().is_some_and(|(gap, _)| gap.is_none()) {
                continue;
            }
            let behind: HashSet<_> = db.downstream(blocker.id)?.into_iter().collect();
            if !behind.is_disjoint(tasks) {
                let seen = known
                    .map_or_else(|| gap(db, ws, &blocker, &key.1).map(|gap| (gap, Instant::now())), Ok)?;
                found.extend(seen.0.clone().map(|gap| (gap, behind)));
                self.gaps.insert(key, seen);
            }
        }
        Ok(found)
    }
}

/// The bits of positive numbers are in the order of the numbers.
fn ranks(plan: &Plan) -> HashMap<TaskId, [u64; 2]> {
    let days = plan.graph.chain_lengths(|task| (!plan.is_closed(task)).then(|| plan.tasks[task].effort_days));
    plan.tasks
        .iter()
        .zip(days)
        .map(|(task, days)| (task.id, [days.to_bits(), task.roi().to_bits()]))
        .collect()
}

fn gap(db: &Db, ws: &Workstream, blocker: &Task, branch: &str) -> Result<Option<Gap>> {
    let name = &blocker.name;
    if let Some(workspace) = db.all_workspaces()?.into_iter().find(|workspace| workspace.branch == branch) {
        let may_land = db.job(blocker.uid)?.is_none_or(|job| job.terms.lands)
            && db
                .finished_workspaces()?
                .iter()
                .any(|(it, task, _)| it.path == workspace.path && task == name);
        return Ok(work_in(&workspace).map(|work| Gap {
            why: format!("the work of {name} has not landed: workspace {} has {work}", workspace.name),
            landable: may_land.then_some(workspace),
        }));
    }
    let Some((project, base)) = db.project(ws)?.and_then(|it| Some((it.clone(), it.base?))) else {
        return Ok(None);
    };
    let count = vcs::repo(project.vcs, &project.root)
        .and_then(|repo| repo.tip(branch)?.map_or(Ok(0), |tip| repo.unlanded(&tip, &base, "")));
    let why = match count {
        Ok(0) => return Ok(None),
        Ok(count) => format!(
            "the work of {name} has not landed: the branch {branch} has {}",
            text::count(count, "commit")
        ),
        Err(error) => format!("mu cannot tell whether the work of {name} has landed: {error}"),
    };
    Ok(Some(Gap { why, landable: None }))
}
