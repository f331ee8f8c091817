//! A task, its notes, and the orders in which tasks are listed.

use strum::{Display, EnumString, VariantNames};

use super::{Error, Result, State, Status, Substate, Time, Uid};

pub const DEFAULT_IMPACT: u8 = 50;
pub const DEFAULT_EFFORT_DAYS: f64 = 1.0;

/// A row number in this database. `Uid` is the identity that other machines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub i64);

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub uid: Uid,
    pub name: String,
    pub title: String,
    pub state: State,
    pub impact: u8,
    pub effort_days: f64,
    /// The live agent on this machine that holds the task, if one does.
    pub owner: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub author: Option<String>,
    pub content: String,
    pub created_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Order {
    Roi,
    Recency,
    Age,
    Id,
}

impl Task {
    pub fn status(&self) -> Status {
        self.state.status()
    }

    pub fn is_closed(&self) -> bool {
        self.status() == Status::Closed
    }

    pub fn is_parked(&self) -> bool {
        self.state.substate == Substate::Parked
    }

    pub fn roi(&self) -> f64 {
        f64::from(self.impact) / self.effort_days
    }

    /// The machine on which it is in progress, unless that is `here`.
    pub fn elsewhere(&self, here: &str) -> Option<&str> {
        let holder = self
            .state
            .holder
            .as_ref()
            .filter(|_| self.status() == Status::InProgress && self.owner.is_none())?;
        (holder.machine != here).then_some(&holder.machine)
    }

    /// As `holder_name`, with the machine if it is in progress on another than `here`.
    pub fn holder_from(&self, here: &str) -> Option<String> {
        let place =
            self.elsewhere(here).map(|machine| format!("@{}", machine.split('.').next().unwrap_or(machine)));
        Some(format!("{}{}", self.holder_name()?, place.unwrap_or_default()))
    }

    /// Who has the task or last had it: a live agent, one that has gone, or a `--self` actor.
    pub fn holder_name(&self) -> Option<&str> {
        self.owner.as_deref().or(self.state.holder.as_ref().map(|holder| holder.name.as_str()))
    }
}

impl Order {
    /// Least for the task that comes first.
    pub fn key(self, task: &Task) -> (i64, u64, &str) {
        // The bits of positive numbers are in the order of the numbers.
        match self {
            Self::Roi => (-task.roi().to_bits().cast_signed(), task.effort_days.to_bits(), &task.name),
            Self::Recency => (-task.updated_at.0, 0, &task.name),
            Self::Age => (task.created_at.0, 0, &task.name),
            Self::Id => (0, 0, &task.name),
        }
    }
}

pub fn check_impact(impact: i64) -> Result<u8> {
    match u8::try_from(impact) {
        Ok(impact @ 1..=100) => Ok(impact),
        _ => Err(Error::usage(format!("impact must be a whole number from 1 to 100, not {impact}"))),
    }
}

/// The bounds keep every ROI, and every sum of efforts, finite.
pub fn check_effort(days: f64) -> Result<f64> {
    if (1e-6..=1e6).contains(&days) {
        Ok(days)
    } else {
        Err(Error::usage(format!("effort must be a number of days from 0.000001 to 1000000, not {days:?}")))
    }
}
