//! Doctor's checks. They only report: each problem names its remedy, and a person decides.

mod crew;
mod database;
mod disk;
mod sync;

use serde::Serialize;

use super::{Board, Facts};
use crate::model::{Backend, Result, Suggestion};
use crate::mux;
use crate::store::Db;
use crate::sys::Paths;
use crate::vcs;

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: &'static str,
    pub level: Level,
    /// What was found, in one line.
    pub detail: String,
    /// Why it matters, and what to do if it is not well.
    pub remedy: &'static str,
    pub commands: Vec<Suggestion>,
}

/// Ordered from the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Fail,
    Warn,
    /// Worth knowing, and no fault.
    Note,
    Ok,
}

/// Problems first.
pub fn checks(board: Option<&Board>, facts: &Facts) -> Vec<Check> {
    // Until the slow tier has run, "healthy" would be a guess.
    let (mut checks, board) = (facts.checks.clone(), board.filter(|_| !facts.checks.is_empty()));
    checks.extend(board.into_iter().flat_map(|board| crew::checks(board, facts)));
    checks.sort_by_key(|check| check.level);
    checks
}

/// The checks of the machine and the database, after those of the `tools`.
pub fn survey(db: &Db, paths: &Paths, tools: &[Check]) -> Result<Vec<Check>> {
    Ok([tools.to_vec(), database::checks(db)?, sync::checks(db, paths)?, disk::checks(db, paths)?].concat())
}

pub fn tools() -> Vec<Check> {
    let tool = |name, version: Result<String>, remedy| match version {
        Ok(version) => Check::new(name, version, remedy),
        Err(error) => Check::new(name, "", remedy).unless(false, Level::Warn, error.message),
    };
    let backend = mux::detect().unwrap_or_default();
    let remedy = match backend {
        Backend::Tmux => "Agents live in tmux panes. Install tmux 3.2 or later; planning works without it.",
        Backend::Herdr => {
            "Agents live in herdr panes. Start herdr 0.8.2 or later, or set MU_MUX=tmux; planning works without either."
        }
    };
    vec![
        tool(backend.into(), mux::configured().and_then(|mux| mux.version()), remedy),
        tool(
            "git",
            vcs::version(),
            "Workspaces and the Commits card need git, with jj too. Install git 2.39 or later.",
        ),
    ]
}

impl Check {
    /// A check that passes.
    pub fn new(name: &'static str, detail: impl Into<String>, remedy: &'static str) -> Self {
        Self { name, level: Level::Ok, detail: detail.into(), remedy, commands: Vec::new() }
    }

    pub fn unless(self, well: bool, level: Level, detail: impl Into<String>) -> Self {
        if well { self } else { Self { level, detail: detail.into(), ..self } }
    }

    /// One that has passed needs none.
    pub fn with(self, commands: impl IntoIterator<Item = Suggestion>) -> Self {
        if self.level == Level::Ok { self } else { Self { commands: commands.into_iter().collect(), ..self } }
    }

    pub fn is_problem(&self) -> bool {
        self.level <= Level::Warn
    }
}
