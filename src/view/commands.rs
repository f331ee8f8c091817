//! The commands that a row offers to the clipboard. The first is the canonical one.

use super::{Key, Scene};
use crate::board::attention::Kind;
use crate::board::{Desk, Member, Need};
use crate::model::{Run, Status, Suggestion, Vcs, Workspace, suggest};
use crate::vcs::Diff;

pub fn of(scene: Scene, key: &Key) -> Vec<Suggestion> {
    let (board, ws) = (scene.board, scene.board.workstream.name.as_str());
    let found = match key {
        Key::Task(id) => board.plan.index_of(*id).map(|task| of_task(scene, task)),
        Key::Track(id) => board.plan.track_of(*id).map(|track| {
            let goals = board.plan.tracks[track].goals.iter().take(20);
            goals.map(|&goal| suggest::tree(ws, &board.plan.tasks[goal].name)).collect()
        }),
        Key::Agent(token) => scene.member(*token).map(of_agent),
        Key::Event(seq) => {
            let subject = board.activity.iter().find(|event| event.seq == *seq).and_then(|event| event.task);
            let task = subject.and_then(|uid| board.plan.tasks.iter().find(|task| task.uid == uid));
            let entry = suggest::log_entry(ws, &(seq - 1).to_string());
            Some([entry].into_iter().chain(task.map(|task| suggest::show(ws, &task.name))).collect())
        }
        Key::Workspace(name) => scene.desk(name).map(of_desk),
        Key::Diff(folder, diff) => {
            let vcs = scene
                .desk_at(folder)
                .map(|desk| desk.workspace.vcs)
                .or(board.project.as_ref().map(|it| it.vcs))
                .unwrap_or_default();
            Some(vec![match diff {
                Diff::Untracked(file) if vcs == Vcs::Git => {
                    suggest::git_diff_new(&folder.to_string_lossy(), file)
                }
                Diff::Untracked(file) => vcs.diff(folder, vcs.head(), file),
                Diff::Uncommitted => vcs.diff(folder, vcs.head(), "."),
                Diff::Commit(sha) => vcs.show(folder, sha),
                Diff::Since { commit, file } => vcs.diff(folder, commit, file.as_deref().unwrap_or(".")),
            }])
        }
        Key::Check(name) => board
            .checks
            .iter()
            .find(|check| check.name == *name)
            .map(|check| check.commands.iter().cloned().chain([suggest::doctor(ws)]).collect()),
        Key::Need(id) => scene.need(id).map(|need| of_need(scene, need)),
        Key::Message(id) => Some(match scene.overview.needs.iter().find(|need| need.message == Some(*id)) {
            Some(need) => of_need(scene, need),
            None => vec![suggest::thread(&id.to_string())],
        }),
        Key::Fixed(_) => None,
    };
    found.unwrap_or_default()
}

fn of_task(scene: Scene, index: usize) -> Vec<Suggestion> {
    let (plan, ws) = (&scene.board.plan, scene.board.workstream.name.as_str());
    let (task, name) = (&plan.tasks[index], plan.tasks[index].name.as_str());
    let mut commands = match task.status() {
        // What would have been right then may be wrong now.
        _ if scene.board.as_of.is_some() => Vec::new(),
        Status::Closed => vec![suggest::open(ws, name)],
        Status::InProgress if scene.board.execution.job(task.uid).is_some_and(|job| job.is_under_way()) => {
            vec![suggest::take_back(ws, name), suggest::close_by_force(ws, name)]
        }
        Status::InProgress => vec![suggest::close(ws, name), suggest::release(ws, name)],
        Status::Open if task.is_parked() => vec![suggest::unpark(ws, name)],
        Status::Open if plan.is_blocked(index) => vec![suggest::tree(ws, name), suggest::park(ws, name)],
        Status::Open if scene.board.execution.is_stuck(task.uid) => {
            vec![suggest::authorise(ws, name), suggest::take_back(ws, name)]
        }
        Status::Open if task.owner.is_some() => vec![suggest::release(ws, name)],
        Status::Open => [assignments(scene, ws, name), vec![suggest::park(ws, name)]].concat(),
    };
    commands.extend([suggest::show(ws, name), suggest::notes(ws, name)]);
    commands
}

/// The ways to get a ready task started.
fn assignments(scene: Scene, ws: &str, task: &str) -> Vec<Suggestion> {
    let crew: Vec<_> = scene.overview.agents.iter().filter(|member| member.agent.workstream == ws).collect();
    let idle = || crew.iter().filter(|member| member.is_idle()).map(|member| &member.agent);
    // `send` refuses a known CLI that has no adapter wired in, which would leave the hand-over half done.
    let (typed_to, by_hand): (Vec<_>, Vec<_>) =
        idle().partition(|agent| agent.run.harness.is_none() || agent.run.adapter.is_some());
    let mut commands: Vec<_> =
        typed_to.iter().map(|agent| suggest::hand_over(ws, task, agent.name())).collect();
    commands.extend(by_hand.iter().map(|agent| suggest::claim_for(ws, task, agent.name())));
    commands.push(suggest::claim_self(ws, task));
    let is_free =
        |name: &String| crew.iter().all(|member| member.agent.name() != name) && scene.desk(name).is_none();
    let name = (1..).map(|number| format!("worker-{number}")).find(is_free).unwrap_or_default();
    let cli = crew.first().map_or(crate::harness::DEFAULT_CLI, |member| &member.agent.run.cli);
    let has_base = scene.board.workstream.name == ws
        && scene.board.commits.value.as_ref().is_some_and(|commits| !commits.is_empty());
    commands.push(if has_base {
        suggest::spawn_apart_for(ws, task, &name, cli)
    } else {
        suggest::spawn_for(ws, task, &name, cli)
    });
    commands
}

