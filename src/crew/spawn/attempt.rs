//! `spawn --task` a second time: the same command starts nothing new and sends nothing twice.

use super::{Spawn, Spawned};
use crate::crew::hooks::ended;
use crate::crew::{Crew, Session, claims};
use crate::model::prompt::Delivery;
use crate::model::{Error, Result, Uid, Workstream, suggest};
use crate::store::Attempt;

impl Crew {
    /// The attempt to replay. If there is none, it checks that the task can be claimed.
    pub(super) fn earlier_attempt(
        &self,
        ws: &Workstream,
        spawn: &Spawn,
        request: Uid,
    ) -> Result<Option<Attempt>> {
        let Some((task, key)) = &spawn.task else { return Ok(None) };
        let (db, task) = (self.db(), self.db().task(ws, task)?);
        // One whose prompt was never typed has left no trace, so its key is free again.
        let was_made = |attempt: &Attempt| {
            db.prompt(attempt.prompt)
                .is_ok_and(|prompt| prompt.is_some_and(|prompt| prompt.delivery != Delivery::Refused))
        };
        let Some(earlier) = db.attempt(task.uid, key)?.filter(was_made) else {
            return claims::check_claimable(&ws.name, &task, None, false).map(|()| None);
        };
        let (class, why) = match db.agent_by_token(earlier.run)? {
            Some(_) if earlier.request == request => return Ok(Some(earlier)),
            Some(_) => ("SpawnAttemptChangedError", "was made with another name or prompt"),
            None => ("SpawnAttemptEndedError", "was made, and its agent has ended"),
        };
        let mut unused = (2..).map(|number| format!("{}-{number}", task.name));
        let next = unused
            .find(|key| !db.attempt(task.uid, key).is_ok_and(|attempt| attempt.is_some()))
            .unwrap_or_default();
        let message = format!("the attempt {key} {why}; to try the task again, pass --attempt {next}");
        Err(Error::conflict(class, message).suggest(suggest::show(&ws.name, &task.name)))
    }

    pub(super) fn replay(&mut self, ws: &Workstream, earlier: &Attempt, session: Session) -> Result<Spawned> {
        let agent = self.db().agent_by_token(earlier.run)?.ok_or_else(|| ended("the attempt's agent"))?;
        let prompt = self.db().prompt(earlier.prompt)?.map(|prompt| self.see_off(&prompt)).transpose()?;
        let workspace =
            self.db().find_workspace(ws, agent.name())?.filter(|workspace| agent.works_in(workspace));
        Ok(Spawned {
            agent,
            session,
            workspace,
            inherited: None,
            prompt,
            is_replay: true,
            warnings: Vec::new(),
        })
    }
}
