//! The fast tier: SQLite only. It reloads when the database, the facts or the tab have changed.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::{Order, wait};
use crate::board::{Board, Facts, Loader, execution};
use crate::model::{AgentState, Result};
use crate::store::Db;
use crate::sys::{self, Paths};
use crate::tui::{Message, Snapshot, Wish};

pub struct Fast {
    db: Db,
    loader: Loader,
    facts: Facts,
    /// `None` after a load that failed.
    version: Option<i64>,
    /// When the passing of time alone may next change an agent's state.
    good_until: Instant,
}

impl Fast {
    pub fn new(paths: &Paths) -> Result<Self> {
        let db = Db::open(&paths.db)?;
        Ok(Self {
            loader: Loader::new(&db)?,
            db,
            facts: Facts::default(),
            version: None,
            good_until: Instant::now(),
        })
    }

    pub fn load(&mut self, tab: &str) -> Result<Snapshot> {
        self.version = None;
        let version = self.db.data_version()?;
        let snapshot = self.db.snapshot(|db| {
            let overview = self.loader.overview(db, &self.facts, sys::now())?;
            let board = match overview.workstreams.iter().find(|ws| ws.name == tab) {
                Some(ws) => self.loader.board(db, ws, &overview, &self.facts)?,
                None => Board::absent(tab),
            };
            Ok(Snapshot { overview, board })
        })?;
        let starting =
            snapshot.overview.agents.iter().any(|member| member.seen.state == AgentState::Starting);
        // An executor that is killed leaves no sign in the database.
        let is_unsteady = starting || snapshot.board.execution.state == Some(execution::State::Running);
        (self.version, self.good_until) =
            (Some(version), Instant::now() + Duration::from_secs(if is_unsteady { 1 } else { 30 }));
        Ok(snapshot)
    }

    pub(super) fn run(mut self, mut wish: Wish, orders: &Receiver<Order>, post: impl Fn(Message) -> bool) {
        while let Some(orders) =
            wait(orders, wish.tick.max(Duration::from_secs(u64::from(self.version.is_none()))))
        {
            let mut asked = false;
            for order in orders {
                match order {
                    Order::Wish(new) => asked |= std::mem::replace(&mut wish, new).tab != wish.tab,
                    Order::Refresh => asked = true,
                    Order::Facts(facts) => (self.facts, self.good_until) = (*facts, Instant::now()),
                }
            }
            let is_stale = || {
                Instant::now() >= self.good_until
                    || self.version.is_none()
                    || self.db.data_version().ok() != self.version
            };
            if asked || !wish.paused && is_stale() {
                let loaded = self.load(&wish.tab);
                if !post(loaded.map_or_else(
                    |error| Message::Failure(error.message),
                    |snapshot| Message::Snapshot(snapshot.into()),
                )) {
                    return;
                }
            }
        }
    }
}
