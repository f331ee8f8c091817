//! What every screen is drawn with: borders, captions and rows of text.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Widget};

use super::{Look, Role, Table, text};

/// The first rows of an area, and the rest.
pub fn split(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = rows.min(area.height.into()) as u16;
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

/// These rows, or what would fill the table if it has none. They leave a blank cell at each end.
pub fn body(
    table: &Table,
    rows: impl IntoIterator<Item = usize>,
    width: u16,
    look: &Look,
) -> Vec<Line<'static>> {
    let room = usize::from(width).saturating_sub(1);
    if table.len > 0 {
        return table.lines(rows, room, look);
    }
    vec![text::clip(
        [vec![text::spaces(1)], table.when_empty.spans.clone()].concat().into(),
        room,
        look.glyphs.ellipsis,
    )]
}

/// A border with words set into its top left and bottom right. Returns the area inside.
pub fn frame(
    buffer: &mut Buffer,
    area: Rect,
    look: &Look,
    focused: bool,
    title: Vec<Span<'static>>,
    foot: Vec<Span<'static>>,
) -> Rect {
    let inner = border(buffer, area, look, if focused { Role::Focus } else { Role::Border });
    caption(buffer, area, look, title, foot);
    inner
}

/// Returns the area inside.
pub fn border(buffer: &mut Buffer, area: Rect, look: &Look, role: Role) -> Rect {
    let block = Block::bordered().border_set(look.glyphs.border).border_style(look.style(role));
    (&block).render(area, buffer);
    block.inner(area).intersection(buffer.area)
}

pub fn caption(
    buffer: &mut Buffer,
    area: Rect,
    look: &Look,
    title: Vec<Span<'static>>,
    foot: Vec<Span<'static>>,
) {
    let room = usize::from(area.width).saturating_sub(6);
    for (spans, is_title) in [(title, true), (foot, false)] {
        let words = text::clip(spans.into(), room, look.glyphs.ellipsis);
        if words.width() > 0 && area.height > u16::from(!is_title) {
            let width = words.width() as u16 + 2;
            let (x, y) =
                if is_title { (area.x + 2, area.y) } else { (area.right() - 2 - width, area.bottom() - 1) };
            clear(buffer, Rect::new(x, y, width, 1), look);
            buffer.set_line(x + 1, y, &words, width);
        }
    }
}

/// Blanks an area to the theme's ground.
pub fn clear(buffer: &mut Buffer, area: Rect, look: &Look) {
    let area = area.intersection(buffer.area);
    area.positions().for_each(|position| buffer[position].reset());
    buffer.set_style(area, look.style(Role::Text));
}

/// As many of the lines as fit.
pub fn paint<'a>(
    buffer: &mut Buffer,
    area: Rect,
    lines: impl IntoIterator<Item = impl std::borrow::Borrow<Line<'a>>>,
) {
    let area = area.intersection(buffer.area);
    for (y, line) in (area.top()..area.bottom()).zip(lines).filter(|_| area.width > 0) {
        buffer.set_line(area.x, y, line.borrow(), area.width);
    }
}
