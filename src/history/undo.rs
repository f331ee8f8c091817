//! The inverse of one action. It is judged by values and not by ops, so a later change that has
//! itself been undone is no obstacle.

use std::collections::{BTreeMap, BTreeSet};

use super::fold::{Folded, fold};
use super::{Action, Entity, Fields, Hlc, Op, Verb, log};
use crate::model::{Result, Uid, text};
use crate::store::Db;

#[derive(Default)]
pub struct Inverse {
    /// In the order in which they apply, and yet to be stamped.
    pub ops: Vec<Op>,
    /// The later work that they would overwrite or hide, in words.
    pub conflicts: Vec<String>,
}

/// `action` has the ops of one group.
pub fn inverse(db: &Db, action: &[Op]) -> Result<Inverse> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    action
        .iter()
        .filter(|op| op.entity.is_of_the_plan())
        .for_each(|op| by_key.entry((op.entity, op.key)).or_default().push(op));
    let end = action.iter().map(|op| op.hlc).max().unwrap_or(Hlc(0));
    let (mut inverse, mut hidden) = (Inverse::default(), BTreeSet::new());
    for own in by_key.into_values() {
        let (first, history) = (own[0], log::of_key(db, own[0].key)?);
        let until = |limit: Hlc| state(history.iter().filter(|op| op.hlc <= limit));
        let [before, after, now] = [Hlc(first.hlc.0 - 1), end, Hlc(i64::MAX)].map(until);
        let draft = |verb, fields: Fields| {
            let remark = (first.entity == Entity::Edge).then(|| first.fields.remark.clone()).flatten();
            Op { verb, fields: Fields { remark, ..fields }, follows: None, ..first.clone() }
        };
        if after.0 && !before.0 {
            if now.0 {
                inverse.ops.push(draft(Verb::Del, Fields::default()));
                hidden.extend(log::keys_under(db, first.entity, first.key, end)?);
            }
            continue;
        }
        // What the action changed, as it was before, apart from what is that way again.
        let wanted = before.1.apart_from(&after.1).masking(&before.1.apart_from(&now.1));
        // Adding what was there already, as another machine's import of one plan does, changed nothing.
        let wanted = if first.intent.as_deref() == Some(log::IMPORT) { undated(wanted) } else { wanted };
        if wanted != Fields::default() {
            let overwritten = wanted.masking(&now.1.apart_from(&after.1));
            if after.0 && !now.0 || overwritten != Fields::default() {
                inverse.conflicts.push(conflict(&history, &overwritten, end));
            }
            inverse.ops.push(draft(if first.entity == Entity::Edge { Verb::Add } else { Verb::Put }, wanted));
        }
        if before.0 && !after.0 && !now.0 {
            inverse.ops.push(draft(Verb::Add, Fields::default()));
        }
    }
    for key in hidden {
        let history = log::of_key(db, key)?;
        let [then, now] =
            [end, Hlc(i64::MAX)].map(|limit| state(history.iter().filter(|op| op.hlc <= limit)));
        let [then, now] = [then, now].map(|(is_there, fields)| (is_there, undated(fields)));
        if now.0 && now != then && is_visible(db, &history[0])? {
            let changed = if then.0 { now.1.apart_from(&then.1) } else { Fields::default() };
            inverse.conflicts.push(conflict(&history, &changed, end));
        }
    }
    // What hangs from a row goes before it, and comes back after it.
    inverse.ops.sort_by_key(|op| if op.verb == Verb::Del { -1 - op.entity as i8 } else { op.entity as i8 });
    Ok(inverse)
}

impl Action<'_> {
    pub fn carry_out(&mut self, inverse: &Inverse) -> Result<()> {
        inverse.ops.iter().try_for_each(|op| self.repeat(op))
    }
}

/// Whether the row exists after these ops, and its fields with their defaults.
fn state<'a>(ops: impl Iterator<Item = &'a Op>) -> (bool, Fields) {
    let ops: Vec<_> = ops.collect();
    let is_task = ops.first().is_some_and(|op| op.entity == Entity::Task);
    fold(ops)
        .map(|Folded { alive, fields, .. }| (alive, if is_task { fields.or_defaults() } else { fields }))
        .unwrap_or_default()
}

fn undated(fields: Fields) -> Fields {
    Fields { created_at: None, ..fields }
}

fn is_visible(db: &Db, op: &Op) -> Result<bool> {
    op.task.iter().chain(&op.blocker).try_fold(true, |all, &task| Ok(all && db.task_by_uid(task)?.is_some()))
}

fn conflict(history: &[Op], changed: &Fields, since: Hlc) -> String {
    let later = || history.iter().filter(|op| op.hlc > since);
    let named: Vec<_> =
        changed.in_words().into_iter().filter_map(|(name, value)| value.map(|_| name)).collect();
    let culprit =
        later().filter(|op| op.fields.masking(changed) != Fields::default()).max_by_key(|op| op.hlc);
    let Some(op) = culprit.or(later().max_by_key(|op| op.hlc)) else { return String::new() };
    let what = match (op.verb, op.entity) {
        _ if !named.is_empty() => format!("{} was changed", text::some_of(&named, 6)),
        (Verb::Del, _) => format!("the {} was deleted", op.entity),
        (_, Entity::Note | Entity::Edge) => {
            format!("{} was added", if op.entity == Entity::Note { "a note" } else { "a blocker" })
        }
        _ => "it was added".into(),
    };
    format!(
        "{}: {what} since by {} ({})",
        op.label,
        op.group.short(8),
        op.intent.as_deref().unwrap_or_default()
    )
}

/// The undoable actions whose id starts so. Two are enough to show that it names no one action.
pub fn actions_starting(db: &Db, prefix: &str) -> Result<Vec<Uid>> {
    let bound = |fill: &str| {
        format!("{prefix}{}", fill.repeat(16usize.saturating_sub(prefix.len()))).parse::<Uid>().ok()
    };
    let Some((low, high)) = bound("0").zip(bound("f")).filter(|_| (1..=16).contains(&prefix.len())) else {
        return Ok(Vec::new());
    };
    let sql = format!(
        "SELECT DISTINCT group_id FROM ops WHERE group_id BETWEEN ? AND ? AND {} LIMIT 2",
        log::OF_THE_PLAN
    );
    db.all(&sql, [low, high], |row| row.get(0))
}
