//! Styled text as escape sequences, for output that is printed once and not kept up to date.

use ratatui::backend::IntoCrossterm;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::text;

pub fn line(line: &Line) -> String {
    let styled = |span: &Span| line.style.patch(span.style).into_crossterm().apply(&span.content).to_string();
    line.spans.iter().filter(|span| !span.content.is_empty()).map(styled).collect()
}

/// The rows of a buffer, with neighbouring cells of one style joined.
pub fn rows(buffer: &Buffer) -> Vec<Line<'static>> {
    let row = |cells: &[ratatui::buffer::Cell]| {
        let (mut spans, mut covered) = (Vec::new(), 0);
        for cell in cells {
            if covered == 0 {
                text::push(&mut spans, cell.symbol(), cell.style());
                covered = text::width(cell.symbol()).max(1);
            }
            covered -= 1;
        }
        Line::from(spans)
    };
    buffer.content.chunks(usize::from(buffer.area.width).max(1)).map(row).collect()
}
