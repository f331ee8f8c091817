//! The steps of a job that can take long. Each can be cut short anywhere, and run again.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::brief;
use super::choose::Chooser;
use crate::board::execution;
use crate::crew::lifecycle;
use crate::crew::{Caller, Crew, Disposal, Ref, Spawn, claims, script};
use crate::history::{Action, Subject};
use crate::model::graph::Toward;
use crate::model::job::{EXECUTOR, Job, Stage};
use crate::model::{Agent, Error, Kind, Result, Role, Substate, Task, Workstream};
use crate::store::{Durability, Whose};
use crate::sys::workflow::Workflow;
use crate::sys::{lock, paths, process};
use crate::vcs;

/// What a spawn is for, when the executor makes it.
#[derive(Clone)]
pub struct Duty {
    job: Job,
    pub task: String,
    pub brief_file: PathBuf,
    /// The prompt for a CLI that mu knows, and the one line for any other program that takes prompts.
    pub brief: String,
    pub pointer: String,
}

/// The class of the error which says that the job may not start after all.
const OVERTAKEN: &str = "JobOvertakenError";
/// With no agent in a checkout, a lock of git's that stays this long has no owner.
const GIT_PATIENCE: Duration = Duration::from_secs(5);

impl Crew {
    pub fn step(&mut self, task: crate::model::Uid) -> Result<()> {
        let lock = self.paths.lock(&format!("job-{task}"))?;
        let _held = lock::queue_for(&lock, || ())?;
        self.caller = Caller { agent: None, actor: EXECUTOR.into() };
        self.progress = |_| ();
        let Some(job) = self.db().job(task)?.filter(|job| job.is_on && !job.is_stuck()) else {
            return Ok(());
        };
        let Some(ws) = self.db().workstream_by_uid(job.workstream)? else { return Ok(()) };
        let at = Ref { workstream: ws.name.clone(), name: job.agent.clone().unwrap_or_default() };
        let outcome = match (job.stage, self.db().task_by_uid(task)?.filter(|task| !task.is_closed())) {
            (Stage::Starting, Some(task)) => self.start_phase(&ws, &job, &task, &at),
            (Stage::Checking, Some(_)) => self.check_phase(&ws, &job, &at),
            (Stage::Landing, Some(task)) => self.finish(&ws, &job, &task, &at),
            (Stage::Leaving, _) => {
                self.clear_up(&ws, &job, &at).inspect(|()| drop(std::fs::remove_file(lock)))
            }
            _ => Ok(()),
        };
        let Err(error) = outcome else { return Ok(()) };
        self.change(&job, |change| match job.stage {
            Stage::Leaving => {
                change.job.stage = Stage::Done;
                change.log(&format!("could not be cleared up: {error}"))
            }
            Stage::Starting => {
                change.job.stage = Stage::Waiting;
                match error.class {
                    OVERTAKEN => Ok(()),
                    "TmuxError"
                    | "HerdrError"
                    | "NoHerdrServerError"
                    | "NoMultiplexerError"
                    | "VcsError"
                    | "WorkspaceSetupError"
                    | "WorkspaceBusyError"
                    | "LockTimeoutError" => change.back_off(&error.message),
                    _ => change.stick(&error.message),
                }
            }
            _ => change.stick(&error.message),
        })
    }

    fn start_phase(&mut self, ws: &Workstream, job: &Job, task: &Task, at: &Ref) -> Result<()> {
        self.let_agent_go(job, at)?;
        self.unlock(ws, job, at)?;
        for (gap, _) in Chooser::default().gaps(self.db(), ws, &[task.id].into())? {
            let workspace = gap
                .landable
                .filter(|_| job.terms.lands)
                .ok_or_else(|| Error::conflict(OVERTAKEN, &gap.why))?;
            self.land(&Ref { workstream: workspace.workstream, name: workspace.name }, None)
                .map_err(|error| error.within(&gap.why))?;
        }
        let workspace = self.db().find_workspace(ws, &at.name)?;
        let blockers = self.db().neighbours(task.id, Toward::Blockers)?;
        let newest = blockers.iter().filter_map(|blocker| blocker.state.closed_at).max();
        if workspace.as_ref().is_some_and(|workspace| newest > Some(workspace.created_at)) {
            self.refresh(at, None)
                .map_err(|error| error.within("its checkout is older than a blocker's work"))?;
        }
        let workflow = Workflow::load(&job.terms.workflow)?;
        let (phase, brief_file) = (workflow.phase(&job.phase)?, self.paths.brief(task.uid));
        let (has_project, workspace) = (self.has_project(ws)?, self.db().find_workspace(ws, &at.name)?);
        let judged = workspace
            .as_ref()
            .filter(|_| job.judges)
            .map(|it| vcs::checkout(it.vcs, &it.path)?.head())
            .transpose()?;
        let changes =
            workspace.filter(|_| job.judges).map(|it| brief::changes(&it, &self.paths)).transpose()?;
        let brief = self.db().snapshot(|db| match db.lapse(job)? {
            Some(why) => Err(Error::conflict("AuthorisationLapsedError", why)),
            None => brief::write(db, job, task, &workflow, has_project, changes),
        })?;
        paths::write_private(&brief_file, &brief)?;
        let pointer = brief::pointer(task, &brief_file);
        let brief = if brief.len() > brief::PASTED_BYTES { pointer.clone() } else { brief };
        let spawned = self.spawn(Spawn {
            agent: at.clone(),
            next_free: false,
            cli: job.terms.cli_for(phase.name(), phase.cli.as_deref()).map(Into::into),
            command: None,
            model: None,
            resume: false,
            tab: None,
            role: Role::FullAccess,
            cwd: None,
            workspace: has_project,
            from: None,
            task: None,
            prompt: None,
            duty: Some(Duty {
                job: Job { judged, ..job.clone() },
                task: task.name.clone(),
                brief_file,
                brief,
                pointer,
            }),
        });
        spawned.map(drop)
    }

