//! Taking in ops from another database, in any order and any number of times.

use super::clock::Clock;
use super::fold::folded;
use super::project::project_new;
use super::{Entity, Fields, Op, Verb, clashes, log};
use crate::model::{Result, Uid};
use crate::store::{Durability, Tx, Writer};
use crate::sys;

pub struct Merged {
    /// How many of the ops were new.
    pub new: usize,
    /// The workstreams that were torn down elsewhere, and stay since they are in use here.
    pub kept: Vec<String>,
    /// This database's own id, and the `seq` of its newest op.
    pub writer: Uid,
    pub head: i64,
}

/// What a power cut loses of this can be merged again, so it does not wait for the disk.
pub fn merge(writer: &mut Writer, ops: &[Op]) -> Result<Merged> {
    let tx = writer.begin(Durability::Relaxed)?;
    tx.expect_many_writes()?;
    let (mut clock, before, mut new) = (Clock::load(&tx)?, log::head(&tx)?, Vec::new());
    for op in ops {
        clock.witness(op.hlc);
        if op.insert(&tx)? {
            new.push(op);
        }
    }
    let (count, kept) = (new.len(), keep_those_in_use(&tx, &mut clock, &new)?);
    new.extend(&kept);
    project_new(&tx, before, &new)?.into_iter().try_for_each(|key| clashes::note(&tx, key))?;
    clock.save(&tx)?;
    let kept = kept.iter().map(|op| op.label.clone()).collect();
    let merged = Merged { new: count, kept, writer: clock.writer, head: log::head(&tx)? };
    tx.commit().map(|()| merged)
}

/// Only a teardown on this machine can close its agents and save their checkouts.
fn keep_those_in_use(tx: &Tx, clock: &mut Clock, new: &[&Op]) -> Result<Vec<Op>> {
    let mut kept = Vec::new();
    for &teardown in new.iter().filter(|op| (op.entity, op.verb) == (Entity::Workstream, Verb::Del)) {
        let Some(ws) = tx.workstream_by_uid(teardown.key)? else { continue };
        if tx.is_in_use(&ws)? && folded(tx, ws.uid)?.is_some_and(|row| !row.alive) {
            let (at, writer, group) = (sys::now(), clock.writer, sys::random_uid());
            let fields = Fields::remark(format!("since it has agents or workspaces on {}", sys::hostname()));
            let (actor, intent) = ("sync".into(), Some("workstream.keep".into()));
            let (hlc, verb, label) = (clock.tick(at), Verb::Add, ws.name);
            let op = Op { hlc, writer, group, actor, intent, verb, label, fields, at, ..teardown.clone() };
            op.insert(tx)?;
            kept.push(op);
        }
    }
    Ok(kept)
}
