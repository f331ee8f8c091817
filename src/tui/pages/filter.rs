//! The `/` filter, on nucleo: each word matches as a substring or fuzzily, in any letter case.

use std::cell::RefCell;
use std::cmp::Reverse;

use nucleo::pattern::{CaseMatching, Normalization, Pattern};
use nucleo::{Matcher, Utf32Str};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::model::text::line;
use crate::view::{Look, Role, text};

#[derive(Default)]
pub struct Filter {
    query: String,
    pub is_editing: bool,
}

const LONGEST: usize = 200;

thread_local! {
    /// It holds a large scratch space, so there is one.
    static MATCHER: RefCell<Matcher> = RefCell::default();
}

impl Filter {
    pub fn query(&self) -> &str {
        &self.query
    }

    pub fn append(&mut self, typed: &str) {
        self.query.extend(line(typed).chars().take(LONGEST.saturating_sub(self.query.chars().count())));
    }

    pub fn erase(&mut self, all: bool) {
        self.query.truncate(if all { 0 } else { self.query.char_indices().last().map_or(0, |(at, _)| at) });
    }

    /// The rows that match, best first. Equals keep their order.
    pub fn rank(&self, rows: &[usize], words: impl Fn(usize) -> String) -> Vec<usize> {
        let (pattern, mut scratch) = (self.pattern(), Vec::new());
        if pattern.atoms.is_empty() {
            return rows.to_vec();
        }
        let mut scored: Vec<_> = MATCHER.with_borrow_mut(|matcher| {
            let mut score = |row| pattern.score(Utf32Str::new(&words(row), &mut scratch), matcher);
            rows.iter().filter_map(|&row| Some((Reverse(score(row)?), row))).collect()
        });
        scored.sort_by_key(|(score, _)| *score);
        scored.into_iter().map(|(_, row)| row).collect()
    }

    /// Marks the matches in rows that are already drawn.
    pub fn highlight(&self, buffer: &mut Buffer, area: Rect, style: Style) {
        let pattern = self.pattern();
        for y in (area.top()..area.bottom()).filter(|_| !pattern.atoms.is_empty()) {
            let next = |&x: &u16| Some(x + text::width(buffer.cell((x, y))?.symbol()).max(1) as u16);
            let columns: Vec<_> =
                std::iter::successors(Some(area.x), next).take_while(|&x| x < area.right()).collect();
            let row: Vec<_> =
                columns.iter().map(|&x| buffer[(x, y)].symbol().chars().next().unwrap_or(' ')).collect();
            let mut found = Vec::new();
            for atom in &pattern.atoms {
                MATCHER.with_borrow_mut(|matcher| atom.indices(Utf32Str::Unicode(&row), matcher, &mut found));
            }
            for at in found {
                buffer[(columns[at as usize], y)].set_style(style);
            }
        }
    }

    pub fn bar(&self, look: &Look) -> Option<Vec<Span<'static>>> {
        let caret = look.span(Role::Focus, if self.is_editing { "_" } else { "" });
        (self.is_editing || !self.query.is_empty())
            .then(|| vec![look.span(Role::Key, "/ "), look.span(Role::Strong, &self.query), caret])
    }

    fn pattern(&self) -> Pattern {
        Pattern::parse(&self.query, CaseMatching::Ignore, Normalization::Smart)
    }
}
