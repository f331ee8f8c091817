//! Bringing a plan in from a file. It is one action, and repeating it adds nothing twice and
//! overwrites no local edit.

mod apply;
mod beads;
mod foreign;
mod native;
pub mod typescript;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Crew, workstreams};
use crate::history::{Fields, log};
use crate::model::{Error, Kind, Result, Time, text};

#[derive(Debug, Default)]
pub struct Imported {
    pub format: &'static str,
    pub created_workstream: bool,
    pub tasks: usize,
    pub edges: usize,
    pub notes: usize,
    /// Tasks of the file that are here already, or were deleted here.
    pub existing: usize,
    /// Records that the file itself marks as deleted, or that are no tasks.
    pub skipped: usize,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, serde::Serialize)]
pub struct LeftOut {
    pub task: String,
    pub blocker: String,
    pub reason: &'static str,
}

/// A file's contents, in mu's terms.
#[derive(Default)]
struct Incoming {
    tasks: Vec<NewTask>,
    /// If one has to go to break a cycle, it is the latest.
    edges: Vec<NewEdge>,
    /// Leave out an edge that cannot be made, where otherwise the file is refused.
    lenient: bool,
    report: Imported,
}

struct NewTask {
    line: usize,
    name: String,
    fields: Fields,
    updated_at: Option<Time>,
    notes: Vec<Fields>,
}

struct NewEdge {
    line: usize,
    blocker: String,
    blocked: String,
    created_at: Option<Time>,
}

const LIMIT: u64 = 512 << 20;

impl Crew {
    pub fn import(&mut self, workstream: &str, source: impl Read, dry_run: bool) -> Result<Imported> {
        let mut bytes = Vec::new();
        source.take(LIMIT + 1).read_to_end(&mut bytes).map_err(|cause| invalid(cause.to_string()))?;
        check_size(bytes.len() as u64)?;
        let incoming = parse(decode(&bytes)?)?;
        let home = self.home_if_new(workstream)?;
        let mut action = self.act(log::IMPORT)?;
        action.expect_many_writes()?;
        let (ws, created_workstream) = workstreams::ensure(&mut action, workstream, home.as_ref())?;
        let imported = apply::apply(&mut action, &ws, incoming)?;
        if !dry_run {
            action.commit()?;
        }
        Ok(Imported { created_workstream, ..imported })
    }

    /// Every workstream of a database of the TypeScript mu, or only one, each under its own name.
    pub fn import_database(
        &mut self,
        file: &Path,
        only: Option<&str>,
        dry_run: bool,
    ) -> Result<Vec<(String, Imported)>> {
        let mut plans = typescript::read(file)?;
        let names: Vec<_> = plans.iter().map(|plan| plan.workstream.clone()).collect();
        plans.retain(|plan| only.is_none_or(|only| plan.workstream == only));
        if let Some(only) = only.filter(|_| plans.is_empty()) {
            let message = format!("it has no workstream {only:?}; it has: {}", text::some_of(&names, 8));
            return Err(Error::not_found("WorkstreamNotFoundError", message));
        }
        let (mut action, mut done) = (self.act(log::IMPORT)?, Vec::new());
        action.expect_many_writes()?;
        let now = action.at;
        for typescript::Plan { workstream, created_at, incoming } in plans {
            action.at = created_at.unwrap_or(now);
            let (ws, created_workstream) = workstreams::ensure(&mut action, &workstream, None)?;
            action.at = now;
            done.push((
                workstream,
                Imported { created_workstream, ..apply::apply(&mut action, &ws, incoming)? },
            ));
        }
        (!dry_run).then(|| action.commit()).transpose().map(|_| done)
    }
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > LIMIT { Err(invalid("the file is larger than the limit of 512 MiB")) } else { Ok(()) }
}

fn decode(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| {
        let line = bytes[..cause.valid_up_to()].split(|&byte| byte == b'\n').count();
        at_line(line)(invalid(text::NOT_UTF8))
    })
}

fn parse(text: &str) -> Result<Incoming> {
    let lines =
        (1..).zip(text.lines()).map(|(number, line)| (number, line.trim_start_matches('\u{feff}').trim()));
    let lines: Vec<_> = lines.filter(|(_, line)| !line.is_empty()).collect();
    let &(number, first) = lines.first().ok_or_else(|| invalid("the file holds no tasks"))?;
    let keys: HashMap<String, IgnoredAny> = record(number, first)?;
    if ["created_at", "issue_type", "_type"].iter().any(|key| keys.contains_key(*key)) {
        beads::read(&lines)
    } else {
        native::read(&lines)
    }
}

fn record<T: DeserializeOwned>(number: usize, line: &str) -> Result<T> {
    if !line.starts_with('{') || line == "{" {
        return Err(at_line(number)(invalid("expected JSON Lines: one whole object on each line")));
    }
    serde_json::from_str(line).map_err(|cause| {
        let message = cause.to_string().replace(" at line 1 column ", ", at column ");
        at_line(number)(invalid(text::excerpt(&message, 300)))
    })
}

fn at_line(number: usize) -> impl Fn(Error) -> Error {
    move |error| {
        let class = if error.kind == Kind::Usage { "ImportError" } else { error.class };
        Error { class, ..error.within(format!("line {number}")) }
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(Kind::Usage, "ImportError", message)
}
