//! The plan as a collapsible forest, from the tasks that wait for nothing down to what they block.
//! tui-tree-widget lays out and draws the branches. It is given only the rows in view, and they have
//! no text: labels are painted afterwards, so a large plan costs little and they are always current.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::StatefulWidget;
use tui_tree_widget::{Tree, TreeItem, TreeState};

use super::cursor::Cursor;
use super::{Env, Filter, Rows, Sieve, distance};
use crate::board::Plan;
use crate::model::TaskId;
use crate::model::graph::Toward;
use crate::model::text::count;
use crate::tui::keymap::{Action, Place};
use crate::view::canvas::paint;
use crate::view::{Key, Role, cards, text};

#[derive(Default)]
pub struct Forest {
    /// Depth first.
    nodes: Vec<Node>,
    /// The nodes that no folded branch hides.
    rows: Vec<usize>,
    cursor: Cursor,
    /// Where the user has overruled the default.
    toggled: HashSet<TaskId>,
    /// The task to select first.
    sought: Option<TaskId>,
    shown_tasks: usize,
}

/// A task, and whether it is a repeat of one that has its branch elsewhere.
type Id = (TaskId, bool);

struct Node {
    id: Id,
    depth: usize,
    parent: Option<usize>,
    /// The index just past its branch.
    end: usize,
}

/// A deeper branch goes on as a tree of its own.
const DEEPEST: usize = 24;
/// Branches start unfolded until there are this many rows.
const UNFOLDED_ROWS: usize = 600;

impl Rows for Forest {
    fn title(&self, _: Env) -> String {
        "Forest".into()
    }

    fn places(&self) -> Vec<Place> {
        vec![Place::List, Place::Tasks, Place::Task, Place::Forest]
    }

    fn key(&self) -> Option<Key> {
        self.selected().map(|node| Key::Task(self.nodes[node].id.0))
    }

    fn most_rows(&self) -> Option<usize> {
        Some(usize::MAX / 2)
    }

    fn refresh(&mut self, sieve: &Sieve, filter: &Filter, env: Env) {
        let (plan, mut old) = (&env.scene.board.plan, self.selected().map(|node| self.place(node)));
        let sifted: Vec<_> = (0..plan.tasks.len()).filter(|&task| sieve.passes(plan, task)).collect();
        let shown = filter.rank(&sifted, cards::all_tasks(env.scene).words);
        (self.nodes, self.shown_tasks) = (unroll(plan, &shown), shown.len());
        let sought = self.sought.take().map(|task| (task, false));
        if let Some(found) = self.nodes.iter().position(|node| Some(node.id) == sought) {
            let folded: Vec<_> = self.way_to(found).skip(1).filter(|&node| node >= UNFOLDED_ROWS).collect();
            self.toggled.extend(folded.into_iter().map(|node| self.nodes[node].id.0));
            old = Some(self.place(found));
        }
        self.list_rows();
        // The selection stays on its task, under the same blocker if it can.
        let alike = self
            .rows
            .iter()
            .enumerate()
            .filter(|&(_, &node)| old.is_some_and(|((task, _), _)| self.nodes[node].id.0 == task));
        let best = alike.min_by_key(|&(_, &node)| {
            (Some(self.place(node)) != old, Some(self.nodes[node].id) != old.map(|(id, _)| id))
        });
        self.cursor.move_to(best.map_or(0, |(row, _)| row), self.rows.len());
    }

    fn act(&mut self, action: Action, _: Env) {
        let Some(node) = self.selected() else { return };
        let Node { id: (task, _), parent, end, .. } = self.nodes[node];
        match (action, self.is_unfolded(node)) {
            (Action::Fold, true) | (Action::Unfold, false) if end > node + 1 => {
                if !self.toggled.remove(&task) {
                    self.toggled.insert(task);
                }
                self.list_rows();
            }
            (Action::Fold, _) => {
                self.cursor.at = self.rows.partition_point(|&row| row < parent.unwrap_or(node))
            }
            _ => self.cursor.step(distance(action, self.cursor.area.height), self.rows.len()),
        }
    }

