//! Reading tmux's list of panes.

use std::path::PathBuf;

use super::Tmux;
use crate::model::{Backend, Error, Result};
use crate::mux::listing::unpair;
use crate::mux::{Listed, Listing, Marks, found_no_target};

pub(super) const PANE_OPTION: &str = "@mu_pane";
pub(super) const SESSION_OPTION: &str = "@mu_session";
/// What `ended` holds until tmux has collected the exit status.
pub(super) const STATUS_UNKNOWN: &str = "no exit status";

/// tmux escapes tabs and newlines in the names of sessions. In the last fields we replace them.
const FORMAT: &str = "#{pid}\t#{pane_id}\t#{pane_pid}\t#{pane_dead}\t#{pane_dead_status}\t#{pane_dead_signal}\t\
    #{@mu_pane}\t#{session_id}\t#{session_name}\t#{@mu_session}\t#{window_id}\t\
    #{s/[\t\n]/ /:window_name}\t#{s/[\t\n]/ /:pane_current_command}\t#{s/[\t\n]/ /:pane_title}\t#{socket_path}";

impl Tmux {
    pub(super) fn list_panes(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let listed = match self.call(["list-panes", "-a", "-F", FORMAT]) {
            Err(error) if found_no_target(&error) => String::new(),
            listed => listed?,
        };
        for line in listed.lines() {
            let (server_pid, socket, pane) = parse(line)?;
            (listing.server_pid, listing.socket) = (Some(server_pid), Backend::Tmux.at(socket));
            // Grouped sessions list a pane once each; the marked session is the one to know it by.
            match listing.panes.iter_mut().find(|known| known.id == pane.id) {
                Some(known) if known.session_marks.is_none() => *known = pane,
                Some(_) => {}
                None => listing.panes.push(pane),
            }
        }
        Ok(listing)
    }

    /// The name and marks of the session that this process runs in. A popup has a session but no pane.
    pub fn own_session() -> Option<(String, Option<Marks>)> {
        let session =
            || Some(format!("${}:", crate::sys::variable("TMUX")?.rsplit(',').next()?.parse::<u32>().ok()?));
        let (tmux, target) = Self::surrounding().or_else(|| Self::ambient_server().zip(session()))?;
        let said = tmux.call(["display", "-p", "-t", &target, "#{@mu_session}\t#{session_name}"]).ok()?;
        let (marks, name) = said.trim_end_matches('\n').split_once('\t')?;
        Some((name.into(), Marks::parse(marks)))
    }

    /// The pane that this process runs in.
    pub fn own_pane() -> Option<Listed> {
        let (tmux, id) = Self::surrounding()?;
        tmux.list_panes().ok()?.panes.into_iter().find(|pane| pane.id == id)
    }
}

fn parse(line: &str) -> Result<(i32, PathBuf, Listed)> {
    let unreadable = || {
        Error::substrate("TmuxError", format!("tmux listed a pane in a form that mu cannot read: {line:?}"))
    };
    let fields: Vec<_> = line.splitn(15, '\t').collect();
    let [
        server,
        id,
        pid,
        dead,
        status,
        signal,
        owner,
        session_id,
        session,
        marks,
        window_id,
        window,
        command,
        title,
        socket,
    ] = fields[..]
    else {
        return Err(unreadable());
    };

    let ended = match (dead, status, signal) {
        ("0", ..) => None,
        ("1", "", "") => Some(STATUS_UNKNOWN.into()),
        ("1", "", signal) => Some(format!("signal {signal}")),
        ("1", status, _) => Some(format!("exit {status}")),
        _ => return Err(unreadable()),
    };
    let pane = Listed {
        id: id.into(),
        pid: pid.parse().unwrap_or_default(),
        ended,
        owner: unpair(owner),
        session_id: session_id.into(),
        session: session.into(),
        session_marks: Marks::parse(marks),
        window_id: window_id.into(),
        window: window.into(),
        command: command.into(),
        title: title.into(),
    };
    Ok((server.parse().map_err(|_| unreadable())?, socket.into(), pane))
}
