//! The shapes of `--json`. They are a contract, and so stand apart from the model's own types.

use serde::Serialize;
use serde_json::{Value, json};

use crate::board::orphans::Orphan;
use crate::board::usage::Usage;
use crate::board::{Board, Check, Desk, Event, Execution, Member, Need, Overlap, Overview};
use crate::history::log::Entry;
use crate::history::{Entity, Verb};
use crate::model::job::{Job, Stage};
use crate::model::message::{Mark, Message, Posted};
use crate::model::prompt::{Delivery, Prompt};
use crate::model::suggest::Shell;
use crate::model::{self, Note, Status, Substate, Suggestion, Time};
use crate::mux::Listed;
use crate::vcs::Commit;

/// A struct of its own, since lists of thousands are written straight out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task<'a> {
    name: &'a str,
    workstream_name: &'a str,
    title: &'a str,
    status: Status,
    substate: Substate,
    impact: u8,
    effort_days: Number,
    owner_name: Option<&'a str>,
    created_at: Time,
    updated_at: Time,
    claimed_at: Option<Time>,
    closed_at: Option<Time>,
    roi: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    frees: Option<usize>,
}

/// A task and its workstream's name, which become a `Task` only as they are written.
pub struct Placed<'a>(pub &'a str, pub &'a model::Task);

/// Written as 2, not 2.0, when it is whole.
struct Number(f64);

#[derive(Serialize)]
pub struct Items<T> {
    items: Vec<T>,
    count: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct State<'a> {
    workstream_name: &'a str,
    attention: Vec<Value>,
    agents: Vec<Value>,
    orphans: Vec<Value>,
    tracks: Vec<Track<'a>>,
    ready: Vec<Task<'a>>,
    blocked: Vec<Task<'a>>,
    in_progress: Vec<Task<'a>>,
    recent_closed: Vec<Task<'a>>,
    critical_path: Vec<&'a str>,
    workspaces: Vec<Value>,
    executor: Value,
    remote_workers: Vec<Value>,
    recent: Vec<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Track<'a> {
    roots: Vec<Task<'a>>,
    task_ids: Vec<&'a str>,
    ready_count: usize,
    closed_count: usize,
    parked: bool,
}

const RECENT_CLOSED: usize = 20;

impl Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 { out.serialize_i64(self.0 as i64) } else { out.serialize_f64(self.0) }
    }
}

impl Serialize for Placed<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        task(self.0, self.1).serialize(out)
    }
}

pub fn items<T>(items: impl IntoIterator<Item = T>) -> Items<T> {
    let items: Vec<_> = items.into_iter().collect();
    Items { count: items.len(), items }
}

pub fn task<'a>(workstream: &'a str, task: &'a model::Task) -> Task<'a> {
    Task {
        name: &task.name,
        workstream_name: workstream,
        title: &task.title,
        status: task.status(),
        substate: task.state.substate,
        impact: task.impact,
        effort_days: Number(task.effort_days),
        owner_name: task.owner.as_deref(),
        created_at: task.created_at,
        updated_at: task.updated_at,
        claimed_at: task.state.claimed_at,
        closed_at: task.state.closed_at,
        roi: Number(task.roi()),
        frees: None,
    }
}

pub fn neighbour(task: &model::Task) -> Value {
    json!({ "name": task.name, "status": task.status(), "substate": task.state.substate, "title": task.title })
}

pub fn note(note: &Note) -> Value {
    json!({ "author": note.author, "content": note.content, "createdAt": note.created_at })
}

pub fn steps(suggestions: &[Suggestion]) -> Vec<Value> {
    suggestions
        .iter()
        .map(|next| json!({ "intent": next.intent, "command": next.command(&Shell::default()) }))
        .collect()
}

