//! The merge rules: from the ops of one key to that row's value.

use super::op::COLUMNS;
use super::{Fields, Op, Verb};
use crate::model::{Result, Uid};
use crate::store::Db;

#[derive(Debug, PartialEq)]
pub struct Folded {
    /// Whether the row exists, as far as its own ops say. It also needs its parents to exist.
    pub alive: bool,
    pub fields: Fields,
    pub workstream: Uid,
    pub task: Option<Uid>,
    pub blocker: Option<Uid>,
    pub label: String,
}

/// `None` when the key has no ops.
pub fn folded(db: &Db, key: Uid) -> Result<Option<Folded>> {
    Ok(fold(db.all(&format!("SELECT {COLUMNS} FROM ops WHERE key = ?"), [key], Op::from_row)?))
}

/// The newest add or delete says whether the row exists, and the newest write of a field wins.
/// Any put beats any add, so creating on one machine what another has already created and worked
/// on, as when both import one plan, undoes none of that work.
fn fold(mut ops: Vec<Op>) -> Option<Folded> {
    ops.sort_by_key(|op| (op.verb == Verb::Put, op.hlc, op.writer));
    let Op { workstream, task, blocker, label, .. } = ops.last()?;
    let mut row = Folded {
        alive: false,
        fields: Fields::default(),
        workstream: *workstream,
        task: *task,
        blocker: *blocker,
        label: label.clone(),
    };
    for Op { verb, fields: new, .. } in ops {
        row.alive = if verb == Verb::Put { row.alive } else { verb == Verb::Add };
        let old = row.fields;
        let in_force = old.state.as_ref().and_then(|state| state.claim);
        row.fields = Fields {
            name: new.name.or(old.name),
            title: new.title.or(old.title),
            impact: new.impact.or(old.impact),
            effort_days: new.effort_days.or(old.effort_days),
            state: new.state.filter(|_| new.ends.is_none() || new.ends == in_force).or(old.state),
            author: new.author.or(old.author),
            content: new.content.or(old.content),
            created_at: new.created_at.or(old.created_at),
            ends: None,
            remark: None,
        };
    }
    Some(row)
}
