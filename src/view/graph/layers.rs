//! Puts a connected graph with no cycle into columns, and orders each so that few edges cross.
//! A slot is a node, or past the nodes, a place where a long edge passes through a column.

use std::collections::HashMap;

use crate::model::graph::{Graph, Toward};

pub struct Layers {
    /// The slots of each column, top to bottom.
    pub columns: Vec<Vec<usize>>,
    /// Each slot's position in its column.
    pub position: Vec<usize>,
    /// Each joins a slot to one in the next column.
    pub links: Graph,
    /// The slots that each edge runs through, its ends included.
    pub paths: Vec<Vec<usize>>,
}

const SWEEPS: usize = 8;

impl Layers {
    pub fn new(nodes: usize, edges: &[(usize, usize)]) -> Self {
        let mut column_of = columns_of(&Graph::new(nodes, edges));
        let paths = thread(edges, &mut column_of);
        let mut links: Vec<_> =
            paths.iter().flat_map(|path| path.windows(2).map(|pair| (pair[0], pair[1]))).collect();
        links.sort_unstable();
        links.dedup();
        let links = Graph::new(column_of.len(), &links);
        let mut columns = vec![Vec::new(); column_of.iter().max().map_or(0, |last| last + 1)];
        links.post_order().into_iter().for_each(|slot| columns[column_of[slot]].push(slot));
        let mut layers = Self { columns, position: vec![0; column_of.len()], links, paths };
        layers.untangle();
        layers
    }

    /// The links that leave a column, top to bottom.
    pub fn links_from(&self, column: usize) -> Vec<(usize, usize)> {
        let from =
            |&slot: &usize| self.links.next(slot, Toward::Dependents).iter().map(move |&to| (slot, to));
        let mut links: Vec<_> = self.columns[column].iter().flat_map(from).collect();
        links.sort_unstable_by_key(|&(from, to)| (self.position[from], self.position[to]));
        links
    }

    fn untangle(&mut self) {
        let count = self.columns.len();
        (0..count).for_each(|column| self.number(column));
        let mut best = (self.crossings(), self.columns.clone());
        for sweep in 0..SWEEPS {
            if best.0 == 0 {
                break;
            }
            match sweep % 2 {
                0 => (0..count).rev().for_each(|column| self.follow(column, Toward::Dependents)),
                _ => (0..count).for_each(|column| self.follow(column, Toward::Blockers)),
            }
            (0..count).for_each(|column| self.swap_neighbours(column));
            let crossings = self.crossings();
            if crossings < best.0 {
                best = (crossings, self.columns.clone());
            }
        }
        self.columns = best.1;
        (0..count).for_each(|column| self.number(column));
    }

    fn number(&mut self, column: usize) {
        self.columns[column].iter().enumerate().for_each(|(at, &slot)| self.position[slot] = at);
    }

    /// Sorts a column by the mean position of what each slot is linked to on one side.
    fn follow(&mut self, column: usize, toward: Toward) {
        let next = |slot| self.links.next(slot, toward);
        let mut linked = self.columns[column].clone();
        linked.retain(|&slot| !next(slot).is_empty());
        let places: Vec<_> = linked.iter().map(|&slot| self.position[slot]).collect();
        linked.sort_by_cached_key(|&slot| {
            next(slot).iter().map(|&other| self.position[other] * 1000).sum::<usize>() / next(slot).len()
        });
        places.into_iter().zip(linked).for_each(|(at, slot)| self.columns[column][at] = slot);
        self.number(column);
    }

    fn swap_neighbours(&mut self, column: usize) {
        for at in 1..self.columns[column].len() {
            let (upper, lower) = (self.columns[column][at - 1], self.columns[column][at]);
            let tangle = |upper, lower| {
                self.crossed(upper, lower, Toward::Blockers) + self.crossed(upper, lower, Toward::Dependents)
            };
            if tangle(lower, upper) < tangle(upper, lower) {
                self.columns[column].swap(at - 1, at);
                self.position.swap(upper, lower);
            }
        }
    }

    /// How many links of two slots cross on one side.
    fn crossed(&self, upper: usize, lower: usize, toward: Toward) -> usize {
        let ends = |slot| self.links.next(slot, toward).iter().map(|&other| self.position[other]);
        ends(upper).map(|end| ends(lower).filter(|&other| other < end).count()).sum()
    }

    fn crossings(&self) -> usize {
        let within = |column| {
            let ends: Vec<_> = self.links_from(column).iter().map(|&(_, to)| self.position[to]).collect();
            (0..ends.len()).map(|at| ends[..at].iter().filter(|&&end| end > ends[at]).count()).sum::<usize>()
        };
        (0..self.columns.len()).map(within).sum()
    }
}

/// Each node comes after its blockers, and as late as it can where that shortens more edges than it stretches.
fn columns_of(graph: &Graph) -> Vec<usize> {
    let (order, mut columns) = (graph.post_order(), vec![0; graph.nodes()]);
    for &node in order.iter().rev() {
        columns[node] =
            graph.next(node, Toward::Blockers).iter().map(|&it| columns[it] + 1).max().unwrap_or(0);
    }
    for &node in &order {
        let after = graph.next(node, Toward::Dependents);
        if after.len() > graph.next(node, Toward::Blockers).len() {
            columns[node] = after.iter().map(|&it| columns[it] - 1).min().unwrap_or(0);
        }
    }
    columns
}

/// Long edges that share an end share their slots too. Such a line carries only one task's edges,
/// so it suggests no edge that is not there.
fn thread(edges: &[(usize, usize)], column_of: &mut Vec<usize>) -> Vec<Vec<usize>> {
    let (mut leaving, mut arriving) = (vec![0; column_of.len()], vec![0; column_of.len()]);
    for &(from, to) in edges.iter().filter(|&&(from, to)| column_of[to] > column_of[from] + 1) {
        leaving[from] += 1;
        arriving[to] += 1;
    }
    let mut shared = HashMap::new();
    let path = |&(from, to): &(usize, usize)| {
        let owner = if leaving[from] > arriving[to] { (from, true) } else { (to, false) };
        let between = (column_of[from] + 1..column_of[to]).map(|column| {
            *shared.entry((owner, column)).or_insert_with(|| {
                column_of.push(column);
                column_of.len() - 1
            })
        });
        [from].into_iter().chain(between).chain([to]).collect()
    };
    edges.iter().map(path).collect()
}
