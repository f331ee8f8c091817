//! `mu agent`.

mod prompts;
mod spawn;

use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::output::{self, Reply, plain};
use super::{Context, complete, input, me, workspace};
use crate::board::usage;
use crate::board::{Facts, Member, agents};
use crate::crew::{Disposal, Reaped};
use crate::model::text::some_of;
use crate::model::{self, Agent, AgentState, Error, Result};
use crate::store::Whose;
use crate::sys;
use crate::view::{Role, json, plain};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Start an agent in a pane of its own
    Spawn(spawn::Spawn),
    /// List the agents, after reaping the dead
    List,
    /// Show an agent, its tasks and the end of its pane
    Show {
        #[command(flatten)]
        agent: Name,
        /// How many lines of the pane
        #[arg(short = 'n', long, default_value_t = 20)]
        lines: usize,
        /// Show how this prompt stands instead, and take it off the list of needs
        #[arg(long, value_name = "ID")]
        receipt: Option<String>,
    },
    /// Give an agent a prompt, now or when it can take one
    Send(prompts::Send),
    /// Take back the prompts that are queued for an agent, and print them
    Withdraw {
        #[command(flatten)]
        agent: Name,
        /// Only this prompt
        id: Option<String>,
    },
    /// Allow or deny what an agent's dialog asks
    Answer {
        #[command(flatten)]
        agent: Name,
        /// The answer
        verdict: prompts::Verdict,
        /// Only if this dialog is still the one that it shows
        #[arg(long, value_name = "ID")]
        dialog: Option<String>,
    },
    /// End an agent's turn
    Abort {
        #[command(flatten)]
        agent: Name,
        /// How long the turn may take to end
        #[arg(long, default_value = "30", value_name = "SECONDS", value_parser = input::seconds)]
        timeout: Duration,
    },
    /// Signal the tool that an agent is stuck in
    Kick {
        #[command(flatten)]
        agent: Name,
        /// SIGINT, SIGTERM or SIGKILL
        #[arg(long, default_value = "SIGINT")]
        signal: String,
    },
    /// Make an agent of a pane that you opened yourself
    Adopt(spawn::Adopt),
    /// Print an agent's pane, or the last of it if the agent has died
    Read {
        #[command(flatten)]
        agent: Name,
        /// Only the last lines; 0 for all
        #[arg(short = 'n', long, default_value_t = 0)]
        lines: usize,
    },
    /// Wait until agents end a turn or show a dialog; exit 5 on a timeout, 6 if one dies
    Wait(super::wait::Agents),
    /// Kill an agent's pane, reopen its tasks, and remove its workspace if that is clean
    Close {
        #[command(flatten)]
        agent: Name,
        /// Remove the workspace even if it holds work, which goes to the trash
        #[arg(long)]
        discard_workspace: bool,
        /// Leave the workspace where it is
        #[arg(long, conflicts_with = "discard_workspace")]
        keep_workspace: bool,
    },
    /// Set the state of the agent that runs this
    Report {
        /// starting, busy, needs_input, needs_permission, error or unknown
        #[arg(value_parser = input::choice::<AgentState>, add = complete::choices::<AgentState>())]
        state: AgentState,
        /// What it is doing, asking or has to say; - for standard input
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
}

#[derive(Args)]
pub struct Name {
    /// The agent's name, or workstream/name
    #[arg(add = complete::agents())]
    name: String,
}

