//! Recording what an agent is doing, whether a hook, the agent itself or a second source says so.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::Crew;
use crate::board::agents::second_opinion;
use crate::harness::Heard;
use crate::model::prompt::{Delivery, Prompt};
use crate::model::{Agent, AgentState, Error, Result, Run, Uid, text};
use crate::mux::Opened;
use crate::store::{Durability, Whose};
use crate::sys::{self, paths};

/// The longest that a state's text and a turn's last message are kept.
const DETAIL_CHARS: usize = 1000;
const MESSAGE_CHARS: usize = 64_000;

impl Crew {
    pub fn report(&mut self, agent: &Agent, state: AgentState, detail: Option<&str>) -> Result<()> {
        let said = detail.filter(|_| state == AgentState::NeedsInput).map(Into::into);
        self.hear(
            agent.run.token,
            Heard { state: Some(state), detail: detail.map(Into::into), said, ..Heard::default() },
            "report",
        )
    }

    pub fn hear(&mut self, run: Uid, heard: Heard, source: &str) -> Result<()> {
        self.take_in(run, heard, source, |_| true)
    }

    /// Records what a second source says of an agent, if that differs from its hooks. Returns the agent as it is now.
    pub(super) fn correct(&mut self, agent: &Agent) -> Result<Agent> {
        if let Some((heard, source)) = second_opinion(&agent.run, self.db().mark()?) {
            // A hook that has fired meanwhile knows better.
            self.take_in(agent.run.token, heard, source, |now| *now == agent.run)?;
        }
        self.db().agent_by_token(agent.run.token)?.ok_or_else(|| ended(agent.name()))
    }

    pub(super) fn take_in(
        &mut self,
        token: Uid,
        heard: Heard,
        source: &str,
        still: impl Fn(&Run) -> bool,
    ) -> Result<()> {
        // A receipt that a power cut took would leave a prompt unknown, which is safe.
        let (tx, now) = (self.writer.begin(Durability::Relaxed)?, sys::now());
        let run = tx.agent_by_token(token)?.ok_or_else(|| ended("the agent"))?.run;
        if !still(&run) {
            return Ok(());
        }
        for id in heard.prompt.iter().flat_map(|received| Prompt::ids_in(received)) {
            if tx.record_receipt(id, token)? {
                tx.record_prompted(token, id, run.turns - u32::from(run.is_in_a_turn()))?;
            }
        }
        for id in heard.returned.iter().flat_map(|returned| Prompt::ids_in(returned)) {
            tx.move_prompt(id, Delivery::Handed, Delivery::Queued, None)?;
        }
        let said = heard.said.as_deref().map(|said| text::excerpt(said.trim(), MESSAGE_CHARS));
        tx.record_conversation(
            token,
            heard.conversation.as_deref(),
            heard.journal.as_deref(),
            said.as_deref(),
        )?;
        heard.journal.iter().try_for_each(|path| tx.add_transcript(token, path))?;
        heard.spent.iter().try_for_each(|spend| tx.record_spend(token, spend, now))?;
        let last_line = said.as_deref().and_then(|said| said.lines().rfind(|line| !line.trim().is_empty()));
        let detail = heard.detail.as_deref().or(last_line).map(str::trim).filter(|detail| !detail.is_empty());
        let detail = detail.map(|detail| text::excerpt(detail, DETAIL_CHARS));
        match heard.state {
            Some(state) => tx.record_state(
                &run,
                state,
                detail.as_deref(),
                source,
                heard.answerable.then(sys::random_uid),
                now,
            )?,
            None => tx.record_sign_of_life(token, now)?,
        }
        let is_at_rest = heard.state.is_some_and(AgentState::is_at_rest);
        if is_at_rest && run.adapter.is_some() && run.is_in_a_turn() {
            tx.abandon_prompts(
                token,
                Delivery::Handed,
                "the turn ended without it; it may be back in the input box",
            )?;
        }
        let is_starting = heard.state.is_none() && run.turns == 0;
        let frees_the_queue =
            is_at_rest || is_starting || run.adapter.is_none() && heard.state != run.reported;
        let has_mail = frees_the_queue && tx.queued_prompts(token)? > 0;
        let (news, database) = (heard.state.filter(|&state| Some(state) != run.reported), tx.mark()?);
        tx.commit()?;
        news.into_iter().for_each(|state| Opened::of(&run, database).show_state(state));
        has_mail.then(|| self.call_courier(&[token])).transpose()?;
        if is_at_rest && run.journal.is_some() { self.collect_usage(Whose::Run(token)) } else { Ok(()) }
    }

    /// Starts a process that delivers these runs' queues, so that the caller need not wait for that.
    pub(super) fn call_courier(&self, runs: &[Uid]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        let mut courier = Command::new(paths::this_program()?);
        courier
            .arg("courier")
            .args(runs.iter().map(Uid::to_string))
            .envs(self.paths.variables())
            .current_dir("/")
            .process_group(0);
        let mut courier = courier.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        std::thread::spawn(move || courier.wait());
        Ok(())
    }
}

pub(super) fn ended(name: &str) -> Error {
    Error::not_found("AgentNotFoundError", format!("{name} has ended"))
}
