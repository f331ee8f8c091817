//! The loop that joins the app to a terminal, the feeds and the signals, and carries out its effects.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use rustix::process::{Signal, getpid, kill_process};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{self, Sender};

use super::clipboard::{self, Route};
use super::feeds::{Fast, Feeds};
use super::handover::{self, Jump};
use super::terminal::{self, Screen};
use super::{App, Effect, Memory, Message, Options};
use crate::board::{Board, Overview};
use crate::model::{Error, Result, Time};
use crate::sys::{self, paths};
use crate::view::dashboard::{self, Settings};
use crate::view::{Ids, Look, Role, Scene};

struct Runtime<'a> {
    options: &'a Options,
    app: App,
    screen: Screen,
    feeds: Feeds,
    post: Sender<Report>,
    program: Arc<Path>,
    /// A Ctrl-C typed at another program reaches us too, and may be noticed only after it has ended.
    returned_at: Option<Instant>,
    /// The terminal is to be taken again once mu is in the foreground.
    is_suspended: bool,
}

enum Report {
    Message(Message),
    Copied(String, Route),
    Jumped(Result<Jump>),
    /// The program that had the terminal has ended.
    Returned(Result<()>),
    Signal(Signal),
}

/// Whether to go on.
type Flow = std::ops::ControlFlow<()>;

/// Enough for a burst of keys. A feed that gets further ahead waits.
const QUEUE: usize = 64;

pub fn run(options: Options) -> Result<()> {
    let mut fast = Fast::new(&options.paths)?;
    let first = fast.load(options.first.as_deref().unwrap_or_default())?;
    let app =
        App::new(&options, first, options.paths.plain_shell(), Memory::recall(&options.paths), sys::now())?;
    let program = paths::this_program()?.into();
    block_on(async {
        let (post, mut reports) = listen()?;
        let mut screen = take_screen(options.config.dashboard.mouse, &post)?;
        let (mut app, poster) = (app, post.clone());
        screen.draw(|buffer| app.draw(buffer))?;
        let feeds = Feeds::start(fast, &options.paths, app.wish(), move |message| {
            poster.blocking_send(Report::Message(message)).is_ok()
        })?;
        let mut runtime = Runtime {
            options: &options,
            app,
            screen,
            feeds,
            post,
            program,
            returned_at: None,
            is_suspended: false,
        };
        'open: while let Some(report) = reports.recv().await {
            let (began, mut next) = (Instant::now(), Some(report));
            // A burst is taken in whole before the one frame that shows its outcome.
            while let Some(report) = next.take() {
                if runtime.handle(report)?.is_break() {
                    break 'open;
                }
                next =
                    (began.elapsed() < Duration::from_millis(16)).then(|| reports.try_recv().ok()).flatten();
            }
            if runtime.screen.is_ours() && runtime.screen.draw(|buffer| runtime.app.draw(buffer)).is_err() {
                break;
            }
            runtime.feeds.follow(runtime.app.wish());
        }
        // A popup shows what needs you, which is no look at the plan.
        if let Some(at) = runtime.app.last_looked().filter(|_| !options.popup) {
            let _ = Memory::keep_last_look(&options.paths, at);
        }
        Ok(())
    })
}

