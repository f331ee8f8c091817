//! The layered graph: what is selected and in view, and how keys move among its nodes.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::Span;

use super::{Env, Filter, Rows, Sieve, distance};
use crate::board::Plan;
use crate::model::TaskId;
use crate::model::graph::Toward;
use crate::model::text::count;
use crate::tui::keymap::{Action, Place};
use crate::view::canvas::{paint, split};
use crate::view::graph::{self, Kind, Light, Node, Picture, Point, Tracks};
use crate::view::{Key, Role, cards, details};

#[derive(Default)]
pub struct Graph {
    /// The one that the indexes here are of.
    plan: Arc<Plan>,
    /// The sieve, the query and `shows_finished` that `tracks` was made for.
    settings: Option<(Sieve, String, bool)>,
    shows_finished: bool,
    shows_every_edge: bool,
    folded: usize,
    /// By the sieve.
    hidden: usize,
    tracks: Tracks,
    /// The tasks that get a mention where they are not drawn.
    counted: Vec<bool>,
    picture: Picture,
    /// The task that the picture was made around, and for what view. `None` while it is out of date.
    made_for: Option<(usize, Point)>,
    selected: Option<TaskId>,
    /// Going back along an edge returns here.
    previous: Option<TaskId>,
    origin: Point,
    /// Until the selection moves, it may be out of view.
    is_panned: bool,
    area: Rect,
}

/// From this height, the selected task is described below the picture.
const ROOMY: u16 = 12;

impl Graph {
    pub fn new(selected: Option<TaskId>, env: Env) -> Self {
        // In a replay, tasks that finish and unfinish would keep changing the picture.
        let shows_finished = env.scene.board.as_of.is_some();
        Self { selected, shows_finished, area: Rect::new(0, 0, 128, 30), ..Self::default() }
    }

    fn index(&self) -> Option<usize> {
        self.plan.index_of(self.selected?)
    }

    fn wanted(&self) -> usize {
        self.tracks.wanted.iter().filter(|&&it| it).count()
    }

    fn view(&self) -> Point {
        (self.area.width.into(), self.area.height.into())
    }

    fn node(&self) -> Option<&Node> {
        self.picture.node_of(self.index()?)
    }

    /// Makes the picture again if it has to be, with the selection where it was on screen.
    fn lay_out(&mut self, env: Env) {
        let Some(centre) = self.index() else { return self.picture = Picture::default() };
        let has_more = || {
            self.picture.nodes.iter().any(|node| node.task == centre && matches!(node.kind, Kind::More(..)))
        };
        if let Some((made_around, view)) = self.made_for
            && view == self.view()
            && (made_around == centre || self.node().is_some() && !has_more())
        {
            return;
        }
        let before = self.node().map(|node| node.at);
        let drawn = self.tracks.around(&self.plan, centre);
        self.picture =
            Picture::new(env.scene, &drawn, |task| self.counted[task], self.shows_every_edge, self.view());
        self.made_for = Some((centre, self.view()));
        self.origin = match before.zip(self.node()) {
            Some(((x, y), node)) => (self.origin.0 + node.at.0 - x, self.origin.1 + node.at.1 - y),
            None => (0, 0),
        };
    }

    fn select(&mut self, task: Option<usize>) {
        if let Some(task) = task {
            self.previous = self.selected.replace(self.plan.tasks[task].id);
        }
        self.is_panned = false;
    }

    /// A neighbour along an edge, or failing that the nearest task of the track beside this one.
    fn along(&self, from: &Node, toward: Toward) -> Option<usize> {
        let next = self.plan.graph.next(from.task, toward);
        let is_back = |node: &Node| Some(self.plan.tasks[node.task].id) == self.previous;
        let stays_critical =
            |node: &Node| self.plan.is_critical(from.task) && self.plan.is_critical(node.task);
        let beside = self.picture.tasks().filter(|node| {
            node.shelf == from.shelf
                && node.track != from.track
                && (node.track > from.track) == (toward == Toward::Dependents)
        });
        let gap = |node: &Node| (node.at.0.abs_diff(from.at.0), node.at.1.abs_diff(from.at.1));
        let neighbours = self.picture.tasks().filter(|node| next.contains(&node.task));
        let neighbour = neighbours.min_by_key(|node| (!is_back(node), !stays_critical(node), gap(node)));
        neighbour.or_else(|| beside.min_by_key(|node| gap(node))).map(|node| node.task)
    }

