//! `mu msg`.

use std::time::Duration;

use clap::{Args, Subcommand};
use jiff::tz::TimeZone;
use serde_json::json;

use super::output::Reply;
use super::wait::place;
use super::{Context, complete, input, wait};
use crate::crew::wait::Noun;
use crate::crew::{Draft, Ref};
use crate::model::message::{HUMAN, Mailbox, Message, Posted};
use crate::model::text::{count, some_of};
use crate::model::{Error, Result, suggest};
use crate::store::{Only, Selection};
use crate::view::json;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Send a message to agents, or to the human
    Send(Send),
    /// Read your messages, oldest first; reading marks nothing
    Inbox(Inbox),
    /// Read a message with all of its thread, oldest first
    Thread {
        /// Any message of the thread
        #[arg(value_parser = id)]
        id: i64,
    },
    /// Mark messages as dealt with
    Ack(Ack),
}

#[derive(Args)]
pub struct Send {
    /// An agent, human, @all, or a role such as @worker; or several, with commas
    #[arg(add = complete::agents())]
    to: String,
    /// The message; - reads standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// What it is about, in a line
    #[arg(long, allow_hyphen_values = true)]
    subject: Option<String>,
    /// The message that it answers
    #[arg(long, value_name = "ID", value_parser = id)]
    reply: Option<i64>,
    /// A path, commit or URL to look at
    #[arg(long, value_name = "REF")]
    artifact: Option<String>,
}

#[derive(Args)]
pub struct Inbox {
    /// Those of this agent, or of human
    #[arg(long = "for", value_name = "NAME", add = complete::agents())]
    name: Option<String>,
    /// Only those that are not acknowledged
    #[arg(long)]
    unacked: bool,
    /// Only those after this message
    #[arg(long, value_name = "ID", value_parser = id)]
    after: Option<i64>,
    /// How many; 0 for all. By default the last 50, or all with --unacked or --after
    #[arg(short = 'n', long)]
    lines: Option<usize>,
    /// List only what is new, and wait until there is something
    #[arg(long)]
    wait: bool,
    /// Give up after this long, with exit 5; 0 for never
    #[arg(long, default_value = "600", value_name = "SECONDS", value_parser = input::seconds, requires = "wait")]
    timeout: Duration,
}

#[derive(Args)]
pub struct Ack {
    /// Messages that were sent to you
    #[arg(value_name = "ID", required_unless_present = "all", value_parser = id)]
    ids: Vec<i64>,
    /// Every message in your inbox
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Only if this shell command succeeds for each; it gets $MU_MSG_ARTIFACT
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
}

/// It may have the sign that listings give it.
fn id(word: &str) -> Result<i64> {
    let id = word.trim_start_matches('#').parse::<u32>();
    id.map(Into::into).map_err(|_| Error::usage(format!("{word:?} is not the number of a message")))
}

pub fn run(context: &mut Context, verb: &Verb) -> Result<()> {
    let reply = match verb {
        Verb::Send(args) => send(context, args),
        Verb::Inbox(args) => inbox(context, args),
        Verb::Thread { id } => context.crew.db().snapshot(|db| db.thread(*id)).map(|all| listing(&all)),
        Verb::Ack(args) => ack(context, args),
    };
    context.out.reply(reply?)
}

fn send(context: &mut Context, args: &Send) -> Result<Reply> {
    let (mut workstream, mut to) = (None, Vec::new());
    for word in input::values("TO", &[args.to.to_lowercase()])? {
        let at = place(context, Noun::Mail, &word)?;
        if *workstream.get_or_insert_with(|| at.workstream.clone()) != at.workstream {
            return Err(Error::usage("the recipients of one message have to be in one workstream"));
        }
        to.push(at.name);
    }
    let sent = context.crew.post(Draft {
        workstream: workstream.unwrap_or_default(),
        to,
        body: input::text(&args.text)?,
        subject: args.subject.clone(),
        reply: args.reply,
        artifact: args.artifact.clone(),
    })?;
    let (id, mut value) = (sent.message.id, json::message(&sent.message));
    (value["recipients"], value["pulling"]) = (json!(sent.recipients), json!(sent.pulling));
    let pulling = format!("  not pushed, for lack of an adapter: {}", some_of(&sent.pulling, 8));
    Ok(Reply::new(format!("Sent message {id} to {}", some_of(&sent.recipients, 8)), value)
        .line((!sent.pulling.is_empty()).then_some(pulling))
        .next([suggest::thread(&id.to_string())]))
}

