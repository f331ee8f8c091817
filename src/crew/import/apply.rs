//! Merges what a file holds into a workstream.

use std::collections::{HashMap, HashSet};

use super::{Imported, Incoming, LeftOut, NewEdge, NewTask, at_line};
use crate::board::Plan;
use crate::crew::edges::cycle_error;
use crate::history::{Action, Entity, Fields, Subject, Verb, log};
use crate::model::graph::{Graph, Toward};
use crate::model::{Error, Result, Uid, Workstream};

/// The workstream's tasks as they will be: those of `Plan` under their own indexes, then the new ones.
struct Nodes {
    subjects: Vec<Subject>,
    /// `None` for a task of the file that was deleted here.
    by_name: HashMap<String, Option<usize>>,
}

type Placed<'a> = ((usize, usize), &'a NewEdge);

pub fn apply(action: &mut Action, ws: &Workstream, incoming: Incoming) -> Result<Imported> {
    let Incoming { tasks, edges, lenient, mut report } = incoming;
    let (plan, now) = (Plan::load(action, ws)?, action.at);
    let mut nodes = Nodes {
        subjects: plan.tasks.iter().map(|task| Subject::task(ws, task)).collect(),
        by_name: plan
            .tasks
            .iter()
            .enumerate()
            .map(|(index, task)| (task.name.clone(), Some(index)))
            .collect(),
    };
    let by_uid: HashMap<_, _> =
        plan.tasks.iter().enumerate().map(|(index, task)| (task.uid, index)).collect();
    // A task's newest op says when it was last updated, so each of its ops gets that time.
    let mut updated = vec![now; plan.tasks.len()];
    for task in tasks {
        let (line, first_uid) = (task.line, ws.uid.child(&task.name, 0));
        if !nodes.by_name.contains_key(&task.name) && log::was_kept(action, first_uid)? {
            // It came in before, and has been renamed or deleted since.
            nodes.by_name.insert(task.name.clone(), by_uid.get(&first_uid).copied());
        }
        let known = nodes.by_name.get(&task.name).copied();
        action.at = task.updated_at.filter(|_| known.is_none()).unwrap_or(now);
        match known {
            Some(index) => {
                report.existing += 1;
                index.map_or(Ok(()), |index| add_new_notes(action, &nodes.subjects[index], task, &mut report))
            }
            None => {
                updated.push(action.at);
                add_task(action, ws, task, &mut nodes, &mut report)
            }
        }
        .map_err(at_line(line))?;
    }

    let new = new_edges(action, &nodes, &edges)?;
    for ((blocker, blocked), edge) in acyclic(&plan, &nodes, new, lenient, &mut report)? {
        action.at = updated[blocked];
        action.edge(Verb::Add, &nodes.subjects[blocker], &nodes.subjects[blocked], edge.created_at)?;
        report.edges += 1;
    }
    Ok(report)
}

fn add_task(
    action: &mut Action,
    ws: &Workstream,
    task: NewTask,
    nodes: &mut Nodes,
    report: &mut Imported,
) -> Result<()> {
    let subject = action.add_task(ws, &task.name, task.fields)?;
    report.tasks += 1;
    add_notes(action, &subject, task.notes, report)?;
    nodes.by_name.insert(task.name, Some(nodes.subjects.len()));
    nodes.subjects.push(subject);
    Ok(())
}

/// Adds the notes that the task has never had, so that one which was edited or deleted here stays so.
fn add_new_notes(action: &mut Action, subject: &Subject, task: NewTask, report: &mut Imported) -> Result<()> {
    if task.notes.is_empty() {
        return Ok(());
    }
    let history = log::of_task(action, subject.uid())?.into_iter().map(|entry| entry.op);
    let mut had = HashSet::new();
    for op in history.filter(|op| op.entity == Entity::Note) {
        had.extend(log::was_kept(action, op.key)?.then_some(op.fields.content));
    }
    add_notes(action, subject, task.notes.into_iter().filter(|note| !had.contains(&note.content)), report)
}

