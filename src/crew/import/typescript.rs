//! A database of the TypeScript mu, which is only read. Its present rows come over, and not its log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::foreign::{names, note, titled};
use super::{Imported, Incoming, LeftOut, NewEdge, NewTask, invalid};
use crate::history::Fields;
use crate::model::name::{self, Named};
use crate::model::{Holder, Result, State, Status, Substate, Time, text};
use crate::store::Db;
use crate::sys;

pub struct Plan {
    pub workstream: String,
    pub created_at: Option<Time>,
    pub(super) incoming: Incoming,
}

const SCHEMAS: std::ops::RangeInclusive<i64> = 11..=13;

/// Those that exist where its versions 3 and 4 keep them.
pub fn usual_places() -> Vec<PathBuf> {
    let home = || Some(std::env::home_dir()?.join(".local/state"));
    let state = sys::variable("XDG_STATE_HOME").map(PathBuf::from).or_else(home);
    state
        .iter()
        .flat_map(|state| ["mu", "mu-next"].map(|it| state.join(it).join("mu.db")))
        .filter(|db| db.is_file())
        .collect()
}

pub fn read(path: &Path) -> Result<Vec<Plan>> {
    Db::look_at_foreign(path, |db| {
        if !db.has_column("schema_version", "version")? || !db.has_column("task_edges", "from_task_id")? {
            let is_ours = db.has_column("ops", "writer")?;
            return Err(invalid(if is_ours {
                "this is a database of this mu; take it in with `mu sync --from`"
            } else {
                "this is no database of the TypeScript mu"
            }));
        }
        let schema = db.one("SELECT max(version) FROM schema_version", [], |row| row.get(0))?;
        if !SCHEMAS.contains(&schema) {
            return Err(invalid(format!(
                "it has schema {schema}, and mu reads 11 to 13; the TypeScript mu's migration script upgrades older ones"
            )));
        }
        let live =
            if db.has_column("workstreams", "torn_down_at")? { "torn_down_at IS NULL" } else { "true" };
        let sql = format!("SELECT id, name, created_at FROM workstreams WHERE {live} ORDER BY id");
        let plan = |(id, name, created_at): (i64, String, Option<String>)| {
            let name = name::from_foreign(name.strip_prefix("mu-").unwrap_or(&name));
            let workstream = name::suffixed(&name, "", Named::Workstream.max_length());
            Ok(Plan { workstream, created_at: time(created_at), incoming: incoming(db, id)? })
        };
        db.all(&sql, [], |row| row.try_into())?.into_iter().map(plan).collect()
    })
}

fn incoming(db: &Db, workstream: i64) -> Result<Incoming> {
    let sql =
        "SELECT t.id, local_id, title, t.status, substate, impact, effort_days, t.created_at, t.updated_at,
        (SELECT name FROM agents WHERE id = owner_id) FROM tasks t WHERE workstream_id = ? ORDER BY t.id";
    type Text = Option<String>;
    type Row = (i64, String, String, String, Text, i64, f64, Text, Text, Text);
    let rows: Vec<Row> = db.all(sql, [workstream], |row| row.try_into())?;
    let names = names(rows.iter().map(|row| row.1.as_str()));
    let named: HashMap<_, _> = rows.iter().map(|row| (row.0, &names[row.1.as_str()])).collect();
    let report = Imported { format: "typescript-mu", ..Imported::default() };
    let mut incoming = Incoming { lenient: true, report, ..Incoming::default() };
    for (id, _, title, status, substate, impact, effort, created_at, updated_at, owner) in
        rows.iter().cloned()
    {
        let (created_at, updated_at) = (time(created_at), time(updated_at));
        let (title, whole_title) = titled(&title, named[&id], created_at);
        let sql = "SELECT author, content, created_at FROM task_notes WHERE task_id = ? ORDER BY id";
        let notes: Vec<(Text, String, Text)> = db.all(sql, [id], |row| row.try_into())?;
        let parts = |(author, content, at): &(Text, String, Text)| {
            pieces(content)
                .filter_map(|piece| note("", piece, author.as_deref(), time(at.clone())))
                .collect::<Vec<_>>()
        };
        incoming.tasks.push(NewTask {
            line: 0,
            name: named[&id].clone(),
            fields: Fields {
                title: Some(title),
                impact: Some(impact.clamp(1, 100) as u8),
                effort_days: Some(effort.clamp(1e-6, 1e6)),
                state: Some(state(&status, substate.as_deref(), owner, updated_at.unwrap_or_else(sys::now))),
                created_at,
                ..Fields::default()
            },
            updated_at,
            notes: whole_title.into_iter().chain(notes.iter().flat_map(parts)).collect(),
        });
    }
    let sql = "SELECT from_task_id, b.local_id, to_task_id, e.created_at FROM task_edges e JOIN tasks b ON b.id = from_task_id
        JOIN tasks t ON t.id = to_task_id WHERE t.workstream_id = ? ORDER BY e.created_at";
    for (from, foreign, to, created_at) in
        db.all::<(i64, String, i64, Text)>(sql, [workstream], |row| row.try_into())?
    {
        let blocked = named[&to].clone();
        match named.get(&from) {
            Some(&blocker) => incoming.edges.push(NewEdge {
                line: 0,
                blocker: blocker.clone(),
                blocked,
                created_at: time(created_at),
            }),
            None => incoming.report.left_out.push(LeftOut {
                task: blocked,
                blocker: foreign,
                reason: "in another workstream",
            }),
        }
    }
    Ok(incoming)
}

/// It has no times of claims and closes, so the last update stands for them. Its agents do not come along.
fn state(status: &str, substate: Option<&str>, owner: Option<String>, updated: Time) -> State {
    let status = status.parse().unwrap_or(Status::Open);
    let substate =
        substate.and_then(|word| if word == "triage" { Some(Substate::Parked) } else { word.parse().ok() });
    let substate = substate.filter(|it| it.status() == status).unwrap_or(status.default_substate());
    let name = owner
        .filter(|_| status != Status::Open)
        .or((status == Status::InProgress).then(|| "imported".into()));
    let holder = name.map(|name| Holder { name, machine: sys::hostname(), run: None });
    State::default().moved(substate, holder, updated, sys::random_uid())
}

/// A note that is over the limit becomes several.
fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(text::BODY_BYTES));
        (!piece.is_empty()).then_some(piece)
    })
}

fn time(text: Option<String>) -> Option<Time> {
    text?.parse().ok()
}
