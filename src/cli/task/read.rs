//! The verbs that only read tasks.

use serde_json::json;

use super::{Filter, Notes};
use crate::board::Plan;
use crate::board::tree::{self, Branch};
use crate::board::{execution, usage};
use crate::cli::output::{Out, plain};
use crate::cli::{Context, input};
use crate::model::graph::Toward;
use crate::model::job::Stage;
use crate::model::task::Order;
use crate::model::{Error, Note, Result, Task, text};
use crate::store::TaskFilter;
use crate::store::Whose;
use crate::sys;
use crate::view::glyphs::UNICODE;
use crate::view::graph::{self, Format};
use crate::view::{Role, json};

/// A deeper branch is indented no further, and says its depth instead.
const DEEPEST: usize = 40;

pub fn all(context: &mut Context, filter: &Filter, order: Order) -> Result<()> {
    let (filter, ws) = (filter.parse()?, context.workstream()?);
    let tasks = context.crew.db().list_tasks(&ws, &filter, order)?;
    list(&mut context.out, tasks.iter().map(|task| (&*ws.name, task)).collect(), "No tasks.")
}

pub fn next(context: &mut Context, filter: &Filter, order: Order, count: usize) -> Result<()> {
    let (filter, ws) = (filter.parse()?, context.workstream()?);
    let tasks = context.crew.db().ready_tasks(&ws, &filter, order, input::limit(count))?;
    let stuck = tasks.is_empty().then(|| execution::passed_over(context.crew.db(), &ws)).transpose()?;
    let when_empty = format!("No task is ready{}.", stuck.unwrap_or_default());
    list(&mut context.out, tasks.iter().map(|task| (&*ws.name, task)).collect(), &when_empty)
}

pub fn owned_by(context: &mut Context, agent: &str, everywhere: bool, include_closed: bool) -> Result<()> {
    let db = context.crew.db();
    let agents = if everywhere {
        db.agents_named(agent)?
    } else {
        vec![context.crew.agent(&context.agent_reference(agent)?)?.1]
    };
    let owned = agents.iter().map(|agent| db.owned_by(agent.id)).collect::<Result<Vec<_>>>()?.concat();
    let shown = owned.iter().filter(|(_, task)| include_closed || !task.is_closed());
    list(
        &mut context.out,
        shown.map(|(ws, task)| (&**ws, task)).collect(),
        &format!("{agent} owns no unclosed task."),
    )
}

/// Each task comes with its workstream's name, which is shown if they differ.
pub fn list(out: &mut Out, tasks: Vec<(&str, &Task)>, when_empty: &str) -> Result<()> {
    if out.is_json {
        return out.json(&json::items(tasks.into_iter().map(|(ws, task)| json::Placed(ws, task))));
    }
    if tasks.is_empty() {
        return out.lines([when_empty]);
    }
    let (mixed, here) = (tasks.iter().any(|(ws, _)| *ws != tasks[0].0), sys::hostname());
    let row = |(ws, task): (&str, &Task)| {
        vec![
            (Role::Id, if mixed { format!("{ws}/{}", task.name) } else { task.name.clone() }),
            (task.status().into(), task.state.substate.label()),
            plain(task.impact),
            plain(task.effort_days),
            plain(format!("{:.1}", task.roi())),
            (Role::Agent, task.holder_from(&here).unwrap_or("-".into())),
            plain(&task.title),
        ]
    };
    out.table(&["name", "status", "impact", "effort", "ROI", "owner", "title"], tasks.into_iter().map(row))
}

