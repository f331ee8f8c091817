//! Draws a whole frame.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::App;
use crate::tui::keymap::Action;
use crate::view::canvas;
use crate::view::dashboard::{self, Settings};
use crate::view::{Card, Role, replay};

impl App {
    /// It changes only what it remembers of the geometry.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let (env, whole) = (self.world.env(), buffer.area);
        let (scene, area) = (env.scene, Rect { height: whole.height.saturating_sub(1), ..whole });
        buffer.set_style(whole, scene.look.style(Role::Text));
        let key = |action| env.keymap.key(action).map(|key| key.to_string());
        let awake: Vec<_> = self
            .world
            .snapshot
            .overview
            .needs
            .iter()
            .filter(|need| !env.snoozed.contains_key(&need.id()))
            .cloned()
            .collect();
        let past =
            self.world.replay.as_ref().and_then(|replay| replay.shown.as_ref()).map(|shown| &shown.past);
        let is_hidden = |card: &Card| self.hidden.contains(card) || past.is_some() && !card.is_of_the_plan();
        let hidden: Vec<_> = Card::ALL.iter().copied().filter(is_hidden).collect();
        let settings = Settings {
            tabs: &self.tabs,
            label: self.label,
            needs: &awake,
            hidden: &hidden,
            focus: self.focus,
            previous: self.drawn.layout.columns.clone(),
            needs_key: key(Action::Needs),
            popup_keys: std::array::from_fn(|digit| key(Action::Popup(Card::ALL[digit]))),
        };
        match self.pages.split_last_mut() {
            None if past.is_none() => self.drawn = dashboard::draw(buffer, area, scene, &settings),
            Some((_, [])) if self.is_popup && scene.overview.workstreams.is_empty() => {
                dashboard::draw_vacancy(buffer, area, scene.look, &self.database);
            }
            pages => {
                let (_, below) = dashboard::draw_tabs(buffer, area, scene, &settings);
                let room = usize::from(area.width).saturating_sub(2);
                let banner = past.map(|past| replay::banner(scene, past, self.world.now, room));
                let (strip, below) = canvas::split(below, banner.iter().flatten().count());
                self.drawn.strip = strip.inner(Margin::new(1, 0));
                canvas::paint(buffer, self.drawn.strip, banner.into_iter().flatten());
                match pages {
                    Some((page, beneath)) => {
                        let trail: Vec<_> = beneath.iter().map(|page| page.title(env)).collect();
                        page.draw(buffer, below, &trail, env);
                    }
                    None => self.drawn.layout = dashboard::draw_cards(buffer, below, scene, &settings),
                }
            }
        }
        self.draw_footer(buffer);
    }
}
