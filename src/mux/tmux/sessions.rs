//! Opening panes, and marking them and their sessions.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use super::Tmux;
use super::listing::{PANE_OPTION, SESSION_OPTION, STATUS_UNKNOWN};
use crate::model::{Backend, Error, Pane, Result, Server, Socket, Suggestion, Uid, suggest};
use crate::mux::listing::pair;
use crate::mux::{Launch, Listed, Listing, Marks, Mux, Place};
use crate::sys::process;

/// tmux sizes a detached session at 80x24, which is too small for an agent's screen.
const DETACHED_SIZE: [&str; 4] = ["-x", "200", "-y", "50"];
const FACTS: &str = "#{pid}\t#{pane_id}\t#{pane_pid}\t#{pane_tty}\t#{session_id}\t#{socket_path}";
const BORDER: &str = "#{?@mu_name, #{@mu_name}#{?@mu_state,: #{@mu_state},} ,}";

impl Mux for Tmux {
    fn is_named(&self) -> bool {
        *self != Self::Ambient
    }

    fn version(&self) -> Result<String> {
        Ok(self.call(["-V"])?.trim().to_owned())
    }

    fn list(&self) -> Result<Listing> {
        self.list_panes()
    }

    /// tmux sometimes leaves an exit status uncollected until it next runs a job.
    fn list_with_exits(&self) -> Result<Listing> {
        let listing = self.list()?;
        let pending = |pane: &Listed| pane.owner.is_some() && pane.ended.as_deref() == Some(STATUS_UNKNOWN);
        if listing.panes.iter().any(pending) && self.call(["run-shell", "true"]).is_ok() {
            return self.list();
        }
        Ok(listing)
    }

    fn open(&self, launch: &Launch) -> Result<(Pane, String)> {
        let mut args: Vec<OsString> = Vec::new();
        let mut push = |words: &[&str]| args.extend(words.iter().map(|word| literal(word.as_ref())));
        // Names are expanded as formats, in which #(...) runs a command.
        let window = launch.window_name.replace('#', "##");
        match launch.place {
            Place::Session { name, .. } => {
                push(&[&["new-session", "-s", name, "-n", &window], &DETACHED_SIZE[..]].concat())
            }
            Place::Window { session } => push(&["new-window", "-t", &format!("{session}:"), "-n", &window]),
            Place::Split { window, .. } => push(&["split-window", "-t", window]),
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
            Place::Session { marks: given, .. } => {
                marks = given.text();
                set_up.extend([";", "set", "-t", &session, SESSION_OPTION, &marks]);
            }
            Place::Split { window, .. } => set_up.extend([";", "select-layout", "-t", window, "tiled"]),
            Place::Window { .. } => {}
        }
        self.call(set_up)?;
        Ok((pane, session))
    }

    fn take_over(&self, pane: &Listed, database: Uid, token: Uid) -> Result<(Pane, PathBuf)> {
        let id = pane.id.as_str();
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

    fn mark_session(&self, session_id: &str, marks: Marks) -> Result<()> {
        self.call(["set", "-t", session_id, SESSION_OPTION, &marks.text()]).map(drop)
    }

    fn rename_session(&self, session_id: &str, name: &str) -> Result<()> {
        self.call(["rename-session", "-t", session_id, name]).map(drop)
    }

    fn attach_hint(&self, socket: &Socket, _: &str, name: &str) -> Suggestion {
        if self.is_named() {
            suggest::attach_at(&socket.path.to_string_lossy(), name)
        } else {
            suggest::attach(name)
        }
    }
}

impl Tmux {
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
        let server = Server {
            socket: Backend::Tmux.at(socket),
            pid: server_pid,
            birthmark: process::birthmark(server_pid),
        };
        return Ok((Pane { server, id: id.into(), pid, tty: tty.into() }, session.into()));
    }
    Err(Error::substrate("TmuxError", format!("tmux did not say which pane it made: {output:?}")))
}