fn of_agent(Member { agent, queued, .. }: &Member) -> Vec<Suggestion> {
    let (ws, name) = (agent.workstream.as_str(), agent.name());
    let abort = (agent.run.is_in_a_turn() && agent.run.harness.is_some() && agent.run.adapter.is_some())
        .then(|| suggest::abort(ws, name));
    let rest = [attach(&agent.run), suggest::show_agent(ws, name), suggest::close_agent(ws, name)];
    let acts = answers(ws, &agent.run).into_iter().chain(abort);
    let withdraw = (*queued > 0).then(|| suggest::withdraw(ws, name));
    [suggest::read(ws, name)].into_iter().chain(acts).chain(withdraw).chain(rest).collect()
}

fn of_desk(desk: &Desk) -> Vec<Suggestion> {
    let Workspace { workstream: ws, name, path, .. } = &desk.workspace;
    let changes = desk.changes.value.unwrap_or_default();
    let commands = [
        Some(suggest::enter(&path.to_string_lossy())),
        Some(suggest::commits(ws, name)),
        (changes.ahead > 0 && changes.dirty == 0).then(|| suggest::land(ws, name)),
        (changes.behind > 0 && changes.dirty == 0).then(|| suggest::refresh(ws, name)),
        (changes.dirty > 0 && !desk.in_use).then(|| suggest::free_committing(ws, name)),
        Some(if desk.in_use { suggest::close_discarding(ws, name) } else { suggest::free(ws, name) }),
    ];
    commands.into_iter().flatten().collect()
}

fn of_need(scene: Scene, need: &Need) -> Vec<Suggestion> {
    let (ws, name) = (need.workstream.as_str(), need.name.as_str());
    if let Some(id) = need.message.map(|id| id.to_string()) {
        let reply = need.run.as_ref().map(|_| suggest::reply(ws, name, &id));
        return [suggest::ack(ws, &id)].into_iter().chain(reply).chain([suggest::thread(&id)]).collect();
    }
    let mut commands = match (&need.workspace, &need.run) {
        (Some(workspace), _) => of_work(scene, need.kind, workspace),
        (_, Some(run)) => of_run(scene, need, run),
        _ => match need.kind {
            Kind::Stuck => vec![suggest::authorise(ws, name), suggest::take_back(ws, name)],
            Kind::Abandoned => vec![suggest::release(ws, name), suggest::authorise(ws, name)],
            Kind::Decision => vec![suggest::decide(ws, name)],
            Kind::Unattended => vec![suggest::execute(ws), suggest::take_back(ws, name)],
            _ => vec![suggest::workspaces(ws), suggest::take_back(ws, name)],
        },
    };
    commands.extend(need.run.as_ref().map(|_| suggest::read(ws, name)));
    commands.extend(need.task.iter().map(|(ws, task)| suggest::show(ws, task)));
    commands
}

/// A conflict with the base is resolved by a refresh. One between two is met once either has landed.
fn of_work(
    scene: Scene,
    kind: Kind,
    Workspace { workstream: ws, name, path, .. }: &Workspace,
) -> Vec<Suggestion> {
    let desk = scene.desk_at(path);
    let first = match kind {
        _ if desk.is_some_and(|desk| desk.conflicts().any(|conflict| conflict.other.is_none())) => {
            suggest::refresh(ws, name)
        }
        Kind::Unlanded => suggest::land(ws, name),
        _ => suggest::workspaces(ws),
    };
    vec![first, suggest::commits(ws, name), suggest::enter(&path.to_string_lossy())]
}

fn of_run(scene: Scene, need: &Need, run: &Run) -> Vec<Suggestion> {
    let (ws, name) = (need.workstream.as_str(), need.name.as_str());
    let mut commands = match (need.kind, &need.task) {
        (Kind::Died, Some((ws, task))) if run.ending.is_some() => assignments(scene, ws, task),
        (Kind::Died, _) => Vec::new(),
        (Kind::Prompt, _) => {
            need.prompt.iter().map(|id| suggest::receipt(ws, name, &id.to_string())).collect()
        }
        (Kind::Forgotten, _) => vec![suggest::close_agent(ws, name), attach(run)],
        _ if need.holds_up_a_prompt => vec![attach(run), suggest::withdraw(ws, name)],
        _ => [answers(ws, run), vec![attach(run)]].concat(),
    };
    commands.extend((run.ending.is_some() && run.conversation.is_some()).then(|| suggest::respawn(ws, name)));
    commands
}

fn answers(ws: &str, run: &Run) -> Vec<Suggestion> {
    let both = |dialog: &crate::model::Uid| {
        [suggest::allow, suggest::deny].map(|answer| answer(ws, &run.name, &dialog.to_string()))
    };
    run.dialog.iter().flat_map(both).collect()
}

fn attach(run: &Run) -> Suggestion {
    suggest::go_to(&run.pane)
}
