//! A task that the executor may run, and how far it has got. This is all of the executor's state.

use serde::Serialize;
use strum::{Display, EnumString};

use super::{Status, Task, Time, Uid};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub task: Uid,
    pub workstream: Uid,
    pub is_on: bool,
    pub terms: Terms,
    /// Stands for the machine and the database in which it was authorised.
    pub place: Uid,
    /// Another machine has changed its brief since.
    pub is_edited: bool,
    pub stage: Stage,
    pub phase: String,
    /// Whether the phase passes judgement on another's work.
    pub judges: bool,
    /// The verdict of the phase, once it is checking.
    pub is_approved: bool,
    /// How often it has had to go back, or to try again.
    pub setbacks: u32,
    /// The name of its workspace, and of each phase's agent in turn.
    pub agent: Option<String>,
    /// That of its latest agent.
    pub run: Option<Uid>,
    /// Why the last try did not do, for the next agent.
    pub feedback: Option<String>,
    pub was_reminded: bool,
    pub hold: Option<Hold>,
    pub why: String,
    /// When the hold ends by itself.
    pub until: Option<Time>,
    /// Its last change.
    pub since: Time,
    /// The commit that its latest phase was given to judge.
    pub judged: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    /// With commas: a CLI, and any number of `phase=CLI`.
    pub cli: String,
    pub workflow: String,
    /// The ceiling on tries.
    pub max: u32,
    pub lands: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// For its blockers, or for room.
    #[default]
    Waiting,
    Starting,
    Working,
    /// The phase's agent has given its verdict.
    Checking,
    /// Or without `--land`, only closing.
    Landing,
    /// The task is closed, and its agent and checkout are yet to go.
    Leaving,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Hold {
    Backoff,
    /// A usage limit.
    Limit,
    /// The base lacks a blocker's work.
    Blockers,
    /// Its agent has stopped without a verdict.
    Idle,
    /// Until it is authorised again.
    Stuck,
}

/// Who the log says acted, and the kind of its lines.
pub const EXECUTOR: &str = "executor";

impl Job {
    /// Whether the task is in progress in the name of its latest agent, which may have gone.
    pub fn holds(&self, task: &Task) -> bool {
        let holder = task.state.holder.as_ref().and_then(|holder| holder.run);
        task.status() == Status::InProgress && holder.is_some() && holder == self.run
    }

    /// Whether its workflow has begun and not ended.
    pub fn is_under_way(&self) -> bool {
        self.is_on && self.run.is_some() && !matches!(self.stage, Stage::Leaving | Stage::Done)
    }

    pub fn is_stuck(&self) -> bool {
        self.hold == Some(Hold::Stuck)
    }

    pub fn owes_a_verdict(&self) -> bool {
        self.is_on && self.judges && matches!(self.stage, Stage::Waiting | Stage::Starting | Stage::Working)
    }

    pub fn hold(&mut self, hold: Hold, why: impl Into<String>, until: Option<Time>) {
        (self.hold, self.why, self.until) = (Some(hold), why.into(), until);
    }

    pub fn go_on(&mut self) {
        (self.hold, self.why, self.until) = (None, String::new(), None);
    }

    /// Its phase, or what is being done between phases.
    pub fn doing(&self) -> &str {
        match self.stage {
            Stage::Landing if self.terms.lands => "landing",
            Stage::Checking => "handed in",
            _ => &self.phase,
        }
    }
}

impl Terms {
    /// What was asked for this phase outranks the workflow's choice, which outranks the task's.
    pub fn cli_for<'a>(&'a self, phase: &str, chosen: Option<&'a str>) -> Option<&'a str> {
        let own = self.cli.split(',').find_map(|part| part.strip_prefix(phase)?.strip_prefix('='));
        own.or(chosen).or(self.cli.split(',').find(|part| !part.is_empty() && !part.contains('=')))
    }
}

/// Whether an agent's error says that its account has run out for now.
pub fn is_usage_limit(error: &str) -> bool {
    let error = error.to_lowercase().replace(['_', '-'], " ");
    let signs = [
        "usage limit",
        "rate limit",
        "hit your limit",
        "hour limit",
        "weekly limit",
        "quota",
        "too many requests",
    ];
    signs.iter().any(|sign| error.contains(sign))
        || error.split(|c: char| !c.is_alphanumeric()).any(|word| word == "429")
}