pub fn agent(member @ Member { agent, seen, tasks, .. }: &Member) -> Value {
    json!({
        "name": agent.name(),
        "workstreamName": agent.workstream,
        "cli": agent.run.cli,
        "paneId": agent.run.pane.id,
        "role": agent.role,
        "tab": agent.tab,
        "cwd": agent.run.cwd.to_string_lossy(),
        "createdAt": agent.run.started_at,
        "updatedAt": agent.run.seen_at,
        "state": seen.state,
        "source": seen.source,
        "since": seen.since,
        "reason": seen.why,
        "text": seen.detail,
        "idle": member.is_idle(),
        "turns": agent.run.turns,
        "incarnation": agent.run.token,
        "adapter": agent.run.adapter,
        "sessionId": agent.run.conversation,
        "dialog": agent.run.dialog,
        "queued": member.queued,
        "tasks": tasks.iter().map(|(ws, task)| format!("{ws}/{task}")).collect::<Vec<_>>(),
    })
}

pub fn receipt(prompt: &Prompt) -> Value {
    json!({ "msgId": prompt.id, "delivery": prompt.delivery.stage().to_string(), "delivered": prompt.delivery == Delivery::Delivered, "reason": prompt.why })
}

/// With its text, for as long as mu keeps that.
pub fn prompt(prompt: &Prompt) -> Value {
    let mut value = receipt(prompt);
    value["text"] = json!(Some(&prompt.text).filter(|text| !text.is_empty()));
    (value["sender"], value["createdAt"]) = (json!(prompt.sender), json!(prompt.created_at));
    value
}

pub fn message(message: &Message) -> Value {
    json!({
        "id": message.id,
        "workstreamName": message.workstream,
        "from": message.sender,
        "to": message.to,
        "subject": message.subject,
        "text": message.body,
        "artifact": message.artifact,
        "commit": message.commit,
        "replyTo": message.parent,
        "thread": message.thread,
        "createdAt": message.at,
    })
}

pub fn posted(posted: &Posted) -> Value {
    let mark = |Mark { recipient, delivery, acked_at, is_verified }: &Mark| json!({ "name": recipient, "delivery": delivery.stage().to_string(), "ackedAt": acked_at, "verified": is_verified });
    let mut value = message(&posted.message);
    value["marks"] = posted.marks.iter().map(mark).collect();
    value
}

pub fn job((task, job): &(String, Job)) -> Value {
    json!({
        "taskName": task,
        "authorised": job.is_on && job.stage != Stage::Done,
        "cli": job.terms.cli,
        "workflow": job.terms.workflow,
        "max": job.terms.max,
        "land": job.terms.lands,
        "phase": job.phase,
        "stage": job.stage,
        "setbacks": job.setbacks,
        "agentName": job.agent,
        "hold": job.hold,
        "why": job.hold.map(|_| &job.why),
        "until": job.until,
    })
}

fn execution(Execution { state, halt, jobs }: &Execution) -> Value {
    let owing = jobs.iter().filter(|(_, job)| job.owes_a_verdict());
    json!({
        "state": state,
        "halt": halt,
        "jobs": jobs.iter().map(job).collect::<Vec<_>>(),
        "owedVerdicts": owing.map(|(task, job)| json!({ "taskName": task, "phase": job.phase })).collect::<Vec<_>>(),
    })
}

pub fn usage(usage: &Usage) -> Value {
    json!({
        "tokens": usage.tokens,
        "totalTokens": usage.tokens.total(),
        "cost": usage.cost,
        "unpricedTokens": usage.unpriced_tokens,
        "busyMs": usage.busy_ms,
        "waitingMs": usage.waiting_ms,
    })
}

pub fn orphan(pane: &Listed) -> Value {
    json!({ "paneId": pane.id, "command": pane.command, "title": pane.title, "window": pane.window })
}

pub fn workspace(desk: &Desk) -> Value {
    let (workspace, changes) = (&desk.workspace, desk.changes.value);
    json!({
        "agentName": workspace.name,
        "workstreamName": workspace.workstream,
        "backend": workspace.vcs.to_string(),
        "path": workspace.path.to_string_lossy(),
        "branch": workspace.branch,
        "base": workspace.base,
        "parentRef": workspace.fork,
        "createdAt": workspace.created_at,
        "inUse": desk.in_use,
        "dirty": changes.map(|changes| changes.dirty > 0),
        "commitsAhead": changes.map(|changes| changes.ahead),
        "commitsBehindMain": changes.map(|changes| changes.behind),
        "squashMerged": changes.map(|changes| changes.is_squashed),
        "unfinished": changes.and_then(|changes| changes.unfinished),
        "ready": workspace.is_ready,
        "overlaps": desk.overlaps.iter().map(|it| overlap(it, &it.clash.overlap)).collect::<Vec<_>>(),
        "conflicts": desk.conflicts().map(|it| overlap(it, it.clash.conflicts())).collect::<Vec<_>>(),
        "error": desk.changes.failure,
    })
}