pub fn show(context: &mut Context, id: &str) -> Result<()> {
    let (ws, task, blockers, dependents, notes) = context.crew.db().snapshot(|db| {
        let (ws, task) = context.task(id)?;
        let (blockers, dependents) =
            (db.neighbours(task.id, Toward::Blockers)?, db.neighbours(task.id, Toward::Dependents)?);
        db.notes(task.id).map(|notes| (ws, task, blockers, dependents, notes))
    })?;
    let actor = task.state.holder.as_ref().filter(|holder| holder.run.is_none()).map(|holder| &holder.name);
    let (job, usage) =
        (context.crew.db().job(task.uid)?, usage::total(context.crew.db(), Whose::Task(task.uid))?);
    let here = sys::hostname();
    let held_elsewhere = task.elsewhere(&here).and(task.holder_from(&here));
    if context.out.is_json {
        let [blockers, dependents] =
            [blockers, dependents].map(|tasks| tasks.iter().map(json::neighbour).collect::<Vec<_>>());
        return context.out.json(&json!({
            "task": json::task(&ws.name, &task),
            "blockers": blockers,
            "dependents": dependents,
            "notes": notes.iter().map(json::note).collect::<Vec<_>>(),
            "lastClaimActor": actor,
            "heldElsewhereBy": held_elsewhere,
            "auto": job.map(|job| json::job(&(task.name.clone(), job))),
            "usage": json::usage(&usage),
        }));
    }
    let owner = match (&task.owner, actor, task.holder_name()) {
        _ if held_elsewhere.is_some() => held_elsewhere.unwrap_or_default(),
        (Some(owner), ..) => owner.clone(),
        (_, Some(actor), _) => format!("(self: {actor})"),
        (.., holder) => holder.map_or("-".into(), |name| format!("{name} (no longer an agent here)")),
    };
    let names = |tasks: &[Task]| {
        let named: Vec<_> =
            tasks.iter().map(|task| format!("{} [{}]", task.name, task.state.substate.label())).collect();
        (!named.is_empty()).then(|| named.join(", "))
    };
    let fields = [
        ("workstream", Some(ws.name)),
        ("status", Some(task.state.substate.label())),
        ("owner", Some(owner)),
        ("impact", Some(task.impact.to_string())),
        ("effort", Some(format!("{} (ROI {:.1})", task.effort_days, task.roi()))),
        ("created", Some(task.created_at.to_string())),
        ("updated", Some(task.updated_at.to_string())),
        ("claimed", task.state.claimed_at.map(|at| at.to_string())),
        ("closed", task.state.closed_at.map(|at| at.to_string())),
        (
            "auto",
            job.filter(|job| job.is_on && job.stage != Stage::Done && !task.is_closed()).map(|job| {
                let hold = job.hold.map_or(String::new(), |_| format!(": {}", text::line(&job.why)));
                format!(
                    "workflow {}, at {} ({}){hold}",
                    job.terms.workflow,
                    job.doing(),
                    job.hold.map_or(job.stage.to_string(), |it| it.to_string())
                )
            }),
        ),
        ("usage", Some(crate::view::usage::summary(&usage).join(", ")).filter(|words| !words.is_empty())),
        ("blocked by", names(&blockers)),
        ("blocks", names(&dependents)),
    ];
    context.out.lines([format!("{}  {}", task.name, text::line(&task.title))])?;
    context
        .out
        .lines(fields.into_iter().filter_map(|(label, value)| Some(format!("  {label:10} : {}", value?))))?;
    context.out.lines(
        notes
            .first()
            .map(|_| format!("\nNotes ({})", notes.len()))
            .into_iter()
            .chain(notes.iter().map(note_text)),
    )
}

pub fn notes(context: &mut Context, args: &Notes) -> Result<()> {
    let (_, task) = context.task(&args.task.id)?;
    let mut notes = context.crew.db().notes(task.id)?;
    let cutoff = args.since.or(task.state.claimed_at.filter(|_| args.since_claim));
    notes.retain(|note| cutoff.is_none_or(|cutoff| note.created_at > cutoff));
    let notes = &notes[notes.len().saturating_sub(args.tail.unwrap_or(usize::MAX))..];
    match notes {
        _ if context.out.is_json => context.out.json(&json::items(notes.iter().map(json::note))),
        [] => context.out.lines(["No notes."]),
        _ => context.out.lines(notes.iter().map(note_text)),
    }
}

