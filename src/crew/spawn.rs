//! Starting an agent in a pane.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use super::session::NewPane;
use super::{Crew, Ref, Session, launch, workstreams};
use crate::harness;
use crate::history::{Entity, Subject};
use crate::model::agent::Cause;
use crate::model::name::Named;
use crate::model::{Agent, Error, Result, Role, Run, Workspace, Workstream, suggest, text};
use crate::mux::{Opened, Tmux};
use crate::store::NewAgent;
use crate::sys::process::wait_while;
use crate::sys::{self, command, paths, process};

pub struct Spawn {
    pub agent: Ref,
    pub cli: String,
    /// A line for the shell. It is never stored, since it can hold a key.
    pub command: Option<String>,
    pub tab: Option<String>,
    pub role: Role,
    pub cwd: Option<PathBuf>,
    pub workspace: bool,
}

pub struct Spawned {
    pub agent: Agent,
    pub session: Session,
    pub workspace: Option<Workspace>,
    /// For a workspace that was picked up, how many unlanded commits came with it.
    pub inherited: Option<usize>,
}

/// How long the command has to last for the spawn to count as a success.
const PROBATION: Duration = Duration::from_millis(150);
/// How long the pane may take to read its orders.
const LAUNCH: Duration = Duration::from_secs(30);

impl Crew {
    pub fn spawn(&mut self, spawn: Spawn) -> Result<Spawned> {
        let command = spawn.checked_command()?;
        let turn = self.take_turn()?;
        self.reap()?;
        let ws = self.place_for(&spawn.agent)?;
        let picked = spawn.workspace.then(|| self.workspace_for(&ws, &spawn.agent.name)).transpose()?;
        let cwd = match (&picked, &spawn.cwd) {
            (Some((workspace, _)), _) => workspace.path.clone(),
            (None, Some(cwd)) => cwd.canonicalize()?,
            (None, None) => std::env::current_dir()?,
        };

        let (token, name) = (sys::random_uid(), &spawn.agent.name);
        let own =
            [("MU_AGENT_NAME", &**name), ("MU_AGENT_TOKEN", &token.to_string()), ("MU_SESSION", &ws.name)];
        let orders = launch::prepare(&self.paths, token, &cwd, &command, &own)?;
        let program = paths::this_program()?;
        let words = [program.as_os_str(), OsStr::new("launch"), orders.path().as_os_str()];
        let window = spawn.tab.as_ref().unwrap_or(name);
        let (pane, session) =
            self.open_pane(&ws, &NewPane { window, shared: spawn.tab.is_some(), command: &words, token })?;
        let opened = Opened::new(&pane.server.socket, &pane.id, self.db().mark()?, token);
        let now = sys::now();
        let run = Run {
            token,
            workstream: ws.uid,
            name: name.clone(),
            harness: harness::recognise([&*spawn.cli])
                .filter(|_| spawn.command.is_none())
                .or(harness::recognise_line(&command))
                .map(Into::into),
            cli: spawn.cli.clone(),
            cwd,
            pane,
            reported: None,
            detail: None,
            state_since: now,
            seen_at: now,
            turns: 0,
            started_at: now,
            ending: None,
        };
        let agent = self
            .enrol(&ws, NewAgent { run: &run, role: spawn.role, tab: spawn.tab.as_deref() })
            .inspect_err(|_| {
                let _ = opened.kill();
            })?;
        orders.as_file().unlock()?;
        drop(turn);

        let alive = || process::is_running(run.pane.pid);
        wait_while(LAUNCH, || orders.path().exists() && alive());
        wait_while(PROBATION, alive);
        if !alive() {
            self.fail_if_dead(&ws, name)?;
        }
        let (workspace, inherited) =
            picked.map_or((None, None), |(workspace, commits)| (Some(workspace), commits));
        Ok(Spawned { agent, session, workspace, inherited })
    }

    fn place_for(&mut self, agent: &Ref) -> Result<Workstream> {
        let mut action = self.act("workstream.init")?;
        let ws = workstreams::existing_or_scratch(&mut action, &agent.workstream)?;
        if action.find_agent(&ws, &agent.name)?.is_some() {
            let message = format!("agent {} already exists in workstream {}", agent.name, ws.name);
            return Err(Error::conflict("AgentExistsError", message).suggest(suggest::agents(&ws.name)));
        }
        action.commit().map(|()| ws)
    }

    fn enrol(&mut self, ws: &Workstream, new: NewAgent) -> Result<Agent> {
        let (mut action, run) = (self.act("agent.spawn")?, new.run);
        action.add_agent(ws, new)?;
        action.set_socket(ws.uid, &run.pane.server.socket)?;
        let words = format!("spawned {} in pane {}", run.cli, run.pane.id);
        action.mention(Entity::Agent, &Subject::named(ws, &run.name), words)?;
        let agent = action.agent(ws, &run.name)?;
        action.commit().map(|()| agent)
    }

    fn fail_if_dead(&mut self, ws: &Workstream, name: &str) -> Result<()> {
        // tmux learns of the exit a moment after we do.
        wait_while(Duration::from_secs(1), || {
            self.reap().is_ok() && self.db().find_agent(ws, name).is_ok_and(|agent| agent.is_some())
        });
        let run = self.db().latest_run(ws, name)?;
        let Some((run, ending)) = run.as_ref().and_then(|run| Some((run, run.ending.as_ref()?))) else {
            return Ok(());
        };
        if ending.cause != Cause::Died {
            return Ok(());
        }
        let output =
            std::fs::read_to_string(self.paths.last_output(run.token)).map(|output| format!(":\n{output}"));
        let message = format!(
            "{name} ended at once ({}){}",
            ending.how,
            text::excerpt(&output.unwrap_or_default(), 2000)
        );
        Err(Error::substrate("AgentDiedOnSpawnError", message))
    }
}

impl Spawn {
    /// Checks all that can be checked before anything is made, and returns the line to run.
    fn checked_command(&self) -> Result<String> {
        Named::Agent.check(&self.agent.name)?;
        text::check_short("CLI's name", &self.cli, 200)?;
        if let Some(tab) = &self.tab {
            text::check_short("tab's name", tab, 64)?;
            if tab.contains(char::is_control) {
                return Err(Error::usage("the tab's name holds a control character"));
            }
        }
        if let Some(cwd) = self.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(Error::usage(format!("--cwd {} is not a folder", cwd.display())));
        }
        if !Tmux::is_installed() {
            return Err(Error::substrate(
                "TmuxError",
                "agents need tmux, which is not installed or not on PATH",
            ));
        }
        let variable = harness::command_variable(&self.cli);
        match self.command.clone().or_else(|| sys::variable(&variable)) {
            Some(line) => text::check_body("command", &line).map(|()| line),
            None if command::is_installed(&self.cli) => Ok(format!("exec {}", suggest::quote(&self.cli))),
            None => Err(Error::substrate(
                "CliNotFoundError",
                format!(
                    "{} is not on PATH; choose another with --cli (try sh), or give --command or {variable}",
                    self.cli
                ),
            )),
        }
    }
}
