//! Reading, typing into and killing a pane. It is found by its token just before each act, and herdr
//! never gives a closed pane's id to another.

use std::path::Path;

use serde_json::{Value, json};

use super::Herdr;
use super::client::REQUEST_BYTES;
use super::listing::{ENDED, OWNER, PaneInfo};
use crate::model::{AgentState, Error, Result, Run, Uid, text};
use crate::mux::interface::{PANE_GONE, gone};
use crate::mux::listing::pair;
use crate::mux::{Mux, Screen, Terminal, found_no_target};

pub struct Owned {
    pub herdr: Herdr,
    /// What it was when the pane was opened. A move to another workspace changes it.
    pub id: String,
    pub owner: String,
}

/// The most that herdr gives of a pane.
const MOST_LINES: usize = 1000;
/// Room for the rest of a request that carries a paste.
const ENVELOPE_BYTES: usize = 256;

impl Terminal for Owned {
    fn surrounds_us(&self) -> bool {
        let is_this = |(herdr, id): (Herdr, String)| herdr.pane(&id).is_ok_and(|pane| self.owns(&pane));
        self.herdr.hosts_us() && Herdr::surrounding().is_some_and(is_this)
    }

    fn session_id(&self) -> Result<String> {
        Ok(self.find()?.workspace_id)
    }

    fn read(&self, lines: Option<usize>, styled: bool) -> Result<String> {
        // herdr counts rows before it joins those that wrapped, so only its whole answer has enough.
        let mut capture = self.capture(&self.find()?, "recent_unwrapped", Some(MOST_LINES))?;
        if !styled {
            capture = Screen::new("", &capture).rows.into_iter().map(|row| row.text + "\n").collect();
        }
        Ok(text::last_lines(&capture, lines))
    }

    fn screen(&self) -> Result<Screen> {
        let pane = self.alive()?;
        Ok(Screen::new(pane.terminal_title.as_deref().unwrap_or_default(), &self.foot(&pane)?))
    }

    fn detected_state(&self) -> Option<AgentState> {
        Some(match &*self.alive().ok()?.agent_status {
            "working" => AgentState::Busy,
            "blocked" => AgentState::NeedsPermission,
            "idle" | "done" => AgentState::NeedsInput,
            _ => AgentState::Unknown,
        })
    }

    fn load(&self, text: &str) -> Result<String> {
        if Value::from(text).to_string().len() + ENVELOPE_BYTES > REQUEST_BYTES {
            return Err(Error::usage("as JSON, it is over the 1 MiB that herdr takes in one request"));
        }
        // A server that is out of reach now holds the text back, and does not leave it in doubt.
        self.herdr.version().map(|_| text.into())
    }

    fn paste(&self, text: &str) -> Result<()> {
        self.act("pane.send_input", json!({ "pane_id": self.alive()?.pane_id, "text": text }))
    }

    fn press(&self, keys: &[&str]) -> Result<()> {
        let spell = |key: &&str| match *key {
            "Enter" => "enter".into(),
            "Escape" => "esc".into(),
            key => key.replace("C-", "ctrl+"),
        };
        let keys: Vec<String> = keys.iter().map(spell).collect();
        self.act("pane.send_keys", json!({ "pane_id": self.alive()?.pane_id, "keys": keys }))
    }

    fn kill(&self) -> Result<()> {
        let closed = self.find().and_then(|pane| self.act("pane.close", json!({ "pane_id": pane.pane_id })));
        closed.or_else(|error| if error.class == PANE_GONE { Ok(()) } else { Err(error) })
    }
}

impl Herdr {
    /// Shows a run's pane in the server's clients.
    pub fn focus(&self, run: &Run, database: Uid) -> Result<()> {
        let pane = Owned::of(self.clone(), run, database);
        pane.act("pane.focus", json!({ "pane_id": pane.find()?.pane_id }))
    }
}

impl Owned {
    fn of(herdr: Herdr, run: &Run, database: Uid) -> Self {
        Self { herdr, id: run.pane.id.clone(), owner: pair(database, run.token) }
    }

    fn owns(&self, pane: &PaneInfo) -> bool {
        pane.tokens.get(OWNER) == Some(&self.owner)
    }

    fn find(&self) -> Result<PaneInfo> {
        match self.herdr.pane(&self.id) {
            Ok(pane) if self.owns(&pane) => Ok(pane),
            Err(error) if !found_no_target(&error) => Err(error),
            _ => {
                let all: Vec<PaneInfo> = self.herdr.ask("pane.list", json!({}), "/panes")?;
                all.into_iter().find(|pane| self.owns(pane)).ok_or_else(|| gone(&self.id))
            }
        }
    }

    fn alive(&self) -> Result<PaneInfo> {
        Some(self.find()?).filter(|pane| !pane.tokens.contains_key(ENDED)).ok_or_else(|| gone(&self.id))
    }

    fn act(&self, method: &str, params: Value) -> Result<()> {
        self.herdr.tell(method, params).map_err(|error| self.or_gone(error))
    }

    /// What the program shows now, even if the user has scrolled back from it.
    fn foot(&self, pane: &PaneInfo) -> Result<String> {
        match pane.scroll.as_ref().filter(|scroll| scroll.offset_from_bottom > 0) {
            Some(scroll) => self.capture(pane, "recent", Some(scroll.viewport_rows)),
            None => self.capture(pane, "visible", None),
        }
    }

    /// Always with its colours: to give plain text, herdr may scroll a full-screen program.
    fn capture(&self, pane: &PaneInfo, source: &str, lines: Option<usize>) -> Result<String> {
        let params = json!({ "pane_id": pane.pane_id, "source": source, "lines": lines, "format": "ansi", "strip_ansi": false });
        let text = self.herdr.ask::<String>("pane.read", params, "/read/text");
        text.map(|text| text.replace("\r\n", "\n")).map_err(|error| self.or_gone(error))
    }

    fn or_gone(&self, error: Error) -> Error {
        if found_no_target(&error) { gone(&self.id) } else { error }
    }
}

/// One screen for each run, with its colours.
pub fn capture_all(socket: &Path, runs: &[&Run], database: Uid) -> Vec<Result<String>> {
    // A server that does not answer is waited for once, and not for each pane.
    let mut failure = None::<Error>;
    let screen = |run: &&Run| {
        failure.clone().map_or(Ok(()), Err)?;
        let pane = Owned::of(Herdr::at(socket.into()), run, database);
        let screen = pane.find().and_then(|found| pane.foot(&found));
        screen.inspect_err(|error| failure = (error.class != PANE_GONE).then(|| error.clone()))
    };
    runs.iter().map(screen).collect()
}
