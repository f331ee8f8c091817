//! Reading tasks, edges and notes.

use std::collections::BTreeSet;

use rusqlite::{Params, Row, params};

use super::Db;
use super::jobs::IN_HAND;
use super::values::size;
use crate::model::graph::Toward;
use crate::model::task::Order;
use crate::model::{
    Error, Holder, Note, Result, State, Status, Substate, Task, TaskId, Uid, Workstream, suggest,
};

/// An empty list means any.
#[derive(Default)]
pub struct TaskFilter {
    pub statuses: Vec<Status>,
    pub substates: Vec<Substate>,
}

const COLUMNS: &str = "t.id, t.uid, t.local_id, t.title, t.impact, t.effort_days,
    iif(t.owner_id IS NULL, NULL, (SELECT name FROM agents WHERE id = t.owner_id)), t.created_at, t.updated_at,
    t.substate, t.claimed_at, t.closed_at, t.holder, t.holder_machine, t.holder_run, t.claim";
/// `Order::Roi`, as the index `tasks_ready` holds it.
const BEST_FIRST: &str = "ORDER BY t.impact / t.effort_days DESC, t.effort_days, t.local_id";

/// The ready tasks of workstream ?1. One that the executor is stuck on may be half done, and is left to a person.
fn ready() -> String {
    format!(
        "t.workstream_id = ?1 AND t.substate = 'todo' AND t.open_blockers = 0 AND t.id NOT IN
        (SELECT id FROM jobs INDEXED BY jobs_in_hand CROSS JOIN tasks ON uid = task WHERE {IN_HAND} AND hold = 'stuck')"
    )
}

fn task(row: &Row) -> rusqlite::Result<Task> {
    let holder = match row.get(12)? {
        Some(name) => Some(Holder { name, machine: row.get(13)?, run: row.get(14)? }),
        None => None,
    };
    Ok(Task {
        id: row.get(0)?,
        uid: row.get(1)?,
        name: row.get(2)?,
        title: row.get(3)?,
        impact: row.get(4)?,
        effort_days: row.get(5)?,
        owner: row.get(6)?,
        created_at: row.get(7)?,
        updated_at: row.get(8)?,
        state: State {
            substate: row.get(9)?,
            claimed_at: row.get(10)?,
            closed_at: row.get(11)?,
            holder,
            claim: row.get(15)?,
        },
    })
}

impl Db {
    fn tasks_where(&self, rest: &str, params: impl Params) -> Result<Vec<Task>> {
        self.all(&format!("SELECT {COLUMNS} FROM tasks t WHERE {rest}"), params, task)
    }

    pub fn find_task(&self, ws: &Workstream, name: &str) -> Result<Option<Task>> {
        Ok(self.tasks_where("t.workstream_id = ? AND t.local_id = ?", params![ws.id, name])?.pop())
    }

    pub fn task(&self, ws: &Workstream, name: &str) -> Result<Task> {
        if let Some(task) = self.find_task(ws, name)? {
            return Ok(task);
        }
        // The dashboard shows a long id by its end.
        let like = "t.workstream_id = ?1 AND length(?2) > 1 AND substr(t.local_id, -length(?2)) = ?2 LIMIT 3";
        let alike = self.tasks_where(like, params![ws.id, name.trim_start_matches(['…', '~'])])?;
        let next = alike.iter().map(|task| suggest::show(&ws.name, &task.name));
        let message = format!("no task {name:?} in workstream {}", ws.name);
        Err(next
            .chain([suggest::tasks(&ws.name)])
            .fold(Error::not_found("TaskNotFoundError", message), Error::suggest))
    }

    pub fn task_by_uid(&self, uid: Uid) -> Result<Option<Task>> {
        Ok(self.tasks_where("t.uid = ?", [uid])?.pop())
    }

    /// The workstreams that have a task of this name.
    pub fn homes_of_task(&self, name: &str) -> Result<Vec<String>> {
        let sql =
            "SELECT w.name FROM workstreams w CROSS JOIN tasks t ON t.workstream_id = w.id AND t.local_id = ?
            ORDER BY w.name";
        self.all(sql, [name], |row| row.get(0))
    }

