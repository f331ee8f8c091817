//! The last steps of a job: landing, closing the task, and clearing up.

use super::jobs::{Change, let_go};
use crate::crew::lifecycle::shift;
use crate::crew::workspaces::IF_IT_CONFLICTS;
use crate::crew::{Crew, Disposal, Ref};
use crate::model::graph::Toward;
use crate::model::job::{Job, Stage};
use crate::model::{Error, Result, Substate, Task, Workstream};
use crate::sys::workflow::Workflow;
use crate::vcs;

impl Crew {
    /// A verdict holds for the commit that was judged, and for the blockers that the task then had.
    pub(super) fn finish(&mut self, ws: &Workstream, job: &Job, task: &Task, at: &Ref) -> Result<()> {
        let (workflow, workspace) =
            (Workflow::load(&job.terms.workflow)?, self.db().find_workspace(ws, &at.name)?);
        let blockers = self.db().neighbours(task.id, Toward::Blockers)?;
        let began =
            job.run.map(|run| self.db().run_by_token(run)).transpose()?.flatten().map(|run| run.started_at);
        let is_late = |blocker: &&Task| !blocker.is_closed() || blocker.state.closed_at > began;
        if let Some(blocker) = blockers.iter().find(is_late) {
            return self.change(job, |change| {
                let why = format!("it has come to wait for {} meanwhile", blocker.name);
                change.enter(workflow.builder());
                change.log(&format!("goes back to {}: {why}", workflow.builder().name()))?;
                change.job.feedback = Some(why);
                let_go(&mut change.action, ws, job)
            });
        }
        let head = workspace
            .filter(|_| job.judged.is_some())
            .map(|it| vcs::checkout(it.vcs, &it.path)?.head())
            .transpose()?;
        if head != job.judged {
            let judge = workflow.from(workflow.builder().name())?.get(1).unwrap_or(workflow.builder());
            return self.change(job, |change| {
                change.enter(judge);
                change.set_back("a commit was made after it was put up for judgement").map(drop)
            });
        }
        if !job.terms.lands {
            return self.change(job, |change| close(change, format!("it passed {}", job.phase)));
        }
        // From here on the landing itself moves the head.
        self.change(job, |change| {
            change.job.judged = None;
            Ok(())
        })?;
        if !self
            .db()
            .job(job.task)?
            .is_some_and(|now| now.is_on && now.stage == Stage::Landing && now.holds(task))
        {
            return Ok(());
        }
        self.land_job(job, at)
    }

    fn land_job(&mut self, job: &Job, at: &Ref) -> Result<()> {
        let advice = |error: &Error| match error.class {
            "WorkspaceConflictError" => Some(format!(
                "{}\nRun `mu workspace refresh {}`, resolve the conflict, and finish the rebase.",
                error.message.trim_end_matches(IF_IT_CONFLICTS),
                at.name
            )),
            "VerifyFailedError" | "WorkspaceDirtyError" => Some(error.message.clone()),
            _ => None,
        };
        match self.land(at, None) {
            Ok(landed) => self.change(job, |change| {
                let workspace = landed.workspace;
                close(change, format!("its work is on {} as of {:.8}", workspace.base, workspace.fork))?;
                change.action.record_landing(&workspace.branch)
            }),
            Err(error) => {
                let (advice, workflow) =
                    (advice(&error).ok_or(error.clone())?, Workflow::load(&job.terms.workflow)?);
                self.change(job, |change| {
                    change.enter(workflow.builder());
                    change.set_back(&format!("it could not land: {advice}")).map(drop)
                })
            }
        }
    }

    /// A checkout whose work has not landed stays.
    pub(super) fn clear_up(&mut self, ws: &Workstream, job: &Job, at: &Ref) -> Result<()> {
        self.let_agent_go(job, at)?;
        let workspace = self.db().find_workspace(ws, &at.name)?;
        if workspace.is_some_and(|it| self.user_of(&it.path).is_ok_and(|user| user.is_none())) {
            let has_landed = job.terms.lands && job.is_approved;
            match self.close_agent(at, if has_landed { Disposal::Discard } else { Disposal::IfClean }) {
                Err(error) if error.class != "WorkspacePreservedError" => return Err(error),
                _ => {}
            }
        }
        let _ = std::fs::remove_file(self.paths.brief(job.task));
        self.change(job, |change| {
            let is_kept = change.action.find_workspace(ws, &at.name)?.is_some();
            (change.job.stage, change.job.agent) = (Stage::Done, change.job.agent.take().filter(|_| is_kept));
            if change.task.as_ref().is_none_or(Task::is_closed) {
                return Ok(());
            }
            change.job.stage = Stage::Waiting;
            change.stick("it was brought back or reopened while its agent was being ended")
        })
    }
}

fn close(change: &mut Change, evidence: String) -> Result<()> {
    change.job.stage = Stage::Leaving;
    let Some(task) = change.task.clone().filter(|task| !task.is_closed()) else { return Ok(()) };
    let holder = task.state.holder.clone();
    shift(&mut change.action, &change.ws, task, Substate::Done, holder, Some(&evidence))?;
    change.note(format!("CLOSE: {evidence}"))?;
    change.log(&format!("is done: {evidence}"))
}
