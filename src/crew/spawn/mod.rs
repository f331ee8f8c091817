//! Starting an agent in a pane. The agent, its claim, its first prompt and the journal of the attempt
//! are one transaction, and a pane that never gets on record ends itself. So however a spawn is cut
//! short, the same command again ends with one pane, one claim and one prompt.

mod attempt;
mod program;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use self::program::Program;
use super::executor::{self, Duty};
use super::session::NewPane;
use super::{Crew, Freeing, Ref, Session, claims, launch, send};
use crate::harness::Wiring;
use crate::history::{Entity, Subject};
use crate::model::agent::Cause;
use crate::model::name::{self, Named};
use crate::model::prompt::{Mode, Prompt};
use crate::model::{Agent, Error, Pane, Result, Role, Run, Uid, Workspace, Workstream, suggest, text};
use crate::mux::{self, Opened};
use crate::store::{Attempt, Durability, NewAgent};
use crate::sys::process::{self, wait_while};
use crate::sys::{self, Config, paths};

#[derive(Clone)]
pub struct Spawn {
    pub agent: Ref,
    /// Take the next free name if this one is taken.
    pub next_free: bool,
    pub cli: Option<String>,
    /// A line for the shell.
    pub command: Option<String>,
    pub model: Option<String>,
    /// Go on with the conversation of the last agent of this name.
    pub resume: bool,
    pub tab: Option<String>,
    pub role: Role,
    pub cwd: Option<PathBuf>,
    pub workspace: bool,
    /// What a new workspace starts from, if not the base.
    pub from: Option<String>,
    /// The task to claim for it, and the key of this attempt at that task.
    pub task: Option<(String, String)>,
    pub prompt: Option<String>,
    pub duty: Option<Duty>,
}

pub struct Spawned {
    pub agent: Agent,
    pub session: Session,
    pub workspace: Option<Workspace>,
    /// For a workspace that was picked up, how many unlanded commits came with it.
    pub inherited: Option<usize>,
    pub prompt: Option<Prompt>,
    /// This attempt had been made before, and nothing new was started.
    pub is_replay: bool,
    pub warnings: Vec<String>,
}

/// How long the command has to last for the spawn to count as a success.
const PROBATION: Duration = Duration::from_millis(150);
/// How long the pane may take to read its orders.
const LAUNCH: Duration = Duration::from_secs(30);

