//! The slow tier: tmux, git and the disk. Each thing is looked at every 10 s, or sooner once something
//! cheap to check says that it has changed. A checkout that stays the same is looked at ever less often.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use super::{Order, wait};
use crate::board::{Check, Facts, facts, health};
use crate::history::log;
use crate::model::{Agent, Project, Result, Workspace, Workstream};
use crate::store::Db;
use crate::sys::Paths;
use crate::tui::Wish;
use crate::vcs::Checkout;

pub struct Slow {
    db: Db,
    paths: Paths,
    facts: Facts,
    tools: Vec<Check>,
    looks: HashMap<Subject, Look>,
    known: Known,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Panes,
    Commits,
    Health,
    Checkout(PathBuf),
}

struct Look {
    at: Instant,
    /// A digest of the cheap signs as they then were.
    signs: u64,
    rest: Duration,
}

/// What the database said when it last changed.
#[derive(Default)]
struct Known {
    from: Option<(i64, String)>,
    workstream: Option<Workstream>,
    project: Option<Project>,
    agents: Vec<Agent>,
    workspaces: Vec<Workspace>,
    head: i64,
}

const PERIOD: Duration = Duration::from_secs(10);
const LONGEST_REST: Duration = Duration::from_secs(80);
/// How often the signs are checked, and so how soon one subject can be looked at again.
const PULSE: Duration = Duration::from_millis(1000);
/// The checkouts read in one pulse; the rest wait their turn.
const CHECKOUTS_AT_ONCE: usize = 8;

impl Slow {
    pub fn new(paths: &Paths) -> Result<Self> {
        let db = Db::open(&paths.db)?;
        Ok(Self {
            db,
            paths: paths.clone(),
            facts: Facts::default(),
            tools: Vec::new(),
            looks: HashMap::new(),
            known: Known::default(),
        })
    }

    pub(super) fn run(mut self, mut wish: Wish, orders: &Receiver<Order>, results: &Sender<Order>) {
        let (mut next_pulse, mut asked) = (Instant::now(), false);
        while let Some(orders) = wait(orders, next_pulse.saturating_duration_since(Instant::now())) {
            for order in orders {
                asked |= match order {
                    Order::Wish(new) => std::mem::replace(&mut wish, new).tab != wish.tab,
                    _ => true,
                };
            }
            if asked {
                self.looks.clear();
            }
            if asked || Instant::now() >= next_pulse {
                // The fast tier reports a database that cannot be read.
                if !wish.paused || asked {
                    let _ =
                        self.pulse(&wish.tab, |facts| drop(results.send(Order::Facts(facts.clone().into()))));
                }
                if std::mem::take(&mut asked) {
                    let _ = results.send(Order::Refresh);
                }
                next_pulse = Instant::now() + PULSE;
            }
        }
    }

    /// `publish` is called after each stage, so that a slow repository holds up nothing before it.
    fn pulse(&mut self, tab: &str, publish: impl Fn(&Facts)) -> Result<()> {
        self.learn(tab)?;
        let stamp =
            |workspace: &Workspace| Checkout::open(&workspace.path).ok().map(|checkout| checkout.stamp());
        let stamps: Vec<_> = self.known.workspaces.iter().map(stamp).collect();
        let tokens: Vec<_> = self.known.agents.iter().map(|agent| agent.run.token).collect();
        let mut changed = false;
        if self.is_due(Subject::Panes, &tokens) {
            self.facts.servers.clear();
            facts::sockets(&self.db, self.known.workstream.as_slice())?
                .iter()
                .for_each(|socket| self.facts.look_at_server(socket));
            changed = true;
        }
        if self.is_due(Subject::Commits, (self.known.head, &stamps))
            && let Some((ws, project)) = self.known.workstream.as_ref().zip(self.known.project.as_ref())
        {
            self.facts.look_at_commits(ws.uid, project);
            changed = true;
        }
        if std::mem::take(&mut changed) {
            publish(&self.facts);
        }
        if self.look_at_checkouts(&stamps) {
            publish(&self.facts);
        }
        if self.is_due(
            Subject::Health,
            self.known.workspaces.iter().map(|workspace| workspace.created_at).collect::<Vec<_>>(),
        ) {
            if self.tools.is_empty() || self.tools.iter().any(Check::is_problem) {
                self.tools = health::tools();
            }
            let checks = health::survey(&self.db, &self.paths, &self.tools)?;
            self.rest_if(Subject::Health, checks == self.facts.checks);
            self.facts.checks = checks;
            self.db.release_memory();
            publish(&self.facts);
        }
        Ok(())
    }

