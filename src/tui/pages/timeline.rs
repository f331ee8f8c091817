//! The timeline: which stretch of time and which lanes are in view, and which claim is selected.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::{Env, Filter, Rows, Sieve, distance};
use crate::board::Plan;
use crate::board::detail::{Content, Topic};
use crate::board::lanes::Lane;
use crate::history::claims::Claim;
use crate::model::{Task, Time, Uid};
use crate::tui::keymap::{Action, Place};
use crate::view::canvas::{paint, split};
use crate::view::timeline::{self, Axis};
use crate::view::{Key, Role, text};

#[derive(Default)]
pub struct Timeline {
    content: Option<Arc<Content>>,
    plan: Arc<Plan>,
    /// Each task's index in `plan`.
    tasks: HashMap<Uid, usize>,
    /// The lanes that match the filter.
    shown: Vec<usize>,
    /// The lane's name, and a time near which its selected claim starts. With none, its latest.
    selected: (String, Option<Time>),
    /// Where the view starts until the user zooms.
    start: Time,
    /// The milliseconds in view, once the user has zoomed.
    span: Option<i64>,
    /// Where the view ends, unless at the present.
    end: Option<Time>,
    top: usize,
    axis: Axis,
    area: Rect,
}

/// The view starts out with about this many claims for each lane.
const CLAIMS_EACH: usize = 8;
const SPANS_MS: std::ops::RangeInclusive<i64> = 10_000..=100_000_000_000;

impl Timeline {
    fn lanes(&self) -> impl Iterator<Item = &Lane> + Clone {
        let all = if let Some(Content::Lanes(lanes)) = self.content.as_deref() { &lanes[..] } else { &[] };
        self.shown.iter().map(|&lane| &all[lane])
    }

    fn cursor(&self) -> usize {
        self.lanes().position(|lane| lane.name == self.selected.0).unwrap_or(0)
    }

    /// The selected lane, and the position of the selected claim in it.
    fn claim(&self) -> Option<(&Lane, usize)> {
        let (lane, near) = (self.lanes().nth(self.cursor())?, self.selected.1.unwrap_or(Time(i64::MAX)));
        let at = lane.claims.partition_point(|claim| claim.from <= near).saturating_sub(1);
        (at < lane.claims.len()).then_some((lane, at))
    }

    fn task(&self, claim: &Claim) -> Option<&Task> {
        self.tasks.get(&claim.task).map(|&task| &self.plan.tasks[task])
    }

    fn span(&self, now: Time) -> i64 {
        self.span.unwrap_or(now.0 - self.start.0).clamp(*SPANS_MS.start(), *SPANS_MS.end())
    }

    /// Moves the view if the selected claim is out of it.
    fn follow(&mut self, now: Time) {
        let Some((lane, at)) = self.claim() else { return };
        let (claim, span, end) = (&lane.claims[at], self.span(now), self.end.unwrap_or(now));
        if claim.from > end || claim.end.is_some_and(|(until, _)| until.0 < end.0 - span) {
            (self.end, self.span) = (Some(Time(claim.from.0 + span * 2 / 3)), Some(span));
        }
        self.end.take_if(|end| *end >= now);
    }

    fn draw_lanes(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        let (scene, look, cursor) = (env.scene, env.scene.look, self.cursor());
        let names = self.lanes().map(|lane| text::width(&lane.name)).max().unwrap_or(0).min(20);
        let (gutter, fitting) =
            ((names as u16 + 2).min(area.width), usize::from(area.height.saturating_sub(2) / 2));
        self.top = self
            .top
            .max((cursor + 1).saturating_sub(fitting))
            .min(cursor)
            .min(self.shown.len().saturating_sub(fitting));
        self.area = Rect { x: area.x + gutter, width: area.width - gutter, ..area };
        let to = self.end.unwrap_or(scene.now);
        self.axis = Axis { from: Time(to.0 - self.span(scene.now)), to, cells: self.area.width.into() };
        let (mut labels, mut rows) = (vec![Line::default()], vec![self.axis.labels(look)]);
        let selected = self.claim().map(|(lane, at)| (lane, &lane.claims[at]));
        for (at, lane) in self.lanes().enumerate().skip(self.top).take(fitting) {
            let name = text::shorten(&text::displayable(&lane.name), names, look.glyphs.ellipsis);
            labels.extend([
                look.line(if at == cursor { Role::Selected } else { Role::Agent }, name),
                Line::default(),
            ]);
            let claim = selected.filter(|_| at == cursor).map(|(_, claim)| claim);
            rows.extend(timeline::lane(scene, lane, self.axis, claim, |claim| self.task(claim)));
        }
        labels.extend(selected.map(|(lane, claim)| {
            text::clip(
                timeline::about(scene, lane, claim, self.task(claim)),
                area.width.into(),
                look.glyphs.ellipsis,
            )
        }));
        paint(buffer, area, labels);
        paint(buffer, self.area, rows);
    }
}

impl Rows for Timeline {
    fn title(&self, _: Env) -> String {
        "Timeline".into()
    }

    fn places(&self) -> Vec<Place> {
        vec![Place::List, Place::Grid, Place::Timeline]
    }

