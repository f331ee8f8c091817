//! The one engine behind `task wait`, `agent wait` and `wait`. Events are read from the record, each
//! ref from its own cursor, so it does not matter who wrote them or whether anyone was waiting then.

mod mail;
mod target;
mod tasks;
mod turns;
mod watch;

use std::collections::HashSet;
use std::time::{Duration, Instant};

pub use target::{Cursor, Noun, Target};
pub use watch::{Event, Happening, Sight, Watch};

use super::Crew;
use crate::board::agents::looks_dead;
use crate::history::{Entity, Subject};
use crate::model::{Result, Status};
use crate::store::Durability;
use crate::sys;

pub struct Terms {
    /// Wait for every ref, and not only the first.
    pub wants_all: bool,
    /// For tasks.
    pub status: Status,
    pub timeout: Option<Duration>,
    pub stuck_after: Option<Duration>,
    pub ends_on_stall: bool,
    /// The caller hears of each event and can then go on from the cursors. Otherwise it only hears
    /// how things stand, so a task has to have its status when the wait ends.
    pub is_resumable: bool,
}

/// The caller's part in a wait.
pub trait Waiter {
    /// Returns the signal that cut the sleep short, if one did.
    fn sleep(&mut self, span: Duration) -> Option<i32>;
    /// A stall that does not end the wait.
    fn warn(&mut self, watch: &Watch, stall: &Event);
}

pub struct Waited {
    pub watches: Vec<Watch>,
    pub end: End,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// By the event taken from the watch with this index.
    Fired(usize),
    TimedOut,
    Signalled(i32),
}

const POLL: Duration = Duration::from_millis(10);
const PULSE: Duration = Duration::from_millis(40);
const TEND: Duration = Duration::from_secs(1);

impl Crew {
    pub fn wait(&mut self, targets: Vec<Target>, terms: &Terms, waiter: &mut impl Waiter) -> Result<Waited> {
        let started = Instant::now();
        let mut watches: Vec<_> =
            self.db().snapshot(|db| targets.into_iter().map(|target| Watch::begin(db, target)).collect())?;
        let mut known = HashSet::new();
        watches.retain(|watch| known.insert(watch.uid));
        self.tend()?;
        let mut upkeep = Upkeep { tended: Instant::now(), felt: Instant::now(), patience: Duration::ZERO };
        let end = loop {
            let version = self.db().data_version()?;
            self.look(&mut watches, terms)?;
            if let Some(index) = fire(&mut watches, terms) {
                break End::Fired(index);
            }
            for watch in watches.iter_mut().filter(|watch| !watch.was_warned_of && !watch.is_met(terms)) {
                if let Some(stall) = watch.stall() {
                    watch.was_warned_of = true;
                    self.record(watch, &stall)?;
                    waiter.warn(watch, &stall);
                }
            }
            let is_late = || terms.timeout.is_some_and(|timeout| started.elapsed() >= timeout);
            if is_late() {
                break End::TimedOut;
            }
            if let Some(signal) = self.doze(&watches, version, &mut upkeep, is_late, waiter)? {
                break End::Signalled(signal);
            }
        };
        let waited = Waited { watches, end, elapsed: started.elapsed() };
        self.conclude(waited, terms)
    }

    fn look(&self, watches: &mut [Watch], terms: &Terms) -> Result<()> {
        let now = sys::now();
        self.db().snapshot(|db| watches.iter_mut().try_for_each(|watch| watch.look(db, terms, now)))
    }

    /// Until there is a reason to look again, or a signal.
    fn doze(
        &mut self,
        watches: &[Watch],
        version: i64,
        upkeep: &mut Upkeep,
        is_late: impl Fn() -> bool,
        waiter: &mut impl Waiter,
    ) -> Result<Option<i32>> {
        let stalls_at = watches.iter().filter_map(|watch| watch.sight.stalls_at).min();
        loop {
            if let Some(signal) = waiter.sleep(POLL) {
                return Ok(Some(signal));
            }
            if upkeep.is_due(watches) {
                self.tend()?;
                upkeep.tended = Instant::now();
                return Ok(None);
            }
            if self.sync_now_and_then()
                || self.db().data_version()? != version
                || is_late()
                || stalls_at.is_some_and(|at| sys::now() >= at)
            {
                return Ok(None);
            }
        }
    }

