//! The slow tier: tmux, version control and the disk. Each thing is looked at every 10 s, or sooner once
//! something cheap to check says that it has changed.

use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use super::checkouts::Checkouts;
use super::schedule::Schedule;
use super::{Order, wait};
use crate::board::{Check, Facts, facts, health};
use crate::history::log;
use crate::model::{Agent, Project, Result, Time, Workstream};
use crate::store::Db;
use crate::sys::Paths;
use crate::tui::Wish;

pub struct Slow {
    db: Db,
    paths: Paths,
    facts: Facts,
    tools: Vec<Check>,
    schedule: Schedule<Subject>,
    checkouts: Checkouts,
    known: Known,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Panes,
    Commits,
    Health,
}

/// What the database said when it last changed.
#[derive(Default)]
struct Known {
    from: Option<(i64, String)>,
    workstream: Option<Workstream>,
    project: Option<Project>,
    agents: Vec<Agent>,
    workspaces_made: Vec<Time>,
    head: i64,
}

/// How often the watch is heard. Repositories are checked on every second pulse, the rest on every fourth.
const PULSE: Duration = Duration::from_millis(250);

impl Slow {
    pub fn new(paths: &Paths) -> Result<Self> {
        Ok(Self {
            db: Db::open(&paths.db)?,
            paths: paths.clone(),
            facts: Facts::default(),
            tools: Vec::new(),
            schedule: Schedule::default(),
            checkouts: Checkouts::default(),
            known: Known::default(),
        })
    }

    pub(super) fn run(mut self, mut wish: Wish, orders: &Receiver<Order>, results: &Sender<Order>) {
        let (mut next_pulse, mut pulses) = (Instant::now(), 0_u64);
        while let Some(orders) = wait(orders, next_pulse.saturating_duration_since(Instant::now())) {
            let mut asked = false;
            for order in orders {
                if let Order::Wish(new) = order {
                    asked |= std::mem::replace(&mut wish, new).tab != wish.tab;
                } else {
                    self.checkouts.make_due();
                    asked = true;
                }
            }
            if asked {
                (self.schedule, pulses) = (Schedule::default(), 0);
            }
            if asked || Instant::now() >= next_pulse {
                // The fast tier reports a database that cannot be read.
                if !wish.paused || asked {
                    let publish = |facts: &Facts| drop(results.send(Order::Facts(facts.clone().into())));
                    let _ = self.pulse(&wish.tab, pulses, publish);
                }
                if asked {
                    let _ = results.send(Order::Refresh);
                }
                (next_pulse, pulses) = (Instant::now() + PULSE, pulses + 1);
            }
        }
    }

    /// `publish` is called after each stage, so that a slow repository holds up nothing before it.
    fn pulse(&mut self, tab: &str, pulses: u64, publish: impl Fn(&Facts)) -> Result<()> {
        let is_whole = pulses.is_multiple_of(4);
        self.learn(tab)?;
        if pulses.is_multiple_of(2) {
            self.checkouts.read_signs();
        }
        let tokens: Vec<_> = self.known.agents.iter().map(|agent| agent.run.token).collect();
        let mut changed = false;
        if is_whole && self.schedule.is_due(Subject::Panes, &tokens) {
            self.facts.servers.clear();
            facts::sockets(&self.db, self.known.workstream.as_slice())?
                .iter()
                .for_each(|socket| self.facts.look_at_server(socket));
            changed = true;
        }
        if is_whole
            && self.schedule.is_due(Subject::Commits, (self.known.head, self.checkouts.stamps()))
            && let Some((ws, project)) = self.known.workstream.as_ref().zip(self.known.project.as_ref())
        {
            self.facts.look_at_commits(ws.uid, project);
            changed = true;
        }
        if changed {
            publish(&self.facts);
        }
        if self.checkouts.look(&mut self.facts, &self.paths, &self.known.agents, tab) {
            publish(&self.facts);
        }
        if is_whole && self.schedule.is_due(Subject::Health, &self.known.workspaces_made) {
            if self.tools.is_empty() || self.tools.iter().any(Check::is_problem) {
                self.tools = health::tools();
            }
            let checks = health::survey(&self.db, &self.paths, &self.tools)?;
            self.schedule.back_off(&Subject::Health, checks == self.facts.checks);
            self.facts.checks = checks;
            self.db.release_memory();
            publish(&self.facts);
        }
        Ok(())
    }

    fn learn(&mut self, tab: &str) -> Result<()> {
        let from = Some((self.db.data_version()?, tab.to_owned()));
        if self.known.from == from {
            return Ok(());
        }
        let (db, workstream, workspaces) =
            (&self.db, self.db.find_workstream(tab)?, self.db.all_workspaces()?);
        self.known = Known {
            from,
            project: workstream.as_ref().map(|ws| db.project(ws)).transpose()?.flatten(),
            workspaces_made: workspaces.iter().map(|workspace| workspace.created_at).collect(),
            agents: db.agents()?,
            head: log::head(db)?,
            workstream,
        };
        self.checkouts.set(workspaces);
        Ok(())
    }
}
