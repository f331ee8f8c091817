//! One user-visible action: a transaction whose changes are recorded as one group of ops.

use std::ops::Deref;

use super::clock::Clock;
use super::log::{self, fresh_uid};
use super::project::{project, touch};
use super::{Entity, Fields, Hlc, Op, Verb};
use crate::model::{Error, Result, Task, Time, Uid, Workstream, text};
use crate::store::{Durability, Tx, Writer};
use crate::sys;

/// Nothing is kept unless it is committed.
pub struct Action<'w> {
    pub(super) tx: Tx<'w>,
    clock: Clock,
    group: Uid,
    actor: String,
    intent: Option<&'static str>,
    began: Time,
    /// When the next ops are said to have happened.
    pub at: Time,
    recorded: usize,
}

/// What an op is about: a workstream, or a task in one.
#[derive(Clone, Debug)]
pub struct Subject {
    pub workstream: Uid,
    pub task: Option<Uid>,
    pub label: String,
}

impl Subject {
    pub fn workstream(ws: &Workstream) -> Self {
        Self { workstream: ws.uid, task: None, label: ws.name.clone() }
    }

    pub fn task(ws: &Workstream, task: &Task) -> Self {
        Self { task: Some(task.uid), ..Self::named(ws, &task.name) }
    }

    /// An agent or a workspace.
    pub fn named(ws: &Workstream, name: &str) -> Self {
        Self { workstream: ws.uid, task: None, label: format!("{}/{name}", ws.name) }
    }

    pub fn uid(&self) -> Uid {
        self.task.unwrap_or(self.workstream)
    }

    pub fn name(&self) -> &str {
        self.label.rsplit('/').next().unwrap_or_default()
    }

    fn entity(&self) -> Entity {
        if self.task.is_some() { Entity::Task } else { Entity::Workstream }
    }
}

impl<'w> Action<'w> {
    pub fn begin(writer: &'w mut Writer, actor: &str, intent: Option<&'static str>) -> Result<Self> {
        text::check_actor(actor)?;
        let tx = writer.begin(Durability::Full)?;
        let (clock, now) = (Clock::load(&tx)?, sys::now());
        Ok(Self {
            tx,
            clock,
            group: sys::random_uid(),
            actor: actor.into(),
            intent,
            began: now,
            at: now,
            recorded: 0,
        })
    }

    pub fn commit(self) -> Result<()> {
        if self.recorded > 0 {
            self.clock.save(&self.tx)?;
        }
        self.tx.commit()
    }

    pub fn actor(&self) -> &str {
        &self.actor
    }

    pub fn group(&self) -> Uid {
        self.group
    }

    pub fn add_workstream(&mut self, name: &str) -> Result<Workstream> {
        let subject =
            Subject { workstream: fresh_uid(self, Uid::ROOT, name)?, task: None, label: name.into() };
        self.add(&subject, Fields { name: Some(name.into()), ..Fields::default() })?;
        self.workstream(name)
    }

    pub fn add_task(&mut self, ws: &Workstream, name: &str, fields: Fields) -> Result<Subject> {
        let subject = Subject { task: Some(fresh_uid(self, ws.uid, name)?), ..Subject::named(ws, name) };
        self.add(&subject, Fields { name: Some(name.into()), ..fields })?;
        Ok(subject)
    }

    pub(super) fn add(&mut self, subject: &Subject, fields: Fields) -> Result<()> {
        let fields = Fields { created_at: fields.created_at.or(Some(self.at)), ..fields };
        self.record(subject.entity(), Verb::Add, subject.uid(), subject, fields)
    }

    pub fn put(&mut self, subject: &Subject, fields: Fields) -> Result<()> {
        self.record(subject.entity(), Verb::Put, subject.uid(), subject, fields)
    }

    /// One op hides the subject with everything under it; the ops of those things stay as they are.
    pub fn delete(&mut self, subject: &Subject, fields: Fields) -> Result<()> {
        self.record(subject.entity(), Verb::Del, subject.uid(), subject, fields)
    }

    pub fn edge(
        &mut self,
        verb: Verb,
        blocker: &Subject,
        blocked: &Subject,
        created_at: Option<Time>,
    ) -> Result<()> {
        let created_at = (verb == Verb::Add).then(|| created_at.unwrap_or(self.at));
        let fields = Fields { created_at, ..Fields::remark(blocker.name()) };
        let op = self.draft(Entity::Edge, verb, Uid::edge(blocker.uid(), blocked.uid()), blocked, fields);
        self.apply(Op { blocker: blocker.task, ..op })
    }