    /// Every task of the workstream, in the order of their row ids.
    pub fn tasks(&self, ws: &Workstream) -> Result<Vec<Task>> {
        self.tasks_where("t.id IN (SELECT id FROM tasks WHERE workstream_id = ?) ORDER BY t.id", [ws.id])
    }

    pub fn list_tasks(&self, ws: &Workstream, filter: &TaskFilter, order: Order) -> Result<Vec<Task>> {
        let mut tasks = self.tasks_where(&format!("t.workstream_id = ? {}", filter.sql()), [ws.id])?;
        tasks.sort_by(|a, b| order.key(a).cmp(&order.key(b)));
        Ok(tasks)
    }

    pub fn ready_tasks(
        &self,
        ws: &Workstream,
        filter: &TaskFilter,
        order: Order,
        most: Option<usize>,
    ) -> Result<Vec<Task>> {
        let (ready, filter) = (ready(), filter.sql());
        if let Some(most) = most.filter(|_| order == Order::Roi) {
            return self
                .tasks_where(&format!("{ready} {filter} {BEST_FIRST} LIMIT ?2"), [ws.id, most as i64]);
        }
        // They lie on most of the table's pages. In the table's order each is read once, and so needs no cache.
        self.conn.pragma_update(None, "cache_size", 16)?;
        let mut tasks =
            self.tasks_where(&format!("t.id IN (SELECT id FROM tasks t WHERE {ready}) {filter}"), [ws.id])?;
        tasks.sort_by_cached_key(|task| {
            let (first, second, name) = order.key(task);
            (first, second, name.to_owned())
        });
        tasks.truncate(most.unwrap_or(usize::MAX));
        Ok(tasks)
    }

    /// The best ready task that no other live agent owns.
    pub fn best_claimable(&self, ws: &Workstream, run: Option<Uid>) -> Result<Option<Task>> {
        let rest = format!("{} AND (t.owner_id IS NULL OR t.holder_run = ?2) {BEST_FIRST} LIMIT 1", ready());
        Ok(self.tasks_where(&rest, params![ws.id, run])?.pop())
    }

    /// The tasks of a live agent, which may be in any workstream, each with its workstream's name.
    pub fn owned_by(&self, agent_id: i64) -> Result<Vec<(String, Task)>> {
        self.placed("t.owner_id = ?", [agent_id])
    }

    /// Of those, the ones in progress, as (workstream, task).
    pub fn active_names(&self, agent_id: i64) -> Result<Vec<(String, String)>> {
        let sql = "SELECT w.name, t.local_id FROM tasks t CROSS JOIN workstreams w ON w.id = t.workstream_id
            WHERE t.owner_id = ? AND t.substate = 'active' ORDER BY t.claimed_at";
        self.all(sql, [agent_id], |row| row.try_into())
    }

    /// Whether two tasks of the workstream contend for a name, as after a merge.
    pub fn has_displaced_tasks(&self, ws: &Workstream) -> Result<bool> {
        Ok(self.count(
            "SELECT count(*) FROM tasks WHERE workstream_id = ? AND wanted_name IS NOT NULL",
            [ws.id],
        )? > 0)
    }

    /// Every task in progress, with its workstream's name.
    pub fn active_tasks(&self) -> Result<Vec<(String, Task)>> {
        self.placed("t.id IN (SELECT id FROM tasks WHERE substate = 'active')", [])
    }

    fn placed(&self, condition: &str, params: impl Params) -> Result<Vec<(String, Task)>> {
        let sql = format!(
            "SELECT {COLUMNS}, w.name FROM tasks t CROSS JOIN workstreams w ON w.id = t.workstream_id
             WHERE {condition} ORDER BY w.name, t.local_id"
        );
        self.all(&sql, params, |row| Ok((row.get(16)?, task(row)?)))
    }