    fn go_to(&mut self, task: TaskId) {
        *self = Self::new(Some(task));
    }

    fn click(&mut self, at: Position, _: Env) -> bool {
        self.cursor.click(at, self.rows.len())
    }

    fn captions(&self, env: Env) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        let look = env.scene.look;
        let legend = look.quiet(format!(
            "each task blocks those under it {} {} is shown elsewhere",
            look.glyphs.dot, look.glyphs.repeat
        ));
        (vec![look.span(Role::Text, count(self.shown_tasks, "task"))], vec![legend])
    }

    fn draw(&mut self, buffer: &mut Buffer, area: Rect, env: Env) {
        let (scene, look) = (env.scene, env.scene.look);
        let inner = area.inner(Margin::new(1, 0));
        let in_view = &self.rows[self.cursor.follow(area, self.rows.len())];
        let Some(&first) = in_view.first() else {
            return paint(buffer, area, [look.line(Role::Quiet, " No task to show")]);
        };
        // The branches that the first row hangs from are there too, scrolled out of view.
        let mut nodes: Vec<_> = self.way_to(first).skip(1).collect();
        nodes.reverse();
        nodes.extend(in_view);
        let mut state = TreeState::default();
        let items = self.items(&mut &nodes[..], &mut Vec::new(), &mut state);
        let (folded, unfolded) = (format!("{} ", look.glyphs.current), format!("{} ", look.glyphs.unfolded));
        if let Ok(tree) = Tree::new(&items) {
            let tree = tree.node_closed_symbol(&folded).node_open_symbol(&unfolded);
            tree.node_no_children_symbol("  ").render(inner, buffer, &mut state);
        }
        for (y, &node) in (area.top()..).zip(in_view) {
            let Node { id: (task, is_repeat), depth, .. } = self.nodes[node];
            let indent = (2 * depth as u16 + 2).min(inner.width);
            let row = Rect::new(inner.x + indent, y, inner.width - indent, 1);
            let label = scene.board.plan.index_of(task).map(|task| label(env, task, is_repeat));
            paint(buffer, row, label.map(|label| text::clip(label, row.width.into(), look.glyphs.ellipsis)));
            if Some(node) == self.selected() {
                buffer.set_style(Rect { y, height: 1, ..area }, look.style(Role::Selected));
            }
        }
    }
}

impl Forest {
    pub fn new(selected: Option<TaskId>) -> Self {
        Self { sought: selected, ..Self::default() }
    }

    fn selected(&self) -> Option<usize> {
        self.rows.get(self.cursor.at).copied()
    }

    /// What tells a node from every other, also after the plan has changed.
    fn place(&self, node: usize) -> (Id, Option<Id>) {
        (self.nodes[node].id, self.nodes[node].parent.map(|parent| self.nodes[parent].id))
    }

    /// A node, its parent, and so on.
    fn way_to(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    fn is_unfolded(&self, node: usize) -> bool {
        let Node { id, end, .. } = self.nodes[node];
        end > node + 1 && (node < UNFOLDED_ROWS) != self.toggled.contains(&id.0)
    }

    fn list_rows(&mut self) {
        let next = |node| if self.is_unfolded(node) { node + 1 } else { self.nodes[node].end };
        let within = |node: &usize| *node < self.nodes.len();
        self.rows =
            std::iter::successors(Some(0).filter(within), |&node| Some(next(node)).filter(within)).collect();
    }

    /// Takes from `nodes` those under `path`.
    fn items(
        &self,
        nodes: &mut &[usize],
        path: &mut Vec<usize>,
        state: &mut TreeState<usize>,
    ) -> Vec<TreeItem<'static, usize>> {
        let mut items = Vec::new();
        while let Some(&node) = nodes.first().filter(|&&node| self.nodes[node].depth == path.len()) {
            nodes.split_off_first();
            path.push(node);
            if nodes.is_empty() {
                // The widget scrolls until this is its last row.
                state.select(path.clone());
            }
            let mut children = self.items(nodes, path, state);
            // One child is enough for the widget to mark a branch.
            if children.is_empty() && self.nodes[node].end > node + 1 {
                children.push(TreeItem::new_leaf(node + 1, ""));
            }
            if self.is_unfolded(node) {
                state.open(path.clone());
            }
            items.extend(TreeItem::new(node, "", children));
            path.pop();
        }
        items
    }
}

