//! Typing a prompt into an agent's pane.

use std::time::Duration;

use super::{Crew, Ref};
use crate::board::{Facts, agents};
use crate::harness;
use crate::history::{Entity, Subject};
use crate::model::{Agent, AgentState, Error, Result, Uid, suggest, text};
use crate::mux::Opened;
use crate::sys::{self, lock, process};

/// Between the paste and the Enter, so that a program which reads pastes in bursts sees two inputs.
const DELAY_MS: u64 = 500;

impl Crew {
    pub fn send(&mut self, to: &Ref, prompt: &str) -> Result<Agent> {
        text::check_body("prompt", prompt)?;
        // An escape in the text could end the paste early and turn the rest into keys.
        let prompt = text::block(prompt.trim_end_matches(['\r', '\n']));
        let delay = sys::variable("MU_SEND_DELAY_MS").map_or(Ok(DELAY_MS), |ms| {
            ms.parse().map_err(|_| {
                Error::usage(format!("MU_SEND_DELAY_MS is {ms:?}, not a number of milliseconds"))
            })
        })?;
        let ws = self.db().workstream(&to.workstream)?;
        self.db().agent(&ws, &to.name)?;
        // Two prompts at once would otherwise be submitted as one.
        let _turn = lock::acquire(&self.paths.folder("locks")?.join(format!("send-{}-{}", ws.uid, to.name)))?;
        let (agent, database) = (self.db().agent(&ws, &to.name)?, self.db().mark()?);
        let mut facts = Facts::default();
        facts.look_at_server(&agent.run.pane.server.socket);
        if let Err(refusal) = check_receptive(&agent, database, &facts, &prompt) {
            self.reap_seen(&facts)?;
            return Err(refusal);
        }
        let pane = Opened::of(&agent.run, database);
        pane.paste(&prompt)?;
        std::thread::sleep(Duration::from_millis(delay));
        pane.press_enter().map_err(|error| error.within("the prompt was pasted but not submitted"))?;

        let mut action = self.act("agent.send")?;
        // The words themselves can hold a secret, and the log is for keeps.
        let words = format!("prompted {}", text::count(prompt.chars().count(), "character"));
        action.record_prompted(agent.run.token, agent.run.turns)?;
        action.mention(Entity::Agent, &Subject::named(&ws, &to.name), words)?;
        action.commit().map(|()| agent)
    }
}

fn check_receptive(agent: &Agent, database: Uid, facts: &Facts, prompt: &str) -> Result<()> {
    let (run, name) = (&agent.run, agent.name());
    let seen = agents::observe(run, database, facts, sys::now());
    let detail = seen.detail.as_deref().unwrap_or("no detail");
    if seen.state == AgentState::Dead {
        return Err(Error::not_found(
            "AgentNotFoundError",
            format!("{name} has ended ({detail}); nothing was sent"),
        ));
    }
    let listing =
        facts.servers.values().next().map(|seen| seen.listing.clone()).transpose()?.unwrap_or_default();
    let in_pane = listing.pane_of(database, run.token).map(|pane| pane.command.as_str());
    let foreground = process::foreground_arguments(run.pane.pid);
    let cli = run.harness.as_deref().or(harness::recognise(in_pane));
    let attach = suggest::attach_pane(&run.pane.server.socket.to_string_lossy(), &run.pane.id);
    if let Some(cli) = cli.or_else(|| harness::recognise(foreground.iter().map(String::as_str))) {
        let message = format!(
            "{name} runs {cli}, where a paste can approve a dialog that mu cannot see; type the prompt in its pane"
        );
        return Err(Error::conflict("UnsafeSendError", message).suggest(attach));
    }
    if seen.state == AgentState::NeedsPermission {
        let message = format!(
            "{name} is asking for permission ({detail}), and a paste could grant it; answer in its pane"
        );
        return Err(Error::conflict("UnsafeSendError", message).suggest(attach));
    }
    match process::line_limit(&run.pane.tty) {
        Some(limit) if prompt.lines().any(|line| line.len() > limit) => Err(Error::usage(format!(
            "{name} reads by lines, and its terminal would cut any line over {limit} bytes; nothing was sent"
        ))),
        _ => Ok(()),
    }
}
