//! Sapling, for the Commits card alone. It follows Sapling's documentation, and has not been run
//! against the program.

use std::path::Path;

use super::Commit;
use super::call::Call;
use crate::model::{Error, Result, text};

/// Of the commit that is checked out.
pub fn commits(root: &Path, most: usize) -> Result<Vec<Commit>> {
    let template = r"{node}\n{date|hgdate}\n{author|person}\n{desc|firstline}\0";
    let listed = sl(root).read(&["log", "--limit", &most.to_string(), "--template", template])?;
    Ok(listed.split_terminator('\0').filter_map(Commit::parse).collect())
}

pub fn show(root: &Path, commit: &str) -> Result<String> {
    sl(root).read(&["show", "--git", commit])
}

pub fn no_workspaces(root: &Path) -> Error {
    let message = format!("workspaces need git or jj, and {} is a Sapling repository", text::path(root));
    Error::conflict("NoProjectError", message)
}

/// The variable turns off colour, the pager and the user's aliases.
fn sl(root: &Path) -> Call {
    Call::new("sl", root).variable("SL_AUTOMATION", "1")
}
