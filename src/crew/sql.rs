//! `mu sql`: the user's own statements, held to the same rules as the verbs.

use super::edges::cycle_error;
use super::{Crew, reap};
use crate::board::Plan;
use crate::history::{Entity, Subject};
use crate::model::agent::Cause;
use crate::model::name::Named;
use crate::model::{Ending, Result, text};
use crate::store::sql::Outcome;

impl Crew {
    pub fn sql(&mut self, sql: &str) -> Result<Outcome> {
        text::check_body("SQL", sql)?;
        if let Some(outcome) = self.writer.query(sql)? {
            return Ok(outcome);
        }
        let mut action = self.act("sql")?;
        let before = action.agents()?;
        let (outcome, with_new_edges) = action.run_sql(sql)?;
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
