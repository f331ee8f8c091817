//! `mu log`.

use std::time::Duration;

use jiff::tz::TimeZone;
use serde_json::json;

use super::output::Reply;
use super::{Context, input};
use crate::board::{Event, activity};
use crate::history::log::{self, Entry, Query};
use crate::model::{Result, Uid, text};
use crate::store::Db;
use crate::view::json;

#[derive(clap::Args)]
pub struct Args {
    /// Write this line instead of reading; - for standard input
    #[arg(allow_hyphen_values = true, conflicts_with_all = ["tail", "since", "lines", "intent", "source", "grep", "all"])]
    text: Option<String>,
    /// The channel to write to, or to read: your own tag, or task, edge, note, workstream, agent or workspace
    #[arg(long)]
    kind: Option<String>,
    /// Only what this verb recorded, such as task.close
    #[arg(long)]
    intent: Option<String>,
    /// Only what this actor did
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only the entries that hold this text, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// How many entries; 0 for all. By default the last 50, or all that follow --since
    #[arg(short = 'n', long)]
    lines: Option<usize>,
    /// Only the entries after this number
    #[arg(long, value_name = "SEQ")]
    since: Option<i64>,
    /// Go on printing entries as they come; JSON is one object on each line
    #[arg(long)]
    tail: bool,
    /// Of every workstream, also those that were torn down
    #[arg(long, conflicts_with = "workstream")]
    all: bool,
}

const POLL: Duration = Duration::from_millis(25);

pub fn run(context: &mut Context, args: &Args) -> Result<()> {
    if let Some(text) = &args.text {
        let (ws, kind) = (context.workstream_name(None)?, args.kind.as_deref().unwrap_or("message"));
        let seq = context.crew.log(&ws, kind, &input::text(text)?)?;
        return context.out.reply(Reply::new(
            format!("Logged #{seq}"),
            json!({ "seq": seq, "workstreamName": ws, "kind": kind }),
        ));
    }
    let mut query = Query {
        workstream: None,
        kind: args.kind.clone(),
        intent: args.intent.clone(),
        actor: args.source.clone(),
        after: args.since,
        most: args.lines.map_or(args.since.is_none().then_some(if args.tail { 0 } else { 50 }), input::limit),
    };
    if !args.all {
        let name = context.workstream_name(None)?;
        // A watcher's first tick reads its ledger before anything has made the scratch workstream.
        let unborn =
            name == crate::model::name::SCRATCH && context.crew.db().find_workstream(&name)?.is_none();
        query.workstream = Some(if unborn {
            log::fresh_uid(context.crew.db(), Uid::ROOT, &name)?
        } else {
            context.crew.db().workstream(&name)?.uid
        });
    }
    let zone = TimeZone::system();
    loop {
        let db = context.crew.db();
        let version = db.data_version()?;
        let read = |db: &Db| match &args.grep {
            Some(text) => activity::mentioning(db, &query, text),
            None => log::entries(db, &query),
        };
        let (entries, head) = db.snapshot(|db| Ok((read(db)?, log::head(db)?)))?;
        match (context.out.is_json, args.tail) {
            (true, true) => entries.iter().try_for_each(|entry| context.out.json(&json::entry(entry)))?,
            (true, false) => context.out.json(&json::items(entries.iter().map(json::entry)))?,
            (false, false) if entries.is_empty() => context.out.lines(["No entries."])?,
            (false, _) => context.out.lines(entries.iter().map(|entry| line(entry, &zone, args.all)))?,
        }
        if !args.tail {
            return Ok(());
        }
        context.out.flush()?;
        (query.after, query.most) = (Some(head.max(args.since.unwrap_or(0))), None);
        while context.crew.db().data_version()? == version && !context.crew.sync_now_and_then() {
            std::thread::sleep(POLL);
        }
    }
}

fn line(entry: &Entry, zone: &TimeZone, qualified: bool) -> String {
    let Event { seq, at, actor, verb, subject, words, .. } = Event::of(entry);
    let verb = if entry.op.kind.is_some() { format!("[{verb}]") } else { verb };
    let subject = if qualified { &entry.op.label } else { &subject };
    let parts = [&format!("#{seq}"), &at.local(zone, "%Y-%m-%d %H:%M:%S"), &actor, &verb, subject, &words];
    text::line(&parts.into_iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("  "))
        .into_owned()
}