    fn key(&self) -> Option<Key> {
        self.claim().and_then(|(lane, at)| self.task(&lane.claims[at])).map(|task| Key::Task(task.id))
    }

    fn topic(&self, env: Env) -> Option<Topic> {
        Some(Topic::Lanes(env.scene.board.workstream.uid))
    }

    fn refresh(&mut self, _: &Sieve, filter: &Filter, env: Env) {
        if !Arc::ptr_eq(&self.plan, &env.scene.board.plan) {
            self.plan = env.scene.board.plan.clone();
            self.tasks = self.plan.tasks.iter().enumerate().map(|(at, task)| (task.uid, at)).collect();
        }
        let is_first = self.content.is_none();
        self.content = self.topic(env).and_then(|topic| env.content(&topic).cloned()).or(self.content.take());
        let lanes = if let Some(Content::Lanes(lanes)) = self.content.as_deref() { &lanes[..] } else { &[] };
        self.shown = filter.rank(&(0..lanes.len()).collect::<Vec<_>>(), |lane| lanes[lane].name.clone());
        let latest = |lane: &Lane| lane.claims.last().map(|claim| claim.from);
        if is_first {
            let mut starts: Vec<_> = lanes
                .iter()
                .flat_map(|lane| lane.claims.iter().rev().take(5 * CLAIMS_EACH))
                .map(|it| it.from)
                .collect();
            starts.sort_unstable();
            let recent = starts.get(starts.len().saturating_sub(CLAIMS_EACH * lanes.len().min(5))).copied();
            let first_state = lanes.iter().filter_map(|lane| Some(lane.states.first()?.0)).min();
            self.start = recent.or(first_state).unwrap_or(env.scene.now);
            self.selected.0 = lanes
                .iter()
                .max_by_key(|lane| latest(lane))
                .map(|lane| lane.name.clone())
                .unwrap_or_default();
        }
        let lane = self.lanes().nth(self.cursor()).map(|lane| lane.name.clone());
        lane.into_iter().for_each(|lane| self.selected.0 = lane);
        // A new claim must not take the selection with it.
        self.selected.1 = self.selected.1.or(self.claim().and_then(|(lane, _)| latest(lane)));
    }

    fn act(&mut self, action: Action, env: Env) {
        let (now, span) = (env.scene.now, self.span(env.scene.now));
        let step = |by: isize| {
            self.claim().and_then(|(lane, at)| Some(lane.claims.get(at.checked_add_signed(by)?)?.from))
        };
        match action {
            Action::ZoomIn => self.span = Some(span / 2),
            Action::ZoomOut => {
                (self.span, self.end) = (Some(span * 2), self.end.map(|end| Time(end.0 + span / 2)))
            }
            Action::Left => self.selected.1 = step(-1).or(self.selected.1),
            Action::Right => {
                (self.selected.1, self.end) =
                    step(1).map_or((self.selected.1, None), |from| (Some(from), self.end))
            }
            _ => {
                let at = self.cursor().saturating_add_signed(distance(action, self.area.height / 2));
                let lane = self.lanes().nth(at).or(self.lanes().last());
                self.selected.0 = lane.map(|lane| lane.name.clone()).unwrap_or_default();
                return;
            }
        }
        self.follow(now);
    }

    fn click(&mut self, at: Position, _: Env) -> bool {
        let row = at.y.checked_sub(self.area.y + 1).filter(|_| self.area.contains(at));
        let lane = row.and_then(|row| self.lanes().nth(self.top + usize::from(row / 2)));
        let time = Some(self.axis.time(usize::from(at.x.saturating_sub(self.area.x)) + 1));
        lane.map(|lane| lane.name.clone()).map(|name| self.selected = (name, time)).is_some()
    }

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        let area = area.inner(Margin::new(1, 0));
        let (look, height) = (env.scene.look, usize::from(area.height));
        let (lanes, chart) = split(area, (2 * self.shown.len() + 2).min((height * 2 / 3) & !1));
        let why = match self.content.as_deref() {
            Some(Content::Failure(why)) => look.line(Role::Warn, why),
            Some(Content::Lanes(all)) if all.is_empty() => {
                look.line(Role::Quiet, "Each agent gets a lane here, with the tasks that it claims")
            }
            Some(_) => look.line(Role::Quiet, "Nothing matches"),
            None => Line::default(),
        };
        if self.shown.is_empty() {
            paint(buffer, lanes, [why])
        } else {
            self.draw_lanes(buffer, lanes, env)
        }
        let chart = split(chart, 1).1;
        paint(buffer, chart, timeline::burn_up(env.scene, chart.width.into(), chart.height.into()));
    }

    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        let (look, lanes) = (env.scene.look, self.shown.len());
        if lanes == 0 {
            return Default::default();
        }
        let until = self.end.map_or("now".into(), |end| look.moment(end, env.scene.now));
        let stretch =
            look.span(Role::Text, format!("{} up to {until}", text::duration(self.span(env.scene.now))));
        (
            vec![stretch],
            [timeline::legend(look), vec![look.quiet(format!("{}/{lanes}", self.cursor() + 1))]].concat(),
        )
    }
}
