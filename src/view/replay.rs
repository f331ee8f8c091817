//! The rows that mark the screen as the past, and say where in the history it is.

use ratatui::text::Line;

use super::{Role, Scene, cards, text};
use crate::board::past::Past;
use crate::model::Time;

/// A headline, and a bar with a cell for each stretch of steps. `scene` is that of the past.
pub fn banner(scene: Scene, past: &Past, now: Time, room: usize) -> [Line<'static>; 2] {
    let (look, glyphs) = (scene.look, scene.look.glyphs);
    let when = format!("{} ago, {}", scene.now.age(now), scene.now.local(&look.zone, "%b %-d %H:%M:%S"));
    let seen = (past.last_seen == Some(past.step)).then(|| look.span(Role::Warn, "when you last looked"));
    let mut headline = vec![look.span(Role::Attention, " THE PAST "), text::spaces(1)];
    headline.extend(look.dotted([look.span(Role::Strong, when)].into_iter().chain(seen)));
    if let Some(event) = scene.board.activity.first() {
        let (verb, rest) = cards::event_words(look, event, &scene.short(&event.subject));
        headline.extend([
            look.quiet(format!(" {} ", glyphs.dot)),
            look.span(Role::Agent, format!("{} ", event.actor)),
        ]);
        headline.extend([verb.spans, vec![text::spaces(1)], rest.spans].concat());
    }
    let (position, cells) = position(past, room);
    let cell_of = |step: usize| step * cells.saturating_sub(1) / (past.steps - 1).max(1);
    let mut bar = Vec::new();
    for cell in 0..cells {
        let (role, glyph) = match () {
            () if cell == cell_of(past.step) => (Role::Warn, glyphs.busy),
            () if Some(cell) == past.last_seen.map(cell_of) => (Role::Strong, glyphs.unfolded),
            () if cell < cell_of(past.step) => (Role::Warn, glyphs.border.horizontal_top),
            () => (Role::Border, glyphs.bar[2]),
        };
        text::push(&mut bar, glyph, look.style(role));
    }
    bar.push(look.span(Role::Text, position));
    [text::clip(headline.into(), room, glyphs.ellipsis), bar.into()]
}

pub fn step_at(past: &Past, cell: usize, room: usize) -> usize {
    let last = past.steps - 1;
    (cell * last).div_ceil(position(past, room).1.max(2) - 1).min(last)
}

/// The words after the bar, and the cells that they leave it.
fn position(past: &Past, room: usize) -> (String, usize) {
    let words = format!(" step {:>1$} of {2}", past.step + 1, past.steps.to_string().len(), past.steps);
    let cells = room.saturating_sub(words.len());
    (words, cells)
}
