//! `task auto`: which tasks the executor may run, and on what terms.

use super::check_no_worker;
use super::jobs::{enter, let_go, take_back};
use crate::crew::spawn::check_cli;
use crate::crew::{Crew, workstreams};
use crate::history::Subject;
use crate::model::job::{EXECUTOR, Job, Stage, Terms};
use crate::model::{Error, Result, Task, Workstream, suggest, text};
use crate::store::Db;
use crate::sys::workflow::{self, Workflow};

pub enum Choice {
    These(Vec<String>),
    /// All that this task waits for, directly or not.
    BlockersOf(String),
    All,
}

/// What is `None` stays as it was.
pub struct Permit {
    pub cli: Option<String>,
    pub workflow: Option<String>,
    pub max: Option<u32>,
    pub lands: Option<bool>,
    /// The phase to start again from.
    pub phase: Option<String>,
}

pub type Authorised = Vec<(String, Job)>;

const TRIES: u32 = 3;

impl Crew {
    /// With no permit, it takes the authorisation back. It holds for all of the tasks or for none.
    pub fn authorise(
        &mut self,
        workstream: &str,
        choice: &Choice,
        permit: Option<&Permit>,
    ) -> Result<Authorised> {
        check_no_worker(self.db(), &self.caller, "authorise tasks")?;
        let ws = self.db().workstream(workstream)?;
        if permit.is_some_and(|permit| permit.lands == Some(true)) && !self.has_project(&ws)? {
            let words = format!("--land needs a repository, and workstream {workstream} has none");
            return Err(Error::conflict("NoProjectError", words).suggest(suggest::set_project(workstream)));
        }
        let mut action = self.act("task.auto")?;
        let (place, mut checked, mut changed) =
            (action.place()?, Vec::<(Terms, Workflow)>::new(), Vec::new());
        for task in chosen(&action, &ws, choice, permit.is_some())? {
            let old = action.job(task.uid)?;
            let job = match (permit, old) {
                (None, Some(old)) if old.is_on => {
                    let_go(&mut action, &ws, &old).map(|()| Job { is_on: false, ..old })?
                }
                (None, _) => continue,
                (Some(permit), old) => {
                    let old = old.unwrap_or(Job { task: task.uid, workstream: ws.uid, ..Job::default() });
                    let terms = permit.over(&old.terms);
                    let workflow = match checked.iter().position(|(known, _)| *known == terms) {
                        Some(at) => &checked[at].1,
                        None => &checked.push_mut((terms.clone(), check(&terms)?)).1,
                    };
                    let job = Job { is_on: true, terms, place, is_edited: false, ..old };
                    let job = renewed(job, &task, workflow, permit)?;
                    if matches!(job.stage, Stage::Checking | Stage::Landing) {
                        take_back(&mut action, &ws, &job)?;
                    }
                    job
                }
            };
            action.save_job(&Job { since: action.at, ..job.clone() })?;
            changed.push((task.name, job));
        }
        let names: Vec<_> = changed.iter().map(|(name, _)| name).collect();
        if !names.is_empty() {
            let verb = if permit.is_some() { "may run" } else { "may not run" };
            action.line(
                &Subject::workstream(&ws),
                EXECUTOR,
                &format!("{verb} {}", text::some_of(&names, 8)),
            )?;
        }
        action.commit().map(|()| changed)
    }

    /// So that a workflow or a CLI that has gone bad since is met before anything starts.
    pub fn check_terms(&self, ws: &Workstream) -> Result<()> {
        for job in self.db().sample_jobs(ws)? {
            let task = self.db().task_by_uid(job.task)?.map(|task| task.name).unwrap_or_default();
            check(&job.terms).map_err(|error| {
                error.within(format!("task {task}")).suggest(suggest::take_back(&ws.name, &task))
            })?;
        }
        Ok(())
    }

    pub(super) fn has_project(&self, ws: &Workstream) -> Result<bool> {
        Ok(self.db().project(ws)?.is_some() || workstreams::project_around(None, None)?.is_some())
    }
}

impl Permit {
    fn over(&self, old: &Terms) -> Terms {
        let is_new = old.workflow.is_empty();
        Terms {
            cli: self.cli.clone().unwrap_or(old.cli.clone()),
            workflow: self
                .workflow
                .as_deref()
                .unwrap_or(if is_new { workflow::DEFAULT } else { &old.workflow })
                .into(),
            max: self.max.unwrap_or(if is_new { TRIES } else { old.max }),
            lands: self.lands.unwrap_or(old.lands),
        }
    }
}

fn check(terms: &Terms) -> Result<Workflow> {
    let workflow = Workflow::load(&terms.workflow)?;
    terms.cli.split(',').filter_map(|part| part.split_once('=')).try_for_each(|(phase, _)| {
        workflow.phase(phase).map(drop).map_err(|error| error.within(format!("--cli {}", terms.cli)))
    })?;
    workflow
        .phases
        .iter()
        .try_for_each(|phase| check_cli(terms.cli_for(phase.name(), phase.cli.as_deref())))?;
    Ok(workflow)
}

/// It goes on from where it stands, with all of its tries.
fn renewed(mut job: Job, task: &Task, workflow: &Workflow, permit: &Permit) -> Result<Job> {
    let has_agent = job.holds(task) && task.owner.is_some();
    match (&permit.phase, workflow.phase(&job.phase)) {
        (Some(phase), _) => enter(&mut job, workflow.phase(phase)?),
        (None, Ok(phase)) if job.stage == Stage::Working && !has_agent => enter(&mut job, phase),
        (None, Ok(_)) if job.is_under_way() => {}
        _ => {
            enter(&mut job, &workflow.phases[0]);
            job.feedback = None;
        }
    }
    job.go_on();
    Ok(Job { setbacks: 0, was_reminded: false, ..job })
}

fn chosen(db: &Db, ws: &Workstream, choice: &Choice, is_to_run: bool) -> Result<Vec<Task>> {
    let why_not = |task: &Task| {
        Ok::<_, Error>(match task.is_closed() {
            true => Some("is closed; reopen it first"),
            false => (task.is_parked() && db.is_a_decision(task)?).then_some("is for a person to decide"),
        })
    };
    let all = match choice {
        Choice::These(names) => names.iter().map(|name| db.task(ws, name)).collect::<Result<_>>()?,
        Choice::BlockersOf(name) => db.upstream(db.task(ws, name)?.id)?,
        Choice::All => db.tasks(ws)?,
    };
    let mut tasks = Vec::new();
    for task in all {
        match why_not(&task)? {
            Some(why) if is_to_run && matches!(choice, Choice::These(_)) => {
                return Err(Error::conflict("TaskNotRunnableError", format!("{} {why}", task.name)));
            }
            Some(_) => {}
            None => tasks.push(task),
        }
    }
    Ok(tasks)
}
