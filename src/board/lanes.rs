//! What each agent of a workstream did when.

use std::collections::BTreeMap;

use crate::history::claims::{Claim, claims};
use crate::model::{AgentState, Result, Time, Uid};
use crate::store::Db;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lane {
    /// An agent's, over all of its runs, or that of someone who claimed with `--self`.
    pub name: String,
    /// Oldest first.
    pub claims: Vec<Claim>,
    /// Each lasts until the next. `None` while no agent of this name was running.
    pub states: Vec<(Time, Option<AgentState>)>,
}

/// By name.
pub(super) fn lanes(db: &Db, workstream: Uid) -> Result<Vec<Lane>> {
    let mut lanes = BTreeMap::<String, Lane>::new();
    for claim in claims(db, workstream)? {
        lanes.entry(claim.holder.clone()).or_default().claims.push(claim);
    }
    for (name, since, state) in db.state_changes(workstream)? {
        lanes.entry(name).or_default().states.push((since, state));
    }
    Ok(lanes.into_iter().map(|(name, lane)| Lane { name, ..lane }).collect())
}

impl Lane {
    /// The states between two times, each with how many milliseconds of them it took.
    pub fn states_within(&self, from: Time, to: Time) -> impl Iterator<Item = (AgentState, i64)> {
        let first = self.states.partition_point(|(since, _)| *since <= from).saturating_sub(1);
        let within = (first..self.states.len()).take_while(move |&at| self.states[at].0 < to);
        within.filter_map(move |at| {
            let until = self.states.get(at + 1).map_or(to, |next| next.0.min(to));
            Some((self.states[at].1?, until.0 - self.states[at].0.max(from).0))
        })
    }
}
