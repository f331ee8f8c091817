//! Getting a command to the user's clipboard, by whichever routes there are.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;

use crate::model::{Error, Result};
use crate::mux::Tmux;
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Clipboard,
    Tmux,
    /// Nothing has it yet: it is for `offer_to_terminal`.
    Terminal,
}

/// A display that has not answered by now is taken to be absent.
const PATIENCE: Duration = Duration::from_secs(2);

/// This can take a while. `program` is mu itself.
pub fn copy(text: &str, program: &Path) -> Route {
    let in_tmux = Tmux::ambient_server().is_some_and(|tmux| tmux.copy(text).is_ok());
    let has_display = if cfg!(target_os = "macos") {
        sys::variable("SSH_CONNECTION").is_none()
    } else {
        sys::variable("DISPLAY").or_else(|| sys::variable("WAYLAND_DISPLAY")).is_some()
    };
    match has_display && hand_to_holder(text, program).unwrap_or(false) {
        true => Route::Clipboard,
        false if in_tmux => Route::Tmux,
        false => Route::Terminal,
    }
}

/// OSC 52, which a terminal may ignore without a word.
pub fn offer_to_terminal(text: &str) -> std::io::Result<()> {
    crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(text))
}

/// The hidden verb that holds the text. On X11 and Wayland a clipboard lasts only as long as the
/// process that serves it, so this one stays until something else is copied.
pub fn hold() -> Result<()> {
    let failed = |cause: arboard::Error| Error::substrate("ClipboardError", cause.to_string());
    let text = std::io::read_to_string(std::io::stdin())?;
    let mut clipboard = arboard::Clipboard::new().map_err(failed)?;
    clipboard.set_text(&text).map_err(failed)?;
    super::terminal::write(b"\n")?;
    #[cfg(target_os = "linux")]
    {
        use std::sync::mpsc;

        // arboard goes on waiting when the display has gone, so that is looked for here.
        let ((done, replaced), mut watcher) = (mpsc::channel(), arboard::Clipboard::new().map_err(failed)?);
        std::thread::spawn(move || done.send(arboard::SetExtLinux::wait(clipboard.set()).text(&text)));
        while matches!(replaced.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Timeout))
            && watcher.get_text().is_ok()
        {}
    }
    Ok(())
}

fn hand_to_holder(text: &str, program: &Path) -> std::io::Result<bool> {
    let mut holder = Command::new(program);
    // In a group of its own, it outlives the terminal too.
    holder.arg("hold-clipboard").current_dir("/").process_group(0);
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    holder.stdin.take().map(|mut input| input.write_all(text.as_bytes())).transpose()?;
    let output = holder.stdout.take();
    let answers = move || output.is_some_and(|mut output| output.read_exact(&mut [0]).is_ok());
    let is_held = sys::within(PATIENCE, answers).unwrap_or(false);
    if !is_held {
        let _ = holder.kill();
    }
    std::thread::spawn(move || holder.wait());
    Ok(is_held)
}

impl Route {
    /// Only what is known to be true.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Clipboard => "copied:",
            Self::Tmux => "copied to tmux's buffer:",
            Self::Terminal => "sent to the terminal:",
        }
    }
}
