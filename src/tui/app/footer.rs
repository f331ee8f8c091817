//! The last row: what was just done, and the keys that apply now.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{App, Said};
use crate::model::text::count;
use crate::tui::keymap::Action;
use crate::view::canvas::{clear, paint};
use crate::view::dashboard::spread;
use crate::view::{Role, text};

/// The most rows that a long command may cover, until the next key.
const MESSAGE_ROWS: usize = 5;

impl App {
    pub(super) fn draw_footer(&self, buffer: &mut Buffer) {
        let (look, area) = (&self.world.look, buffer.area);
        let room = usize::from(area.width).saturating_sub(2);
        let message: Line = self.message((room - room / 3).saturating_sub(2)).into();
        let lines =
            if self.said.as_ref().is_some_and(|said| said.is_new) && message.width() + 2 > room * 2 / 3 {
                text::wrap(message, room, &[])
            } else {
                let keys = self.hints(room.saturating_sub(message.width() + 2).max(
                    if self.said.as_ref().is_some_and(|said| !said.is_new) { room * 3 / 4 } else { room / 3 },
                ));
                // The stump of an old message says nothing.
                let is_cut_short = |said: &Said| {
                    let least = message.width().min(text::width(&said.lead) + 12);
                    !said.is_new && self.failure.is_none() && keys.width() + least + 2 > room
                };
                let message =
                    if self.said.as_ref().is_some_and(is_cut_short) { Line::default() } else { message };
                vec![spread(message, keys, room, look)]
            };
        let height = (lines.len().min(MESSAGE_ROWS) as u16).min(area.height);
        let rows = Rect { y: area.bottom() - height, height, ..area };
        clear(buffer, rows, look);
        paint(buffer, Rect { x: rows.x + 1, width: rows.width.saturating_sub(1), ..rows }, lines);
    }

    /// Of its standing remarks, only as many as fit in `room` whole.
    fn message(&self, room: usize) -> Vec<Span<'static>> {
        let (look, board, layout) = (&self.world.look, &self.world.snapshot.board, &self.drawn.layout);
        if let Some(why) = &self.failure {
            return vec![look.span(Role::Alarm, " stale "), look.span(Role::Text, format!(" {why}"))];
        }
        if let Some(said) = &self.said {
            return vec![look.span(said.role, format!("{} ", said.lead)), look.span(Role::Text, &said.rest)];
        }
        if !self.world.snapshot.overview.workstreams.contains(&board.workstream) && !self.tabs.is_empty() {
            return vec![look.span(Role::Warn, format!("{} was torn down", board.workstream.name))];
        }
        let digits: Vec<_> = self
            .hidden
            .iter()
            .filter_map(|&card| self.world.keymap.key(Action::Toggle(card)))
            .map(|key| key.to_string())
            .collect();
        let parts = [
            self.notice.clone(),
            (!digits.is_empty()).then(|| format!("toggled off: {}", digits.join(" "))),
            (layout.culled > 0).then(|| format!("+{} hidden", count(layout.culled, "card"))),
            (layout.culled > 0).then(|| "resize taller".into()),
        ];
        let mut spans = look.dotted(
            parts.into_iter().flatten().filter(|_| self.pages.is_empty()).map(|part| look.quiet(part)),
        );
        while spans.len() > 1 && spans.iter().map(Span::width).sum::<usize>() > room {
            spans.truncate(spans.len() - 2);
        }
        spans
    }

    /// When room is short, the last two stay, since they lead to the rest and lead out. So does copying,
    /// in the present.
    fn hints(&self, room: usize) -> Line<'static> {
        let (look, places) = (&self.world.look, self.places());
        let applies = |action| match action {
            Action::Open => self.focused().is_some(),
            Action::StepBack | Action::StepOn => !self.pages.is_empty(),
            Action::Yank if self.pages.is_empty() => true,
            Action::Drill | Action::Yank | Action::ChooseYank => {
                self.pages.last().is_some_and(|page| page.offers(action, self.world.env()))
            }
            _ => true,
        };
        let hint =
            |key: String, word: &str| vec![look.span(Role::Key, key), look.quiet(format!(" {word}  "))];
        let bindings = self.world.keymap.within(&places).filter(|binding| applies(binding.action));
        let mut hints: Vec<_> = bindings
            .filter_map(|binding| {
                Some((binding.action, hint(binding.keys.first()?.to_string(), binding.hint?)))
            })
            .collect();
        let tick = match self.tick.as_millis() {
            _ if self.paused => look.span(Role::Attention, " paused "),
            ms @ ..1000 => look.quiet(format!("{ms} ms")),
            ms => look.quiet(format!("{} s", ms as f64 / 1000.0)),
        };
        while !hints.is_empty()
            && hints.iter().flat_map(|(_, spans)| spans).map(Span::width).sum::<usize>() + tick.width() > room
        {
            let others = &hints[..hints.len().saturating_sub(2)];
            let may_go = |(action, _): &(Action, _)| *action != Action::Yank || self.world.replay.is_some();
            hints.remove(others.iter().rposition(may_go).unwrap_or(0));
        }
        hints.into_iter().flat_map(|(_, spans)| spans).chain([tick]).collect()
    }
}
