//! Turns the user's own SQL writes into ops, by comparing each touched row with the fold of its ops.

use std::collections::BTreeSet;

use rusqlite::{Row, params};

use super::fold::{Folded, folded};
use super::log::fresh_uid;
use super::project::{project, touch};
use super::{Action, Entity, Fields, Subject, Verb};
use crate::model::name::Named;
use crate::model::{Error, Holder, Result, State, Status, Substate, Time, Uid, task};
use crate::store::sql::Outcome;
use crate::sys;

/// A row of `tasks` as the user's SQL left it, before any of it is trusted.
struct RawTask {
    subject: Subject,
    name: String,
    title: String,
    impact: f64,
    effort_days: f64,
    status: String,
    substate: Option<String>,
    /// The owning agent's name and run.
    owner: Option<(String, Uid)>,
    /// Created, updated, claimed, closed.
    times: [Option<String>; 4],
}

impl Action<'_> {
    /// Runs `sql`. Also returns the workstreams that gained an edge, for the caller to check for cycles.
    pub fn run_sql(&mut self, sql: &str) -> Result<(Outcome, BTreeSet<Uid>)> {
        let outcome = self.tx.run_watched(sql)?;
        self.capture_workstreams()?;
        self.capture_tasks()?;
        let with_new_edges = self.capture_edges()?;
        self.capture_notes()?;
        Ok((outcome, with_new_edges))
    }

    fn capture_workstreams(&mut self) -> Result<()> {
        self.capture_removals(Entity::Workstream, "workstreams", |_, _| Ok(true))?;
        let sql = "SELECT id, uid, name, wanted_name, created_at FROM workstreams
            WHERE id IN (SELECT id FROM touched WHERE entity = 'workstream')";
        type Raw = (i64, Option<Uid>, String, Option<String>, Option<String>);
        for (id, uid, name, wanted, created_at) in self.all::<Raw>(sql, [], |row| row.try_into())? {
            let key = uid.map_or_else(|| fresh_uid(self, Uid::ROOT, &name), Ok)?;
            let subject = Subject { workstream: key, task: None, label: name.clone() };
            let name =
                wanted.filter(|wanted| Named::Workstream.displaced(wanted, key) == name).unwrap_or(name);
            let fields = Fields { name: Some(name), created_at: time(&created_at)?, ..Fields::default() };
            self.run("UPDATE workstreams SET uid = ? WHERE id = ?", params![key, id])?;
            self.capture_row(Entity::Workstream, key, &subject, fields, false)?;
        }
        Ok(())
    }

    fn capture_tasks(&mut self) -> Result<()> {
        self.capture_removals(Entity::Task, "tasks", |action, row| {
            Ok(action.workstream_by_uid(row.workstream)?.is_some())
        })?;
        let new = "SELECT t.id, w.uid, t.local_id FROM tasks t JOIN workstreams w ON w.id = t.workstream_id WHERE t.uid IS NULL";
        for (id, workstream, name) in self.all::<(i64, Uid, String)>(new, [], |row| row.try_into())? {
            self.run(
                "UPDATE tasks SET uid = ? WHERE id = ?",
                params![fresh_uid(self, workstream, &name)?, id],
            )?;
        }
        let sql = "SELECT w.uid, t.uid, w.name || '/' || t.local_id, t.local_id, t.wanted_name, t.title, t.impact,
                t.effort_days, t.status, t.substate, a.name, a.run, t.created_at, t.updated_at, t.claimed_at, t.closed_at
            FROM tasks t JOIN workstreams w ON w.id = t.workstream_id LEFT JOIN agents a ON a.id = t.owner_id
            WHERE t.id IN (SELECT id FROM touched WHERE entity = 'task')";
        for raw in self.all(sql, [], raw_task).map_err(|cause| Error::usage(cause.message))? {
            self.capture_task(&raw).map_err(|error| error.within(&raw.subject.label))?;
        }
        Ok(())
    }

    fn capture_task(&mut self, raw: &RawTask) -> Result<()> {
        if raw.impact.fract() != 0.0 {
            return Err(Error::usage(format!("impact must be a whole number, not {}", raw.impact)));
        }
        let key = raw.subject.uid();
        let before = folded(self, key)?.and_then(|row| row.fields.state).unwrap_or_default();
        let fields = Fields {
            name: Some(raw.name.clone()),
            title: Some(raw.title.clone()),
            impact: Some(task::check_impact(raw.impact as i64)?),
            effort_days: Some(raw.effort_days),
            state: Some(self.state_of(raw, &before)?),
            created_at: time(&raw.times[0])?,
            ..Fields::default()
        };
        let newest = "SELECT created_at FROM ops WHERE task = ? ORDER BY hlc DESC, writer DESC";
        let was_updated: Option<Time> = self.first(newest, [key], |row| row.get(0))?;
        let dated = time(&raw.times[1])?.filter(|&updated| Some(updated) != was_updated);
        let now = self.at;
        self.at = dated.unwrap_or(now);
        self.capture_row(Entity::Task, key, &raw.subject, fields, dated.is_some())?;
        self.at = now;
        Ok(())
    }

    /// Completes a change of status, substate or owner, as the verbs would have.
    fn state_of(&self, raw: &RawTask, before: &State) -> Result<State> {
        let unknown = |what, value: &str| Error::usage(format!("{value:?} is not a {what}"));
        // The triggers that count open blockers go by the exact spelling.
        let status = raw.status.parse::<Status>().ok().filter(|status| status.to_string() == raw.status);
        let status = status.ok_or_else(|| unknown("status; use OPEN, IN_PROGRESS or CLOSED", &raw.status))?;
        let given = raw
            .substate
            .as_deref()
            .map(|text| text.parse::<Substate>().map_err(|_| unknown("substate", text)));
        let substate = match given.transpose()? {
            Some(given) if given.status() == status => given,
            Some(given) if given != before.substate => {
                return Err(Error::usage(format!(
                    "the substate {given} belongs to {}, not {status}",
                    given.status()
                )));
            }
            _ => status.default_substate(),
        };
        let held_by = before.holder.as_ref().and_then(|holder| holder.run);
        let was_owned = held_by.map(|run| self.agent_by_token(run)).transpose()?.flatten().is_some();
        let holder = match &raw.owner {
            Some((_, run)) if held_by == Some(*run) => before.holder.clone(),
            Some((name, run)) => {
                Some(Holder { name: name.clone(), machine: sys::hostname(), run: Some(*run) })
            }
            None => before
                .holder
                .clone()
                .filter(|_| !was_owned && (status != Status::Open || substate == before.substate)),
        };
        let mut state = before.moved(substate, holder, self.at, sys::random_uid());
        let (claimed_at, closed_at) = (time(&raw.times[2])?, time(&raw.times[3])?);
        if claimed_at != before.claimed_at {
            state.claimed_at = claimed_at;
        }
        if closed_at != before.closed_at && status == Status::Closed {
            state.closed_at = closed_at.or(state.closed_at);
        }
        Ok(state)
    }

    fn capture_edges(&mut self) -> Result<BTreeSet<Uid>> {
        let sql =
            "SELECT wf.uid, f.uid, wf.name || '/' || f.local_id, wt.uid, t.uid, wt.name || '/' || t.local_id,
                e.to_task_id IS NOT NULL, e.created_at
            FROM (SELECT DISTINCT uid AS from_id, other AS to_id FROM touched WHERE entity = 'edge')
            JOIN tasks f ON f.id = from_id JOIN workstreams wf ON wf.id = f.workstream_id
            JOIN tasks t ON t.id = to_id JOIN workstreams wt ON wt.id = t.workstream_id
            LEFT JOIN task_edges e ON e.from_task_id = from_id AND e.to_task_id = to_id";
        let edges = self.all(sql, [], |row| {
            Ok((subject(row, 0)?, subject(row, 3)?, row.get::<_, bool>(6)?, row.get(7)?))
        })?;
        let mut with_new_edges = BTreeSet::new();
        for (blocker, blocked, present, created_at) in edges {
            let key = Uid::edge(blocker.uid(), blocked.uid());
            let before = folded(self, key)?.filter(|row| row.alive);
            let created_at = time(&created_at)?;
            if !present {
                if before.is_some() {
                    self.edge(Verb::Del, &blocker, &blocked, None)?;
                }
            } else if blocker.workstream != blocked.workstream {
                let message = format!("{} and {} are in different workstreams", blocker.label, blocked.label);
                return Err(Error::conflict("CrossWorkstreamEdgeError", message));
            } else if before.is_some_and(|row| created_at.is_none() || created_at == row.fields.created_at) {
                project(&self.tx, Entity::Edge, key)?;
            } else {
                self.edge(Verb::Add, &blocker, &blocked, created_at)?;
                with_new_edges.insert(blocked.workstream);
            }
        }
        Ok(with_new_edges)
    }

    fn capture_notes(&mut self) -> Result<()> {
        self.capture_removals(Entity::Note, "task_notes", |action, row| {
            Ok(action.task_by_uid(row.task.unwrap_or_default())?.is_some())
        })?;
        let sql = "SELECT w.uid, t.uid, w.name || '/' || t.local_id, n.id, n.uid, coalesce(n.author, ''), n.content, n.created_at
            FROM task_notes n JOIN tasks t ON t.id = n.task_id JOIN workstreams w ON w.id = t.workstream_id
            WHERE n.id IN (SELECT id FROM touched WHERE entity = 'note')";
        let read = |row: &Row| {
            let fields = Fields { author: row.get(5)?, content: row.get(6)?, ..Fields::default() };
            Ok((subject(row, 0)?, row.get::<_, i64>(3)?, row.get::<_, Option<Uid>>(4)?, fields, row.get(7)?))
        };
        for (task, id, uid, fields, created_at) in
            self.all(sql, [], read).map_err(|cause| Error::usage(cause.message))?
        {
            let key = uid.unwrap_or_else(sys::random_uid);
            self.run("UPDATE task_notes SET uid = ? WHERE id = ?", params![key, id])?;
            self.capture_row(
                Entity::Note,
                key,
                &task,
                Fields { created_at: time(&created_at)?, ..fields },
                false,
            )?;
        }
        Ok(())
    }

    /// Records the rows that are gone, less those that went with their parent.
    fn capture_removals(
        &mut self,
        entity: Entity,
        table: &str,
        has_parent: impl Fn(&Self, &Folded) -> Result<bool>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT DISTINCT uid FROM touched t WHERE entity = '{entity}' AND uid IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM {table} WHERE uid = t.uid)"
        );
        for key in self.all(&sql, [], |row| row.get(0))? {
            if let Some(row) = folded(self, key)?
                && has_parent(self, &row)?
            {
                let subject = Subject { workstream: row.workstream, task: row.task, label: row.label };
                self.record(entity, Verb::Del, key, &subject, Fields::default())?;
            }
        }
        Ok(())
    }

    /// Records a new row whole, and of an old one the fields that differ.
    fn capture_row(
        &mut self,
        entity: Entity,
        key: Uid,
        subject: &Subject,
        now: Fields,
        force: bool,
    ) -> Result<()> {
        let Some(Folded { fields: before, .. }) = folded(self, key)? else {
            let fields = Fields { created_at: now.created_at.or(Some(self.at)), ..now };
            return self.record(entity, Verb::Add, key, subject, fields);
        };
        let fields = now
            .apart_from(&Fields { state: before.state.clone().or_else(|| Some(State::default())), ..before });
        if force || fields != Fields::default() {
            return self.record(entity, Verb::Put, key, subject, fields);
        }
        // Nothing to record, but the SQL may have blanked or respelt a value.
        project(&self.tx, entity, key)?;
        subject.task.map_or(Ok(()), |task| touch(&self.tx, task))
    }
}

fn subject(row: &Row, first: usize) -> rusqlite::Result<Subject> {
    Ok(Subject { workstream: row.get(first)?, task: row.get(first + 1)?, label: row.get(first + 2)? })
}

fn raw_task(row: &Row) -> rusqlite::Result<RawTask> {
    let subject = subject(row, 0)?;
    let (name, wanted): (String, Option<String>) = (row.get(3)?, row.get(4)?);
    Ok(RawTask {
        name: wanted.filter(|wanted| Named::Task.displaced(wanted, subject.uid()) == name).unwrap_or(name),
        subject,
        title: row.get(5)?,
        impact: row.get(6)?,
        effort_days: row.get(7)?,
        status: row.get(8)?,
        substate: row.get(9)?,
        owner: row.get::<_, Option<String>>(10)?.zip(row.get(11)?),
        times: [row.get(12)?, row.get(13)?, row.get(14)?, row.get(15)?],
    })
}

fn time(text: &Option<String>) -> Result<Option<Time>> {
    text.as_deref().map(str::parse).transpose()
}