    /// By the actor and at the action's time, unless `fields` says otherwise.
    pub fn add_note(&mut self, task: &Subject, fields: Fields) -> Result<()> {
        self.add_note_as(sys::random_uid(), task, fields)
    }

    pub fn add_note_as(&mut self, key: Uid, task: &Subject, fields: Fields) -> Result<()> {
        let author = fields.author.clone().or_else(|| Some(self.actor.clone()));
        let fields = Fields { author, created_at: fields.created_at.or(Some(self.at)), ..fields };
        self.record(Entity::Note, Verb::Add, key, task, fields)
    }

    pub fn note(&mut self, task: &Subject, content: impl Into<String>) -> Result<()> {
        self.add_note(task, Fields { content: Some(content.into()), ..Fields::default() })
    }

    /// Writes a line in the log about an agent or a workspace.
    pub fn mention(&mut self, entity: Entity, subject: &Subject, words: impl Into<String>) -> Result<()> {
        self.record(entity, Verb::Put, sys::random_uid(), subject, Fields::remark(words))
    }

    /// Writes the user's own line in the log.
    pub fn line(&mut self, subject: &Subject, kind: &str, words: &str) -> Result<()> {
        text::check_short("kind", kind, 64)?;
        if kind.parse::<Entity>().is_ok() {
            return Err(Error::usage(format!("the kind {kind:?} is reserved for mu's own entries")));
        }
        let op = self.draft(Entity::Line, Verb::Put, sys::random_uid(), subject, Fields::remark(words));
        self.apply(Op { kind: Some(kind.into()), ..op })
    }

    pub(super) fn record(
        &mut self,
        entity: Entity,
        verb: Verb,
        key: Uid,
        subject: &Subject,
        fields: Fields,
    ) -> Result<()> {
        let op = self.draft(entity, verb, key, subject, fields);
        self.apply(op)
    }

    fn draft(&mut self, entity: Entity, verb: Verb, key: Uid, subject: &Subject, fields: Fields) -> Op {
        Op {
            hlc: self.clock.tick(self.began),
            writer: self.clock.writer,
            group: self.group,
            actor: self.actor.clone(),
            intent: self.intent.map(Into::into),
            entity,
            verb,
            key,
            workstream: subject.workstream,
            task: subject.task,
            blocker: None,
            label: subject.label.clone(),
            kind: None,
            fields,
            at: self.at,
            follows: None,
        }
    }

    /// Records an op like this one, as a part of this action.
    pub(super) fn repeat(&mut self, like: &Op) -> Result<()> {
        let subject = Subject { workstream: like.workstream, task: like.task, label: like.label.clone() };
        let op = self.draft(like.entity, like.verb, like.key, &subject, like.fields.clone());
        self.apply(Op { blocker: like.blocker, ..op })
    }

    /// Whether an op of this key was written before the database was copied or restored, or elsewhere.
    pub fn has_inherited(&self, key: Uid) -> Result<bool> {
        let newest = "SELECT writer FROM ops WHERE key = ? ORDER BY hlc DESC";
        Ok(self.first(newest, [key], |row| row.get(0))? != Some(self.clock.writer))
    }

    fn apply(&mut self, mut op: Op) -> Result<()> {
        if op.verb == Verb::Put && op.entity <= Entity::Task {
            let sql = "SELECT max(hlc) FROM ops WHERE key = ? AND writer != ?";
            op.follows = self.one(sql, [op.key, op.writer], |row| row.get::<_, Option<i64>>(0))?.map(Hlc);
        }
        if op.verb == Verb::Del && op.entity <= Entity::Task {
            op.follows = log::newest_work(self, &op, i64::MAX)?;
        }
        op.insert(&self.tx)?;
        self.recorded += 1;
        project(&self.tx, op.entity, op.key)?;
        op.task.filter(|&task| task != op.key).map_or(Ok(()), |task| touch(&self.tx, task))
    }
}

impl<'w> Deref for Action<'w> {
    type Target = Tx<'w>;

    fn deref(&self) -> &Tx<'w> {
        &self.tx
    }
}
