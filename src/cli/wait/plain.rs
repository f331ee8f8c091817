//! `mu task wait`, `mu agent wait`, and the wait of `mu msg inbox`.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Agents, Flags, OnStall, Tasks, failure, limit, place, read_pane, snapshot, warn_of};
use crate::cli::Context;
use crate::cli::output::Reply;
use crate::crew::Ref;
use crate::crew::wait::{Cursor, End, Event, Noun, Target, Terms, Waiter, Watch};
use crate::model::{AgentState, Error, Result, Status, Suggestion, Time, suggest, text};

pub fn for_tasks(context: &mut Context, args: &Tasks) -> Result<()> {
    wait(context, Noun::Task, &args.ids, args.status, &args.flags)
}

pub fn for_agents(context: &mut Context, args: &Agents) -> Result<()> {
    wait(context, Noun::Agent, &args.names, Status::Closed, &args.flags)
}

/// Returns the id of the first new message.
pub fn for_mail(context: &mut Context, whose: &Ref, after: Option<i64>, timeout: Duration) -> Result<i64> {
    let cursor = after.map(|position| Cursor { position, stall: None });
    let terms = Terms {
        wants_all: false,
        status: Status::Closed,
        timeout: limit(timeout),
        stuck_after: None,
        ends_on_stall: false,
        is_resumable: false,
    };
    let target = Target { cursor, ..Target::new(Noun::Mail, whose.clone()) };
    let waited = context.crew.wait(vec![target], &terms, &mut Sleeper)?;
    let late = || format!("timed out after {}s; {} has no new message", timeout.as_secs_f64(), whose.name);
    waited
        .firing()
        .map(|(watch, _)| watch.cursor.position)
        .ok_or_else(|| Error::substrate("WaitTimeoutError", late()))
}

/// Leaves signals to end the process.
struct Sleeper;

impl Waiter for Sleeper {
    fn sleep(&mut self, span: Duration) -> Option<i32> {
        std::thread::sleep(span);
        None
    }

    fn warn(&mut self, watch: &Watch, stall: &Event) {
        warn_of(watch, stall);
    }
}

fn wait(context: &mut Context, noun: Noun, names: &[String], status: Status, flags: &Flags) -> Result<()> {
    let target = |name: &String| Ok(Target::new(noun, place(context, noun, name)?));
    // A shell loop that strikes finished names out of an array leaves empty ones behind.
    let targets: Vec<_> = names.iter().filter(|name| !name.is_empty()).map(target).collect::<Result<_>>()?;
    if targets.is_empty() {
        return Err(Error::usage("there is nothing to wait for: every name is empty"));
    }
    let terms = Terms {
        wants_all: !flags.any && !flags.first,
        status,
        timeout: limit(flags.timeout),
        stuck_after: limit(flags.stuck_after),
        ends_on_stall: flags.on_stall == OnStall::Exit,
        is_resumable: false,
    };
    let waited = context.crew.wait(targets, &terms, &mut Sleeper)?;
    if let Some(error) = waited.firing().and_then(|(watch, event)| failure(watch, event)) {
        return Err(error);
    }
    let (watches, timed_out) = (&waited.watches, waited.end == End::TimedOut);
    let (met, mut unmet): (Vec<_>, Vec<_>) =
        watches.iter().partition(|watch| reached(watch, &terms).is_some());
    unmet.retain(|_| timed_out);
    let first = waited.firing().map(|(watch, _)| watch).filter(|_| flags.first);

    let entry = |watch: &Watch| entry(watch, &terms);
    let json = json!({
        "firing": first.map(entry),
        "all": met.iter().copied().map(entry).collect::<Vec<_>>(),
        "timedOut": unmet.iter().copied().map(entry).collect::<Vec<_>>(),
        "elapsedMs": waited.elapsed.as_millis() as u64,
    });
    let goal = if noun == Noun::Task { format!("reached {status}") } else { "finished".into() };
    let (quorum, count) = (if terms.wants_all { "all-of" } else { "any-of" }, watches.len());
    let summary = if timed_out {
        format!("{} of {count} {goal}", met.len())
    } else {
        format!("{quorum} {count} {goal} in {}ms", waited.elapsed.as_millis())
    };
    let spans = watches.iter().any(|watch| watch.target.at.workstream != watches[0].target.at.workstream);
    let reply = Reply { json, ..Reply::default() }
        .line(first.map(|watch| watch.target.qualified()))
        .line([summary.clone()])
        .line(watches.iter().map(|watch| line(watch, &terms, spans)))
        .next(
            if timed_out { unmet } else { first.map_or(met, |first| vec![first]) }
                .into_iter()
                .flat_map(|watch| hints(context, watch)),
        );
    context.out.reply(reply)?;
    if timed_out {
        let message = format!("timed out after {}s; {summary}", flags.timeout.as_secs_f64());
        return Err(Error::substrate("WaitTimeoutError", message));
    }
    Ok(())
}

/// When it got there. Of several tasks that are there only one is taken, but all are told of.
fn reached(watch: &Watch, terms: &Terms) -> Option<Time> {
    let task = watch.sight.task.as_ref().filter(|task| task.status() == terms.status);
    watch
        .taken
        .as_ref()
        .map(|event| event.at)
        .or(task.map(|task| task.state.closed_at.unwrap_or(task.updated_at)))
}

fn entry(watch: &Watch, terms: &Terms) -> Value {
    let (mut entry, at) = (snapshot(watch), reached(watch, terms));
    entry["reachedTarget"] = at.is_some().into();
    entry["reachedAt"] = json!(at);
    if let Some(Event { state: Some(state), text, .. }) = &watch.taken {
        entry["state"] = json!(state);
        entry["lastMessage"] = json!(text);
    }
    entry
}

fn line(watch: &Watch, terms: &Terms, qualified: bool) -> String {
    let mark = if reached(watch, terms).is_some() { '✓' } else { '•' };
    let name = if qualified { watch.target.qualified() } else { watch.target.at.name.clone() };
    let event = watch.taken.as_ref();
    let standing = match &watch.sight.task {
        Some(task) => task.state.substate.label(),
        None if watch.target.noun == Noun::Task => "deleted".into(),
        None => event
            .and_then(|event| event.state)
            .or(watch.sight.state())
            .unwrap_or(AgentState::Dead)
            .to_string(),
    };
    let said = event.and_then(|event| event.text.as_deref());
    let said = said.map_or(String::new(), |said| format!(": {}", text::block(said).replace('\n', "\n    ")));
    format!("  {mark} {name} ({standing}){said}")
}

/// Why an owner stopped is in its pane, not in its task.
fn hints(context: &Context, watch: &Watch) -> Vec<Suggestion> {
    if watch.target.noun == Noun::Agent || watch.sight.stalled.is_some() {
        return read_pane(watch).into_iter().collect();
    }
    let work = watch.sight.task.as_ref().and_then(|task| context.crew.ways_to_the_work(task));
    [work.unwrap_or_default(), vec![suggest::show(&watch.target.at.workstream, &watch.target.at.name)]]
        .concat()
}
