//! A workstream as it stood at one step of its history.

use std::sync::Arc;

use super::{Board, Plan, activity};
use crate::history::replay::Reel;
use crate::model::{Error, Result, Time, Workstream};
use crate::store::Db;

#[derive(Clone, Debug)]
pub struct Past {
    /// It has the plan and the activity, and nothing of agents or checkouts.
    pub board: Board,
    /// Counted from 0.
    pub step: usize,
    pub steps: usize,
    /// The last step that the viewer had seen, if there have been any since.
    pub last_seen: Option<usize>,
}

/// Which step to show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cue {
    /// With none, the last one seen, or else the latest.
    pub step: Option<usize>,
    pub last_looked: Option<Time>,
}

impl Past {
    /// `reel` is kept from one call to the next, which makes a short move cheap.
    pub(super) fn read(db: &Db, reel: &mut Option<Reel>, ws: &Workstream, cue: Cue) -> Result<Self> {
        reel.take_if(|reel| reel.workstream != ws.uid);
        let reel = reel.get_or_insert_with(|| Reel::new(ws.uid));
        reel.extend(db)?;
        let steps = reel.steps.len();
        let last =
            steps.checked_sub(1).ok_or_else(|| Error::not_found("NotFoundError", "there is no history"))?;
        let seen =
            cue.last_looked.map(|time| reel.steps.partition_point(|step| step.at <= time).saturating_sub(1));
        let last_seen = seen.filter(|&seen| seen < last);
        let step = cue.step.or(last_seen).unwrap_or(last).min(last);
        let (seq, at) = (reel.steps[step].seq, reel.steps[step].at);
        let (tasks, edges) = reel.plan_at(db, seq)?;
        let board = Board {
            workstream: ws.clone(),
            plan: Arc::new(Plan::of(tasks, &edges).counted()),
            activity: Arc::new(activity::latest(db, ws, 0..seq + 1, &[])?),
            as_of: Some(at),
            ..Board::absent(&ws.name)
        };
        Ok(Self { board, step, steps, last_seen })
    }
}

impl PartialEq for Past {
    fn eq(&self, other: &Self) -> bool {
        let place = |it: &Self| (it.board.workstream.uid, it.step, it.steps, it.last_seen);
        place(self) == place(other)
    }
}
