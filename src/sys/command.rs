//! Runs another program with a deadline, since a stopped tmux server or a hung disk never answers.

use std::io::ErrorKind;
use std::time::Duration;

use subprocess::{Capture, Exec, Redirection};

#[derive(Debug)]
pub enum Failure {
    NotInstalled,
    TimedOut(Duration),
    Io(std::io::Error),
}

impl Failure {
    pub fn describe(&self, program: &str) -> String {
        match self {
            Self::NotInstalled => format!("{program} is not installed, or not on PATH"),
            Self::TimedOut(limit) => format!("{program} did not answer within {} s", limit.as_secs()),
            Self::Io(cause) => format!("could not run {program}: {cause}"),
        }
    }
}

/// The program never sees our terminal: it reads `input`, and both of its outputs are collected.
pub fn run(exec: Exec, input: &[u8], limit: Duration) -> Result<Capture, Failure> {
    let exec = if input.is_empty() { exec.stdin(Redirection::Null) } else { exec.stdin(input.to_vec()) };
    let mut job = exec.stdout(Redirection::Pipe).stderr(Redirection::Pipe).start().map_err(|cause| {
        if cause.kind() == ErrorKind::NotFound { Failure::NotInstalled } else { Failure::Io(cause) }
    })?;
    let finished =
        job.communicate().and_then(|talk| talk.limit_time(limit).read()).and_then(|(stdout, stderr)| {
            let exit_status = job.wait_timeout(limit)?.ok_or(ErrorKind::TimedOut)?;
            Ok(Capture { stdout, stderr, exit_status })
        });
    finished.map_err(|cause| {
        let _ = job.kill();
        if cause.kind() == ErrorKind::TimedOut { Failure::TimedOut(limit) } else { Failure::Io(cause) }
    })
}

pub fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}
