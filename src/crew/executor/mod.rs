//! The executor. Its loop only looks and decides: each step that can take long runs as a process of its
//! own, under the job's lock, and can be repeated. So either may be killed at any moment.

mod authorise;
mod brief;
mod choose;
mod finish;
mod halt;
mod jobs;
mod steps;
mod supervise;
mod verdict;

use std::collections::HashMap;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use authorise::{Choice, Permit};
pub use choose::Outlook;
pub use steps::Duty;
pub(super) use steps::enlist;
pub(super) use verdict::{check_no_worker, phase_of_closer};

use self::choose::Chooser;
use super::Crew;
use crate::board::agents::looks_dead;
use crate::board::execution;
use crate::history::log::{self, Entry, Query};
use crate::model::job::{EXECUTOR, Hold, Job, Stage};
use crate::model::{Error, Result, Time, Uid, Workstream};
use crate::store::{Durability, Whose};
use crate::sys::{self, lock, paths};

pub struct Orders {
    pub workstream: String,
    pub stay: Stay,
    pub workers: usize,
    pub budget_tokens: Option<u64>,
    pub budget_time: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stay {
    /// Until all that can be done now is done.
    Briefly,
    /// Until nothing is running and nothing can start.
    Hold,
    /// Until every authorised task is closed.
    Watch,
}

pub enum News<'a> {
    /// One of the executor's lines in the log.
    Line(&'a Entry),
    /// It has nothing to do for now, and stays.
    Lull(&'a Outlook),
}

struct Shift<'a> {
    orders: &'a Orders,
    ws: Uid,
    began: Time,
    chooser: Chooser,
    /// The steps that are running, by their tasks.
    steps: HashMap<Uid, Child>,
    /// Which budget has run out.
    spent: Option<String>,
    is_busy: bool,
}

const POLL: Duration = Duration::from_millis(10);
const TEND: Duration = Duration::from_secs(1);
/// How long an agent has for its last words, after its verdict.
const LAST_WORDS: Duration = Duration::from_secs(60);

impl Crew {
    /// Returns how things stand at the end.
    pub fn execute(&mut self, orders: &Orders, mut tell: impl FnMut(News)) -> Result<Outlook> {
        let ws = self.db().workstream(&orders.workstream)?;
        self.check_terms(&ws)?;
        let _only =
            lock::try_acquire(&self.paths.lock(&format!("executor-{}", ws.uid))?)?.ok_or_else(|| {
                Error::conflict("ExecutorRunningError", format!("an executor is running {} already", ws.name))
            })?;
        self.caller = super::Caller { agent: None, actor: EXECUTOR.into() };
        let mut told = log::head(self.db())?;
        self.sign(&ws, Some(std::process::id().cast_signed()))?;
        let (chooser, steps) = (Chooser::default(), HashMap::new());
        let mut shift =
            Shift { orders, ws: ws.uid, began: sys::now(), chooser, steps, spent: None, is_busy: true };
        let mut tended = None::<Instant>;
        loop {
            let version = self.db().data_version()?;
            if tended.is_none_or(|at| at.elapsed() >= TEND) {
                // tmux may be out of reach for a moment, and that changes nothing.
                let _ = self.tend();
                tended = Some(Instant::now());
            }
            let was_busy = shift.is_busy;
            let is_over = self.round_of(&mut shift)?;
            let query = Query {
                workstream: Some(ws.uid),
                kind: Some(EXECUTOR.into()),
                after: Some(told),
                ..Query::default()
            };
            for entry in log::entries(self.db(), &query)? {
                told = entry.seq;
                tell(News::Line(&entry));
            }
            if is_over {
                break;
            }
            if was_busy && !shift.is_busy {
                tell(News::Lull(&self.outlook(&ws, orders.workers)?));
            }
            let agents = self.db().agents()?;
            while !shift.collect() && self.db().data_version()? == version && !self.sync_now_and_then() {
                std::thread::sleep(POLL);
                let rested = tended.map_or(TEND, |at| at.elapsed());
                if rested >= TEND || rested >= TEND / 5 && agents.iter().any(|agent| looks_dead(&agent.run)) {
                    tended = None;
                    break;
                }
            }
        }
        self.sign(&ws, None)?;
        let outlook = self.outlook(&ws, orders.workers)?;
        Ok(Outlook { halt: outlook.halt.clone().or(shift.spent), ..outlook })
    }

