//! Reaching into a running turn: answering its dialog, ending it, or signalling its tool.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::{Crew, Ref};
use crate::harness::{self, Channel, Heard, Sight, socket};
use crate::history::{Entity, Subject};
use crate::model::{Agent, AgentState, Error, Result, Run, Workstream, suggest};
use crate::mux::Opened;
use crate::sys::process;

/// How long a dialog may take to be drawn after its hook, and to go after its answer.
const DRAWING: Duration = Duration::from_secs(5);
/// As much of what a dialog asks as has to be seen on the screen.
const RECOGNISED_CHARS: usize = 40;

impl Crew {
    /// `shown` is the id of the dialog that the user saw. Returns what was asked.
    pub fn answer(&mut self, agent: &Ref, allow: bool, shown: Option<&str>) -> Result<String> {
        let (ws, agent) = self.agent(agent)?;
        let name = agent.name();
        if self.caller.agent.as_ref().is_some_and(|caller| caller.id == agent.id) {
            return Err(Error::conflict("OwnDialogError", format!("{name} cannot answer its own dialog")));
        }
        let _turn = self.turn_at(agent.run.token)?;
        let run = self.correct(&agent)?.run;
        let asked = run.detail.clone().unwrap_or_default();
        let refuse = |class, why: String| {
            let attach = suggest::go_to(&run.pane);
            Err(Error::conflict(class, format!("{why}; nothing was answered")).suggest(attach))
        };
        let (adapter, dialog) = match (run.reported, harness::of(&run).zip(run.dialog)) {
            (Some(AgentState::NeedsPermission), Some(answerable)) => answerable,
            (Some(AgentState::NeedsPermission), None) => {
                return refuse(
                    "DialogUnanswerableError",
                    format!("{name}'s dialog ({asked}) has to be answered in its pane"),
                );
            }
            _ => return refuse("NoDialogError", format!("{name} shows no dialog")),
        };
        // What follows the tool's name is what the dialog quotes.
        let quoted: String =
            asked.split_once(' ').map_or("", |(_, rest)| rest).chars().take(RECOGNISED_CHARS).collect();
        let quoted =
            if quoted.starts_with('/') { asked.rsplit('/').next().unwrap_or_default() } else { &quoted };
        let pane = Opened::of(&run, self.db().mark()?);
        let is_up = || {
            pane.screen().is_ok_and(|screen| {
                matches!((adapter.look)(&screen), Sight::Dialog(_)) && screen.holds(quoted)
            })
        };
        let is_current = |now: &Run| now.dialog == Some(dialog);
        let is_on_record =
            || self.db().run_by_token(run.token).is_ok_and(|now| now.as_ref().is_some_and(is_current));
        let is_the_one = shown.is_none_or(|shown| shown == dialog.to_string());
        process::wait_while(DRAWING, || is_the_one && is_on_record() && !is_up());
        if !(is_the_one && is_up() && is_on_record()) {
            return refuse(
                "DialogChangedError",
                format!("{name}'s dialog has changed; the last one on record asks: {asked}"),
            );
        }
        let Some(key) = (if allow { (adapter.allow)(&pane.screen()?) } else { Some("Escape") }) else {
            return refuse(
                "DialogUnanswerableError",
                format!(
                    "{name}'s dialog does not offer to allow this once, or has another choice highlighted"
                ),
            );
        };
        pane.press(&[key])?;
        process::wait_while(DRAWING, || is_on_record() && is_up());
        if is_on_record() && is_up() {
            return Err(Error::substrate("AnswerNotTakenError", format!("{name} still shows the dialog")));
        }
        self.take_in(
            run.token,
            Heard::state(AgentState::Busy, allow.then(|| asked.clone())),
            "answer",
            is_current,
        )?;
        self.mention(
            &ws,
            name,
            "agent.answer",
            format!("{} {asked}", if allow { "allowed" } else { "denied" }),
        )?;
        // A denial can end the turn with no hook, and then nothing else would send what is queued.
        if !allow {
            self.watch_while(&run, DRAWING, |now| now.source.as_deref() == Some("answer"));
        }
        Ok(asked)
    }

    /// Ends the running turn, and waits until it has ended. Says whether there was one.
    pub fn abort(&mut self, agent: &Ref, patience: Duration) -> Result<bool> {
        let (ws, agent) = self.agent(agent)?;
        let _turn = self.turn_at(agent.run.token)?;
        self.end_turn(&ws, &agent, patience)
    }

