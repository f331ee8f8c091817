//! Which multiplexer new panes go to, and which this process runs in. A pane on record is always
//! reached through the socket that was recorded with it.

use super::{Herdr, Marks, Mux, Tmux};
use crate::model::{Backend, Error, Kind, Result, Socket};
use crate::sys::{self, command};

/// With these the user chooses a server.
pub const CHOOSING: [&str; 3] = ["MU_MUX", "MU_TMUX_SOCKET", "MU_HERDR_SESSION"];
/// What a multiplexer sets for each pane.
pub const PANE_VARIABLES: [&str; 10] = [
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
    "HERDR_ENV",
    "HERDR_SOCKET_PATH",
    "HERDR_WORKSPACE_ID",
    "HERDR_TAB_ID",
    "HERDR_PANE_ID",
];

/// The backend that `MU_MUX` names.
pub fn stated() -> Result<Option<Backend>> {
    let unknown = |name| {
        Error::new(
            Kind::Failed,
            "UnknownMuxError",
            format!("unknown mux backend: {name}; MU_MUX is tmux or herdr"),
        )
    };
    sys::variable("MU_MUX").map(|name| name.parse().map_err(|_| unknown(name))).transpose()
}

/// herdr's variable goes before tmux's, since a tmux server often runs in a herdr pane.
pub fn detect() -> Result<Backend> {
    let is_in_tmux = || sys::variable("TMUX").or_else(|| sys::variable("TMUX_PANE")).is_some();
    match stated()? {
        Some(backend) => Ok(backend),
        None if Herdr::is_around_us() => Ok(Backend::Herdr),
        None if is_in_tmux() || Tmux::is_installed() => Ok(Backend::Tmux),
        None if command::is_installed("herdr") => Ok(Backend::Herdr),
        None => {
            Err(Error::substrate("NoMultiplexerError", "agents need tmux or herdr, and neither is on PATH"))
        }
    }
}

/// Where new sessions go.
pub fn configured() -> Result<Box<dyn Mux>> {
    Ok(match detect()? {
        Backend::Tmux if !Tmux::is_installed() => {
            return Err(Error::substrate(
                "TmuxError",
                "agents need tmux, which is not installed or not on PATH",
            ));
        }
        Backend::Tmux => Box::new(Tmux::configured()),
        Backend::Herdr => Box::new(Herdr::configured()?),
    })
}

pub fn at(socket: &Socket) -> Box<dyn Mux> {
    match socket.backend {
        Backend::Tmux => Box::new(Tmux::At(socket.path.clone())),
        Backend::Herdr => Box::new(Herdr::at(socket.path.clone())),
    }
}

/// The servers and ids of the panes that this process runs in: two, if one multiplexer runs in the other.
pub fn own_panes() -> impl Iterator<Item = (Socket, String)> {
    let tmux = match Tmux::surrounding() {
        Some((Tmux::At(path), id)) => Some((Backend::Tmux.at(path), id)),
        _ => None,
    };
    tmux.into_iter().chain(Herdr::surrounding().map(|(herdr, id)| (herdr.socket(), id)))
}

/// The name and marks of the session that this process runs in, if that looks like a workstream's.
pub fn own_session() -> Option<(String, Option<Marks>)> {
    let mut around = [Tmux::own_session, Herdr::own_session].into_iter().filter_map(|ask| ask());
    around.find(|(name, marks)| marks.is_some() || name.starts_with("mu-"))
}
