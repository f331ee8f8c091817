//! Fields that two machines both changed, each before it had heard of the other's change.

use super::{Fields, Op, Verb, log};
use crate::model::{Result, Substate, Time, Uid};
use crate::store::{Db, Tx};

#[derive(Clone, Debug, PartialEq)]
pub struct Clash {
    pub key: Uid,
    /// As `workstream/name`.
    pub label: String,
    pub field: &'static str,
    pub kept: String,
    pub lost: String,
    /// Whether both sides claimed the task.
    pub is_of_claims: bool,
    pub at: Time,
}

/// Those that no later change has settled, newest first.
pub fn clashes(db: &Db) -> Result<Vec<Clash>> {
    let sql = "SELECT key FROM contested WHERE key IN (SELECT uid FROM tasks) OR key IN (SELECT uid FROM workstreams)";
    let mut all = Vec::new();
    for key in db.all(sql, [], |row| row.get(0))? {
        let ops = log::of_key(db, key)?;
        // An op has the names of its own time.
        let places = ops.first().into_iter().flat_map(|op| [Some(op.workstream), op.task]).flatten();
        let names = places.map(|place| log::name_of(db, place)).collect::<Result<Vec<_>>>()?;
        let label = names.into_iter().flatten().collect::<Vec<_>>().join("/");
        all.extend(among(ops).into_iter().map(|clash| Clash { label: label.clone(), ..clash }));
    }
    all.sort_by_key(|clash| std::cmp::Reverse(clash.at));
    Ok(all)
}

/// Call it when a merge has brought ops of a task or workstream that several writers have set.
pub(super) fn note(tx: &Tx, key: Uid) -> Result<()> {
    let is_contested = !among(log::of_key(tx, key)?).is_empty();
    tx.run(
        if is_contested {
            "REPLACE INTO contested VALUES (?)"
        } else {
            "DELETE FROM contested WHERE key = ?"
        },
        [key],
    )
    .map(drop)
}

fn among(mut ops: Vec<Op>) -> Vec<Clash> {
    ops.sort_by_key(Op::rank);
    let of_field = |field: usize| {
        // A release that names its claim is void if another has won, and so overwrites nothing.
        let writes = ops.iter().rev().filter(|op| op.fields.ends.is_none());
        let mut writes = writes.filter_map(|op| {
            let (name, value) = op.fields.in_words().into_iter().nth(field)?;
            Some((op, name, value?))
        });
        let (winner, field, kept) = writes.next()?;
        let is_unheard =
            |op: &Op| op.writer != winner.writer && op.verb == winner.verb && Some(op.hlc) > winner.follows;
        let (loser, _, lost) = writes.find(|(op, ..)| is_unheard(op))?;
        let is_claim = |op: &Op| {
            field == "state" && op.fields.state.as_ref().is_some_and(|it| it.substate == Substate::Active)
        };
        let (key, label, is_of_claims) =
            (winner.key, winner.label.clone(), is_claim(winner) && is_claim(loser));
        let is_new = winner.verb == Verb::Put || field == "title";
        (kept != lost && is_new).then(|| Clash {
            key,
            label,
            field,
            kept,
            lost,
            is_of_claims,
            at: winner.hlc.time(),
        })
    };
    (0..Fields::default().in_words().len()).filter_map(of_field).collect()
}
