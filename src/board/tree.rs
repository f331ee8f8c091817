//! A graph unrolled into a tree, in which a task that was already shown is marked and not repeated.

use std::collections::HashSet;

use crate::model::graph::Toward;
use crate::model::{Result, Task};
use crate::store::Db;

pub struct Branch {
    pub task: Task,
    pub depth: usize,
    pub is_last: bool,
    pub is_repeat: bool,
}

/// Depth first, starting with `root`.
pub fn unroll(db: &Db, root: Task, toward: Toward) -> Result<Vec<Branch>> {
    let (mut seen, mut branches) = (HashSet::new(), Vec::new());
    let mut waiting = vec![(root, 0, true)];
    while let Some((task, depth, is_last)) = waiting.pop() {
        let is_repeat = !seen.insert(task.id);
        if !is_repeat {
            let children = db.neighbours(task.id, toward)?.into_iter().rev().enumerate();
            waiting.extend(children.map(|(from_end, child)| (child, depth + 1, from_end == 0)));
        }
        branches.push(Branch { task, depth, is_last, is_repeat });
    }
    Ok(branches)
}
