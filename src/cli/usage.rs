//! `mu usage`.

use jiff::{Span, SpanRelativeTo, Unit};
use serde_json::json;

use super::complete;
use super::output::plain;
use super::{Context, input};
use crate::board::usage::{self, By, Usage};
use crate::model::usage::Tokens;
use crate::model::{Error, Result, Time};
use crate::store::Whose;
use crate::sys;
use crate::view::{self, Role, json, text};

#[derive(clap::Args)]
pub struct Args {
    /// task, agent, model or day
    #[arg(long, default_value = "task", value_parser = input::choice::<By>, add = complete::choices::<By>())]
    by: By,
    /// Only since this ISO 8601 time, or in this last span, such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = since)]
    since: Option<Time>,
    /// Of every workstream
    #[arg(long, conflicts_with = "workstream")]
    all: bool,
}

fn since(value: &str) -> Result<Time> {
    let ago = value
        .parse::<Span>()
        .and_then(|span| span.total((Unit::Millisecond, SpanRelativeTo::days_are_24_hours())));
    let neither = |_| {
        Error::usage(format!("{value:?} is neither a time such as 2027-01-31T09:00 nor a span such as 2h"))
    };
    ago.map(|ms| Time((sys::now().0 - ms.abs() as i64).max(0))).or_else(|_| value.parse().map_err(neither))
}

pub fn run(context: &mut Context, args: &Args) -> Result<()> {
    let whose = if args.all { Whose::All } else { Whose::Workstream(context.workstream()?.uid) };
    context.crew.collect_usage(whose)?;
    let groups = context
        .crew
        .db()
        .snapshot(|db| usage::grouped(db, whose, args.by, args.since.unwrap_or_default()))?;
    let mut total = Usage::default();
    groups.values().for_each(|usage| total += *usage);
    if context.out.is_json {
        let item = |(name, usage)| {
            let mut value = json::usage(usage);
            value["name"] = json!(name);
            value
        };
        let mut value = json!(json::items(groups.iter().map(item)));
        (value["by"], value["total"]) = (args.by.to_string().into(), json::usage(&total));
        return context.out.json(&value);
    }
    if groups.is_empty() {
        return context.out.lines(["No usage is on record."]);
    }
    let row = |role, name: &str, usage: &Usage| {
        let Tokens { input, output, cache_read, cache_write } = usage.tokens;
        let counts = [input, output, cache_read, cache_write, usage.tokens.total()].map(plain);
        let rest =
            [view::usage::cost(usage), text::duration(usage.busy_ms), text::duration(usage.waiting_ms)]
                .map(plain);
        [(role, name.to_owned())].into_iter().chain(counts).chain(rest).collect()
    };
    let rows = groups.iter().map(|(name, usage)| row(Role::Id, name.as_deref().unwrap_or("(none)"), usage));
    let headings = [
        &args.by.to_string(),
        "input",
        "output",
        "cache read",
        "cache write",
        "tokens",
        "cost",
        "busy",
        "waiting",
    ];
    context.out.table(&headings, rows.chain([row(Role::Strong, "total", &total)]))
}
