//! What a server says about its panes.

use std::path::PathBuf;

use super::Tmux;
use crate::model::{Error, Result, Uid};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub socket: PathBuf,
    /// `None` for a server with no panes.
    pub server_pid: Option<i32>,
    pub panes: Vec<Listed>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub id: String,
    pub pid: i32,
    /// How its program ended, as in "signal 9", if it has.
    pub ended: Option<String>,
    /// The mark of the database that opened the pane, and the token that it gave it.
    pub owner: Option<(Uid, Uid)>,
    pub session_id: String,
    pub session: String,
    pub session_marks: Option<Marks>,
    pub window_id: String,
    pub window: String,
    pub command: String,
    pub title: String,
}

/// Which database made a session, and for which workstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    pub database: Uid,
    pub workstream: Uid,
}

pub(super) const PANE_OPTION: &str = "@mu_pane";
pub(super) const SESSION_OPTION: &str = "@mu_session";
/// What `ended` holds until tmux has collected the exit status.
const STATUS_UNKNOWN: &str = "no exit status";

/// tmux escapes tabs and newlines in the names of sessions. In the last fields we replace them.
const FORMAT: &str = "#{pid}\t#{pane_id}\t#{pane_pid}\t#{pane_dead}\t#{pane_dead_status}\t#{pane_dead_signal}\t\
    #{@mu_pane}\t#{session_id}\t#{session_name}\t#{@mu_session}\t#{window_id}\t\
    #{s/[\t\n]/ /:window_name}\t#{s/[\t\n]/ /:pane_current_command}\t#{s/[\t\n]/ /:pane_title}\t#{socket_path}";

pub(super) fn pair(first: Uid, second: Uid) -> String {
    format!("{first}-{second}")
}

impl Tmux {
    /// Output that cannot be read is an error, never an empty list.
    pub fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let listed = match self.call(["list-panes", "-a", "-F", FORMAT]) {
            Err(error) if Self::found_no_target(&error) => String::new(),
            listed => listed?,
        };
        for line in listed.lines() {
            let (server_pid, socket, pane) = parse(line)?;
            (listing.server_pid, listing.socket) = (Some(server_pid), socket);
            // Grouped sessions list a pane once each; the marked session is the one to know it by.
            match listing.panes.iter_mut().find(|known| known.id == pane.id) {
                Some(known) if known.session_marks.is_none() => *known = pane,
                Some(_) => {}
                None => listing.panes.push(pane),
            }
        }
        Ok(listing)
    }

    /// Like `list`, where a server that is not there has no panes.
    pub fn list_if_running(&self) -> Result<Listing> {
        self.list()
            .or_else(|error| if Self::found_no_server(&error) { Ok(Listing::default()) } else { Err(error) })
    }

    /// Like `list`. tmux sometimes leaves an exit status uncollected until it next runs a job.
    pub fn list_with_exits(&self) -> Result<Listing> {
        let listing = self.list()?;
        let pending = |pane: &Listed| pane.owner.is_some() && pane.ended.as_deref() == Some(STATUS_UNKNOWN);
        if listing.panes.iter().any(pending) && self.call(["run-shell", "true"]).is_ok() {
            return self.list();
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
        Some((name.into(), marks_of(marks)))
    }

    /// The pane that this process runs in.
    pub fn own_pane() -> Option<Listed> {
        let (tmux, id) = Self::surrounding()?;
        tmux.list().ok()?.panes.into_iter().find(|pane| pane.id == id)
    }
}

impl Listing {
    pub fn pane_of(&self, database: Uid, token: Uid) -> Option<&Listed> {
        self.panes.iter().find(|pane| pane.owner == Some((database, token)))
    }

    /// A pane of the workstream's session.
    pub fn session_of(&self, marks: Marks) -> Option<&Listed> {
        self.panes.iter().find(|pane| pane.session_marks == Some(marks))
    }
}

impl Listed {
    pub fn ended_well(&self) -> bool {
        self.ended.as_deref() == Some("exit 0")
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
        session_marks: marks_of(marks),
        window_id: window_id.into(),
        window: window.into(),
        command: command.into(),
        title: title.into(),
    };
    Ok((server.parse().map_err(|_| unreadable())?, socket.into(), pane))
}

fn unpair(text: &str) -> Option<(Uid, Uid)> {
    text.split_once('-').and_then(|(first, second)| first.parse().ok().zip(second.parse().ok()))
}

fn marks_of(text: &str) -> Option<Marks> {
    unpair(text).map(|(database, workstream)| Marks { database, workstream })
}
