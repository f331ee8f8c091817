//! The part of a spawn that opens the pane, puts it on record, and sees that its command lasts.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::program::Program;
use super::{Spawn, Spawned};
use crate::crew::executor::{self, Duty};
use crate::crew::session::NewPane;
use crate::crew::{Crew, claims, launch, send};
use crate::harness::Wiring;
use crate::history::{Entity, Subject};
use crate::model::agent::Cause;
use crate::model::prompt::Prompt;
use crate::model::{Agent, Error, Result, Run, Uid, Workstream, text};
use crate::mux::{self, Opened};
use crate::store::{Attempt, NewAgent};
use crate::sys::process::{self, wait_while};
use crate::sys::{self, paths};

#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub ws: &'a Workstream,
    pub spawn: &'a Spawn,
    pub trusted_root: Option<&'a Path>,
    pub prompt: Option<&'a Prompt>,
    /// The digest of what was asked for.
    pub request: Uid,
}

/// How long the command has to last for the spawn to count as a success.
const PROBATION: Duration = Duration::from_millis(150);
/// How long the pane may take to read its orders.
const LAUNCH: Duration = Duration::from_secs(30);

impl Crew {
    /// Opens the pane and puts everything on record. The pane's orders last as long as the returned file.
    pub(super) fn start(
        &mut self,
        start: &Start,
        program: Program,
        mut run: Run,
        mut warnings: Vec<String>,
    ) -> Result<(Spawned, NamedTempFile)> {
        let Start { ws, spawn, trusted_root, .. } = *start;
        let (mut arguments, mut environment) = (program.arguments, program.environment);
        if let Some(adapter) = program.adapter {
            let wired = adapter.wire(&Wiring {
                paths: &self.paths,
                run: &run,
                trusted_root,
                environment: &environment,
                mcp: program.mcp,
            })?;
            arguments.extend(wired.arguments);
            environment.extend(wired.environment);
            warnings.extend(wired.warnings);
        } else if let Some(cli) = program.harness {
            warnings.push(format!("{} is not the last word of the command, so mu's adapter is not wired in and `send` will refuse it", cli.name));
        }
        let own = [
            ("MU_AGENT_NAME", run.name.clone()),
            ("MU_AGENT_RUN", run.token.to_string()),
            ("MU_SESSION", ws.name.clone()),
        ];
        environment.extend(own.map(|(name, value)| (name.into(), value)));
        for Duty { task, brief_file, .. } in spawn.duty.iter() {
            environment.insert("MU_TASK".into(), task.clone());
            environment.insert("MU_BRIEF_FILE".into(), brief_file.to_string_lossy().into());
        }
        let orders = launch::prepare(&self.paths, &run, &program.line, arguments, environment)?;
        let mu = paths::this_program()?;
        let command = [mu.as_os_str(), OsStr::new("launch"), orders.path().as_os_str()];
        let window = spawn.tab.as_ref().unwrap_or(&run.name);
        let new = NewPane {
            window,
            label: &run.name,
            shared: spawn.tab.is_some(),
            command: &command,
            token: run.token,
        };
        let (pane, session) = match self.open_pane(ws, &new) {
            // The session went with its last pane meanwhile, as that of an abandoned spawn does.
            Err(error) if mux::found_no_server(&error) || mux::found_no_target(&error) => {
                self.open_pane(ws, &new)?
            }
            opened => opened?,
        };
        let now = sys::now();
        (run.pane, run.started_at, run.state_since, run.seen_at) = (pane, now, now, now);
        let opened = Opened::of(&run, self.db().mark()?);
        let agent = self.enrol(start, &run, &mut warnings).inspect_err(|_| drop(opened.kill()))?;
        orders.as_file().unlock()?;
        Ok((
            Spawned {
                agent,
                session,
                workspace: None,
                inherited: None,
                prompt: None,
                is_replay: false,
                warnings,
            },
            orders,
        ))
    }

    fn enrol(&mut self, start: &Start, run: &Run, warnings: &mut Vec<String>) -> Result<Agent> {
        let Start { ws, spawn, prompt, request, .. } = *start;
        let mut action = self.act("agent.spawn")?;
        action.add_agent(ws, NewAgent { run, role: spawn.role, tab: spawn.tab.as_deref() })?;
        action.set_socket(ws.uid, &run.pane.server.socket)?;
        action.mention(
            Entity::Agent,
            &Subject::named(ws, &run.name),
            format!("spawned {} in pane {}", run.cli, run.pane.id),
        )?;
        let agent = action.agent(ws, &run.name)?;
        if let Some(((task, key), prompt)) = spawn.task.as_ref().zip(prompt) {
            let task = action.task(ws, task)?;
            action.add_attempt(&Attempt {
                task: task.uid,
                key: key.clone(),
                request,
                run: run.token,
                prompt: prompt.id,
            })?;
            warnings.extend(claims::take(&mut action, ws, task, Some(&agent), false, None)?.warnings);
        }
        spawn.duty.iter().try_for_each(|duty| executor::enlist(&mut action, ws, duty, &agent))?;
        prompt.map(|prompt| send::enqueue(&mut action, ws, &run.name, prompt, false)).transpose()?;
        send::mail::queue_rest(&action, run)?;
        action.commit().map(|()| agent)
    }

    pub(super) fn see_it_live(&mut self, ws: &Workstream, run: &Run, orders: &Path) -> Result<()> {
        let alive = || process::is_running(run.pane.pid);
        wait_while(LAUNCH, || orders.exists() && alive());
        wait_while(PROBATION, alive);
        // The multiplexer learns of the exit a moment after we do.
        wait_while(Duration::from_secs(1), || {
            !alive()
                && self.reap().is_ok()
                && self.db().find_agent(ws, &run.name).is_ok_and(|agent| agent.is_some())
        });
        let Some(ending) = self
            .db()
            .run_by_token(run.token)?
            .and_then(|run| run.ending)
            .filter(|ending| ending.cause == Cause::Died)
        else {
            return Ok(());
        };
        let output = std::fs::read_to_string(self.paths.last_output(run.token))
            .ok()
            .filter(|output| !output.is_empty())
            .map(|output| format!(":\n{output}"));
        let message = format!(
            "{} ended at once ({}){}",
            run.name,
            ending.how,
            text::excerpt(&output.unwrap_or_default(), 2000)
        );
        Err(Error::substrate("AgentDiedOnSpawnError", message))
    }
}
