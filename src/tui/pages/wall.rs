//! The wall: which agents' panes are in view, and which is selected.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::{Env, Filter, Rows, Sieve, distance};
use crate::board::detail::{Content, Topic};
use crate::model::Uid;
use crate::model::text::count;
use crate::tui::keymap::{Action, Place};
use crate::view::canvas::paint;
use crate::view::{Key, Role, wall};

#[derive(Default)]
pub struct Wall {
    /// The runs of the agents that match the filter.
    runs: Vec<Uid>,
    cursor: usize,
    grid: (usize, usize),
    /// The runs in view, each with its tile.
    tiles: Vec<(Uid, Rect)>,
    /// What was last read, which stays until the panes now in view have been.
    screens: Option<Arc<Content>>,
}

impl Rows for Wall {
    fn title(&self, _: Env) -> String {
        "Wall".into()
    }

    fn places(&self) -> Vec<Place> {
        vec![Place::List, Place::Grid]
    }

    fn key(&self) -> Option<Key> {
        self.runs.get(self.cursor).copied().map(Key::Agent)
    }

    fn topic(&self, _: Env) -> Option<Topic> {
        (!self.tiles.is_empty()).then(|| Topic::Wall(self.tiles.iter().map(|(run, _)| *run).collect()))
    }

    fn refresh(&mut self, _: &Sieve, filter: &Filter, env: Env) {
        let (members, selected) = (wall::members(env.scene), self.runs.get(self.cursor).copied());
        let words = |at: usize| {
            let member = members[at];
            format!("{}/{} {}", member.agent.workstream, member.agent.name(), member.seen.state)
        };
        let shown = filter.rank(&(0..members.len()).collect::<Vec<_>>(), words);
        self.runs = shown.into_iter().map(|at| members[at].agent.run.token).collect();
        let same = self.runs.iter().position(|&run| Some(run) == selected);
        self.cursor = same.unwrap_or(self.cursor).min(self.runs.len().saturating_sub(1));
    }

    fn act(&mut self, action: Action, _: Env) {
        let (columns, rows) = self.grid;
        let steps = match action {
            Action::Left | Action::PreviousMatch => -1,
            Action::Right | Action::NextMatch => 1,
            Action::Up if self.cursor < columns => 0,
            _ => distance(action, rows as u16).saturating_mul(columns as isize),
        };
        self.cursor = self.cursor.saturating_add_signed(steps).min(self.runs.len().saturating_sub(1));
    }

    fn click(&mut self, at: Position, _: Env) -> bool {
        let hit = self.tiles.iter().find(|(_, tile)| tile.contains(at));
        let found = hit.and_then(|(hit, _)| self.runs.iter().position(|run| run == hit));
        found.map(|cursor| self.cursor = cursor).is_some()
    }

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        self.grid = wall::grid(area, self.runs.len());
        let each = self.grid.0 * self.grid.1;
        let runs = self.runs.chunks(each).nth(self.cursor / each).unwrap_or_default();
        self.tiles = runs.iter().copied().zip(wall::tiles(area, self.grid, runs.len())).collect();
        self.screens = self.topic(env).and_then(|topic| env.content(&topic).cloned()).or(self.screens.take());
        let screens =
            if let Some(Content::Wall(screens)) = self.screens.as_deref() { &screens[..] } else { &[] };
        for &(run, tile) in &self.tiles {
            let shown = screens.iter().find(|(of, _)| *of == run).map(|(_, shown)| shown);
            let is_selected = self.key() == Some(Key::Agent(run));
            env.scene
                .member(run)
                .into_iter()
                .for_each(|it| wall::draw(buffer, tile, env.scene, it, shown, is_selected));
        }
        let why = if env.scene.overview.agents.is_empty() {
            " No agents; start one with mu agent spawn"
        } else {
            " Nothing matches"
        };
        paint(buffer, area, self.runs.is_empty().then(|| env.scene.look.line(Role::Quiet, why)));
    }

    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        let (look, all) = (env.scene.look, self.runs.len());
        let each = self.grid.0 * self.grid.1;
        let page = (all > each).then(|| {
            look.span(Role::Text, format!("page {} of {}", self.cursor / each + 1, all.div_ceil(each)))
        });
        let position = (all > 0).then(|| look.quiet(format!("{}/{all}", self.cursor + 1)));
        (vec![look.span(Role::Text, count(all, "agent"))], page.into_iter().chain(position).collect())
    }
}
