//! The mouse leads inward only: there is no click that goes back.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{App, Effect};
use crate::tui::keymap::Action;

const DOUBLE_CLICK_MS: i64 = 400;

impl App {
    pub(super) fn mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) -> Option<Effect> {
        let at = Position::new(column, row);
        let (strip, is_past) = (self.drawn.strip, self.world.replay.is_some());
        let winds = is_past && (self.pages.is_empty() || strip.contains(at));
        match kind {
            MouseEventKind::ScrollDown if winds => return self.act(Action::StepOn),
            MouseEventKind::ScrollUp if winds => return self.act(Action::StepBack),
            MouseEventKind::Down(_) | MouseEventKind::Drag(_) if is_past && strip.contains(at) => {
                return self.wind_to((at.x - strip.x).into(), strip.width.into());
            }
            MouseEventKind::ScrollDown => self.pages.last_mut()?.wheel(at, 1, self.world.env()),
            MouseEventKind::ScrollUp => self.pages.last_mut()?.wheel(at, -1, self.world.env()),
            MouseEventKind::Down(MouseButton::Left) => return self.click(at),
            _ => {}
        }
        None
    }

    fn click(&mut self, at: Position) -> Option<Effect> {
        let now = self.world.now;
        let is_near = |there: Position| there.y == at.y && there.x.abs_diff(at.x) <= 1;
        let is_double =
            self.last_click.is_some_and(|(then, there)| is_near(there) && now.0 - then.0 <= DOUBLE_CLICK_MS);
        self.last_click = (!is_double).then_some((now, at));
        let action = if self.drawn.strip.contains(at) {
            is_double.then_some(Action::Needs).filter(|_| self.pages.is_empty())
        } else if let Some(page) = self.pages.last_mut() {
            (page.click(at, self.world.env()) && is_double).then_some(Action::Drill)
        } else if let Some((tab, _)) =
            self.drawn.tabs.iter().find(|(_, rect)| rect.contains(at) && self.world.replay.is_none())
        {
            self.wanted = self.tabs.get(*tab)?.clone();
            None
        } else {
            self.focus =
                self.drawn.layout.cards.iter().find(|(_, rect)| rect.contains(at)).map(|(card, _)| *card);
            self.focus.filter(|_| is_double).map(Action::Popup)
        };
        self.act(action?)
    }
}
