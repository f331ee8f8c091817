//! When the slow tier looks at which checkout: once a file in it or its repository has changed, and
//! otherwise ever less often. Looking takes at most half of the time.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::schedule::Schedule;
use super::watch::Watch;
use crate::board::Facts;
use crate::model::{Agent, Workspace};
use crate::sys::{self, Paths};
use crate::vcs::{self, Radar};

#[derive(Default)]
pub struct Checkouts {
    all: Vec<Workspace>,
    /// The files that tell of a commit in each, and when they last changed.
    signs: BTreeMap<PathBuf, Vec<(PathBuf, Option<SystemTime>)>>,
    schedule: Schedule<PathBuf>,
    watch: Watch,
    radar: Radar,
    rests_until: Option<Instant>,
    /// One has gone, so the radar's findings are out of date.
    has_lost_one: bool,
}

/// How many are read in one go; the rest wait their turn.
const AT_ONCE: usize = 8;
/// One that is watched is read only in case the system has missed something.
const WATCHED_REST: Duration = Duration::from_secs(300);

impl Checkouts {
    pub fn set(&mut self, all: Vec<Workspace>) {
        let same = |one: &Workspace, other: &Workspace| {
            (&one.path, one.created_at) == (&other.path, other.created_at)
        };
        let gone: Vec<_> = self
            .all
            .iter()
            .filter(|old| !all.iter().any(|new| same(old, new)))
            .map(|old| &old.path)
            .collect();
        self.schedule.retain(|path| !gone.contains(&path));
        self.signs.retain(|path, _| !gone.contains(&path));
        self.watch.retain(|path| gone.iter().all(|gone| *gone != path));
        self.has_lost_one |= !gone.is_empty();
        self.all = all;
    }

    pub fn make_due(&mut self) {
        self.schedule.retain(|_| false);
        self.rests_until = None;
    }

    /// Differs once a repository has changed.
    pub fn stamps(&self) -> impl Hash {
        &self.signs
    }

    pub fn read_signs(&mut self) {
        for Workspace { vcs, path, base, .. } in self.all.iter() {
            if !self.signs.contains_key(path)
                && let Ok(checkout) = vcs::checkout(*vcs, path)
            {
                self.signs.insert(
                    path.clone(),
                    checkout.signs(base).into_iter().map(|file| (file, None)).collect(),
                );
            }
        }
        for (file, stamp) in self.signs.values_mut().flatten() {
            *stamp = file.metadata().and_then(|meta| meta.modified()).ok();
        }
    }

    /// Says whether the facts have changed. Those of the workstream `tab` go first.
    pub fn look(&mut self, facts: &mut Facts, paths: &Paths, agents: &[Agent], tab: &str) -> bool {
        let (started, looked) = (Instant::now(), sys::now());
        if self.rests_until.is_some_and(|end| started < end) {
            return false;
        }
        self.watch.listen();
        self.radar.tidy();
        let mut turns: Vec<_> = self.all.iter().collect();
        turns.sort_by_cached_key(|workspace| {
            (self.schedule.last(&workspace.path), workspace.workstream != tab)
        });
        let is_due = |workspace: &&Workspace| {
            let (stamp, version) = (self.signs.get(&workspace.path), self.watch.version(&workspace.path));
            // With no watch, an event of its agent is the best sign of an edit.
            let users = agents.iter().filter(|agent| version.is_none() && agent.works_in(workspace));
            self.schedule
                .is_due(workspace.path.clone(), (stamp, version, users.map(|agent| agent.run.seen_at).max()))
        };
        let due: Vec<_> = turns.into_iter().filter(is_due).take(AT_ONCE).cloned().collect();
        if due.is_empty() && !std::mem::take(&mut self.has_lost_one) {
            return false;
        }
        let (before, overlaps) = (facts.checkouts.clone(), facts.overlaps.clone());
        facts.look_at_checkouts(&mut self.radar, &self.all, &due, paths);
        for Workspace { path, .. } in &due {
            let is_readable = facts.checkouts.get(path).is_some_and(|changes| changes.failure.is_none());
            if is_readable {
                self.watch.follow(path, looked, self.radar.ignored(path));
            } else {
                self.watch.retain(|other| other != path);
            }
            match self.watch.version(path).filter(|_| is_readable) {
                Some(_) => self.schedule.rest(path, WATCHED_REST),
                None => self.schedule.back_off(path, facts.checkouts.get(path) == before.get(path)),
            }
        }
        let is_first_look = due.iter().all(|workspace| !before.contains_key(&workspace.path));
        self.rests_until = (!is_first_look).then(|| Instant::now() + started.elapsed());
        (&before, &overlaps) != (&facts.checkouts, &facts.overlaps)
    }
}
