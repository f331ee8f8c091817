//! One ref of a wait: where it has got to, and what a look at it shows.

use super::{Cursor, Noun, Target, Terms, mail, tasks, turns};
use crate::board::{Facts, Member};
use crate::model::{AgentState, Result, Run, Task, Time, Uid};
use crate::store::Db;

pub struct Watch {
    pub target: Target,
    /// The task's uid, or the run's token.
    pub uid: Uid,
    pub cursor: Cursor,
    pub sight: Sight,
    /// The event that this wait took from it.
    pub taken: Option<Event>,
    pub(super) was_warned_of: bool,
}

#[derive(Default)]
pub struct Sight {
    pub task: Option<Task>,
    /// The agent's, or that of the task's owner.
    pub run: Option<Run>,
    /// The same, while it lives.
    pub member: Option<Member>,
    pub last_message: Option<String>,
    /// Since when it has been stopped, if that is too long.
    pub stalled: Option<Time>,
    /// When it will have been stopped for too long.
    pub(super) stalls_at: Option<Time>,
    /// The first event after the cursor.
    pub(super) event: Option<Event>,
    /// Whether work is under way that will end in an event.
    pub(super) is_owed: bool,
}

#[derive(Clone)]
pub struct Event {
    pub what: Happening,
    pub at: Time,
    pub agent: Option<String>,
    pub state: Option<AgentState>,
    pub turn: Option<u32>,
    /// What the agent said or asks, or how it ended.
    pub text: Option<String>,
    pub(super) after: Cursor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Happening {
    /// A task has the status that was waited for.
    Reached,
    /// A turn has ended, with no prompt lined up.
    Settled,
    /// A dialog.
    Input,
    Dead,
    Stall,
    /// Someone deleted the task or closed the agent.
    Gone,
    /// The message with this id has come.
    Mail(i64),
}

impl Watch {
    pub(super) fn begin(db: &Db, target: Target) -> Result<Self> {
        match target.noun {
            Noun::Task => tasks::begin(db, target),
            Noun::Agent => turns::begin(db, target),
            Noun::Mail => mail::begin(db, target),
        }
    }

    pub(super) fn new(target: Target, uid: Uid, cursor: Cursor) -> Self {
        Self { target, uid, cursor, sight: Sight::default(), taken: None, was_warned_of: false }
    }

    pub(super) fn look(&mut self, db: &Db, terms: &Terms, now: Time) -> Result<()> {
        self.sight = match self.target.noun {
            Noun::Task => tasks::look(db, self, terms, now)?,
            Noun::Agent => turns::look(db, self, terms, now)?,
            Noun::Mail => mail::look(db, self)?,
        };
        Ok(())
    }

    pub(super) fn take(&mut self, event: Event) {
        (self.cursor, self.taken) = (event.after, Some(event));
    }

    /// The stall, unless it has been reported.
    pub(super) fn stall(&self) -> Option<Event> {
        let since = self.sight.stalled.filter(|&since| self.cursor.stall != Some(since))?;
        let Member { agent, seen, .. } = self.sight.member.as_ref()?;
        Some(Event {
            agent: Some(agent.name().into()),
            state: Some(seen.state),
            text: seen.detail.clone().or(self.sight.last_message.clone()),
            ..Event::new(Happening::Stall, since, Cursor { stall: Some(since), ..self.cursor })
        })
    }

    pub fn is_met(&self, terms: &Terms) -> bool {
        self.taken.as_ref().is_some_and(|event| terms.is_met_by(event.what))
    }

    /// The ref with which another wait goes on from here, unless there is no more to hear of it.
    pub fn rest(&self, terms: &Terms) -> Option<Target> {
        let is_over = self.taken.as_ref().is_some_and(|event| match event.what {
            Happening::Reached | Happening::Gone => true,
            Happening::Dead => self.target.noun == Noun::Agent,
            Happening::Settled | Happening::Mail(_) => terms.wants_all,
            Happening::Input | Happening::Stall => false,
        });
        (!is_over).then(|| Target { pin: Some(self.uid), cursor: Some(self.cursor), ..self.target.clone() })
    }

    /// Whether waiting on will bring something, with no one doing more than they were asked.
    pub fn is_owed(&self, terms: &Terms) -> bool {
        let is_untried = self.target.noun == Noun::Agent && self.taken.is_none() && {
            let turns = self.sight.run.as_ref().map(|run| run.turns);
            self.target.turns.is_some() && self.target.turns >= turns
        };
        self.rest(terms).is_some() && (self.sight.is_owed || self.sight.event.is_some() || is_untried)
    }
}

impl Sight {
    pub(super) fn of_run(db: &Db, token: Uid, now: Time) -> Result<Self> {
        let Some(run) = db.run_by_token(token)? else { return Ok(Self::default()) };
        // What tmux knows reaches the record through `tend`.
        let member = |agent| Member::of(db, agent, db.mark()?, &Facts::default(), now);
        let member = db.agent_by_token(token)?.map(member).transpose()?;
        let detail = member.as_ref().map_or(&run.detail, |member| &member.seen.detail).clone();
        let last_message = db.exchange(token)?.last_message.or(detail);
        Ok(Self { run: Some(run), member, last_message, ..Self::default() })
    }

    pub fn state(&self) -> Option<AgentState> {
        self.member.as_ref().map(|member| member.seen.state)
    }

    /// The time that an agent sat idle before it was given the task or a prompt does not count.
    pub(super) fn time_stall(
        &mut self,
        db: &Db,
        claimed: Option<Time>,
        terms: &Terms,
        now: Time,
    ) -> Result<()> {
        use AgentState::{Error, NeedsInput, NeedsPermission};
        let (Some(Member { agent, seen, .. }), Some(limit)) = (&self.member, terms.stuck_after) else {
            return Ok(());
        };
        if matches!(seen.state, NeedsInput | NeedsPermission | Error) {
            let asked = db.last_asked(agent.run.token)?.filter(|_| seen.state != NeedsPermission);
            let since = claimed.max(asked).unwrap_or_default().max(seen.since);
            let due = Time(since.0.saturating_add(limit.as_millis().try_into().unwrap_or(i64::MAX)));
            (self.stalled, self.stalls_at) = if now >= due { (Some(since), None) } else { (None, Some(due)) };
        }
        Ok(())
    }
}

impl Event {
    pub(super) fn new(what: Happening, at: Time, after: Cursor) -> Self {
        Self { what, at, agent: None, state: None, turn: None, text: None, after }
    }
}
