//! Where each node and each edge of the graph goes. It depends on ids, titles and edges, never on states.

use super::Point;
use super::channel::Channel;
use super::layers::Layers;
use super::parts::{Kind, Node, drop_shortcuts, name_blockers, parts, row_width};
use super::rows::rows;
use crate::model::graph::Toward;
use crate::view::{Scene, text};

#[derive(Default)]
pub struct Picture {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub size: Point,
    /// How many edges have no line, since a longer path joins the same two tasks.
    pub shortcuts: usize,
}

pub struct Edge {
    /// Nodes: the blocker, and the blocked.
    pub ends: (usize, usize),
    /// Its start, its corners, and its arrow's head.
    pub route: Vec<Point>,
}

/// The room that a title gets: as much as lets a track fit, or the usual amount if none does.
const TITLE_ROOM: std::ops::RangeInclusive<i32> = 12..=44;
const USUAL_ROOM: i32 = 18;
/// Tasks with no edge stand in a grid, whose cells are at least this wide.
const LONE_WIDTH: i32 = 34;
const TRACK_GAP: i32 = 4;

impl Picture {
    /// Each track is laid out alone. They follow one another as words do, in rows as wide as the view.
    /// `counts` says whether a neighbour that is not drawn is worth a mention.
    /// Unless `every_edge` is asked for, a tangled track is drawn without its shortcuts.
    pub fn new(
        scene: Scene,
        tracks: &[Vec<usize>],
        counts: impl Fn(usize) -> bool,
        every_edge: bool,
        view: Point,
    ) -> Self {
        let room = view.0;
        let (mut whole, mut next, mut shelf) = (Self::default(), (0, 0), 0);
        let lone_width =
            (room + TRACK_GAP) / ((room + TRACK_GAP) / (LONE_WIDTH + TRACK_GAP)).max(1) - TRACK_GAP;
        let mut was_lone = false;
        for (track, tasks) in tracks.iter().enumerate() {
            let (mut nodes, mut edges) = parts(scene, tasks, &counts);
            if edges.len() > nodes.len() + 2 {
                name_blockers(scene, &mut nodes, &edges);
                whole.shortcuts += if every_edge { 0 } else { drop_shortcuts(nodes.len(), &mut edges) };
            }
            let (is_lone, part) = (edges.is_empty(), Self::of_track(scene, nodes, &edges, view, lone_width));
            if next.0 > 0 && (next.0 + part.size.0 > room || is_lone != was_lone) {
                (next, shelf) = ((0, whole.size.1 + i32::from(!(is_lone && was_lone))), shelf + 1);
            }
            let (first, moved) = (whole.nodes.len(), |(x, y): Point| (x + next.0, y + next.1));
            whole.nodes.extend(part.nodes.into_iter().map(|node| Node {
                at: moved(node.at),
                track,
                shelf,
                ..node
            }));
            whole.edges.extend(part.edges.into_iter().map(|Edge { ends, route }| Edge {
                ends: (first + ends.0, first + ends.1),
                route: route.into_iter().map(moved).collect(),
            }));
            let corner = moved(part.size);
            whole.size = (whole.size.0.max(corner.0), whole.size.1.max(corner.1));
            (next.0, was_lone) = (corner.0 + TRACK_GAP, is_lone);
        }
        whole
    }

    pub fn node_of(&self, task: usize) -> Option<&Node> {
        self.tasks().find(|node| node.task == task)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().filter(|node| node.kind == Kind::Task)
    }