/// Fills the terminal with one board, and returns at the first key.
pub fn show_once(look: &Look, overview: &Overview, board: Option<&Board>, database: &Path) -> Result<()> {
    let board = board.cloned().unwrap_or_else(|| Board::absent(""));
    let (ids, tabs): (_, Vec<_>) =
        (Ids::of(&board.plan), overview.workstreams.iter().map(|ws| ws.name.clone()).collect());
    let scene = Scene { board: &board, overview, look, ids: &ids, now: sys::now() };
    let settings = Settings { tabs: &tabs, needs: &overview.needs, ..Settings::default() };
    block_on(async {
        let (post, mut reports) = listen()?;
        let mut screen = take_screen(false, &post)?;
        let paint = |buffer: &mut ratatui::buffer::Buffer| {
            buffer.set_style(buffer.area, look.style(Role::Text));
            if overview.workstreams.is_empty() {
                dashboard::draw_vacancy(buffer, buffer.area, look, database);
            } else {
                dashboard::draw(buffer, buffer.area, scene, &settings);
            }
        };
        while !screen.is_gone() && screen.draw(paint).is_ok() {
            match reports.recv().await {
                Some(
                    Report::Message(Message::Tick | Message::Input(Event::Paste(_)))
                    | Report::Signal(Signal::CONT),
                ) => {}
                _ => break,
            }
        }
        Ok(())
    })
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Only the leader of a session is sure to get a signal when the terminal goes.
fn take_screen(mouse: bool, post: &Sender<Report>) -> Result<Screen> {
    let (post, report) = (post.clone(), |event| Report::Message(Message::Input(event)));
    Screen::take(mouse, move |event| {
        drop(post.blocking_send(event.map_or(Report::Signal(Signal::HUP), report)))
    })
}

/// Starts reporting signals, and each second of the clock.
fn listen() -> Result<(Sender<Report>, mpsc::Receiver<Report>)> {
    let (post, reports) = mpsc::channel(QUEUE);
    for which in
        [Signal::HUP, Signal::TERM, Signal::INT, Signal::QUIT, Signal::TSTP, Signal::CONT, Signal::WINCH]
    {
        let (mut arrivals, post) = (signal(SignalKind::from_raw(which.as_raw()))?, post.clone());
        // Any report brings a frame, of the size that the terminal then has.
        let report = move || {
            if which == Signal::WINCH { Report::Message(Message::Tick) } else { Report::Signal(which) }
        };
        tokio::spawn(
            async move { while arrivals.recv().await.is_some() && post.send(report()).await.is_ok() {} },
        );
    }
    let ticker = post.clone();
    tokio::spawn(async move {
        loop {
            let Time(now) = sys::now();
            tokio::time::sleep(Duration::from_millis(1000 - now.unsigned_abs() % 1000)).await;
            let _ = ticker.send(Report::Message(Message::Tick)).await;
        }
    });
    Ok((post, reports))
}

impl Runtime<'_> {
    fn handle(&mut self, report: Report) -> Result<Flow> {
        let done = if self.options.popup { Flow::Break(()) } else { Flow::Continue(()) };
        match report {
            Report::Message(Message::Tick) if self.screen.is_gone() => return Ok(Flow::Break(())),
            // Typed ahead of another program, and so not meant for the dashboard.
            Report::Message(Message::Input(_)) if !self.screen.is_ours() => {}
            Report::Message(message) => {
                // A shell sends no signal when it brings a running job to the foreground.
                self.wake()?;
                for effect in self.app.update(message, sys::now()) {
                    if self.carry_out(effect)?.is_break() {
                        return Ok(Flow::Break(()));
                    }
                }
            }
            Report::Copied(command, route) => {
                if route == Route::Terminal {
                    clipboard::offer_to_terminal(&command)?;
                }
                self.say(Role::Good, route.outcome(), command);
                return Ok(done);
            }
            Report::Jumped(Ok(Jump::Switched(way_back))) => {
                self.say(Role::Good, "jumped;", way_back);
                return Ok(done);
            }
            Report::Jumped(Ok(Jump::Attach(command))) => self.lend(command),
            Report::Jumped(Err(error)) => self.say(Role::Warn, "could not jump:", error.message),
            Report::Returned(outcome) => {
                self.returned_at = Some(Instant::now());
                self.screen.resume()?;
                self.feeds.refresh();
                match outcome {
                    Ok(()) => return Ok(done),
                    Err(error) => self.say(Role::Warn, "failed:", error.message),
                }
            }
            Report::Signal(Signal::TSTP) => self.suspend()?,
            // After a SIGSTOP from outside, the shell has changed the terminal's settings.
            Report::Signal(Signal::CONT) => {
                self.step_aside();
                self.wake()?;
            }
            Report::Signal(Signal::INT | Signal::QUIT)
                if !self.screen.is_ours()
                    || self.returned_at.is_some_and(|at| at.elapsed() < Duration::from_millis(250)) => {}
            Report::Signal(_) => return Ok(Flow::Break(())),
        }
        Ok(Flow::Continue(()))
    }

    fn carry_out(&mut self, effect: Effect) -> Result<Flow> {
        let (paths, settings) = (&self.options.paths, &self.options.config.dashboard);
        match effect {
            Effect::Quit => return Ok(Flow::Break(())),
            Effect::Suspend => self.suspend()?,
            Effect::Redraw => self.screen.forget(),
            Effect::Refresh => self.feeds.refresh(),
            Effect::Remember(hidden) => {
                if let Err(error) = Memory::keep_hidden_cards(paths, &hidden) {
                    self.say(Role::Warn, "not remembered:", error.message);
                }
            }
            Effect::Copy(command) => {
                let program = self.program.clone();
                self.in_background(move || {
                    Some(Report::Copied(command.clone(), clipboard::copy(&command, &program)))
                });
            }
            Effect::Attach(run) => {
                let database = paths.db.clone();
                self.in_background(move || Some(Report::Jumped(handover::jump(&database, &run))));
            }
            Effect::Launch(words, folder) => match handover::program(&words, &folder) {
                Ok(command) => self.lend(command),
                Err(error) => self.say(Role::Warn, "not started:", error.message),
            },
            Effect::Announce(needs) => {
                if settings.bell {
                    let _ = terminal::write(b"\x07");
                }
                if let Some(line) = settings.notify.clone() {
                    let failed = |error: Error| {
                        Report::Message(Message::Say(Role::Warn, "notify failed:".into(), error.message))
                    };
                    self.in_background(move || {
                        needs.iter().try_for_each(|need| handover::notify(&line, need)).err().map(failed)
                    });
                }
            }
        }
        Ok(Flow::Continue(()))
    }

    /// The loop goes on meanwhile, without drawing, so the bell and the notify command still work.
    fn lend(&mut self, command: std::process::Command) {
        if self.screen.is_ours() {
            self.screen.lend();
            self.in_background(move || Some(Report::Returned(handover::wait_for(command))));
        }
    }

    fn suspend(&mut self) -> Result<()> {
        self.step_aside();
        Ok(kill_process(getpid(), Signal::STOP).map_err(std::io::Error::from)?)
    }

    fn step_aside(&mut self) {
        self.is_suspended |= self.screen.is_ours();
        self.screen.lend();
    }

    /// To take the terminal from the background would stop mu again, even on its way out.
    fn wake(&mut self) -> Result<()> {
        if self.is_suspended && self.screen.is_in_front() {
            self.is_suspended = false;
            self.screen.resume()?;
        }
        Ok(())
    }

    fn in_background(&self, work: impl FnOnce() -> Option<Report> + Send + 'static) {
        let post = self.post.clone();
        std::thread::spawn(move || work().map(|report| post.blocking_send(report).is_ok()));
    }

    fn say(&mut self, role: Role, lead: &str, rest: String) {
        self.app.update(Message::Say(role, lead.into(), rest), sys::now());
    }
}