fn overlap(overlap: &Overlap, files: &[String]) -> Value {
    json!({ "with": overlap.with(), "isBase": overlap.other.is_none(), "files": files })
}

pub fn orphan_checkout(Orphan { workstream, name, path, is_stranded }: &Orphan) -> Value {
    json!({ "agentName": name, "workstreamName": workstream, "path": path.to_string_lossy(), "stranded": is_stranded })
}

pub fn commit(Commit { sha, at, author, subject }: &Commit) -> Value {
    json!({ "sha": sha, "subject": subject, "author": author, "committedAt": at })
}

pub fn entry(entry @ Entry { seq, op }: &Entry) -> Value {
    let event = Event::of(entry);
    let is_prose = op.entity >= Entity::Line;
    json!({
        "seq": seq,
        "workstreamName": op.label,
        "source": op.actor,
        "intent": op.intent,
        "group": op.group,
        "op": if op.verb == Verb::Del { "del" } else { "put" },
        "kind": op.kind.as_deref().unwrap_or(op.entity.into()),
        "payload": if is_prose { op.fields.remark.clone() } else { serde_json::to_string(&op.fields).ok() },
        "createdAt": op.at,
        "rendered": ([event.verb, event.subject, event.words].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")),
    })
}

pub fn check(check: &Check) -> Value {
    json!({ "name": check.name, "status": check.level, "detail": check.detail, "remedy": check.remedy, "nextSteps": steps(&check.commands) })
}

fn need(need: &Need) -> Value {
    json!({
        "kind": need.kind,
        "workstreamName": need.workstream,
        "agentName": (!need.is_of_a_task()).then_some(&need.name),
        "taskName": need.task.as_ref().map(|(_, task)| task),
        "since": need.since,
        "headline": need.headline,
        "msgId": need.prompt,
        "messageId": need.message,
        "detail": need.detail,
    })
}

pub fn state<'a>(
    board: &'a Board,
    overview: &Overview,
    remote: &[(String, String, String)],
    recent: &[Entry],
) -> State<'a> {
    let (plan, ws) = (&*board.plan, board.workstream.name.as_str());
    let tasks = |list: &[usize]| list.iter().map(|&index| task(ws, &plan.tasks[index])).collect();
    let freeing = |list: &[usize]| {
        let counted = list.iter().zip(plan.downstream_counts(list));
        counted.map(|(&index, frees)| Task { frees: Some(frees), ..task(ws, &plan.tasks[index]) }).collect()
    };
    let names = |list: &[usize]| list.iter().map(|&index| plan.tasks[index].name.as_str()).collect();
    let track = |(position, track): (usize, &crate::board::plan::Track)| Track {
        roots: tasks(&track.goals),
        task_ids: names(&track.tasks),
        ready_count: track.ready,
        closed_count: plan.track_size(position) - track.tasks.len(),
        parked: track.parked,
    };
    State {
        workstream_name: ws,
        attention: overview.needs.iter().map(need).collect(),
        agents: board.agents.iter().map(agent).collect(),
        orphans: board.orphans.iter().map(orphan).collect(),
        tracks: plan.tracks.iter().enumerate().map(track).collect(),
        ready: freeing(&plan.ready),
        blocked: tasks(&plan.blocked),
        in_progress: freeing(&plan.in_progress),
        recent_closed: tasks(&plan.closed[..plan.closed.len().min(RECENT_CLOSED)]),
        critical_path: names(&plan.critical_path),
        workspaces: board.workspaces.iter().map(workspace).collect(),
        executor: execution(&board.execution),
        remote_workers: remote
            .iter()
            .map(|(task, host, path)| json!({ "taskName": task, "host": host, "path": path }))
            .collect(),
        recent: recent.iter().map(entry).collect(),
    }
}
