//! The plan as a collapsible forest, from the tasks that wait for nothing down to what they block.
//! tui-tree-widget lays out the branches and moves through them. Its items have no text: labels are
//! painted for the visible rows alone, so a large plan costs little and they are always current.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::StatefulWidget;
use tui_tree_widget::{Tree, TreeItem, TreeState};

use super::{Env, Filter, Rows, Sieve, distance};
use crate::board::Plan;
use crate::model::TaskId;
use crate::model::graph::Toward;
use crate::model::text::count;
use crate::tui::keymap::{Action, Place};
use crate::view::dashboard::paint;
use crate::view::{Key, Role, cards, text};

#[derive(Default)]
pub struct Forest {
    /// Depth first.
    nodes: Vec<Node>,
    items: Vec<TreeItem<'static, Id>>,
    state: TreeState<Id>,
    /// Where the user has overruled the default.
    toggled: HashSet<TaskId>,
    /// The task to select first.
    sought: Option<TaskId>,
    shown_tasks: usize,
    area: Rect,
}

/// A task, and whether it is a repeat of one that has its branch elsewhere.
type Id = (TaskId, bool);

struct Node {
    id: Id,
    depth: usize,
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
        self.state.selected().last().map(|&(task, _)| Key::Task(task))
    }

    fn most_rows(&self) -> Option<usize> {
        Some(usize::MAX / 2)
    }

    fn refresh(&mut self, sieve: &Sieve, filter: &Filter, env: Env) {
        let plan = &env.scene.board.plan;
        let sifted: Vec<_> = (0..plan.tasks.len()).filter(|&task| sieve.passes(plan, task)).collect();
        let shown = filter.rank(&sifted, cards::all_tasks(env.scene).words);
        (self.nodes, self.shown_tasks) = (unroll(plan, &shown), shown.len());
        self.sought.take().into_iter().for_each(|task| self.seek(task));
        self.rebuild();
    }

    fn act(&mut self, action: Action, _: Env) {
        let path = self.state.selected().to_vec();
        let Some(&(task, is_repeat)) = path.last() else { return };
        let has_branch = || {
            !is_repeat
                && self
                    .nodes
                    .iter()
                    .enumerate()
                    .any(|(at, node)| node.id == (task, false) && node.end > at + 1)
        };
        match (action, self.state.opened().contains(&path)) {
            (Action::Fold, true) | (Action::Unfold, false) if has_branch() => {
                if !self.toggled.remove(&task) {
                    self.toggled.insert(task);
                }
                self.rebuild();
            }
            (Action::Fold, _) => drop(self.state.select(path[..path.len().max(2) - 1].to_vec())),
            _ => {
                let (rows, visible) = (distance(action, self.area.height), self.state.flatten(&self.items));
                let at = visible.iter().position(|row| row.identifier == path).unwrap_or(0);
                self.state.select(
                    visible[at.saturating_add_signed(rows).min(visible.len() - 1)].identifier.clone(),
                );
            }
        }
    }

    fn click(&mut self, at: Position, _: Env) -> bool {
        // The widget answers from its last frame, whose rows may have gone since.
        let is_there =
            |path: &Vec<Id>| self.state.flatten(&self.items).iter().any(|row| row.identifier == *path);
        self.path_at(at).filter(is_there).map(|path| self.state.select(path)).is_some()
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
        self.area = Rect { x: area.x + 1, width: area.width.saturating_sub(2), ..area }.intersection(area);
        let Some(tree) = Tree::new(&self.items).ok().filter(|_| !self.items.is_empty()) else {
            return paint(buffer, area, [look.line(Role::Quiet, " No task to show")]);
        };
        let (folded, unfolded) = (format!("{} ", look.glyphs.current), format!("{} ", look.glyphs.unfolded));
        let tree = tree.node_closed_symbol(&folded).node_open_symbol(&unfolded).node_no_children_symbol("  ");
        tree.render(self.area, buffer, &mut self.state);
        for y in self.area.top()..self.area.bottom() {
            let Some(path) = self.path_at(Position::new(self.area.x, y)) else { break };
            let indent = (2 * path.len() as u16).min(self.area.width);
            let row = Rect::new(self.area.x + indent, y, self.area.width - indent, 1);
            let label = path
                .last()
                .and_then(|&(id, is_repeat)| Some(label(env, scene.board.plan.index_of(id)?, is_repeat)));
            paint(buffer, row, label.map(|label| text::clip(label, row.width.into(), look.glyphs.ellipsis)));
            if path == self.state.selected() {
                buffer.set_style(Rect { y, height: 1, ..area }, look.style(Role::Selected));
            }
        }
    }
}

