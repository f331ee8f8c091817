//! What is read only when someone looks at one thing closely.

use super::Event;
use crate::history::{Entity, log};
use crate::model::{Note, Result, Task, Time, Workstream};
use crate::store::Db;

/// One step of a task's story.
#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    Note(Note),
    Change(Event),
}

/// A task's notes and history, oldest first.
pub fn timeline(db: &Db, task: &Task) -> Result<Vec<Moment>> {
    let history = log::of_task(db, task.uid)?;
    let changes = history.iter().filter(|entry| entry.op.entity != Entity::Note).map(Event::of);
    let mut moments: Vec<_> = changes.map(Moment::Change).collect();
    moments.extend(db.notes(task.id)?.into_iter().map(Moment::Note));
    moments.sort_by_key(Moment::at);
    Ok(moments)
}

/// The exact `REMOTE: host:path` lines in the notes of unclosed tasks, as (task, host, path).
pub fn remote_workers(db: &Db, ws: &Workstream) -> Result<Vec<(String, String, String)>> {
    let mut found = Vec::new();
    for (task, note) in db.notes_mentioning(ws, "REMOTE: ")? {
        let places =
            note.lines().filter_map(|line| line.strip_prefix("REMOTE: ")?.trim_end().split_once(':'));
        for (host, path) in places {
            let worker = (task.clone(), host.to_owned(), path.to_owned());
            let is_word = |part: &str| !part.is_empty() && !part.contains(char::is_whitespace);
            if is_word(host) && is_word(path) && !found.contains(&worker) {
                found.push(worker);
            }
        }
    }
    Ok(found)
}

impl Moment {
    pub fn at(&self) -> Time {
        match self {
            Self::Note(note) => note.created_at,
            Self::Change(event) => event.at,
        }
    }
}
