//! The lists of tasks: Ready, In-progress, Blocked, Recent and All tasks.

use ratatui::text::{Line, Span};

use super::digits;
use crate::model::{AgentState, Substate, Task};
use crate::view::table::{Column, Row};
use crate::view::{Key, Role, Scene, Table, text};

pub fn ready(scene: Scene) -> Table {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let places = digits(plan.tasks.len());
    let middle = move |position, task: usize| {
        let frees = plan.frees(position);
        let frees = (frees > 0).then(|| vec![look.quiet("frees "), look.span(Role::Text, frees.to_string())]);
        vec![roi(scene, &plan.tasks[task]), frees.unwrap_or_default().into()]
    };
    let columns = [Column::left(7).close(), Column::left(6 + places).close().optional()];
    let when_empty = match (plan.tasks.len(), plan.tasks.len() - plan.closed.len()) {
        (0, _) => "No tasks yet; add some with mu task add or mu import",
        (_, 0) => "Every task is closed",
        _ => "Nothing is ready; a task appears when its blockers close",
    };
    table(scene, Some(&plan.ready), &columns, when_empty, middle)
}

pub fn in_progress(scene: Scene) -> Table {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let phase =
        move |task: usize| scene.board.execution.job(plan.tasks[task].uid).map_or("", |job| job.doing());
    let middle = move |_, task: usize| {
        let claimed = plan.tasks[task].state.claimed_at;
        vec![
            holder(scene, task),
            look.line(Role::Active, phase(task)),
            claimed.map(|at| look.age(at, scene.now)).unwrap_or_default(),
        ]
    };
    let phases = Column::fitting(
        scene.board.execution.jobs.iter().filter(|(_, job)| job.is_under_way()).map(|(_, job)| job.doing()),
    );
    let columns = [Column::names(scene.name_width()), phases, Column::AGE];
    table(scene, Some(&plan.in_progress), &columns, "Nothing is claimed; mu task claim starts a task", middle)
}

pub fn blocked(scene: Scene) -> Table {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let middle = move |_, task| {
        // A blocker that someone could act on says more than one that is itself waiting.
        let Some(first) = plan.open_blockers(task).min_by_key(|&blocker| plan.is_blocked(blocker)) else {
            return vec![Line::default(); 3];
        };
        let (role, glyph, _) = look.task_mark(plan, first);
        let others = plan.open_blockers(task).count() - 1;
        vec![
            vec![look.quiet(format!("{} ", look.glyphs.waits_for)), look.span(role, glyph)].into(),
            look.line(Role::Text, scene.short(&plan.tasks[first].name)),
            look.line(Role::Quiet, if others > 0 { format!("+{}", others.min(99)) } else { String::new() }),
        ]
    };
    let columns = [Column::left(3).close(), Column::names(scene.ids.width).close(), Column::left(3).close()];
    let mut table = table(scene, Some(&plan.blocked), &columns, "Nothing waits for another task", middle);
    let top = plan.top_blocker().map(|task| scene.short(&plan.tasks[task].name));
    table.summary.extend(top.map(|name| look.quiet(format!("most by {name}"))));
    table
}

pub fn recent(scene: Scene) -> Table {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let middle = move |_, index: usize| {
        let state = &plan.tasks[index].state;
        let how = match state.substate {
            Substate::Done => holder(scene, index),
            other => look.line(Role::Quiet, other.to_string()),
        };
        vec![state.closed_at.map(|at| look.age(at, scene.now)).unwrap_or_default(), how]
    };
    let has_story = |&task: &usize| {
        plan.tasks[task].state.holder.is_some() || plan.tasks[task].state.substate != Substate::Done
    };
    let how = Column::names(scene.name_width().max(9)).optional().only_if(plan.closed.iter().any(has_story));
    let mut table = table(scene, Some(&plan.closed), &[Column::AGE, how], "Closed tasks appear here", middle);
    table.summary.extend(pace(scene));
    table
}

