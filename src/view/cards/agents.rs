//! The Agents card: who is doing what, the most urgent first.

use ratatui::text::Line;

use super::Size;
use crate::board::Member;
use crate::model::AgentState;
use crate::view::table::{Column, Row};
use crate::view::{Key, Look, Role, Scene, Table};

pub fn agents(scene: Scene, size: Size) -> Table {
    let (members, look) = (&scene.board.agents, scene.look);
    let row = move |index: usize| {
        let member @ Member { agent, seen, tasks, queued } = &members[index];
        let (role, glyph) = look.agent_mark(seen.state);
        let task = tasks.first().map_or(look.line(Role::Quiet, look.glyphs.none), |(_, task)| {
            let more = if tasks.len() > 1 { format!(" +{}", tasks.len() - 1) } else { String::new() };
            look.line(Role::Id, scene.short(task) + &more)
        });
        let queue = (*queued > 0).then(|| look.span(Role::Warn, format!("{queued} queued ")));
        let cells = vec![
            look.line(role, glyph),
            look.line(Role::Agent, agent.name()),
            look.line(Role::Quiet, &agent.run.cli),
            look.line(Role::Quiet, agent.role.to_string()),
            look.age(seen.since, scene.now),
            task,
            queue.into_iter().chain(doing(look, member).spans).collect(),
        ];
        Row { cells, is_fresh: scene.is_fresh(seen.since) }
    };
    let states = [
        (AgentState::NeedsPermission, "asks"),
        (AgentState::Error, "failed"),
        (AgentState::Dead, "dead"),
        (AgentState::Busy, "busy"),
        (AgentState::Starting, "starting"),
        (AgentState::NeedsInput, "idle"),
        (AgentState::Unknown, "unknown"),
    ];
    let tally = |(state, word)| {
        look.tally(
            look.agent_mark(state).0,
            members.iter().filter(|member| member.seen.state == state).count(),
            word,
        )
    };
    Table {
        len: members.len(),
        summary: states.into_iter().filter_map(tally).collect(),
        when_empty: look.line(Role::Quiet, "No agents; start one with mu agent spawn"),
        columns: vec![
            Column::GLYPH,
            Column::names(scene.name_width()),
            Column::fitting(members.iter().map(|member| &member.agent.run.cli)).optional(),
            Column::left(11).optional().only_if(size == Size::Popup),
            Column::AGE,
            Column::names(scene.ids.width),
            Column::REST,
        ],
        row: Box::new(row),
        key: Box::new(|index| Key::Agent(members[index].agent.run.token)),
        words: Box::new(move |index| {
            let member @ Member { agent, seen, tasks, .. } = &members[index];
            let task = tasks.first().map_or("", |(_, task)| task);
            format!(
                "{} {} {} {} {task} {}",
                agent.name(),
                seen.state,
                agent.run.cli,
                agent.role,
                doing(look, member)
            )
        }),
    }
}

pub fn doing(look: &Look, member: &Member) -> Line<'static> {
    let detail = member.seen.detail.as_deref();
    let labelled = |role, label| {
        vec![look.span(role, label), look.span(Role::Text, format!(" {}", detail.unwrap_or("")))].into()
    };
    match member.seen.state {
        AgentState::NeedsPermission => labelled(Role::Attention, "asks"),
        AgentState::Error => labelled(Role::Alarm, "error"),
        AgentState::Dead => labelled(Role::Alarm, "dead"),
        AgentState::Busy => look.line(Role::Text, detail.unwrap_or("working")),
        AgentState::Starting => look.line(Role::Quiet, detail.unwrap_or("starting")),
        AgentState::NeedsInput => {
            look.line(Role::Quiet, detail.map_or("idle".into(), |said| format!("\"{said}\"")))
        }
        AgentState::Unknown => look.line(Role::Quiet, detail.unwrap_or("state unknown")),
    }
}
