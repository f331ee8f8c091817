//! Who is running this command. A pane's title is never used, since agent CLIs overwrite it.

use crate::model::{Agent, Result, Uid, text};
use crate::mux::{Herdr, Tmux};
use crate::store::Db;
use crate::sys::{self, process};

#[derive(Clone, Debug)]
pub struct Caller {
    pub agent: Option<Agent>,
    /// The name that the history records.
    pub actor: String,
}

impl Caller {
    pub(super) fn identify(db: &Db, scope: Option<&str>) -> Result<Self> {
        let name = sys::variable("MU_AGENT_NAME");
        let agent = match &name {
            Some(name) => named(db, name, scope)?,
            None => at_own_pane(db)?,
        };
        let actor = agent.as_ref().map(|agent| agent.name().into()).or(name).unwrap_or_else(user);
        text::check_actor(&actor)?;
        Ok(Self { agent, actor })
    }

    /// The name for a `--self` claim. It includes the terminal, so that two of one person's agents
    /// do not pass as one.
    pub fn own_name(&self) -> String {
        if self.actor != user() {
            return self.actor.clone();
        }
        let pane = sys::variable("TMUX_PANE").or_else(|| sys::variable("HERDR_PANE_ID"));
        format!("{}@{}", self.actor, pane.unwrap_or_else(process::own_terminal))
    }
}

fn user() -> String {
    sys::variable("USER").or_else(|| sys::variable("LOGNAME")).unwrap_or_else(|| "user".into())
}

fn named(db: &Db, name: &str, scope: Option<&str>) -> Result<Option<Agent>> {
    let mut namesakes = db.agents_named(name)?;
    if let Some(token) = sys::variable("MU_AGENT_RUN").and_then(|token| token.parse().ok()) {
        // A process left over from a dead agent must not pass as its successor.
        let own = db.agent_by_token(token)?;
        if own.as_ref().is_none_or(|own| own.name() == name || namesakes.is_empty()) {
            return Ok(own);
        }
    }
    if namesakes.len() > 1 {
        let scope = scope.map(Into::into).or_else(|| sys::variable("MU_SESSION"));
        namesakes.retain(|agent| Some(&agent.workstream) == scope.as_ref());
    }
    Ok(namesakes.pop())
}

fn at_own_pane(db: &Db) -> Result<Option<Agent>> {
    // A server is asked only if some agent has this pane's id.
    let at = |variable, owner: fn() -> Option<(Uid, Uid)>| -> Result<Option<Agent>> {
        let candidates = sys::variable(variable).map(|pane| db.agents_at_pane(&pane)).transpose()?;
        let Some(candidates) = candidates.filter(|agents| !agents.is_empty()) else { return Ok(None) };
        let (owner, database) = (owner(), db.mark()?);
        Ok(candidates.into_iter().find(|agent| owner == Some((database, agent.run.token))))
    };
    at("TMUX_PANE", || Tmux::own_pane()?.owner)?
        .map_or_else(|| at("HERDR_PANE_ID", Herdr::own_owner), |agent| Ok(Some(agent)))
}
