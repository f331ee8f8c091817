//! The executor's jobs, and what halts it.

use rusqlite::{Params, Row, params};

use super::{Db, Tx};
use crate::model::job::{Job, Terms};
use crate::model::{Result, Task, TaskId, Time, Uid, Workstream};
use crate::sys::{self, process};

/// A decision that only a person can make.
pub struct Decision {
    pub workstream: String,
    pub task: String,
    pub title: String,
    pub since: Time,
    pub stops: bool,
}

const JOB: &str = "j.task, j.workstream, j.is_on, j.cli, j.workflow, j.max_tries, j.lands, j.place, j.is_edited, j.stage, j.phase,
    j.judges, j.is_approved, j.setbacks, j.agent, j.run, j.feedback, j.was_reminded, j.hold, j.why, j.until, j.since, j.judged";
/// As the index `jobs_in_hand` has it.
pub(super) const IN_HAND: &str = "is_on AND stage != 'done' AND (agent IS NOT NULL OR hold IS NOT NULL)";
/// The tasks `t` and jobs `j` that could start in the workstream with the id ?1: those that are ready, and those between phases.
const COULD_START: &str = "(
      SELECT id, uid, local_id, NULL AS holder_run FROM tasks
      WHERE workstream_id = ?1 AND substate = 'todo' AND open_blockers = 0 AND +owner_id IS NULL
      UNION ALL SELECT id, uid, local_id, holder_run FROM tasks
      WHERE workstream_id = ?1 AND substate = 'active' AND open_blockers = 0 AND holder_run IS NOT NULL
    ) t CROSS JOIN jobs j ON j.task = t.uid
    WHERE j.is_on AND j.stage = 'waiting' AND j.hold IS NOT 'stuck' AND (t.holder_run IS NULL OR t.holder_run = j.run)";

fn job(row: &Row) -> rusqlite::Result<Job> {
    Ok(Job {
        task: row.get(0)?,
        workstream: row.get(1)?,
        is_on: row.get(2)?,
        terms: Terms { cli: row.get(3)?, workflow: row.get(4)?, max: row.get(5)?, lands: row.get(6)? },
        place: row.get(7)?,
        is_edited: row.get(8)?,
        stage: row.get(9)?,
        phase: row.get(10)?,
        judges: row.get(11)?,
        is_approved: row.get(12)?,
        setbacks: row.get(13)?,
        agent: row.get(14)?,
        run: row.get(15)?,
        feedback: row.get(16)?,
        was_reminded: row.get(17)?,
        hold: row.get(18)?,
        why: row.get(19)?,
        until: row.get(20)?,
        since: row.get(21)?,
        judged: row.get(22)?,
    })
}

impl Db {
    fn jobs_where(&self, rest: &str, params: impl Params) -> Result<Vec<Job>> {
        self.all(&format!("SELECT {JOB} FROM jobs j {rest}"), params, job)
    }

    pub fn job(&self, task: Uid) -> Result<Option<Job>> {
        Ok(self.jobs_where("WHERE task = ?", [task])?.pop())
    }

    /// Those that have begun or are held up.
    pub fn jobs_in_hand(&self, ws: Uid) -> Result<Vec<Job>> {
        self.jobs_where(&format!("INDEXED BY jobs_in_hand WHERE workstream = ? AND {IN_HAND}"), [ws])
    }

    /// Those that wait for no other task, each with its task's id.
    pub fn ready_jobs(&self, ws: &Workstream) -> Result<Vec<(Job, TaskId)>> {
        self.all(&format!("SELECT {JOB}, t.id FROM {COULD_START}"), [ws.id], |row| {
            Ok((job(row)?, row.get(23)?))
        })
    }

    /// The name of one such task, and when it was authorised or last moved.
    pub fn a_ready_job(&self, ws: &Workstream) -> Result<Option<(String, Time)>> {
        let sql = format!("SELECT t.local_id, j.since FROM {COULD_START} AND j.hold IS NOT 'blockers'");
        self.first(&sql, [ws.id], |row| row.try_into())
    }

