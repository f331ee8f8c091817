//! The verbs that make an agent: spawn and adopt.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{Name, member, prompts};
use crate::board::Facts;
use crate::cli::complete;
use crate::cli::output::{self, Reply};
use crate::cli::{Context, input};
use crate::crew::{self, Spawned};
use crate::model::prompt::Delivery;
use crate::model::text::count;
use crate::model::{Error, Result, Role, name, suggest};
use crate::view::json;

#[derive(Args)]
pub struct Spawn {
    #[command(flatten)]
    agent: Name,
    /// pi, claude, codex, opencode, gemini, a preset of the config, or any program
    #[arg(long, add = complete::clis())]
    cli: Option<String>,
    /// A shell line to run instead of $MU_<CLI>_COMMAND or the CLI's name
    #[arg(long)]
    command: Option<String>,
    /// The model, as its CLI names it
    #[arg(long)]
    model: Option<String>,
    /// Go on with the conversation of the last agent of this name
    #[arg(long, conflicts_with_all = ["next_free", "count"])]
    resume: bool,
    /// Claim this task for it and tell it so; the same command again sends nothing twice
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Names a further attempt at the task
    #[arg(long, value_name = "KEY", requires = "task")]
    attempt: Option<String>,
    /// Its first prompt; - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    send: Option<String>,
    /// If the name is taken, take the next: worker-2 after worker-1
    #[arg(long)]
    next_free: bool,
    /// Start this many, under the next free names
    #[arg(long, conflicts_with = "task", value_parser = clap::value_parser!(u8).range(1..=100))]
    count: Option<u8>,
    /// Share a window of this name with other agents
    #[arg(long)]
    tab: Option<String>,
    /// full-access or read-only; recorded, not enforced
    #[arg(long, default_value = "full-access", value_parser = input::choice::<Role>, add = complete::choices::<Role>())]
    role: Role,
    /// The folder to start in
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// Give it a checkout of its own, or the one that this name had before
    #[arg(long, visible_alias = "worktree", conflicts_with = "cwd")]
    workspace: bool,
    /// Start a new workspace from this commit, branch or workspace, not from the base branch
    #[arg(long, value_name = "REF", requires = "workspace")]
    from: Option<String>,
}

#[derive(Args)]
pub struct Adopt {
    /// The pane's id, such as %15, or its title
    pane: String,
    /// The agent's name; by default the pane's title
    #[arg(long)]
    name: Option<String>,
    /// Take a pane of any session, where it stands
    #[arg(long)]
    force: bool,
}

pub fn spawn(context: &mut Context, args: &Spawn) -> Result<()> {
    let mut agent = context.reference(&args.agent.name)?;
    let (home, task) = args.task.as_deref().map(name::split_ref).unzip();
    if let Some(home) = home.flatten().filter(|&home| home != agent.workstream) {
        return Err(Error::usage(format!(
            "--task is in workstream {home:?}, and the agent in {:?}",
            agent.workstream
        )));
    }
    let task = task.map(|task| (task.to_owned(), args.attempt.as_deref().unwrap_or(task).to_owned()));
    if !name::is_conventional(&agent.name)
        && name::Named::Agent.check(&agent.name).is_ok()
        && !context.out.is_json
    {
        output::remark(
            "hint",
            &format!("agents are usually named <role>-<n>, such as worker-1; {} works too", agent.name),
        );
    }
    let spawn = crew::Spawn {
        agent: agent.clone(),
        next_free: args.next_free || args.count.is_some(),
        cli: args.cli.clone(),
        command: args.command.clone(),
        model: args.model.clone(),
        resume: args.resume,
        tab: args.tab.clone(),
        role: args.role,
        cwd: args.cwd.clone(),
        workspace: args.workspace,
        from: args.from.clone(),
        task,
        prompt: input::optional_text(&args.send)?,
        duty: None,
    };
    let mut items = Vec::new();
    let outcome = (0..args.count.unwrap_or(1)).try_for_each(|_| {
        let spawned = context.crew.spawn(spawn.clone())?;
        let reply = describe(context, &spawned)?;
        agent.name = spawned.agent.name().into();
        match &spawned.prompt {
            prompt if args.count.is_some() && context.out.is_json => {
                items.push(reply.json);
                prompt.iter().try_for_each(|prompt| prompts::check(&agent, prompt))
            }
            // The agent and its claim stand, whatever has become of the prompt.
            prompt => {
                context.out.reply(reply)?;
                prompt.iter().try_for_each(|prompt| prompts::check(&agent, prompt))
            }
        }
    });
    // Those that were started before a failure are still there.
    if !items.is_empty() {
        context.out.json(&json::items(items))?;
    }
    outcome
}

pub fn adopt(context: &mut Context, args: &Adopt) -> Result<()> {
    let ws = context.workstream_name(None)?;
    let (agent, is_new) = context.crew.adopt(&ws, &args.pane, args.name.as_deref(), args.force)?;
    let (name, run) = (agent.name().to_owned(), agent.run.clone());
    let line = if is_new {
        format!("Adopted pane {} as {name} ({})", run.pane.id, run.cli)
    } else {
        format!("{name} is already an agent (no change)")
    };
    let limits = match &run.harness {
        _ if !is_new => None,
        Some(cli) => Some(format!(
            "this {cli} has none of mu's hooks: its state is known only as far as its screen shows it, and `send` refuses it"
        )),
        None => Some("its state cannot be known until it runs `mu agent report`".into()),
    };
    let value =
        json!({ "agent": json::agent(&member(context, agent, &Facts::default())?), "adopted": is_new });
    context.out.reply(Reply::new(line, value).warn(limits).next([suggest::read(&ws, &name)]))
}

fn describe(
    context: &Context,
    spawned @ Spawned { agent, session, workspace, .. }: &Spawned,
) -> Result<Reply> {
    let (name, window) = (agent.name(), agent.tab.as_deref().unwrap_or(agent.name()));
    let verb = if spawned.is_replay { "Already spawned" } else { "Spawned" };
    let line = format!(
        "{verb} {name} ({}) in window {window} of {}, pane {}",
        agent.run.cli, session.name, agent.run.pane.id
    );
    let value = json!({
        "agent": json::agent(&member(context, agent.clone(), &Facts::default())?),
        "muxSession": session.name,
        "workspace": workspace.as_ref().map(|workspace| json!({ "path": workspace.path.to_string_lossy(), "branch": workspace.branch })),
        "sent": spawned.prompt.as_ref().map(json::receipt),
        "replay": spawned.is_replay,
    });
    let is_untold = spawned.prompt.as_ref().is_some_and(|prompt| prompt.delivery == Delivery::Refused);
    let held = if is_untold { context.crew.db().owned_by(agent.id)? } else { Vec::new() };
    let how = if spawned.inherited.is_some() { " (picked up)" } else { "" };
    let inherited = spawned.inherited.filter(|&commits| commits > 0);
    Ok(Reply::new(line, value)
        .line(workspace.as_ref().map(|workspace| {
            format!("  workspace: {} on {}{how}", workspace.path.display(), workspace.branch)
        }))
        .line(spawned.prompt.as_ref().map(|prompt| format!("  {}", prompts::standing(prompt, name))))
        .warn(
            inherited
                .map(|commits| format!("the workspace already holds {}", count(commits, "unlanded commit"))),
        )
        .warn(spawned.warnings.clone())
        .warn(held.iter().map(|(_, task)| format!("{name} holds {}, and has not been told", task.name)))
        .next(held.iter().map(|(ws, task)| suggest::brief(ws, &task.name, name)))
        .next([suggest::read(&agent.workstream, name), session.attach.clone()]))
}
