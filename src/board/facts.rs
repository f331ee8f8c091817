//! What only another program can tell: the slow tier. The dashboard gathers it piece by piece in the
//! background; a one-off command gathers it at once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Check, Member, Overlap, health};
use crate::model::{Error, Project, Result, Socket, Time, Uid, Workspace, Workstream};
use crate::mux::{self, Listing};
use crate::store::Db;
use crate::sys::{self, Paths};
use crate::vcs::{self, Changes, Commit, Radar};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub servers: BTreeMap<Socket, Sighting>,
    /// By the workspace's path.
    pub checkouts: HashMap<PathBuf, Probed<Changes>>,
    pub overlaps: Arc<Vec<Overlap>>,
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
        // What needs the human spans all workstreams.
        let (sockets, workspaces) = (sockets(db, workstreams)?, db.all_workspaces()?);
        let mut projects = Vec::new();
        for ws in workstreams {
            projects.extend(db.project(ws)?.map(|project| (ws.uid, project)));
        }
        let (mut own, mut checks) = (Self::default(), Ok(Vec::new()));
        std::thread::scope(|scope| {
            scope.spawn(|| facts.look_at_checkouts(&mut Radar::default(), &workspaces, &workspaces, paths));
            sockets.iter().for_each(|socket| own.look_at_server(socket));
            projects.iter().for_each(|(ws, project)| own.look_at_commits(*ws, project));
            checks = health::survey(db, paths, &health::tools());
        });
        Ok(Self { checkouts: facts.checkouts, overlaps: facts.overlaps, checks: checks?, ..own })
    }

    /// Only what the multiplexers say.
    pub fn of_panes(db: &Db, workstreams: &[Workstream]) -> Result<Self> {
        let mut facts = Self::default();
        sockets(db, workstreams)?.iter().for_each(|socket| facts.look_at_server(socket));
        Ok(facts)
    }

    /// Of the servers that answered.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.servers.values().filter_map(|sighting| sighting.listing.as_ref().ok())
    }

    /// Why its server could not be asked about one of these agents, if it could not.
    pub fn failure_among(&self, members: &[Member]) -> Option<&Error> {
        let mut asked =
            members.iter().filter_map(|member| self.servers.get(&member.agent.run.pane.server.socket));
        asked.find_map(|sighting| sighting.listing.as_ref().err())
    }

    pub fn look_at_server(&mut self, socket: &Socket) {
        let at = sys::now();
        self.servers.insert(socket.clone(), Sighting { at, listing: mux::at(socket).list_with_exits() });
    }

    pub fn look_at_commits(&mut self, ws: Uid, project: &Project) {
        self.commits.entry(ws).or_default().update(vcs::commits(project, COMMITS));
    }

    /// Reads each of `due` again, and finds the overlaps among `all`.
    pub fn look_at_checkouts(
        &mut self,
        radar: &mut Radar,
        all: &[Workspace],
        due: &[Workspace],
        paths: &Paths,
    ) {
        let swept = radar.sweep(all, due, &paths.scratch());
        let (changes, clashes) = swept.unwrap_or_else(|error| (vec![Err(error); due.len()], Vec::new()));
        for (workspace, changes) in due.iter().zip(changes) {
            self.checkouts.entry(workspace.path.clone()).or_default().update(changes);
        }
        let shared: HashMap<_, _> =
            all.iter().map(|workspace| (&workspace.path, Arc::new(workspace.clone()))).collect();
        self.checkouts.retain(|path, _| shared.contains_key(path));
        let episode = |it: &Overlap| {
            (it.own.path.clone(), it.other.as_ref().map(|other| other.path.clone()), it.is_conflict())
        };
        let (began, now): (HashMap<_, _>, _) =
            (self.overlaps.iter().map(|it| (episode(it), it.since)).collect(), sys::now());
        let overlaps = clashes.into_iter().map(|((own, other), clash)| {
            let other = other.map(|other| shared[&other.path].clone());
            let overlap = Overlap { own: shared[&own.path].clone(), other, clash, since: now };
            Overlap {
                since: began
                    .get(&episode(&overlap))
                    .copied()
                    .or_else(|| overlap.last_edited())
                    .unwrap_or(now),
                ..overlap
            }
        });
        self.overlaps = Arc::new(overlaps.collect());
    }
}

/// The servers of every live agent, and those on which these workstreams have a session.
pub fn sockets(db: &Db, workstreams: &[Workstream]) -> Result<BTreeSet<Socket>> {
    let mut sockets: BTreeSet<_> =
        db.agents()?.into_iter().map(|agent| agent.run.pane.server.socket).collect();
    for ws in workstreams {
        sockets.extend(db.sockets(ws)?.into_iter().filter(|socket| socket.path.exists()));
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
