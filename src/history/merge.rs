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
    /// The `seq` of those.
    pub taken: std::ops::Range<i64>,
    /// In words, what was removed elsewhere and stays, and why.
    pub kept: Vec<String>,
    /// This database's own id, and the `seq` of its newest op.
    pub writer: Uid,
    pub head: i64,
}

/// What a power cut loses of this can be merged again, so it does not wait for the disk.
pub fn merge(writer: &mut Writer, ops: &[Op]) -> Result<Merged> {
    let tx = writer.begin(Durability::Relaxed)?;
    tx.expect_many_writes()?;
    let (mut clock, before, mut new) = (Clock::load(&tx)?, log::head(&tx)?, Vec::from_iter(ops));
    ops.iter().for_each(|op| clock.witness(op.hlc));
    if Op::insert_all(&tx, ops)? < ops.len() {
        let mut inserted = log::identities_after(&tx, before)?;
        new.retain(|op| inserted.remove(&op.identity()));
    }
    let taken = before + 1..log::head(&tx)? + 1;
    let (count, kept) = (new.len(), keep_those_in_use(&tx, &mut clock, before, &new)?);
    new.extend(&kept);
    // The history that a rebuild starts with is the one under which its jobs were authorised.
    if before > 0 {
        tx.mark_edited_jobs(before)?;
    }
    project_new(&tx, before, &new)?.into_iter().try_for_each(|key| clashes::note(&tx, key))?;
    clock.save(&tx)?;
    let words = |Op { label, task, fields, .. }: &Op| {
        let how = if task.is_some() { "deleted" } else { "torn down" };
        format!(
            "{label} was {how} elsewhere, and is kept {}; to be rid of it, remove it here",
            fields.remark.as_deref().unwrap_or_default()
        )
    };
    let kept = kept.iter().map(words).collect();
    let merged = Merged { new: count, taken, kept, writer: clock.writer, head: log::head(&tx)? };
    tx.commit().map(|()| merged)
}

/// A delete does not take with it work that it had not heard of. And only a teardown on this machine
/// can close its agents and save their checkouts.
fn keep_those_in_use(tx: &Tx, clock: &mut Clock, before: i64, new: &[&Op]) -> Result<Vec<Op>> {
    let mut kept = Vec::new();
    for &delete in new.iter().filter(|op| op.entity <= Entity::Task && op.verb == Verb::Del) {
        let Some(ws) = tx.workstream_by_uid(delete.workstream)? else { continue };
        let (intent, is_here) = match delete.task {
            Some(task) => ("task.keep", tx.task_by_uid(task)?.is_some()),
            None => ("workstream.keep", true),
        };
        if !is_here || folded(tx, delete.key)?.is_some_and(|row| row.alive) {
            continue;
        }
        let why = if delete.task.is_none() && tx.is_in_use(&ws)? {
            "since it has agents or workspaces"
        } else if log::newest_work(tx, delete, before)? > delete.follows {
            "since it has newer work"
        } else {
            continue;
        };
        let (at, writer, group) = (sys::now(), clock.writer, sys::random_uid());
        let fields = Fields::remark(format!("{why} on {}", sys::hostname()));
        let (actor, intent, hlc) = ("sync".into(), Some(intent.into()), clock.tick(at));
        let op = Op {
            hlc,
            writer,
            group,
            actor,
            intent,
            verb: Verb::Add,
            fields,
            at,
            follows: None,
            ..delete.clone()
        };
        op.insert(tx)?;
        kept.push(op);
    }
    Ok(kept)
}