    fn look_at_checkouts(&mut self, stamps: &[impl Hash]) -> bool {
        let commits =
            self.known.workstream.as_ref().and_then(|ws| self.facts.commits.get(&ws.uid)?.value.as_ref());
        let tip = commits.and_then(|commits| commits.first()).map(|commit| commit.sha.clone());
        let mut turns: Vec<_> = self.known.workspaces.iter().cloned().zip(stamps).collect();
        turns.sort_by_key(|(workspace, _)| {
            self.looks.get(&Subject::Checkout(workspace.path.clone())).map(|look| look.at)
        });
        let mut due = Vec::new();
        for (workspace, stamp) in turns {
            let heard = self
                .known
                .agents
                .iter()
                .filter(|agent| agent.works_in(&workspace))
                .map(|agent| agent.run.seen_at)
                .max();
            if due.len() < CHECKOUTS_AT_ONCE
                && self.is_due(Subject::Checkout(workspace.path.clone()), (stamp, heard, &tip))
            {
                due.push(workspace);
            }
        }
        let before: Vec<_> =
            due.iter().map(|workspace| self.facts.checkouts.get(&workspace.path).cloned()).collect();
        self.facts.look_at_checkouts(&due);
        for (workspace, before) in due.iter().zip(before) {
            self.rest_if(
                Subject::Checkout(workspace.path.clone()),
                self.facts.checkouts.get(&workspace.path) == before.as_ref(),
            );
        }
        !due.is_empty()
    }

    fn learn(&mut self, tab: &str) -> Result<()> {
        let from = Some((self.db.data_version()?, tab.to_owned()));
        if self.known.from == from {
            return Ok(());
        }
        let (db, workstream) = (&self.db, self.db.find_workstream(tab)?);
        self.known = Known {
            from,
            project: workstream.as_ref().map(|ws| db.project(ws)).transpose()?.flatten(),
            workspaces: workstream.as_ref().map(|ws| db.workspaces(ws)).transpose()?.unwrap_or_default(),
            agents: db.agents()?,
            head: log::head(db)?,
            workstream,
        };
        let is_known = |path: &PathBuf| self.known.workspaces.iter().any(|workspace| workspace.path == *path);
        self.looks.retain(|subject, _| !matches!(subject, Subject::Checkout(path) if !is_known(path)));
        Ok(())
    }

    /// If it is due, this counts as the look.
    fn is_due(&mut self, subject: Subject, signs: impl Hash) -> bool {
        let mut digest = DefaultHasher::new();
        signs.hash(&mut digest);
        let (at, signs) = (Instant::now(), digest.finish());
        let rest = match self.looks.get(&subject) {
            Some(last) if last.signs == signs && at < last.at + last.rest => return false,
            Some(last) if last.signs == signs => last.rest,
            _ => PERIOD / 2,
        };
        let rest = if matches!(subject, Subject::Panes | Subject::Commits) { PERIOD } else { rest };
        self.looks.insert(subject, Look { at, signs, rest });
        true
    }

    fn rest_if(&mut self, subject: Subject, unchanged: bool) {
        if let Some(look) = self.looks.get_mut(&subject) {
            look.rest = if unchanged { (look.rest * 2).min(LONGEST_REST) } else { PERIOD };
        }
    }
}