    /// The task about `rows` below in the same column, or else in a later row of tracks. Above, if negative.
    fn below(&self, from: &Node, rows: i32) -> Option<usize> {
        let that_way = self.picture.tasks().filter(|node| (node.at.1 - from.at.1).signum() == rows.signum());
        let in_line = that_way.filter(|node| node.shelf != from.shelf || node.at.0 == from.at.0);
        let miss = |node: &&Node| (node.at.1.abs_diff(from.at.1 + rows), node.at.0.abs_diff(from.at.0));
        let shelf = in_line.clone().min_by_key(miss).map(|node| node.shelf);
        let there = in_line.filter(|node| Some(node.shelf) == shelf);
        let found = there.min_by_key(|node| (miss(node).1, miss(node).0));
        let undrawn = self
            .tracks
            .sibling(&self.plan, from.task, rows > 0)
            .filter(|&it| self.picture.node_of(it).is_none());
        let in_track = found.filter(|node| node.track == from.track).map(|node| node.task);
        in_track
            .or(undrawn)
            .or(found.map(|node| node.task))
            .or_else(|| self.tracks.beyond(from.task, rows > 0))
    }

    /// Keeps the selection in view, with some of what is around it, and with its blockers if they fit.
    fn follow(&mut self) {
        let view = self.view();
        let shift = |origin: i32, start: i32, length: i32, view: i32| {
            let margin = ((view - length) / 4).max(0);
            origin.max(start + length + margin - view).min(start - margin)
        };
        if let Some(node) = self.node().filter(|_| !self.is_panned) {
            let blockers = self.plan.graph.next(node.task, Toward::Blockers);
            let near = self.picture.tasks().filter(|it| it.task == node.task || blockers.contains(&it.task));
            self.origin = (
                hold(
                    shift(self.origin.0, node.at.0, node.width, view.0),
                    near.clone().map(|it| (it.at.0, it.width)),
                    view.0,
                ),
                hold(
                    shift(self.origin.1, node.at.1, 2, view.1),
                    near.map(|it| (it.at.1, it.height())),
                    view.1,
                ),
            );
        }
        let (size, (x, y)) = (self.picture.size, self.origin);
        self.origin = (x.min(size.0 - view.0).max(0), y.min(size.1 - view.1).max(0));
    }

    /// The tasks that the settings ask for, best match first, and those that count where they are not drawn.
    fn sift(&mut self, sieve: &Sieve, filter: &Filter, env: Env) -> (Vec<usize>, Vec<bool>) {
        let (plan, selected) =
            (&env.scene.board.plan, self.selected.and_then(|id| env.scene.board.plan.index_of(id)));
        let sifted: Vec<_> = (0..plan.tasks.len()).filter(|&task| sieve.passes(plan, task)).collect();
        let mut live = sifted.clone();
        live.retain(|&task| self.shows_finished || !plan.is_closed(task) || Some(task) == selected);
        if plan.closed.len() == plan.tasks.len() {
            live.clone_from(&sifted);
        }
        let mut counted: Vec<_> = (0..plan.tasks.len()).map(|task| !plan.is_closed(task)).collect();
        live.iter().for_each(|&task| counted[task] = true);
        let wanted =
            if filter.is_blank() { live } else { filter.rank(&sifted, cards::all_tasks(env.scene).words) };
        self.folded = if filter.is_blank() { sifted.len() } else { 0 };
        self.hidden = plan.tasks.len() - sifted.len();
        (wanted, counted)
    }
}

