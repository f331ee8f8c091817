//! The three waits: their grammar, and what they share. `mu wait` is in `events`, the others in `plain`.

mod events;
mod plain;

use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

pub use events::{after_send, run};
pub use plain::{for_agents, for_mail, for_tasks};

use super::{Context, complete, input, output};
use crate::crew::Ref;
use crate::crew::wait::{Event, Happening, Noun, Watch};
use crate::model::name::split_ref;
use crate::model::{AgentState, Error, Kind, Result, Status, Suggestion, suggest, text};
use crate::sys;

#[derive(Args)]
pub struct Tasks {
    /// Each a task's id, or workstream/id
    #[arg(required = true, value_name = "ID", add = complete::tasks())]
    ids: Vec<String>,
    /// OPEN, IN_PROGRESS or CLOSED
    #[arg(long, default_value = "CLOSED", value_parser = input::choice::<Status>, add = complete::choices::<Status>())]
    status: Status,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
pub struct Agents {
    /// Each an agent's name, or workstream/name
    #[arg(required = true, value_name = "NAME", add = complete::agents())]
    names: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
struct Flags {
    /// Wait for every one, which is the default
    #[arg(long, conflicts_with_all = ["any", "first"])]
    all: bool,
    /// Wait for any one
    #[arg(long)]
    any: bool,
    /// Wait for any one, and say which
    #[arg(long)]
    first: bool,
    /// Give up after this long, with exit 5; 0 for never
    #[arg(long, default_value = "600", value_name = "SECONDS", value_parser = input::seconds)]
    timeout: Duration,
    /// An agent that has been stopped for this long has stalled; 0 for never
    #[arg(long, default_value = "300", value_name = "SECONDS", value_parser = input::seconds)]
    stuck_after: Duration,
    /// What to do about a stall
    #[arg(long, default_value = "warn", value_name = "ACTION")]
    on_stall: OnStall,
}

/// The defaults of `mu wait`, in seconds.
const TIMEOUT: &str = "1500";
const STUCK_AFTER: &str = "120";

#[derive(Args)]
pub struct Events {
    /// Each task:WS/ID, agent:WS/NAME[@TURNS][#INCARNATION] or mail:WS/NAME; by default the tasks that you handed out
    #[arg(value_name = "REF")]
    refs: Vec<String>,
    /// Wait for a message to you as well
    #[arg(long)]
    mail: bool,
    /// Wait for every one; a dialog, a death or a stall still ends the wait
    #[arg(long)]
    all: bool,
    /// Return a heartbeat after this long; 0 for never
    #[arg(long, default_value = TIMEOUT, value_name = "SECONDS", value_parser = input::seconds)]
    timeout: Duration,
    /// An agent that has been stopped for this long has stalled; 0 for never
    #[arg(long, default_value = STUCK_AFTER, value_name = "SECONDS", value_parser = input::seconds)]
    stuck_after: Duration,
    /// What to do about a stall
    #[arg(long, default_value = "exit", value_name = "ACTION")]
    on_stall: OnStall,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum OnStall {
    Warn,
    Exit,
}

/// For a span in which 0 means for ever.
fn limit(span: Duration) -> Option<Duration> {
    (!span.is_zero()).then_some(span)
}

/// A wait can span workstreams and a message can cross them, so a qualified name need not agree with `--workstream`.
pub(super) fn place(context: &Context, noun: Noun, name: &str) -> Result<Ref> {
    match (split_ref(name), noun) {
        ((Some(workstream), name), _) => Ok(Ref { workstream: workstream.into(), name: name.into() }),
        (_, Noun::Task) => context.reference(name),
        (_, Noun::Agent | Noun::Mail) => context.agent_reference(name),
    }
}

/// How a ref stands.
fn snapshot(watch: &Watch) -> Value {
    let (Watch { target, sight, .. }, task) = (watch, watch.sight.task.as_ref());
    let mut value = json!({ "workstreamName": target.at.workstream, "name": target.at.name, "qualifiedId": target.qualified() });
    if target.noun == Noun::Mail {
        return value;
    }
    if target.noun == Noun::Task {
        value["status"] = json!(task.map(|task| task.status()));
        value["substate"] = json!(task.map(|task| task.state.substate));
        value["owner"] = json!(task.and_then(|task| task.holder_name()));
        value["ownerState"] = json!(sight.state());
    } else {
        value["state"] = json!(sight.state().unwrap_or(AgentState::Dead));
        value["incarnation"] = json!(watch.uid);
        value["runs"] = json!(sight.run.as_ref().map(|run| run.turns));
    }
    value["lastMessage"] = json!(sight.last_message);
    value["stuck"] = sight.stalled.is_some().into();
    value
}

/// The error for an event that a wait did not hope for.
fn failure(watch: &Watch, event: &Event) -> Option<Error> {
    let (Ref { workstream, name }, id) = (&watch.target.at, watch.target.qualified());
    let is_task = watch.target.noun == Noun::Task;
    let who = if is_task {
        format!("{}, the owner of {id},", event.agent.as_deref().unwrap_or("an agent"))
    } else {
        id.clone()
    };
    let said = event
        .text
        .as_ref()
        .map_or(String::new(), |said| format!(" ({})", text::line(&text::excerpt(said, 200))));
    Some(match event.what {
        Happening::Dead if is_task => Error::new(
            Kind::Died,
            "ReaperDetectedDuringWaitError",
            format!("{who} has died{said}; the task was reopened"),
        )
        .suggest(suggest::notes(workstream, name)),
        Happening::Dead => {
            Error::new(Kind::Died, "AgentDiedDuringWaitError", format!("{who} has died{said}"))
                .suggest(suggest::read(workstream, name))
        }
        Happening::Stall => {
            let message =
                format!("{who} has been in {} for {}{said}", event.state?, event.at.age(sys::now()));
            Error {
                next: read_pane(watch).into_iter().collect(),
                ..Error::new(Kind::Stalled, "StallDetectedDuringWaitError", message)
            }
        }
        Happening::Gone if is_task => Error::not_found("TaskNotFoundError", format!("{id} was deleted")),
        Happening::Gone => Error::not_found("AgentNotFoundError", format!("{id} was closed")),
        Happening::Reached | Happening::Settled | Happening::Input | Happening::Mail(_) => return None,
    })
}

fn read_pane(watch: &Watch) -> Option<Suggestion> {
    watch.sight.member.as_ref().map(|member| suggest::read(&member.agent.workstream, member.agent.name()))
}

fn warn_of(watch: &Watch, stall: &Event) {
    if let Some(Error { message, next, .. }) = failure(watch, stall) {
        output::remark("warning", &[vec![message], output::next_steps(&next)].concat().join("\n"));
    }
}
