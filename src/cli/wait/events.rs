//! `mu wait`, which answers with one JSON document however it ends.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Map, Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{self, SignalKind};

use super::{Events, OnStall, STUCK_AFTER, TIMEOUT, failure, limit, place, snapshot, warn_of};
use crate::cli::{Context, input, msg};
use crate::crew::wait::{End, Event, Happening, Noun, Target, Terms, Waited, Waiter, Watch};
use crate::model::suggest::Shell;
use crate::model::{Error, Result, Status, Suggestion, Uid, suggest};

pub fn run(context: &mut Context, args: &Events) -> Result<()> {
    answer(context, args, None)
}

/// `mu wait` for the answer to one prompt, with its receipt as `data.sent`.
pub fn after_send(
    context: &mut Context,
    reference: String,
    prompt: Uid,
    timeout: Option<Duration>,
) -> Result<()> {
    let (timeout, stuck_after) = (timeout.unwrap_or(input::seconds(TIMEOUT)?), input::seconds(STUCK_AFTER)?);
    answer(
        context,
        &Events {
            refs: vec![reference],
            mail: false,
            all: false,
            timeout,
            stuck_after,
            on_stall: OnStall::Exit,
        },
        Some(prompt),
    )
}

fn answer(context: &mut Context, args: &Events, prompt: Option<Uid>) -> Result<()> {
    let terms = Terms {
        wants_all: args.all,
        status: Status::Closed,
        timeout: limit(args.timeout),
        stuck_after: limit(args.stuck_after),
        ends_on_stall: args.on_stall == OnStall::Exit,
        is_resumable: true,
    };
    let waited = match wait(context, args, &terms, prompt) {
        Ok(waited) => waited,
        Err(error) => {
            context.out.json(&json!({
                "ok": false,
                "error": error.class,
                "message": error.message,
                "next": next("alt", &error.next),
                "exit": error.kind as u8,
            }))?;
            return Err(error);
        }
    };
    let firing = waited.firing().filter(|(_, event)| !terms.is_met_by(event.what));
    let error = firing.and_then(|(watch, event)| failure(watch, event));
    let exit = match waited.end {
        End::Signalled(signal) => 128 + signal,
        _ => error.as_ref().map_or(0, |error| error.kind as i32),
    };
    let mut document = document(&waited, args, &terms, exit);
    if let Some(sent) = prompt.map(|id| context.crew.db().prompt(id)).transpose()?.flatten() {
        document["data"]["sent"] = crate::view::json::receipt(&sent);
    }
    context.out.json(&document)?;
    if let End::Signalled(_) = waited.end {
        context.out.flush()?;
        std::process::exit(exit);
    }
    error.map_or(Ok(()), Err)
}

fn wait(context: &mut Context, args: &Events, terms: &Terms, prompt: Option<Uid>) -> Result<Waited> {
    let mut listener = Listener::new()?;
    let target = |word: &String| {
        Target::parse(word, |noun, name| place(context, noun, name)).map(|target| Target { prompt, ..target })
    };
    let mut targets = if args.refs.is_empty() {
        context.crew.handed_out(context.stated(None)?.as_deref())?
    } else {
        args.refs.iter().map(target).collect::<Result<_>>()?
    };
    if args.mail {
        targets.push(Target::new(Noun::Mail, msg::own(context)?));
    }
    if targets.is_empty() {
        let message = "no task that you claimed for an agent is in progress; name what to wait for";
        return Err(Error::not_found("NothingToWaitForError", message));
    }
    context.crew.wait(targets, terms, &mut listener)
}

fn document(waited: &Waited, args: &Events, terms: &Terms, exit: i32) -> Value {
    let firing = match waited.end {
        End::Fired(_) => json!(waited.firing().map(event)),
        End::TimedOut => json!({ "kind": "heartbeat" }),
        End::Signalled(_) => json!({ "kind": "interrupted" }),
    };
    let snapshot = |watch: &Watch| {
        let mut value = snapshot(watch);
        value["ref"] = watch.target.label().into();
        value
    };
    let cursor = |watch: &Watch| {
        let mut value = json!({ "position": watch.cursor.position });
        if watch.target.noun == Noun::Agent {
            value["incarnation"] = json!(watch.uid);
            value["runs"] = json!(watch.taken.as_ref().and_then(|event| event.turn).or(watch.target.turns));
        }
        (watch.target.label(), value)
    };
    let resume = resume(waited, args, terms);
    let is_owed = waited.watches.iter().any(|watch| watch.is_owed(terms));
    json!({
        "ok": true,
        "data": {
            "firing": firing,
            "events": waited.events().into_iter().map(event).collect::<Vec<_>>(),
            "snapshots": waited.watches.iter().map(snapshot).collect::<Vec<_>>(),
            "cursor": waited.watches.iter().map(cursor).collect::<Map<_, _>>(),
            "resume": resume.as_ref().map(|resume| resume.command(&Shell::default())),
            "timedOut": waited.end == End::TimedOut,
            "exit": exit,
        },
        "next": next("seq", resume.filter(|_| is_owed).as_slice()),
    })
}

fn event((watch, event): (&Watch, &Event)) -> Value {
    let is_agent = watch.target.noun == Noun::Agent;
    let kind = match event.what {
        Happening::Gone if !is_agent => "deleted",
        Happening::Reached | Happening::Gone => "closed",
        Happening::Settled => "settled",
        Happening::Input => "input",
        Happening::Dead => "dead",
        Happening::Stall => "stall",
        Happening::Mail(_) => "mail",
    };
    json!({
        "kind": kind,
        "ref": watch.target.label(),
        "at": event.at,
        "agent": event.agent.as_deref().or(watch.sight.task.as_ref().and_then(|task| task.holder_name())),
        "state": event.state,
        "incarnation": is_agent.then_some(watch.uid),
        "runs": event.turn,
        "text": event.text,
        "messageId": if let Happening::Mail(id) = event.what { Some(id) } else { None },
    })
}

fn resume(waited: &Waited, args: &Events, terms: &Terms) -> Option<Suggestion> {
    let rest = waited.watches.iter().filter_map(|watch| watch.rest(terms));
    let refs: Vec<_> = rest.map(|target| target.to_string()).collect();
    let flags = [
        format!("--timeout={}", args.timeout.as_secs_f64()),
        format!("--stuck-after={}", args.stuck_after.as_secs_f64()),
        format!("--on-stall={}", args.on_stall),
    ];
    (!refs.is_empty())
        .then(|| suggest::resume(refs.into_iter().chain(args.all.then(|| "--all".into())).chain(flags)))
}

fn next(mode: &str, steps: &[Suggestion]) -> Option<Value> {
    let commands: Vec<_> = steps.iter().map(|step| step.command(&Shell::default())).collect();
    (!commands.is_empty()).then(|| json!({ "mode": mode, "commands": commands }))
}

/// Sleeps with an ear open for the signals after which the document is still due.
struct Listener {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    runtime: Runtime,
}

impl Listener {
    fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let listen = |kind| runtime.block_on(async { unix::signal(kind) });
        let (interrupt, terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        Ok(Self { interrupt, terminate, runtime })
    }
}

impl Waiter for Listener {
    fn sleep(&mut self, span: Duration) -> Option<i32> {
        self.runtime.block_on(async {
            tokio::select! {
                _ = self.interrupt.recv() => Some(Signal::INT.as_raw()),
                _ = self.terminate.recv() => Some(Signal::TERM.as_raw()),
                () = tokio::time::sleep(span) => None,
            }
        })
    }

    fn warn(&mut self, watch: &Watch, stall: &Event) {
        warn_of(watch, stall);
    }
}
