//! The verbs that change what a task is.

use serde_json::json;

use super::{Add, Note, Update};
use crate::cli::output::Reply;
use crate::cli::{Context, input};
use crate::crew::{Crew, NewTask, Ref, Rewired};
use crate::history::Fields;
use crate::model::name::split_ref;
use crate::model::text::{count, some_of};
use crate::model::{Error, Result, suggest, task};
use crate::view::json;

pub fn add(context: &mut Context, args: &Add) -> Result<Reply> {
    if args.title == "-" && args.note.as_deref() == Some("-") {
        return Err(Error::usage("only one of the title and the note can come from standard input"));
    }
    let (workstream, id) = args.id.as_deref().map(split_ref).unzip();
    let ws = context.workstream_name(workstream.flatten())?;
    let new = NewTask {
        id: id.map(Into::into),
        title: input::title(&args.title)?,
        impact: task::check_impact(args.impact)?,
        effort_days: task::check_effort(args.effort_days)?,
        blocked_by: input::values("--blocked-by", &args.blocked_by)?,
        note: args.note.as_deref().map(input::note).transpose()?,
        note_author: args.note_author.clone(),
    };
    let added = context.crew.add_task(&ws, new)?;
    let (task, blockers) =
        (&added.task, added.blockers.iter().map(|blocker| &*blocker.name).collect::<Vec<_>>());
    let mut value = json!({ "task": json::task(&ws, task), "blockers": blockers });
    added.note.iter().for_each(|note| value["note"] = json::note(note));
    if let Some(uncut) = &added.uncut {
        (value["truncated"], value["originalSlug"]) = (true.into(), uncut.clone().into());
    }
    let line = format!(
        "Added task {} (workstream={ws}, impact={}, effort={})",
        task.name, task.impact, task.effort_days
    );
    let is_ready = added.blockers.iter().all(|blocker| blocker.is_closed());
    Ok(Reply::new(line, value)
        .line((!blockers.is_empty()).then(|| format!("  blocked by: {}", blockers.join(", "))))
        .warn(added.created_workstream.then(|| format!("there was no workstream {ws}, so it was created")))
        .warn(added.uncut.map(|_| format!("the id was cut to {}; give an id to choose your own", task.name)))
        .next([if is_ready { suggest::claim_self(&ws, &task.name) } else { suggest::tree(&ws, &task.name) }]))
}

pub fn note(context: &mut Context, args: &Note) -> Result<Reply> {
    let task = context.reference(&args.task.id)?;
    let content = input::note(args.text.as_ref().or(args.flag.as_ref()).map_or("", |text| text))?;
    let note = context.crew.add_note(&task, content, args.author.clone())?;
    let value = json!({ "taskName": task.name, "note": json::note(&note) });
    Ok(Reply::new(format!("Noted on {}", task.name), value)
        .next([suggest::notes(&task.workstream, &task.name)]))
}

pub fn update(context: &mut Context, args: &Update) -> Result<Reply> {
    let task = context.reference(&args.task.id)?;
    let wanted = Fields {
        title: args.title.as_deref().map(input::title).transpose()?,
        impact: args.impact.map(task::check_impact).transpose()?,
        effort_days: args.effort_days,
        ..Fields::default()
    };
    let (updated, changed) = context.crew.update_task(&task, wanted)?;
    let line = match changed[..] {
        [] => format!("{} is already so (no change)", task.name),
        _ => format!("Updated {}: {}", task.name, changed.join(", ")),
    };
    let shown = json::task(&task.workstream, &updated);
    Ok(Reply::new(
        line,
        json!({ "taskName": task.name, "updated": !changed.is_empty(), "changedFields": changed, "task": shown }),
    ))
}

pub fn delete(context: &mut Context, id: &str, yes: bool) -> Result<Reply> {
    let task = context.reference(id)?;
    let gone = context.crew.delete_task(&task, yes)?;
    let (verb, edges, notes) =
        (if yes { "Deleted" } else { "Would delete" }, count(gone.edges, "edge"), count(gone.notes, "note"));
    let value = json!({
        "taskName": task.name,
        "deleted": yes,
        "dryRun": !yes,
        "deletedEdges": gone.edges,
        "deletedNotes": gone.notes,
        "dependents": gone.dependents,
    });
    Ok(Reply::new(format!("{verb} {} with {edges} and {notes}", task.name), value)
        .line(
            (!gone.dependents.is_empty())
                .then(|| format!("  no longer waiting for it: {}", some_of(&gone.dependents, 12))),
        )
        .warn(gone.worker.as_ref().map(|agent| format!("{agent} is at work on it")))
        .next((!yes).then(|| suggest::delete(&task.workstream, &task.name))))
}

pub fn blockers(by: &[String]) -> Result<Vec<String>> {
    Some(input::values("--by", by)?)
        .filter(|names| !names.is_empty())
        .ok_or_else(|| Error::usage("--by names no task"))
}

pub fn rewire(
    context: &mut Context,
    id: &str,
    names: &[String],
    verb: fn(&mut Crew, &Ref, &[String]) -> Result<Rewired>,
) -> Result<Reply> {
    let task = context.reference(id)?;
    let Rewired { added, removed, blockers } = verb(&mut context.crew, &task, names)?;
    let changed = added.len() + removed.len() > 0;
    let now = if blockers.is_empty() {
        "has no blockers".into()
    } else {
        format!("is blocked by {}", some_of(&blockers, 12))
    };
    let value = json!({ "taskName": task.name, "changed": changed, "added": added, "removed": removed, "blockers": blockers });
    Ok(Reply::new(format!("{} {now}{}", task.name, if changed { "" } else { " (no change)" }), value)
        .next([suggest::tree(&task.workstream, &task.name)]))
}
