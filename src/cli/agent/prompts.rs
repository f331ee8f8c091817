//! The verbs that reach into an agent's pane: send, answer, abort and kick; and those about a sent prompt.

use std::time::Duration;

use clap::{Args, ValueEnum};
use rustix::process::Signal;
use serde_json::json;

use super::Name;
use crate::cli::output::{self, Reply};
use crate::cli::workspace::Freshness;
use crate::cli::{Context, input, wait};
use crate::crew::{Ref, Sending};
use crate::model::prompt::{Delivery, Mode, Prompt};
use crate::model::{Error, Kind, Result, suggest, text};
use crate::view::json;

#[derive(Args)]
pub struct Send {
    #[command(flatten)]
    agent: Name,
    /// The prompt, /new or /compact; - for standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Start a new conversation with it
    #[arg(long)]
    fresh: bool,
    /// Put it into the running turn, after the current tool; pi only
    #[arg(long, conflicts_with_all = ["fresh", "interrupt"])]
    steer: bool,
    /// End the running turn first
    #[arg(long, alias = "force")]
    interrupt: bool,
    /// Then wait for its answer, and print what `mu wait` would
    #[arg(long)]
    wait: bool,
    /// How long --interrupt may take (30), and how long --wait waits (1500)
    #[arg(long, value_name = "SECONDS", value_parser = input::seconds)]
    timeout: Option<Duration>,
    /// Refuse if its workspace is 10 or more commits behind
    #[arg(long)]
    strict_staleness: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Verdict {
    Allow,
    Deny,
}

pub fn send(context: &mut Context, args: &Send) -> Result<()> {
    let (to, text) = (context.agent_reference(&args.agent.name)?, input::text(&args.text)?);
    let mode = if args.fresh {
        Mode::Fresh
    } else if args.steer {
        Mode::Steer
    } else {
        Mode::Plain
    };
    let freshness = Freshness::of(context, &to, args.strict_staleness)?;
    let sent = context.crew.send(
        &to,
        Sending {
            text: &text,
            mode,
            interrupt: args
                .interrupt
                .then(|| args.timeout.filter(|limit| !limit.is_zero()).unwrap_or(Duration::from_secs(30))),
        },
    )?;
    let mut value = json::receipt(&sent.prompt);
    (value["agentName"], value["sentBytes"]) = (to.name.clone().into(), text.len().into());
    value["incarnation"] = sent.agent.run.token.to_string().into();
    let (run, is_underway) =
        (&sent.agent.run, sent.prompt.command().is_none() && sent.prompt.delivery <= Delivery::Delivered);
    if args.wait && is_underway {
        freshness.complaint().iter().for_each(|(words, _)| output::remark("warning", words));
        if run.adapter.is_none() && run.reported.is_none() {
            output::remark(
                "warning",
                &format!("it was sent, but {} has never reported a turn, so none may end", to.name),
            );
        }
        return wait::after_send(
            context,
            format!("agent:{}/{}#{}", to.workstream, to.name, run.token),
            sent.prompt.id,
            args.timeout,
        );
    }
    context.out.is_json |= args.wait;
    let starts_the_next_turn = sent.prompt.delivery == Delivery::Delivered && !run.is_in_a_turn();
    let wait = match run.reported {
        None if run.adapter.is_none() => None,
        _ if starts_the_next_turn => {
            Some(suggest::wait_turn(&to.workstream, &to.name, &run.turns.to_string(), &run.token.to_string()))
        }
        _ => Some(suggest::wait_agent(&to.workstream, &to.name)),
    };
    let next = wait.filter(|_| is_underway).into_iter().chain([suggest::read(&to.workstream, &to.name)]);
    let reply = Reply::new(standing(&sent.prompt, &to.name), value).next(next);
    conclude(context, freshness.add_to(reply), &to, &sent.prompt)
}

/// A prompt that was refused or may have been lost is an error, after the reply that holds its id.
fn conclude(context: &mut Context, reply: Reply, to: &Ref, prompt: &Prompt) -> Result<()> {
    let Err(error) = check(to, prompt) else { return context.out.reply(reply) };
    if context.out.is_json {
        context.out.json(&reply.json)?;
    }
    Err(error)
}

pub fn check(to: &Ref, prompt: &Prompt) -> Result<()> {
    let error = match prompt.delivery {
        Delivery::Refused => prompt.refusal(&to.name),
        Delivery::Unknown => Error::new(Kind::Failed, "DeliveryUnknownError", standing(prompt, &to.name))
            .suggest(suggest::receipt(&to.workstream, &to.name, &prompt.id.to_string())),
        _ => return Ok(()),
    };
    Err(error.suggest(suggest::read(&to.workstream, &to.name)))
}

pub fn standing(prompt: &Prompt, agent: &str) -> String {
    let (id, why) = (prompt.id, prompt.why.as_deref().unwrap_or("others are ahead of it"));
    match prompt.delivery {
        Delivery::Delivered => format!("Delivered {id} to {agent}"),
        Delivery::Queued | Delivery::Sending | Delivery::Handed => format!("Queued {id} for {agent}: {why}"),
        Delivery::Refused => prompt.refusal(agent).message,
        Delivery::Unknown => {
            format!("prompt {id} may or may not have reached {agent}, and will not be sent again: {why}")
        }
    }
}

pub fn receipt(context: &mut Context, name: &str, id: &str) -> Result<()> {
    let agent = context.agent_reference(name)?;
    let prompt = context.crew.receipt(&agent, id)?;
    let text = (!prompt.text.is_empty()).then(|| format!("\n{}", prompt.text));
    context.out.reply(Reply::new(standing(&prompt, &agent.name), json::prompt(&prompt)).line(text))
}

pub fn withdraw(context: &mut Context, name: &str, id: Option<&str>) -> Result<()> {
    let agent = context.agent_reference(name)?;
    let (withdrawn, warnings) = context.crew.withdraw(&agent, id)?;
    let line = match withdrawn.len() {
        0 => format!("No prompt is queued for {} (no change)", agent.name),
        count => format!("Withdrew {} from {}", text::count(count, "prompt"), agent.name),
    };
    let texts = withdrawn.iter().map(|it| format!("\n{}, from {}:\n{}", it.id, it.sender, it.text));
    let value =
        json!({ "agentName": agent.name, "withdrawn": Vec::from_iter(withdrawn.iter().map(json::prompt)) });
    context.out.reply(Reply::new(line, value).line(texts).warn(warnings))
}

pub fn answer(context: &mut Context, name: &str, verdict: Verdict, dialog: Option<&str>) -> Result<()> {
    let (agent, allowed) = (context.agent_reference(name)?, verdict == Verdict::Allow);
    let asked = context.crew.answer(&agent, allowed, dialog)?;
    let line = format!("{} {}: {asked}", if allowed { "Allowed" } else { "Denied" }, agent.name);
    context
        .out
        .reply(Reply::new(line, json!({ "agentName": agent.name, "allowed": allowed, "asked": asked })))
}

pub fn abort(context: &mut Context, name: &str, patience: Duration) -> Result<()> {
    let agent = context.agent_reference(name)?;
    let was_busy = context.crew.abort(&agent, patience)?;
    let line = if was_busy {
        format!("Ended {}'s turn", agent.name)
    } else {
        format!("{} is in no turn (no change)", agent.name)
    };
    let queued = context.crew.db().queued_prompts(context.crew.agent(&agent)?.1.run.token)?;
    let reply = Reply::new(line, json!({ "agentName": agent.name, "wasBusy": was_busy }));
    let warning = (queued > 0).then(|| format!("its queue goes on, with {}", text::count(queued, "prompt")));
    context.out.reply(
        reply.warn(warning).next((queued > 0).then(|| suggest::withdraw(&agent.workstream, &agent.name))),
    )
}

pub fn kick(context: &mut Context, name: &str, signal: &str) -> Result<()> {
    let word = signal.to_uppercase();
    let signal = match word.trim_start_matches("SIG") {
        "INT" => Signal::INT,
        "TERM" => Signal::TERM,
        "KILL" => Signal::KILL,
        _ => return Err(Error::usage(format!("--signal is SIGINT, SIGTERM or SIGKILL, not {signal:?}"))),
    };
    let agent = context.agent_reference(name)?;
    let groups = context.crew.kick(&agent, signal)?;
    let value = json!({ "agentName": agent.name, "signal": word, "processGroups": groups });
    context.out.reply(Reply::new(format!("Sent {word} to what {} is running", agent.name), value))
}
