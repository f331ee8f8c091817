//! `mu guide`. It needs no database.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Out, Reply};
use crate::model::{Error, Result, text};

#[derive(clap::Args)]
pub struct Args {
    /// Write it as the skill FOLDER/mu/SKILL.md; by default in ~/.agents/skills
    #[arg(long, value_name = "FOLDER")]
    install: Option<Option<PathBuf>>,
}

const GUIDE: &str = include_str!("../../docs/guide.md");

const FRONT_MATTER: &str = "---
name: mu
description: Plan work as a task graph and run a crew of coding agents with the mu command. Use when \
MU_AGENT_NAME is set, when given a mu task, or when asked to plan work, hand it to other agents or wait for them.
---
";

/// How mu knows a file for its own, so it can never change.
const MARK: &str =
    "<!-- Written by `mu guide --install`. Remove this line to keep your edits from being replaced. -->";

pub fn run(args: &Args, json: bool) -> Result<()> {
    let mut out = Out::new(json);
    match &args.install {
        Some(folder) => {
            let file = install(&folder.clone().map_or_else(shared_folder, Ok)?)?;
            let line = format!("Installed the guide as {}", file.display());
            out.reply(Reply::new(line, json!({ "path": file.to_string_lossy() })))?;
        }
        None if json => out.json(&json!({ "guide": GUIDE }))?,
        None => out.lines([GUIDE.trim_end()])?,
    }
    out.flush()
}

/// pi, Codex, OpenCode and Gemini CLI all read it.
fn shared_folder() -> Result<PathBuf> {
    let home = std::env::home_dir()
        .ok_or_else(|| Error::usage("there is no home folder; give --install a folder"))?;
    Ok(home.join(".agents/skills"))
}

fn install(skills: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(skills.join("mu"))?;
    let file = folder.join("SKILL.md");
    let is_ours = match file.symlink_metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => true,
        Err(cause) => return Err(Error::at(&file)(cause)),
        Ok(found) => found.is_file() && std::fs::read_to_string(&file).is_ok_and(|old| old.contains(MARK)),
    };
    if !is_ours {
        let message =
            format!("{} was not written by mu; move it away, or name another folder", text::path(&file));
        return Err(Error::conflict("SkillExistsError", message));
    }
    let write = || {
        std::fs::create_dir_all(&folder)?;
        // Half a file would lack the mark, and could never be replaced.
        let mut draft =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(&folder)?;
        write!(draft, "{FRONT_MATTER}\n{MARK}\n\n{GUIDE}")?;
        draft.persist(&file).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Error::at(&file))?;
    Ok(file)
}