    /// A task's direct blockers or dependents, by name.
    pub fn neighbours(&self, id: TaskId, toward: Toward) -> Result<Vec<Task>> {
        let ids = match toward {
            Toward::Blockers => "SELECT from_task_id FROM task_edges WHERE to_task_id = ?",
            Toward::Dependents => "SELECT to_task_id FROM task_edges WHERE from_task_id = ?",
        };
        self.tasks_where(&format!("t.id IN ({ids}) ORDER BY t.local_id"), [id])
    }

    pub fn blocker_ids(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.all("SELECT from_task_id FROM task_edges WHERE to_task_id = ?", [id], |row| row.get(0))
    }

    /// The names of the ready tasks that this one blocked.
    pub fn ready_dependents(&self, id: TaskId) -> Result<Vec<String>> {
        let sql = "SELECT t.local_id FROM task_edges e CROSS JOIN tasks t ON t.id = e.to_task_id
            WHERE e.from_task_id = ? AND t.substate = 'todo' AND t.open_blockers = 0 ORDER BY 1";
        self.all(sql, [id], |row| row.get(0))
    }

    /// Each edge of the workstream as (blocker, blocked).
    pub fn edges(&self, ws: &Workstream) -> Result<Vec<(TaskId, TaskId)>> {
        let sql = "SELECT from_task_id, to_task_id FROM task_edges
            WHERE from_task_id IN (SELECT id FROM tasks WHERE workstream_id = ?)";
        self.all(sql, [ws.id], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Everything that waits for this task, directly or not.
    pub fn downstream(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let sql = "WITH RECURSIVE down (id) AS (SELECT ? UNION SELECT to_task_id FROM task_edges, down WHERE from_task_id = id)
            SELECT id FROM down";
        self.all(sql, [id], |row| row.get(0))
    }

    /// Whether any of `later` waits for `task`, directly or not. It walks from both ends in ever longer
    /// turns, and so costs about as much as the side that has fewer tasks.
    pub fn any_waits_for(&self, later: &[TaskId], task: TaskId) -> Result<bool> {
        let walk = |from: &[TaskId], near: &str, far: &str, most: usize| {
            let sql = format!(
                "WITH RECURSIVE seen (id) AS (SELECT value FROM json_each(?)
                   UNION SELECT {far} FROM task_edges, seen WHERE {near} = seen.id LIMIT ?) SELECT id FROM seen"
            );
            let from = serde_json::to_string(&from.iter().map(|id| id.0).collect::<Vec<_>>())?;
            self.all::<TaskId>(&sql, params![from, most as i64], |row| row.get(0))
        };
        let (wanted, mut most): (BTreeSet<_>, _) = (later.iter().collect(), 64);
        loop {
            let down = walk(&[task], "from_task_id", "to_task_id", most)?;
            if down.len() < most {
                return Ok(down.iter().any(|id| wanted.contains(id)));
            }
            let up = walk(later, "to_task_id", "from_task_id", most)?;
            if up.len() < most {
                return Ok(up.contains(&task));
            }
            most *= 8;
        }
    }

    /// Everything that this task waits for, directly or not.
    pub fn upstream(&self, id: TaskId) -> Result<Vec<Task>> {
        let rest = "t.id != ?1 AND t.id IN (
            WITH RECURSIVE up (id) AS (SELECT ?1 UNION SELECT from_task_id FROM task_edges, up WHERE to_task_id = id)
            SELECT id FROM up)";
        self.tasks_where(rest, [id])
    }

    /// Oldest first.
    pub fn notes(&self, id: TaskId) -> Result<Vec<Note>> {
        let sql =
            "SELECT author, content, created_at FROM task_notes WHERE task_id = ? ORDER BY created_at, id";
        self.all(sql, [id], |row| {
            Ok(Note { author: row.get(0)?, content: row.get(1)?, created_at: row.get(2)? })
        })
    }

    /// Every task of every workstream: its id, whether it is closed, its workstream, and its name and title.
    pub fn all_task_words(&self) -> Result<Vec<(TaskId, bool, String, String)>> {
        let sql = "SELECT t.id, t.status = 'CLOSED', w.name, t.local_id || ' ' || t.title
            FROM tasks t CROSS JOIN workstreams w ON w.id = t.workstream_id";
        self.all(sql, [], |row| row.try_into())
    }