pub fn run(context: &mut Context, verb: &Verb) -> Result<()> {
    match verb {
        Verb::Spawn(args) => spawn::spawn(context, args),
        Verb::Adopt(args) => spawn::adopt(context, args),
        Verb::List => list(context),
        Verb::Show { agent, receipt: Some(id), .. } => prompts::receipt(context, &agent.name, id),
        Verb::Show { agent, lines, .. } => show(context, &agent.name, *lines),
        Verb::Send(args) => prompts::send(context, args),
        Verb::Withdraw { agent, id } => prompts::withdraw(context, &agent.name, id.as_deref()),
        Verb::Answer { agent, verdict, dialog } => {
            prompts::answer(context, &agent.name, *verdict, dialog.as_deref())
        }
        Verb::Abort { agent, timeout } => prompts::abort(context, &agent.name, *timeout),
        Verb::Kick { agent, signal } => prompts::kick(context, &agent.name, signal),
        Verb::Read { agent, lines } => read(context, &agent.name, *lines),
        Verb::Wait(args) => super::wait::for_agents(context, args),
        Verb::Close { agent, discard_workspace: true, .. } => close(context, &agent.name, Disposal::Discard),
        Verb::Close { agent, keep_workspace: true, .. } => close(context, &agent.name, Disposal::Keep),
        Verb::Close { agent, .. } => close(context, &agent.name, Disposal::IfClean),
        Verb::Report { state, text } => report(context, *state, text),
    }
}

pub fn reap(context: &mut Context) -> Result<()> {
    let reaped = context.crew.tend()?;
    if !context.out.is_json {
        return context.out.lines(reaped.iter().map(reaped_words));
    }
    let item = |dead: &Reaped| json!({ "name": dead.name, "workstreamName": dead.workstream, "exit": dead.how, "reopened": dead.reopened });
    context.out.json(&json::items(reaped.iter().map(item)))
}

/// Brings the record up to date by what tmux has said, and tells the user of any death.
pub fn reconcile(context: &mut Context, facts: &Facts) -> Result<()> {
    context.crew.tend_seen(facts)?.iter().for_each(|dead| output::remark("note", &reaped_words(dead)));
    Ok(())
}

pub fn member(context: &Context, agent: Agent, facts: &Facts) -> Result<Member> {
    let db = context.crew.db();
    Member::of(db, agent, db.mark()?, facts, sys::now())
}

/// The fields of an agent, one on each line.
pub fn describe(Member { agent, seen, tasks, queued }: &Member) -> Vec<String> {
    let tasks: Vec<_> =
        tasks.iter().map(|(ws, task)| model::name::seen_from(&agent.workstream, ws, task)).collect();
    let fields = [
        ("state", format!("{} for {}: {}", seen.state, seen.since.age(sys::now()), seen.why)),
        ("says", model::text::line(seen.detail.as_deref().unwrap_or_default()).into()),
        ("dialog", agent.run.dialog.map(|id| id.to_string()).unwrap_or_default()),
        ("queued", if *queued > 0 { model::text::count(*queued, "prompt") } else { String::new() }),
        ("session", agent.run.conversation.clone().unwrap_or_default()),
        ("working on", tasks.join(", ")),
        ("cli", format!("{} ({})", agent.run.cli, agent.role)),
        ("pane", agent.run.pane.id.clone()),
        ("folder", agent.run.cwd.display().to_string()),
    ];
    let fields = fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("  {label:10} : {value}"));
    [format!("{} in workstream {}", agent.name(), agent.workstream)].into_iter().chain(fields).collect()
}

fn list(context: &mut Context) -> Result<()> {
    let ws = context.workstream()?;
    let facts = Facts::of_panes(context.crew.db(), std::slice::from_ref(&ws))?;
    reconcile(context, &facts)?;
    let (db, now) = (context.crew.db(), sys::now());
    let mut members = agents::members(db, db.agents()?, db.mark()?, &facts, now)?;
    let orphans = agents::orphans(&ws, &members, db.mark()?, &facts);
    members.retain(|member| member.agent.workstream == ws.name);
    members.sort_by(|a, b| a.agent.name().cmp(b.agent.name()));
    if let Some(error) = facts.failure_among(&members) {
        output::remark("warning", &format!("{error}; dead agents cannot be told from live ones"));
    }
    if context.out.is_json {
        let (agents, orphans): (Vec<_>, Vec<_>) =
            (members.iter().map(json::agent).collect(), orphans.iter().map(json::orphan).collect());
        return context.out.json(&json!({ "workstreamName": ws.name, "agents": agents, "orphans": orphans }));
    }
    let row = |Member { agent, seen, tasks, .. }: &Member| {
        let tasks: Vec<_> = tasks.iter().map(|(_, task)| task).collect();
        vec![
            (Role::Agent, agent.name().into()),
            plain(&agent.run.cli),
            plain(seen.state),
            plain(seen.since.age(now)),
            plain(&agent.run.pane.id),
            plain(agent.role),
            (Role::Id, if tasks.is_empty() { "-".into() } else { some_of(&tasks, 2) }),
            plain(seen.detail.as_deref().unwrap_or_default()),
        ]
    };
    if members.is_empty() {
        context.out.lines([format!("No agents in workstream {}.", ws.name)])?;
    } else {
        context.out.table(
            &["name", "cli", "state", "for", "pane", "role", "task", "says"],
            members.iter().map(row),
        )?;
    }
    context.out.lines(plain::extras(&orphans, &[], &[]))
}

