//! A terminal for the real binary, and a small real crew to show on it.

use std::fmt::Debug;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use portable_pty::{Child, CommandBuilder, PtyPair, PtySize};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Home, eventually, finish};

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    open: Option<Open>,
    seen: Arc<Mutex<Seen>>,
    first_settings: String,
}

struct Open {
    pair: PtyPair,
    keyboard: Mutex<Box<dyn Write + Send>>,
    reader: JoinHandle<()>,
    closing: Arc<AtomicBool>,
}

struct Seen {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

/// The workstream `auth` in a repository, where the shell `worker-1` has `schema` and `csrf` is ready.
pub fn crew() -> Home {
    let home = planned();
    home.ok("agent spawn worker-1 --cli sh -w auth");
    home.ok("task claim schema --for worker-1 -w auth");
    home
}

/// The same with no agent and no tmux server.
pub fn planned() -> Home {
    let home = Home::with_repository();
    home.import(
        "auth",
        r#"{"id": "schema", "title": "Add the sessions table"}
           {"id": "csrf", "title": "Check the origin", "impact": 90}"#,
    );
    home
}

pub fn report(home: &Home, state: &str, text: &str) {
    let mut command = home.mu(&format!("agent report {state} --text - -w auth"));
    finish(command.env("MU_AGENT_NAME", "worker-1"), text).succeeded();
}

pub fn configure(home: &Home, toml: &str) {
    let folder = home.root.join(".config/mu-tui");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("config.toml"), toml).unwrap();
}

/// A folder for `PATH` that holds only these of the installed programs.
pub fn programs(home: &Home, names: &[&str]) -> PathBuf {
    let folder = home.root.join("bin");
    std::fs::create_dir(&folder).unwrap();
    for name in names {
        std::os::unix::fs::symlink(which::which(name).unwrap(), folder.join(name)).unwrap();
    }
    folder
}

/// Another process writes it, since a file that this one has open while it forks cannot be run.
pub fn script(home: &Home, file: &Path, body: &str) {
    finish(home.command("tee").arg(file), &format!("#!/bin/sh\n{body}\n")).succeeded();
    std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// Waits until what `look` gives passes the test, and shows the last of it if that never happens.
#[track_caller]
pub fn until<T: std::fmt::Display>(what: impl Debug, look: impl Fn() -> T, test: impl Fn(&T) -> bool) -> T {
    struct Witness<'a>(&'a dyn Fn() -> String);
    impl Drop for Witness<'_> {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("{}", self.0());
            }
        }
    }
    let last = std::cell::RefCell::new(String::new());
    let _witness = Witness(&|| last.take());
    eventually(&format!("{what:?}"), || {
        Some(look()).inspect(|seen| _ = last.replace(seen.to_string())).filter(&test)
    })
}

impl Pty {
    /// At 132x40, with the command's own variables and no others.
    pub fn start(command: &Command) -> Self {
        let pair = portable_pty::native_pty_system().openpty(size(132, 40)).unwrap();
        let first_settings = format!("{:?}", pair.master.get_termios().unwrap());
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| builder.env(name, value));
        builder.cwd(command.get_current_dir().unwrap());
        let child = pair.slave.spawn_command(builder).unwrap();
        let seen = Arc::new(Mutex::new(Seen {
            parser: vt100::Parser::new(40.try_into().unwrap(), 132.try_into().unwrap(), 0),
            bytes: Vec::new(),
        }));
        let (mut output, closing) =
            (pair.master.try_clone_reader().unwrap(), Arc::new(AtomicBool::new(false)));
        let (shared, stop) = (seen.clone(), closing.clone());
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 16384];
            while let Ok(length @ 1..) = output.read(&mut chunk)
                && !stop.load(Ordering::SeqCst)
            {
                let mut seen = shared.lock().unwrap();
                seen.parser.process(&chunk[..length]);
                seen.bytes.extend(&chunk[..length]);
            }
        });
        let keyboard = Mutex::new(pair.master.take_writer().unwrap());
        Self { child, open: Some(Open { pair, keyboard, reader, closing }), seen, first_settings }
    }

    /// Returns once the cards show.
    pub fn dashboard(home: &Home) -> Self {
        Self::showing_cards(&home.mu(""))
    }

    pub fn showing_cards(command: &Command) -> Self {
        let pty = Self::start(command);
        pty.sees("3 Ready");
        pty
    }

    pub fn types(&self, keys: &str) -> &Self {
        self.open.as_ref().unwrap().keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The program is told, and the picture kept here stays as large as it was.
    pub fn resize(&self, width: u16, height: u16) {
        self.open.as_ref().unwrap().pair.master.resize(size(width, height)).unwrap();
    }

    pub fn screen(&self) -> String {
        let seen = self.seen.lock().unwrap();
        seen.parser.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    /// All that was written to the terminal.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn sees(&self, words: &str) -> &Self {
        until(words, || self.screen(), |screen| screen.contains(words));
        self
    }

    #[track_caller]
    pub fn loses(&self, words: &str) -> &Self {
        until(("the end of", words), || self.screen(), |screen| !screen.contains(words));
        self
    }

    /// How the terminal differs from a fresh one.
    pub fn changes(&self) -> String {
        let settings = format!("{:?}", self.open.as_ref().unwrap().pair.master.get_termios().unwrap());
        let output = self.output();
        let seen = self.seen.lock().unwrap();
        let screen = seen.parser.screen();
        let changes = [
            ("termios", settings != self.first_settings),
            ("alternate-screen", screen.alternate_screen()),
            ("cursor", screen.hide_cursor()),
            ("paste", screen.bracketed_paste()),
            ("mouse", screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None),
            ("wrap", output.rfind("\x1b[?7l") > output.rfind("\x1b[?7h")),
        ];
        changes
            .into_iter()
            .filter_map(|(name, differs)| differs.then_some(name))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn is_restored(&self) -> &Self {
        until("the terminal to be as it was", || self.changes(), String::is_empty);
        self
    }

    #[track_caller]
    pub fn is_taken(&self) -> &Self {
        let all = "termios alternate-screen cursor paste mouse wrap";
        until("the terminal to be taken", || self.changes(), |changes| changes == all);
        self
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid()).unwrap(), signal).unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        eventually("the program to end", || self.child.try_wait().unwrap()).exit_code()
    }

    /// As when its window is closed.
    pub fn close(&mut self) {
        let Some(Open { pair, reader, closing, .. }) = self.open.take() else { return };
        closing.store(true, Ordering::SeqCst);
        // The reader holds the terminal open until a byte wakes it.
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK;
        let tty = rustix::fs::open(pair.master.tty_name().unwrap(), flags, Mode::empty());
        let _ = tty.and_then(|tty| rustix::io::write(tty, b"\0"));
        drop(pair);
        let _ = reader.join();
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
        self.close();
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

/// The running processes that have something of this home in their environment.
pub fn processes(home: &Home) -> Vec<i32> {
    let is_ours = |pid: &i32| {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&variables).contains(home.root.to_str().unwrap())
    };
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_ours).collect()
}

#[track_caller]
pub fn nothing_is_left_running(home: &Home) {
    until("every process to end", || format!("{:?}", processes(home)), |left| left == "[]");
}
