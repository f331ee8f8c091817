//! mu's own plan format: JSON Lines of `id`, `title`, `blockedBy`, `impact`, `effortDays` and `note`.

use std::collections::HashMap;

use serde::Deserialize;

use super::{Imported, Incoming, NewEdge, NewTask, at_line, invalid, record};
use crate::history::Fields;
use crate::model::name::Named;
use crate::model::{Result, task};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Line {
    id: String,
    title: String,
    blocked_by: Option<Vec<String>>,
    /// Some programs write every number with a point.
    impact: Option<f64>,
    effort_days: Option<f64>,
    note: Option<String>,
}

pub fn read(lines: &[(usize, &str)]) -> Result<Incoming> {
    let mut incoming =
        Incoming { report: Imported { format: "plan", ..Imported::default() }, ..Incoming::default() };
    let mut first_seen = HashMap::new();
    for &(line, text) in lines {
        let Line { id, title, blocked_by, impact, effort_days, note } = record(line, text)?;
        Named::Task.check(&id).map_err(at_line(line))?;
        if let Some(earlier) = first_seen.insert(id.clone(), line) {
            return Err(at_line(line)(invalid(format!("the id {id} is already used on line {earlier}"))));
        }
        let impact = impact.map(whole_impact).transpose().map_err(at_line(line))?;
        let edge = |blocker| NewEdge { line, blocker, blocked: id.clone(), created_at: None };
        incoming.edges.extend(blocked_by.into_iter().flatten().map(edge));
        let note = note.filter(|note| !note.trim().is_empty());
        incoming.tasks.push(NewTask {
            line,
            name: id,
            fields: Fields { title: Some(title), impact, effort_days, ..Fields::default() },
            updated_at: None,
            notes: note.into_iter().map(|note| Fields { content: Some(note), ..Fields::default() }).collect(),
        });
    }
    Ok(incoming)
}

fn whole_impact(impact: f64) -> Result<u8> {
    if impact.fract() != 0.0 {
        return Err(invalid(format!("impact must be a whole number, not {impact}")));
    }
    task::check_impact(impact as i64)
}
