//! Starting an agent in a pane. The agent, its claim, its first prompt and the journal of the attempt
//! are one transaction, and a pane that never gets on record ends itself. So however a spawn is cut
//! short, the same command again ends with one pane, one claim and one prompt.

mod attempt;
mod program;
mod start;

use std::path::PathBuf;

use self::program::Program;
use self::start::Start;
use super::executor::Duty;
use super::{Crew, Freeing, Ref, Session};
use crate::model::name::{self, Named};
use crate::model::prompt::{Mode, Prompt};
use crate::model::{Agent, Error, Pane, Result, Role, Run, Uid, Workspace, Workstream, suggest, text};
use crate::store::Durability;
use crate::sys::{self, Config};
use crate::{harness, mux};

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
        let mut run = spawn.new_run(&ws, &program, conversation)?;
        let prompt =
            spawn.first_words(&ws, &run).map(|text| self.draft(&run, &text, Mode::Plain)).transpose()?;

        let picked =
            spawn.workspace.then(|| self.workspace_for(&ws, &run.name, spawn.from.as_deref())).transpose()?;
        let (workspace, inherited) =
            picked.map_or((None, None), |(workspace, commits)| (Some(workspace), commits));
        run.cwd = match (&workspace, &spawn.cwd) {
            (Some(workspace), _) => workspace.path.clone(),
            (None, Some(cwd)) => cwd.canonicalize()?,
            (None, None) => std::env::current_dir()?,
        };
        let held = workspace.as_ref().map(|workspace| self.hold(workspace)).transpose()?;
        let mut prepared = Ok(Vec::new());
        if let Some((unready, held)) = workspace.as_ref().filter(|it| !it.is_ready).zip(held.as_ref()) {
            // A set-up can take minutes, in which other spawns go on.
            drop(turn);
            prepared = self.prepare(unready, &config, held);
            turn = self.take_turn()?;
        }
        let trusted_root = workspace.as_ref().filter(|_| config.trust_workspaces).map(|it| it.root.as_path());
        let start = Start { ws: &ws, spawn: &spawn, trusted_root, prompt: prompt.as_ref(), request };
        let started = prepared.and_then(|warnings| self.start(&start, program, run, warnings));
        drop((held, turn));
        let outcome = started.and_then(|(spawned, orders)| {
            self.see_it_live(&ws, &spawned.agent.run, orders.path()).map(|()| spawned)
        });
        let fresh = workspace.clone().filter(|_| inherited.is_none() && spawn.duty.is_none());
        let mut spawned = outcome.map_err(|error| self.roll_back(&ws, fresh, prompt.as_ref(), error))?;
        if spawn.resume {
            spawned.warnings.extend(self.lost_claims(&ws, &spawn.agent.name)?);
        }
        let prompt = prompt.map(|prompt| self.see_off(&prompt)).transpose()?;
        Ok(Spawned { workspace, inherited, prompt, ..spawned })
    }

    /// In words, the tasks that the death of an agent of this name has reopened.
    fn lost_claims(&self, ws: &Workstream, name: &str) -> Result<Vec<String>> {
        let deaths = self.db().deaths(sys::now())?;
        let own = deaths.iter().filter(|death| death.run.workstream == ws.uid && death.run.name == name);
        let words =
            |(_, task): &(_, String)| format!("{task} was reopened when it died; claim it for {name} again");
        Ok(own.flat_map(|death| &death.reopened).map(words).collect())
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
            return Err(Error::usage(format!("{} is not a folder", text::path(cwd))));
        }
        mux::configured().map(drop)
    }

    /// It has no folder or pane yet.
    fn new_run(&self, ws: &Workstream, program: &Program, conversation: Option<String>) -> Result<Run> {
        let (token, name) = (sys::random_uid(), &self.agent.name);
        let run = Run {
            harness: program.harness.map(|cli| cli.name.into()),
            adapter: program.adapter.map(|adapter| adapter.name.into()),
            conversation,
            model: self.model.clone(),
            ..Run::new(token, ws.uid, name, &program.cli, PathBuf::new(), Pane::default(), sys::now())
        };
        if harness::of(&run).is_none_or(|adapter| adapter.resume.is_empty())
            && (self.model.is_some() || self.resume)
        {
            return Err(Error::usage(format!(
                "--model and --resume need one of the CLIs that mu knows, and {} has no adapter",
                run.cli
            )));
        }
        Ok(run)
    }

    fn first_words(&self, ws: &Workstream, run: &Run) -> Option<String> {
        // A program with no adapter might be a shell, so it only gets the variables.
        let duty = self.duty.as_ref().filter(|_| run.adapter.is_some());
        let brief = duty.map(|duty| if run.harness.is_some() { &duty.brief } else { &duty.pointer });
        let of_the_task = || self.task.as_ref().map(|(task, _)| suggest::brief_text(&ws.name, task));
        self.prompt.as_ref().or(brief).cloned().or_else(of_the_task)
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
