//! Working through a run's queue: each prompt goes in by its CLI's channel, and the outcome goes on record.

use std::time::{Duration, Instant};

use super::{mail, paste, socket};
use crate::board::agents::{self, obstacle};
use crate::crew::Crew;
use crate::harness::{self, Channel};
use crate::model::prompt::{Delivery, Prompt};
use crate::model::{Result, Run, Uid};
use crate::mux::Opened;
use crate::store::Durability;
use crate::sys::process;

/// How an attempt to deliver ended, as far as the channel can tell.
pub(super) enum Outcome {
    /// Nothing was typed, and it may be tried again.
    Held(String),
    /// Nothing was typed, or the CLI said no.
    Refused(String),
    Handed,
    Delivered,
    Unknown(String),
}

/// How long a courier waits for the screen to catch up with the hook that called it.
const SETTLING: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

impl Crew {
    /// Delivers what waits for a run, as far as it can be now. Several get a courier each, so that none waits for another.
    pub fn deliver(&mut self, runs: &[Uid]) -> Result<()> {
        let &[run] = runs else { return runs.chunks(1).try_for_each(|run| self.call_courier(run)) };
        let _turn = self.turn_at(run)?;
        self.deliver_queue(run, SETTLING, None).map(drop)
    }

    /// Call it while holding the run's turn. It waits up to `patience` for an obstacle that should
    /// soon pass, stops after the prompt `until`, and returns what holds up the rest.
    pub(super) fn deliver_queue(
        &mut self,
        run: Uid,
        patience: Duration,
        until: Option<Uid>,
    ) -> Result<Option<String>> {
        let (mut since, database) = (Instant::now(), self.db().mark()?);
        loop {
            let is_done = until
                .map(|id| self.db().prompt(id))
                .transpose()?
                .flatten()
                .is_some_and(|own| own.delivery > Delivery::Sending);
            let (Some(prompt), Some(agent)) = (self.db().next_prompt(run)?, self.db().agent_by_token(run)?)
            else {
                return Ok(None);
            };
            if is_done {
                return Ok(None);
            }
            if prompt.delivery == Delivery::Sending {
                self.await_late_turn(&agent.run, Instant::now())?;
                self.record_outcome(
                    &agent.run,
                    &prompt,
                    Outcome::Unknown("the mu that was sending it was stopped".into()),
                )?;
                continue;
            }
            if agents::looks_dead(&agent.run) && !self.reap()?.is_empty() {
                continue;
            }
            let agent = self.correct(&agent)?;
            let held = match obstacle(&agent.run, prompt.mode, database) {
                Some(obstacle) if !obstacle.is_passing => return Ok(Some(obstacle.why.into())),
                Some(obstacle) => {
                    // After Ctrl+Z a CLI waits for a shell to bring it back, and its pane has none.
                    process::resume(agent.run.pane.pid);
                    Some(obstacle.why.into())
                }
                None => self.attempt(&agent.run, &prompt)?,
            };
            match held {
                Some(why) if since.elapsed() >= patience => return Ok(Some(why)),
                Some(_) => std::thread::sleep(POLL),
                None => since = Instant::now(),
            }
        }
    }

    /// Returns why the prompt is still queued, if it is.
    fn attempt(&mut self, run: &Run, prompt: &Prompt) -> Result<Option<String>> {
        let is_blind = harness::of(run).is_none_or(|adapter| matches!(adapter.channel, Channel::Reports));
        // The last prompt may have been pasted without its Enter, and would be joined to this one.
        if is_blind
            && self.db().last_typed(run.token)? == Some(Delivery::Unknown)
            && let Err(error) = Opened::of(run, self.db().mark()?).press(&["C-u"])
        {
            return Ok(Some(error.message));
        }
        let (tx, started) = (self.writer.begin(Durability::Full)?, Instant::now());
        let Some(prompt) = &mail::fill(&tx, run, prompt)? else { return tx.commit().map(|()| None) };
        let is_ours = tx.move_prompt(prompt.id, Delivery::Queued, Delivery::Sending, None)?;
        tx.commit()?;
        let outcome = match harness::of(run).map(|adapter| &adapter.channel) {
            _ if !is_ours => return Ok(None),
            Some(Channel::Socket) => socket::deliver(self, run, prompt),
            Some(Channel::Paste(keys)) => paste::into_box(self, run, keys, prompt),
            Some(Channel::Reports) | None => paste::blindly(self, run, prompt),
        };
        let outcome = outcome.unwrap_or_else(|error| Outcome::Unknown(error.message));
        if matches!(outcome, Outcome::Unknown(_)) {
            self.await_late_turn(run, started)?;
        }
        let held = if let Outcome::Held(why) = &outcome { Some(why.clone()) } else { None };
        self.record_outcome(run, prompt, outcome).map(|()| held)
    }

    /// Gives a reporting agent its time to start on a prompt that is in doubt. Otherwise the busy that
    /// it then reports would pass for the receipt of the next.
    fn await_late_turn(&self, run: &Run, typed: Instant) -> Result<()> {
        if run.adapter.as_deref() == Some(harness::REPORTS) && !run.is_in_a_turn() {
            let patience = paste::Pace::from_env()?.acknowledgement.saturating_sub(typed.elapsed());
            let turns = || self.db().run_by_token(run.token).ok().flatten().map(|now| now.turns);
            process::wait_while(patience, || turns() == Some(run.turns) && process::is_running(run.pane.pid));
        }
        Ok(())
    }

    /// A receipt that has come meanwhile stands.
    fn record_outcome(&mut self, run: &Run, prompt: &Prompt, outcome: Outcome) -> Result<()> {
        let tx = self.writer.begin(Durability::Full)?;
        let (to, why) = match &outcome {
            Outcome::Delivered => {
                if tx.record_receipt(prompt.id, prompt.run)? && prompt.command().is_none() {
                    tx.record_prompted(run.token, prompt.id, run.turns)?;
                }
                return tx.commit();
            }
            Outcome::Held(_) => (Delivery::Queued, None),
            Outcome::Handed => (Delivery::Handed, Some("it goes in after the current tool")),
            Outcome::Refused(why) => (Delivery::Refused, Some(why.as_str())),
            Outcome::Unknown(why) => (Delivery::Unknown, Some(why.as_str())),
        };
        tx.move_prompt(prompt.id, Delivery::Sending, to, why)?;
        tx.commit()
    }

    /// Waits until the CLI's hook has reported the prompt.
    pub(super) fn await_receipt(&self, run: &Run, prompt: &Prompt, patience: Duration) -> bool {
        let has_come = || {
            self.db()
                .prompt(prompt.id)
                .is_ok_and(|now| now.is_some_and(|now| now.delivery == Delivery::Delivered))
        };
        process::wait_while(patience, || !has_come() && process::is_running(run.pane.pid));
        has_come()
    }
}
