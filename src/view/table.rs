//! A list as columns. Rows are made only when they are drawn, so a long list costs no more than a short one.

use std::path::PathBuf;

use ratatui::text::{Line, Span};

use super::{Look, Role, text};
use crate::model::{TaskId, Uid};
use crate::vcs::Diff;

pub struct Table<'a> {
    pub len: usize,
    /// What follows the title, as in "2 busy".
    pub summary: Vec<Span<'static>>,
    /// What would fill it.
    pub when_empty: Line<'static>,
    /// The last one takes whatever room is left.
    pub columns: Vec<Column>,
    pub row: Box<dyn Fn(usize) -> Row + 'a>,
    pub key: Box<dyn Fn(usize) -> Key + 'a>,
    /// What a filter searches.
    pub words: Box<dyn Fn(usize) -> String + 'a>,
}

#[derive(Default)]
pub struct Row {
    pub cells: Vec<Line<'static>>,
    /// It has just changed.
    pub is_fresh: bool,
}

/// What a row stands for. A selection follows this, never a row's number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Task(TaskId),
    /// The track that holds this task.
    Track(TaskId),
    Agent(Uid),
    Event(i64),
    Workspace(String),
    Diff(PathBuf, Diff),
    Check(&'static str),
    Need(String),
    Message(i64),
    /// A row of a list that never changes.
    Fixed(usize),
}

#[derive(Clone, Copy)]
pub struct Column {
    width: usize,
    /// How narrow it may get when room is short.
    least: usize,
    right: bool,
    /// Left out when room is short.
    optional: bool,
    /// The space before the next column.
    gap: usize,
}

/// The room that the last column should have before any other is narrowed.
const LAST_COLUMN: usize = 21;

impl Column {
    pub const GLYPH: Self = Self::left(1).close();
    pub const AGE: Self = Self::right(3);
    pub const REST: Self = Self::left(0);

    pub const fn left(width: usize) -> Self {
        Self { width, least: width, right: false, optional: false, gap: 2 }
    }

    pub const fn right(width: usize) -> Self {
        Self { right: true, ..Self::left(width) }
    }

    /// For names, which are shortened in the middle if they must be.
    pub fn names(width: usize) -> Self {
        Self { least: width.min(14), ..Self::left(width) }
    }

    /// As wide as the widest of `values`.
    pub fn fitting<S: AsRef<str>>(values: impl IntoIterator<Item = S>) -> Self {
        Self::names(values.into_iter().map(|value| text::width(value.as_ref())).max().unwrap_or(0).min(33))
    }

    /// One space before the next column, not two.
    pub const fn close(self) -> Self {
        Self { gap: 1, ..self }
    }

    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// A column with no width is not drawn.
    pub fn only_if(self, shown: bool) -> Self {
        if shown { self } else { Self::left(0) }
    }
}

impl Table<'_> {
    /// These rows in `room` cells, after a first cell that marks a change.
    pub fn lines(
        &self,
        rows: impl IntoIterator<Item = usize>,
        room: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let columns = self.fitted(room.saturating_sub(1));
        let line = |index| {
            let Row { cells, is_fresh } = (self.row)(index);
            let mut spans =
                vec![if is_fresh { look.span(Role::Changed, look.glyphs.changed) } else { text::spaces(1) }];
            for (position, (cell, column)) in cells.into_iter().zip(&columns).enumerate() {
                if position + 1 == columns.len() {
                    spans.extend(cell.spans);
                } else if column.width > 0 {
                    spans.extend(column.fill(cell, look));
                }
            }
            text::clip(spans.into(), room, look.glyphs.ellipsis)
        };
        rows.into_iter().map(line).collect()
    }

    fn fitted(&self, room: usize) -> Vec<Column> {
        let mut columns = self.columns.clone();
        let left = |columns: &[Column]| {
            room.saturating_sub(
                columns
                    .iter()
                    .filter(|column| column.width > 0)
                    .map(|column| column.width + column.gap)
                    .sum(),
            )
        };
        while left(&columns) < LAST_COLUMN {
            let cramped = left(&columns) < LAST_COLUMN * 2 / 3;
            let narrowable = columns.iter_mut().filter(|column| column.width > column.least);
            if let Some(widest) = narrowable.max_by_key(|column| column.width) {
                widest.width -= 1;
            } else if let Some(extra) =
                columns.iter_mut().rfind(|column| cramped && column.optional && column.width > 0)
            {
                extra.width = 0;
            } else {
                break;
            }
        }
        columns
    }
}

impl Column {
    fn fill(&self, mut cell: Line<'static>, look: &Look) -> Vec<Span<'static>> {
        if let [only] = &mut cell.spans[..] {
            only.content = text::shorten(&only.content, self.width, look.glyphs.ellipsis).into();
        }
        let mut spans = text::clip(cell, self.width, look.glyphs.ellipsis).spans;
        let spare = self.width.saturating_sub(spans.iter().map(Span::width).sum());
        spans.insert(0, text::spaces(if self.right { spare } else { 0 }));
        spans.push(text::spaces(self.gap + if self.right { 0 } else { spare }));
        spans
    }
}
