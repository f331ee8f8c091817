//! The verbs that change where a task stands.

use serde_json::json;

use super::{Claim, Close, Evidenced};
use crate::cli::output::Reply;
use crate::cli::workspace::Freshness;
use crate::cli::{Context, input};
use crate::crew::{self, Claimant, Closing, Moved, Ref};
use crate::model::name::split_ref;
use crate::model::text::some_of;
use crate::model::{Error, Result, Status, suggest};
use crate::view::json;

pub fn claim(context: &mut Context, args: &Claim) -> Result<Reply> {
    let (workstream, task) = args.id.as_deref().map(split_ref).unzip();
    let ws = context.workstream_name(workstream.flatten())?;
    let claimant = match args.agent.as_deref().map(split_ref) {
        _ if args.own => Claimant::Actor(args.actor.clone()),
        _ if args.actor.is_some() => return Err(Error::usage("--actor needs --self")),
        Some((home, name)) => {
            Claimant::Agent(Ref { workstream: home.unwrap_or(&ws).into(), name: name.into() })
        }
        None => Claimant::Caller,
    };
    let agent = if let Claimant::Agent(agent) = &claimant { Some(agent.clone()) } else { None };
    let assignee =
        args.agent.as_deref().map(split_ref).filter(|(home, _)| home.is_none_or(|home| home == ws));
    let evidence = input::optional_text(&args.evidence)?;
    let claim = crew::Claim {
        workstream: ws.clone(),
        task: task.map(Into::into),
        claimant,
        force: args.force,
        evidence,
    };
    let (freshness, moved) = match &agent {
        Some(agent) if args.strict_staleness => {
            (Freshness::of(context, agent, true)?, context.crew.claim(claim))
        }
        Some(agent) => Freshness::meanwhile(context, agent, |context| context.crew.claim(claim)),
        None => (Freshness::default(), context.crew.claim(claim)),
    };
    let moved = moved?;
    let (name, holder) = (&moved.task.name, moved.task.holder_name().unwrap_or_default());
    let next = match assignee {
        Some((_, agent)) => vec![suggest::brief(&ws, name, agent)],
        None => vec![suggest::show(&ws, name), suggest::close(&ws, name)],
    };
    let mut reply =
        reply(&ws, &moved, format!("Claimed {name} for {holder}"), format!("is already {holder}'s"))
            .next(next);
    reply.json["actorName"] = holder.into();
    Ok(freshness
        .add_to(reply)
        .line(args.next.then(|| format!("  {}", crate::model::text::line(&moved.task.title)))))
}

pub fn release(context: &mut Context, args: &Evidenced, reopen: bool) -> Result<Reply> {
    let task = context.reference(&args.task.id)?;
    let moved = context.crew.release(&task, reopen, input::optional_text(&args.evidence)?.as_deref())?;
    let from = moved.before.holder_name().map_or(String::new(), |holder| format!(" from {holder}"));
    Ok(reply(&task.workstream, &moved, format!("Released {}{from}", task.name), "has no owner".into())
        .next([suggest::next(&task.workstream)]))
}

pub fn close(context: &mut Context, args: &Close) -> Result<Reply> {
    if let Some(open) = args.substate.filter(|substate| substate.status() != Status::Closed) {
        return Err(Error::usage(format!(
            "--as takes done, rejected, wontfix, duplicate or superseded, not {open}"
        )));
    }
    let task = context.reference(&args.task.task.id)?;
    let (why, evidence) = (input::optional_text(&args.why)?, input::optional_text(&args.task.evidence)?);
    let moved = context.crew.close(
        &task,
        Closing { substate: args.substate, why, evidence, if_ready: args.if_ready, force: args.force },
    )?;
    let (ws, done) = (&task.workstream, format!("Closed {}", task.name));
    if let Some(phase) = &moved.ended_phase {
        let line =
            format!("Handed in {phase} of {}. The executor takes it from here, so end your turn.", task.name);
        let mut json = reply(ws, &moved, done, String::new()).json;
        json["endedPhase"] = phase.as_str().into();
        return Ok(Reply::new(line, json));
    }
    if !moved.task.is_closed() {
        let mut reply =
            reply(ws, &moved, done, format!("still waits for {}", some_of(&moved.open_blockers, 12)));
        (reply.json["skipped"], reply.json["blockingIds"]) = ("not_ready".into(), moved.open_blockers.into());
        return Ok(reply.next([suggest::tree(ws, &task.name)]));
    }
    let mut reply = reply(ws, &moved, done, already(&moved));
    reply.json["unblocked"] = moved.unblocked.clone().into();
    Ok(reply
        .line(
            (!moved.unblocked.is_empty()).then(|| format!("  now ready: {}", some_of(&moved.unblocked, 12))),
        )
        .next(context.crew.advice_on_closing(&moved.task))
        .next([suggest::next(ws)]))
}

pub fn open(context: &mut Context, args: &Evidenced) -> Result<Reply> {
    let task = context.reference(&args.task.id)?;
    let moved = context.crew.reopen(&task, input::optional_text(&args.evidence)?.as_deref())?;
    Ok(reply(&task.workstream, &moved, format!("Reopened {}", task.name), already(&moved))
        .next(moved.task.owner.as_ref().map(|_| suggest::release(&task.workstream, &task.name))))
}

pub fn park(context: &mut Context, id: &str, why: &Option<String>) -> Result<Reply> {
    let task = context.reference(id)?;
    let moved = context.crew.park(&task, input::optional_text(why)?.as_deref())?;
    Ok(reply(&task.workstream, &moved, format!("Parked {}", task.name), already(&moved))
        .next([suggest::unpark(&task.workstream, &task.name)]))
}

pub fn unpark(context: &mut Context, id: &str) -> Result<Reply> {
    let task = context.reference(id)?;
    let moved = context.crew.unpark(&task)?;
    Ok(reply(&task.workstream, &moved, format!("Unparked {}", task.name), "is not parked".into()))
}

fn already(moved: &Moved) -> String {
    format!("is already {}", moved.task.state.substate.label())
}

/// Says `done` if the task moved, and otherwise that it is `unmoved`.
fn reply(ws: &str, moved: &Moved, done: String, unmoved: String) -> Reply {
    let (before, task) = (&moved.before, &moved.task);
    let line = match (moved.changed(), before.state.substate == task.state.substate) {
        (false, _) => format!("{} {unmoved} (no change)", task.name),
        (true, true) => done,
        (true, false) => {
            format!("{done} ({} → {})", before.state.substate.label(), task.state.substate.label())
        }
    };
    let value = json!({
        "taskName": task.name,
        "changed": moved.changed(),
        "previousStatus": before.status(),
        "status": task.status(),
        "substate": task.state.substate,
        "previousOwnerName": before.owner,
        "ownerName": task.owner,
        "task": json::task(ws, task),
    });
    Reply::new(line, value).warn(moved.warnings.clone())
}