    fn sign(&mut self, ws: &Workstream, pid: Option<i32>) -> Result<()> {
        self.writer.write(Durability::Relaxed, |tx| tx.set_executor(ws, pid))
    }

    /// Says whether the shift is over.
    fn round_of(&mut self, shift: &mut Shift) -> Result<bool> {
        let gone = || Error::not_found("WorkstreamNotFoundError", "the workstream was torn down");
        let ws = self.db().workstream_by_uid(shift.ws)?.ok_or_else(gone)?;
        shift.spent = shift.spent.take().or(self.spent_budget(shift)?);
        let is_halted = execution::halt(self.db(), &ws)?.is_some();
        let may_start = !is_halted && shift.spent.is_none();
        for job in self.db().jobs_in_hand(ws.uid)?.iter().filter(|job| !shift.steps.contains_key(&job.task)) {
            self.supervise(&ws, job, may_start)?;
        }
        if may_start {
            self.promote(&ws, &mut shift.chooser, shift.orders.workers)?;
        }
        let (jobs, mut is_busy) = (self.db().jobs_in_hand(ws.uid)?, false);
        let is_starting = may_start && jobs.iter().any(|job| job.stage == Stage::Starting);
        for job in jobs.iter().filter(|job| !job.is_stuck()) {
            let is_due = match job.stage {
                Stage::Starting => may_start,
                Stage::Checking | Stage::Landing => !is_halted,
                Stage::Leaving => true,
                Stage::Waiting | Stage::Working | Stage::Done => false,
            };
            // Clearing up takes the same lock as starting, and can wait for it.
            let gives_way = job.stage == Stage::Leaving && is_starting && sys::now().since(job.since) < TEND;
            if is_due && !gives_way && !shift.steps.contains_key(&job.task) && !self.is_still_talking(job)? {
                shift.steps.insert(job.task, self.launch_step(job)?);
            }
            // One that is long overdue is kept back by something else, such as being parked.
            let will_retry =
                may_start && job.hold == Some(Hold::Backoff) && job.until > Some(sys::now().minus(TEND));
            is_busy |= is_due || will_retry || job.stage == Stage::Working && job.hold.is_none();
        }
        shift.is_busy = is_busy || !shift.steps.is_empty();
        Ok(shift.steps.is_empty()
            && match shift.orders.stay {
                Stay::Briefly => true,
                Stay::Hold => !is_busy,
                Stay::Watch => !is_busy && (shift.spent.is_some() || !self.db().has_open_jobs(&ws)?),
            })
    }

    fn is_still_talking(&self, job: &Job) -> Result<bool> {
        let agent = job.run.map(|run| self.db().agent_by_token(run)).transpose()?.flatten();
        let is_talking = agent.is_some_and(|agent| agent.run.adapter.is_some() && agent.run.is_in_a_turn());
        Ok(job.stage == Stage::Checking && is_talking && sys::now().since(job.since) < LAST_WORDS)
    }

    fn spent_budget(&mut self, shift: &Shift) -> Result<Option<String>> {
        if let Some(most) = shift.orders.budget_tokens.filter(|_| shift.spent.is_none()) {
            for run in self.db().jobs_in_hand(shift.ws)?.into_iter().filter_map(|job| job.run) {
                self.collect_usage(Whose::Run(run))?;
            }
            let used = self.db().executor_tokens(shift.ws, shift.began)?;
            if used >= most {
                return Ok(Some(format!("the budget of {most} tokens is spent, with {used} used")));
            }
        }
        let is_late = shift.orders.budget_time.is_some_and(|most| sys::now().since(shift.began) >= most);
        Ok(is_late.then(|| "the budget of time is spent".into()))
    }

    fn launch_step(&self, job: &Job) -> Result<Child> {
        let mut step = Command::new(paths::this_program()?);
        step.args(["step", &job.task.to_string()]).envs(self.paths.variables());
        Ok(step.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?)
    }
}

impl Shift<'_> {
    /// Forgets the steps that have ended, and says whether there were any.
    fn collect(&mut self) -> bool {
        let ended = self.steps.extract_if(|_, step| !matches!(step.try_wait(), Ok(None)));
        let successes: Vec<_> = ended.map(|(_, mut step)| step.wait().is_ok_and(|it| it.success())).collect();
        // A step that could not even record its failure is not tried again at once.
        if successes.contains(&false) {
            std::thread::sleep(TEND);
        }
        !successes.is_empty()
    }
}
