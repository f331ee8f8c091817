//! Opening, reading, typing into and killing panes. Whatever is done to an existing pane is guarded
//! by its token within the same tmux call, so a reused pane id is never touched.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::listing::{PANE_OPTION, SESSION_OPTION, pair};
use super::screen::HEADER;
use super::{Marks, Screen, Tmux};
use crate::model::{Error, Pane, Result, Run, Server, Uid, text};
use crate::sys::{self, process};

pub enum Place<'a> {
    /// A new session, whose windows all get `variables`.
    Session { name: &'a str, marks: Marks, variables: &'a [(&'a str, &'a OsStr)] },
    /// A new window of the session with this id.
    Window { session: &'a str },
    /// A split of the window with this id.
    Split { window: &'a str },
}

pub struct Launch<'a> {
    pub place: Place<'a>,
    pub window_name: &'a str,
    /// The agent's name, for the pane's border.
    pub label: &'a str,
    /// Two or more words, so that tmux starts no shell; or none, for the user's shell.
    pub command: &'a [&'a OsStr],
    pub database: Uid,
    pub token: Uid,
}

/// A pane that this database opened.
#[derive(Clone, Debug)]
pub struct Opened {
    tmux: Tmux,
    id: String,
    owner: String,
}

/// tmux sizes a detached session at 80x24, which is too small for an agent's screen.
const DETACHED_SIZE: [&str; 4] = ["-x", "200", "-y", "50"];
const ALIVE: &str = "#{==:#{pane_dead},0}";
const FACTS: &str = "#{pid}\t#{pane_id}\t#{pane_pid}\t#{pane_tty}\t#{session_id}\t#{socket_path}";
const BORDER: &str = "#{?@mu_name, #{@mu_name}#{?@mu_state,: #{@mu_state},} ,}";
const DONE: &str = "mu-done";

impl Tmux {
    /// A pane with a command stays when that ends.
    pub fn open(&self, launch: &Launch) -> Result<Pane> {
        let mut args: Vec<OsString> = Vec::new();
        let mut push = |words: &[&str]| args.extend(words.iter().map(|word| literal(word.as_ref())));
        // Names are expanded as formats, in which #(...) runs a command.
        let window = launch.window_name.replace('#', "##");
        match launch.place {
            Place::Session { name, .. } => {
                push(&[&["new-session", "-s", name, "-n", &window], &DETACHED_SIZE[..]].concat())
            }
            Place::Window { session } => push(&["new-window", "-t", &format!("{session}:"), "-n", &window]),
            Place::Split { window } => push(&["split-window", "-t", window]),
        }
        push(&["-d", "-P", "-F", FACTS]);
        if let Place::Session { variables, .. } = launch.place {
            for (name, value) in variables {
                args.extend(["-e".into(), literal(&[name.as_ref(), *value].join("=".as_ref()))]);
            }
        }
        args.extend(launch.command.iter().map(|word| literal(word)));
        let (pane, session) = created(&self.call_starting(&args)?)?;

        let (id, owner) = (pane.id.as_str(), pair(launch.database, launch.token));
        let mut set_up = vec!["set", "-p", "-t", id, PANE_OPTION, &owner];
        if !launch.command.is_empty() {
            set_up.extend([";", "set", "-p", "-t", id, "remain-on-exit", "on"]);
            set_up.extend([";", "set", "-w", "-t", id, "synchronize-panes", "off"]);
            set_up.extend([";", "set", "-p", "-t", id, "@mu_name", launch.label]);
            set_up.extend([";", "set", "-w", "-t", id, "pane-border-status", "top"]);
            set_up.extend([";", "set", "-w", "-t", id, "pane-border-format", BORDER]);
        }
        let marks;
        match launch.place {
            Place::Session { marks: Marks { database, workstream }, .. } => {
                marks = pair(database, workstream);
                set_up.extend([";", "set", "-t", &session, SESSION_OPTION, &marks]);
            }
            Place::Split { window } => set_up.extend([";", "select-layout", "-t", window, "tiled"]),
            Place::Window { .. } => {}
        }
        self.call(set_up)?;
        Ok(pane)
    }

    /// Marks a pane that someone else opened as a run's. Also returns the folder that it is in.
    pub fn take_over(&self, id: &str, database: Uid, token: Uid) -> Result<(Pane, PathBuf)> {
        let folder =
            self.call(["display", "-p", "-t", id, "#{pane_current_path}"])?.trim_end_matches('\n').into();
        let said = self.call([
            "set",
            "-p",
            "-t",
            id,
            PANE_OPTION,
            &pair(database, token),
            ";",
            "display",
            "-p",
            "-t",
            id,
            FACTS,
        ])?;
        created(&said).map(|(pane, _)| (pane, folder))
    }

    /// Gives a session that this database made to a later workstream of the same name.
    pub fn mark_session(&self, session_id: &str, marks: Marks) -> Result<()> {
        self.call(["set", "-t", session_id, SESSION_OPTION, &pair(marks.database, marks.workstream)])
            .map(drop)
    }

    pub fn rename_session(&self, session_id: &str, name: &str) -> Result<()> {
        self.call(["rename-session", "-t", session_id, name]).map(drop)
    }

    /// A server that is just shutting down accepts the call and then drops it.
    fn call_starting(&self, args: &[OsString]) -> Result<String> {
        for _ in 0..20 {
            match self.call(args) {
                Err(error) if error.message.contains("server exited") => {
                    std::thread::sleep(Duration::from_millis(25))
                }
                outcome => return outcome,
            }
        }
        self.call(args)
    }
}

