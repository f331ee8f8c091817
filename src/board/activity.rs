//! The history in words.

use crate::history::log::{self, Entry, Group};
use crate::history::{Entity, Op, Verb};
use crate::model::{Result, Status, Substate, Time, Uid, Workstream, text};
use crate::store::Db;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: i64,
    pub at: Time,
    pub actor: String,
    pub entity: Entity,
    pub verb: String,
    /// The name of the task, agent or workspace. Empty for a workstream.
    pub subject: String,
    pub words: String,
    pub task: Option<Uid>,
}

const KEPT: usize = 200;
/// The board holds only the start of a long text; the log has all of it.
const EXCERPT: usize = 300;

/// One event for each action among `seqs`, then `older`. Newest first.
pub(super) fn latest(
    db: &Db,
    ws: &Workstream,
    seqs: std::ops::Range<i64>,
    older: &[Event],
) -> Result<Vec<Event>> {
    let new = log::groups(db, ws.uid, seqs, KEPT, 4)?;
    Ok(new.iter().filter_map(of_action).chain(older.iter().cloned()).take(KEPT).collect())
}

fn of_action(Group { entries, size }: &Group) -> Option<Event> {
    // A workstream that was created on the way is not what the action was about.
    let entry = entries.iter().find(|entry| entry.op.entity != Entity::Workstream).or(entries.first())?;
    let event = Event::of(entry);
    let words = text::excerpt(&event.words, EXCERPT).into_owned();
    Some(match entry.op.intent.as_deref() {
        Some(log::IMPORT) => Event {
            at: entry.op.hlc.time(),
            verb: "imported".into(),
            subject: String::new(),
            words: text::count(*size, "change"),
            task: None,
            ..event
        },
        Some(log::UNDO) if *size > 1 => Event { words: format!("{words} (and {} more)", size - 1), ..event },
        Some("sql") if *size > 1 => {
            Event { words: format!("{words} (and {} more, by SQL)", size - 1), ..event }
        }
        _ => Event { words, ..event },
    })
}

/// The entries whose words hold `text`, in any letter case.
pub fn mentioning(db: &Db, query: &log::Query, text: &str) -> Result<Vec<Entry>> {
    let text = text.to_lowercase();
    log::entries_that(db, query, |entry| {
        let Event { actor, verb, subject, words, .. } = Event::of(entry);
        [actor, verb, subject, words].join(" ").to_lowercase().contains(&text)
    })
}

impl Event {
    pub fn of(Entry { seq, op }: &Entry) -> Self {
        let (verb, words) = describe(op);
        Self {
            seq: *seq,
            at: op.at,
            actor: op.actor.clone(),
            entity: op.entity,
            verb: verb.into(),
            subject: op.label.split_once('/').map_or("", |(_, name)| name).into(),
            words,
            task: op.task,
        }
    }
}

fn describe(op: &Op) -> (&str, String) {
    let fields = &op.fields;
    let remark = fields.remark.as_deref().unwrap_or_default();
    let or_empty = |text: &Option<String>| text.clone().unwrap_or_default();
    match (op.entity, op.verb) {
        (Entity::Workstream, Verb::Add) if fields.name.is_none() => {
            ("restored", format!("workstream {} {remark}", op.label))
        }
        (Entity::Task | Entity::Note, Verb::Add) if fields.created_at.is_none() => {
            ("restored", format!("the {}", op.entity))
        }
        (Entity::Workstream, Verb::Add) => ("created", format!("workstream {}", op.label)),
        (Entity::Workstream, Verb::Del) => ("removed", format!("workstream {}", op.label)),
        (Entity::Task, Verb::Add) => ("added", or_empty(&fields.title)),
        (Entity::Task, Verb::Del) => ("deleted", remark.into()),
        (Entity::Task | Entity::Workstream, Verb::Put) => change(op, remark),
        (Entity::Edge, Verb::Del) => ("unblocked", format!("from {remark}")),
        (Entity::Edge, _) => ("blocked", format!("by {remark}")),
        (Entity::Note, Verb::Add) => ("noted", or_empty(&fields.content)),
        (Entity::Note, Verb::Put) => ("edited", format!("a note: {}", or_empty(&fields.content))),
        (Entity::Note, Verb::Del) => ("removed", "a note".into()),
        (Entity::Line, _) => (op.kind.as_deref().unwrap_or_default(), remark.into()),
        (Entity::Agent | Entity::Workspace, _) => {
            remark.split_once(' ').map_or((remark, String::new()), |(verb, rest)| (verb, rest.into()))
        }
    }
}

fn change(op: &Op, remark: &str) -> (&'static str, String) {
    let fields = &op.fields;
    let (verb, how) = match fields.state.as_ref().map(|state| (state.substate, state.holder.as_ref())) {
        Some((substate, _)) if op.intent.as_deref() == Some(log::UNDO) => {
            ("restored", Some(format!("to {}", substate.label())))
        }
        None => ("updated", None),
        Some((_, None)) if op.intent.as_deref() == Some("task.release") => ("released", None),
        Some((Substate::Active, holder)) => (
            "claimed",
            holder.filter(|holder| holder.name != op.actor).map(|holder| format!("for {}", holder.name)),
        ),
        Some((Substate::Parked, _)) => ("parked", None),
        Some((Substate::Done, _)) => ("closed", None),
        Some((other, _)) if other.status() == Status::Closed => ("closed", Some(format!("as {other}"))),
        Some(_) if op.intent.as_deref() == Some("task.unpark") => ("unparked", None),
        Some(_) => ("reopened", None),
    };
    let parts = [
        how,
        fields.name.as_ref().map(|name| format!("name {name}")),
        fields.title.as_ref().map(|title| format!("title \"{title}\"")),
        fields.impact.map(|impact| format!("impact {impact}")),
        fields.effort_days.map(|days| format!("effort {days}")),
        (!remark.is_empty()).then(|| remark.into()),
    ];
    (verb, parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
