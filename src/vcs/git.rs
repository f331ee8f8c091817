//! Calls git in one folder.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use subprocess::{Capture, Exec};

use crate::model::{Error, Result};
use crate::sys::command;

const READ_DEADLINE: Duration = Duration::from_secs(30);
/// Checking out a large repository, with its hooks, can take minutes.
const WRITE_DEADLINE: Duration = Duration::from_secs(900);

/// These are set while a git hook runs, and would point git at the hook's repository.
pub const REDIRECTING: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

pub fn version() -> Result<String> {
    read(Path::new("/"), &["--version"])
}

pub fn read(folder: &Path, args: &[&str]) -> Result<String> {
    succeeded(call(folder, args, READ_DEADLINE)?)
}

/// For a question to which git says no by failing.
pub fn ask(folder: &Path, args: &[&str]) -> Result<Option<String>> {
    Ok(succeeded(call(folder, args, READ_DEADLINE)?).ok())
}

/// For a command that also fails when it has something to say, as a diff of two files does.
pub fn read_regardless(folder: &Path, args: &[&str]) -> Result<String> {
    Ok(call(folder, args, READ_DEADLINE)?.stdout_str())
}

pub fn write(folder: &Path, args: &[&dyn AsRef<OsStr>]) -> Result<()> {
    succeeded(call(folder, args, WRITE_DEADLINE)?).map(drop)
}

fn call(folder: &Path, args: &[impl AsRef<OsStr>], deadline: Duration) -> Result<Capture> {
    let exec = REDIRECTING.into_iter().fold(Exec::cmd("git"), Exec::env_remove);
    let exec = exec.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").arg("-C").arg(folder);
    let exec = exec.args([
        "-c",
        "diff.autoRefreshIndex=false",
        "-c",
        "log.showSignature=false",
        "-c",
        "core.quotePath=false",
    ]);
    command::run(exec.args(args.iter().map(OsString::from)), b"", deadline)
        .map_err(|failure| Error::substrate("VcsError", failure.describe("git")))
}

fn succeeded(done: Capture) -> Result<String> {
    if !done.success() {
        return Err(Error::substrate("VcsError", format!("git: {}", done.stderr_str().trim())));
    }
    let text = done.stdout_str();
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}
