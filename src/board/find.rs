//! One search over the workstreams, agents, tasks and notes of the whole database.

use std::cmp::Reverse;

use crate::model::name::split_ref;
use crate::model::search::{Query, Score};
use crate::model::{Result, TaskId, Uid, text};
use crate::store::Db;

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub found: Found,
    pub workstream: String,
    pub name: String,
    /// A title, a CLI, or the part of a note that matches.
    pub words: String,
    pub score: Score,
}

/// Between equal matches, the earlier kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Found {
    Workstream,
    Agent(Uid),
    Task {
        is_closed: bool,
        id: TaskId,
    },
    /// The note's row id, and its task.
    Note(Reverse<i64>, TaskId),
}

/// Of notes, and of everything else.
pub const MOST_HITS: usize = 200;

/// Notes match only by substrings, since a long text holds any few letters somewhere.
pub(super) fn find(db: &Db, typed: &str) -> Result<Vec<Hit>> {
    // As on the command line, `workstream/id` names a place.
    let (only, rest) = split_ref(typed.trim_start());
    let only = only.map(|name| db.find_workstream(name)).transpose()?.flatten();
    let query = Query::new(if only.is_some() { rest } else { typed });
    let mut named = Vec::new();
    named.extend(db.workstreams()?.into_iter().map(|ws| (Found::Workstream, ws.name.clone(), ws.name)));
    for agent in db.agents()? {
        named.push((
            Found::Agent(agent.run.token),
            agent.workstream.clone(),
            format!("{} {}", agent.name(), agent.run.cli),
        ));
    }
    let mut notes = Vec::new();
    if !query.is_blank() {
        let tasks = db.all_task_words()?.into_iter();
        named.extend(tasks.map(|(id, is_closed, ws, words)| (Found::Task { is_closed, id }, ws, words)));
        db.visit_notes(|id, content| notes.extend(query.score(content).map(|score| Reverse((score, id)))))?;
    }
    let is_wanted = |workstream: &str| only.as_ref().is_none_or(|only| only.name == workstream);
    named.retain(|(_, workstream, _)| is_wanted(workstream));
    let mut ranked = query.rank(&named.iter().map(|(.., words)| words).collect::<Vec<_>>());
    // Of `task_1` and `task_12`, which score alike, the first is the one that was typed.
    ranked.sort_by_cached_key(|&(at, score)| (!query.names(&named[at].2), Reverse(score), named[at].0));
    let hit = |(at, score): (usize, Score)| {
        let (found, workstream, words) = &named[at];
        let (name, words) = words.split_once(' ').unwrap_or((words, ""));
        Hit { found: *found, workstream: workstream.clone(), name: name.into(), words: words.into(), score }
    };
    let mut hits: Vec<_> = ranked.into_iter().take(MOST_HITS).map(hit).collect();
    notes.sort_unstable();
    let most = hits.len() + MOST_HITS;
    for Reverse((score, id)) in notes {
        let (task, workstream, name, content) = db.placed_note(id)?;
        if is_wanted(&workstream) {
            let (found, words) = (Found::Note(Reverse(id), task), excerpt(&query, &content));
            hits.push(Hit { found, workstream, name, words, score });
        }
        if hits.len() == most {
            break;
        }
    }
    hits.sort_by_key(|hit| !hit.score.is_exact);
    Ok(hits)
}

/// From a little before the first word that matches.
fn excerpt(query: &Query, note: &str) -> String {
    let characters: Vec<_> = note.chars().collect();
    let first = query.matches(&characters).first().map_or(0, |&at| at as usize);
    let near = first.saturating_sub(24);
    let start = if near == 0 {
        0
    } else {
        (near..first).find(|&at| characters[at - 1].is_whitespace()).unwrap_or(first)
    };
    let words: String = characters[start..].iter().take(300).collect();
    text::line(&words).split_whitespace().collect::<Vec<_>>().join(" ")
}
