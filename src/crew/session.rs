//! A workstream's session. It is known by its marks and never by its name, so that one made by
//! another database, or by the user, is neither reused nor killed.

use std::ffi::OsStr;
use std::fmt;

use super::Crew;
use crate::model::{Backend, Pane, Result, Socket, Suggestion, Uid, Workstream};
use crate::mux::{self, Launch, Listing, Marks, Mux, Place};
use crate::sys;

pub struct Session {
    pub name: String,
    pub socket: Socket,
    pub attach: Suggestion,
}

pub(super) struct NewPane<'a> {
    pub window: &'a str,
    pub label: &'a str,
    /// Split a window of that name, if there is one.
    pub shared: bool,
    pub command: &'a [&'a OsStr],
    pub token: Uid,
}

impl Crew {
    /// Makes the session, with a shell in it, unless it is there. Call it while holding the turn.
    pub(super) fn ensure_session(&self, ws: &Workstream) -> Result<Session> {
        let (mux, listing) = self.server_for(ws)?;
        match listing.session_of(self.marks(ws)?) {
            Some(pane) => Ok(session(&*mux, &listing.socket, &pane.session_id, &pane.session)),
            None => {
                let shell = NewPane {
                    window: "shell",
                    label: "",
                    shared: false,
                    command: &[],
                    token: sys::random_uid(),
                };
                self.open_on(&*mux, &listing, ws, &shell).map(|(_, session)| session)
            }
        }
    }

    /// Call it while holding the turn.
    pub(super) fn open_pane(&self, ws: &Workstream, new: &NewPane) -> Result<(Pane, Session)> {
        let (mux, listing) = self.server_for(ws)?;
        self.open_on(&*mux, &listing, ws, new)
    }

    pub(super) fn rename_session(&self, ws: &Workstream) -> Result<()> {
        let (mux, listing) = self.server_for(ws)?;
        listing
            .session_of(self.marks(ws)?)
            .map_or(Ok(()), |pane| mux.rename_session(&pane.session_id, &ws.session_name()))
    }

    pub(super) fn marks(&self, ws: &Workstream) -> Result<Marks> {
        Ok(Marks { database: self.db().mark()?, workstream: ws.uid })
    }

    /// A crew stays on the server that has its session, unless the user names another server or backend.
    pub(super) fn server_for(&self, ws: &Workstream) -> Result<(Box<dyn Mux>, Listing)> {
        let (mux, marks, stated) = (mux::configured()?, self.marks(ws)?, mux::stated()?);
        let listing = mux.list_if_running()?;
        if !mux.is_named() && listing.session_of(marks).is_none() {
            let others = self.db().sockets(ws)?.into_iter();
            for other in others.filter(|other| stated.is_none_or(|backend| backend == other.backend)) {
                let other = mux::at(&other);
                if let Some(found) = other.list().ok().filter(|found| found.session_of(marks).is_some()) {
                    return Ok((other, found));
                }
            }
        }
        Ok((mux, listing))
    }

    fn open_on(
        &self,
        mux: &dyn Mux,
        listing: &Listing,
        ws: &Workstream,
        new: &NewPane,
    ) -> Result<(Pane, Session)> {
        let marks = self.marks(ws)?;
        let mut name = ws.session_name();
        let mut existing = listing.session_of(marks);
        if existing.is_none()
            && let Some(namesake) = listing.panes.iter().find(|pane| pane.session == name)
        {
            // The user's own windows can keep a session of ours alive after its teardown.
            match namesake.session_marks.filter(|old| old.database == marks.database) {
                Some(old) if self.db().workstream_by_uid(old.workstream)?.is_none() => {
                    mux.mark_session(&namesake.session_id, marks)?;
                    existing = Some(namesake);
                }
                _ => name = format!("{name}-{}", Uid::edge(marks.database, ws.uid).short(4)),
            }
        }
        let chosen = mux::CHOOSING.map(|name| Some((name, sys::variable(name)?)));
        let mut variables = self.paths.variables().map(|(name, path)| (name, path.as_os_str())).to_vec();
        variables.extend(chosen.iter().flatten().map(|(name, value)| (*name, value.as_ref())));
        let place = match existing {
            None => Place::Session { name: &name, marks, variables: &variables },
            Some(any) => {
                let mut panes = listing.panes.iter().filter(|pane| pane.session_id == any.session_id);
                match panes.find(|pane| new.shared && pane.window == new.window) {
                    Some(neighbour) => {
                        Place::Split { session: &any.session_id, window: &neighbour.window_id }
                    }
                    None => Place::Window { session: &any.session_id },
                }
            }
        };
        let launch = Launch {
            place,
            window_name: new.window,
            label: new.label,
            command: new.command,
            database: marks.database,
            token: new.token,
        };
        let (pane, id) = mux.open(&launch)?;
        let session = session(mux, &pane.server.socket, &id, existing.map_or(&name, |pane| &pane.session));
        Ok((pane, session))
    }
}

impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.socket.backend == Backend::Herdr { "herdr workspace" } else { "tmux session" };
        write!(f, "{kind} {}", self.name)
    }
}

fn session(mux: &dyn Mux, socket: &Socket, id: &str, name: &str) -> Session {
    Session { name: name.into(), attach: mux.attach_hint(socket, id, name), socket: socket.clone() }
}
