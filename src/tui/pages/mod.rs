//! Popups and their drills: a list, a view of the plan or the crew, or one thing in full.

mod cursor;
mod document;
mod filter;
mod find;
mod forest;
mod graph;
mod help;
mod list;
mod rows;
mod sieve;
mod source;
mod timeline;
mod wall;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::Span;

pub use find::Choice;
pub use source::Source;

use self::document::Document;
use self::filter::Filter;
use self::find::Find;
use self::forest::Forest;
use self::graph::Graph;
use self::list::List;
use self::rows::{Rows, distance};
use self::sieve::Sieve;
use self::timeline::Timeline;
use self::wall::Wall;
use super::keymap::{Action, Keymap, Place};
use crate::board::detail::{Content, Topic};
use crate::model::suggest::Shell;
use crate::model::{Agent, Suggestion, TaskId, Time, suggest};
use crate::vcs::Diff;
use crate::view::canvas::{border, caption, paint, split};
use crate::view::{Key, Role, Scene, commands, details, text};

#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub scene: Scene<'a>,
    pub keymap: &'a Keymap,
    pub shell: &'a Shell,
    pub offers_spawn: bool,
    pub contents: &'a [(Topic, Arc<Content>)],
    pub snoozed: &'a HashMap<String, Time>,
}

pub struct Page {
    /// A page with no rows is its detail alone.
    rows: Option<Box<dyn Rows>>,
    filter: Filter,
    sieve: Sieve,
    detail: Option<Document>,
}

/// From this width, the selected row's detail shows beside the rows.
const SIDE_BY_SIDE: u16 = 130;

impl Page {
    pub fn list(source: Source, env: Env) -> Self {
        Self::of_rows(List::new(source), env)
    }

    pub fn graph(selected: Option<TaskId>, env: Env) -> Self {
        Self::of_rows(Graph::new(selected, env), env)
    }

    pub fn wall(env: Env) -> Self {
        Self::of_rows(Wall::default(), env)
    }

    pub fn timeline(env: Env) -> Self {
        Self::of_rows(Timeline::default(), env)
    }

    pub fn finder(env: Env) -> Self {
        let mut page = Self::of_rows(Find::default(), env);
        page.filter.is_editing = true;
        page
    }

    pub fn detail(key: Key) -> Self {
        Self {
            rows: None,
            filter: Filter::default(),
            sieve: Sieve::default(),
            detail: Some(Document::new(key)),
        }
    }

    fn of_rows(rows: impl Rows + 'static, env: Env) -> Self {
        let mut page = Self {
            rows: Some(Box::new(rows)),
            filter: Filter::default(),
            sieve: Sieve::default(),
            detail: None,
        };
        page.refresh(env);
        page
    }

    /// Call it when the board, the filter or the sieve has changed.
    pub fn refresh(&mut self, env: Env) {
        self.rows.iter_mut().for_each(|rows| rows.refresh(&self.sieve, &self.filter, env));
    }

    /// What is selected.
    pub fn key(&self) -> Option<Key> {
        self.rows
            .as_ref()
            .map_or(self.detail.as_ref().map(|document| document.key.clone()), |rows| rows.key())
    }

    pub fn task(&self) -> Option<TaskId> {
        if let Key::Task(id) = self.key()? { Some(id) } else { None }
    }

    pub fn title(&self, env: Env) -> String {
        match &self.rows {
            Some(rows) => rows.title(env),
            None => self.key().map(|key| details::head(env.scene, &key, 80).0).unwrap_or_default(),
        }
    }

    pub fn find(&self) -> Option<&Find> {
        self.rows.as_ref()?.as_find()
    }

    /// Whether it is the graph or the forest.
    pub fn shows_the_plan(&self) -> bool {
        self.is_in(Place::Graph) || self.is_in(Place::Forest)
    }

    /// The graph becomes the forest, or the forest the graph, with the same selection and settings.
    pub fn switch_form(&mut self, env: Env) {
        self.rows = Some(match self.is_in(Place::Graph) {
            true => Box::new(Forest::new(self.task())),
            false => Box::new(Graph::new(self.task(), env)),
        });
        self.refresh(env);
    }

    /// Selects a task in the graph or the forest, and ends any narrowing that could hide it.
    pub fn go_to(&mut self, task: TaskId, env: Env) {
        (self.filter, self.sieve) = Default::default();
        self.rows.iter_mut().for_each(|rows| rows.go_to(task));
        self.refresh(env);
    }

    pub fn is_help(&self) -> bool {
        matches!(self.source(), Some(Source::Help(_)))
    }

    /// Whether it is the choice among a row's commands.
    pub fn is_choice(&self) -> bool {
        matches!(self.source(), Some(Source::Commands(_)))
    }

    pub fn is_filtered(&self) -> bool {
        !self.filter.query().is_empty()
    }