/// Along one axis, the origin nearest to this one that shows each (start, length), if any does.
fn hold(origin: i32, spans: impl Iterator<Item = (i32, i32)>, view: i32) -> i32 {
    let (least, most) = spans.fold((i32::MIN, i32::MAX), |(least, most), (start, length)| {
        (least.max(start + length - view), most.min(start))
    });
    if least <= most { origin.clamp(least, most) } else { origin }
}

impl Rows for Graph {
    fn title(&self, _: Env) -> String {
        "Graph".into()
    }

    fn places(&self) -> Vec<Place> {
        vec![Place::List, Place::Tasks, Place::Grid, Place::Graph]
    }

    fn key(&self) -> Option<Key> {
        self.selected.map(Key::Task)
    }

    /// While only states change, nothing moves and nothing folds away.
    fn refresh(&mut self, sieve: &Sieve, filter: &Filter, env: Env) {
        let (plan, settings) =
            (&env.scene.board.plan, Some((*sieve, filter.query().to_owned(), self.shows_finished)));
        if Arc::ptr_eq(plan, &self.plan) && settings == self.settings {
            return;
        }
        let is_new_query =
            self.settings.as_ref().is_some_and(|old| old.1 != filter.query() && !filter.is_blank());
        let (ranked, mut counted) = self.sift(sieve, filter, env);
        let mut wanted = vec![false; plan.tasks.len()];
        ranked.iter().for_each(|&task| wanted[task] = true);
        let is_alike = settings == self.settings && plan.has_shape_of(&self.plan);
        if is_alike {
            wanted.iter_mut().zip(&self.tracks.wanted).for_each(|(new, old)| *new |= old);
        }
        let old = std::mem::replace(&mut self.plan, plan.clone());
        self.folded = self.folded.saturating_sub(wanted.iter().filter(|&&it| it).count());
        if is_alike && wanted == self.tracks.wanted {
            return;
        }
        // Of the old picture, only where the selection was is still of use.
        self.picture
            .nodes
            .retain(|node| node.kind == Kind::Task && Some(old.tasks[node.task].id) == self.selected);
        let index = self.index();
        self.picture.nodes.iter_mut().for_each(|node| node.task = index.unwrap_or(usize::MAX));
        counted.iter_mut().zip(&wanted).for_each(|(counted, wanted)| *counted |= wanted);
        (self.tracks, self.counted, self.settings, self.made_for) =
            (Tracks::new(plan, wanted), counted, settings, None);
        let kept = index.filter(|&task| self.tracks.wanted[task] && !is_new_query);
        let task = kept.or(ranked.first().copied().filter(|_| !filter.is_blank())).or(self.tracks.first());
        self.selected = task.map(|task| plan.tasks[task].id);
        self.lay_out(env);
    }

    fn act(&mut self, action: Action, env: Env) {
        let (width, height) = self.view();
        let pan = match action {
            Action::PanLeft => (-width / 4, 0),
            Action::PanRight => (width / 4, 0),
            Action::PanUp => (0, -height / 4),
            Action::PanDown => (0, height / 4),
            _ => (0, 0),
        };
        if pan != (0, 0) {
            (self.origin, self.is_panned) = ((self.origin.0 + pan.0, self.origin.1 + pan.1), true);
            return self.follow();
        }
        if action == Action::ShowFinished {
            return self.shows_finished = !self.shows_finished;
        }
        if action == Action::EveryEdge {
            (self.shows_every_edge, self.made_for) = (!self.shows_every_edge, None);
            return self.lay_out(env);
        }
        let Some(from) = self.node() else { return };
        let lowest = || self.picture.tasks().max_by_key(|node| node.at.1).map(|node| node.task);
        self.select(match action {
            Action::Left => self.along(from, Toward::Blockers),
            Action::Right => self.along(from, Toward::Dependents),
            Action::Top => self.tracks.first(),
            Action::Bottom if self.picture.tasks().count() == self.wanted() => lowest(),
            Action::Bottom => self.tracks.last(),
            _ => Some(distance(action, self.area.height) as i32)
                .filter(|&rows| rows != 0)
                .and_then(|rows| self.below(from, rows)),
        });
        self.lay_out(env);
    }

