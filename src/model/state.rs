//! Where a task stands and who holds it. This is one value, and merges as one.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::{Time, Uid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantNames, Serialize)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Open,
    InProgress,
    Closed,
}

/// Each substate belongs to one status, so a pair that does not fit cannot be written down.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Substate {
    #[default]
    Todo,
    Parked,
    Active,
    Done,
    Rejected,
    Wontfix,
    Duplicate,
    Superseded,
}

impl Status {
    pub fn default_substate(self) -> Substate {
        match self {
            Self::Open => Substate::Todo,
            Self::InProgress => Substate::Active,
            Self::Closed => Substate::Done,
        }
    }
}

impl Substate {
    pub fn status(self) -> Status {
        match self {
            Self::Todo | Self::Parked => Status::Open,
            Self::Active => Status::InProgress,
            Self::Done | Self::Rejected | Self::Wontfix | Self::Duplicate | Self::Superseded => {
                Status::Closed
            }
        }
    }

    /// `OPEN` for a default substate, `OPEN/parked` for any other.
    pub fn label(self) -> String {
        let status = self.status();
        if self == status.default_substate() { status.to_string() } else { format!("{status}/{self}") }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub name: String,
    pub machine: String,
    /// The token of the agent's run. A `--self` claim has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Uid>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub substate: Substate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    /// Names the claim in force, so that a release can say which one it ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Uid>,
    /// The latest claim, whether or not it is still in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claimed_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<Time>,
}

impl Holder {
    /// An agent is known by its run, whatever it or its machine is called by now.
    pub fn is(&self, other: &Self) -> bool {
        self == other || self.run.is_some() && self.run == other.run
    }
}

impl State {
    pub fn status(&self) -> Status {
        self.substate.status()
    }

    /// This state after a move, with its times and claim kept consistent. `claim` is used when the
    /// move starts one: when the task enters progress, or changes hands while in it.
    pub fn moved(&self, substate: Substate, holder: Option<Holder>, now: Time, claim: Uid) -> Self {
        let active = substate == Substate::Active;
        let starts = active && (self.substate != Substate::Active || holder != self.holder);
        Self {
            substate,
            holder,
            claim: if starts { Some(claim) } else { self.claim.filter(|_| active) },
            claimed_at: if starts { Some(now) } else { self.claimed_at },
            closed_at: (substate.status() == Status::Closed).then(|| self.closed_at.unwrap_or(now)),
        }
    }
}