    /// Whether drilling or copying would do anything here.
    pub fn offers(&self, action: Action, env: Env) -> bool {
        if self.is_help() {
            return action == Action::Drill && self.chosen_action(env).is_some();
        }
        self.key().is_some() && (!self.is_choice() || action == Action::Yank)
    }

    /// In the help, the action of the selected key, if it applies where the help was opened.
    pub fn chosen_action(&self, env: Env) -> Option<Action> {
        match (self.source()?, self.key()?) {
            (Source::Help(places), Key::Fixed(row)) => help::action(places, row, env),
            _ => None,
        }
    }

    pub fn places(&self, env: Env) -> Vec<Place> {
        let (key, mut own) = (self.key(), self.rows.as_ref().map(|rows| rows.places()).unwrap_or_default());
        if self.filter.is_editing {
            return if self.find().is_some() { own } else { vec![Place::Filter, Place::Typing] };
        }
        let places = [
            (Place::Popup, true),
            (Place::Task, self.task().is_some() && !self.shows_the_plan()),
            (Place::Needs, matches!(key, Some(Key::Need(_)))),
            (Place::Agent, self.agent(env).is_some()),
            (Place::Commit, matches!(key, Some(Key::Diff(_, Diff::Commit(_))))),
            (Place::Diff, self.rows.is_none() && matches!(key, Some(Key::Diff(..)))),
        ];
        own.extend(places.into_iter().filter_map(|(place, applies)| applies.then_some(place)));
        own
    }

