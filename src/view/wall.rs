//! Agents' panes in a grid.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::canvas::{border, caption, paint};
use super::{Role, Scene, cards, details, text};
use crate::board::Member;
use crate::model::AgentState;
use crate::model::name::seen_from;
use crate::mux::wall::{MOST_PANES, Shown};

/// The smallest tile that is worth reading.
const SMALLEST: (u16, u16) = (30, 6);

/// Every live agent, those of this workstream first. A change of state moves none.
pub fn members<'a>(scene: Scene<'a>) -> Vec<&'a Member> {
    let mut members: Vec<_> = scene.overview.agents.iter().collect();
    members.sort_by_key(|Member { agent, .. }| {
        let stem = agent.name().trim_end_matches(|c: char| c.is_ascii_digit());
        (
            agent.workstream != scene.board.workstream.name,
            &agent.workstream,
            stem,
            agent.name().len(),
            agent.name(),
        )
    });
    members
}

/// Columns and rows for `count` tiles, or for as many as fit.
pub fn grid(area: Rect, count: usize) -> (usize, usize) {
    let most = |room: u16, least: u16| usize::from(room / least).max(1);
    let shape = |columns: usize| {
        let rows = most(area.height, SMALLEST.1).min(MOST_PANES / columns);
        (columns, count.div_ceil(columns).clamp(1, rows.max(1)))
    };
    // A terminal's text is about four times as many cells wide as high.
    let merit = |&(columns, rows): &(usize, usize)| {
        (
            (columns * rows).min(count),
            (usize::from(area.width) / columns).min(4 * usize::from(area.height) / rows),
        )
    };
    (1..=most(area.width, SMALLEST.0).min(MOST_PANES)).rev().map(shape).max_by_key(merit).unwrap_or((1, 1))
}

/// The areas of `count` tiles, row by row.
pub fn tiles(area: Rect, (columns, rows): (usize, usize), count: usize) -> Vec<Rect> {
    let cut = |start: u16, room: u16, at: usize, of: usize| start + (usize::from(room) * at / of) as u16;
    let tile = |at: usize| {
        let (column, row) = (at % columns, at / columns);
        let [x, right] = [column, column + 1].map(|edge| cut(area.x, area.width, edge, columns));
        let [y, bottom] = [row, row + 1].map(|edge| cut(area.y, area.height, edge, rows));
        Rect::new(x, y, right - x, bottom - y)
    };
    (0..count).map(tile).collect()
}

pub fn draw(
    buffer: &mut Buffer,
    area: Rect,
    scene: Scene,
    member: &Member,
    shown: Option<&Shown>,
    is_selected: bool,
) {
    let (look, Member { agent, seen, tasks, .. }) = (scene.look, member);
    let (role, glyph) = look.agent_mark(seen.state);
    let is_calm = matches!(seen.state, AgentState::NeedsInput | AgentState::Starting | AgentState::Unknown);
    let inner = border(buffer, area, look, if is_calm { Role::Border } else { role });
    let name = seen_from(&scene.board.workstream.name, &agent.workstream, agent.name());
    let name = look.span(if is_selected { Role::Selected } else { Role::Agent }, name);
    let task = tasks.first().map(|(_, task)| look.span(Role::Id, scene.short(task)));
    let title =
        [vec![look.span(role, format!("{glyph} "))], look.dotted([name].into_iter().chain(task))].concat();
    let foot =
        [vec![look.quiet(format!("{} ", seen.since.age(scene.now)))], cards::doing(look, member).spans]
            .concat();
    caption(buffer, area, look, title, foot);
    match shown {
        Some(Ok(rows)) => {
            let last = &rows[rows.len().saturating_sub(inner.height.into())..];
            paint(
                buffer,
                inner,
                last.iter()
                    .map(|row| text::clip(details::safe(row), inner.width.into(), look.glyphs.ellipsis)),
            );
        }
        Some(Err(why)) => {
            paint(buffer, inner, text::wrap(look.line(Role::Warn, why), inner.width.into(), &[]))
        }
        None => {}
    }
}
