//! A workstream's tasks, and what follows from their graph. Tasks are named by their index.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use crate::history::log::{self, Query};
use crate::history::{Entity, Verb};
use crate::model::graph::{Graph, Toward};
use crate::model::pace::{self, Done, Estimate, Load, Unknown};
use crate::model::task::Order;
use crate::model::{Result, Status, Substate, Task, TaskId, Time, Workstream};
use crate::store::Db;

#[derive(Debug, Default)]
pub struct Plan {
    /// In the order of their row ids.
    pub tasks: Vec<Task>,
    pub graph: Graph,
    /// Best first.
    pub ready: Vec<usize>,
    /// Oldest claim first.
    pub in_progress: Vec<usize>,
    /// Those nearest to being ready first.
    pub blocked: Vec<usize>,
    /// Latest first.
    pub closed: Vec<usize>,
    /// Largest first.
    pub tracks: Vec<Track>,
    /// The longest chain of remaining effort, first task first.
    pub critical_path: Vec<usize>,
    /// Whether any task has, or has had, a holder.
    pub any_held: bool,
    on_critical_path: Vec<bool>,
    /// Kept apart from the tasks, so that a pass over them all stays in the processor's cache.
    substates: Vec<Substate>,
    open_blockers: Vec<usize>,
    /// For each batch of `ready`, counted when first shown.
    frees: Vec<OnceLock<Vec<usize>>>,
    /// For each batch of `tracks`, likewise.
    track_sizes: Vec<OnceLock<Vec<usize>>>,
    top_blocker: OnceLock<Option<usize>>,
}

/// A connected group of unclosed tasks.
#[derive(Debug)]
pub struct Track {
    pub tasks: Vec<usize>,
    /// Those that no unclosed task waits for, by name. Never empty.
    pub goals: Vec<usize>,
    pub ready: usize,
    pub active: usize,
    pub parked: bool,
}

/// As many as `Graph::reach_counts` counts with one word for each task.
const BATCH: usize = 64;
/// Past this many new ops, reading the whole plan is quicker than reading each task they touch.
const MOST_PATCHES: usize = 500;

impl Plan {
    pub fn load(db: &Db, ws: &Workstream) -> Result<Self> {
        Ok(Self::of(db.tasks(ws)?, &db.edges(ws)?))
    }

    /// An edge to a task that is not there is left out.
    pub fn of(tasks: Vec<Task>, edges: &[(TaskId, TaskId)]) -> Self {
        let graph = graph_of(&tasks, edges);
        Self::new(tasks, graph)
    }

    /// `old` with the ops after `seq` taken in, reading only what they touch.
    pub(super) fn reload(old: Arc<Self>, db: &Db, ws: &Workstream, seq: i64) -> Result<Arc<Self>> {
        let new =
            log::entries(db, &Query { after: Some(seq), most: Some(MOST_PATCHES), ..Query::default() })?;
        // These can change rows that they do not name: owners, displaced names, restored edges.
        let far_reaching = |entry: &log::Entry| match entry.op.entity {
            Entity::Workstream | Entity::Agent => true,
            Entity::Task => {
                entry.op.verb == Verb::Del || entry.op.verb == Verb::Put && entry.op.fields.name.is_some()
            }
            _ => false,
        };
        if new.len() == MOST_PATCHES || new.iter().any(far_reaching) {
            return Self::load(db, ws).map(Arc::new);
        }
        let own = new.iter().map(|entry| &entry.op).filter(|op| op.workstream == ws.uid && op.task.is_some());
        let own: Vec<_> = own.collect();
        if own.is_empty() {
            return Ok(old);
        }
        let mut tasks = old.tasks.clone();
        for task in own.iter().filter_map(|op| db.task_by_uid(op.task?).transpose()) {
            let task = task?;
            match tasks.binary_search_by_key(&task.id, |known| known.id) {
                Ok(index) => tasks[index] = task,
                Err(index) if index == tasks.len() && !db.has_displaced_tasks(ws)? => tasks.push(task),
                Err(_) => return Self::load(db, ws).map(Arc::new),
            }
        }
        let rewired = tasks.len() != old.tasks.len() || own.iter().any(|op| op.entity == Entity::Edge);
        let graph = if rewired { graph_of(&tasks, &db.edges(ws)?) } else { old.graph.clone() };
        Ok(Arc::new(Self::new(tasks, graph)))
    }