    fn go_to(&mut self, task: TaskId) {
        (self.selected, self.settings, self.is_panned) = (Some(task), None, false);
    }

    fn click(&mut self, at: Position, _: Env) -> bool {
        let x = i32::from(at.x) - i32::from(self.area.x) + self.origin.0;
        let y = i32::from(at.y) - i32::from(self.area.y) + self.origin.1;
        let is_hit =
            |node: &&Node| (0..node.width).contains(&(x - node.at.0)) && (0..2).contains(&(y - node.at.1));
        let task = self.picture.tasks().find(is_hit).filter(|_| self.area.contains(at)).map(|node| node.task);
        self.select(task);
        // The second click of a double one has to find the task where it was.
        self.is_panned = true;
        self.made_for = self.made_for.map(|(centre, view)| (task.unwrap_or(centre), view));
        task.is_some()
    }

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        let area = area.inner(Margin::new(1, 0));
        let area = split(area, usize::from(area.height >= 2 * ROOMY)).1;
        let about = self.index().filter(|_| area.height >= ROOMY);
        let about = about.map(|task| details::about(env.scene, task, area.width.into())).unwrap_or_default();
        let below;
        (self.area, below) = split(area, usize::from(area.height).saturating_sub(about.len()));
        self.lay_out(env);
        self.follow();
        graph::paint(
            buffer,
            self.area,
            env.scene,
            &self.picture,
            self.origin,
            &Light::new(env.scene, self.index()),
        );
        paint(buffer, below, about);
        paint(
            buffer,
            area,
            self.selected.is_none().then(|| env.scene.look.line(Role::Quiet, "No task to show")),
        );
    }

    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        let (look, drawn) = (env.scene.look, self.picture.tasks().count());
        let wanted = self.wanted();
        let keys = |actions: &[Action]| {
            let keys = actions.iter().filter_map(|&action| env.keymap.key(action));
            keys.map(|key| key.to_string()).collect::<Vec<_>>().join(" ")
        };
        let of = if drawn < wanted { format!("{drawn} of ") } else { String::new() };
        let summary = [
            Some(look.span(Role::Text, of + &count(wanted, "task"))),
            look.tally(Role::Quiet, self.folded, "finished folded away"),
            look.tally(Role::Quiet, self.hidden, "hidden"),
            (self.picture.shortcuts > 0).then(|| {
                let way = keys(&[Action::EveryEdge]);
                look.quiet(format!(
                    "{} only named after {} ({way} draws all)",
                    count(self.picture.shortcuts, "shortcut"),
                    look.glyphs.waits_for
                ))
            }),
        ];
        let (origin, glyphs) = (self.origin, look.glyphs);
        let end = (origin.0 + i32::from(self.area.width), origin.1 + i32::from(self.area.height));
        let is_out = |&Node { at: (x, y), .. }: &Node| [x < origin.0, y < origin.1, y >= end.1, x >= end.0];
        let sides = [glyphs.before, glyphs.ahead, glyphs.behind, glyphs.after].into_iter().enumerate();
        let out_of_view = sides.filter_map(|(side, glyph)| {
            let tasks = self.picture.tasks().filter(|node| is_out(node)[side]).count();
            (tasks > 0).then(|| look.span(Role::Text, format!("{glyph} {tasks}")))
        });
        let mut out_of_view: Vec<_> = out_of_view.collect();
        let pan = keys(&[Action::PanLeft, Action::PanDown, Action::PanUp, Action::PanRight]);
        out_of_view.extend((!out_of_view.is_empty()).then(|| look.quiet(format!("{pan} pan"))));
        let legend = graph::legend(look);
        let undrawn = look.tally(Role::Text, wanted.saturating_sub(drawn), "further");
        (
            summary.into_iter().flatten().collect(),
            out_of_view.into_iter().chain(undrawn).chain(legend).collect(),
        )
    }
}