/// Row n is task n of the plan.
pub fn all_tasks(scene: Scene) -> Table {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let middle = move |_, task| {
        let (role, glyph, word) = look.task_mark(plan, task);
        vec![look.line(role, format!("{glyph} {word}")), holder(scene, task), roi(scene, &plan.tasks[task])]
    };
    let columns = [
        Column::left(13),
        Column::names(scene.name_width()).optional().only_if(plan.any_held),
        Column::left(7).optional(),
    ];
    table(scene, None, &columns, "No tasks yet; add some with mu task add or mu import", middle)
}

/// A mark and the id, then the `middle` cells, given the row and the task, then the title.
fn table<'a>(
    scene: Scene<'a>,
    list: Option<&'a [usize]>,
    columns: &[Column],
    when_empty: &str,
    middle: impl Fn(usize, usize) -> Vec<Line<'static>> + 'a,
) -> Table<'a> {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let (len, index) =
        (list.map_or(plan.tasks.len(), <[_]>::len), move |row: usize| list.map_or(row, |list| list[row]));
    let row = move |row| {
        let (index, task) = (index(row), &plan.tasks[index(row)]);
        let (role, glyph, _) = look.task_mark(plan, index);
        let mark = match list {
            Some(_) if task.is_closed() || task.is_parked() => look.line(role, glyph),
            _ if scene.board.execution.is_stuck(task.uid) => look.line(Role::Warn, look.glyphs.attention),
            _ if plan.is_critical(index) => look.line(Role::Critical, look.glyphs.critical),
            _ => Line::default(),
        };
        let id = look.line(Role::Id, scene.short(&task.name));
        let cells = [vec![mark, id], middle(row, index), vec![look.line(Role::Quiet, &task.title)]].concat();
        Row { cells, is_fresh: scene.is_fresh(task.updated_at) }
    };
    Table {
        len,
        summary: (len > 0).then(|| look.span(Role::Text, len.to_string())).into_iter().collect(),
        when_empty: look.line(Role::Quiet, when_empty),
        columns: [&[Column::GLYPH, Column::names(scene.ids.width)], columns, &[Column::REST]].concat(),
        row: Box::new(row),
        key: Box::new(move |row| Key::Task(plan.tasks[index(row)].id)),
        words: Box::new(move |row| {
            let (task, state) = (&plan.tasks[index(row)], look.task_mark(plan, index(row)).2);
            [&task.name, &task.title, task.holder_name().unwrap_or_default(), state, task.status().into()]
                .join(" ")
        }),
    }
}

fn roi(scene: Scene, task: &Task) -> Line<'static> {
    let role = if task.roi() >= 100.0 { Role::Good } else { Role::Text };
    vec![scene.look.quiet("ROI "), scene.look.span(role, text::roi(task.roi()))].into()
}

/// A holder that is stuck on a task stands out.
pub fn holder(scene: Scene, index: usize) -> Line<'static> {
    let task = &scene.board.plan.tasks[index];
    let role = match scene.owner_of(index).filter(|_| !task.is_closed()).map(|member| member.seen.state) {
        Some(AgentState::NeedsPermission) => Role::Attention,
        Some(AgentState::Error | AgentState::Dead) => Role::Alarm,
        _ => Role::Agent,
    };
    scene.look.line(role, scene.look.holder(task).unwrap_or_default())
}

/// When the latest tasks were closed, from the first of them until now.
fn pace(scene: Scene) -> Option<Span<'static>> {
    let plan = &scene.board.plan;
    let ages: Vec<_> = plan
        .closed
        .iter()
        .take(100)
        .filter_map(|&task| plan.tasks[task].state.closed_at)
        .map(|at| scene.now.since(at).as_secs())
        .collect();
    let span = ages.iter().max().filter(|_| ages.len() > 2)? + 1;
    let mut counts = [0usize; 8];
    ages.iter().for_each(|age| counts[7 - (age * 8 / span) as usize] += 1);
    let most = counts.into_iter().max().filter(|&most| most < ages.len())?;
    Some(
        scene.look.span(
            Role::Closed,
            counts.map(|count| scene.look.glyphs.spark[(count * 7).div_ceil(most)]).concat(),
        ),
    )
}
