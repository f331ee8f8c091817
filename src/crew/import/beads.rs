//! A Beads export: JSON Lines of issues.

use std::collections::HashMap;

use serde::Deserialize;

use super::foreign::{names, note, titled};
use super::{Imported, Incoming, LeftOut, NewEdge, NewTask, at_line, invalid, record};
use crate::history::Fields;
use crate::model::{Result, State, Substate, Time};
use crate::sys;

#[derive(Deserialize)]
struct Issue {
    #[serde(rename = "_type")]
    record_type: Option<String>,
    id: Option<String>,
    title: Option<String>,
    status: Option<String>,
    priority: Option<f64>,
    created_at: Option<Time>,
    created_by: Option<String>,
    updated_at: Option<Time>,
    closed_at: Option<Time>,
    description: Option<String>,
    design: Option<String>,
    acceptance_criteria: Option<String>,
    notes: Option<String>,
    close_reason: Option<String>,
    external_ref: Option<String>,
    assignee: Option<String>,
    labels: Option<Vec<String>>,
    comments: Option<Vec<Comment>>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Deserialize)]
struct Comment {
    author: Option<String>,
    text: String,
    created_at: Option<Time>,
}

#[derive(Deserialize)]
struct Dependency {
    depends_on_id: String,
    #[serde(rename = "type")]
    kind: String,
    created_at: Option<Time>,
}

pub fn read(lines: &[(usize, &str)]) -> Result<Incoming> {
    let issues = live_issues(lines)?;
    let report = Imported { format: "beads", skipped: lines.len() - issues.len(), ..Imported::default() };
    let mut incoming = Incoming { lenient: true, report, ..Incoming::default() };
    let names = names(issues.iter().map(|(_, id, _)| id.as_str()));
    let mut to_parents = Vec::new();
    for (line, id, issue) in &issues {
        let (own, mut links) = (&names[id.as_str()], Vec::new());
        for Dependency { depends_on_id, kind, created_at } in issue.dependencies.iter().flatten() {
            let known = names.get(depends_on_id.as_str());
            let other = known.unwrap_or(depends_on_id);
            let (edges, blocker, blocked) = match kind.trim().to_lowercase().as_str() {
                "blocks" | "waits-for" | "conditional-blocks" => (&mut incoming.edges, other, own),
                "parent-child" => (&mut to_parents, own, other),
                _ => {
                    links.push(format!("{kind} {other}"));
                    continue;
                }
            };
            let (blocker, blocked) = (blocker.clone(), blocked.clone());
            if known.is_some() {
                edges.push(NewEdge { line: *line, blocker, blocked, created_at: *created_at });
            } else {
                incoming.report.left_out.push(LeftOut { task: blocked, blocker, reason: "outside the file" });
            }
        }
        incoming.tasks.push(issue.task(*line, own, &links));
    }
    // An edge that someone stated outright outranks one that follows from the hierarchy.
    incoming.edges.extend(to_parents);
    Ok(incoming)
}

/// Each with its line and id.
fn live_issues(lines: &[(usize, &str)]) -> Result<Vec<(usize, String, Issue)>> {
    let (mut issues, mut first_seen) = (Vec::new(), HashMap::new());
    for &(line, text) in lines {
        let issue: Issue = record(line, text)?;
        if issue.record_type.as_ref().is_some_and(|kind| kind != "issue") || issue.status() == "tombstone" {
            continue;
        }
        let id = issue.id.clone().ok_or_else(|| at_line(line)(invalid("the issue has no id")))?;
        if let Some(earlier) = first_seen.insert(id.clone(), line) {
            return Err(at_line(line)(invalid(format!("the id {id:?} is already used on line {earlier}"))));
        }
        issues.push((line, id, issue));
    }
    Ok(issues)
}

impl Issue {
    fn status(&self) -> String {
        self.status.as_deref().unwrap_or_default().trim().to_lowercase()
    }

    fn task(&self, line: usize, name: &str, links: &[String]) -> NewTask {
        let state = match self.status().as_str() {
            "closed" => {
                let closed_at =
                    self.closed_at.or(self.updated_at).or(self.created_at).unwrap_or_else(sys::now);
                State { substate: Substate::Done, closed_at: Some(closed_at), ..State::default() }
            }
            "deferred" => State { substate: Substate::Parked, ..State::default() },
            _ => State::default(),
        };
        let (title, whole_title) = titled(self.title.as_deref().unwrap_or_default(), name, self.created_at);
        let list = |items: &[String]| Some(items.join(", "));
        let texts = [
            ("", self.description.clone(), self.created_at),
            ("DESIGN: ", self.design.clone(), self.created_at),
            ("ACCEPTANCE: ", self.acceptance_criteria.clone(), self.created_at),
            ("NOTES: ", self.notes.clone(), self.created_at),
            ("LABELS: ", self.labels.as_deref().and_then(list), self.created_at),
            ("LINKS: ", list(links), self.created_at),
            ("REF: ", self.external_ref.clone(), self.created_at),
            ("ASSIGNEE: ", self.assignee.clone(), self.created_at),
            ("CLOSE: ", self.close_reason.clone(), state.closed_at.or(self.updated_at)),
        ];
        let own =
            texts.into_iter().filter_map(|(key, text, at)| note(key, &text?, self.created_by.as_deref(), at));
        let comments = self.comments.iter().flatten();
        let comments = comments
            .filter_map(|comment| note("", &comment.text, comment.author.as_deref(), comment.created_at));
        NewTask {
            line,
            name: name.into(),
            notes: whole_title.into_iter().chain(own).chain(comments).collect(),
            fields: Fields {
                title: Some(title),
                impact: self.priority.map(|priority| 90 - 20 * priority.clamp(0.0, 4.0) as u8),
                state: Some(state),
                created_at: self.created_at,
                ..Fields::default()
            },
            updated_at: self.updated_at.or(self.created_at),
        }
    }
}