    fn check_phase(&mut self, ws: &Workstream, job: &Job, at: &Ref) -> Result<()> {
        self.let_agent_go(job, at)?;
        self.unlock(ws, job, at)?;
        // It may have thought again before it went.
        let job = &self.db().job(job.task)?.filter(|now| now.stage == job.stage).unwrap_or(job.clone());
        let workflow = Workflow::load(&job.terms.workflow)?;
        let (phase, next) = (workflow.phase(&job.phase)?, workflow.from(&job.phase)?.get(1));
        let failure = match phase.verify.as_ref().filter(|line| !line.trim().is_empty()) {
            _ if !job.is_approved => job.feedback.clone(),
            Some(line) => match self.verify_phase(ws, job, at, line) {
                Err(error) if error.class == "VerifyFailedError" => Some(error.message),
                other => other.map(|()| None)?,
            },
            None => None,
        };
        let back = workflow.phase(phase.on_reject().unwrap_or(phase.name()))?;
        self.change(job, |change| match (failure, next) {
            (Some(why), _) => {
                change.enter(back);
                // A builder that declines the task would only decline it again.
                if job.is_approved || job.judges {
                    change.set_back(&why).map(drop)
                } else {
                    change.stick(&why)
                }
            }
            (None, Some(next)) => {
                change.enter(next);
                Ok(())
            }
            (None, None) => {
                change.job.stage = Stage::Landing;
                Ok(())
            }
        })
    }

    fn verify_phase(&mut self, ws: &Workstream, job: &Job, at: &Ref, line: &str) -> Result<()> {
        let state = format!("it is the check of the phase {}", job.phase);
        if self.db().find_workspace(ws, &at.name)?.is_some() {
            return self.check_workspace(at, line, &state);
        }
        let log = self.paths.folder("logs")?.join(format!("{}.{}.check.log", ws.name, at.name));
        script::run_logged(Command::new("/bin/sh").args(["-c", line]).stdin(Stdio::null()), &log, |status| {
            Error::new(Kind::Failed, "VerifyFailedError", format!("the check failed ({status}); {state}"))
        })
    }

    /// A git that was killed in the checkout would otherwise make every later try fail.
    fn unlock(&mut self, ws: &Workstream, job: &Job, at: &Ref) -> Result<()> {
        let Some(workspace) = self.db().find_workspace(ws, &at.name)? else { return Ok(()) };
        let Ok(checkout) = vcs::checkout(workspace.vcs, &workspace.path) else { return Ok(()) };
        let mut locks = checkout.locks(&workspace.branch);
        process::wait_while(GIT_PATIENCE, || {
            locks.retain(|lock| lock.exists());
            !locks.is_empty()
        });
        if locks.is_empty() || self.user_of(&workspace.path)?.is_some() {
            return Ok(());
        }
        let _held = self.hold(&workspace)?;
        locks.iter().try_for_each(|lock| std::fs::remove_file(lock).map_err(Error::at(lock)))?;
        self.change(job, |change| {
            change.log(&format!("had the locks of a killed git removed from {}", at.name))
        })
    }

    /// What the job's last agent missed of its prompts is of no interest any more.
    pub(super) fn let_agent_go(&mut self, job: &Job, at: &Ref) -> Result<()> {
        let Some(run) = job.run else { return Ok(()) };
        if self.db().agent_by_token(run)?.is_some() {
            self.close_agent(at, Disposal::Keep)?;
        } else if let Some(ended) = self.db().run_by_token(run)? {
            // A step that was killed may have taken it off the record and left it running.
            self.finish_off(&ended)?;
        }
        self.writer.write(Durability::Relaxed, |tx| tx.settle_prompts_of(run))?;
        self.collect_usage(Whose::Run(run))
    }
}

/// Gives the task to the agent, in the transaction that puts the agent on record. So no task has two.
pub fn enlist(action: &mut Action, ws: &Workstream, duty: &Duty, agent: &Agent) -> Result<()> {
    let is_same = |job: &Job| {
        job.is_on && (job.stage, &job.phase, job.run) == (Stage::Starting, &duty.job.phase, duty.job.run)
    };
    let (job, task) = (action.job(duty.job.task)?.filter(is_same), action.task_by_uid(duty.job.task)?);
    let overtaken = || Error::conflict(OVERTAKEN, "the task may not start after all");
    let (job, task) = job.zip(task).ok_or_else(overtaken)?;
    let is_free = job.holds(&task) || task.state.substate == Substate::Todo && task.owner.is_none();
    if !is_free
        || !lifecycle::open_blockers(action, &task)?.is_empty()
        || execution::halt(action, ws)?.is_some()
    {
        return Err(overtaken());
    }
    let words = format!("starts {} with {} on {}", job.phase, agent.name(), agent.run.cli);
    action.line(&Subject::named(ws, &task.name), EXECUTOR, &words)?;
    claims::hand_over(action, ws, task, Some(agent), None, Some(&job.phase))?;
    let (stage, run, since) = (Stage::Working, Some(agent.run.token), action.at);
    action.save_job(&Job { stage, run, since, was_reminded: false, judged: duty.job.judged.clone(), ..job })
}
