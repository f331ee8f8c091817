//! The dashboard on a 132x40 pseudo-terminal, with the time at which each frame arrived.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{DEADLINE, Home, MU};

/// Ends each frame.
const END_OF_UPDATE: &[u8] = b"\x1b[?2026l";

pub struct Terminal {
    pub started: Instant,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    frames: Receiver<(Instant, Vec<u8>)>,
    screen: vt100::Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn open(home: &Home) -> Self {
        Self::running(home, &[MU], END_OF_UPDATE)
    }

    /// `end` ends each of the program's frames. If it is empty, so does any pause.
    pub fn running(home: &Home, words: &[&str], end: &'static [u8]) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 40, cols: 132, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env_clear();
        command.cwd(home.project());
        home.variables().into_iter().for_each(|(name, value)| command.env(name, value));
        let (mut output, (post, frames)) = (pty.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let (mut chunk, mut frame) = ([0; 1 << 16], Vec::new());
            while let Ok(count @ 1..) = output.read(&mut chunk) {
                frame.extend(&chunk[..count]);
                if frame.ends_with(end) && post.send((Instant::now(), std::mem::take(&mut frame))).is_err() {
                    break;
                }
            }
        });
        let started = Instant::now();
        let child = pty.slave.spawn_command(command).unwrap();
        let (keyboard, screen) = (
            pty.master.take_writer().unwrap(),
            vt100::Parser::new(40.try_into().unwrap(), 132.try_into().unwrap(), 0),
        );
        Self { started, child, keyboard, frames, screen, _master: pty.master }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// A field of its status in `/proc`.
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let size = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        size.trim_matches(|it: char| !it.is_ascii_digit()).parse::<f64>().unwrap() / 1024.0
    }

    /// Its own user and system time and its children's, in hundredths of a second.
    pub fn cpu(&self) -> f64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid())).unwrap();
        stat.split(' ').skip(13).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum()
    }

    pub fn screen(&self) -> String {
        self.screen.screen().contents()
    }

    /// When the next frame that passes `test` arrived.
    pub fn frame(&mut self, test: impl Fn(&str) -> bool) -> Instant {
        let began = Instant::now();
        loop {
            assert!(began.elapsed() < DEADLINE, "{}", self.screen());
            let (at, bytes) = self
                .frames
                .recv_timeout(DEADLINE)
                .unwrap_or_else(|_| panic!("{}", self.screen.screen().contents()));
            self.screen.process(&bytes);
            if test(&self.screen.screen().contents()) {
                return at;
            }
        }
    }

    /// Takes in the frames that have come, types, and returns when it did.
    pub fn press(&mut self, keys: &str) -> Instant {
        self.frames.try_iter().for_each(|(_, bytes)| self.screen.process(&bytes));
        let at = Instant::now();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        at
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.press("\x03");
        self.child.wait().unwrap();
    }
}
