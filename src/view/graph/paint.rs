//! Draws the part of a picture that is in view.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::Point;
use super::parts::{Kind, Node};
use super::picture::{Edge, Picture};
use crate::model::graph::Toward;
use crate::view::glyphs::Glyphs;
use crate::view::{Look, Role, Scene, cards, text};

/// What lights up around the selected task.
pub struct Light {
    selected: Option<usize>,
    upstream: Vec<bool>,
    downstream: Vec<bool>,
}

/// The lines in one cell.
#[derive(Clone, Copy, Default)]
struct Cell {
    /// Up, right, down and left: 0 for no line, 1 for a light one, 2 for a heavy one.
    arms: [usize; 4],
    /// The brightest of `INKS` along it and across it.
    inks: [usize; 2],
    /// An edge turns here, so the lines meet. Anywhere else they only cross.
    is_joint: bool,
    is_head: bool,
    /// Whether an edge comes into it from above, and from below, to go on to the right.
    inflow: [bool; 2],
}

/// From the faintest. Of what is lit, the selection's own edges stand out.
const INKS: [(Role, Modifier); 6] = [
    (Role::Border, Modifier::empty()),
    (Role::Critical, Modifier::empty()),
    (Role::Downstream, Modifier::DIM),
    (Role::Upstream, Modifier::DIM),
    (Role::Downstream, Modifier::empty()),
    (Role::Upstream, Modifier::empty()),
];

impl Light {
    pub fn new(scene: Scene, selected: Option<usize>) -> Self {
        let graph = &scene.board.plan.graph;
        let [upstream, downstream] = [Toward::Blockers, Toward::Dependents].map(|toward| {
            let mut lit = vec![false; graph.nodes()];
            graph
                .reached(selected.as_slice(), toward, |_| true)
                .into_iter()
                .for_each(|task| lit[task] = true);
            lit
        });
        Self { selected, upstream, downstream }
    }

    /// An index of `INKS`, for an edge that is lit.
    fn on(&self, from: &Node, to: &Node) -> Option<usize> {
        let is_up = self.upstream[to.task] && !matches!(to.kind, Kind::More(..));
        let is_down = self.downstream[from.task] && !matches!(from.kind, Kind::More(..));
        let own = |node: &Node| 2 * usize::from(Some(node.task) == self.selected);
        is_up.then(|| 3 + own(to)).max(is_down.then(|| 2 + own(from)))
    }
}

/// `origin` is the point of the picture at the area's top left.
pub fn paint(buffer: &mut Buffer, area: Rect, scene: Scene, picture: &Picture, origin: Point, light: &Light) {
    let (look, plan, size) = (scene.look, &scene.board.plan, (i32::from(area.width), i32::from(area.height)));
    let mut cells = vec![Cell::default(); area.area() as usize];
    let mut step = vec![0; plan.tasks.len()];
    plan.critical_path.iter().zip(2..).for_each(|(&task, number)| step[task] = number);
    for edge in &picture.edges {
        let (from, to) = (&picture.nodes[edge.ends.0], &picture.nodes[edge.ends.1]);
        let is_critical = step[to.task] == step[from.task] + 1;
        let ink = light.on(from, to).unwrap_or(usize::from(is_critical));
        trace(&mut cells, size, origin, edge, 1 + usize::from(is_critical), ink);
    }
    let symbols = symbols(look);
    for (position, cell) in area.positions().zip(cells).filter(|(_, cell)| cell.arms != [0; 4]) {
        let [up, _, down, _] = cell.arms;
        // At a crossing the upright line stays whole, and the other passes behind it.
        let (symbol, ink) = match cell {
            Cell { is_head: true, .. } => (look.glyphs.arrow, cell.inks[0]),
            Cell { is_joint: false, .. } if up > 0 => (symbols[index([up, 0, down, 0])], cell.inks[1]),
            // Otherwise a line that flows into another would look like one that branches off it.
            Cell { arms: [1 | 2, 1 | 2, 0, 1 | 2], inflow: [true, _], .. } => {
                (look.glyphs.inflow[0], cell.inks[0].max(cell.inks[1]))
            }
            Cell { arms: [0, 1 | 2, 1 | 2, 1 | 2], inflow: [_, true], .. } => {
                (look.glyphs.inflow[1], cell.inks[0].max(cell.inks[1]))
            }
            // Four arms alone would look like a crossing.
            Cell { arms, .. } if !arms.contains(&0) => (look.glyphs.joint, cell.inks[0].max(cell.inks[1])),
            _ => (symbols[index(cell.arms)], cell.inks[0].max(cell.inks[1])),
        };
        buffer[position].set_symbol(symbol).set_style(look.style(INKS[ink].0).add_modifier(INKS[ink].1));
    }
    for node in &picture.nodes {
        let (x, y) = (node.at.0 - origin.0, node.at.1 - origin.1);
        if x < size.0 && x + node.width > 0 && y < size.1 && y + node.height() > 0 {
            for (line, y) in
                label(scene, node, light).into_iter().zip(y..).filter(|(_, y)| (0..size.1).contains(y))
            {
                // A list of blockers that the edge of the view cuts must not look complete.
                let is_cut = y + 1 == size.1 && (2..node.height() - 1).contains(&(y + origin.1 - node.at.1));
                let line =
                    if is_cut { line + look.quiet(format!(" {}", look.glyphs.ellipsis)) } else { line };
                let line = text::clip(line, node.width as usize, look.glyphs.ellipsis);
                let (line, x) = (text::skip(line, (-x).max(0) as usize), x.max(0) as u16);
                buffer.set_line(area.x + x, area.y + y as u16, &line, area.width - x);
            }
        }
    }
}