impl Opened {
    pub fn new(socket: &Path, id: &str, database: Uid, token: Uid) -> Self {
        Self { tmux: Tmux::At(socket.into()), id: id.into(), owner: pair(database, token) }
    }

    pub fn of(run: &Run, database: Uid) -> Self {
        Self::new(&run.pane.server.socket, &run.pane.id, database, run.token)
    }

    /// Whether this process runs in the pane.
    pub fn surrounds_us(&self) -> bool {
        Tmux::surrounding().is_some_and(|(tmux, id)| tmux == self.tmux && id == self.id)
    }

    pub fn session_id(&self) -> Result<String> {
        Ok(self.guarded("1", &format!("display -p -t '{}' '#{{session_id}}'", self.id))?.trim().into())
    }

    /// The scrollback and the screen, or only their last `lines`. `styled` keeps the colours, as escapes.
    pub fn read(&self, lines: Option<usize>, styled: bool) -> Result<String> {
        // The screen's blank rows come off below, so as many lines of scrollback again may be needed.
        let start = lines.map_or("-".into(), |lines| format!("-{}", lines.min(1 << 30)));
        let colour = if styled { "-e" } else { "" };
        let text = self.guarded("1", &format!("capture-pane -p -J {colour} -S {start} -t '{}'", self.id))?;
        Ok(text::last_lines(&text, lines))
    }

    /// What a dead pane's program last showed, without the notice that tmux adds far below it.
    pub fn last_words(&self, lines: usize) -> Result<String> {
        let text = self.read(Some(lines), false)?;
        let (above, last) = text.rsplit_once('\n').unwrap_or(("", &text));
        Ok(if last.starts_with("Pane is dead") { above.trim_end().into() } else { text })
    }

    pub fn screen(&self) -> Result<Screen> {
        let id = &self.id;
        self.guarded(ALIVE, &format!("display -p -t '{id}' '{HEADER}' ; capture-pane -p -e -t '{id}'"))
            .map(|capture| Screen::parse(&capture))
    }

    /// Puts text in a buffer of its own, and returns the buffer's name.
    pub fn load(&self, text: &str) -> Result<String> {
        let buffer = format!("mu-{}", sys::random_uid());
        self.tmux.call_with(["load-buffer", "-b", &buffer, "-"], text.as_bytes()).map(|_| buffer)
    }

    /// Pastes without submitting. A paste into a dead pane would bring the whole server down, and
    /// one into copy mode would lose its brackets.
    pub fn paste(&self, buffer: &str) -> Result<()> {
        let pasted = self.while_alive(&format!("paste-buffer -d -p -r -b {buffer} -t '{}'", self.id));
        pasted.inspect_err(|_| drop(self.tmux.call(["delete-buffer", "-b", buffer])))
    }

    /// By tmux's names for them.
    pub fn press(&self, keys: &[&str]) -> Result<()> {
        keys.iter().try_for_each(|key| self.while_alive(&format!("send-keys -t '{}' {key}", self.id)))
    }

    /// Puts a word or two on the pane's border. It does not wait to hear whether that worked.
    pub fn show_state(&self, words: &str) {
        self.tmux.call_and_forget(&[
            "if",
            "-F",
            "-t",
            &self.id,
            &self.is_ours(),
            &format!("set -p -t '{}' @mu_state '{words}'", self.id),
        ]);
    }

    pub fn kill(&self) -> Result<()> {
        match self.guarded("1", &format!("kill-pane -t '{}'", self.id)) {
            // With its last pane the server ends, sometimes before it has answered.
            Err(error) if error.class != "PaneGoneError" && !Tmux::found_no_server(&error) => Err(error),
            _ => Ok(()),
        }
    }

    fn while_alive(&self, command: &str) -> Result<()> {
        self.guarded(ALIVE, &format!("copy-mode -q -t '{}' ; {command}", self.id)).map(drop)
    }

    pub(super) fn is_ours(&self) -> String {
        format!("#{{&&:#{{==:#{{pane_id}},{}}},#{{==:#{{{PANE_OPTION}}},{}}}}}", self.id, self.owner)
    }

    fn guarded(&self, condition: &str, command: &str) -> Result<String> {
        let ours = self.is_ours();
        let (condition, command) =
            (format!("#{{&&:{ours},{condition}}}"), format!("display -p {DONE} ; {command}"));
        let gone = || Error::not_found("PaneGoneError", format!("pane {} has ended", self.id));
        match self.tmux.call(["if", "-F", "-t", &self.id, &condition, &command]) {
            Ok(output) => output
                .strip_prefix(DONE)
                .map(|rest| rest.strip_prefix('\n').unwrap_or(rest).into())
                .ok_or_else(gone),
            Err(error) if Tmux::found_no_target(&error) => Err(gone()),
            Err(error) => Err(error),
        }
    }
}

/// tmux takes a final `;` of any argument as the end of the command.
fn literal(word: &OsStr) -> OsString {
    match word.as_encoded_bytes().strip_suffix(b";") {
        Some(start) => OsString::from_vec([start, b"\\;"].concat()),
        None => word.into(),
    }
}

fn created(output: &str) -> Result<(Pane, String)> {
    let fields: Vec<_> = output.trim_end_matches('\n').splitn(6, '\t').collect();
    if let [server_pid, id, pid, tty, session, socket] = fields[..]
        && let (Ok(server_pid), Ok(pid)) = (server_pid.parse(), pid.parse())
    {
        let server =
            Server { socket: socket.into(), pid: server_pid, birthmark: process::birthmark(server_pid) };
        return Ok((Pane { server, id: id.into(), pid, tty: tty.into() }, session.into()));
    }
    Err(Error::substrate("TmuxError", format!("tmux did not say which pane it made: {output:?}")))
}
