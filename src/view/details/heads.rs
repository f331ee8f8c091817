//! The part of a detail that the board alone can supply.

use ratatui::text::{Line, Span};

use super::{LABEL, Page};
use crate::board::health::Level;
use crate::board::{Check, Desk, Member, Need};
use crate::model::graph::Toward;
use crate::model::suggest::Shell;
use crate::model::text::{count, some_of};
use crate::model::{Suggestion, Time};
use crate::vcs::Diff;
use crate::view::{Key, Role, Scene, commands, text};

/// How many of a task's neighbours are listed.
const NEIGHBOURS: usize = 12;

/// The title and the head.
pub fn head(scene: Scene, key: &Key, room: usize) -> (String, Vec<Line<'static>>) {
    let (board, mut page) = (scene.board, Page { look: scene.look, room, lines: Vec::new() });
    let title = match key {
        Key::Task(id) => board.plan.index_of(*id).map(|index| task(&mut page, scene, index)),
        Key::Track(id) => board.plan.track_of(*id).map(|position| track(&mut page, scene, position)),
        Key::Agent(token) => scene.member(*token).map(|member| agent(&mut page, scene, member)),
        Key::Workspace(name) => scene.desk(name).map(|desk| workspace(&mut page, scene, desk)),
        Key::Check(name) => {
            board.checks.iter().find(|check| check.name == *name).map(|found| check(&mut page, found))
        }
        Key::Need(id) => scene.need(id).map(|found| need(&mut page, scene, found)),
        Key::Message(id) => Some(format!("Thread of #{id}")),
        Key::Event(seq) => Some(format!("Entry #{seq}")),
        Key::Diff(_, Diff::Commit(sha)) => Some(format!("Commit {}", &sha[..7])),
        Key::Diff(_, Diff::Since { file: Some(file), .. } | Diff::Untracked(file)) => Some(file.clone()),
        Key::Diff(_, Diff::Since { .. }) => Some("All changes".into()),
        Key::Diff(_, Diff::Uncommitted) => Some("Uncommitted changes".into()),
        Key::Fixed(_) => Some(String::new()),
    };
    if title.is_none() {
        page.paragraph(scene.look.line(Role::Warn, "This is no longer there."));
    }
    (title.unwrap_or_else(|| "Gone".into()), page.lines)
}

fn task(page: &mut Page, scene: Scene, index: usize) -> String {
    let (plan, look) = (&scene.board.plan, scene.look);
    let (task, (role, glyph, word)) = (&plan.tasks[index], look.task_mark(plan, index));
    page.paragraph(look.line(Role::Strong, &task.title));
    page.lines.push(Line::default());
    let critical = plan
        .is_critical(index)
        .then(|| look.span(Role::Critical, format!("{} on the critical path", look.glyphs.critical)));
    page.field(
        "status",
        look.dotted([look.span(role, format!("{glyph} {word}"))].into_iter().chain(critical)),
    );
    if let Some(name) = look.holder(task) {
        let state = scene.owner_of(index).filter(|_| !task.is_closed()).map(|member| state_of(scene, member));
        page.field("owner", look.dotted([look.span(Role::Agent, name)].into_iter().chain(state)));
    }
    if let Some(job) = scene.board.execution.job(task.uid) {
        let parts = [
            Some(look.span(Role::Active, job.doing())),
            Some(look.span(Role::Text, format!("workflow {}", job.terms.workflow))),
            (!job.is_stuck())
                .then(|| look.span(Role::Text, format!("try {} of {}", job.setbacks + 1, job.terms.max))),
            job.hold.map(|_| look.span(Role::Warn, &job.why)),
        ];
        page.field("phase", look.dotted(parts.into_iter().flatten()));
    }
    let frees = plan.downstream_counts(&[index])[0];
    let worth = [
        format!("impact {}", task.impact),
        format!("effort {}", text::days(task.effort_days)),
        format!("ROI {}", text::roi(task.roi())),
    ];
    let worth = worth.into_iter().chain((frees > 0 && !task.is_closed()).then(|| format!("frees {frees}")));
    page.field("worth", look.dotted(worth.map(|part| look.span(Role::Text, part))));
    let times = [
        ("added", Some(task.created_at)),
        ("claimed", task.state.claimed_at),
        ("closed", task.state.closed_at),
    ];
    let times = times
        .into_iter()
        .filter_map(|(what, at)| Some(look.span(Role::Text, format!("{what} {}", at?.age(scene.now)))));
    page.field("times", [look.dotted(times), vec![look.span(Role::Text, " ago")]].concat());
    // Blockers that wait for nothing themselves are the root cause, and are listed below.
    if plan.is_blocked(index)
        && plan.open_blockers(index).any(|blocker| plan.open_blockers(blocker).next().is_some())
    {
        tasks(page, scene, "Root cause", &plan.root_causes(index));
    }
    tasks(page, scene, "Blocked by", plan.graph.next(index, Toward::Blockers));
    tasks(page, scene, "Blocks", plan.graph.next(index, Toward::Dependents));
    task.name.clone()
}

