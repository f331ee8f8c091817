//! Reading, typing into and killing a pane. Whatever is done to it is guarded by its token within the
//! same tmux call, so a reused pane id is never touched.

use super::Tmux;
use super::listing::PANE_OPTION;
use crate::model::{AgentState, Result, text};
use crate::mux::interface::{PANE_GONE, gone};
use crate::mux::{Screen, Terminal, found_no_server, found_no_target};
use crate::sys;

pub struct Owned {
    pub tmux: Tmux,
    pub id: String,
    pub owner: String,
}

const ALIVE: &str = "#{==:#{pane_dead},0}";
const DONE: &str = "mu-done";
/// The line that goes ahead of a screen's capture.
const HEADER: &str = "#{cursor_flag} #{cursor_x} #{cursor_y} #{?#{==:#{pane_title},#{host}},,#{pane_title}}";

impl Terminal for Owned {
    fn surrounds_us(&self) -> bool {
        Tmux::surrounding().is_some_and(|(tmux, id)| tmux == self.tmux && id == self.id)
    }

    fn session_id(&self) -> Result<String> {
        Ok(self.guarded("1", &format!("display -p -t '{}' '#{{session_id}}'", self.id))?.trim().into())
    }

    fn read(&self, lines: Option<usize>, styled: bool) -> Result<String> {
        // The screen's blank rows come off below, so as many lines of scrollback again may be needed.
        let start = lines.map_or("-".into(), |lines| format!("-{}", lines.min(1 << 30)));
        let colour = if styled { "-e" } else { "" };
        let text = self.guarded("1", &format!("capture-pane -p -J {colour} -S {start} -t '{}'", self.id))?;
        Ok(text::last_lines(&text, lines))
    }

    /// Without the notice that tmux adds far below it.
    fn last_words(&self, lines: usize) -> Result<String> {
        let text = self.read(Some(lines), false)?;
        let (above, last) = text.rsplit_once('\n').unwrap_or(("", &text));
        Ok(if last.starts_with("Pane is dead") { above.trim_end().into() } else { text })
    }

    fn screen(&self) -> Result<Screen> {
        let id = &self.id;
        self.guarded(ALIVE, &format!("display -p -t '{id}' '{HEADER}' ; capture-pane -p -e -t '{id}'"))
            .map(|capture| screen(&capture))
    }

    /// Puts text in a buffer of its own, and returns the buffer's name.
    fn load(&self, text: &str) -> Result<String> {
        let buffer = format!("mu-{}", sys::random_uid());
        self.tmux.call_with(["load-buffer", "-b", &buffer, "-"], text.as_bytes()).map(|_| buffer)
    }

    /// A paste into a dead pane would bring the whole server down, and
    /// one into copy mode would lose its brackets.
    fn paste(&self, buffer: &str) -> Result<()> {
        let pasted = self.while_alive(&format!("paste-buffer -d -p -r -b {buffer} -t '{}'", self.id));
        pasted.inspect_err(|_| drop(self.tmux.call(["delete-buffer", "-b", buffer])))
    }

    fn press(&self, keys: &[&str]) -> Result<()> {
        keys.iter().try_for_each(|key| self.while_alive(&format!("send-keys -t '{}' {key}", self.id)))
    }

    fn show_state(&self, state: AgentState) {
        let words = state.to_string().replace('_', " ");
        self.tmux.call_and_forget(&[
            "if",
            "-F",
            "-t",
            &self.id,
            &self.is_ours(),
            &format!("set -p -t '{}' @mu_state '{words}'", self.id),
        ]);
    }

    fn kill(&self) -> Result<()> {
        match self.guarded("1", &format!("kill-pane -t '{}'", self.id)) {
            // With its last pane the server ends, sometimes before it has answered.
            Err(error) if error.class != PANE_GONE && !found_no_server(&error) => Err(error),
            _ => Ok(()),
        }
    }
}

impl Owned {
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
        let gone = || gone(&self.id);
        match self.tmux.call(["if", "-F", "-t", &self.id, &condition, &command]) {
            Ok(output) => output
                .strip_prefix(DONE)
                .map(|rest| rest.strip_prefix('\n').unwrap_or(rest).into())
                .ok_or_else(gone),
            Err(error) if found_no_target(&error) => Err(gone()),
            Err(error) => Err(error),
        }
    }
}

fn screen(capture: &str) -> Screen {
    let (header, rows) = capture.split_once('\n').unwrap_or_default();
    let mut fields = header.splitn(4, ' ');
    let mut number = || fields.next().and_then(|field| field.parse::<usize>().ok());
    let (shows_cursor, cursor) = (number() == Some(1), number().zip(number()).unwrap_or_default());
    Screen { cursor: Some(cursor), shows_cursor, ..Screen::new(fields.next().unwrap_or_default(), rows) }
}
