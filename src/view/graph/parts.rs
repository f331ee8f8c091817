//! The nodes and edges of one track, before they have places.

use std::collections::HashMap;

use super::Point;
use crate::model::graph::{Graph, Toward};
use crate::view::{Scene, text};

#[derive(Clone, Debug)]
pub struct Node {
    /// In a tangled track, the rows below the title name the task's blockers, if it has several.
    pub(super) blockers: Vec<Vec<usize>>,
    pub task: usize,
    pub kind: Kind,
    pub at: Point,
    pub width: i32,
    /// Which of the picture's tracks it is in, and which row of tracks that is in.
    pub track: usize,
    pub shelf: usize,
    /// The width of its first row, after which its edges leave.
    pub(super) label: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Task,
    /// Ends an edge that closes a cycle, and would otherwise have to run backward.
    Repeat,
    /// So many neighbours of the task are not drawn.
    More(Toward, usize),
}

/// What stands before the names in a row of blockers.
const BLOCKERS_LEAD: i32 = 3;
/// Such rows are no wider than this, unless there would be too many.
const BLOCKERS_WIDTH: i32 = 20;
const BLOCKERS_ROWS: usize = 3;

impl Node {
    fn new(scene: Scene, task: usize, kind: Kind) -> Self {
        let label = text::width(&Self::name(scene, task, kind)) as i32
            + if let Kind::More(..) = kind { 0 } else { 2 };
        Self { task, kind, at: (0, 0), width: 0, track: 0, shelf: 0, label, blockers: Vec::new() }
    }

    pub fn height(&self) -> i32 {
        if self.kind == Kind::Task { 2 + self.blockers.len() as i32 } else { 1 }
    }

    pub(super) fn name(scene: Scene, task: usize, kind: Kind) -> String {
        let ellipsis = scene.look.glyphs.ellipsis;
        match kind {
            Kind::More(_, count) => format!("+{count} more"),
            _ => scene.ids.short(&scene.board.plan.tasks[task].name, ellipsis),
        }
    }
}

/// The nodes of a track, and edges between them that form no cycle.
pub fn parts(
    scene: Scene,
    tasks: &[usize],
    counts: impl Fn(usize) -> bool,
) -> (Vec<Node>, Vec<(usize, usize)>) {
    let graph = &scene.board.plan.graph;
    let mut nodes: Vec<_> = tasks.iter().map(|&task| Node::new(scene, task, Kind::Task)).collect();
    let drawn: HashMap<_, _> = tasks.iter().enumerate().map(|(node, &task)| (task, node)).collect();
    let from = |(node, &task): (usize, &usize)| {
        graph
            .next(task, Toward::Dependents)
            .iter()
            .filter_map(|next| drawn.get(next))
            .map(move |&to| (node, to))
    };
    let mut edges: Vec<_> = tasks.iter().enumerate().flat_map(from).collect();
    let mut rank = vec![0; nodes.len()];
    Graph::new(nodes.len(), &edges)
        .post_order()
        .into_iter()
        .enumerate()
        .for_each(|(at, node)| rank[node] = at);
    for (_, to) in edges.iter_mut().filter(|(from, to)| rank[*from] <= rank[*to]) {
        nodes.push(Node::new(scene, tasks[*to], Kind::Repeat));
        *to = nodes.len() - 1;
    }
    for (node, &task) in tasks.iter().enumerate() {
        for toward in [Toward::Blockers, Toward::Dependents] {
            let hidden =
                graph.next(task, toward).iter().filter(|&&it| counts(it) && !drawn.contains_key(&it)).count();
            if hidden > 0 {
                edges.push(if toward == Toward::Blockers {
                    (nodes.len(), node)
                } else {
                    (node, nodes.len())
                });
                nodes.push(Node::new(scene, task, Kind::More(toward, hidden)));
            }
        }
    }
    (nodes, edges)
}

pub fn name_blockers(scene: Scene, nodes: &mut [Node], edges: &[(usize, usize)]) {
    let graph = Graph::new(nodes.len(), edges);
    for node in 0..nodes.len() {
        let drawn = graph.next(node, Toward::Blockers).iter().map(|&it| &nodes[it]);
        let mut blockers: Vec<_> = drawn.filter(|it| it.kind == Kind::Task).map(|it| it.task).collect();
        let name = |task: usize| &scene.board.plan.tasks[task].name;
        blockers.sort_by_key(|&it| (name(it).len(), name(it)));
        if blockers.len() > 1 {
            let is_wide =
                |per_row: &usize| blockers.chunks(*per_row).any(|row| row_width(scene, row) > BLOCKERS_WIDTH);
            let fitting = (2..=blockers.len()).take_while(|it| !is_wide(it)).last().unwrap_or(1);
            let per_row = fitting.max(blockers.len().div_ceil(BLOCKERS_ROWS));
            nodes[node].blockers = blockers.chunks(per_row).map(Into::into).collect();
        }
    }
}

pub fn row_width(scene: Scene, blockers: &[usize]) -> i32 {
    let name = |&task: &usize| 1 + text::width(&Node::name(scene, task, Kind::Task)) as i32;
    BLOCKERS_LEAD + blockers.iter().map(name).sum::<i32>()
}

/// Removes and counts the edges whose ends a longer path also joins.
pub fn drop_shortcuts(nodes: usize, edges: &mut Vec<(usize, usize)>) -> usize {
    let (graph, all) = (Graph::new(nodes, edges), edges.len());
    let beyond = |node| {
        let next = graph.next(node, Toward::Dependents).iter();
        let second: Vec<_> = next.flat_map(|&it| graph.next(it, Toward::Dependents)).copied().collect();
        graph.reached(&second, Toward::Dependents, |_| true)
    };
    let beyond: Vec<_> = (0..nodes).map(beyond).collect();
    edges.retain(|(from, to)| !beyond[*from].contains(to));
    all - edges.len()
}
