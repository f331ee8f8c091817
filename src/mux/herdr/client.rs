//! Calls one herdr server: a line of JSON each way, on a connection of its own.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::model::{Backend, Error, Kind, Result, Socket};
use crate::mux::interface::NO_HERDR;
use crate::sys;

const DEADLINE: Duration = Duration::from_secs(5);
/// herdr hangs up on a longer request.
pub(super) const REQUEST_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Herdr {
    path: PathBuf,
    pub(super) is_named: bool,
}

impl Herdr {
    pub fn at(path: PathBuf) -> Self {
        Self { path, is_named: true }
    }

    /// The session that `MU_HERDR_SESSION` names, or else the one that `herdr` itself would call.
    pub fn configured() -> Result<Self> {
        let named = sys::variable("MU_HERDR_SESSION");
        let socket = match sys::variable("HERDR_SOCKET_PATH").filter(|_| named.is_none()) {
            Some(path) => path.into(),
            None => socket_of(named.clone().or_else(|| sys::variable("HERDR_SESSION")))?,
        };
        Ok(Self { path: std::path::absolute(socket)?, is_named: named.is_some() })
    }

    pub fn socket(&self) -> Socket {
        Backend::Herdr.at(&self.path)
    }

    pub fn is_around_us() -> bool {
        sys::variable("HERDR_ENV").as_deref() == Some("1")
    }

    /// The server and pane that this process runs in.
    pub fn surrounding() -> Option<(Self, String)> {
        Some((Self::at(sys::variable("HERDR_SOCKET_PATH")?.into()), sys::variable("HERDR_PANE_ID")?))
    }

    /// Whether this process runs in one of this server's panes.
    pub fn hosts_us(&self) -> bool {
        Self::surrounding().is_some_and(|(herdr, _)| herdr.path == self.path)
    }

    /// A new client, which may be nested in another herdr.
    pub fn attach_command(&self) -> Command {
        let mut command = Command::new("herdr");
        command.env_remove("HERDR_ENV").env("HERDR_SOCKET_PATH", &self.path);
        command
    }

    /// For a method whose answer says only that it was done.
    pub(super) fn tell(&self, method: &str, params: Value) -> Result<()> {
        self.ask::<Value>(method, params, "").map(drop)
    }

    /// Returns the part of the result that `pointer` names.
    pub(super) fn ask<T: DeserializeOwned>(&self, method: &str, params: Value, pointer: &str) -> Result<T> {
        let request = format!("{}\n", json!({ "id": "mu", "method": method, "params": params }));
        let line = self.exchange(&request).map_err(|cause| self.out_of_reach(&cause))?;
        let mut answer: Value = serde_json::from_str(&line).unwrap_or_default();
        if let Some(error) = answer.get("error") {
            let [code, said] = ["code", "message"].map(|field| error[field].as_str().unwrap_or_default());
            return Err(if code == "invalid_request" {
                // The server is well, and trying again will not help.
                let message =
                    format!("herdr does not understand mu's {method}, which is for herdr 0.8.2: {said}");
                Error::new(Kind::Failed, "HerdrSyntaxError", message)
            } else {
                failure(format!("{said} ({code})"))
            });
        }
        let part = answer.pointer_mut(&format!("/result{pointer}")).map(Value::take);
        part.and_then(|part| serde_json::from_value(part).ok()).ok_or_else(|| {
            failure(format!("its answer to {method} is missing, or in a form that mu cannot read"))
        })
    }

    fn exchange(&self, request: &str) -> io::Result<String> {
        let mut stream = UnixStream::connect(&self.path)?;
        stream.set_write_timeout(Some(DEADLINE))?;
        stream.set_read_timeout(Some(DEADLINE))?;
        stream.write_all(request.as_bytes())?;
        let mut line = String::new();
        BufReader::new(stream).read_line(&mut line).map(|_| line)
    }

    fn out_of_reach(&self, cause: &io::Error) -> Error {
        let socket = self.path.display();
        match cause.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => Error::substrate(
                NO_HERDR,
                format!("no herdr server is running at {socket}; start herdr, or set MU_MUX=tmux"),
            ),
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                failure(format!("no answer in {} s", DEADLINE.as_secs()))
            }
            _ => failure(format!("{socket}: {cause}")),
        }
    }
}

pub(super) fn failure(message: String) -> Error {
    Error::substrate("HerdrError", message).within("herdr")
}

/// herdr keeps to `~/.config` on macOS too.
fn socket_of(session: Option<String>) -> Result<PathBuf> {
    let config = sys::variable("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = config.or_else(|| Some(std::env::home_dir()?.join(".config")));
    let mut folder = config.ok_or_else(|| failure("there is no home folder to find its socket in".into()))?;
    folder.push("herdr");
    if let Some(name) = session.filter(|name| name != "default") {
        if name.contains('/') || name == ".." {
            return Err(Error::usage(format!("{name:?} is not the name of a herdr session")));
        }
        folder.extend(["sessions", &name]);
    }
    Ok(folder.join("herdr.sock"))
}
