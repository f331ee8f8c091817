//! What only another program can tell: the slow tier. The dashboard gathers it piece by piece in the
//! background; a one-off command gathers it at once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{Check, Member, health};
use crate::model::{Error, Project, Result, Time, Uid, Workspace, Workstream};
use crate::mux::{Listing, Tmux};
use crate::store::Db;
use crate::sys::{self, Paths};
use crate::vcs::{Changes, Checkout, Commit, Repo};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// By socket.
    pub servers: BTreeMap<PathBuf, Sighting>,
    /// By the workspace's path.
    pub checkouts: HashMap<PathBuf, Probed<Changes>>,
    /// By workstream.
    pub commits: HashMap<Uid, Probed<Vec<Commit>>>,
    /// The checks that are about no one workstream.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug)]
pub struct Sighting {
    /// Just before the server was asked.
    pub at: Time,
    pub listing: Result<Listing>,
}

/// The last answer, which stays when a later attempt fails.
#[derive(Clone, Debug, PartialEq)]
pub struct Probed<T> {
    pub value: Option<T>,
    pub failure: Option<String>,
}

const COMMITS: usize = 100;

impl Facts {
    /// Everything that the boards of these workstreams show.
    pub fn gather(db: &Db, paths: &Paths, workstreams: &[Workstream]) -> Result<Self> {
        let mut facts = Self::default();
        let (sockets, mut workspaces) = (sockets(db, workstreams)?, Vec::new());
        let mut projects = Vec::new();
        for ws in workstreams {
            workspaces.extend(db.workspaces(ws)?);
            projects.extend(db.project(ws)?.map(|project| (ws.uid, project)));
        }
        let (mut own, mut checks) = (Self::default(), Ok(Vec::new()));
        std::thread::scope(|scope| {
            scope.spawn(|| facts.look_at_checkouts(&workspaces));
            sockets.iter().for_each(|socket| own.look_at_server(socket));
            projects.iter().for_each(|(ws, project)| own.look_at_commits(*ws, project));
            checks = health::survey(db, paths, &health::tools());
        });
        Ok(Self { checkouts: facts.checkouts, checks: checks?, ..own })
    }

    /// Only what tmux says.
    pub fn of_panes(db: &Db, workstreams: &[Workstream]) -> Result<Self> {
        let mut facts = Self::default();
        sockets(db, workstreams)?.iter().for_each(|socket| facts.look_at_server(socket));
        Ok(facts)
    }

    /// Of the servers that answered.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.servers.values().filter_map(|sighting| sighting.listing.as_ref().ok())
    }

    /// Why tmux could not be asked about one of these agents, if it could not.
    pub fn failure_among(&self, members: &[Member]) -> Option<&Error> {
        let mut asked =
            members.iter().filter_map(|member| self.servers.get(&member.agent.run.pane.server.socket));
        asked.find_map(|sighting| sighting.listing.as_ref().err())
    }

    pub fn look_at_server(&mut self, socket: &Path) {
        let at = sys::now();
        self.servers
            .insert(socket.into(), Sighting { at, listing: Tmux::At(socket.into()).list_with_exits() });
    }

    pub fn look_at_commits(&mut self, ws: Uid, project: &Project) {
        self.commits
            .entry(ws)
            .or_default()
            .update(Repo::at(&project.root).commits(project.base.as_deref(), COMMITS));
    }

    /// Side by side, as far as the machine has cores.
    pub fn look_at_checkouts(&mut self, workspaces: &[Workspace]) {
        let lanes = std::thread::available_parallelism().map_or(1, usize::from);
        let look = |workspace: &Workspace| Checkout::open(&workspace.path)?.changes(&workspace.base);
        std::thread::scope(|scope| {
            let lanes = workspaces.chunks(workspaces.len().div_ceil(lanes).max(1));
            let running: Vec<_> = lanes
                .map(|lane| (lane, scope.spawn(move || lane.iter().map(look).collect::<Vec<_>>())))
                .collect();
            for (lane, thread) in running {
                for (workspace, changes) in lane.iter().zip(thread.join().unwrap_or_default()) {
                    self.checkouts.entry(workspace.path.clone()).or_default().update(changes);
                }
            }
        });
    }
}

/// The servers of every live agent, and those on which these workstreams have a session.
pub fn sockets(db: &Db, workstreams: &[Workstream]) -> Result<BTreeSet<PathBuf>> {
    let mut sockets: BTreeSet<_> =
        db.agents()?.into_iter().map(|agent| agent.run.pane.server.socket).collect();
    for ws in workstreams {
        sockets.extend(db.sockets(ws)?.into_iter().filter(|socket| socket.exists()));
    }
    Ok(sockets)
}

impl<T> Probed<T> {
    pub fn update(&mut self, outcome: Result<T>) {
        match outcome {
            Ok(value) => *self = Self { value: Some(value), failure: None },
            Err(error) => self.failure = Some(error.message),
        }
    }
}

impl<T> Default for Probed<T> {
    fn default() -> Self {
        Self { value: None, failure: None }
    }
}
