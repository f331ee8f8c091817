//! What mu asks of a multiplexer. A session is herdr's workspace, and a window is its tab.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::{Listed, Listing, Marks, Screen};
use crate::model::{AgentState, Error, Pane, Result, Socket, Suggestion, Uid};

/// One server.
pub trait Mux {
    /// Whether the user has named this server, so that a crew is not looked for on others.
    fn is_named(&self) -> bool;

    /// With the backend's name before it.
    fn version(&self) -> Result<String>;

    /// An answer that cannot be read is an error, never an empty list.
    fn list(&self) -> Result<Listing>;

    /// Like `list`, where a server that is not there has no panes.
    fn list_if_running(&self) -> Result<Listing> {
        self.list().or_else(|error| if found_no_server(&error) { Ok(Listing::default()) } else { Err(error) })
    }

    /// Like `list`, at some more cost if that is what it takes to learn how a pane has ended.
    fn list_with_exits(&self) -> Result<Listing> {
        self.list()
    }

    /// A pane with a command stays when that ends. Also returns the id of its session.
    fn open(&self, launch: &Launch) -> Result<(Pane, String)>;

    /// Marks a pane that someone else opened as a run's. Also returns the folder that it is in.
    fn take_over(&self, pane: &Listed, database: Uid, token: Uid) -> Result<(Pane, PathBuf)>;

    /// Gives a session that this database made to a later workstream of the same name.
    fn mark_session(&self, session_id: &str, marks: Marks) -> Result<()>;

    fn rename_session(&self, session_id: &str, name: &str) -> Result<()>;

    fn attach_hint(&self, socket: &Socket, session_id: &str, name: &str) -> Suggestion;
}

/// One pane. Every method checks the pane's token, and fails with `PaneGoneError` if no pane has it.
pub trait Terminal {
    /// Whether this process runs in the pane.
    fn surrounds_us(&self) -> bool;

    fn session_id(&self) -> Result<String>;

    /// The scrollback and the screen, or only their last `lines`. `styled` keeps the colours, as escapes.
    fn read(&self, lines: Option<usize>, styled: bool) -> Result<String>;

    /// What a dead pane's program last showed.
    fn last_words(&self, lines: usize) -> Result<String> {
        self.read(Some(lines), false)
    }

    fn screen(&self) -> Result<Screen>;

    /// What the multiplexer takes the pane's agent to be doing, if it has such a view and answers.
    fn detected_state(&self) -> Option<AgentState> {
        None
    }

    /// The half of a paste that types nothing, and so can be tried again, unless it fails with a usage
    /// error. Returns what to give to `paste`.
    fn load(&self, text: &str) -> Result<String>;

    /// Pastes without submitting.
    fn paste(&self, loaded: &str) -> Result<()>;

    /// By tmux's names for them.
    fn press(&self, keys: &[&str]) -> Result<()>;

    /// Puts it on the pane's border, if that is mu's to draw. It does not wait to hear whether that worked.
    fn show_state(&self, _: AgentState) {}

    /// A pane that has gone is no error.
    fn kill(&self) -> Result<()>;
}

pub enum Place<'a> {
    /// A new session, whose shells get `variables`.
    Session { name: &'a str, marks: Marks, variables: &'a [(&'a str, &'a OsStr)] },
    /// A new window of the session with this id.
    Window { session: &'a str },
    /// A split of the window with this id, in that session.
    Split { session: &'a str, window: &'a str },
}

pub struct Launch<'a> {
    pub place: Place<'a>,
    pub window_name: &'a str,
    /// The agent's name, for the pane's border.
    pub label: &'a str,
    /// Two or more words, so that tmux starts no shell; or in a new session none, for the user's shell.
    pub command: &'a [&'a OsStr],
    pub database: Uid,
    pub token: Uid,
}

pub(super) const NO_TMUX: &str = "NoTmuxServerError";
pub(super) const NO_HERDR: &str = "NoHerdrServerError";
pub(super) const PANE_GONE: &str = "PaneGoneError";

/// Whether the error says that nothing listens on the socket. That alone does not show that a
/// server has ended: its socket may have been moved.
pub fn found_no_server(error: &Error) -> bool {
    [NO_TMUX, NO_HERDR].contains(&error.class)
}

/// Whether the error says that the server lacks what was named, or has no sessions at all.
pub fn found_no_target(error: &Error) -> bool {
    ["can't find", "no current target", "not_found)"].iter().any(|sign| error.message.contains(sign))
}

pub(super) fn gone(pane: &str) -> Error {
    Error::not_found(PANE_GONE, format!("pane {pane} has ended"))
}
