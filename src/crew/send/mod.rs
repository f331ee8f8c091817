//! Prompts. Each is on record before anything is typed, and is typed at most once, by whoever holds
//! the run's lock: the sender, or else a courier that the end of the turn starts.

mod delivery;
pub(super) mod mail;
mod paste;
mod socket;
mod withdraw;

use std::fs::File;
use std::time::Duration;

use super::hooks::ended;
use super::{Crew, Ref};
use crate::board::Facts;
use crate::board::agents;
use crate::harness::{self, Channel};
use crate::history::{Action, Entity, Subject};
use crate::model::prompt::{Delivery, Mode, Prompt};
use crate::model::{Agent, Error, Result, Run, Uid, Workstream, suggest, text};
use crate::store::{Db, Durability};
use crate::sys::{self, lock};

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

    /// Says how a prompt stands, after looking for it in the CLI's own record, and takes it off the list of needs.
    pub fn receipt(&mut self, agent: &Ref, id: &str) -> Result<Prompt> {
        let (prompt, run) = find(self.db(), &self.db().workstream(&agent.workstream)?, agent, id)?;
        let journal = run
            .journal
            .filter(|_| prompt.delivery == Delivery::Unknown)
            .and_then(|file| std::fs::read_to_string(file).ok());
        let tx = self.writer.begin(Durability::Full)?;
        if journal.is_some_and(|journal| journal.contains(&prompt.mark())) {
            tx.record_receipt(prompt.id, prompt.run)?;
        }
        tx.settle_prompt(prompt.id)?;
        let settled = tx.prompt(prompt.id)?.unwrap_or(prompt);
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
        lock::acquire(&self.paths.pane_lock(run)?)
    }

    /// Whether nobody holds that turn.
    pub(super) fn is_unattended(&self, run: Uid) -> bool {
        self.paths
            .pane_lock(run)
            .ok()
            .and_then(|lock| File::open(lock).ok())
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
}

/// A prompt that was sent to the agent, in this run or an earlier one.
fn find(db: &Db, ws: &Workstream, agent: &Ref, id: &str) -> Result<(Prompt, Run)> {
    let prompt = id.parse().ok().map(|id| db.prompt(id)).transpose()?.flatten();
    let run = prompt.as_ref().map(|prompt| db.run_by_token(prompt.run)).transpose()?.flatten();
    prompt.zip(run.filter(|run| run.workstream == ws.uid && run.name == agent.name)).ok_or_else(|| {
        Error::not_found("PromptNotFoundError", format!("{} was sent no prompt {id:?}", agent.name))
    })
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
    Error::conflict("UnsafeSendError", message).suggest(suggest::go_to(&run.pane))
}
