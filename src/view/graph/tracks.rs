//! Which tasks the graph draws: small tracks whole, and of a large one, what is around one task.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use crate::board::Plan;
use crate::model::Status;
use crate::model::graph::Toward;

/// The connected groups of the tasks that are wanted, those that matter most first.
#[derive(Default)]
pub struct Tracks {
    pub wanted: Vec<bool>,
    /// The first task of each is where a look at it starts.
    groups: Vec<Vec<usize>>,
    /// Runs of groups that are drawn together.
    pages: Vec<Range<usize>>,
}

/// Past either of these, a track is not drawn whole.
const WHOLE_TASKS: usize = 60;
const WHOLE_EDGES: usize = 100;
const NEIGHBOURHOOD: usize = 28;
/// How many neighbours on one side are drawn for the task in the middle, and for any other.
const FAN: [usize; 2] = [12, 3];
const PAGE_TASKS: usize = 400;

impl Tracks {
    pub fn new(plan: &Plan, wanted: Vec<bool>) -> Self {
        let mut groups = plan.graph.groups(|task| wanted[task]);
        for group in &mut groups {
            let first = (0..group.len()).min_by_key(|&at| interest(plan, group[at])).unwrap_or(0);
            group.swap(0, first);
        }
        groups.sort_by_cached_key(|group| {
            let open = group.iter().filter(|&&task| !plan.is_closed(task)).count();
            let is_critical = group.iter().any(|&task| plan.is_critical(task));
            (open == 0, group.len() == 1, !is_critical, Reverse(open), interest(plan, group[0]))
        });
        let (mut pages, mut start, mut drawn) = (Vec::new(), 0, 0);
        for (at, group) in groups.iter().enumerate() {
            drawn += group.len().min(WHOLE_TASKS);
            if drawn >= PAGE_TASKS || at + 1 == groups.len() {
                pages.push(start..at + 1);
                (start, drawn) = (at + 1, 0);
            }
        }
        Self { wanted, groups, pages }
    }

    pub fn first(&self) -> Option<usize> {
        self.groups.first().map(|group| group[0])
    }

    pub fn last(&self) -> Option<usize> {
        self.groups.last()?.iter().copied().max()
    }

    /// A task of the track just before the page that holds `task`, or just after it.
    pub fn beyond(&self, task: usize, is_after: bool) -> Option<usize> {
        let page = self.page_of(task)?;
        self.groups.get(if is_after { page.end } else { page.start.checked_sub(1)? }).map(|group| group[0])
    }

    /// The next task after this one, or before it, that blocks or is blocked by a task that it does.
    pub fn sibling(&self, plan: &Plan, task: usize, is_after: bool) -> Option<usize> {
        let around = |toward: Toward| {
            let shared = plan.graph.next(task, toward).iter().filter(|&&it| self.wanted[it]);
            shared.flat_map(move |&it| plan.graph.next(it, toward.opposite())).copied()
        };
        let siblings = around(Toward::Dependents).chain(around(Toward::Blockers));
        siblings
            .filter(|&it| self.wanted[it] && it != task && (it > task) == is_after)
            .min_by_key(|it| it.abs_diff(task))
    }

    /// The tasks to draw of each track on the page that holds `centre`.
    pub fn around(&self, plan: &Plan, centre: usize) -> Vec<Vec<usize>> {
        let edges = |group: &[usize]| {
            let next = group.iter().flat_map(|&task| plan.graph.next(task, Toward::Dependents));
            next.filter(|&&other| self.wanted[other]).count()
        };
        let drawn = |group: &Vec<usize>| {
            let mut tasks = match group.len() <= WHOLE_TASKS && edges(group) <= WHOLE_EDGES {
                true => group.clone(),
                false => self.neighbourhood(plan, if group.contains(&centre) { centre } else { group[0] }),
            };
            tasks.sort_unstable();
            tasks
        };
        self.groups[self.page_of(centre).unwrap_or_default()].iter().map(drawn).collect()
    }

    fn page_of(&self, task: usize) -> Option<Range<usize>> {
        let group = self.groups.iter().position(|group| group.contains(&task))?;
        self.pages.iter().find(|page| page.contains(&group)).cloned()
    }

    /// What is upstream and downstream, nearest first, and then what else meets its direct neighbours.
    fn neighbourhood(&self, plan: &Plan, centre: usize) -> Vec<usize> {
        let mut found = HashSet::from([centre]);
        let mut waiting = VecDeque::from([(centre, Toward::Blockers), (centre, Toward::Dependents)]);
        let mut sideways = VecDeque::new();
        while found.len() < NEIGHBOURHOOD {
            let is_direct = !waiting.is_empty();
            let Some((task, toward)) = waiting.pop_front().or_else(|| sideways.pop_front()) else { break };
            let mut next = plan.graph.next(task, toward).to_vec();
            next.retain(|other| self.wanted[*other] && !found.contains(other));
            // From among many siblings, those that follow the centre, so that all can be reached.
            next.sort_by_cached_key(|&other| {
                (is_direct.then(|| interest(plan, other)), other < centre, other)
            });
            next.truncate(FAN[usize::from(task != centre && is_direct)].min(NEIGHBOURHOOD - found.len()));
            found.extend(&next);
            waiting.extend(next.iter().filter(|_| is_direct).map(|&other| (other, toward)));
            sideways.extend(next.iter().filter(|_| task == centre).map(|&other| (other, toward.opposite())));
        }
        found.into_iter().collect()
    }
}

/// Least for the task that is most worth a look.
fn interest(plan: &Plan, task: usize) -> impl Ord + use<> {
    let status = plan.substate(task).status();
    (
        status == Status::Closed,
        !plan.is_critical(task),
        status != Status::InProgress,
        !plan.is_ready(task),
        task,
    )
}