    /// Some authorised tasks that wait for what the executor will never do, each with what that is.
    pub fn stranded_jobs(&self, ws: &Workstream) -> Result<Vec<(String, String)>> {
        let sql = "SELECT t.local_id, CASE
              WHEN t.substate = 'parked' THEN 'it is parked'
              WHEN (t.substate = 'active' OR t.owner_id) AND (j.run IS NULL OR t.holder_run IS NOT j.run) THEN t.holder || ' has it'
              ELSE (SELECT 'it waits for ' || b.local_id
                  || iif(b.uid IN (SELECT task FROM decisions), ', which is for a person to decide', ', which is not authorised')
                FROM task_edges e CROSS JOIN tasks b ON b.id = e.from_task_id WHERE e.to_task_id = t.id AND b.status != 'CLOSED'
                AND NOT EXISTS (SELECT 1 FROM jobs WHERE task = b.uid AND is_on AND stage != 'done'))
            END AS cause FROM jobs j CROSS JOIN tasks t ON t.uid = j.task
            WHERE j.workstream = ? AND j.is_on AND j.stage != 'done' AND j.stage = 'waiting' AND j.hold IS NULL
              AND t.status != 'CLOSED' AND cause IS NOT NULL LIMIT 20";
        self.all(sql, [ws.uid], |row| row.try_into())
    }

    /// Some tasks that are in progress with an agent that has ended here, and not between two phases:
    /// the workstream, the task, the agent, and since when.
    pub fn abandoned_tasks(&self) -> Result<Vec<(String, String, String, Time)>> {
        let sql = "SELECT w.name, t.local_id, r.name, t.updated_at FROM tasks t INDEXED BY tasks_active
            CROSS JOIN runs r ON r.token = t.holder_run CROSS JOIN workstreams w ON w.id = t.workstream_id
            WHERE t.substate = 'active' AND r.ended_at IS NOT NULL AND t.holder_machine = ? AND NOT EXISTS
              (SELECT 1 FROM jobs WHERE task = t.uid AND is_on AND stage NOT IN ('leaving', 'done')) LIMIT 20";
        self.all(sql, [crate::sys::hostname()], |row| row.try_into())
    }

    /// Whether any authorised task is unclosed.
    pub fn has_open_jobs(&self, ws: &Workstream) -> Result<bool> {
        let sql = "SELECT 1 FROM jobs j CROSS JOIN tasks t ON t.uid = j.task
            WHERE j.workstream = ? AND j.is_on AND j.stage != 'done' AND t.status != 'CLOSED'";
        self.exists(sql, [ws.uid])
    }

    /// Of the unclosed authorised tasks, one job for each CLI and workflow.
    pub fn sample_jobs(&self, ws: &Workstream) -> Result<Vec<Job>> {
        let rest = "CROSS JOIN tasks t ON t.uid = j.task
            WHERE j.workstream = ? AND j.is_on AND j.stage != 'done' AND t.status != 'CLOSED' GROUP BY j.cli, j.workflow";
        self.jobs_where(rest, [ws.uid])
    }

    /// Whether an agent, a workspace or a job has this name.
    pub fn is_name_taken(&self, ws: &Workstream, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM agents WHERE workstream_id = ?1 AND name = ?3
            UNION ALL SELECT 1 FROM vcs_workspaces WHERE workstream_id = ?1 AND name = ?3
            UNION ALL SELECT 1 FROM jobs WHERE workstream = ?2 AND agent = ?3";
        self.exists(sql, params![ws.id, ws.uid, name])
    }

