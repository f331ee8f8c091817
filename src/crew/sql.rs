//! `mu sql`: the user's own statements, held to the same rules as the verbs.

use super::edges::cycle_error;
use super::{Crew, reap};
use crate::board::Plan;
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
        for ws in with_new_edges.into_iter().filter_map(|uid| action.workstream_by_uid(uid).transpose()) {
            let plan = Plan::load(&action, &ws?)?;
            if let Some(cycle) = plan.graph.cycle(|_| true) {
                return Err(cycle_error(
                    &cycle.iter().map(|&task| &*plan.tasks[task].name).collect::<Vec<_>>(),
                ));
            }
        }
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
        if !db.agents_in(&ws)?.is_empty() || !db.workspaces(&ws)?.is_empty() {
            found.push(ws);
        }
    }
    Ok(found)
}
