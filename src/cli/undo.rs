//! `mu undo`.

use serde_json::json;

use super::output::{Reply, plain};
use super::{Context, input, output};
use crate::board::Event;
use crate::crew::{Undoing, Undone};
use crate::history::{Entity, Op, Verb, log};
use crate::model::text::{count, excerpt, line};
use crate::model::{Result, suggest};
use crate::sys;
use crate::view::{Role, json};

#[derive(clap::Args)]
pub struct Args {
    /// The action's id, or any start of it that no other has; without it, list the latest actions
    #[arg(conflicts_with = "workstream")]
    id: Option<String>,
    /// Do it; without this, only say what would change
    #[arg(short, long, requires = "id")]
    yes: bool,
    /// Even if that discards newer work
    #[arg(long, requires = "yes")]
    force: bool,
    /// How many actions to list; 0 for all
    #[arg(short = 'n', long = "limit", default_value_t = 10, value_name = "COUNT", conflicts_with = "id")]
    count: usize,
}

/// How many changes are spelt out. The JSON has all.
const SHOWN: usize = 20;

pub fn run(context: &mut Context, args: &Args) -> Result<()> {
    let Some(id) = &args.id else { return list(context, input::limit(args.count)) };
    let how =
        [Undoing::Trying, Undoing::Safely, Undoing::ByForce][usize::from(args.yes) + usize::from(args.force)];
    let Undone { action, inverse, warnings, group } = context.crew.undo(id, how)?;
    let (id, intent) = (action.group.short(8), action.intent.as_deref().unwrap_or_default());
    let changes: Vec<_> = inverse.ops.iter().map(in_words).collect();
    let value = json!({
        "groupId": action.group,
        "intent": intent,
        "dryRun": !args.yes,
        "changes": changes,
        "conflicts": inverse.conflicts,
        "undoGroupId": group,
    });
    let headline = match (changes.is_empty(), args.yes) {
        (true, _) if intent == log::IMPORT => {
            format!("{id} (import) has been undone already, or only repeated an earlier import (no change)")
        }
        (true, _) => format!("{id} ({intent}) has been undone already (no change)"),
        (_, true) => format!("Undid {id} ({intent})"),
        (_, false) => format!("Would undo {id} ({intent})"),
    };
    let some = |all: &[String]| {
        let more = (all.len() > SHOWN).then(|| format!("and {} more", all.len() - SHOWN));
        all.iter()
            .take(SHOWN)
            .cloned()
            .chain(more)
            .map(|words| format!("  {}", line(&words)))
            .collect::<Vec<_>>()
    };
    let verb = if args.yes { "This has discarded" } else { "This would discard" };
    let next = match group {
        Some(group) => Some(suggest::redo(&group.short(8))),
        None if changes.is_empty() => None,
        None if inverse.conflicts.is_empty() => Some(suggest::undo(&id)),
        None => Some(suggest::undo_by_force(&id)),
    };
    let reply = Reply::new(headline, value)
        .line((changes.len() > SHOWN).then(|| totals(&inverse.ops)))
        .line(some(&changes));
    let reply = reply
        .line(inverse.conflicts.first().map(|_| format!("{verb} newer work:")))
        .line(some(&inverse.conflicts));
    context.out.reply(reply.warn(warnings).next(next))
}

fn list(context: &mut Context, most: Option<usize>) -> Result<()> {
    let (db, only) = (context.crew.db(), context.stated(None)?);
    let only = only.map(|name| db.workstream(&name)).transpose()?;
    let actions = log::changes_to_plans(db, only.map(|ws| ws.uid), most.unwrap_or(usize::MAX))?;
    if context.out.is_json {
        let item = |(entry, size): &(log::Entry, usize)| {
            let op = &entry.op;
            json!({ "groupId": op.group, "intent": op.intent, "actor": op.actor, "ops": size, "key": op.label, "createdAt": op.hlc.time() })
        };
        return context.out.json(&json::items(actions.iter().map(item)));
    }
    let Some((latest, _)) = actions.first() else { return context.out.lines(["Nothing to undo."]) };
    let row = |(entry, size): &(log::Entry, usize)| {
        let (op, Event { verb, words, .. }) = (&entry.op, Event::of(entry));
        let what = format!("{verb} {}  {}", op.label, excerpt(&words, 60));
        let intent = plain(op.intent.as_deref().unwrap_or_default());
        vec![
            (Role::Id, op.group.short(8)),
            plain(op.hlc.time().age(sys::now())),
            (Role::Agent, op.actor.clone()),
            intent,
            plain(count(*size, "op")),
            plain(what),
        ]
    };
    context.out.table(&["id", "ago", "by", "action", "size", "starts with"], actions.iter().map(row))?;
    context.out.lines(output::next_steps(&[suggest::try_undo(&latest.op.group.short(8))]))
}

fn totals(ops: &[Op]) -> String {
    let entities = [Entity::Workstream, Entity::Task, Entity::Edge, Entity::Note];
    let part = |(verb, word): (Verb, &str)| {
        let counts = entities
            .map(|entity| (ops.iter().filter(|op| (op.verb, op.entity) == (verb, entity)).count(), entity));
        let counts: Vec<_> =
            counts.iter().filter(|(n, _)| *n > 0).map(|(n, entity)| count(*n, &entity.to_string())).collect();
        (!counts.is_empty()).then(|| format!("{word} {}", counts.join(", ")))
    };
    let parts =
        [(Verb::Del, "remove"), (Verb::Add, "restore"), (Verb::Put, "change")].into_iter().filter_map(part);
    format!("  in all: {}", parts.collect::<Vec<_>>().join("; "))
}

fn in_words(Op { entity, verb, label, fields, .. }: &Op) -> String {
    let subject = match entity {
        Entity::Edge => format!("the block of {label} by {}", fields.remark.as_deref().unwrap_or_default()),
        Entity::Note => format!("a note of {label}"),
        _ => format!("{entity} {label}"),
    };
    let values = fields
        .in_words()
        .into_iter()
        .filter_map(|(field, value)| Some(format!(" {field}={}", excerpt(&value?, 60))));
    format!(
        "{} {subject}{}",
        if *verb == Verb::Del { "remove" } else { "restore" },
        values.collect::<String>()
    )
}