    /// Why the job's authorisation does not hold any more, if it does not.
    pub fn lapse(&self, job: &Job) -> Result<Option<&'static str>> {
        let edit = job.is_edited.then_some("another machine has changed its brief since it was authorised");
        Ok((self.place()? != job.place)
            .then_some("it was authorised on another machine, or in another database")
            .or(edit))
    }

    pub fn place(&self) -> Result<Uid> {
        Ok(self.mark()?.child(&sys::hostname(), 0))
    }

    /// The reason, if the workstream is paused.
    pub fn pause(&self, ws: &Workstream) -> Result<Option<String>> {
        self.first("SELECT why FROM pauses WHERE workstream = ?", [ws.uid], |row| row.get(0))
    }

    /// The pid of the executor that runs the workstream now.
    pub fn executor(&self, ws: &Workstream) -> Result<Option<i32>> {
        let sql = "SELECT pid, birthmark FROM executors WHERE workstream = ?";
        let known: Option<(i32, Option<String>)> = self.first(sql, [ws.uid], |row| row.try_into())?;
        Ok(known.filter(|(pid, born)| !process::is_gone(*pid, born.as_deref())).map(|(pid, _)| pid))
    }

    /// The open ones of all workstreams.
    pub fn decisions(&self) -> Result<Vec<Decision>> {
        let sql = "SELECT w.name, t.local_id, t.title, t.created_at, d.stops FROM decisions d CROSS JOIN tasks t ON t.uid = d.task
            CROSS JOIN workstreams w ON w.id = t.workstream_id WHERE t.status != 'CLOSED' ORDER BY t.id";
        self.all(sql, [], |row| {
            let (workstream, task, title, since, stops) = row.try_into()?;
            Ok(Decision { workstream, task, title, since, stops })
        })
    }

    pub fn is_a_decision(&self, task: &Task) -> Result<bool> {
        self.exists("SELECT 1 FROM decisions WHERE task = ?", [task.uid])
    }
}

impl Tx<'_> {
    pub fn save_job(&self, job: &Job) -> Result<()> {
        let Terms { cli, workflow, max, lands } = &job.terms;
        let values = params![
            job.task,
            job.workstream,
            job.is_on,
            cli,
            workflow,
            max,
            lands,
            job.place,
            job.is_edited,
            job.stage,
            job.phase,
            job.judges,
            job.is_approved,
            job.setbacks,
            job.agent,
            job.run,
            job.feedback,
            job.was_reminded,
            job.hold,
            job.why,
            job.until,
            job.since,
            job.judged
        ];
        self.run(&format!("INSERT OR REPLACE INTO jobs VALUES ({}?)", "?,".repeat(values.len() - 1)), values)
            .map(drop)
    }

    /// Marks the jobs whose briefs the ops after `seq` change.
    pub fn mark_edited_jobs(&self, seq: i64) -> Result<()> {
        let sql = "UPDATE jobs SET is_edited = 1 WHERE task IN (
            SELECT task FROM ops WHERE seq > ? AND (entity IN ('note', 'edge') OR payload ->> '$.title' IS NOT NULL))";
        if self.exists("SELECT 1 FROM jobs", [])? {
            self.run(sql, [seq])?;
        }
        Ok(())
    }

    /// With `None` it is resumed.
    pub fn set_pause(&self, ws: &Workstream, why: Option<&str>) -> Result<()> {
        self.run("DELETE FROM pauses WHERE workstream = ?", [ws.uid])?;
        self.run("INSERT INTO pauses SELECT ?1, ?2 WHERE ?2 IS NOT NULL", params![ws.uid, why]).map(drop)
    }

    /// With `None` it has stopped.
    pub fn set_executor(&self, ws: &Workstream, pid: Option<i32>) -> Result<()> {
        self.run("DELETE FROM executors WHERE workstream = ?", [ws.uid])?;
        let sql = "INSERT INTO executors SELECT ?1, ?2, ?3 WHERE ?2 IS NOT NULL";
        self.run(sql, params![ws.uid, pid, pid.and_then(process::birthmark)]).map(drop)
    }

    pub fn add_decision(&self, task: Uid, stops: bool) -> Result<()> {
        self.run("INSERT INTO decisions VALUES (?, ?)", params![task, stops]).map(drop)
    }
}