    /// Records what the caller is about to hear.
    fn conclude(&mut self, mut waited: Waited, terms: &Terms) -> Result<Waited> {
        let Some((watch, event)) = waited.firing() else { return Ok(waited) };
        self.record(watch, event)?;
        // A wait that fails can be run again as it was, so it uses up no turn.
        if terms.is_met_by(event.what) {
            for (watch, event) in waited.events() {
                if let (Happening::Settled, Some(turn)) = (event.what, event.turn) {
                    self.writer.write(Durability::Relaxed, |tx| tx.record_turn_seen(watch.uid, turn))?;
                }
            }
        }
        if terms.is_resumable {
            // To learn whether more events lie behind the one taken.
            self.look(&mut waited.watches, terms)?;
        }
        Ok(waited)
    }

    /// Puts a stall, or the death of a task's owner, in the log.
    fn record(&mut self, watch: &Watch, event: &Event) -> Result<()> {
        let (task, seconds) = (watch.sight.task.as_ref(), sys::now().since(event.at).as_secs());
        let (intent, words) = match (event.what, task) {
            (Happening::Stall, Some(task)) => {
                ("wait.stall", format!("stalled owns {} for {seconds}s", task.name))
            }
            (Happening::Stall, None) => ("wait.stall", format!("stalled for {seconds}s")),
            (Happening::Dead, Some(task)) => (tasks::LOSS, tasks::loss_words(&task.name)),
            _ => return Ok(()),
        };
        let mut action = self.act(intent)?;
        let home = watch.sight.member.as_ref().filter(|_| event.what == Happening::Stall);
        let home = home.map_or(&watch.target.at.workstream, |member| &member.agent.workstream);
        if let (Some(ws), Some(agent)) = (action.find_workstream(home)?, &event.agent) {
            action.mention(Entity::Agent, &Subject::named(&ws, agent), words)?;
        }
        action.commit()
    }
}

/// Takes events until one ends the wait, and returns the index of its watch.
fn fire(watches: &mut [Watch], terms: &Terms) -> Option<usize> {
    if !terms.is_resumable {
        watches
            .iter_mut()
            .filter(|watch| watch.target.noun == Noun::Task)
            .for_each(|watch| watch.taken = None);
    }
    let ends_on_stall = terms.ends_on_stall && terms.status == Status::Closed;
    let next = |watch: &Watch| watch.sight.event.clone().or_else(|| watch.stall().filter(|_| ends_on_stall));
    let unmet = watches.iter().enumerate().filter(|(_, watch)| !watch.is_met(terms));
    let mut events: Vec<_> = unmet.filter_map(|(index, watch)| Some((index, next(watch)?))).collect();
    // In the order in which they happened, except that a stall is the least certain and so comes last.
    events.sort_by_key(|(_, event)| {
        (event.what == Happening::Stall, !terms.is_resumable && !terms.is_met_by(event.what), event.at)
    });
    events.into_iter().find_map(|(index, event)| {
        let is_enough = !terms.wants_all || !terms.is_met_by(event.what);
        watches[index].take(event);
        (is_enough || watches.iter().all(|watch| watch.is_met(terms))).then_some(index)
    })
}

impl Terms {
    pub fn is_met_by(&self, what: Happening) -> bool {
        match what {
            Happening::Reached | Happening::Settled | Happening::Mail(_) => true,
            Happening::Input => !self.is_resumable,
            Happening::Gone => self.is_resumable,
            Happening::Dead | Happening::Stall => false,
        }
    }
}

impl Waited {
    pub fn firing(&self) -> Option<(&Watch, &Event)> {
        let End::Fired(index) = self.end else { return None };
        Some((&self.watches[index], self.watches[index].taken.as_ref()?))
    }

    /// Every event that was taken, oldest first.
    pub fn events(&self) -> Vec<(&Watch, &Event)> {
        let mut events: Vec<_> =
            self.watches.iter().filter_map(|watch| Some((watch, watch.taken.as_ref()?))).collect();
        events.sort_by_key(|(_, event)| event.at);
        events
    }
}

/// When to tend, which starts tmux.
struct Upkeep {
    tended: Instant,
    felt: Instant,
    /// Grows while an agent looks dead and tmux does not agree, as from inside a sandbox.
    patience: Duration,
}

impl Upkeep {
    fn is_due(&mut self, watches: &[Watch]) -> bool {
        if self.felt.elapsed() >= PULSE && self.tended.elapsed() >= self.patience {
            self.felt = Instant::now();
            let mut members = watches.iter().filter_map(|watch| watch.sight.member.as_ref());
            if members.any(|member| looks_dead(&member.agent.run)) {
                self.patience = (self.patience * 2).clamp(PULSE, TEND);
                return true;
            }
            self.patience = Duration::ZERO;
        }
        self.tended.elapsed() >= TEND
    }
}
