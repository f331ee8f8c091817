//! What each action does.

use std::time::Duration;

use ratatui::layout::Rect;

use super::{App, DEFAULT_TICK, Effect};
use crate::model::{Suggestion, Time, suggest};
use crate::tui::keymap::Action;
use crate::tui::pages::{Page, Source};
use crate::vcs::Diff;
use crate::view::{Card, Key, Role};

const TICKS_MS: [u64; 9] = [25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];
const SNOOZE_MS: i64 = 30 * 60_000;

impl App {
    pub(super) fn act(&mut self, action: Action) -> Option<Effect> {
        let ticks = TICKS_MS.map(Duration::from_millis).into_iter();
        match action {
            Action::Quit | Action::Exit => return Some(Effect::Quit),
            Action::Suspend => return Some(Effect::Suspend),
            Action::Redraw => return Some(Effect::Redraw),
            Action::Refresh => return Some(Effect::Refresh),
            Action::Faster => self.tick = ticks.rev().find(|&tick| tick < self.tick).unwrap_or(self.tick),
            Action::Slower => self.tick = { ticks }.find(|&tick| tick > self.tick).unwrap_or(self.tick),
            Action::DefaultTick => (self.tick, self.paused) = (DEFAULT_TICK, false),
            Action::Pause => self.paused = !self.paused,
            Action::ClearFooter => self.said = None,
            Action::Help if self.pages.last().is_some_and(Page::is_help) => return self.back(),
            Action::Help => self.open(Source::Help(self.places())),
            Action::Needs => self.open(Source::Needs),
            Action::Messages => self.open(Source::Messages),
            Action::AllTasks => self.open(Source::AllTasks),
            Action::Graph => self.pages.push(Page::graph(None, self.world.env())),
            Action::Wall => self.pages.push(Page::wall(self.world.env())),
            Action::Timeline => self.pages.push(Page::timeline(self.world.env())),
            Action::Find => self.pages.push(Page::finder(self.world.env())),
            Action::Go => return self.go_to_found(),
            Action::Replay => self.start_replay(),
            Action::EndReplay => return self.end_replay(),
            Action::Earlier
            | Action::Later
            | Action::StepBack
            | Action::StepOn
            | Action::ScrubBack
            | Action::ScrubOn
            | Action::FirstStep
            | Action::LastStep
            | Action::LastLooked => return self.wind(action),
            Action::Popup(card) if self.world.replay.is_some() && !card.is_of_the_plan() => {
                return self.say(Role::Warn, card.title(), "is no part of the history");
            }
            Action::Popup(card) => self.open(Source::Card(card)),
            Action::Open => match self.focused() {
                Some((card, _)) => self.open(Source::Card(card)),
                None => self.move_focus(0, 0),
            },
            Action::Yank if self.pages.is_empty() => {
                let (card, env) = (self.focused().map_or(Card::Ready, |(card, _)| card), self.world.env());
                let canonical = Page::list(Source::Card(card), env).commands(env).into_iter().next();
                return self.copy(canonical);
            }
            Action::Toggle(card) => return self.toggle(card),
            Action::FocusLeft => self.move_focus(-1, 0),
            Action::FocusRight => self.move_focus(1, 0),
            Action::FocusUp => self.move_focus(0, -1),
            Action::FocusDown => self.move_focus(0, 1),
            Action::Unfocus => self.focus = None,
            Action::NextTab => self.cycle_tabs(1),
            Action::PreviousTab => self.cycle_tabs(self.tabs.len().saturating_sub(1)),
            _ => return self.act_on_page(action),
        }
        None
    }