    /// The live agent that the selection is about.
    pub fn agent<'a>(&self, Env { scene, .. }: Env<'a>) -> Option<&'a Agent> {
        let member = match self.key()? {
            Key::Agent(token) => scene.member(token),
            Key::Need(id) => scene.member(scene.need(&id)?.run.as_ref()?.token),
            Key::Task(id) => scene.owner_of(scene.board.plan.index_of(id)?),
            Key::Workspace(name) => scene.board.agents.iter().find(|member| member.agent.name() == name),
            _ => None,
        };
        member.map(|member| &member.agent)
    }

    /// The canonical one first, which for a task depends on where it is seen.
    pub fn commands(&self, Env { scene, offers_spawn, .. }: Env) -> Vec<Suggestion> {
        let Some(key) = self.key() else { return Vec::new() };
        let mut all = commands::of(scene, &key);
        all.retain(|command| offers_spawn || !command.spawns());
        let canonical = match (&self.rows, self.source()) {
            (_, Some(Source::Commands(choices))) => {
                return if let Key::Fixed(at) = key { choices[at..=at].to_vec() } else { all };
            }
            (_, Some(Source::AllTasks | Source::Track(_))) => suggest::show,
            _ if self.shows_the_plan() => suggest::tree,
            (None, _) => suggest::notes,
            _ => return all,
        };
        if let Key::Task(id) = key
            && let Some(task) = scene.board.plan.index_of(id)
        {
            let first = canonical(&scene.board.workstream.name, &scene.board.plan.tasks[task].name);
            all.retain(|other| *other != first);
            all.insert(0, first);
        }
        all
    }

    pub fn drill(&self, env: Env) -> Option<Self> {
        match self.key()? {
            Key::Fixed(_) => None,
            Key::Track(id) => Some(Self::list(Source::Track(id), env)),
            Key::Workspace(name) => Some(Self::list(Source::Work(name), env)),
            key => Some(Self::detail(key)),
        }
    }

    /// What has to be read for its rows.
    pub fn source_topic(&self, env: Env) -> Option<Topic> {
        self.source()?.topic(env)
    }

    /// What has to be read while it is on top.
    pub fn detail_topic(&self, env: Env) -> Option<Topic> {
        let own = self.rows.as_ref().and_then(|rows| rows.topic(env));
        own.or_else(|| details::topic(env.scene, &self.detail.as_ref().and(self.key())?))
    }

    pub fn act(&mut self, action: Action, env: Env) {
        match action {
            Action::Filter => {
                self.filter.is_editing = true;
                self.refresh(env);
            }
            Action::Accept => self.filter.is_editing = false,
            Action::Cancel | Action::Back => {
                self.filter = Filter::default();
                self.refresh(env);
            }
            Action::Erase | Action::EraseAll => {
                self.filter.erase(action == Action::EraseAll);
                self.search(env);
            }
            _ if self.sieve.act(action) => self.refresh(env),
            _ => match (&mut self.rows, &mut self.detail) {
                (Some(rows), _) => {
                    rows.act(action, env);
                    if action == Action::ShowFinished {
                        self.refresh(env);
                    }
                }
                (None, document) => document.iter_mut().for_each(|document| document.act(action)),
            },
        }
    }

    pub fn type_text(&mut self, typed: &str, env: Env) {
        if self.filter.is_editing {
            self.filter.append(typed);
            self.search(env);
        }
    }

    pub fn wheel(&mut self, at: Position, notches: isize, env: Env) {
        match self.detail.as_mut().filter(|document| document.area.contains(at) || self.rows.is_none()) {
            Some(document) => document.scroll_by(3 * notches),
            None => self.act(if notches > 0 { Action::Down } else { Action::Up }, env),
        }
    }

    /// Selects the row there, and says whether there is one.
    pub fn click(&mut self, at: Position, env: Env) -> bool {
        self.rows.as_mut().is_some_and(|rows| rows.click(at, env))
    }

    /// `trail` has the titles of the pages that it was drilled from.
    pub fn draw(&mut self, buffer: &mut Buffer, mut area: Rect, trail: &[String], env: Env) {
        let look = env.scene.look;
        let trail: Vec<_> =
            trail.iter().map(|title| look.quiet(format!("{title} {} ", look.glyphs.after))).collect();
        if self.rows.is_none() {
            return self
                .detail
                .iter_mut()
                .for_each(|document| document.draw(buffer, area, trail.clone(), true, env));
        }
        let shared = self.key().and_then(|key| Some((self.share(area, &key)?, key)));
        let shown = self.detail.take();
        if let Some(((own, detail), key)) = shared {
            let document = shown.filter(|shown| shown.key == key).unwrap_or_else(|| Document::new(key));
            self.detail.insert(document).draw(buffer, detail, Vec::new(), false, env);
            area = own;
        }
        let mut inner = border(buffer, area, look, Role::Focus);
        for bar in self.bars(env) {
            paint(
                buffer,
                inner,
                [text::clip(
                    [vec![text::spaces(1)], bar].concat().into(),
                    inner.width.into(),
                    look.glyphs.ellipsis,
                )],
            );
            inner = split(inner, 1).1;
        }
        let inner = inner.intersection(buffer.area);
        if let Some(rows) = &mut self.rows {
            rows.draw(buffer, inner, env);
            let (summary, foot) = rows.captions(env);
            let title = look.dotted([look.span(Role::Focus, rows.title(env))].into_iter().chain(summary));
            caption(buffer, area, look, [trail, title].concat(), look.dotted(foot));
        }
        if let Some(Source::Commands(all)) = self.source()
            && let Some(chosen) = self.commands(env).pop()
        {
            let below = split(inner.inner(Margin::new(1, 0)), all.len() + 1).1;
            paint(
                buffer,
                below,
                text::wrap(look.line(Role::Text, chosen.command(env.shell)), below.width.into(), &[]),
            );
        }
        self.filter.highlight(buffer, inner, look.style(Role::Matched));
    }

    /// The areas of the rows and of the selection's detail, if there is room for both.
    fn share(&self, area: Rect, key: &Key) -> Option<(Rect, Rect)> {
        let is_pane = matches!(key, Key::Agent(_) | Key::Need(_));
        let needed = self.rows.as_ref()?.most_rows().filter(|_| !matches!(key, Key::Fixed(_)))?.max(4) + 3;
        // A pane reads best at its full width, and a short list leaves room below it.
        let fits_above = needed <= usize::from(area.height) * 2 / 5;
        if fits_above && (area.width < SIDE_BY_SIDE || is_pane && area.width < SIDE_BY_SIDE * 3 / 2) {
            return Some(split(area, needed));
        }
        let share = if is_pane || matches!(key, Key::Diff(..)) { 44 } else { 55 };
        let width = ((u32::from(area.width) * share / 100) as u16).min(120);
        let beside = Rect { x: area.x + width, width: area.width - width, ..area };
        (area.width >= SIDE_BY_SIDE).then_some((Rect { width, ..area }, beside))
    }

    /// The rows above the list that show how it is narrowed.
    fn bars(&self, env: Env) -> Vec<Vec<Span<'static>>> {
        let sortable = self.source().is_some_and(Source::is_sortable);
        let sieve = (sortable || self.shows_the_plan() || self.sieve != Sieve::default())
            .then(|| self.sieve.bar(sortable, env));
        sieve.into_iter().chain(self.filter.bar(env.scene.look)).collect()
    }

    /// The query has changed, so the selection goes to the best match.
    fn search(&mut self, env: Env) {
        self.rows.iter_mut().for_each(|rows| rows.search(&self.sieve, &self.filter, env));
    }

    fn source(&self) -> Option<&Source> {
        self.rows.as_ref()?.source()
    }

    fn is_in(&self, place: Place) -> bool {
        self.rows.as_ref().is_some_and(|rows| rows.places().contains(&place))
    }
}

impl<'a> Env<'a> {
    fn content(&self, topic: &Topic) -> Option<&'a Arc<Content>> {
        self.contents.iter().find(|(known, _)| known == topic).map(|(_, content)| content)
    }
}
