//! Draws a whole frame.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::App;
use crate::tui::keymap::Action;
use crate::view::dashboard::{self, Settings};
use crate::view::{Card, Role};

impl App {
    /// It changes only what it remembers of the geometry.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let (env, whole) = (self.world.env(), buffer.area);
        let (scene, area) = (env.scene, Rect { height: whole.height.saturating_sub(1), ..whole });
        buffer.set_style(whole, scene.look.style(Role::Text));
        let key = |action| env.keymap.key(action).map(|key| key.to_string());
        let awake: Vec<_> = scene
            .overview
            .needs
            .iter()
            .filter(|need| !env.snoozed.contains_key(&need.id()))
            .cloned()
            .collect();
        let settings = Settings {
            tabs: &self.tabs,
            label: self.label,
            needs: &awake,
            hidden: &self.hidden,
            focus: self.focus,
            previous: self.drawn.layout.columns.clone(),
            needs_key: key(Action::Needs),
            popup_keys: std::array::from_fn(|digit| key(Action::Popup(Card::ALL[digit]))),
        };
        match self.pages.split_last_mut() {
            None => self.drawn = dashboard::draw(buffer, area, scene, &settings),
            Some((_, [])) if self.is_popup && scene.overview.workstreams.is_empty() => {
                dashboard::draw_vacancy(buffer, area, scene.look, &self.database);
            }
            Some((page, beneath)) => {
                let trail: Vec<_> = beneath.iter().map(|page| page.title(env)).collect();
                let (_, below) = dashboard::draw_tabs(buffer, area, scene, &settings);
                page.draw(buffer, below, &trail, env);
                self.drawn.strip = Rect::default();
            }
        }
        self.draw_footer(buffer);
    }
}
