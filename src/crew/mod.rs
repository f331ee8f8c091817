//! Everything that acts. Each verb is a method of [`Crew`] that returns what happened as a value;
//! putting that into words is for the caller.

mod adopt;
mod agents;
mod claims;
mod control;
mod edges;
mod executor;
mod hooks;
mod identity;
pub mod import;
pub mod launch;
mod lifecycle;
mod messages;
mod reap;
mod rebuild;
mod script;
mod send;
mod session;
mod spawn;
mod sql;
mod sync;
mod tasks;
mod teardown;
mod undo;
mod usage;
pub mod wait;
mod workspaces;
mod workstreams;

use std::collections::HashSet;
use std::fs::File;
use std::time::Instant;

pub use agents::Disposal;
pub use claims::{Claim, Claimant};
pub use edges::Rewired;
pub use executor::{Choice, News, Orders, Outlook, Permit, Stay};
pub use identity::Caller;
pub use lifecycle::{Closing, Moved};
pub use messages::Draft;
pub use reap::Reaped;
pub use rebuild::{Rebuilt, rebuild};
pub use send::Sending;
pub use session::Session;
pub use spawn::{Spawn, Spawned};
pub use sync::Synced;
pub use tasks::NewTask;
pub use undo::{Undoing, Undone};
pub use workspaces::{Freeing, Landed, Refreshed, Removed, Staleness};

use crate::history::{Action, Subject};
use crate::model::{Agent, Result, Task, Workstream};
use crate::store::{Db, Writer};
use crate::sys::{Paths, lock};

pub struct Crew {
    pub paths: Paths,
    pub caller: Caller,
    /// Is told what a verb is waiting for.
    pub progress: fn(&str),
    /// Is told of trouble that fails no verb.
    pub warn: fn(&str),
    sync_warnings: HashSet<String>,
    /// The newest op before the latest sync, and when that was, if sync is on.
    synced: Option<(i64, Instant)>,
    writer: Writer,
}

/// A task, agent or workspace, by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ref {
    pub workstream: String,
    pub name: String,
}

impl Crew {
    /// `scope` is the workstream that the command names, which tells same-named agents apart.
    pub fn open(paths: Paths, scope: Option<&str>) -> Result<Self> {
        let writer = Writer::open(&paths.db)?;
        Ok(Self::new(Caller::identify(&writer, scope)?, writer, paths))
    }

    /// A hook knows its run, and has no time to ask tmux who is calling.
    pub fn open_for_hook(paths: Paths) -> Result<Self> {
        Ok(Self::new(Caller { agent: None, actor: "hook".into() }, Writer::open(&paths.db)?, paths))
    }

    fn new(caller: Caller, writer: Writer, paths: Paths) -> Self {
        Self {
            caller,
            paths,
            progress: |_| (),
            warn: |_| (),
            sync_warnings: HashSet::new(),
            synced: None,
            writer,
        }
    }

    pub fn db(&self) -> &Db {
        &self.writer
    }

    /// For a verb that has written, and has to wait for something else.
    pub fn get_ready_to_close(&self) {
        self.writer.checkpoint();
    }

    pub fn agent(&self, named: &Ref) -> Result<(Workstream, Agent)> {
        let ws = self.db().workstream(&named.workstream)?;
        self.db().agent(&ws, &named.name).map(|agent| (ws, agent))
    }

    /// Writes the user's own line in the log, and returns its `seq`.
    pub fn log(&mut self, workstream: &str, kind: &str, words: &str) -> Result<i64> {
        let mut action = Action::begin(&mut self.writer, &self.caller.actor, None)?;
        let ws = workstreams::existing_or_scratch(&mut action, workstream)?;
        action.line(&Subject::workstream(&ws), kind, words)?;
        let seq = crate::history::log::head(&action)?;
        action.commit()?;
        Ok(seq)
    }

    fn act(&mut self, intent: &'static str) -> Result<Action<'_>> {
        Action::begin(&mut self.writer, &self.caller.actor, Some(intent))
    }

    /// Begins an action on one task, which is read inside the transaction.
    fn act_on(&mut self, intent: &'static str, task: &Ref) -> Result<(Action<'_>, Workstream, Task)> {
        let action = self.act(intent)?;
        let ws = action.workstream(&task.workstream)?;
        let task = action.task(&ws, &task.name)?;
        Ok((action, ws, task))
    }

    /// Held while panes or checkouts change, which takes too long to do inside a transaction.
    fn take_turn(&self) -> Result<File> {
        lock::acquire(&self.paths.lock("crew")?)
    }
}
