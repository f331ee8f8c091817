//! Adding, editing, annotating and deleting tasks.

use super::{Crew, Ref, edges, workstreams};
use crate::history::{Fields, Subject, Verb};
use crate::model::graph::Toward;
use crate::model::name::{self, Named};
use crate::model::{Error, Note, Result, Task, Workstream, suggest, text};
use crate::store::Db;

pub struct NewTask {
    /// Made from the title if there is none.
    pub id: Option<String>,
    pub title: String,
    pub impact: u8,
    pub effort_days: f64,
    pub blocked_by: Vec<String>,
    pub note: Option<String>,
    pub note_author: Option<String>,
}

pub struct Added {
    pub task: Task,
    pub blockers: Vec<Task>,
    pub note: Option<Note>,
    /// The whole id that the title would have given, if it had to be cut.
    pub uncut: Option<String>,
    pub created_workstream: bool,
}

pub struct Deletion {
    /// The live agent that has it in progress.
    pub worker: Option<String>,
    pub edges: usize,
    pub notes: usize,
    pub dependents: Vec<String>,
}

impl Crew {
    /// Creates the workstream too if need be.
    pub fn add_task(&mut self, workstream: &str, new: NewTask) -> Result<Added> {
        text::check_title(&new.title)?;
        let home = self.home_if_new(workstream)?;
        let mut action = self.act("task.add")?;
        let (ws, created_workstream) = workstreams::ensure(&mut action, workstream, home.as_ref())?;
        let (id, uncut) = match new.id {
            Some(id) if action.find_task(&ws, &id)?.is_some() => {
                let message = format!("task {id} already exists in workstream {workstream}");
                return Err(
                    Error::conflict("TaskExistsError", message).suggest(suggest::show(workstream, &id))
                );
            }
            Some(id) => (id, None),
            None => {
                name::slug(&new.title).and_then(|slug| Ok((unused(&action, &ws, &slug.id)?, slug.uncut)))?
            }
        };
        Named::Task.check(&id)?;
        let blockers = edges::blockers_named(&action, &ws, &id, &new.blocked_by)?;
        let (title, impact, effort_days) = (Some(new.title), Some(new.impact), Some(new.effort_days));
        let subject =
            action.add_task(&ws, &id, Fields { title, impact, effort_days, ..Fields::default() })?;
        for blocker in &blockers {
            action.edge(Verb::Add, &Subject::task(&ws, blocker), &subject, None)?;
        }
        let task_has_note = new.note.is_some();
        if task_has_note {
            action.add_note(
                &subject,
                Fields { content: new.note, author: new.note_author, ..Fields::default() },
            )?;
        }
        let task = action.task(&ws, &id)?;
        let note = if task_has_note { action.notes(task.id)?.pop() } else { None };
        action.commit()?;
        Ok(Added { task, blockers, note, uncut, created_workstream })
    }

    pub fn add_note(&mut self, task: &Ref, content: String, author: Option<String>) -> Result<Note> {
        let (mut action, ws, task) = self.act_on("task.note", task)?;
        let author = author.or_else(|| Some(action.actor().into()));
        let fields = Fields { content: Some(content.clone()), author: author.clone(), ..Fields::default() };
        action.add_note(&Subject::task(&ws, &task), fields)?;
        let note = Note { author, content, created_at: action.at };
        action.commit()?;
        Ok(note)
    }

    /// Sets the title, impact and effort in `wanted`. Returns the task and the names of those that changed.
    pub fn update_task(&mut self, task: &Ref, wanted: Fields) -> Result<(Task, Vec<&'static str>)> {
        let (mut action, ws, task) = self.act_on("task.update", task)?;
        let fields = Fields {
            title: wanted.title.filter(|title| *title != task.title),
            impact: wanted.impact.filter(|&impact| impact != task.impact),
            effort_days: wanted.effort_days.filter(|&days| days != task.effort_days),
            ..Fields::default()
        };
        let changed = [
            fields.title.as_ref().map(|_| "title"),
            fields.impact.map(|_| "impact"),
            fields.effort_days.map(|_| "effortDays"),
        ];
        if fields != Fields::default() {
            action.put(&Subject::task(&ws, &task), fields)?;
        }
        let task = action.task(&ws, &task.name)?;
        action.commit()?;
        Ok((task, changed.into_iter().flatten().collect()))
    }

    /// Without `confirmed` it only says what would go.
    pub fn delete_task(&mut self, task: &Ref, confirmed: bool) -> Result<Deletion> {
        let (mut action, ws, task) = self.act_on("task.delete", task)?;
        let dependents = action.neighbours(task.id, Toward::Dependents)?;
        let dependents: Vec<_> = dependents.into_iter().map(|dependent| dependent.name).collect();
        let (edges, notes) =
            (dependents.len() + action.blocker_ids(task.id)?.len(), action.notes(task.id)?.len());
        if confirmed {
            action.delete(&Subject::task(&ws, &task), Fields::remark(&task.title))?;
            action.commit()?;
        }
        Ok(Deletion { worker: task.owner.clone().filter(|_| !task.is_closed()), edges, notes, dependents })
    }
}

pub(super) fn unused(db: &Db, ws: &Workstream, slug: &str) -> Result<String> {
    let (mut id, mut number) = (slug.to_owned(), 1);
    while db.find_task(ws, &id)?.is_some() {
        number += 1;
        id = name::suffixed(slug, &format!("_{number}"), Named::Task.max_length());
    }
    Ok(id)
}
