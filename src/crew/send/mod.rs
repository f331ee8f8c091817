//! Prompts. Each is on record before anything is typed, and is typed at most once, by whoever holds
//! the run's lock: the sender, or else a courier that the end of the turn starts.

pub(super) mod mail;
mod paste;
mod socket;

use std::fs::File;
use std::time::{Duration, Instant};

use super::hooks::ended;
use super::{Crew, Ref};
use crate::board::Facts;
use crate::board::agents::{self, obstacle};
use crate::harness::{self, Channel};
use crate::history::{Action, Entity, Subject};
use crate::model::prompt::{Delivery, Mode, Prompt};
use crate::model::{Agent, Error, Result, Run, Uid, Workstream, suggest, text};
use crate::mux::Opened;
use crate::store::Durability;
use crate::sys::{self, lock, process};

pub struct Sending<'a> {
    pub text: &'a str,
    pub mode: Mode,
    /// End the running turn first, waiting this long for it to end.
    pub interrupt: Option<Duration>,
}

pub struct Sent {
    /// As it was before the prompt.
    pub agent: Agent,
    pub prompt: Prompt,
}

/// How an attempt to deliver ended, as far as the channel can tell.
enum Outcome {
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
    /// A refusal that is clear beforehand is an error, and leaves no record.
    pub fn send(&mut self, to: &Ref, sending: Sending) -> Result<Sent> {
        let (ws, agent) = self.agent(to)?;
        let prompt = self.draft(&agent.run, sending.text, sending.mode)?;
        let mut agent = self.reachable(&agent, &prompt)?;
        // Held until the prompt is first in line, or the turn's end would let an older one in.
        let turn = sending.interrupt.map(|_| self.turn_at(agent.run.token)).transpose()?;
        if let Some(patience) = sending.interrupt {
            self.end_turn(&ws, &agent, patience)?;
            agent = self.correct(&agent)?;
        }
        if agent.run.is_in_a_turn()
            && agent.run.adapter.is_some()
            && (prompt.mode == Mode::Fresh || prompt.command().is_some())
        {
            let message =
                format!("{} is in the middle of a turn; wait for it, or pass --interrupt to end it", to.name);
            return Err(Error::conflict("AgentBusyError", message));
        }
        let mut action = self.act("agent.send")?;
        action.agent_by_token(agent.run.token)?.ok_or_else(|| ended(&to.name))?;
        enqueue(&mut action, &ws, &to.name, &prompt, sending.interrupt.is_some())?;
        action.commit()?;
        drop(turn);
        Ok(Sent { prompt: self.see_off(&prompt)?, agent })
    }

    /// Delivers what waits for a run, as far as it can be now. Several get a courier each, so that none waits for another.
    pub fn deliver(&mut self, runs: &[Uid]) -> Result<()> {
        let &[run] = runs else { return runs.chunks(1).try_for_each(|run| self.call_courier(run)) };
        let _turn = self.turn_at(run)?;
        self.deliver_queue(run, SETTLING, None).map(drop)
    }

    /// Says how a prompt stands, after looking for it in the CLI's own record, and takes it off the list of needs.
    pub fn receipt(&mut self, agent: &Ref, id: &str) -> Result<Prompt> {
        let (db, missing) = (self.db(), || {
            Error::not_found("PromptNotFoundError", format!("{} was sent no prompt {id:?}", agent.name))
        });
        let prompt = id.parse().ok().map(|id| db.prompt(id)).transpose()?.flatten().ok_or_else(missing)?;
        let ws = db.workstream(&agent.workstream)?;
        let run = db.run_by_token(prompt.run)?.filter(|run| run.workstream == ws.uid).ok_or_else(missing)?;
        let journal = run
            .journal
            .filter(|_| prompt.delivery == Delivery::Unknown)
            .and_then(|file| std::fs::read_to_string(file).ok());
        let tx = self.writer.begin(Durability::Full)?;
        if journal.is_some_and(|journal| journal.contains(&prompt.mark())) {
            tx.record_receipt(prompt.id, prompt.run)?;
        }
        tx.settle_prompt(prompt.id)?;
        let settled = tx.prompt(prompt.id)?.ok_or_else(missing)?;
        tx.commit().map(|()| settled)
    }

    /// Checks the text, and that the run's CLI can take it in this mode.
    pub(super) fn draft(&self, run: &Run, text: &str, mode: Mode) -> Result<Prompt> {
        text::check_body("prompt", text)?;
        paste::Pace::from_env()?;
        // An escape in the text could end the paste early and turn the rest into keys.
        let text = text::block(text.trim_end_matches(['\r', '\n'])).into_owned();
        let (id, sender, created_at) = (sys::random_uid(), self.caller.actor.clone(), sys::now());
        let prompt = Prompt {
            id,
            run: run.token,
            text,
            mode,
            delivery: Delivery::Queued,
            why: None,
            turn: None,
            sender,
            created_at,
        };
        let (name, cli) = (&run.name, run.harness.as_ref().unwrap_or(&run.cli));
        let why = match (harness::of(run).map(|adapter| &adapter.channel), mode) {
            (None, _) if run.harness.is_some() => return Err(unwired(run, cli)),
            (_, Mode::Fresh | Mode::Steer) if prompt.command().is_some() => {
                "a command of the CLI's takes no mode".into()
            }
            (Some(Channel::Socket), _)
            | (_, Mode::Plain | Mode::Mail)
            | (Some(Channel::Paste(_)), Mode::Fresh) => {
                return Ok(prompt);
            }
            (_, Mode::Steer) => format!(
                "{name} runs {cli}, which is prompted by pasting, and a paste in mid-turn could approve a dialog"
            ),
            (_, Mode::Fresh) => {
                format!("{name} runs {cli}, and mu does not know how that starts a new conversation")
            }
        };
        Err(Error::conflict("SendModeUnsupportedError", format!("{why}; nothing was sent")))
    }