pub fn graph(context: &mut Context, id: Option<&str>, toward: Toward, format: Format) -> Result<()> {
    let (ws, root) = match id {
        Some(id) => context.task(id).map(|(ws, task)| (ws, Some(task.id)))?,
        None => (context.workstream()?, None),
    };
    let plan = context.crew.db().snapshot(|db| Plan::load(db, &ws))?;
    let mut tasks = match root {
        Some(root) => plan.graph.reached(plan.index_of(root).as_slice(), toward, |_| true),
        None => (0..plan.tasks.len()).collect(),
    };
    tasks.sort_unstable();
    let lines = graph::export(&plan, &tasks, format);
    if format.refuses(&lines) {
        crate::cli::output::remark(
            "warning",
            "by default Mermaid refuses a graph this large; give a task's id, or use dot",
        );
    }
    if context.out.is_json {
        return context
            .out
            .json(&serde_json::json!({ "format": format.to_string(), "text": lines.join("\n") }));
    }
    context.out.lines(lines)
}

pub fn tree(context: &mut Context, id: &str, toward: Toward) -> Result<()> {
    let (direction, hint) =
        if toward == Toward::Blockers { ("blockers", "; --down for dependents") } else { ("dependents", "") };
    let (ws, root) = context.task(id)?;
    let heading = format!("Tree of {}  ({direction} below{hint})", root.name);
    let branches = context.crew.db().snapshot(|db| tree::unroll(db, root, toward))?;
    if context.out.is_json {
        let nested = serde_json::value::RawValue::from_string(nested_json(&ws.name, direction, &branches)?)?;
        return context.out.json(&nested);
    }
    let ([branch, last, past], mut trunk) = (UNICODE.tree, Vec::new());
    let line = |Branch { task, depth, is_last, is_repeat }: &Branch| {
        trunk.truncate(depth.saturating_sub(1));
        let indent = trunk[..trunk.len().min(DEEPEST)].concat();
        let fork = if *depth == 0 {
            ""
        } else if *is_last {
            last
        } else {
            branch
        };
        trunk.extend((*depth > 0).then_some(if *is_last { "    " } else { past }));
        let depth = if *depth > DEEPEST { format!("[depth {depth}] ") } else { String::new() };
        let repeat = if *is_repeat { format!("  {} shown above", UNICODE.repeat) } else { String::new() };
        format!(
            "{indent}{fork}{depth}{}  {}  {}{repeat}",
            task.name,
            task.state.substate.label(),
            text::line(&task.title)
        )
    };
    context.out.lines([heading].into_iter().chain(branches.iter().map(line)))
}

/// Written without recursion, since a chain can be deeper than the stack.
fn nested_json(ws: &str, direction: &str, branches: &[Branch]) -> Result<String> {
    let mut text = format!(r#"{{"direction":"{direction}","root":"#).into_bytes();
    for (index, branch) in branches.iter().enumerate() {
        text.extend(br#"{"task":"#);
        crate::cli::output::write_json(&mut text, &json::task(ws, &branch.task))?;
        text.pop();
        text.extend(
            if branch.is_repeat { r#","recurrence":true,"children":["# } else { r#","children":["# }
                .as_bytes(),
        );
        let next = branches.get(index + 1).map(|next| next.depth);
        if next.is_none_or(|next| next <= branch.depth) {
            text.extend(
                ("]}".repeat(branch.depth + 1 - next.unwrap_or(0)) + if next.is_some() { "," } else { "}" })
                    .bytes(),
            );
        }
    }
    String::from_utf8(text).map_err(|cause| Error::usage(cause.to_string()))
}

fn note_text(note: &Note) -> String {
    let body: String = note.content.lines().map(|line| format!("\n    {line}")).collect();
    format!("  {}  {}{body}", note.created_at, text::line(note.author.as_deref().unwrap_or_default()))
}

impl Filter {
    fn parse(&self) -> Result<TaskFilter> {
        Ok(TaskFilter {
            statuses: input::choices("--status", &self.status)?,
            substates: input::choices("--substate", &self.substate)?,
        })
    }
}
