//! Calls git, jj or sl in one folder.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use subprocess::{Capture, Exec};

use crate::model::suggest::quote;
use crate::model::{Error, Result, Vcs, text};
use crate::sys::command;

#[derive(Clone)]
pub struct Call {
    program: &'static str,
    folder: PathBuf,
    /// What comes before the arguments of each call.
    options: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

/// How a series of steps failed.
pub struct Stopped {
    pub error: Error,
    /// What the steps that were to follow a failure printed.
    pub answer: String,
}

const READ_DEADLINE: Duration = Duration::from_secs(30);
/// Checking out a large repository, with its hooks, can take minutes.
const WRITE_DEADLINE: Duration = Duration::from_secs(900);

/// These are set while a git hook runs, and would point git at the hook's repository.
pub const REDIRECTING: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

impl Call {
    pub fn new(program: &'static str, folder: &Path) -> Self {
        Self { program, folder: folder.into(), options: Vec::new(), variables: Vec::new() }
    }

    pub fn git(folder: &Path) -> Self {
        Self::new("git", folder)
            .variable("GIT_OPTIONAL_LOCKS", "0")
            .variable("GIT_TERMINAL_PROMPT", "0")
            .settings(&["diff.autoRefreshIndex=false", "log.showSignature=false", "core.quotePath=false"])
    }

    pub fn options(mut self, options: &[&str]) -> Self {
        self.options.extend(options.iter().map(|&option| option.into()));
        self
    }

    /// git's `-c`.
    pub fn settings(self, settings: &[&str]) -> Self {
        settings.iter().fold(self, |call, setting| call.options(&["-c", setting]))
    }

    pub fn variable(mut self, name: &'static str, value: impl AsRef<Path>) -> Self {
        self.variables.push((name, value.as_ref().to_string_lossy().into()));
        self
    }

    /// Has git keep its index in another file, about which no hook or monitor is told.
    pub fn with_index(self, file: &Path) -> Self {
        let plain = ["core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null"];
        self.variable("GIT_INDEX_FILE", file).settings(&plain)
    }

    pub fn read(&self, args: &[&str]) -> Result<String> {
        self.feed(args, b"").map(|bytes| line_of(&bytes))
    }

    /// With this input, and the output as it is.
    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.succeeded(self.run(args, input, READ_DEADLINE)?)
    }

    /// For a question to which the program says no by failing.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let done = self.run(args, b"", READ_DEADLINE)?;
        Ok(done.success().then(|| line_of(&done.stdout)))
    }

    pub fn write(&self, args: &[&str]) -> Result<()> {
        self.succeeded(self.run(args, b"", WRITE_DEADLINE)?).map(drop)
    }

    /// Runs each of `steps` until one fails, and in that case all of `rescue`. They run in a process
    /// group of their own and print to files, so that whatever ends mu leaves none of it half done.
    /// `turn` is their input, by which they hold that lock until they end.
    pub fn carry_through(
        &self,
        steps: &[&[&str]],
        rescue: &[&[&str]],
        turn: &File,
    ) -> Result<Option<Stopped>> {
        let lines = |steps: &[&[&str]], between: &str| {
            let line = |args: &&[&str]| self.words(args).map(quote).collect::<Vec<_>>().join(" ");
            steps.iter().map(line).collect::<Vec<_>>().join(between)
        };
        // Outside the foreground, a prompt for a passphrase has to fail, or it would stop them for good.
        let script = format!(
            "trap '' TTIN TTOU\n{{ {}; }} >&2 && exit\nexec 2>/dev/null\n{}\nexit 1",
            lines(steps, " && "),
            lines(rescue, "\n")
        );
        let [answer, said] = [tempfile::tempfile()?, tempfile::tempfile()?];
        let mut sh = Command::new("/bin/sh");
        REDIRECTING.iter().fold(&mut sh, |sh, name| sh.env_remove(name));
        sh.args(["-c", &script]).envs(self.variables.clone()).current_dir(&self.folder).process_group(0);
        if sh
            .stdin(turn.try_clone()?)
            .stdout(answer.try_clone()?)
            .stderr(said.try_clone()?)
            .status()?
            .success()
        {
            return Ok(None);
        }
        let contents = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| line_of(&bytes))
        };
        Ok(Some(Stopped { error: self.failure(&contents(said)?), answer: contents(answer)? }))
    }

    fn words<'a>(&'a self, args: &'a [&str]) -> impl Iterator<Item = &'a str> {
        [self.program].into_iter().chain(self.options.iter().map(String::as_str)).chain(args.iter().copied())
    }

    fn run(&self, args: &[&str], input: &[u8], deadline: Duration) -> Result<Capture> {
        // Starting a program in a folder that is gone would fail as if the program were.
        if !self.folder.is_dir() {
            return Err(missing(&self.folder));
        }
        let exec = REDIRECTING.into_iter().fold(Exec::cmd(self.program), Exec::env_remove);
        let exec = exec.env_extend(self.variables.clone()).cwd(&self.folder).args(self.words(args).skip(1));
        command::run(exec, input, deadline)
            .map_err(|failure| Error::substrate("VcsError", failure.describe(self.program)))
    }

    fn succeeded(&self, done: Capture) -> Result<Vec<u8>> {
        if done.success() { Ok(done.stdout) } else { Err(self.failure(&done.stderr_str())) }
    }

    fn failure(&self, said: &str) -> Error {
        Error::substrate("VcsError", format!("{}: {}", self.program, said.trim()))
    }
}

/// The path in a file that holds nothing else but `prefix`, taken from that file's folder.
pub fn linked(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    file.with_file_name(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n'])).canonicalize().ok()
}

pub fn not_a_checkout(vcs: Vcs, folder: &Path) -> Error {
    if !folder.exists() {
        return missing(folder);
    }
    Error::substrate("VcsError", format!("{} is no longer a {vcs} checkout", text::path(folder)))
}

fn missing(folder: &Path) -> Error {
    Error::substrate("VcsError", format!("{} is missing", text::path(folder)))
}

fn line_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}