    fn of_track(
        scene: Scene,
        mut nodes: Vec<Node>,
        edges: &[(usize, usize)],
        view: Point,
        lone_width: i32,
    ) -> Self {
        if let [node] = &mut nodes[..] {
            node.width = node.label.max(lone_width);
            return Self { size: (node.width, node.height()), nodes, ..Self::default() };
        }
        let layers = Layers::new(nodes.len(), edges);
        let spaced = |air: i32| {
            rows(
                &layers,
                &nodes
                    .iter()
                    .map(|it| it.height() + air * i32::from(it.kind == Kind::Task))
                    .collect::<Vec<_>>(),
            )
        };
        // A tangled track gets a further row under each task, if the view can hold that.
        let airy = (edges.len() > nodes.len() + 2).then(|| spaced(1));
        let rows = airy.filter(|rows| rows.iter().all(|&row| row + 2 <= view.1)).unwrap_or_else(|| spaced(0));
        let channels: Vec<_> = (1..layers.columns.len())
            .map(|next| {
                layers.links_from(next - 1).iter().map(|&(from, to)| (rows[from], rows[to])).collect()
            })
            .map(|links: Vec<_>| Channel::new(&links))
            .collect();
        let gaps: Vec<_> = channels.iter().map(|channel| 2 * channel.lanes + 4).collect();
        let widths = widths(scene, &nodes, &layers, view.0 - gaps.iter().sum::<i32>());
        let (mut lefts, mut column_of) = (vec![0], vec![0; rows.len()]);
        for (column, slots) in layers.columns.iter().enumerate() {
            lefts.push(lefts[column] + widths[column] + gaps.get(column).unwrap_or(&0));
            slots.iter().for_each(|&slot| column_of[slot] = column);
        }
        let across = || channels.iter().flat_map(|channel| channel.turns.values()).map(|turn| turn[1]);
        let top = across().chain(rows.iter().copied()).min().unwrap_or(0);
        for (slot, node) in nodes.iter_mut().enumerate() {
            (node.at, node.width) = ((lefts[column_of[slot]], rows[slot] - top), widths[column_of[slot]]);
            if let Kind::More(Toward::Blockers, _) = node.kind {
                (node.at.0, node.width) = (node.at.0 + node.width - node.label, node.label);
            }
        }
        let edge = |(&ends, path): (&(usize, usize), &Vec<usize>)| {
            let (from, to) = (&nodes[ends.0], &nodes[ends.1]);
            let mut route = vec![(from.at.0 + from.label + 1, from.at.1)];
            for pair in path.windows(2) {
                let (column, start, end) = (column_of[pair[0]], rows[pair[0]], rows[pair[1]]);
                let [first, across, second] = channels[column].turns[&(start, end)];
                for (lane, from, to) in [(first, start, across), (second, across, end)] {
                    let x = lefts[column] + widths[column] + 2 + 2 * lane;
                    route.extend([(x, from - top), (x, to - top)].into_iter().filter(|_| from != to));
                }
            }
            route.push((to.at.0 - 2, to.at.1));
            Edge { ends, route }
        };
        let edges = edges.iter().zip(&layers.paths).map(edge).collect();
        let lines = across().map(|row| row - top + 1);
        let height = nodes.iter().map(|node| node.at.1 + node.height()).chain(lines).max().unwrap_or(0);
        Self { nodes, edges, size: (lefts[layers.columns.len()], height), shortcuts: 0 }
    }
}

/// Of the columns, which have `room` between them.
fn widths(scene: Scene, nodes: &[Node], layers: &Layers, room: i32) -> Vec<i32> {
    // An owner's name takes the title's place, and is seldom shorter than this.
    let title = |node: &Node| {
        (text::width(&scene.board.plan.tasks[node.task].title) as i32 + 2).max(*TITLE_ROOM.start())
    };
    let needs = |slots: &Vec<usize>| {
        let own = || slots.iter().filter_map(|&slot| nodes.get(slot));
        let titles = own().filter(|node| node.kind == Kind::Task).map(title);
        let least =
            |node: &Node| node.blockers.iter().map(|row| row_width(scene, row)).fold(node.label, i32::max);
        (own().map(least).max().unwrap_or(0), titles.max().unwrap_or(0))
    };
    let needs: Vec<_> = layers.columns.iter().map(needs).collect();
    let with = |most: i32| needs.iter().map(move |&(label, title)| label.max(title.min(most)));
    with(TITLE_ROOM.rev().find(|&most| with(most).sum::<i32>() <= room).unwrap_or(USUAL_ROOM)).collect()
}