    /// Tries to deliver a queued prompt, with those ahead of it, and says how it stands then.
    pub(super) fn see_off(&mut self, prompt: &Prompt) -> Result<Prompt> {
        let (patience, turn) = (paste::Pace::from_env()?.readiness, self.turn_at(prompt.run));
        // The prompt is on record and may yet arrive, so an error here would invite sending it again.
        let obstacle = match &turn {
            Ok(_) => self
                .deliver_queue(prompt.run, patience, Some(prompt.id))
                .unwrap_or_else(|error| Some(error.message)),
            Err(error) => Some(error.message.clone()),
        };
        let now = Prompt {
            text: prompt.text.clone(),
            ..self.db().prompt(prompt.id)?.unwrap_or_else(|| prompt.clone())
        };
        if now.delivery == Delivery::Refused {
            // The sender is about to be told, so nobody else needs to be.
            self.writer.write(Durability::Full, |tx| tx.settle_prompt(now.id))?;
        }
        drop(turn);
        Ok(Prompt { why: now.why.clone().or(obstacle.filter(|_| now.delivery == Delivery::Queued)), ..now })
    }

    /// Held while anything is typed into the run's pane.
    pub(super) fn turn_at(&self, run: Uid) -> Result<File> {
        lock::acquire(&self.paths.lock(&format!("pane-{run}"))?)
    }

    /// Whether nobody holds that turn.
    pub(super) fn is_unattended(&self, run: Uid) -> bool {
        File::open(self.paths.state.join(format!("locks/pane-{run}")))
            .ok()
            .is_none_or(|lock| lock.try_lock().is_ok())
    }

    /// The agent as it is now, unless it has died or is running something that must not be pasted into.
    fn reachable(&mut self, agent: &Agent, prompt: &Prompt) -> Result<Agent> {
        let (run, database, mut facts) = (&agent.run, self.db().mark()?, Facts::default());
        facts.look_at_server(&run.pane.server.socket);
        if let Some(ending) = agents::fate(run, database, &facts, sys::now()) {
            self.reap_seen(&facts)?;
            return Err(ended(agent.name()).within(format!("nothing was sent ({})", ending.how)));
        }
        let listing =
            facts.servers.into_values().next().map(|seen| seen.listing).transpose()?.unwrap_or_default();
        if harness::of(run).is_none_or(|adapter| matches!(adapter.channel, Channel::Reports)) {
            let in_pane = listing.pane_of(database, run.token).map(|pane| pane.command.as_str());
            paste::check_unknown_program(run, in_pane, &prompt.text)?;
        }
        self.correct(agent)
    }

    /// Call it while holding the run's turn. It waits up to `patience` for an obstacle that should
    /// soon pass, stops after the prompt `until`, and returns what holds up the rest.
    fn deliver_queue(&mut self, run: Uid, patience: Duration, until: Option<Uid>) -> Result<Option<String>> {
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
                Some(obstacle) => Some(obstacle.why.into()),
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
    fn await_receipt(&self, run: &Run, prompt: &Prompt, patience: Duration) -> bool {
        let has_come = || {
            self.db()
                .prompt(prompt.id)
                .is_ok_and(|now| now.is_some_and(|now| now.delivery == Delivery::Delivered))
        };
        process::wait_while(patience, || !has_come() && process::is_running(run.pane.pid));
        has_come()
    }
}

pub(super) fn enqueue(
    action: &mut Action,
    ws: &Workstream,
    name: &str,
    prompt: &Prompt,
    first: bool,
) -> Result<()> {
    action.add_prompt(prompt, first)?;
    // The words themselves can hold a secret, and the log is for keeps.
    let words =
        format!("prompted {}, id {}", text::count(prompt.text.chars().count(), "character"), prompt.id);
    action.mention(Entity::Agent, &Subject::named(ws, name), words)
}

fn unwired(run: &Run, cli: &str) -> Error {
    if run.pane.id.is_empty() {
        return Error::usage(format!(
            "to be sent a prompt, {cli} has to be the last command of the line, where mu can add its adapter"
        ));
    }
    let message = format!(
        "{} runs {cli} without mu's adapter, so a paste could approve a dialog; type in its pane, or spawn it with --cli {cli}",
        run.name
    );
    Error::conflict("UnsafeSendError", message)
        .suggest(suggest::attach_pane(&run.pane.server.socket.to_string_lossy(), &run.pane.id))
}