pub fn legend(look: &Look) -> [Span<'static>; 5] {
    let (symbols, Glyphs { arrow, joint, waits_for, inflow: [down, up], .. }) = (symbols(look), look.glyphs);
    let [level, upright] = [[0, 1, 0, 1], [1, 0, 1, 0]].map(|arms| symbols[index(arms)]);
    let way = format!("blocker {level}{arrow} blocked");
    let (join, cross) = (format!("{down} {up} {joint} join"), format!("{level}{upright}{level} crosses"));
    [way, join, cross, format!("{waits_for} blocked by"), "no line runs left".into()]
        .map(|words| look.quiet(words))
}

fn symbols(look: &Look) -> Vec<&'static str> {
    look.glyphs.lines.split_inclusive(|_| true).collect()
}

fn index(arms: [usize; 4]) -> usize {
    arms.into_iter().fold(0, |index, arm| index * 3 + arm)
}

fn trace(cells: &mut [Cell], size: Point, origin: Point, edge: &Edge, weight: usize, ink: usize) {
    let points = || edge.route.iter().map(|&(x, y)| (x - origin.0, y - origin.1));
    for (at, (from, to)) in points().zip(points().skip(1)).enumerate() {
        let (first, last, is_upright) = (from.min(to), from.max(to), from.1 != to.1);
        let (back, on) = if is_upright { (0, 2) } else { (3, 1) };
        for y in first.1.max(0)..=last.1.min(size.1 - 1) {
            for x in first.0.max(0)..=last.0.min(size.0 - 1) {
                let cell = &mut cells[(y * size.0 + x) as usize];
                for (arm, is_drawn) in [(back, (x, y) != first || at == 0), (on, (x, y) != last)] {
                    cell.arms[arm] = cell.arms[arm].max(if is_drawn { weight } else { 0 });
                }
                cell.inks[usize::from(is_upright)] = cell.inks[usize::from(is_upright)].max(ink);
                cell.is_joint |= is_upright && [first, last].contains(&(x, y));
                cell.inflow[usize::from(to == first)] |= is_upright && (x, y) == to;
                cell.is_head |= (x, y) == to && at + 2 == edge.route.len();
            }
        }
    }
}

fn label(scene: Scene, node: &Node, light: &Light) -> Vec<Line<'static>> {
    let (look, plan, index) = (scene.look, &scene.board.plan, node.task);
    let (task, name) = (&plan.tasks[index], Node::name(scene, index, node.kind));
    match node.kind {
        Kind::More(..) => return vec![look.line(Role::Quiet, name)],
        Kind::Repeat => return vec![look.line(Role::Warn, format!("{} {name}", look.glyphs.repeat))],
        Kind::Task => {}
    }
    let (is_critical, (role, glyph, _)) = (plan.is_critical(index), look.task_mark(plan, index));
    let ink = match () {
        () if light.upstream[index] => Role::Upstream,
        () if light.downstream[index] => Role::Downstream,
        () if is_critical => Role::Critical,
        () if task.is_closed() => Role::Quiet,
        () => Role::Text,
    };
    let bold = if is_critical { Modifier::BOLD } else { Modifier::empty() };
    let first = match light.selected == Some(index) {
        true => look.line(Role::Selected, format!("{glyph} {name}")),
        false => vec![look.span(role, glyph), Span::raw(" "), look.span(ink, name).patch_style(bold)].into(),
    };
    let mut second =
        Line::from(look.span(Role::Critical, if is_critical { look.glyphs.critical } else { " " }));
    if task.holder_name().is_some() && !task.is_closed() {
        second.extend([Span::raw(" ")].into_iter().chain(cards::holder(scene, index)));
    }
    second.push_span(look.quiet(format!(" {}", text::head(&task.title, node.width as usize + 2))));
    let blockers = node.blockers.iter().enumerate().map(|(at, row)| {
        let lead = look.span(Role::Upstream, if at == 0 { look.glyphs.waits_for } else { " " });
        let name = |&blocker: &usize| {
            let role = if plan.is_closed(blocker) { Role::Quiet } else { Role::Text };
            look.span(role, format!(" {}", Node::name(scene, blocker, Kind::Task)))
        };
        [text::spaces(2), lead].into_iter().chain(row.iter().map(name)).collect()
    });
    [first, second].into_iter().chain(blockers).collect()
}
