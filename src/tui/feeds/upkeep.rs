//! Notices an agent that looks dead, is not in the state on record, or could take a queued prompt, and
//! starts `mu reap` to see to it. The dashboard itself writes nothing.
//! This goes on while the screen is paused, since the crew is not.

use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use subprocess::Exec;

use super::{Order, wait};
use crate::board::agents::{awaits_courier, has_vanished, looks_dead, second_opinion};
use crate::model::Agent;
use crate::store::Db;
use crate::sys::{Paths, command};

const PULSE: Duration = Duration::from_millis(150);
/// How often second sources are read.
const LOOK: Duration = Duration::from_secs(1);
/// While tmux does not answer, each attempt waits twice as long as the last, up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// mu itself, for what the dashboard may not write.
#[derive(Clone)]
pub struct Helper {
    pub program: PathBuf,
    pub paths: Paths,
}

impl Helper {
    /// It reaps, and as every verb does, syncs.
    pub fn run(&self) {
        let mu = Exec::cmd(&self.program).arg("reap").env_extend(self.paths.variables());
        let _ = command::run(mu, b"", Duration::from_secs(150));
    }
}

pub(super) fn run(db: &Db, helper: &Helper, orders: &Receiver<Order>) {
    let (mut version, mut agents, mut suspects) = (None, Vec::new(), Vec::new());
    let (mut amiss, mut next_look) = (Vec::new(), Instant::now());
    let (mut next_try, mut patience) = (Instant::now(), PULSE);
    while wait(orders, PULSE).is_some() {
        let current = db.data_version().ok();
        if current != version
            && let Ok(live) = db.agents()
        {
            (version, agents) = (current, live);
        }
        if Instant::now() >= next_look
            && let Ok(database) = db.mark()
        {
            let is_off = |agent: &&Agent| {
                looks_dead(&agent.run)
                    || second_opinion(&agent.run, database).is_some()
                    || awaits_courier(db, &agent.run, database)
            };
            (amiss, next_look) =
                (agents.iter().filter(is_off).map(|agent| agent.run.token).collect(), Instant::now() + LOOK);
        }
        let now: Vec<_> = agents
            .iter()
            .map(|agent| &agent.run)
            .filter(|run| amiss.contains(&run.token) || has_vanished(run))
            .map(|run| run.token)
            .collect();
        if now != suspects {
            (suspects, next_try, patience) = (now, Instant::now(), PULSE / 2);
        }
        if !suspects.is_empty() && Instant::now() >= next_try {
            helper.run();
            amiss.clear();
            (next_try, patience) = (Instant::now() + patience, (patience * 2).min(LONGEST_WAIT));
        }
    }
}
