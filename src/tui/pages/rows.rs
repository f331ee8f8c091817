//! What a page that has something to select does in its own way.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::find::Find;
use super::{Env, Filter, Sieve, Source};
use crate::board::detail::Topic;
use crate::model::TaskId;
use crate::tui::keymap::{Action, Place};
use crate::view::Key;

pub trait Rows {
    fn title(&self, env: Env) -> String;

    /// Where its keys apply, apart from those that go with the selection.
    fn places(&self) -> Vec<Place>;

    /// What is selected.
    fn key(&self) -> Option<Key>;

    /// Called when the board, its topic's content, the sieve or the filter may have changed.
    fn refresh(&mut self, sieve: &Sieve, filter: &Filter, env: Env);

    /// Called when only the query has.
    fn search(&mut self, sieve: &Sieve, filter: &Filter, env: Env) {
        self.refresh(sieve, filter, env);
    }

    fn act(&mut self, action: Action, env: Env);

    /// In a view of the whole plan, has the next refresh select this task.
    fn go_to(&mut self, _: TaskId) {}

    /// Selects what is there, and says whether there is anything.
    fn click(&mut self, at: Position, env: Env) -> bool;

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env);

    /// What follows the title, and what stands in the bottom border, for what was last drawn.
    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>);

    /// What has to be read while it is on top.
    fn topic(&self, _: Env) -> Option<Topic> {
        None
    }

    /// The rows that it could fill, if it can share the screen with the selection's detail.
    fn most_rows(&self) -> Option<usize> {
        None
    }

    fn source(&self) -> Option<&Source> {
        None
    }

    fn as_find(&self) -> Option<&Find> {
        None
    }
}

/// How many rows an action moves by, in a view of this height.
pub fn distance(action: Action, height: u16) -> isize {
    let page = (height as isize).max(2);
    match action {
        Action::Down | Action::NextMatch => 1,
        Action::Up | Action::PreviousMatch => -1,
        Action::HalfDown => page / 2,
        Action::HalfUp => -page / 2,
        Action::PageDown => page,
        Action::PageUp => -page,
        Action::Bottom => isize::MAX,
        Action::Top => -isize::MAX,
        _ => 0,
    }
}
