//! `mu task auto`, `mu next`, `mu human-needed`, and pausing a workstream.

use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};
use jiff::tz::TimeZone;
use serde_json::json;

use super::output::Reply;
use super::{Context, complete, input};
use crate::board::{Event, Execution, execution};
use crate::crew::{Choice, News, Orders, Outlook, Permit, Stay};
use crate::model::job::Job;
use crate::model::name::split_ref;
use crate::model::text::{self, count, some_of};
use crate::model::{Error, Result, suggest};
use crate::view::json;

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true))]
pub struct Auto {
    /// Each a task's id, or workstream/id
    #[arg(value_name = "ID", group = "which", add = complete::tasks())]
    ids: Vec<String>,
    /// All that this task waits for, directly or not
    #[arg(long, value_name = "ID", group = "which", add = complete::tasks())]
    blockers_of: Option<String>,
    /// Every unclosed task that exists now
    #[arg(long, group = "which")]
    all: bool,
    /// As for agent spawn; add PHASE=CLI for a phase that is to have another
    #[arg(long, value_name = "CLI...", add = complete::clis())]
    cli: Vec<String>,
    /// single (the default), reviewed, full, or one of your own
    #[arg(long, value_name = "NAME", add = complete::workflows())]
    workflow: Option<String>,
    /// The most tries that a task gets; 3 by default
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..=1000))]
    max: Option<u32>,
    /// Land each task's work on the base branch before closing it
    #[arg(long)]
    land: bool,
    /// Take back an earlier --land
    #[arg(long, conflicts_with = "land")]
    no_land: bool,
    /// Start again from this phase
    #[arg(long, value_name = "NAME")]
    phase: Option<String>,
    /// Take the authorisation back
    #[arg(long, conflicts_with_all = ["workflow", "max", "land", "no_land", "phase"])]
    off: bool,
}

#[derive(Args)]
pub struct Next {
    /// Only say what would start, and why the rest would not
    #[arg(long, group = "stay")]
    pub dry: bool,
    /// Stay until nothing is running and nothing can start
    #[arg(long, group = "stay")]
    hold: bool,
    /// Stay until every authorised task is closed
    #[arg(long, group = "stay")]
    watch: bool,
    /// The most tasks in hand at once
    #[arg(long, default_value_t = 4, value_name = "COUNT", value_parser = value_parser!(u8).range(1..=100))]
    workers: u8,
    /// Start nothing once its agents have used this many tokens
    #[arg(long, value_name = "COUNT")]
    budget_tokens: Option<u64>,
    /// Start nothing after this long
    #[arg(long, value_name = "MINUTES", value_parser = input::minutes)]
    budget_minutes: Option<Duration>,
}

#[derive(Args)]
pub struct HumanNeeded {
    /// What has to be decided; - reads standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The tasks that have to wait for the decision
    #[arg(long, value_name = "ID...")]
    blocks: Vec<String>,
    /// Let the executor go on starting other tasks
    #[arg(long)]
    no_stop: bool,
}

#[derive(Args)]
pub struct Which {
    /// The same as --workstream
    #[arg(add = complete::workstreams())]
    name: Option<String>,
    /// Every workstream
    #[arg(long, conflicts_with_all = ["name", "workstream"])]
    all: bool,
}

pub fn auto(context: &mut Context, args: &Auto) -> Result<Reply> {
    let named = input::values("ID", &[&args.ids[..], args.blockers_of.as_slice()].concat())?;
    let ws = context.workstream_name(named.iter().find_map(|name| split_ref(name).0))?;
    if named.iter().any(|name| split_ref(name).0.is_some_and(|home| home != ws)) {
        return Err(Error::usage("the tasks have to be in one workstream"));
    }
    let mut names: Vec<String> = named.iter().map(|name| split_ref(name).1.into()).collect();
    let choice = match args.blockers_of {
        _ if args.all => Choice::All,
        Some(_) => Choice::BlockersOf(names.pop().unwrap_or_default()),
        None => Choice::These(names),
    };
    let permit = Permit {
        cli: Some(input::values("--cli", &args.cli)?.join(",")).filter(|cli| !cli.is_empty()),
        workflow: args.workflow.clone(),
        max: args.max,
        lands: (args.land || args.no_land).then_some(args.land),
        phase: args.phase.clone(),
    };
    let jobs = context.crew.authorise(&ws, &choice, (!args.off).then_some(&permit))?;
    let names: Vec<_> = jobs.iter().map(|(name, _)| name).collect();
    let line = match (&jobs[..], args.off) {
        ([], _) => "There is no such task to change".into(),
        (_, true) => format!("Took back {}: {}", count(jobs.len(), "task"), some_of(&names, 8)),
        (_, false) => format!("Authorised {}: {}", count(jobs.len(), "task"), some_of(&names, 8)),
    };
    let is_idle = !args.off
        && !jobs.is_empty()
        && context.crew.db().executor(&context.crew.db().workstream(&ws)?)?.is_none();
    Ok(Reply::new(line, json!(json::items(jobs.iter().map(json::job))))
        .next(is_idle.then(|| suggest::execute(&ws))))
}

