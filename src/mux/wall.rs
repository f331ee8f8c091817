//! The screens of many panes at once.

use std::collections::BTreeMap;

use ansi_to_tui::IntoText;
use ratatui::text::Line;

use super::interface::PANE_GONE;
use super::{herdr, tmux};
use crate::model::{Backend, Error, Run, Uid};

/// A pane's rows in their colours, or why there are none.
pub type Shown = Result<Vec<Line<'static>>, String>;

/// As many as fit in the longest command that tmux takes.
pub const MOST_PANES: usize = 48;

pub fn screens(runs: &[Run], database: Uid) -> Vec<(Uid, Shown)> {
    let (mut servers, mut screens) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    runs.iter().for_each(|run| servers.entry(&run.pane.server.socket).or_default().push(run));
    let why =
        |error: Error| if error.class == PANE_GONE { "Its pane has ended.".into() } else { error.message };
    for (socket, runs) in servers {
        let captures = match socket.backend {
            Backend::Tmux => tmux::capture_all(&socket.path, &runs, database),
            Backend::Herdr => herdr::capture_all(&socket.path, &runs, database),
        };
        let shown = captures.into_iter().map(|capture| capture.map(|screen| rows(&screen)).map_err(why));
        screens.extend(runs.iter().map(|run| run.token).zip(shown));
    }
    screens
}

/// Without the blank ones at the end, and with one for each run of them elsewhere.
pub fn rows(screen: &str) -> Vec<Line<'static>> {
    let is_blank = |line: &Line| line.iter().all(|span| span.content.trim().is_empty());
    let mut rows: Vec<_> = screen.into_text().into_iter().flatten().collect();
    rows.dedup_by(|one, other| is_blank(one) && is_blank(other));
    rows.pop_if(|last| is_blank(last));
    rows
}
