//! The screens of many panes, in one call.

use std::path::Path;

use super::{Owned, Tmux};
use crate::model::{Result, Run, Uid};
use crate::mux::interface::gone;
use crate::mux::listing::pair;
use crate::sys;

/// One for each run, with its colours.
pub fn capture_all(socket: &Path, runs: &[&Run], database: Uid) -> Vec<Result<String>> {
    // No pane can know it, and so none can pass its text off as another's.
    let (marker, tmux) = (format!("mu-{}-", sys::random_uid()), Tmux::At(socket.into()));
    let capture = |run: &&Run| {
        let id = &run.pane.id;
        let pane = Owned { tmux: tmux.clone(), id: id.clone(), owner: pair(database, run.token) };
        let command = format!("display -p {marker}{} ; capture-pane -p -e -t '{id}'", run.token);
        [";", "if", "-F", "-t", id, &pane.is_ours(), &command].map(str::to_owned)
    };
    let said = tmux.call(runs.iter().flat_map(capture).skip(1));
    let screen = |run: &&Run| {
        let mut parts = said.as_ref().map_err(Clone::clone)?.split(&marker);
        let screen = parts.find_map(|part| part.strip_prefix(&format!("{}\n", run.token)));
        screen.map(Into::into).ok_or_else(|| gone(&run.pane.id))
    };
    runs.iter().map(screen).collect()
}