    fn new(tasks: Vec<Task>, graph: Graph) -> Self {
        let open: Vec<_> = tasks.iter().map(|task| !task.is_closed()).collect();
        let count_open = |task, toward| graph.next(task, toward).iter().filter(|&&other| open[other]).count();
        let open_blockers = (0..tasks.len()).map(|task| count_open(task, Toward::Blockers)).collect();
        let critical_path = graph.longest_chain(|task| open[task].then(|| tasks[task].effort_days));
        let mut on_critical_path = vec![false; tasks.len()];
        critical_path.iter().for_each(|&task| on_critical_path[task] = true);
        let mut plan = Self {
            substates: tasks.iter().map(|task| task.state.substate).collect(),
            any_held: tasks.iter().any(|task| task.state.holder.is_some()),
            tasks,
            graph,
            critical_path,
            on_critical_path,
            open_blockers,
            ..Self::default()
        };
        plan.sort_into_lists();
        plan.tracks =
            plan.graph.groups(|task| open[task]).into_iter().map(|group| plan.track(group)).collect();
        let tasks = &plan.tasks;
        plan.tracks.sort_by_key(|track| (Reverse(track.tasks.len()), &tasks[track.goals[0]].name));
        plan.frees = vec![OnceLock::new(); plan.ready.len().div_ceil(BATCH)];
        plan.track_sizes = vec![OnceLock::new(); plan.tracks.len().div_ceil(BATCH)];
        plan
    }

    fn sort_into_lists(&mut self) {
        for index in 0..self.tasks.len() {
            match self.tasks[index].status() {
                Status::Closed => self.closed.push(index),
                Status::InProgress => self.in_progress.push(index),
                Status::Open if self.is_blocked(index) => self.blocked.push(index),
                Status::Open if self.is_ready(index) => self.ready.push(index),
                Status::Open => {}
            }
        }
        self.ready = self.sorted(&self.ready, Order::Roi);
        let tasks = &self.tasks;
        self.in_progress.sort_by_key(|&task| tasks[task].state.claimed_at);
        self.closed.sort_by_cached_key(|&task| Reverse((tasks[task].state.closed_at, task)));
        let mut blocked = std::mem::take(&mut self.blocked);
        blocked.sort_by_cached_key(|&task| {
            let far = self.open_blockers(task).any(|blocker| self.is_blocked(blocker));
            (tasks[task].is_parked(), far, !self.is_critical(task), Reverse(tasks[task].roi().to_bits()))
        });
        self.blocked = blocked;
    }

    fn track(&self, tasks: Vec<usize>) -> Track {
        let count = |test: &dyn Fn(usize) -> bool| tasks.iter().filter(|&&task| test(task)).count();
        let is_goal = |&task: &usize| {
            self.graph.next(task, Toward::Dependents).iter().all(|&next| self.is_closed(next))
        };
        let mut goals: Vec<_> = tasks.iter().copied().filter(is_goal).collect();
        goals.sort_by_key(|&task| &self.tasks[task].name);
        if goals.is_empty() {
            // Only a cycle has no end.
            goals.push(tasks[0]);
        }
        Track {
            goals,
            ready: count(&|task| self.is_ready(task)),
            active: count(&|task| self.tasks[task].status() == Status::InProgress),
            parked: count(&|task| self.tasks[task].is_parked()) == tasks.len(),
            tasks,
        }
    }

    pub fn index_of(&self, id: TaskId) -> Option<usize> {
        self.tasks.binary_search_by_key(&id, |task| task.id).ok()
    }

    /// The position of the track that holds a task, or that the task led up to.
    pub fn track_of(&self, id: TaskId) -> Option<usize> {
        let task = self.index_of(id)?;
        let holding = |task| self.tracks.iter().position(|track| track.tasks.contains(&task));
        let next_to = |toward| self.graph.next(task, toward).iter().find(|&&other| !self.is_closed(other));
        holding(task).or_else(|| holding(*next_to(Toward::Dependents).or(next_to(Toward::Blockers))?))
    }

    /// The tasks of a track with the closed ones that led up to them.
    pub fn track_members(&self, position: usize) -> Vec<usize> {
        self.graph.reached(&self.tracks[position].tasks, Toward::Blockers, |task| self.is_closed(task))
    }

    pub fn sorted(&self, tasks: &[usize], order: Order) -> Vec<usize> {
        let mut keyed: Vec<_> = tasks.iter().map(|&task| (order.key(&self.tasks[task]), task)).collect();
        keyed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        keyed.iter().map(|&(_, task)| task).collect()
    }

    pub fn substate(&self, task: usize) -> Substate {
        self.substates[task]
    }

    pub fn is_closed(&self, task: usize) -> bool {
        self.substates[task].status() == Status::Closed
    }

    pub fn is_ready(&self, task: usize) -> bool {
        self.substates[task] == Substate::Todo && self.open_blockers[task] == 0
    }

    pub fn is_blocked(&self, task: usize) -> bool {
        self.substates[task].status() == Status::Open && self.open_blockers[task] > 0
    }

    pub fn is_critical(&self, task: usize) -> bool {
        self.on_critical_path[task]
    }

