//! `mu demo`: the real dashboard on a scripted crew, in a folder that is thrown away.
//!
//! This process only shows the dashboard. A child, the director, sets the stage and runs the story.
//! It cleans up when its standard input closes, which happens however this process ends.

mod director;
mod stage;
mod worker;

use std::io::{BufRead, BufReader, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::model::{Error, Result};
use crate::sys::{Config, Paths, paths};
use crate::tui;
use crate::view::Look;

const WORKSTREAM: &str = "auth";

pub fn run(look: Look) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("mu-demo-").tempdir()?;
    let root = folder.path().canonicalize()?;
    std::fs::create_dir(root.join("project"))?;
    let mut director = sealed(&root)?;
    director.args(["demo-part", "director"]).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut director = director.stderr(Stdio::null()).spawn()?;
    let opening = director
        .stdout
        .take()
        .and_then(|said| BufReader::new(said).lines().next())
        .transpose()?
        .unwrap_or_default();
    let shown = match opening.strip_prefix(director::READY) {
        None => Err(Error::substrate("DemoError", format!("the demo could not start: {opening}"))),
        Some(notice) if !std::io::stdout().is_terminal() => {
            print_once(&root, notice, look.glyphs.dot.is_ascii())
        }
        Some(notice) => tui::run(tui::Options {
            paths: Paths::of_database(root.join("mu.db")),
            only: Vec::new(),
            first: Some(WORKSTREAM.into()),
            look,
            config: Config::default(),
            popup: false,
            offers_spawn: false,
            label: Some("DEMO"),
            notice: Some(notice.into()),
        }),
    };
    // Waiting closes its standard input.
    director.wait()?;
    shown
}

/// The hidden verb behind the director and the workers.
pub fn play(part: &str) -> Result<()> {
    let stage = stage::Stage::find()?;
    if part == "director" { director::run(&stage) } else { worker::in_pane(&stage, part) }
}

fn print_once(root: &Path, notice: &str, ascii: bool) -> Result<()> {
    println!("DEMO: {notice}. This is one moment of it; in a terminal it is live.\n");
    std::thread::sleep(Duration::from_secs(6));
    sealed(root)?.args(["state", "-w", WORKSTREAM]).args(ascii.then_some("--ascii")).status()?;
    Ok(())
}

/// mu, with nothing of the user's environment or configuration but what finds programs and text.
fn sealed(root: &Path) -> Result<Command> {
    let mut command = Command::new(paths::this_program()?);
    let kept =
        ["PATH", "LANG", "LC_ALL", "TZ"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(kept).current_dir(root.join("project"));
    command.envs([
        ("HOME", root),
        (stage::ROOT, root),
        ("MU_DB_PATH", &root.join("mu.db")),
        ("MU_TMUX_SOCKET", &root.join("tmux")),
    ]);
    command.envs([
        ("MU_SESSION", WORKSTREAM),
        ("MU_MUX", "tmux"),
        ("USER", "you"),
        ("SHELL", "/bin/sh"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
    ]);
    Ok(command)
}
