//! Replay: while it is on, the cards and every page are drawn from a board of the past.

use std::sync::Arc;

use super::{App, Effect};
use crate::board::Overview;
use crate::board::detail::{Content, Topic};
use crate::board::past::{Cue, Past};
use crate::model::Time;
use crate::tui::keymap::Action;
use crate::view::{Ids, Role, replay};

pub struct Replay {
    cue: Cue,
    /// It stays until the step that is cued has been read.
    pub shown: Option<Shown>,
}

pub struct Shown {
    pub past: Past,
    pub ids: Ids,
    /// With no agents and no needs, which are not part of the history.
    pub overview: Overview,
}

/// When the user was last at the dashboard, as keys and clicks tell.
#[derive(Clone, Copy)]
pub struct Presence {
    pub latest: Option<Time>,
    /// The end of the sitting before this one.
    before: Option<Time>,
}

/// A pause this long ends a sitting.
const AWAY_MS: i64 = 5 * 60_000;
/// So many scrubs cross the whole history.
const SCRUBS: usize = 40;

impl Presence {
    pub fn since(last_run: Option<Time>) -> Self {
        Self { latest: None, before: last_run }
    }

    pub fn notice(&mut self, now: Time) {
        self.before = self.latest.replace(now).filter(|latest| now.0 - latest.0 >= AWAY_MS).or(self.before);
    }
}

impl App {
    pub(super) fn start_replay(&mut self) {
        self.world.replay =
            Some(Replay { cue: Cue { step: None, last_looked: self.presence.before }, shown: None });
    }

    pub(super) fn end_replay(&mut self) -> Option<Effect> {
        self.world.replay = None;
        self.refresh_pages()
    }

    pub(super) fn replay_topic(&self) -> Option<Topic> {
        Some(Topic::Past(self.world.snapshot.board.workstream.clone(), self.world.replay.as_ref()?.cue))
    }

    pub(super) fn take_past(&mut self, content: &Arc<Content>) -> Option<Effect> {
        let (replay, workstreams) =
            (self.world.replay.as_mut()?, self.world.snapshot.overview.workstreams.clone());
        match &**content {
            Content::Past(past) if past.board.workstream == self.world.snapshot.board.workstream => {
                let (ids, overview) =
                    (Ids::of(&past.board.plan), Overview { workstreams, ..Overview::default() });
                replay.cue.step.get_or_insert(past.step);
                replay.shown = Some(Shown { past: (**past).clone(), ids, overview });
                self.refresh_pages()
            }
            Content::Failure(why) => self.end_replay().or(self.say(Role::Warn, "no replay:", why)),
            _ => None,
        }
    }

    pub(super) fn wind(&mut self, action: Action) -> Option<Effect> {
        let Replay { cue, shown } = self.world.replay.as_mut()?;
        let (Past { steps, last_seen, .. }, step) = (&shown.as_ref()?.past, cue.step?);
        let next = match action {
            Action::StepBack | Action::Earlier => step.saturating_sub(1),
            Action::StepOn | Action::Later => step + 1,
            Action::ScrubBack => step.saturating_sub((steps / SCRUBS).max(5)),
            Action::ScrubOn => step + (steps / SCRUBS).max(5),
            Action::FirstStep => 0,
            Action::LastStep => *steps,
            _ if last_seen.is_some() => (*last_seen)?,
            _ if cue.last_looked.is_some() => {
                return self.say(Role::Warn, "nothing has happened", "since you last looked");
            }
            _ => return self.say(Role::Warn, "this is your first look", ""),
        };
        cue.step = Some(next.min(steps - 1));
        None
    }

    /// To the step at a cell of the banner's bar.
    pub(super) fn wind_to(&mut self, cell: usize, room: usize) -> Option<Effect> {
        let Replay { cue, shown } = self.world.replay.as_mut()?;
        cue.step = Some(replay::step_at(&shown.as_ref()?.past, cell, room));
        None
    }
}