    /// Whether the two have the same tasks, by the same names and titles, and the same edges.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Task, &Task)| {
            (one.id, &one.name, &one.title) == (other.id, &other.name, &other.title)
        };
        self.graph == other.graph && self.tasks.iter().zip(&other.tasks).all(is_same)
    }

    /// For the tasks that are neither closed nor parked.
    pub fn estimate(&self, now: Time) -> std::result::Result<Estimate, Unknown> {
        let done = self
            .closed
            .iter()
            .map(|&task| &self.tasks[task])
            .filter(|task| task.state.substate == Substate::Done);
        let done = done.filter_map(|Task { state, effort_days, .. }| {
            Some(Done { effort: *effort_days, claimed: state.claimed_at, closed: state.closed_at? })
        });
        let left = |tasks: &mut dyn Iterator<Item = &Task>| {
            let efforts: Vec<_> = tasks
                .filter(|task| !task.is_closed() && !task.is_parked())
                .map(|task| task.effort_days)
                .collect();
            Load { tasks: efforts.len(), effort: efforts.iter().sum() }
        };
        let chain = left(&mut self.critical_path.iter().map(|&task| &self.tasks[task]));
        pace::estimate(
            &done.take(pace::MOST + 1).collect::<Vec<_>>(),
            left(&mut self.tasks.iter()),
            chain,
            now,
        )
    }

    pub fn open_blockers(&self, task: usize) -> impl Iterator<Item = usize> {
        self.graph.next(task, Toward::Blockers).iter().copied().filter(|&other| !self.is_closed(other))
    }

    /// The unclosed tasks upstream that wait for nothing themselves: where to act to free `task`.
    pub fn root_causes(&self, task: usize) -> Vec<usize> {
        let mut upstream = self.graph.reached(&[task], Toward::Blockers, |other| !self.is_closed(other));
        upstream.retain(|&other| other != task && self.open_blockers[other] == 0);
        upstream.sort_by_key(|&other| (!self.is_critical(other), other));
        upstream
    }

    pub fn chain_days(&self) -> f64 {
        self.critical_path.iter().map(|&task| self.tasks[task].effort_days).sum()
    }

    /// How many unclosed tasks are downstream of each of `tasks`.
    pub fn downstream_counts(&self, tasks: &[usize]) -> Vec<usize> {
        let sets: Vec<_> = tasks.chunks(1).collect();
        let counts = self.graph.reach_counts(&sets, Toward::Dependents, |task| !self.is_closed(task));
        counts.into_iter().map(|with_itself| with_itself - 1).collect()
    }

    /// The same for `ready[position]`.
    pub fn frees(&self, position: usize) -> usize {
        let count = || self.downstream_counts(batch_around(&self.ready, position));
        self.frees[position / BATCH].get_or_init(count)[position % BATCH]
    }

    /// Of the tasks that wait for nothing, the one that frees the most, if that is several. Only
    /// the batch with the most direct dependents is counted, which takes one walk.
    pub fn top_blocker(&self) -> Option<usize> {
        *self.top_blocker.get_or_init(|| {
            let is_open = |task: &usize| !self.is_closed(*task);
            let waiting =
                |task| self.graph.next(task, Toward::Dependents).iter().copied().filter(is_open).count();
            let actionable =
                (0..self.tasks.len()).filter(|task| is_open(task) && self.open_blockers[*task] == 0);
            let mut ranked: Vec<_> = actionable.map(|task| (Reverse(waiting(task)), task)).collect();
            if ranked.len() > BATCH {
                ranked.select_nth_unstable(BATCH);
            }
            let batch: Vec<_> = ranked.iter().take(BATCH).map(|&(_, task)| task).collect();
            let counts = self.downstream_counts(&batch).into_iter().zip(batch.iter().copied().map(Reverse));
            counts.max().and_then(|(frees, Reverse(task))| (frees > 1).then_some(task))
        })
    }

    /// Counts now what the cards would on their first frame, so that no key waits for it.
    pub fn counted(self) -> Self {
        if !self.ready.is_empty() {
            self.frees(0);
        }
        if !self.tracks.is_empty() {
            self.track_size(0);
        }
        self.top_blocker();
        self
    }

    /// The size of `tracks[position]` with the closed tasks that led up to it.
    pub fn track_size(&self, position: usize) -> usize {
        let count = || {
            let sets: Vec<_> =
                batch_around(&self.tracks, position).iter().map(|track| &track.tasks[..]).collect();
            self.graph.reach_counts(&sets, Toward::Blockers, |task| self.is_closed(task))
        };
        self.track_sizes[position / BATCH].get_or_init(count)[position % BATCH]
    }
}

fn batch_around<T>(items: &[T], position: usize) -> &[T] {
    items.chunks(BATCH).nth(position / BATCH).unwrap_or_default()
}

fn graph_of(tasks: &[Task], edges: &[(TaskId, TaskId)]) -> Graph {
    let ids: Vec<_> = tasks.iter().map(|task| task.id).collect();
    let index = |id| ids.binary_search(id).ok();
    let edges: Vec<_> = edges.iter().filter_map(|(from, to)| index(from).zip(index(to))).collect();
    Graph::new(tasks.len(), &edges)
}
