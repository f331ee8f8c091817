//! What is read only when someone looks at one thing closely.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use super::Event;
use super::find::{Hit, find};
use super::lanes::{Lane, lanes};
use super::past::{Cue, Past};
use super::usage::{self, Usage};
use crate::history::log::{self, Entry, Query};
use crate::history::replay::Reel;
use crate::history::{Entity, Op};
use crate::model::message::Posted;
use crate::model::{AgentState, Error, Note, Result, Task, Time, Uid, Workspace, Workstream};
use crate::mux::Opened;
use crate::mux::wall::{self, Shown};
use crate::store::{Db, Whose};
use crate::sys::Paths;
use crate::vcs::{Diff, Work};

#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    /// Its story, or that up to a time.
    Task(Uid, Option<Time>),
    Entry(i64),
    Run(Uid),
    Work(Workspace),
    Diff(PathBuf, Diff),
    /// The panes of these runs.
    Wall(Vec<Uid>),
    /// Of a workstream.
    Lanes(Uid),
    /// The latest of a workstream.
    Messages(Uid),
    /// The one that holds this message.
    Thread(i64),
    Find(String),
    Past(Workstream, Cue),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Story(Vec<Moment>, Usage),
    Entry(Box<Entry>),
    /// The screen has its colours, as escapes. The error says why there is none.
    Run {
        turns: Vec<Turn>,
        usage: Usage,
        screen: std::result::Result<String, String>,
    },
    Work(Box<Workspace>, Work),
    Diff(String),
    Wall(Vec<(Uid, Shown)>),
    Lanes(Vec<Lane>),
    Messages(Vec<Posted>),
    Thread(Vec<Posted>),
    Hits(Vec<Hit>),
    Past(Box<Past>),
    Failure(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub since: Time,
    pub state: AgentState,
    pub detail: Option<String>,
}

/// One step of a task's story.
#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    Note(Note),
    Change(Event),
}

const PANE_LINES: usize = 300;
const MESSAGES: u32 = 300;

impl Topic {
    /// `reel` is what a replay keeps between steps.
    pub fn read(&self, db: &Db, paths: &Paths, reel: &mut Option<Reel>) -> Content {
        let gone = || Error::not_found("NotFoundError", "It has been removed.");
        let mut read = || match self {
            Self::Task(uid, until) => {
                let mut moments = db.snapshot(|db| story(db, &db.task_by_uid(*uid)?.ok_or_else(gone)?))?;
                moments.retain(|moment| until.is_none_or(|until| moment.at() <= until));
                let usage = until.is_none().then(|| usage::total(db, Whose::Task(*uid))).transpose()?;
                Ok(Content::Story(moments, usage.unwrap_or_default()))
            }
            Self::Entry(seq) => {
                let mut found =
                    log::entries(db, &Query { after: Some(seq - 1), most: Some(1), ..Query::default() })?;
                Ok(Content::Entry(found.pop().ok_or_else(gone)?.into()))
            }
            Self::Run(token) => {
                let run = db.run_by_token(*token)?.ok_or_else(gone)?;
                let screen = match &run.ending {
                    None => Opened::of(&run, db.mark()?)
                        .read(Some(PANE_LINES), true)
                        .map_err(|error| error.message),
                    Some(ending) => std::fs::read_to_string(paths.last_output(run.token))
                        .map_err(|_| format!("The agent has ended ({}), and its pane with it.", ending.how)),
                };
                let turns = db.recent_states(*token, 5)?.into_iter().rev();
                Ok(Content::Run {
                    turns: turns.map(|(since, state, detail)| Turn { since, state, detail }).collect(),
                    usage: usage::total(db, Whose::Run(*token))?,
                    screen,
                })
            }
            Self::Work(workspace) => {
                Ok(Content::Work(workspace.clone().into(), Work::of(workspace, &paths.scratch())?))
            }
            Self::Diff(folder, diff) => diff.patch(folder, &paths.scratch()).map(Content::Diff),
            Self::Wall(tokens) => {
                let runs =
                    db.agents()?.into_iter().map(|agent| agent.run).filter(|run| tokens.contains(&run.token));
                Ok(Content::Wall(wall::screens(&runs.collect::<Vec<_>>(), db.mark()?)))
            }
            Self::Lanes(workstream) => db.snapshot(|db| lanes(db, *workstream)).map(Content::Lanes),
            Self::Messages(workstream) => db.snapshot(|db| threads(db, *workstream)).map(Content::Messages),
            Self::Thread(id) => db.snapshot(|db| db.thread(*id)).map(Content::Thread),
            Self::Find(typed) => db.snapshot(|db| find(db, typed)).map(Content::Hits),
            Self::Past(ws, cue) => {
                Ok(Content::Past(db.snapshot(|db| Past::read(db, reel, ws, *cue))?.into()))
            }
        };
        read().unwrap_or_else(|error: Error| Content::Failure(error.message))
    }