    /// Shows each note of the database, with its row id, and keeps none in memory.
    pub fn visit_notes(&self, mut visit: impl FnMut(i64, &str)) -> Result<()> {
        let each = |row: &Row| {
            visit(row.get(0)?, row.get_ref(1)?.as_str()?);
            Ok(())
        };
        self.all("SELECT id, content FROM task_notes", [], each).map(drop)
    }

    /// A note's task, the names of its workstream and its task, and its text.
    pub fn placed_note(&self, id: i64) -> Result<(TaskId, String, String, String)> {
        let sql = "SELECT t.id, w.name, t.local_id, n.content FROM task_notes n CROSS JOIN tasks t ON t.id = n.task_id
            CROSS JOIN workstreams w ON w.id = t.workstream_id WHERE n.id = ?";
        self.one(sql, [id], |row| row.try_into())
    }

    /// How many tasks of these workstreams are closed, how many there are, and how many are ready.
    pub fn progress(&self, workstreams: &[Workstream]) -> Result<(usize, usize, usize)> {
        let sql = "SELECT count(*) FILTER (WHERE status = 'CLOSED'), count(*),
                count(*) FILTER (WHERE substate = 'todo' AND open_blockers = 0)
            FROM tasks WHERE workstream_id IN (SELECT value FROM json_each(?))";
        let ids = serde_json::to_string(&workstreams.iter().map(|ws| ws.id).collect::<Vec<_>>())?;
        self.one(sql, [ids], |row| Ok((size(row, 0)?, size(row, 1)?, size(row, 2)?)))
    }

    /// Every row of the plan as a label and a JSON object, in terms that are the same on any machine.
    pub fn plan_rows(&self) -> Result<BTreeSet<(String, String)>> {
        let object = |table: &str, columns: &str| {
            let pairs: Vec<_> =
                columns.split(' ').map(|column| format!("'{column}', {table}.{column}")).collect();
            format!("json_object({})", pairs.join(", "))
        };
        let of_task = "uid title status substate impact effort_days created_at updated_at claimed_at closed_at \
            holder holder_machine holder_run claim open_blockers";
        let sql = &format!(
            "WITH t AS (SELECT w.name || '/' || local_id AS label, tasks.* FROM tasks JOIN workstreams w ON w.id = workstream_id)
            SELECT name, {} FROM workstreams w
            UNION ALL SELECT label, {} FROM t
            UNION ALL SELECT label || ' blocked by ' || b.local_id, {} FROM task_edges e
                JOIN t ON t.id = to_task_id JOIN tasks b ON b.id = from_task_id
            UNION ALL SELECT printf('%s note %016x', label, n.uid), {} FROM task_notes n JOIN t ON t.id = task_id",
            object("w", "uid created_at"),
            object("t", of_task),
            object("e", "created_at"),
            object("n", "author content created_at"),
        );
        Ok(self.all(sql, [], |row| row.try_into())?.into_iter().collect())
    }

    /// The notes of unclosed tasks that hold `needle`, each with its task's name.
    pub fn notes_mentioning(&self, ws: &Workstream, needle: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT t.local_id, n.content FROM tasks t JOIN task_notes n ON n.task_id = t.id
            WHERE t.workstream_id = ? AND t.status != 'CLOSED' AND instr(n.content, ?) ORDER BY 1, n.id";
        self.all(sql, params![ws.id, needle], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}

impl TaskFilter {
    fn sql(&self) -> String {
        fn among<T: ToString>(column: &str, values: &[T]) -> String {
            let words: Vec<_> = values.iter().map(T::to_string).collect();
            if words.is_empty() {
                String::new()
            } else {
                format!(" AND t.{column} IN ('{}')", words.join("', '"))
            }
        }
        among("status", &self.statuses) + &among("substate", &self.substates)
    }
}