/// A task in a few rows, whose number never changes: a rule, what it is, and its neighbours.
pub fn about(scene: Scene, index: usize, room: usize) -> Vec<Line<'static>> {
    let (plan, look, mut page) =
        (&scene.board.plan, scene.look, Page { look: scene.look, room, lines: Vec::new() });
    let (task, (role, glyph, word)) = (&plan.tasks[index], look.task_mark(plan, index));
    page.heading(&task.name);
    let frees = if task.is_closed() { 0 } else { plan.downstream_counts(&[index])[0] };
    let parts = [
        Some(look.span(role, format!("{glyph} {word}"))),
        look.holder(task).map(|name| look.span(Role::Agent, name)),
        plan.is_critical(index)
            .then(|| look.span(Role::Critical, format!("{} critical path", look.glyphs.critical))),
        (frees > 0).then(|| look.span(Role::Text, format!("frees {frees}"))),
        Some(look.span(Role::Text, &task.title)),
    ];
    page.row(look.dotted(parts.into_iter().flatten()));
    for (role, label, toward) in
        [(Role::Upstream, "blocked by", Toward::Blockers), (Role::Downstream, "blocks", Toward::Dependents)]
    {
        let all = plan.graph.next(index, toward);
        let rank = |task| u8::from(plan.is_blocked(task)) + 2 * u8::from(plan.is_closed(task));
        let with = |wanted| all.iter().filter(move |&&task| rank(task) == wanted);
        let (mut row, mut left) = (Line::from(look.span(role, format!("{label:LABEL$}"))), all.len());
        for &other in (0..3).flat_map(with) {
            let ((role, glyph, _), id) = (look.task_mark(plan, other), scene.short(&plan.tasks[other].name));
            if row.width() + id.len() + if left > 1 { 16 } else { 2 } > room {
                break;
            }
            row.extend([look.span(role, glyph), look.span(Role::Text, format!(" {id}  "))]);
            left -= 1;
        }
        row.extend((left > 0).then(|| look.quiet(format!("+{left} more"))));
        row.extend(all.is_empty().then(|| look.quiet("nothing")));
        page.row(row.spans);
    }
    page.lines.split_off(1)
}

fn track(page: &mut Page, scene: Scene, position: usize) -> String {
    let (plan, look) = (&scene.board.plan, scene.look);
    let (track, size) = (&plan.tracks[position], plan.track_size(position));
    let done = size - track.tasks.len();
    page.row(
        [
            look.bar(done, track.active, size, 24).spans,
            vec![look.span(Role::Strong, format!("  {done}/{size} done"))],
        ]
        .concat(),
    );
    let effort: f64 = track.tasks.iter().map(|&task| plan.tasks[task].effort_days).sum();
    page.lines.push(Line::default());
    page.plain_field(
        "left",
        format!("{}, {} of effort", count(track.tasks.len(), "task"), text::days(effort)),
    );
    let those = |test: &dyn Fn(usize) -> bool| {
        track.tasks.iter().copied().filter(|&task| test(task)).collect::<Vec<_>>()
    };
    tasks(page, scene, "Goals", &track.goals);
    tasks(
        page,
        scene,
        "In progress",
        &those(&|task| plan.tasks[task].status() == crate::model::Status::InProgress),
    );
    tasks(page, scene, "Ready", &those(&|task| plan.is_ready(task)));
    format!("Track of {}", plan.tasks[track.goals[0]].name)
}

/// A heading and some of `list`, the unclosed first.
fn tasks(page: &mut Page, scene: Scene, heading: &str, list: &[usize]) {
    let (plan, look) = (&scene.board.plan, scene.look);
    if list.is_empty() {
        return;
    }
    page.heading(heading);
    let with = |closed| list.iter().filter(move |&&task| plan.is_closed(task) == closed);
    let shown: Vec<_> = with(false).chain(with(true)).take(NEIGHBOURS).collect();
    let id = |task: usize| scene.short(&plan.tasks[task].name);
    let widest = shown.iter().map(|&&task| text::width(&id(task))).max().unwrap_or(0);
    for &index in shown {
        let (task, (role, glyph, _)) = (&plan.tasks[index], look.task_mark(plan, index));
        let holder = task
            .holder_name()
            .filter(|_| !task.is_closed())
            .map(|name| look.span(Role::Agent, format!("{name}  ")));
        let id = look.span(Role::Id, format!(" {:widest$}  ", id(index)));
        page.row(vec![look.span(role, glyph), id, holder.unwrap_or_default(), look.quiet(&task.title)]);
    }
    page.lines.extend(
        (list.len() > NEIGHBOURS)
            .then(|| look.line(Role::Quiet, format!("  +{} more", list.len() - NEIGHBOURS))),
    );
}