pub fn next(context: &mut Context, args: &Next) -> Result<()> {
    let (ws, zone, workers) = (context.workstream()?, TimeZone::system(), args.workers.into());
    let (is_json, Context { crew, out, .. }) = (context.out.is_json, context);
    let (mut events, stay) = (
        Vec::new(),
        if args.watch {
            Stay::Watch
        } else if args.hold {
            Stay::Hold
        } else {
            Stay::Briefly
        },
    );
    let orders = Orders {
        workstream: ws.name.clone(),
        stay,
        workers,
        budget_tokens: args.budget_tokens,
        budget_time: args.budget_minutes,
    };
    let outlook = match args.dry {
        true => crew.check_terms(&ws).and_then(|()| crew.outlook(&ws, workers))?,
        false => crew.execute(&orders, |news| {
            let Event { at, subject, words, .. } = match news {
                News::Line(entry) => Event::of(entry),
                News::Lull(outlook) => {
                    return drop(out.lines(obstacles(outlook).filter(|_| !is_json)).and(out.flush()));
                }
            };
            if is_json {
                events.push(
                    json!({ "at": at, "taskName": (!subject.is_empty()).then_some(subject), "text": words }),
                );
            } else {
                let words = text::line(format!("{subject} {words}").trim()).into_owned();
                // The work goes on even if nobody reads.
                let _ = out.lines([format!("{}  {words}", at.local(&zone, "%H:%M:%S"))]).and(out.flush());
            }
        })?,
    };
    let Outlook { halt, starts, under_way, held, queued } = &outlook;
    let is_open = crew.db().has_open_jobs(&ws)?;
    let value = json!({
        "dryRun": args.dry,
        "halt": halt,
        "events": events,
        "ready": starts.iter().map(json::job).collect::<Vec<_>>(),
        "underWay": under_way.iter().map(json::job).collect::<Vec<_>>(),
        "held": held.iter().map(|(task, why)| json!({ "taskName": task, "why": why })).collect::<Vec<_>>(),
        "queued": queued,
        "finished": !is_open,
    });
    let start = |(task, job): &(String, Job)| {
        format!("{} {task} at {}", if args.dry { "Would start" } else { "Ready:" }, job.phase)
    };
    let is_blocked = is_open && starts.len() + under_way.len() + held.len() + queued == 0;
    let (jobs, is_running) = (Execution::of(crew.db(), &ws)?.jobs, crew.db().executor(&ws)?.is_some());
    let stuck = jobs.iter().filter(|(_, job)| job.is_stuck());
    let reply = Reply { json: value, ..Reply::default() }
        .line(starts.iter().map(start))
        .line(
            under_way.iter().map(|(task, job)| format!("Under way: {task} at {} ({})", job.phase, job.stage)),
        )
        .line(obstacles(&outlook))
        .line((*queued > 0).then(|| format!("{} ready, and waiting to start", count(*queued, "task"))))
        .line(is_blocked.then(|| "The authorised tasks wait for one another.".into()))
        .line((!is_open).then(|| "No authorised task is left.".into()))
        .next(
            (stay == Stay::Briefly && !is_running && starts.len() + under_way.len() > 0)
                .then(|| suggest::execute(&ws.name)),
        )
        .next(stuck.map(|(task, _)| suggest::authorise(&ws.name, task)).take(3))
        .next((!held.is_empty() || is_blocked).then(|| suggest::state(&ws.name)));
    out.reply(reply)
}

fn obstacles(Outlook { halt, held, .. }: &Outlook) -> impl Iterator<Item = String> {
    let halt = halt.iter().map(|why| format!("Nothing may start, since {}", text::line(why)));
    halt.chain(held.iter().map(|(task, why)| format!("Held: {task}: {}", text::line(why))))
}

pub fn human_needed(context: &mut Context, args: &HumanNeeded) -> Result<()> {
    let (ws, blocks) = (context.workstream_name(None)?, input::values("--blocks", &args.blocks)?);
    let task = context.crew.need_human(&ws, &input::note(&args.text)?, &blocks, !args.no_stop)?;
    let value = json!({ "task": json::task(&ws, &task), "stops": !args.no_stop });
    let reply = Reply::new(format!("Added {} for a person to decide", task.name), value)
        .line((!args.no_stop).then(|| "  the executor starts nothing until it is closed".into()));
    context.out.reply(reply.next([suggest::decide(&ws, &task.name)]))
}

pub fn pause(
    context: &mut Context,
    which: &Which,
    is_paused: bool,
    why: Option<&str>,
    aborts: bool,
) -> Result<()> {
    let (db, why) = (context.crew.db(), why.map(input::title).transpose()?);
    let all = if which.all {
        db.workstreams()?
    } else {
        vec![db.workstream(&context.workstream_name(which.name.as_deref())?)?]
    };
    let (mut reply, mut items) = (Reply::default(), Vec::new());
    for ws in &all {
        let changed = context.crew.pause(ws, is_paused, why.as_deref())?;
        let verb = if is_paused { "Paused" } else { "Resumed" };
        reply.lines.push(format!("{verb} {}{}", ws.name, if changed { "" } else { " (no change)" }));
        let halt = execution::halt(context.crew.db(), ws)?.filter(|_| !is_paused);
        reply.warnings.extend(halt.map(|why| format!("{} is still halted, since {why}", ws.name)));
        items.push(
            json!({ "workstreamName": ws.name, "paused": is_paused, "changed": changed, "aborted": [] }),
        );
    }
    for (ws, item) in all.iter().zip(&mut items).filter(|_| aborts) {
        let mut aborted = Vec::new();
        for (name, outcome) in context.crew.abort_all(ws)? {
            aborted.extend(outcome.as_ref().is_ok_and(|had_a_turn| *had_a_turn).then(|| name.clone()));
            reply.warnings.extend(outcome.err().map(|error| format!("{name} was not interrupted: {error}")));
        }
        reply.lines.extend((!aborted.is_empty()).then(|| format!("  interrupted {}", some_of(&aborted, 12))));
        item["aborted"] = aborted.into();
    }
    reply.json = json!(json::items(items));
    context
        .out
        .reply(reply.next(all.iter().filter(|_| is_paused).take(3).map(|ws| suggest::unpause(&ws.name))))
}
