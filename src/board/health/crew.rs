//! Checks of one workstream: its panes, checkouts and graph.

use super::{Check, Level};
use crate::board::{Board, Facts};
use crate::model::text::some_of;
use crate::model::{AgentState, Backend, suggest};

pub fn checks(board: &Board, facts: &Facts) -> Vec<Check> {
    vec![panes(board, facts), ghosts(board), orphans(board), checkouts(board), project(board), cycles(board)]
}

fn panes(board: &Board, facts: &Facts) -> Check {
    let failure = facts.failure_among(&board.agents);
    let (well, remedy) = if board
        .agents
        .iter()
        .any(|it| it.agent.run.pane.server.socket.backend == Backend::Herdr)
    {
        let remedy = "While herdr does not answer, mu cannot reach its agents, and reaps only those whose pane's \
            processes have all gone. `herdr status` says what is wrong.";
        ("herdr answers for every agent", remedy)
    } else {
        let remedy = "While tmux does not answer, mu cannot tell a dead agent from a live one, and reaps nobody. If \
            the server's socket was deleted, `kill -USR1` on the server makes it again.";
        ("tmux answers for every agent", remedy)
    };
    Check::new("panes", well, remedy)
        .unless(failure.is_none(), Level::Warn, failure.map_or("", |error| &error.message))
        .with([suggest::agents(&board.workstream.name)])
}

fn ghosts(board: &Board) -> Check {
    let dead = board.agents.iter().filter(|member| member.seen.state == AgentState::Dead);
    let names: Vec<_> = dead.map(|member| member.agent.name()).collect();
    let remedy = "An agent whose pane has ended still holds its tasks until it is reaped. The dashboard reaps at \
        once, and so does listing the agents.";
    Check::new("ghosts", "no dead agent is listed", remedy)
        .unless(names.is_empty(), Level::Warn, format!("dead and not yet reaped: {}", some_of(&names, 4)))
        .with([suggest::agents(&board.workstream.name)])
}

fn orphans(board: &Board) -> Check {
    let panes: Vec<_> = board.orphans.iter().map(|pane| format!("{} ({})", pane.id, pane.command)).collect();
    let remedy = "These panes of the workstream's session run an agent CLI that mu did not spawn, so they hold no \
        tasks and show no state. mu leaves them alone until you adopt them.";
    Check::new("orphan-panes", "every agent CLI in the session is an agent", remedy)
        .unless(panes.is_empty(), Level::Warn, format!("not spawned by mu: {}", some_of(&panes, 4)))
        .with(board.orphans.iter().map(|pane| {
            suggest::adopt(
                &board.workstream.name,
                &pane.id,
                &format!("adopted-{}", pane.id.trim_start_matches('%')),
            )
        }))
}

fn checkouts(board: &Board) -> Check {
    let broken: Vec<_> = board.workspaces.iter().filter(|desk| desk.changes.failure.is_some()).collect();
    let names: Vec<_> = broken.iter().map(|desk| &desk.workspace.name).collect();
    let cause = broken.first().and_then(|desk| desk.changes.failure.as_deref()).unwrap_or_default();
    let remedy = "These workspaces cannot be read, usually because a folder was removed by hand. Freeing one \
        forgets it, and keeps its branch and whatever files are left.";
    Check::new("ws-rows", "every workspace has its checkout", remedy)
        .unless(broken.is_empty(), Level::Warn, format!("{}: {cause}", some_of(&names, 4)))
        .with(names.iter().map(|name| suggest::free(&board.workstream.name, name)))
}

fn project(board: &Board) -> Check {
    let remedy = "Workspaces fork from one branch of one repository, which is recorded when the workstream is \
        created. Run init again in the right place to change it.";
    let found = board.project.as_ref().map_or("none; only workspaces need one".into(), |project| {
        format!("{} on {}", project.root.display(), project.base.as_deref().unwrap_or("no branch"))
    });
    let is_bare = board.commits.value.as_ref().is_some_and(Vec::is_empty);
    let missing = board.project.as_ref().filter(|_| is_bare).and_then(|project| {
        Some(format!(
            "the base branch {} is missing, or has no commit, in {}",
            project.base.as_ref()?,
            project.root.display()
        ))
    });
    let failure = board.commits.failure.clone().or(missing);
    Check::new("project", found, remedy)
        .unless(failure.is_none(), Level::Warn, failure.unwrap_or_default())
        .with([suggest::set_project(&board.workstream.name)])
}

fn cycles(board: &Board) -> Check {
    let plan = &board.plan;
    let cycle = plan.graph.cycle(|task| !plan.is_closed(task)).unwrap_or_default();
    let names: Vec<_> = cycle.iter().map(|&task| plan.tasks[task].name.as_str()).collect();
    let remedy = "Tasks that wait for one another never become ready. Remove one edge of the cycle.";
    let edge = names.first().zip(names.last());
    Check::new("cycles", "no task waits for itself", remedy)
        .unless(cycle.is_empty(), Level::Fail, format!("these wait for one another: {}", some_of(&names, 6)))
        .with(edge.map(|(task, blocker)| suggest::unblock(&board.workstream.name, task, blocker)))
}