impl Forest {
    pub fn new(selected: Option<TaskId>) -> Self {
        Self { sought: selected, ..Self::default() }
    }

    /// Unfolds the way to a task, and selects it.
    fn seek(&mut self, task: TaskId) {
        let Some(found) = self.nodes.iter().position(|node| node.id == (task, false)) else { return };
        let way =
            self.nodes[..found].iter().enumerate().skip(UNFOLDED_ROWS).filter(|(_, node)| node.end > found);
        self.toggled.extend(way.map(|(_, node)| node.id.0));
        self.state.select(vec![(task, false)]);
    }

    fn path_at(&self, at: Position) -> Option<Vec<Id>> {
        // Below its last row, the widget goes on answering with that row.
        let path = self.state.rendered_at(at)?;
        let above =
            (at.y > self.area.y).then(|| self.state.rendered_at(Position { y: at.y - 1, ..at })).flatten();
        (above != Some(path)).then(|| path.to_vec())
    }

    /// Makes items for what is unfolded, and keeps the selection on its task.
    fn rebuild(&mut self) {
        let old = self.state.selected().to_vec();
        self.state.close_all();
        let mut best = None;
        self.items = self.branch(0..self.nodes.len(), &mut Vec::new(), &old, &mut best);
        self.state.select(best.map(|(_, path)| path).unwrap_or_default());
    }

    fn branch(
        &mut self,
        range: std::ops::Range<usize>,
        path: &mut Vec<Id>,
        old: &[Id],
        best: &mut Option<(u8, Vec<Id>)>,
    ) -> Vec<TreeItem<'static, Id>> {
        let (mut items, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let Node { id, end, .. } = self.nodes[at];
            path.push(id);
            let likeness = u8::from(old.last().is_some_and(|last| last.0 == id.0))
                + u8::from(old.last() == Some(&id))
                + u8::from(path == old);
            if best.as_ref().is_none_or(|(best, _)| likeness > *best) {
                *best = Some((likeness, path.clone()));
            }
            let children = if end == at + 1 {
                Vec::new()
            } else if (at < UNFOLDED_ROWS) != self.toggled.contains(&id.0) {
                self.state.open(path.clone());
                self.branch(at + 1..end, path, old, best)
            } else {
                // One hidden child is enough for the widget to mark the branch as folded.
                vec![TreeItem::new_leaf(id, "")]
            };
            items.extend(TreeItem::new(id, "", children));
            path.pop();
            at = end;
        }
        items
    }
}

/// The graph among `shown`, with work that is under way or on the critical path first.
fn unroll(plan: &Plan, shown: &[usize]) -> Vec<Node> {
    let mut waiting = vec![false; plan.tasks.len()];
    shown.iter().for_each(|&task| waiting[task] = true);
    let is_shown = waiting.clone();
    let next = |task, toward| plan.graph.next(task, toward).iter().copied().filter(|&other| is_shown[other]);
    let is_live = |task: usize| {
        !plan.tasks[task].is_closed()
            || next(task, Toward::Dependents).any(|other| !plan.tasks[other].is_closed())
    };
    let mut starts = shown.to_vec();
    // What is left after the true roots lies deep, or on a cycle.
    starts.sort_by_cached_key(|&task| {
        let leads = next(task, Toward::Dependents).next().is_some();
        (next(task, Toward::Blockers).next().is_some(), !is_live(task), !leads, !plan.is_critical(task), task)
    });
    let (mut nodes, mut unfinished): (Vec<Node>, Vec<usize>) = Default::default();
    let mut stack: Vec<_> = starts.into_iter().rev().map(|task| (task, 0)).collect();
    while let Some((task, depth)) = stack.pop() {
        if depth == 0 && !waiting[task] {
            continue;
        }
        while let Some(done) = unfinished.pop_if(|open| nodes[*open].depth >= depth) {
            nodes[done].end = nodes.len();
        }
        let is_repeat = depth == DEEPEST || !std::mem::take(&mut waiting[task]);
        unfinished.push(nodes.len());
        nodes.push(Node { id: (plan.tasks[task].id, is_repeat), depth, end: 0 });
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
    let name = format!(" {}", scene.ids.short(&task.name, look.glyphs.ellipsis));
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
