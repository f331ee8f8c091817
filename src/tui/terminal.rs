//! Taking the terminal and giving it back. Nothing here complains when it has gone: there would be
//! nowhere to complain to.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::process::getpgrp;
use rustix::stdio::stdout;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

use super::input::Input;
use crate::model::{Error, Result};

pub struct Screen {
    mouse: bool,
    input: Input,
    /// As mu found it.
    settings: Termios,
    /// What is on it. `None` when that is not known.
    shown: Option<Buffer>,
    spare: Buffer,
}

/// Clicks and the wheel only. crossterm's own command would also report every movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static IS_OURS: AtomicBool = AtomicBool::new(false);

impl Screen {
    /// `post` gets its input, and `None` once it has gone.
    pub fn take(mouse: bool, post: impl Fn(Option<Event>) + Send + 'static) -> Result<Self> {
        if !io::stdout().is_terminal() {
            return Err(Error::usage("the dashboard needs a terminal; for a pipe, use mu state"));
        }
        // A theme decides on colour, and crossterm would otherwise drop bold and reverse under NO_COLOR too.
        crossterm::style::force_color_output(true);
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // A dashboard that has lost a thread would go on showing the past as the present.
            std::process::exit(101);
        }));
        let settings = tcgetattr(stdout()).map_err(io::Error::from)?;
        let mut screen =
            Self { mouse, input: Input::new(post)?, settings, shown: None, spare: Buffer::default() };
        screen.resume().map(|()| screen)
    }

    pub fn resume(&mut self) -> Result<()> {
        self.forget();
        // crossterm would otherwise go back, in the end, to whatever a program that crashed has left.
        tcsetattr(stdout(), OptionalActions::Now, &self.settings).map_err(io::Error::from)?;
        terminal::enable_raw_mode()?;
        IS_OURS.store(true, Ordering::SeqCst);
        self.input.turn(true);
        let mouse = Print(if self.mouse { MOUSE_ON } else { "" });
        Ok(execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            cursor::Hide,
            terminal::DisableLineWrap,
            EnableBracketedPaste,
            mouse
        )?)
    }

    pub fn lend(&mut self) {
        if self.is_ours() {
            self.input.turn(false);
            restore();
        }
    }

    pub fn is_ours(&self) -> bool {
        IS_OURS.load(Ordering::SeqCst)
    }

    pub fn is_in_front(&self) -> bool {
        tcgetpgrp(stdout()).ok().is_none_or(|group| group == getpgrp())
    }

    pub fn is_gone(&self) -> bool {
        tcgetattr(stdout()).is_err()
    }

    /// The next frame is drawn whole.
    pub fn forget(&mut self) {
        self.shown = None;
    }

    /// Writes what has changed, and nothing if nothing has.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let size = terminal::window_size()
            .map(|size| (size.columns, size.rows))
            .ok()
            .filter(|&(width, height)| width > 0 && height > 0);
        let (width, height) = size.unwrap_or((80, 24));
        let (area, mut next, mut bytes) =
            (Rect::new(0, 0, width, height), std::mem::take(&mut self.spare), Vec::new());
        next.resize(area);
        next.reset();
        paint(&mut next);
        let previous = self.shown.take().filter(|shown| shown.area == area);
        if previous.as_ref() != Some(&next) {
            queue!(bytes, BeginSynchronizedUpdate)?;
            if previous.is_none() {
                queue!(bytes, ResetColor, Clear(ClearType::All))?;
            }
        }
        let previous = previous.unwrap_or_else(|| Buffer::empty(area));
        if !bytes.is_empty() {
            CrosstermBackend::new(&mut bytes).draw(previous.diff(&next).into_iter())?;
            queue!(bytes, EndSynchronizedUpdate)?;
            write(&bytes)?;
        }
        (self.shown, self.spare) = (Some(next), previous);
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

pub fn write(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}

fn restore() {
    if IS_OURS.swap(false, Ordering::SeqCst) {
        let modes = (Print(MOUSE_OFF), DisableBracketedPaste, terminal::EnableLineWrap);
        let _ = execute!(
            io::stdout(),
            modes.0,
            modes.1,
            modes.2,
            ResetColor,
            cursor::Show,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}