/// The caller's mailbox, by name.
pub fn own(context: &Context) -> Result<Ref> {
    let Mailbox { name, .. } = context.crew.own_mailbox(|| Ok(context.workstream()?.uid))?;
    let home = context.crew.caller.agent.as_ref().map(|agent| agent.workstream.clone());
    Ok(Ref { workstream: home.map_or_else(|| context.workstream_name(None), Ok)?, name })
}

fn inbox(context: &mut Context, args: &Inbox) -> Result<Reply> {
    let whose = args
        .name
        .as_ref()
        .map_or_else(|| own(context), |name| place(context, Noun::Mail, &name.to_lowercase()))?;
    let (mut only, mut after) = (if args.unacked { Only::Unacked } else { Only::Any }, args.after);
    if args.wait {
        (only, after) = (Only::Unacked, Some(wait::for_mail(context, &whose, after, args.timeout)? - 1));
    }
    let most = args.lines.map_or((only == Only::Any && after.is_none()).then_some(50), input::limit);
    let (db, Ref { workstream: ws, name }) = (context.crew.db(), &whose);
    let one_more = most.map(|most| most.saturating_add(1));
    let mut found = db.inbox(&db.mailbox(ws, name)?, Selection { only, after, most: one_more })?;
    let has_more = Some(found.len()) == one_more;
    if has_more {
        found.remove(if after.is_some() { found.len() - 1 } else { 0 });
    }
    let mut reply = listing(&found).line(has_more.then(|| "There are more; -n 0 lists all.".into()));
    reply.json["hasMore"] = has_more.into();
    let open = found.iter().filter(|posted| args.name.is_none() && posted.marks[0].acked_at.is_none());
    Ok(reply.next(open.map(|posted| suggest::ack(ws, &posted.message.id.to_string())).take(1)))
}

fn ack(context: &mut Context, args: &Ack) -> Result<Reply> {
    let db = context.crew.db();
    let by = context.crew.own_mailbox(|| match args.ids.first() {
        Some(&id) => Ok(db.workstream(&db.message(id)?.workstream)?.uid),
        None => Ok(context.workstream()?.uid),
    })?;
    let acked = context.crew.acknowledge(&by, &args.ids, args.verify.as_deref())?;
    let line = match acked[..] {
        [] => "Nothing was left to acknowledge (no change)".into(),
        [id] => format!("Acknowledged message {id}"),
        _ => format!("Acknowledged {}", count(acked.len(), "message")),
    };
    Ok(Reply::new(
        line,
        json!({ "acked": acked, "changed": !acked.is_empty(), "verified": args.verify.is_some() }),
    ))
}

fn listing(all: &[Posted]) -> Reply {
    let (zone, mut lines) = (TimeZone::system(), Vec::new());
    for posted @ Posted { message: message @ Message { id, sender, to, at, .. }, marks } in all {
        let peer = if sender == HUMAN { "" } else { " (agent)" };
        let start =
            [format!("#{id}"), at.local(&zone, "%Y-%m-%d %H:%M:%S"), format!("{sender}{peer} → {to}")];
        lines.push(start.into_iter().chain(message.circumstances()).collect::<Vec<_>>().join("  "));
        lines.extend(message.quoted());
        let stages =
            posted.stages().into_iter().map(|(stage, names)| format!("{stage}: {}", some_of(&names, 8)));
        let verified = marks.iter().any(|mark| mark.is_verified).then(|| "verified".into());
        lines.extend([format!("  {}", stages.chain(verified).collect::<Vec<_>>().join("; ")), String::new()]);
    }
    lines.pop();
    let reply = Reply { lines, json: json!(json::items(all.iter().map(json::posted))), ..Reply::default() };
    reply.line(all.is_empty().then(|| "No messages.".into()))
}
