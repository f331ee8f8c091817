//! A position among rows, and which of them are in view.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use crate::view::canvas::{body, paint};
use crate::view::{Look, Role, Table};

#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
    pub area: Rect,
}

/// The rows kept in view beyond the cursor.
const MARGIN: usize = 3;

impl Cursor {
    /// The view moves with it, unless it is at the top.
    pub fn move_to(&mut self, at: usize, len: usize) {
        let at = at.min(len.saturating_sub(1));
        if self.top > 0 {
            self.top = (self.top + at).saturating_sub(self.at);
        }
        self.at = at;
    }

    pub fn step(&mut self, rows: isize, len: usize) {
        self.at = self.at.saturating_add_signed(rows).min(len.saturating_sub(1));
    }

    pub fn click(&mut self, at: Position, len: usize) -> bool {
        let row = self.top + usize::from(at.y.saturating_sub(self.area.y));
        (self.area.contains(at) && row < len).then(|| self.at = row).is_some()
    }

    pub fn position(&self, len: usize, look: &Look) -> Option<Span<'static>> {
        (len > 0).then(|| look.quiet(format!("{}/{len}", self.at + 1)))
    }

    /// Scrolls as far as it has to, and returns the rows in view.
    pub fn follow(&mut self, area: Rect, len: usize) -> Range<usize> {
        let height = usize::from(area.height);
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        let top =
            self.top.min(self.at.saturating_sub(margin)).max((self.at + margin + 1).saturating_sub(height));
        (self.area, self.top) = (area, top.min(len.saturating_sub(height)).min(self.at));
        self.top..len.min(self.top + height)
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, table: &Table, shown: &[usize], look: &Look) {
        let in_view = self.follow(area, shown.len());
        if shown.is_empty() && table.len > 0 {
            return paint(buffer, area, [look.line(Role::Quiet, " Nothing matches")]);
        }
        paint(buffer, area, body(table, shown[in_view].iter().copied(), area.width, look));
        if !shown.is_empty() && area.height > 0 {
            let row = Rect { y: area.y + (self.at - self.top) as u16, height: 1, ..area };
            buffer.set_style(row, look.style(Role::Selected));
        }
    }
}
