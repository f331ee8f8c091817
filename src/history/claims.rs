//! Who held which task when.

use std::collections::HashMap;

use rusqlite::Row;

use super::op::COLUMNS;
use super::{Fields, Op};
use crate::model::{Result, Substate, Time, Uid};
use crate::store::Db;

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub task: Uid,
    pub holder: String,
    pub from: Time,
    /// Of its workflow, if the executor made the claim.
    pub phase: Option<String>,
    /// When it ended, and what the task then became.
    pub end: Option<(Time, Substate)>,
}

/// Every claim of a workstream, oldest first.
pub fn claims(db: &Db, workstream: Uid) -> Result<Vec<Claim>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM ops WHERE workstream = ? AND entity = 'task' AND instr(payload, '\"state\"')
         ORDER BY op = 'put', hlc, writer"
    );
    // For each task, its fields so far and its claim in force.
    let (mut claims, mut tasks) = (Vec::<Claim>::new(), HashMap::<Uid, (Fields, Option<usize>)>::new());
    let take_in = |row: &Row| {
        let op = Op::from_row(row)?;
        let (fields, open) = tasks.entry(op.key).or_default();
        let before = fields.state.as_ref().and_then(|state| state.claim);
        *fields = std::mem::take(fields).then(op.fields);
        if let Some(state) = fields.state.as_ref().filter(|state| state.claim != before) {
            open.take().into_iter().for_each(|at| claims[at].end = Some((op.at, state.substate)));
            if let Some(holder) = state.holder.as_ref().filter(|_| state.claim.is_some()) {
                let from = state.claimed_at.unwrap_or(op.at);
                *open = Some(claims.len());
                claims.push(Claim {
                    task: op.key,
                    holder: holder.name.clone(),
                    from,
                    phase: None,
                    end: None,
                });
            }
        }
        Ok(())
    };
    db.all(&sql, [workstream], take_in)?;
    let mut phases = db.phases_of_claims()?;
    claims.iter_mut().for_each(|claim| claim.phase = phases.remove(&(claim.task, claim.from)));
    claims.sort_by_key(|claim| claim.from);
    Ok(claims)
}