    fn act_on_page(&mut self, action: Action) -> Option<Effect> {
        let (env, page) = (self.world.env(), self.pages.last_mut()?);
        match (action, page.key()) {
            (Action::Back, _) if !page.is_filtered() => return self.back(),
            (Action::Cancel, _) if page.find().is_some() => return self.back(),
            (Action::Drill, _) if page.find().is_some() => return self.go_to_found(),
            (Action::Forest | Action::ShowInGraph, _) if page.shows_the_plan() => page.switch_form(env),
            (Action::ShowInGraph, Some(Key::Task(id))) => self.pages.push(Page::graph(Some(id), env)),
            (Action::Drill | Action::Yank, _) if page.is_choice() => {
                let chosen = page.commands(env).into_iter().next();
                self.pages.pop();
                return self.copy(chosen);
            }
            (Action::Drill, _) if page.is_help() => {
                let chosen = page.chosen_action(env)?;
                self.pages.pop();
                return self.act(Some(chosen).filter(|&chosen| chosen != Action::Help)?);
            }
            (Action::Drill, _) => {
                let next = page.drill(env);
                self.pages.extend(next);
            }
            (Action::Yank, _) => {
                let canonical = page.commands(env).into_iter().next();
                return self.copy(canonical);
            }
            (Action::ChooseYank, _) if !page.is_choice() => match page.commands(env) {
                none if none.is_empty() => return self.copy(None),
                commands => self.open(Source::Commands(commands)),
            },
            (Action::Attach, _) => return Some(Effect::Attach(page.agent(env)?.run.clone().into())),
            (Action::YankClose, _) => {
                let close =
                    page.agent(env).map(|agent| suggest::close_agent(&agent.workstream, agent.name()));
                return self.copy(close);
            }
            (Action::Snooze, Some(Key::Need(id))) => {
                if self.world.snoozed.remove(&id).is_none() {
                    self.world.snoozed.insert(id, Time(self.world.now.0 + SNOOZE_MS));
                }
            }
            (Action::Lazygit, Some(Key::Diff(folder, _))) => {
                return Some(Effect::Launch(vec!["lazygit".into()], folder));
            }
            (Action::Tuicr, Some(Key::Diff(folder, Diff::Commit(sha)))) => {
                return Some(Effect::Launch(vec!["tuicr".into(), "-r".into(), sha], folder));
            }
            _ => page.act(action, env),
        }
        None
    }

    pub(super) fn open(&mut self, source: Source) {
        self.pages.push(Page::list(source, self.world.env()));
    }

    fn back(&mut self) -> Option<Effect> {
        self.pages.pop();
        (self.is_popup && self.pages.is_empty()).then_some(Effect::Quit)
    }

    fn copy(&mut self, command: Option<Suggestion>) -> Option<Effect> {
        match command {
            Some(command) => Some(Effect::Copy(command.command(&self.world.shell))),
            None => self.say(Role::Warn, "nothing to copy", ""),
        }
    }

    fn toggle(&mut self, card: Card) -> Option<Effect> {
        match self.hidden.iter().position(|&hidden| hidden == card) {
            Some(at) => drop(self.hidden.remove(at)),
            None => self.hidden.push(card),
        }
        Some(Effect::Remember(self.hidden.clone()))
    }

    fn cycle_tabs(&mut self, steps: usize) {
        if let Some(at) = self.tabs.iter().position(|name| *name == self.wanted) {
            self.wanted = self.tabs[(at + steps) % self.tabs.len()].clone();
        }
    }

    pub(super) fn focused(&self) -> Option<(Card, Rect)> {
        self.drawn.layout.cards.iter().copied().find(|(card, _)| Some(*card) == self.focus)
    }

    /// To the nearest card in that direction, or to the first card if none has the focus.
    fn move_focus(&mut self, right: i32, down: i32) {
        let cards = self.drawn.layout.cards.iter();
        let Some((_, from)) = self.focused() else {
            self.focus = cards.map(|(card, _)| *card).next();
            return;
        };
        let middle = |rect: &Rect| i32::from(rect.y) + i32::from(rect.height) / 2;
        let offset = |to: &Rect| (i32::from(to.x) - i32::from(from.x), middle(to) - middle(&from));
        let that_way = cards
            .filter(|(_, to)| offset(to).0.signum() == right && (down == 0 || offset(to).1.signum() == down));
        let nearest = that_way.min_by_key(|(_, to)| (offset(to).0.abs(), offset(to).1.abs()));
        self.focus = nearest.map(|(card, _)| *card).or(self.focus);
    }
}
