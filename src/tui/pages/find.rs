//! Find: what the database holds is searched in the background, and the dashboard's actions here.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::cursor::Cursor;
use super::{Env, Filter, Rows, Sieve, distance};
use crate::board::detail::{Content, Topic};
use crate::board::find::{Found, Hit, MOST_HITS};
use crate::model::search::Query;
use crate::tui::keymap::{Action, Binding, Place};
use crate::view::table::{Column, Row};
use crate::view::{Key, Role, Table};

#[derive(Default)]
pub struct Find {
    query: String,
    /// The query that `results` are for. They stay until the next ones come.
    answered: Option<String>,
    results: Vec<Choice>,
    failure: Option<String>,
    cursor: Cursor,
}

#[derive(Clone, PartialEq)]
pub enum Choice {
    Hit(Hit),
    Action(Action),
}

impl Find {
    /// `None` while the results on screen are for an earlier query.
    pub fn chosen(&self) -> Option<Option<Choice>> {
        (self.answered.as_ref() == Some(&self.query)).then(|| self.results.get(self.cursor.at).cloned())
    }

    fn table<'a>(&'a self, env: Env<'a>) -> Table<'a> {
        let (scene, look) = (env.scene, env.scene.look);
        let cells = move |choice: &Choice| match choice {
            Choice::Action(action) => {
                let binding = env.keymap.bindings.iter().find(|binding| binding.action == *action);
                let (keys, help) =
                    binding.map(|it| (it.key_names().join("  "), &it.help[..])).unwrap_or_default();
                vec![
                    look.line(Role::Quiet, "action"),
                    Line::default(),
                    look.line(Role::Key, keys),
                    look.line(Role::Text, help),
                ]
            }
            Choice::Hit(Hit { found, workstream, name, words, .. }) => {
                let role = match found {
                    Found::Agent(_) => Role::Agent,
                    Found::Task { is_closed: true, .. } => Role::Closed,
                    _ => Role::Id,
                };
                let kind = if role == Role::Closed { "closed task" } else { found.into() };
                let place = look.line(Role::Quiet, workstream);
                vec![look.line(Role::Quiet, kind), place, look.line(role, name), look.line(Role::Text, words)]
            }
        };
        let names =
            self.results.iter().map(|choice| if let Choice::Hit(hit) = choice { hit.name.len() } else { 0 });
        let workstreams = Column::fitting(scene.overview.workstreams.iter().map(|ws| &ws.name));
        let nothing = if self.answered.is_some() { "Nothing matches" } else { "" };
        Table {
            len: self.results.len(),
            summary: Vec::new(),
            when_empty: self
                .failure
                .as_ref()
                .map_or(look.line(Role::Quiet, nothing), |why| look.line(Role::Warn, why)),
            columns: vec![
                Column::left(11),
                workstreams,
                Column::names(names.max().unwrap_or(0).clamp(16, 36)),
                Column::REST,
            ],
            row: Box::new(move |at| Row { cells: cells(&self.results[at]), is_fresh: false }),
            key: Box::new(Key::Fixed),
            words: Box::new(|_| String::new()),
        }
    }
}

/// The hits with the actions that match among them, each before the first hit that it beats.
fn with_actions(hits: &[Hit], query: &Query, env: Env) -> Vec<Choice> {
    let is_offered = |binding: &&Binding| {
        let is_a_move =
            matches!(binding.action, Action::Find | Action::Yank | Action::Open | Action::Unfocus);
        !is_a_move && !binding.name().starts_with("focus-")
    };
    let bindings: Vec<_> = env.keymap.within(Place::AT_THE_CARDS).filter(is_offered).collect();
    let words: Vec<_> =
        bindings.iter().map(|binding| format!("{} {}", binding.name(), binding.help)).collect();
    let (mut choices, mut hits) = (Vec::new(), hits.iter().peekable());
    let mut ranked = query.rank(&words);
    ranked.retain(|(_, score)| score.is_exact || hits.len() == 0);
    ranked.sort_by_key(|&(at, _)| !query.names(&words[at]));
    for (at, score) in ranked {
        let is_better = |hit: &&Hit| {
            hit.score >= score && !matches!(hit.found, Found::Note(..)) && !query.names(&words[at])
        };
        while let Some(hit) = hits.next_if(|hit| query.names(&hit.name) || is_better(hit)) {
            choices.push(Choice::Hit(hit.clone()));
        }
        choices.push(Choice::Action(bindings[at].action));
    }
    choices.extend(hits.cloned().map(Choice::Hit));
    choices
}

impl Rows for Find {
    fn title(&self, _: Env) -> String {
        "Find".into()
    }

    fn places(&self) -> Vec<Place> {
        vec![Place::Find, Place::Typing]
    }

    fn key(&self) -> Option<Key> {
        None
    }

    fn topic(&self, _: Env) -> Option<Topic> {
        Some(Topic::Find(self.query.clone()))
    }

    fn refresh(&mut self, _: &Sieve, filter: &Filter, env: Env) {
        self.query = filter.query().into();
        let (hits, failure) = match self.topic(env).and_then(|topic| env.content(&topic)).map(|it| &**it) {
            Some(Content::Hits(hits)) => (&hits[..], None),
            Some(Content::Failure(why)) => (&[][..], Some(why.clone())),
            _ => return,
        };
        let chosen = self.chosen().flatten();
        (self.results, self.failure) = (with_actions(hits, &Query::new(&self.query), env), failure);
        let same = self.results.iter().position(|choice| Some(choice) == chosen.as_ref());
        self.cursor.move_to(same.unwrap_or(0), self.results.len());
        self.answered = Some(self.query.clone());
    }

    fn act(&mut self, action: Action, _: Env) {
        self.cursor.step(distance(action, self.cursor.area.height), self.results.len());
    }

    fn click(&mut self, at: Position, _: Env) -> bool {
        self.cursor.click(at, self.results.len())
    }

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        let mut cursor = self.cursor;
        cursor.draw(
            buffer,
            area,
            &self.table(env),
            &(0..self.results.len()).collect::<Vec<_>>(),
            env.scene.look,
        );
        self.cursor = cursor;
    }

    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        let (look, found) = (env.scene.look, self.results.len());
        let more = (found >= MOST_HITS).then(|| look.quiet("only the best are listed"));
        (
            vec![look.quiet("tasks, notes, agents, workstreams and actions")],
            more.into_iter().chain(self.cursor.position(found, look)).collect(),
        )
    }

    fn as_find(&self) -> Option<&Find> {
        Some(self)
    }
}