/// Their uids come from their text, so that two machines that import one file make the same notes.
fn add_notes(
    action: &mut Action,
    task: &Subject,
    notes: impl IntoIterator<Item = Fields>,
    report: &mut Imported,
) -> Result<()> {
    let mut repeats = HashMap::new();
    for note in notes {
        let first = task.uid().child(note.content.as_deref().unwrap_or_default(), 0);
        let before = *repeats.entry(first).and_modify(|count| *count += 1).or_insert(0);
        action.add_note_as(first.child("", before), task, note)?;
        report.notes += 1;
    }
    Ok(())
}

/// The edges that have never existed here, each once.
fn new_edges<'a>(action: &Action, nodes: &Nodes, edges: &'a [NewEdge]) -> Result<Vec<Placed<'a>>> {
    let (mut seen, mut new) = (HashSet::new(), Vec::new());
    for edge in edges {
        let node = |name: &String| {
            nodes.by_name.get(name).copied().ok_or_else(|| {
                let message = format!("the blocker {name:?} is neither in the file nor in the workstream");
                at_line(edge.line)(Error::not_found("TaskNotFoundError", message))
            })
        };
        if let Some(pair @ (blocker, blocked)) = node(&edge.blocker)?.zip(node(&edge.blocked)?)
            && seen.insert(pair)
            && !log::was_kept(
                action,
                Uid::edge(nodes.subjects[blocker].uid(), nodes.subjects[blocked].uid()),
            )?
        {
            new.push((pair, edge));
        }
    }
    Ok(new)
}

/// `new`, less each edge that would close a cycle with those before it.
fn acyclic<'a>(
    plan: &Plan,
    nodes: &Nodes,
    new: Vec<Placed<'a>>,
    lenient: bool,
    report: &mut Imported,
) -> Result<Vec<Placed<'a>>> {
    let from = |task| plan.graph.next(task, Toward::Dependents).iter().map(move |&to| (task, to));
    let old: Vec<_> = (0..plan.tasks.len()).flat_map(from).collect();
    let all: Vec<_> = old.iter().copied().chain(new.iter().map(|(pair, _)| *pair)).collect();
    // Only an edge within a strongly connected part can be on a cycle, so the rest need no search.
    let part = Graph::new(nodes.subjects.len(), &all).strong_parts();
    let mut dependents: HashMap<usize, Vec<usize>> = HashMap::new();
    for &(from, to) in old.iter().filter(|(from, to)| part[*from] == part[*to]) {
        dependents.entry(from).or_default().push(to);
    }
    let mut kept = Vec::new();
    for placed @ ((blocker, blocked), edge) in new {
        if part[blocker] == part[blocked] {
            if let Some(cycle) = path(&dependents, blocked, blocker) {
                if !lenient {
                    let names: Vec<_> = cycle.iter().map(|&node| nodes.subjects[node].name()).collect();
                    return Err(at_line(edge.line)(cycle_error(&names)));
                }
                let (task, blocker) = (edge.blocked.clone(), edge.blocker.clone());
                report.left_out.push(LeftOut { task, blocker, reason: "would close a cycle" });
                continue;
            }
            dependents.entry(blocker).or_default().push(blocked);
        }
        kept.push(placed);
    }
    Ok(kept)
}

/// The nodes on a way from `start` to `end`, last first.
fn path(next: &HashMap<usize, Vec<usize>>, start: usize, end: usize) -> Option<Vec<usize>> {
    let (mut came_from, mut waiting) = (HashMap::from([(start, None)]), vec![start]);
    while let Some(node) = waiting.pop() {
        if node == end {
            return Some(std::iter::successors(Some(end), |node| came_from[node]).collect());
        }
        for &other in next.get(&node).into_iter().flatten() {
            came_from.entry(other).or_insert_with(|| {
                waiting.push(other);
                Some(node)
            });
        }
    }
    None
}
