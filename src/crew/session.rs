//! A workstream's tmux session. It is known by its marks and never by its name, so that one made by
//! another database, or by the user, is neither reused nor killed.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::Crew;
use crate::model::{Pane, Result, Suggestion, Uid, Workstream};
use crate::mux::{Launch, Listing, Marks, Place, Tmux};
use crate::sys;

pub struct Session {
    pub name: String,
    pub socket: PathBuf,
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
        let (tmux, listing) = self.server_for(ws)?;
        match listing.session_of(self.marks(ws)?) {
            Some(pane) => Ok(session(&tmux, &pane.session, listing.socket.clone())),
            None => {
                let shell = NewPane {
                    window: "shell",
                    label: "",
                    shared: false,
                    command: &[],
                    token: sys::random_uid(),
                };
                self.open_on(&tmux, &listing, ws, &shell).map(|(_, session)| session)
            }
        }
    }

    /// Call it while holding the turn.
    pub(super) fn open_pane(&self, ws: &Workstream, new: &NewPane) -> Result<(Pane, Session)> {
        let (tmux, listing) = self.server_for(ws)?;
        self.open_on(&tmux, &listing, ws, new)
    }

    pub(super) fn rename_session(&self, ws: &Workstream) -> Result<()> {
        let (tmux, listing) = self.server_for(ws)?;
        listing
            .session_of(self.marks(ws)?)
            .map_or(Ok(()), |pane| tmux.rename_session(&pane.session_id, &ws.session_name()))
    }

    pub(super) fn marks(&self, ws: &Workstream) -> Result<Marks> {
        Ok(Marks { database: self.db().mark()?, workstream: ws.uid })
    }

    /// Unless `MU_TMUX_SOCKET` says otherwise, a crew stays on the server that has its session.
    pub(super) fn server_for(&self, ws: &Workstream) -> Result<(Tmux, Listing)> {
        let (tmux, marks) = (Tmux::configured(), self.marks(ws)?);
        let listing = tmux.list_if_running()?;
        if tmux == Tmux::Ambient && listing.session_of(marks).is_none() {
            for other in self.db().sockets(ws)?.into_iter().map(Tmux::At) {
                if let Some(found) = other.list().ok().filter(|found| found.session_of(marks).is_some()) {
                    return Ok((other, found));
                }
            }
        }
        Ok((tmux, listing))
    }

    fn open_on(
        &self,
        tmux: &Tmux,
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
                    tmux.mark_session(&namesake.session_id, marks)?;
                    existing = Some(namesake);
                }
                _ => name = format!("{name}-{}", Uid::edge(marks.database, ws.uid).short(4)),
            }
        }
        let socket = sys::variable("MU_TMUX_SOCKET");
        let mut variables = self.paths.variables().map(|(name, path)| (name, path.as_os_str())).to_vec();
        variables.extend(socket.as_ref().map(|socket| ("MU_TMUX_SOCKET", socket.as_ref())));
        let place = match existing {
            None => Place::Session { name: &name, marks, variables: &variables },
            Some(any) => {
                let mut panes = listing.panes.iter().filter(|pane| pane.session_id == any.session_id);
                match panes.find(|pane| new.shared && pane.window == new.window) {
                    Some(neighbour) => Place::Split { window: &neighbour.window_id },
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
        let pane = tmux.open(&launch)?;
        let session = session(tmux, existing.map_or(&name, |pane| &pane.session), pane.server.socket.clone());
        Ok((pane, session))
    }
}

fn session(tmux: &Tmux, name: &str, socket: PathBuf) -> Session {
    Session { name: name.into(), attach: tmux.attach_hint(&socket, name), socket }
}
