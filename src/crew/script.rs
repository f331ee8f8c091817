//! Running a user's command. What it prints goes to a file, since it is neither safe for a terminal nor JSON.

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitStatus};

use crate::model::{Error, Result, suggest, text};
use crate::sys::paths;

/// How much of the end of its output a failure shows.
const TAIL_BYTES: u64 = 4000;
const TAIL_LINES: usize = 30;

pub(super) fn run_logged(
    command: &mut Command,
    log: &Path,
    failure: impl FnOnce(ExitStatus) -> Error,
) -> Result<()> {
    let output = File::create(log).map_err(Error::at(log))?;
    let status = command.stdout(output.try_clone()?).stderr(output).status()?;
    if status.success() {
        return Ok(());
    }
    let tail = paths::tail(log, TAIL_BYTES)?;
    let (tail, error) =
        (text::last_lines(&String::from_utf8_lossy(&tail), Some(TAIL_LINES)), failure(status));
    let message = format!("{}\n{tail}", error.message).trim_end().into();
    Err(Error { message, ..error }.suggest(suggest::read_log(&log.to_string_lossy())))
}
