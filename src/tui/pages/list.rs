//! A table with a cursor.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::{Env, Filter, Sieve, Source};
use crate::view::dashboard::{body, paint};
use crate::view::{Key, Role, Table};

pub struct List {
    pub source: Source,
    /// The table's rows that pass the sieve, in its order.
    sifted: Vec<usize>,
    /// Of those, the ones that match the filter, best first.
    shown: Vec<usize>,
    cursor: usize,
    pub selected: Option<Key>,
    top: usize,
    pub area: Rect,
}

/// The rows kept in view beyond the cursor.
const MARGIN: usize = 3;

impl List {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            sifted: Vec::new(),
            shown: Vec::new(),
            cursor: 0,
            selected: None,
            top: 0,
            area: Rect::default(),
        }
    }

    /// The selection stays on the same thing, and at the same height, wherever its row has gone.
    pub fn refresh(&mut self, sieve: &Sieve, filter: &Filter, env: Env) {
        let (table, plan) = (self.source.table(env), &env.scene.board.plan);
        let mut sifted = self.source.members(table.len, env);
        if self.source.is_sortable() {
            sifted.retain(|&task| sieve.passes(plan, task));
            sifted.sort_unstable_by(|&a, &b| sieve.order.compare(&plan.tasks[a], &plan.tasks[b]));
        } else if *sieve != Sieve::default() {
            let task = |row| if let Key::Task(id) = (table.key)(row) { plan.index_of(id) } else { None };
            sifted.retain(|&row| task(row).is_none_or(|task| sieve.passes(plan, task)));
        }
        self.shown = filter.rank(&sifted, &table.words);
        self.sifted = sifted;
        // A track goes by its first goal, which another task can become.
        if let Some(Key::Track(id)) = self.selected {
            self.selected = plan.track_of(id).map(&table.key);
        }
        let same = self.shown.iter().position(|&row| Some((table.key)(row)) == self.selected);
        let cursor = same.unwrap_or(self.cursor).min(self.shown.len().saturating_sub(1));
        if self.top > 0 {
            self.top = (self.top + cursor).saturating_sub(self.cursor);
        }
        (self.cursor, self.selected) = (cursor, key_at(&table, &self.shown, cursor));
    }

    pub fn search(&mut self, filter: &Filter, env: Env) {
        let table = self.source.table(env);
        self.shown = filter.rank(&self.sifted, &table.words);
        (self.cursor, self.selected) = (0, key_at(&table, &self.shown, 0));
    }

    /// With no filter, so that typing one moves nothing.
    pub fn most_rows(&self) -> usize {
        self.sifted.len()
    }

    pub fn step(&mut self, rows: isize, env: Env) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.shown.len().saturating_sub(1));
        self.selected = key_at(&self.source.table(env), &self.shown, self.cursor);
    }

    pub fn click(&mut self, at: Position, env: Env) -> bool {
        let row = self.top + usize::from(at.y.saturating_sub(self.area.y));
        let is_on_a_row = self.area.contains(at) && row < self.shown.len();
        if is_on_a_row {
            self.step(row as isize - self.cursor as isize, env);
        }
        is_on_a_row
    }

    /// The summary for the title, and the position.
    pub fn captions(&self, env: Env) -> (Vec<Span<'static>>, Option<Span<'static>>) {
        let position = self
            .selected
            .as_ref()
            .map(|_| env.scene.look.quiet(format!("{}/{}", self.cursor + 1, self.shown.len())));
        (self.source.table(env).summary, position)
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        let (table, look, height) = (self.source.table(env), env.scene.look, usize::from(area.height));
        self.area = area;
        if self.shown.is_empty() && table.len > 0 {
            return paint(buffer, area, [look.line(Role::Quiet, " Nothing matches")]);
        }
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        let top = self
            .top
            .min(self.cursor.saturating_sub(margin))
            .max((self.cursor + margin + 1).saturating_sub(height));
        self.top = top.min(self.shown.len().saturating_sub(height)).min(self.cursor);
        paint(
            buffer,
            area,
            body(&table, self.shown[self.top..].iter().copied().take(height), area.width, look),
        );
        if self.selected.is_some() && height > 0 {
            buffer.set_style(
                Rect { y: area.y + (self.cursor - self.top) as u16, height: 1, ..area },
                look.style(Role::Selected),
            );
        }
    }
}

fn key_at(table: &Table, shown: &[usize], position: usize) -> Option<Key> {
    shown.get(position).map(|&row| (table.key)(row))
}
