//! `mu sql`: the user's own statements, held to the same rules as the verbs.

use super::edges::check_whole_plan;
use super::{Crew, reap};
use crate::history::{Entity, Subject};
use crate::model::agent::Cause;
use crate::model::name::Named;
use crate::model::{Ending, Error, Result, Workstream, suggest, text};
use crate::store::Db;
use crate::store::sql::Outcome;

impl Crew {
    pub fn sql(&mut self, sql: &str) -> Result<Outcome> {
        text::check_body("SQL", sql)?;
        if let Some(outcome) = self.writer.query(sql)? {
            return Ok(outcome);
        }
        let mut action = self.act("sql")?;
        let before = action.agents()?;
        let in_use = in_use(&action)?;
        let (outcome, with_new_edges) = action.run_sql(sql)?;
        for ws in in_use {
            if action.workstream_by_uid(ws.uid)?.is_none_or(|now| now.id != ws.id) {
                let message = format!(
                    "workstream {} has live agents or workspaces, which deleting it would strand; tear it down instead",
                    ws.name
                );
                return Err(
                    Error::conflict("WorkstreamInUseError", message).suggest(suggest::try_teardown(&ws.name))
                );
            }
        }
        with_new_edges.into_iter().try_for_each(|ws| check_whole_plan(&action, ws))?;
        for run in action.unlisted_runs()? {
            let ending = Ending { at: action.at, cause: Cause::Closed, how: "deleted with SQL".into() };
            reap::retire(&mut action, &run, &ending)?;
        }
        for agent in action.agents()? {
            if let Some(old) = before.iter().find(|old| old.id == agent.id && old.name() != agent.name()) {
                Named::Agent.check(agent.name())?;
                let subject = Subject::named(&action.workstream(&agent.workstream)?, agent.name());
                action.mention(Entity::Agent, &subject, format!("renamed from {}", old.name()))?;
            }
        }
        action.commit().map(|()| outcome)
    }
}

/// The workstreams that have panes or checkouts to look after.
fn in_use(db: &Db) -> Result<Vec<Workstream>> {
    let mut found = Vec::new();
    for ws in db.workstreams()? {
        if db.is_in_use(&ws)? {
            found.push(ws);
        }
    }
    Ok(found)
}
