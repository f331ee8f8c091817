//! Calls one tmux server.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use subprocess::Exec;

use crate::model::{Error, Result};
use crate::mux::interface::NO_TMUX;
use crate::sys::{self, command};

const DEADLINE: Duration = Duration::from_secs(5);
const GREETING_MS: &str = "3000";
/// What a server, and a shell in it, needs of the environment. A final `*` stands for any ending.
const OF_A_SERVER: &str = "PATH HOME USER LOGNAME SHELL TERM COLORTERM TERMINFO* LANG LANGUAGE LC_* LOCALE_ARCHIVE \
    LOCPATH TZ TZDIR TMPDIR TMUX* XDG_* ZDOTDIR EDITOR VISUAL DISPLAY WAYLAND_DISPLAY XAUTHORITY WINDOWID \
    SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS SSH_CONNECTION KRB5CCNAME DBUS_SESSION_BUS_ADDRESS LD_LIBRARY_PATH \
    DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH __CF_USER_TEXT_ENCODING WSL_DISTRO_NAME WSL_INTEROP";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Tmux {
    /// The caller's own server, or else the user's default one.
    #[default]
    Ambient,
    Named(String),
    At(PathBuf),
}

impl Tmux {
    /// Where new sessions go: `MU_TMUX_SOCKET` is a socket's name, or its path if it has a slash.
    pub fn configured() -> Self {
        match sys::variable("MU_TMUX_SOCKET") {
            Some(path) if path.contains('/') => Self::At(std::path::absolute(&path).unwrap_or(path.into())),
            Some(name) => Self::Named(name),
            None => Self::Ambient,
        }
    }

    /// The server and pane that this process runs in.
    pub fn surrounding() -> Option<(Self, String)> {
        Some((Self::ambient_server().unwrap_or_else(Self::configured), sys::variable("TMUX_PANE")?))
    }

    /// The server that `$TMUX` names.
    pub fn ambient_server() -> Option<Self> {
        Some(Self::At(sys::variable("TMUX")?.rsplitn(3, ',').last()?.into()))
    }

    /// Shows a pane in the client that the user is at, with a few words on its status line.
    pub fn switch_to(&self, pane: &str, greeting: &str) -> Result<()> {
        self.call([
            "switch-client",
            "-t",
            pane,
            ";",
            "display",
            "-d",
            GREETING_MS,
            &greeting.replace('#', "##"),
        ])
        .map(drop)
    }

    /// The same in a new client, which may be nested in another tmux.
    pub fn attach_command(socket: &Path, pane: &str, greeting: &str) -> std::process::Command {
        let mut command = std::process::Command::new("tmux");
        command.env_remove("TMUX").arg("-S").arg(socket);
        command.args(["attach", "-t", pane, ";", "display", "-d", GREETING_MS, &greeting.replace('#', "##")]);
        command
    }

    /// The user's prefix key, as in "C-b".
    pub fn prefix(&self) -> Result<String> {
        Ok(self.call(["show", "-gv", "prefix"])?.trim().to_owned())
    }

    pub fn is_installed() -> bool {
        command::is_installed("tmux")
    }

    /// Puts `text` in the paste buffer, and offers it to the clipboard of the attached terminal.
    pub fn copy(&self, text: &str) -> Result<()> {
        self.call_with(["load-buffer", "-w", "-"], text.as_bytes()).map(drop)
    }

    pub fn kill_server(&self) -> Result<()> {
        self.call(["kill-server"]).map(drop)
    }

    pub(super) fn call_and_forget(&self, args: &[&str]) {
        let Self::At(socket) = self else { return };
        let mut tmux = std::process::Command::new("tmux");
        tmux.arg("-S")
            .arg(socket)
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if let Ok(mut child) = tmux.spawn() {
            std::thread::spawn(move || child.wait());
        }
    }

    pub(super) fn call(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        self.call_with(args, b"")
    }

    pub(super) fn call_with(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: &[u8],
    ) -> Result<String> {
        // Without -u, a client in the C locale turns tabs and non-ASCII text into underscores.
        let exec = Exec::cmd("tmux").arg("-u");
        let exec = match self {
            Self::Ambient => exec,
            Self::Named(name) => exec.arg("-L").arg(name),
            Self::At(socket) => exec.arg("-S").arg(socket),
        };
        let args: Vec<_> = args.into_iter().map(|arg| OsString::from(&arg)).collect();
        // A server that this call starts keeps our environment for every later session of the user's.
        let may_start = args.iter().any(|arg| arg == "new-session" || arg == "start-server");
        let withheld = std::env::vars_os().map(|(name, _)| name).filter(|name| {
            let name = name.to_string_lossy();
            if may_start { !server_needs(&name) } else { name.starts_with("MU_") }
        });
        let exec = withheld.fold(exec, Exec::env_remove).args(args);
        let done = command::run(exec, input, DEADLINE)
            .map_err(|failure| Error::substrate("TmuxError", failure.describe("tmux")))?;
        if done.success() {
            return Ok(done.stdout_str());
        }
        let said = done.stderr_str();
        let absent = ["no server running", "(No such file or directory)", "server exited unexpectedly"];
        let class = if absent.iter().any(|sign| said.contains(sign)) { NO_TMUX } else { "TmuxError" };
        let said = if said.trim().is_empty() { done.exit_status.to_string() } else { said.trim().to_owned() };
        Err(Error::substrate(class, format!("tmux: {said}")))
    }
}

fn server_needs(variable: &str) -> bool {
    let fits =
        |name: &str| name.strip_suffix('*').map_or(variable == name, |start| variable.starts_with(start));
    OF_A_SERVER.split_whitespace().any(fits)
}
