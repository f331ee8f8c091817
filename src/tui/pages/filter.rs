//! The `/` filter, on nucleo: each word matches as a substring or fuzzily, in any letter case.

use std::cell::RefCell;
use std::cmp::Reverse;

use nucleo::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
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
/// With this many substring matches, fuzzy ones would only be noise.
const PLENTY: usize = 20;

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

    /// The rows that hold every word, best first, and then the close fuzzy matches. Equals keep their order.
    pub fn rank(&self, rows: &[usize], words: impl Fn(usize) -> String) -> Vec<usize> {
        if self.query.trim().is_empty() {
            return rows.to_vec();
        }
        let (texts, mut scratch): (Vec<_>, _) =
            (rows.iter().map(|&row| (words(row), row)).collect(), Vec::new());
        let mut scored = |kind| {
            let pattern = self.pattern(kind);
            let mut found: Vec<_> = MATCHER.with_borrow_mut(|matcher| {
                let mut score = |text| pattern.score(Utf32Str::new(text, &mut scratch), matcher);
                texts.iter().filter_map(|(text, row)| Some((score(text)?, *row))).collect()
            });
            found.sort_by_key(|(score, _)| Reverse(*score));
            found
        };
        let mut ranked: Vec<_> = scored(AtomKind::Substring).into_iter().map(|(_, row)| row).collect();
        if ranked.len() < PLENTY {
            // A few letters can be found scattered through almost any row.
            let fuzzy = scored(AtomKind::Fuzzy);
            let close =
                fuzzy.iter().take_while(|(score, _)| score * 8 >= fuzzy[0].0 * 7).map(|(_, row)| *row);
            ranked.extend(close.filter(|row| !ranked.contains(row)).collect::<Vec<_>>());
        }
        ranked
    }

    /// Marks the matches in rows that are already drawn.
    pub fn highlight(&self, buffer: &mut Buffer, area: Rect, style: Style) {
        let (exact, fuzzy) = (self.pattern(AtomKind::Substring), self.pattern(AtomKind::Fuzzy));
        for y in (area.top()..area.bottom()).filter(|_| !exact.atoms.is_empty()) {
            let next = |&x: &u16| Some(x + text::width(buffer.cell((x, y))?.symbol()).max(1) as u16);
            let columns: Vec<_> =
                std::iter::successors(Some(area.x), next).take_while(|&x| x < area.right()).collect();
            let row: Vec<_> =
                columns.iter().map(|&x| buffer[(x, y)].symbol().chars().next().unwrap_or(' ')).collect();
            let mut found = Vec::new();
            for (exact, fuzzy) in exact.atoms.iter().zip(&fuzzy.atoms) {
                MATCHER.with_borrow_mut(|matcher| {
                    [exact, fuzzy]
                        .iter()
                        .find_map(|atom| atom.indices(Utf32Str::Unicode(&row), matcher, &mut found))
                });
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

    fn pattern(&self, kind: AtomKind) -> Pattern {
        Pattern::new(&self.query, CaseMatching::Ignore, Normalization::Smart, kind)
    }
}
