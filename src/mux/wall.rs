//! The screens of many panes at once.

use std::collections::BTreeMap;

use ansi_to_tui::IntoText;
use ratatui::text::Line;

use super::{Opened, Tmux};
use crate::model::{Run, Uid};
use crate::sys;

/// A pane's rows in their colours, or why there are none.
pub type Shown = Result<Vec<Line<'static>>, String>;

/// As many as fit in the longest command that tmux takes.
pub const MOST_PANES: usize = 48;

/// With one call to each server.
pub fn screens(runs: &[Run], database: Uid) -> Vec<(Uid, Shown)> {
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    runs.iter().for_each(|run| servers.entry(&run.pane.server.socket).or_default().push(run));
    // No pane can know it, and so none can pass its text off as another's.
    let (marker, mut screens) = (format!("mu-{}-", sys::random_uid()), Vec::new());
    for (socket, runs) in servers {
        let capture = |run: &&Run| {
            let id = &run.pane.id;
            let command = format!("display -p {marker}{} ; capture-pane -p -e -t '{id}'", run.token);
            [";", "if", "-F", "-t", id, &Opened::of(run, database).is_ours(), &command].map(str::to_owned)
        };
        let said = Tmux::At(socket.clone()).call(runs.iter().flat_map(capture).skip(1));
        let shown = |run: &Run| {
            let mut parts = said.as_ref().map_err(|error| error.message.clone())?.split(&marker);
            let screen = parts.find_map(|part| part.strip_prefix(&format!("{}\n", run.token)));
            Ok(rows(screen.ok_or("Its pane has ended.")?))
        };
        screens.extend(runs.iter().map(|run| (run.token, shown(run))));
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
