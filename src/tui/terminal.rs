//! Taking the terminal and giving it back. Nothing here complains when it has gone: there would be
//! nowhere to complain to.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Signal, getpid, kill_process};
use rustix::stdio::stdout;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use crate::model::{Error, Result};

pub struct Screen {
    mouse: bool,
    /// As mu found it.
    settings: Termios,
    /// What is on it. `None` when that is not known.
    shown: Option<Buffer>,
    spare: Buffer,
}

/// Clicks and the wheel only. crossterm's own command would also report every movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
/// Long, because crossterm spins through the last millisecond of each wait.
const READ_PATIENCE: Duration = Duration::from_secs(3);

static IS_OURS: AtomicBool = AtomicBool::new(false);
/// Held while the reader reads, and signalled when the terminal is ours again.
static READING: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

impl Screen {
    pub fn take(mouse: bool) -> Result<Self> {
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
        let mut screen = Self { mouse, settings, shown: None, spare: Buffer::default() };
        screen.resume().map(|()| screen)
    }

    pub fn resume(&mut self) -> Result<()> {
        self.forget();
        // crossterm would otherwise go back, in the end, to whatever a program that crashed has left.
        tcsetattr(stdout(), OptionalActions::Now, &self.settings).map_err(io::Error::from)?;
        terminal::enable_raw_mode()?;
        {
            let _turn = READING.0.lock();
            IS_OURS.store(true, Ordering::SeqCst);
            READING.1.notify_all();
        }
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

    /// Returns once the reader has stopped, so that it steals no key from whoever is next.
    pub fn lend(&mut self) {
        if !self.is_ours() {
            return;
        }
        restore();
        // The reader takes this for a resize, which ends its wait.
        let _ = kill_process(getpid(), Signal::WINCH);
        let _turn = READING.0.lock();
        // Keys that were read ahead would otherwise be played on return.
        while event::poll(Duration::from_millis(20)).unwrap_or(false) && event::read().is_ok() {}
    }

    pub fn is_ours(&self) -> bool {
        IS_OURS.load(Ordering::SeqCst)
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

/// Reads on a thread of its own, since crossterm never returns from a terminal that has gone.
pub fn read_input(post: impl Fn(Event) -> bool + Send + 'static) {
    let read = || {
        let turn = READING.0.lock().ok()?;
        let _turn = READING.1.wait_while(turn, |()| !IS_OURS.load(Ordering::SeqCst)).ok()?;
        event::poll(READ_PATIENCE).ok()?.then(event::read).transpose().ok()
    };
    std::thread::spawn(move || while read().is_some_and(|event| event.is_none_or(&post)) {});
}

/// Calls `tell` as soon as the terminal goes, where the system says so. Only the leader of a session
/// is sure to get a signal, and until mu ends crossterm's reader spins.
pub fn watch_for_hang_up(tell: impl FnOnce() + Send + 'static) {
    std::thread::spawn(move || {
        let mut terminal = [PollFd::from_borrowed_fd(stdout(), PollFlags::empty())];
        let polled = rustix::io::retry_on_intr(|| rustix::event::poll(&mut terminal, None));
        if polled.is_ok() && terminal[0].revents().contains(PollFlags::HUP) {
            tell();
        }
    });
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
