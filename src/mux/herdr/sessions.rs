//! Opening panes, and marking them and their workspaces. Nothing here moves the user's focus.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, json};

use super::Herdr;
use super::client::failure;
use super::listing::{MARKS, OWNER, PaneInfo};
use crate::model::{Error, Pane, Result, Server, Socket, Suggestion, Uid, suggest};
use crate::mux::listing::pair;
use crate::mux::{Launch, Listed, Listing, Marks, Mux, Place};
use crate::sys::{paths, process};

/// How long a keeper may take to say that it has started its program.
const KEEPER: Duration = Duration::from_secs(15);

impl Mux for Herdr {
    fn is_named(&self) -> bool {
        self.is_named
    }

    fn version(&self) -> Result<String> {
        Ok(format!("herdr {}", self.ask::<String>("ping", json!({}), "/version")?))
    }

    fn list(&self) -> Result<Listing> {
        self.list_panes()
    }

    fn open(&self, launch: &Launch) -> Result<(Pane, String)> {
        let owner = pair(launch.database, launch.token);
        let mut place = match launch.place {
            Place::Session { name, marks, variables } => {
                let shell = self.create_workspace(name, variables)?;
                self.or_close(&shell.pane_id, self.mark_session(&shell.workspace_id, marks))?;
                if launch.command.is_empty() {
                    self.mark_pane(&shell.pane_id, OWNER, &owner)?;
                    self.tell("tab.rename", json!({ "tab_id": shell.tab_id, "label": launch.window_name }))?;
                    return Ok((self.describe(&shell)?, shell.workspace_id));
                }
                // The new tab takes the place of the shell's.
                json!({ "tab_id": shell.tab_id })
            }
            Place::Window { session } | Place::Split { session, .. } => json!({ "workspace_id": session }),
        };
        let mu = paths::this_program()?;
        let keeper = [mu.as_os_str(), "keep".as_ref(), "--".as_ref()];
        let command =
            keeper.iter().chain(launch.command).map(|word| text(word)).collect::<Result<Vec<_>>>()?;
        place["root"] = json!({ "type": "pane", "label": launch.label, "command": command });
        (place["tab_label"], place["focus"]) = (launch.window_name.into(), false.into());
        let id: String = self.ask("layout.apply", place, "/layout/root/pane_id")?;
        self.or_close(&id, self.mark_pane(&id, OWNER, &owner).and_then(|()| self.settle(&id, &launch.place)))
    }

    fn take_over(&self, pane: &Listed, database: Uid, token: Uid) -> Result<(Pane, PathBuf)> {
        let info = self.pane(&pane.id)?;
        let (pane, folder) = (self.describe(&info)?, info.foreground_cwd.or(info.cwd).unwrap_or_default());
        self.mark_pane(&pane.id, OWNER, &pair(database, token)).map(|()| (pane, folder))
    }

    fn mark_session(&self, session_id: &str, marks: Marks) -> Result<()> {
        let params = json!({ "workspace_id": session_id, "source": "mu", "tokens": { MARKS: marks.text() } });
        self.tell("workspace.report_metadata", params)
    }

    fn rename_session(&self, session_id: &str, name: &str) -> Result<()> {
        self.tell("workspace.rename", json!({ "workspace_id": session_id, "label": name }))
    }

    fn attach_hint(&self, socket: &Socket, session_id: &str, _: &str) -> Suggestion {
        suggest::focus_herdr(&socket.path.to_string_lossy(), session_id)
    }
}

impl Herdr {
    /// Returns its first pane, which is a shell.
    fn create_workspace(&self, label: &str, variables: &[(&str, &OsStr)]) -> Result<PaneInfo> {
        let variable = |&(name, value): &(&str, &OsStr)| Ok((name.into(), text(value)?.into()));
        let env = variables.iter().map(variable).collect::<Result<Map<_, _>>>()?;
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let params = json!({ "label": label, "cwd": here.to_str(), "env": env, "focus": false });
        self.ask("workspace.create", params, "/root_pane")
    }

    /// Waits for a new pane's keeper, and puts the pane in its place.
    fn settle(&self, id: &str, place: &Place) -> Result<(Pane, String)> {
        process::wait_while(KEEPER, || self.pane(id).is_ok_and(|pane| pane.pid().is_none()));
        let mut pane = self.pane(id)?;
        if pane.pid().is_none() {
            return Err(failure(format!("mu has not started in pane {id}")));
        }
        // A split can only start a shell, which is why the pane began in a tab of its own.
        if let Place::Split { window, .. } = place {
            let destination = json!({ "type": "tab", "tab_id": window, "split": "down" });
            let params = json!({ "pane_id": id, "destination": destination, "focus": false });
            pane = self.ask("pane.move", params, "/move_result/pane")?;
        }
        Ok((self.describe(&pane)?, pane.workspace_id))
    }

    /// Closes a pane that this call has made if its set-up fails, since nothing would have it on record.
    fn or_close<T>(&self, id: &str, set_up: Result<T>) -> Result<T> {
        set_up.inspect_err(|_| drop(self.tell("pane.close", json!({ "pane_id": id }))))
    }

    fn describe(&self, pane: &PaneInfo) -> Result<Pane> {
        let id = pane.pane_id.clone();
        let first =
            self.processes(&id)?.shell_pid.ok_or_else(|| failure(format!("pane {id} has no process")))?;
        let server = Server { socket: self.socket(), pid: first, birthmark: process::birthmark(first) };
        // A terminal that does not exist would be taken for a sign of death.
        let tty = process::terminal_of(first).unwrap_or_else(|| "/dev/null".into());
        Ok(Pane { server, id, pid: pane.pid().unwrap_or(first), tty })
    }
}

fn text(word: &OsStr) -> Result<&str> {
    word.to_str()
        .ok_or_else(|| Error::usage(format!("herdr takes only UTF-8, which {} is not", word.display())))
}
