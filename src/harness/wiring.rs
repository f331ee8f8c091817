//! What an adapter has to work with at launch, and what it adds to the launch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::{Result, Run, Uid};
use crate::sys::config::Mcp;
use crate::sys::{self, Paths, paths};

pub struct Wiring<'a> {
    pub paths: &'a Paths,
    pub run: &'a Run,
    /// The repository whose trust the user has chosen to extend to the run's checkout.
    pub trusted_root: Option<&'a Path>,
    /// What the preset adds to the spawner's own.
    pub environment: &'a BTreeMap<String, String>,
    pub mcp: Mcp,
}

#[derive(Default)]
pub struct Wired {
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

impl Wiring<'_> {
    /// The program that serves mu's tools when it is given `mcp`, unless the agent is to have none.
    pub(super) fn tool_server(&self) -> Result<Option<String>> {
        let program = paths::this_program()?.to_string_lossy().into_owned();
        Ok((self.mcp != Mcp::Off).then_some(program))
    }

    /// As the agent will see it.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(name).cloned().or_else(|| sys::variable(name))
    }

    /// The folder that `variable` names, or else `default` in the home folder.
    pub(super) fn home_of(&self, variable: &str, default: &str) -> PathBuf {
        self.variable(variable).map_or_else(
            || Path::new(&self.variable("HOME").unwrap_or_default()).join(default),
            PathBuf::from,
        )
    }

    /// Writes files into a folder that is named for their contents, so that no running agent's ever change.
    pub(super) fn bundle(&self, files: &[(&str, &str)]) -> Result<String> {
        let contents: Vec<_> = files.iter().map(|(_, text)| text.as_bytes()).collect();
        let folder = self.paths.state.join("adapters").join(Uid::digest(&contents).short(12));
        files.iter().try_for_each(|(name, text)| put(&folder.join(name), text).map(drop))?;
        Ok(folder.to_string_lossy().into())
    }
}

/// Says whether the file had to be written.
pub(super) fn put(file: &Path, text: &str) -> Result<bool> {
    if std::fs::read_to_string(file).is_ok_and(|old| old == text) {
        return Ok(false);
    }
    paths::write_private(file, text).map(|()| true)
}

/// One of the CLI's own files. If it cannot be read, it grants nothing.
pub(super) fn read_json<T: DeserializeOwned + Default>(file: &Path) -> T {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// The lines of JSON within so many bytes of a file's end, newest first.
pub(super) fn last_records(file: &Path, bytes: u64) -> Option<impl Iterator<Item = Value> + use<>> {
    let tail = paths::tail(file, bytes).ok()?;
    let lines: Vec<_> = tail.rsplit(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    Some(lines.into_iter().filter_map(|line| serde_json::from_slice(&line).ok()))
}