    /// How often to read it again. `None` for what changes only with the database.
    pub fn interval(&self) -> Option<Duration> {
        match self {
            Self::Task(..) | Self::Entry(_) | Self::Lanes(_) | Self::Find(_) | Self::Past(..) => None,
            Self::Messages(_) | Self::Thread(_) => None,
            Self::Run(_) | Self::Wall(_) => Some(Duration::from_millis(500)),
            Self::Diff(_, Diff::Commit(_)) => Some(Duration::from_secs(3600)),
            Self::Work(_) | Self::Diff(..) => Some(Duration::from_secs(10)),
        }
    }
}

/// A task's notes and history, oldest first.
fn story(db: &Db, task: &Task) -> Result<Vec<Moment>> {
    let history = log::of_task(db, task.uid)?;
    // The blockers that it was born with are no events of their own.
    let birth = history.first().map(|entry| entry.op.group);
    let is_told = |op: &Op| op.entity == Entity::Task || op.entity == Entity::Edge && Some(op.group) != birth;
    let changes = history.iter().filter(|entry| is_told(&entry.op)).map(Event::of);
    let mut moments: Vec<_> = changes.map(Moment::Change).collect();
    moments.extend(db.notes(task.id)?.into_iter().map(Moment::Note));
    // An imported note can be older than the adding of its task.
    let is_birth = |moment: &Moment| matches!(moment, Moment::Change(event) if event.entity == Entity::Task && event.verb == "added");
    moments.sort_by_key(|moment| (!is_birth(moment), moment.at()));
    Ok(moments)
}

/// The latest messages. The thread that was last written to comes first, and each runs from old to new.
fn threads(db: &Db, workstream: Uid) -> Result<Vec<Posted>> {
    let (mut latest, mut ranks) = (db.latest_messages(workstream, MESSAGES)?, HashMap::new());
    for (rank, posted) in latest.iter().enumerate() {
        ranks.entry(posted.message.thread).or_insert(rank);
    }
    latest.sort_by_key(|posted| (ranks[&posted.message.thread], posted.message.id));
    Ok(latest)
}

/// The exact `REMOTE: host:path` lines in the notes of unclosed tasks, as (task, host, path).
pub fn remote_workers(db: &Db, ws: &Workstream) -> Result<Vec<(String, String, String)>> {
    let mut found = Vec::new();
    for (task, note) in db.notes_mentioning(ws, "REMOTE: ")? {
        let places =
            note.lines().filter_map(|line| line.strip_prefix("REMOTE: ")?.trim_end().split_once(':'));
        for (host, path) in places {
            let worker = (task.clone(), host.to_owned(), path.to_owned());
            let is_word = |part: &str| !part.is_empty() && !part.contains(char::is_whitespace);
            if is_word(host) && is_word(path) && !found.contains(&worker) {
                found.push(worker);
            }
        }
    }
    Ok(found)
}

impl Moment {
    pub fn at(&self) -> Time {
        match self {
            Self::Note(note) => note.created_at,
            Self::Change(event) => event.at,
        }
    }
}