impl Crew {
    pub fn spawn(&mut self, mut spawn: Spawn) -> Result<Spawned> {
        spawn.check()?;
        let (config, request) = (Config::load()?, spawn.digest());
        let mut turn = self.take_turn()?;
        self.reap()?;
        let ws = self.workstream_for_agent(&spawn.agent.workstream)?;
        if let Some(earlier) = self.earlier_attempt(&ws, &spawn, request)? {
            let session = self.ensure_session(&ws)?;
            drop(turn);
            return self.replay(&ws, &earlier, session);
        }
        spawn.agent.name = self.free_name(&ws, &spawn)?;
        let conversation = spawn.resume.then(|| self.take_up(&ws, &mut spawn)).transpose()?;
        let program = Program::choose(&config, spawn.cli.as_deref(), spawn.command.as_deref())?;
        let mut run = Run {
            harness: program.harness.map(|cli| cli.name.into()),
            adapter: program.adapter.map(|adapter| adapter.name.into()),
            conversation,
            model: spawn.model.clone(),
            ..Run::new(
                sys::random_uid(),
                ws.uid,
                &spawn.agent.name,
                &program.cli,
                PathBuf::new(),
                Pane::default(),
                sys::now(),
            )
        };
        if crate::harness::of(&run).is_none_or(|adapter| adapter.resume.is_empty())
            && (spawn.model.is_some() || spawn.resume)
        {
            return Err(Error::usage(format!(
                "--model and --resume need one of the CLIs that mu knows, and {} has no adapter",
                run.cli
            )));
        }
        let brief = spawn.task.as_ref().map(|(task, _)| suggest::brief_text(&ws.name, task));
        // A program with no adapter might be a shell, so it only gets the variables.
        let duty = spawn.duty.as_ref().filter(|_| run.adapter.is_some());
        let brief = duty
            .map(|duty| if run.harness.is_some() { &duty.brief } else { &duty.pointer })
            .cloned()
            .or(brief);
        let prompt = spawn
            .prompt
            .as_ref()
            .or(brief.as_ref())
            .map(|text| self.draft(&run, text, Mode::Plain))
            .transpose()?;

        let picked =
            spawn.workspace.then(|| self.workspace_for(&ws, &run.name, spawn.from.as_deref())).transpose()?;
        run.cwd = match (&picked, &spawn.cwd) {
            (Some((workspace, _)), _) => workspace.path.clone(),
            (None, Some(cwd)) => cwd.canonicalize()?,
            (None, None) => std::env::current_dir()?,
        };
        let (workspace, inherited) =
            picked.map_or((None, None), |(workspace, commits)| (Some(workspace), commits));
        let trusted_root =
            workspace.as_ref().filter(|_| config.trust_workspaces).map(|workspace| workspace.root.clone());
        let held = workspace.as_ref().map(|workspace| self.hold(workspace)).transpose()?;
        let mut prepared = Ok(Vec::new());
        if let Some((unready, held)) =
            workspace.as_ref().filter(|workspace| !workspace.is_ready).zip(held.as_ref())
        {
            // A set-up can take minutes, in which other spawns go on.
            drop(turn);
            prepared = self.prepare(unready, &config, held);
            turn = self.take_turn()?;
        }
        let outcome = prepared.and_then(|warnings| {
            let (mut spawned, orders) =
                self.start(&ws, &spawn, program, run, trusted_root, prompt.as_ref(), request)?;
            spawned.warnings.extend(warnings);
            Ok((spawned, orders))
        });
        drop((held, turn));
        let outcome = outcome.and_then(|(spawned, orders)| {
            self.see_it_live(&ws, &spawned.agent.run, orders.path()).map(|()| spawned)
        });
        let mut spawned = match outcome {
            Ok(spawned) => spawned,
            Err(error) => {
                return Err(self.roll_back(
                    &ws,
                    workspace.filter(|_| inherited.is_none() && spawn.duty.is_none()),
                    prompt.as_ref(),
                    error,
                ));
            }
        };
        for death in self
            .db()
            .deaths(sys::now())?
            .into_iter()
            .filter(|death| spawn.resume && death.run.name == spawn.agent.name)
        {
            let lost = death.reopened.iter().filter(|_| death.run.workstream == ws.uid);
            spawned.warnings.extend(lost.map(|(_, task)| {
                format!("{task} was reopened when it died; claim it for {} again", death.run.name)
            }));
        }
        let prompt = prompt.map(|prompt| self.see_off(&prompt)).transpose()?;
        Ok(Spawned { workspace, inherited, prompt, ..spawned })
    }