    /// Call it while holding the run's turn.
    pub(super) fn end_turn(&mut self, ws: &Workstream, agent: &Agent, patience: Duration) -> Result<bool> {
        let (name, run) = (agent.name(), self.correct(agent)?.run);
        let pane = Opened::of(&run, self.db().mark()?);
        let mut restores = false;
        match harness::of(&run).map(|adapter| &adapter.channel) {
            None | Some(Channel::Reports) => {
                let message = format!(
                    "mu does not know how to interrupt {}; `mu agent kick` signals its foreground job",
                    run.cli
                );
                return Err(Error::conflict("SendModeUnsupportedError", message));
            }
            _ if !run.is_in_a_turn() => return Ok(false),
            Some(Channel::Socket) => {
                if let socket::Answer::Later(why) | socket::Answer::No(why) =
                    socket::ask(&self.paths.socket(run.token), &json!({ "op": "abort" }))?
                {
                    return Err(Error::substrate("SocketError", why));
                }
                if run.reported == Some(AgentState::NeedsPermission) {
                    pane.press(&["Escape"])?;
                }
            }
            Some(Channel::Paste(keys)) => {
                restores = harness::sight(&run, &pane) == Sight::Ready;
                for key in keys.interrupt {
                    pane.press(&[key])?;
                    std::thread::sleep(Duration::from_millis(150));
                }
            }
        }
        if self.watch_while(&run, patience, |now| now.is_in_a_turn() && now.turns == run.turns) {
            return Err(Error::substrate(
                "AbortTimeoutError",
                format!("{name} has not stopped after {} s", patience.as_secs_f64()),
            ));
        }
        // Some CLIs put the interrupted prompt back in the box, where it would pass for a person's draft.
        if restores && harness::sight(&run, &pane) == Sight::Draft {
            pane.press(&["C-c"])?;
        }
        self.mention(ws, name, "agent.abort", "aborted its turn".into()).map(|()| true)
    }

    /// Signals what the agent is running, and never the agent itself. Returns the process groups.
    pub fn kick(&mut self, agent: &Ref, signal: Signal) -> Result<Vec<i32>> {
        let (ws, agent) = self.agent(agent)?;
        let run = &agent.run;
        // This shows that the pid is still the pane's.
        Opened::of(run, self.db().mark()?).session_id()?;
        let jobs = process::jobs_under(run.pane.pid)?;
        let in_front: Vec<_> = jobs.iter().filter(|job| job.is_in_front).collect();
        // An agent CLI starts a tool in a group of its own. Its helpers have such groups too, but are older.
        let is_tool = |job: &&process::Job| {
            run.adapter.is_some()
                && run.is_in_a_turn()
                && job.started >= run.seen_at.minus(Duration::from_secs(2))
        };
        let groups: Vec<_> = if in_front.is_empty() || run.harness.is_some() {
            jobs.iter().filter(is_tool).collect()
        } else {
            in_front
        };
        let groups: Vec<_> = groups.iter().map(|job| job.group).collect();
        if groups.is_empty() {
            let message = format!("{} is running nothing but itself", agent.name());
            return Err(Error::conflict("NoForegroundProcessError", message)
                .suggest(suggest::close_agent(&ws.name, agent.name())));
        }
        for group in groups.iter().filter_map(|&group| Pid::from_raw(group)) {
            // It may have ended by itself meanwhile.
            let _ = kill_process_group(group, signal);
        }
        self.mention(&ws, agent.name(), "agent.kick", format!("kicked with signal {}", signal.as_raw()))
            .map(|()| groups)
    }

    /// Applies the second sources for as long as `holds`. Says whether it still did when time ran out.
    fn watch_while(&mut self, run: &Run, patience: Duration, holds: impl Fn(&Run) -> bool) -> bool {
        let mut goes_on = true;
        process::wait_while(patience, || {
            std::thread::sleep(Duration::from_millis(50));
            let agent = self.db().agent_by_token(run.token).ok().flatten();
            goes_on = agent.and_then(|agent| self.correct(&agent).ok()).is_some_and(|now| holds(&now.run));
            goes_on
        });
        goes_on
    }

    fn mention(&mut self, ws: &Workstream, name: &str, intent: &'static str, words: String) -> Result<()> {
        let mut action = self.act(intent)?;
        action.mention(Entity::Agent, &Subject::named(ws, name), words)?;
        action.commit()
    }
}
