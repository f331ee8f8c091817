//! The first moment of an agent's pane. It runs mu, which waits until the agent is on
//! record and then becomes the agent. The command and environment travel in a private file, so that
//! no secret is on a command line and the multiplexer expands none of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use crate::model::{Error, Result, Run, Uid};
use crate::mux::{self, Opened, PANE_VARIABLES};
use crate::store::Db;
use crate::sys::{Paths, paths};
use crate::vcs;

#[derive(Serialize, Deserialize)]
struct Orders {
    token: Uid,
    db: PathBuf,
    cwd: PathBuf,
    command: String,
    arguments: Vec<String>,
    environment: Vec<(OsString, OsString)>,
}

/// These describe the spawner itself. Claude Code refuses to start inside what looks like itself.
const OF_THE_SPAWNER: [&str; 10] = [
    "PWD",
    "OLDPWD",
    "SHLVL",
    "COLUMNS",
    "LINES",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "MU_NO_TUI",
    "MU_TASK",
    "MU_BRIEF_FILE",
];

/// Writes the orders for a pane. The pane waits until the file is unlocked, and dropping it removes it.
pub(super) fn prepare(
    paths: &Paths,
    run: &Run,
    line: &str,
    arguments: Vec<String>,
    own: BTreeMap<String, String>,
) -> Result<NamedTempFile> {
    let left_out = |name: &OsString| {
        [&PANE_VARIABLES[..], &OF_THE_SPAWNER, &vcs::REDIRECTING].concat().iter().any(|out| name == out)
    };
    let mut environment: Vec<_> = std::env::vars_os().filter(|(name, _)| !left_out(name)).collect();
    environment.extend(paths.variables().map(|(name, path)| (name.into(), path.into())));
    environment.extend(own.into_iter().map(|(name, value)| (name.into(), value.into())));
    environment.extend([("PATH".into(), search_path(paths)?), ("PWD".into(), run.cwd.clone().into())]);
    environment.push(("MU_BIN".into(), paths::this_program()?.into()));
    let command = if arguments.is_empty() { line.into() } else { format!("{line} \"$@\"") };
    let orders = Orders {
        token: run.token,
        db: paths.db.clone(),
        cwd: run.cwd.clone(),
        command,
        arguments,
        environment,
    };
    let folder = paths.folder("launch")?;
    // A spawner that was killed may have left its orders, with the secrets in them.
    for stale in folder.read_dir()?.flatten() {
        if stale
            .metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_secs() > 60))
        {
            let _ = std::fs::remove_file(stale.path());
        }
    }
    let mut file = NamedTempFile::new_in(&folder).map_err(Error::at(&folder))?;
    file.as_file().lock()?;
    file.write_all(&serde_json::to_vec(&orders)?)?;
    Ok(file)
}

/// Runs in the pane. It returns only if the agent cannot be started.
pub fn run(path: &Path) -> Result<()> {
    let file = File::open(path).map_err(Error::at(path))?;
    file.lock()?;
    // The spawner times the command's first moments from when this file goes.
    let unread = TempPath::try_from_path(path)?;
    let orders: Orders = serde_json::from_reader(BufReader::new(file))?;
    let db = Db::open(&orders.db)?;
    if db.agent_by_token(orders.token)?.is_none() {
        drop(unread);
        // The pane would otherwise stay, dead.
        let database = db.mark()?;
        for (socket, pane) in mux::own_panes() {
            // Of two panes around us, only the one with the token is touched.
            let _ = Opened::new(&socket, &pane, database, orders.token).kill();
        }
        return Err(Error::not_found("AgentNotFoundError", "the spawn was abandoned before it was recorded"));
    }
    drop((db, unread));
    let of_the_pane = PANE_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &orders.command, "sh"]).args(&orders.arguments).current_dir(&orders.cwd).env_clear();
    Err(Error::at(&orders.cwd)(shell.envs(orders.environment).envs(of_the_pane).exec()))
}

/// The spawner's PATH, led by a folder that holds this mu and nothing else.
fn search_path(paths: &Paths) -> Result<OsString> {
    let program = paths::this_program()?;
    let folder = paths
        .folder(Path::new("bin").join(Uid::digest(&[program.as_os_str().as_encoded_bytes()]).short(8)))?;
    if !folder.join("mu").is_symlink() {
        std::os::unix::fs::symlink(&program, folder.join("mu")).map_err(Error::at(&folder))?;
    }
    let inherited = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let rest = std::env::split_paths(&inherited).filter(|other| *other != folder);
    std::env::join_paths([folder.clone()].into_iter().chain(rest)).map_err(|_| {
        Error::usage(format!("{} cannot go on PATH, as it has a colon", crate::model::text::path(&folder)))
    })
}
