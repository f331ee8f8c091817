//! One thing in full, scrolled.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Span;

use super::{Env, distance};
use crate::board::detail::Content;
use crate::tui::keymap::Action;
use crate::view::canvas::{frame, paint};
use crate::view::details::{self, Body};
use crate::view::{Key, Role};

pub struct Document {
    pub key: Key,
    body: Body,
    /// The content and the width that `body` was made from.
    made_from: Option<(Arc<Content>, u16)>,
    /// From the top, or for a live body from its end.
    scroll: usize,
    furthest: usize,
    pub area: Rect,
}

impl Document {
    pub fn new(key: Key) -> Self {
        Self { key, body: Body::default(), made_from: None, scroll: 0, furthest: 0, area: Rect::default() }
    }

    pub fn act(&mut self, action: Action) {
        let marks = if matches!(action, Action::NextFile | Action::PreviousFile) {
            &self.body.files
        } else {
            &self.body.hunks
        };
        let mark = match action {
            Action::NextFile | Action::NextHunk => marks.iter().find(|&&line| line > self.scroll),
            Action::PreviousFile | Action::PreviousHunk => marks.iter().rfind(|&&line| line < self.scroll),
            _ => return self.scroll_by(distance(action, self.area.height)),
        };
        self.scroll = mark.copied().unwrap_or(self.scroll).min(self.furthest);
    }

    pub fn scroll_by(&mut self, lines: isize) {
        self.scroll = self
            .scroll
            .saturating_add_signed(if self.body.live_from.is_some() { -lines } else { lines })
            .min(self.furthest);
    }

    pub fn draw(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        trail: Vec<Span<'static>>,
        focused: bool,
        env: Env,
    ) {
        let (scene, look) = (env.scene, env.scene.look);
        self.area = area.inner(Margin::new(2, 1));
        let (width, height) = (self.area.width, usize::from(self.area.height));
        if let Some(content) = details::topic(scene, &self.key).and_then(|topic| env.content(&topic))
            && !self.made_from.as_ref().is_some_and(|(old, room)| Arc::ptr_eq(old, content) && *room == width)
        {
            self.body = details::body(scene, content, width.into());
            self.made_from = Some((content.clone(), width));
        }
        let (title, head) = details::head(scene, &self.key, width.into());
        let total = head.len() + self.body.height();
        // What stands above a live pane stays in view, if that leaves the pane some room.
        let pinned = self.body.live_from.map_or(0, |line| (head.len() + line).min(height / 2));
        self.furthest = total.saturating_sub(height);
        self.scroll = self.scroll.min(self.furthest);
        let skipped = if self.body.live_from.is_some() { self.furthest - self.scroll } else { self.scroll };
        let position = (self.furthest > 0).then(|| look.quiet(format!("{}/{total}", skipped + height)));
        let title =
            [trail, vec![look.span(if focused { Role::Focus } else { Role::Heading }, title)]].concat();
        frame(buffer, area, look, focused, title, position.into_iter().collect());
        // The pane's heading is the last of them, so that it is never taken for part of what is above.
        let heading = self.body.live_from.filter(|&line| pinned > 0 && pinned + skipped >= head.len() + line);
        let heading = heading.map(|line| head.len() + line - 1);
        let rows = (0..pinned - usize::from(heading.is_some())).chain(heading).chain(pinned + skipped..total);
        let line = |row| head.get(row).cloned().unwrap_or_else(|| self.body.line(look, row - head.len()));
        paint(buffer, self.area, rows.map(line));
    }
}
