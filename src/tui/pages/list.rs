//! A table with a cursor.

use std::sync::{Arc, Weak};

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::cursor::Cursor;
use super::{Env, Filter, Rows, Sieve, Source, distance};
use crate::board::Plan;
use crate::model::task::Order;
use crate::tui::keymap::{Action, Place};
use crate::view::{Key, Table};

pub struct List {
    source: Source,
    /// Of a list that can be sorted: all its tasks, and the plan and order that they were sorted for.
    sorted: Option<(Weak<Plan>, Order, Vec<usize>)>,
    /// What the filter searches in each of `sifted`, once it has been used.
    words: Vec<String>,
    /// The table's rows that pass the sieve, in its order.
    sifted: Vec<usize>,
    /// Of those, the ones that match the filter, best first.
    shown: Vec<usize>,
    cursor: Cursor,
    selected: Option<Key>,
}

impl List {
    pub fn new(source: Source) -> Self {
        let (sifted, shown, words) = Default::default();
        Self { source, sorted: None, words, sifted, shown, cursor: Cursor::default(), selected: None }
    }

    fn key_at_cursor(&self, table: &Table) -> Option<Key> {
        self.shown.get(self.cursor.at).map(|&row| (table.key)(row))
    }
}

impl Rows for List {
    fn title(&self, env: Env) -> String {
        self.source.title(env)
    }

    fn places(&self) -> Vec<Place> {
        let (tasks, all) = (self.source.lists_tasks(), self.source.is_sortable());
        [Some(Place::List), tasks.then_some(Place::Tasks), all.then_some(Place::AllTasks)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn key(&self) -> Option<Key> {
        self.selected.clone()
    }

    /// The selection stays on the same thing, and at the same height, wherever its row has gone.
    fn refresh(&mut self, sieve: &Sieve, filter: &Filter, env: Env) {
        let (table, plan) = (self.source.table(env), &env.scene.board.plan);
        if self.source.is_sortable() {
            self.sorted.take_if(|(old, order, _)| old.as_ptr() != Arc::as_ptr(plan) || *order != sieve.order);
            let sort = || plan.sorted(&self.source.members(table.len, env), sieve.order);
            let (.., tasks) = self.sorted.get_or_insert_with(|| (Arc::downgrade(plan), sieve.order, sort()));
            self.sifted = tasks.iter().copied().filter(|&task| sieve.passes(plan, task)).collect();
        } else {
            self.sifted = self.source.members(table.len, env);
            if *sieve != Sieve::default() {
                let task = |row| if let Key::Task(id) = (table.key)(row) { plan.index_of(id) } else { None };
                self.sifted.retain(|&row| task(row).is_none_or(|task| sieve.passes(plan, task)));
            }
        }
        self.words.clear();
        self.shown = filter.rank_again(&self.sifted, &table.words, &mut self.words);
        // A track goes by its first goal, which another task can become.
        if let Some(Key::Track(id)) = self.selected {
            self.selected = plan.track_of(id).map(&table.key);
        }
        let same = self.shown.iter().position(|&row| Some((table.key)(row)) == self.selected);
        self.cursor.move_to(same.unwrap_or(self.cursor.at), self.shown.len());
        self.selected = self.key_at_cursor(&table);
    }

    fn search(&mut self, _: &Sieve, filter: &Filter, env: Env) {
        let table = self.source.table(env);
        self.shown = filter.rank_again(&self.sifted, &table.words, &mut self.words);
        self.cursor.at = 0;
        self.selected = self.key_at_cursor(&table);
    }

    fn act(&mut self, action: Action, env: Env) {
        self.cursor.step(distance(action, self.cursor.area.height), self.shown.len());
        self.selected = self.key_at_cursor(&self.source.table(env));
    }

    fn click(&mut self, at: Position, env: Env) -> bool {
        let is_on_a_row = self.cursor.click(at, self.shown.len());
        self.selected = self.key_at_cursor(&self.source.table(env));
        is_on_a_row
    }

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        self.cursor.draw(buffer, area, &self.source.table(env), &self.shown, env.scene.look);
    }

    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        (
            self.source.table(env).summary,
            Vec::from_iter(self.cursor.position(self.shown.len(), env.scene.look)),
        )
    }

    /// With no filter, so that typing one moves nothing.
    fn most_rows(&self) -> Option<usize> {
        Some(self.sifted.len())
    }

    fn source(&self) -> Option<&Source> {
        Some(&self.source)
    }
}
