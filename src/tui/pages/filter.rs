//! The `/` filter: what has been typed, and the rows that match it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::model::search::Query;
use crate::model::text::line;
use crate::view::{Look, Role, text};

#[derive(Default)]
pub struct Filter {
    query: String,
    pub is_editing: bool,
}

const LONGEST: usize = 200;

impl Filter {
    pub fn query(&self) -> &str {
        &self.query
    }

    pub fn is_blank(&self) -> bool {
        self.query.trim().is_empty()
    }

    pub fn append(&mut self, typed: &str) {
        self.query.extend(line(typed).chars().take(LONGEST.saturating_sub(self.query.chars().count())));
    }

    pub fn erase(&mut self, all: bool) {
        self.query.truncate(if all { 0 } else { self.query.char_indices().last().map_or(0, |(at, _)| at) });
    }

    /// The rows that match, best first.
    pub fn rank(&self, rows: &[usize], words: impl Fn(usize) -> String) -> Vec<usize> {
        if self.is_blank() { rows.to_vec() } else { self.rank_again(rows, words, &mut Vec::new()) }
    }

    /// The same, with the rows' words kept in `texts` from one key to the next.
    pub fn rank_again(
        &self,
        rows: &[usize],
        words: impl Fn(usize) -> String,
        texts: &mut Vec<String>,
    ) -> Vec<usize> {
        if texts.is_empty() && (self.is_editing || !self.is_blank()) {
            texts.extend(rows.iter().map(|&row| words(row)));
        }
        if self.is_blank() {
            return rows.to_vec();
        }
        Query::new(&self.query).rank(texts).into_iter().map(|(at, _)| rows[at]).collect()
    }

    /// Marks the matches in rows that are already drawn.
    pub fn highlight(&self, buffer: &mut Buffer, area: Rect, style: Style) {
        let query = Query::new(&self.query);
        for y in (area.top()..area.bottom()).filter(|_| !self.is_blank()) {
            let next = |&x: &u16| Some(x + text::width(buffer.cell((x, y))?.symbol()).max(1) as u16);
            let columns: Vec<_> =
                std::iter::successors(Some(area.x), next).take_while(|&x| x < area.right()).collect();
            let row: Vec<_> =
                columns.iter().map(|&x| buffer[(x, y)].symbol().chars().next().unwrap_or(' ')).collect();
            for at in query.matches(&row) {
                buffer[(columns[at as usize], y)].set_style(style);
            }
        }
    }

    pub fn bar(&self, look: &Look) -> Option<Vec<Span<'static>>> {
        let caret = look.span(Role::Focus, if self.is_editing { "_" } else { "" });
        (self.is_editing || !self.query.is_empty())
            .then(|| vec![look.span(Role::Key, "/ "), look.span(Role::Strong, &self.query), caret])
    }
}