    /// Opens the pane and puts everything on record. The pane's orders last as long as the returned file.
    #[expect(clippy::too_many_arguments)]
    fn start(
        &mut self,
        ws: &Workstream,
        spawn: &Spawn,
        program: Program,
        mut run: Run,
        trusted_root: Option<PathBuf>,
        prompt: Option<&Prompt>,
        request: Uid,
    ) -> Result<(Spawned, tempfile::NamedTempFile)> {
        let (mut arguments, mut environment, mut warnings) =
            (program.arguments, program.environment, Vec::new());
        if let Some(adapter) = program.adapter {
            let wired = adapter.wire(&Wiring {
                paths: &self.paths,
                run: &run,
                trusted_root: trusted_root.as_deref(),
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
        let agent = self
            .enrol(ws, spawn, &run, prompt, request, &mut warnings)
            .inspect_err(|_| drop(opened.kill()))?;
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

    fn enrol(
        &mut self,
        ws: &Workstream,
        spawn: &Spawn,
        run: &Run,
        prompt: Option<&Prompt>,
        request: Uid,
        warnings: &mut Vec<String>,
    ) -> Result<Agent> {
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

    fn see_it_live(&mut self, ws: &Workstream, run: &Run, orders: &std::path::Path) -> Result<()> {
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

    /// The pane is gone and the claim undone by now. `fresh` is the workspace, if this spawn made it.
    fn roll_back(
        &mut self,
        ws: &Workstream,
        fresh: Option<Workspace>,
        prompt: Option<&Prompt>,
        cause: Error,
    ) -> Error {
        if let Some((prompt, tx)) = prompt.zip(self.writer.begin(Durability::Full).ok()) {
            let _ = tx.settle_prompt(prompt.id).and_then(|()| tx.commit());
        }
        let freed = fresh.and_then(|workspace| {
            self.free(&Ref { workstream: ws.name.clone(), name: workspace.name }, Freeing::AsItIs)
                .ok()
                .flatten()
        });
        freed.iter().flat_map(super::Removed::ways_back).fold(cause, Error::suggest)
    }

    fn free_name(&self, ws: &Workstream, spawn: &Spawn) -> Result<String> {
        let mut name = spawn.agent.name.clone();
        // The name of a spawn that is still setting up its workspace is taken too.
        let is_in_hand = |name: &str| {
            let workspace = self.db().find_workspace(ws, name);
            workspace
                .map(|it| it.is_some_and(|it| (spawn.next_free || !it.is_ready) && self.hold(&it).is_err()))
        };
        while self.db().find_agent(ws, &name)?.is_some() || is_in_hand(&name)? {
            if !spawn.next_free {
                let message = format!(
                    "agent {name} already exists in workstream {}; --next-free takes the next name",
                    ws.name
                );
                return Err(Error::conflict("AgentExistsError", message).suggest(suggest::agents(&ws.name)));
            }
            let numbered =
                name.rsplit_once('-').and_then(|(stem, number)| Some((stem, number.parse::<u32>().ok()?)));
            let (stem, number) = numbered.unwrap_or((&name, 1));
            name = name::suffixed(stem, &format!("-{}", u64::from(number) + 1), Named::Agent.max_length());
        }
        Ok(name)
    }

    /// Fills in what the last run of this name had, and returns its conversation.
    fn take_up(&self, ws: &Workstream, spawn: &mut Spawn) -> Result<String> {
        let name = &spawn.agent.name;
        let last = self.db().latest_conversation(ws, name)?;
        let Some(Run { conversation: Some(conversation), cli, model, cwd, .. }) = last else {
            return Err(Error::not_found(
                "NoConversationError",
                format!("no earlier {name} in workstream {} had a conversation to resume", ws.name),
            ));
        };
        if spawn.cli.as_ref().is_some_and(|asked| *asked != cli) {
            return Err(Error::usage(format!(
                "{name}'s conversation is {cli}'s, and no other CLI can resume it"
            )));
        }
        spawn.workspace |= self.db().find_workspace(ws, name)?.is_some_and(|workspace| workspace.path == cwd)
            && spawn.cwd.is_none();
        (spawn.cli, spawn.model, spawn.cwd) =
            (Some(cli), spawn.model.take().or(model), spawn.cwd.take().or(Some(cwd)));
        spawn.check().map(|()| conversation)
    }
}

/// Whether a spawn of this CLI, or of the default one, would find its program.
pub(super) fn check_cli(cli: Option<&str>) -> Result<()> {
    Program::choose(&Config::load()?, cli, None).map(drop)
}

impl Spawn {
    /// Checks all that can be checked before anything is made.
    fn check(&self) -> Result<()> {
        Named::Agent.check(&self.agent.name)?;
        if let Some(tab) = &self.tab {
            text::check_short("tab's name", tab, 64)?;
            if tab.contains(char::is_control) {
                return Err(Error::usage("the tab's name holds a control character"));
            }
        }
        if let Some(cwd) = self.cwd.as_ref().filter(|cwd| !cwd.is_dir() && !self.workspace) {
            return Err(Error::usage(format!("{} is not a folder", crate::model::text::path(cwd))));
        }
        mux::configured().map(drop)
    }

    /// Tells one request from another under the same key.
    fn digest(&self) -> Uid {
        Uid::digest(&[
            self.agent.name.as_bytes(),
            b"\0",
            self.prompt.as_deref().unwrap_or_default().as_bytes(),
        ])
    }
}