fn agent(page: &mut Page, scene: Scene, member @ Member { agent, seen, tasks, .. }: &Member) -> String {
    let (look, run) = (scene.look, &agent.run);
    page.field(
        "state",
        vec![
            state_of(scene, member),
            look.quiet(format!(" for {}: {}", seen.since.age(scene.now), seen.why)),
        ],
    );
    seen.detail.iter().for_each(|detail| page.plain_field("says", detail));
    if member.queued > 0 {
        page.plain_field("queued", count(member.queued, "prompt"));
    }
    if !tasks.is_empty() {
        page.field("task", look.dotted(tasks.iter().map(|(_, task)| look.span(Role::Id, task))));
    }
    let facts = [
        run.cli.clone(),
        agent.role.to_string(),
        format!("pane {}", run.pane.id),
        count(run.turns as usize, "turn"),
    ];
    let facts = facts.into_iter().chain([format!("spawned {}", ago(scene, run.started_at))]);
    page.field("run", look.dotted(facts.map(|fact| look.span(Role::Text, fact))));
    page.plain_field("folder", run.cwd.to_string_lossy());
    run.name.clone()
}

fn state_of(scene: Scene, member: &Member) -> Span<'static> {
    let (role, glyph) = scene.look.agent_mark(member.seen.state);
    scene.look.span(role, format!("{glyph} {}", member.seen.state.to_string().replace('_', " ")))
}

fn workspace(page: &mut Page, scene: Scene, desk: &Desk) -> String {
    let workspace = &desk.workspace;
    page.plain_field("branch", format!("{}, from {}", workspace.branch, workspace.base));
    page.plain_field("folder", workspace.path.to_string_lossy());
    page.plain_field(
        "made",
        format!("{}, at {}", ago(scene, workspace.created_at), text::head(&workspace.fork, 12)),
    );
    if let Some(changes) = desk.changes.value {
        let dirty = count(changes.dirty, "uncommitted file");
        page.plain_field(
            "state",
            format!("{} ahead, {} behind, {dirty}", count(changes.ahead, "commit"), changes.behind),
        );
    }
    page.plain_field(
        "agent",
        if desk.in_use { &workspace.name } else { "none; spawning this name picks it up" },
    );
    for overlap in desk.overlaps.iter().take(NEIGHBOURS) {
        let (look, (role, label, files)) = (
            scene.look,
            match &overlap.clash.conflicts {
                Some(files) if !files.is_empty() => (Role::Bad, "conflicts", files),
                Some(_) => (Role::Text, "merges", &overlap.clash.overlap),
                None => (Role::Warn, "overlaps", &overlap.clash.overlap),
            },
        );
        page.field(
            label,
            vec![
                look.span(role, format!("with {}", overlap.with())),
                look.quiet(format!(" in {}", some_of(files, 6))),
            ],
        );
    }
    workspace.name.clone()
}

fn check(page: &mut Page, check: &Check) -> String {
    let (look, (role, glyph)) = (page.look, page.look.check_mark(check.level));
    page.paragraph(
        vec![look.span(role, format!("{glyph} {}  ", check.level)), look.span(Role::Strong, &check.detail)]
            .into(),
    );
    page.heading(if check.level == Level::Ok { "Why it is checked" } else { "Remedy" });
    page.paragraph(look.line(Role::Text, check.remedy));
    check.commands.iter().take(NEIGHBOURS).for_each(|next| command(page, next));
    check.name.into()
}

fn command(page: &mut Page, next: &Suggestion) {
    page.lines.extend([Line::default(), page.look.line(Role::Quiet, next.intent)]);
    page.paragraph(page.look.line(Role::Code, next.command(&Shell::default())));
}

fn need(page: &mut Page, scene: Scene, need: &Need) -> String {
    let (look, (_, _, loud)) = (scene.look, scene.look.need_mark(need.kind));
    page.row(vec![
        look.span(loud, format!(" {} ", need.headline)),
        look.quiet(format!("  {}", ago(scene, need.since))),
    ]);
    page.lines.push(Line::default());
    if let Some(id) = need.message {
        page.plain_field(&format!("#{id}"), &need.detail);
        commands::of(scene, &Key::Message(id)).iter().rev().skip(1).for_each(|next| command(page, next));
        page.heading("Thread");
        return need.name.clone();
    }
    if !need.detail.is_empty() {
        page.plain_field("what", &need.detail);
    }
    need.task.iter().for_each(|(_, task)| page.field("task", vec![look.span(Role::Id, task)]));
    let pane = need.run.as_ref().map_or(String::new(), |run| format!(", pane {}", run.pane.id));
    page.plain_field("where", format!("workstream {}{pane}", need.workstream));
    if need.run.is_none() && need.workspace.is_none() {
        commands::of(scene, &Key::Need(need.id())).iter().take(1).for_each(|next| command(page, next));
    }
    need.name.clone()
}

fn ago(scene: Scene, then: Time) -> String {
    format!("{} ago", then.age(scene.now))
}