fn show(context: &mut Context, name: &str, lines: usize) -> Result<()> {
    let (agent, facts) = (context.agent_reference(name)?, Facts::of_panes(context.crew.db(), &[])?);
    reconcile(context, &facts)?;
    let member = member(context, context.crew.agent(&agent)?.1, &facts)?;
    let (scrollback, _) = context.crew.read(&agent, input::limit(lines))?;
    let whose = Whose::Run(member.agent.run.token);
    context.crew.collect_usage(whose)?;
    let usage = usage::total(context.crew.db(), whose)?;
    let used = Some(crate::view::usage::summary(&usage).join(", ")).filter(|words| !words.is_empty());
    if context.out.is_json {
        return context.out.json(&json!({ "agent": json::agent(&member), "usage": json::usage(&usage), "scrollback": scrollback, "lastMessage": context.crew.db().last_message(member.agent.run.token)? }));
    }
    context.out.lines(
        describe(&member)
            .into_iter()
            .chain(used.map(|used| format!("  usage      : {used}")))
            .chain([String::new(), scrollback]),
    )
}

fn read(context: &mut Context, name: &str, lines: usize) -> Result<()> {
    let agent = context.agent_reference(name)?;
    let (scrollback, ended) = context.crew.read(&agent, input::limit(lines))?;
    if context.out.is_json {
        return context
            .out
            .json(&json!({ "agentName": agent.name, "scrollback": scrollback, "exit": ended }));
    }
    ended.iter().for_each(|how| {
        output::remark("note", &format!("{} has ended ({how}); this is the last of its pane", agent.name))
    });
    context.out.lines([scrollback])
}

fn close(context: &mut Context, name: &str, disposal: Disposal) -> Result<()> {
    let agent = context.agent_reference(name)?;
    let closed = context.crew.close_agent(&agent, disposal)?;
    let line = if closed.was_live {
        format!("Closed {}", agent.name)
    } else {
        format!("There is no agent {} to close", agent.name)
    };
    let value = json!({
        "agentName": agent.name,
        "closed": closed.was_live,
        "reopened": closed.reopened,
        "workspaceFreed": closed.removed.is_some(),
        "workspace": closed.removed.as_ref().map(workspace::removal_json),
    });
    let reply = Reply::new(line, value)
        .line((!closed.reopened.is_empty()).then(|| format!("  reopened: {}", some_of(&closed.reopened, 12))))
        .line(closed.kept.map(|workspace| format!("  workspace kept: {}", workspace.path.display())));
    workspace::conclude(context, reply, closed.removed.as_slice(), closed.own_pane)
}

fn report(context: &mut Context, state: AgentState, text: &Option<String>) -> Result<()> {
    if state == AgentState::Dead {
        return Err(Error::usage("an agent cannot report that it is dead; mu sees that for itself"));
    }
    let agent = me::caller(context)?;
    context.crew.report(&agent, state, input::optional_text(text)?.as_deref())?;
    context.out.reply(Reply::new(
        format!("{} is {state}", agent.name()),
        json!({ "agentName": agent.name(), "state": state }),
    ))
}

fn reaped_words(Reaped { workstream, name, how, reopened }: &Reaped) -> String {
    let tasks =
        if reopened.is_empty() { String::new() } else { format!("; reopened {}", some_of(reopened, 8)) };
    format!("reaped {workstream}/{name} ({how}){tasks}")
}