/// The graph among `shown`, with work that is under way or on the critical path first.
fn unroll(plan: &Plan, shown: &[usize]) -> Vec<Node> {
    let mut waiting = vec![false; plan.tasks.len()];
    shown.iter().for_each(|&task| waiting[task] = true);
    let (is_shown, ids): (_, Vec<_>) = (waiting.clone(), plan.tasks.iter().map(|task| task.id).collect());
    let next = |task, toward| plan.graph.next(task, toward).iter().copied().filter(|&other| is_shown[other]);
    let is_live = |task: usize| {
        !plan.is_closed(task) || next(task, Toward::Dependents).any(|other| !plan.is_closed(other))
    };
    // What is left after the true roots lies deep, or on a cycle.
    let mut starts: [Vec<usize>; 16] = Default::default();
    for task in (0..is_shown.len()).filter(|&task| is_shown[task]) {
        let has = |toward| next(task, toward).next().is_some();
        let demerits =
            [has(Toward::Blockers), !is_live(task), !has(Toward::Dependents), !plan.is_critical(task)];
        starts[demerits.into_iter().fold(0, |rank, demerit| rank * 2 + usize::from(demerit))].push(task);
    }
    let (mut nodes, mut unfinished): (Vec<Node>, Vec<usize>) = Default::default();
    let mut stack: Vec<_> = starts.into_iter().flatten().rev().map(|task| (task, 0)).collect();
    while let Some((task, depth)) = stack.pop() {
        if depth == 0 && !waiting[task] {
            continue;
        }
        while let Some(done) = unfinished.pop_if(|open| nodes[*open].depth >= depth) {
            nodes[done].end = nodes.len();
        }
        let is_repeat = depth == DEEPEST || !std::mem::take(&mut waiting[task]);
        nodes.push(Node { id: (ids[task], is_repeat), depth, parent: unfinished.last().copied(), end: 0 });
        unfinished.push(nodes.len() - 1);
        stack.extend(
            next(task, Toward::Dependents)
                .rev()
                .filter(|_| !is_repeat)
                .map(|dependent| (dependent, depth + 1)),
        );
    }
    let end = nodes.len();
    unfinished.into_iter().for_each(|open| nodes[open].end = end);
    nodes
}

fn label(Env { scene, .. }: Env, index: usize, is_repeat: bool) -> Line<'static> {
    let (plan, look) = (&scene.board.plan, scene.look);
    let (task, (role, glyph, _)) = (&plan.tasks[index], look.task_mark(plan, index));
    let name = format!(" {}", scene.short(&task.name));
    let mut spans = vec![
        look.span(role, glyph),
        look.span(if task.is_closed() || is_repeat { Role::Quiet } else { Role::Id }, name),
    ];
    if is_repeat {
        spans.push(look.quiet(format!(" {}", look.glyphs.repeat)));
        return spans.into();
    }
    spans.extend(
        plan.is_critical(index).then(|| look.span(Role::Critical, format!(" {}", look.glyphs.critical))),
    );
    spans.extend(
        task.holder_name()
            .filter(|_| !task.is_closed())
            .map(|name| look.span(Role::Agent, format!("  {name}"))),
    );
    spans.push(look.quiet(format!("  {}", task.title)));
    spans.into()
}
