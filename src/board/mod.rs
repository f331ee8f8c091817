//! Everything that is shown, as plain values. It only reads: the database through a [`Db`], and tmux
//! and git through [`Facts`], which the caller gathers when it can afford to.

pub mod activity;
pub mod agents;
pub mod attention;
pub mod detail;
pub mod execution;
pub mod facts;
pub mod find;
pub mod health;
pub mod lanes;
pub mod orphans;
pub mod overlaps;
pub mod past;
pub mod plan;
pub mod teardowns;
pub mod tree;
pub mod usage;

use std::sync::Arc;

pub use activity::Event;
pub use agents::Member;
pub use attention::Need;
pub use execution::Execution;
pub use facts::{Facts, Probed};
pub use health::Check;
pub use overlaps::Overlap;
pub use plan::Plan;

use crate::history::log;
use crate::model::{Agent, Project, Result, Time, Uid, Workspace, Workstream};
use crate::mux::Listed;
use crate::store::Db;
use crate::vcs::{Changes, Commit};

/// One workstream, as the cards, `mu state` and its JSON all show it.
#[derive(Clone, Debug)]
pub struct Board {
    pub workstream: Workstream,
    pub project: Option<Project>,
    pub plan: Arc<Plan>,
    /// Most urgent first.
    pub agents: Vec<Member>,
    /// Panes of its session that run an agent CLI which mu did not spawn.
    pub orphans: Vec<Listed>,
    pub workspaces: Vec<Desk>,
    /// Newest first.
    pub activity: Arc<Vec<Event>>,
    pub commits: Probed<Vec<Commit>>,
    /// Problems first.
    pub checks: Vec<Check>,
    pub execution: Execution,
    /// Set for a board of the past.
    pub as_of: Option<Time>,
}

/// A workspace, with what was last seen of it.
#[derive(Clone, Debug)]
pub struct Desk {
    pub workspace: Workspace,
    pub changes: Probed<Changes>,
    pub in_use: bool,
    /// Conflicts first.
    pub overlaps: Vec<Overlap>,
}

/// What spans all workstreams.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub workstreams: Vec<Workstream>,
    pub agents: Vec<Member>,
    /// Most urgent first.
    pub needs: Vec<Need>,
}

/// Builds boards, reading the plan again only when the history has grown.
pub struct Loader {
    database: Uid,
    last: Option<Loaded>,
}

struct Loaded {
    workstream: i64,
    head: i64,
    plan: Arc<Plan>,
    activity: Arc<Vec<Event>>,
}

/// This many commits behind its base, a workspace is stale.
pub const STALE_BEHIND: usize = 10;

impl Board {
    /// For a tab whose workstream is not there.
    pub fn absent(name: &str) -> Self {
        Self {
            workstream: Workstream { id: 0, uid: Uid::ROOT, name: name.into(), created_at: Time(0) },
            project: None,
            plan: Arc::default(),
            agents: Vec::new(),
            orphans: Vec::new(),
            workspaces: Vec::new(),
            activity: Arc::default(),
            commits: Probed::default(),
            checks: Vec::new(),
            execution: Execution::default(),
            as_of: None,
        }
    }
}

impl Loader {
    pub fn new(db: &Db) -> Result<Self> {
        Ok(Self { database: db.mark()?, last: None })
    }

    pub fn overview(&self, db: &Db, facts: &Facts, now: Time) -> Result<Overview> {
        let agents = agents::members(db, db.agents()?, self.database, facts, now)?;
        let needs = attention::needs(db, &agents, facts, now)?;
        Ok(Overview { workstreams: db.workstreams()?, agents, needs })
    }

    /// Call it and `overview` within one `Db::snapshot`.
    pub fn board(&mut self, db: &Db, ws: &Workstream, overview: &Overview, facts: &Facts) -> Result<Board> {
        let (plan, activity) = self.history(db, ws)?;
        let mut agents = overview.agents.clone();
        agents.retain(|member| member.agent.workstream == ws.name);
        let desk = |workspace| Desk::of(workspace, overview.agents.iter().map(|member| &member.agent), facts);
        let mut board = Board {
            workstream: ws.clone(),
            project: db.project(ws)?,
            plan,
            orphans: agents::orphans(ws, &overview.agents, self.database, facts),
            agents,
            workspaces: db.workspaces(ws)?.into_iter().map(desk).collect(),
            activity,
            commits: facts.commits.get(&ws.uid).cloned().unwrap_or_default(),
            checks: Vec::new(),
            execution: Execution::of(db, ws)?,
            as_of: None,
        };
        board.checks = health::checks(Some(&board), facts);
        Ok(board)
    }

    fn history(&mut self, db: &Db, ws: &Workstream) -> Result<(Arc<Plan>, Arc<Vec<Event>>)> {
        let head = log::head(db)?;
        let loaded = match self.last.take().filter(|last| last.workstream == ws.id) {
            Some(last) if last.head == head => last,
            last => {
                let (after, older) = last.as_ref().map_or((0, &[][..]), |last| (last.head, &last.activity));
                let activity = Arc::new(activity::latest(db, ws, after + 1..i64::MAX, older)?);
                let plan = match last {
                    Some(last) => Plan::reload(last.plan, db, ws, after)?,
                    None => Arc::new(Plan::load(db, ws)?),
                };
                Loaded { workstream: ws.id, head, plan, activity }
            }
        };
        let loaded = self.last.insert(loaded);
        Ok((loaded.plan.clone(), loaded.activity.clone()))
    }
}

impl Desk {
    pub fn of<'a>(workspace: Workspace, agents: impl IntoIterator<Item = &'a Agent>, facts: &Facts) -> Self {
        let mut overlaps: Vec<_> = facts.overlaps.iter().filter_map(|it| it.seen_from(&workspace)).collect();
        overlaps.sort_by_key(|overlap| !overlap.is_conflict());
        Self {
            overlaps,
            changes: facts.checkouts.get(&workspace.path).cloned().unwrap_or_default(),
            in_use: agents.into_iter().any(|agent| agent.works_in(&workspace)),
            workspace,
        }
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &Overlap> {
        self.overlaps.iter().filter(|overlap| overlap.is_conflict())
    }

    pub fn is_stale(&self) -> bool {
        self.changes.value.is_some_and(|changes| changes.behind >= STALE_BEHIND)
    }

    pub fn is_dirty(&self) -> bool {
        self.changes.value.is_some_and(|changes| changes.dirty > 0)
    }
}
