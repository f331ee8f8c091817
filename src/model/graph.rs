//! Rules on the graph of blockers. Nodes are indexes. Every walk is iterative and ends on a cycle,
//! which a merge of two machines' plans can make.

use std::array::from_fn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toward {
    Blockers,
    Dependents,
}

impl Toward {
    pub fn opposite(self) -> Self {
        if self == Self::Blockers { Self::Dependents } else { Self::Blockers }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    blockers: Adjacency,
    dependents: Adjacency,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Adjacency {
    starts: Vec<usize>,
    targets: Vec<usize>,
}

impl Adjacency {
    fn new(nodes: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        edges.clone().for_each(|(from, _)| starts[from + 1] += 1);
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
        let (mut next, mut targets) = (starts.clone(), vec![0; starts[nodes]]);
        for (from, to) in edges {
            targets[next[from]] = to;
            next[from] += 1;
        }
        Self { starts, targets }
    }
}

/// Its weight, and its second node.
type Chain = (f64, Option<usize>);

impl Graph {
    /// Each edge is (blocker, blocked).
    pub fn new(nodes: usize, edges: &[(usize, usize)]) -> Self {
        Self {
            blockers: Adjacency::new(nodes, edges.iter().map(|&(blocker, blocked)| (blocked, blocker))),
            dependents: Adjacency::new(nodes, edges.iter().copied()),
        }
    }

    pub fn nodes(&self) -> usize {
        self.blockers.starts.len().saturating_sub(1)
    }

    pub fn next(&self, node: usize, toward: Toward) -> &[usize] {
        let side = if toward == Toward::Blockers { &self.blockers } else { &self.dependents };
        &side.targets[side.starts[node]..side.starts[node + 1]]
    }

    /// The connected groups of the nodes that `keep` accepts.
    pub fn groups(&self, keep: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut seen = vec![false; self.nodes()];
        let mut groups = Vec::new();
        for start in (0..self.nodes()).filter(|&node| keep(node)) {
            if std::mem::replace(&mut seen[start], true) {
                continue;
            }
            let (mut group, mut visited) = (vec![start], 0);
            while let Some(&node) = group.get(visited) {
                visited += 1;
                let around =
                    self.next(node, Toward::Blockers).iter().chain(self.next(node, Toward::Dependents));
                group.extend(
                    around.filter(|&&other| keep(other) && !std::mem::replace(&mut seen[other], true)),
                );
            }
            groups.push(group);
        }
        groups
    }

    /// The heaviest chain through the nodes that have a weight, first task first.
    pub fn longest_chain(&self, weight: impl Fn(usize) -> Option<f64>) -> Vec<usize> {
        let (best, head) = self.chains(weight);
        std::iter::successors(head, |&node| best[node]?.1).collect()
    }

    /// For each node, the weight of the heaviest such chain that starts with it.
    pub fn chain_lengths(&self, weight: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
        self.chains(weight).0.into_iter().map(|chain| chain.map_or(0.0, |(length, _)| length)).collect()
    }

    /// Each node's chain, and the node whose chain is the heaviest.
    fn chains(&self, weight: impl Fn(usize) -> Option<f64>) -> (Vec<Option<Chain>>, Option<usize>) {
        let weighed = |node| weight(node).is_some();
        let walk = self.walk((0..self.nodes()).filter(|&node| weighed(node)), Toward::Dependents, &weighed);
        // In post-order a node's dependents come before it, except along an edge that closes a cycle.
        let mut best: Vec<Option<Chain>> = vec![None; self.nodes()];
        let heaviest = |best: &[Option<(f64, _)>], nodes: &[usize]| {
            let known = nodes.iter().filter_map(|&node| Some((best[node]?.0, node)));
            known.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)))
        };
        for &node in &walk.post_order {
            let tail = heaviest(&best, self.next(node, Toward::Dependents));
            let length = weight(node).unwrap_or(0.0) + tail.map_or(0.0, |(length, _)| length);
            best[node] = Some((length, tail.map(|(_, next)| next)));
        }
        let head = heaviest(&best, &walk.post_order).map(|(_, node)| node);
        (best, head)
    }

    /// For each set of nodes, how many it reaches, itself included, through nodes that `pass`.
    pub fn reach_counts(
        &self,
        sets: &[&[usize]],
        toward: Toward,
        pass: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let count = if sets.len() <= 64 { Self::reach_counts_in::<1> } else { Self::reach_counts_in::<16> };
        count(self, sets, toward, &Vec::from_iter((0..self.nodes()).map(pass)))
    }

    /// Many sets share one walk, each as a bit of so many words, and so cost little more than one.
    fn reach_counts_in<const WORDS: usize>(
        &self,
        sets: &[&[usize]],
        toward: Toward,
        passes: &[bool],
    ) -> Vec<usize> {
        let mut counts = Vec::with_capacity(sets.len());
        let mut marks = vec![[0u64; WORDS]; self.nodes()];
        let mut walk = Walk::new(self.nodes());
        for batch in sets.chunks(64 * WORDS) {
            walk.run(self, batch.iter().flat_map(|set| set.iter().copied()), toward, &|node| passes[node]);
            for (bit, set) in batch.iter().enumerate() {
                set.iter().for_each(|&node| marks[node][bit / 64] |= 1 << (bit % 64));
            }
            let mut spreading = true;
            while std::mem::take(&mut spreading) {
                for &node in walk.post_order.iter().rev() {
                    for &other in self.next(node, toward).iter().filter(|&&other| passes[other]) {
                        let both = from_fn(|word| marks[node][word] | marks[other][word]);
                        spreading |= walk.cycle.is_some() && both != marks[other];
                        marks[other] = both;
                    }
                }
            }
            // Bit b of digits[d] is binary digit d of set b's count, so one addition counts for all sets.
            let mut digits = [[0u64; WORDS]; 32];
            for &node in &walk.post_order {
                let mut carry = std::mem::replace(&mut marks[node], [0; WORDS]);
                for digit in &mut digits {
                    if carry.iter().fold(0, |any, word| any | word) == 0 {
                        break;
                    }
                    (*digit, carry) = (
                        from_fn(|word| digit[word] ^ carry[word]),
                        from_fn(|word| digit[word] & carry[word]),
                    );
                }
            }
            let count = |bit: usize| {
                digits
                    .iter()
                    .rev()
                    .fold(0, |sum, digit| sum * 2 + (digit[bit / 64] >> (bit % 64) & 1) as usize)
            };
            counts.extend((0..batch.len()).map(count));
        }
        counts
    }

    /// One cycle among the nodes that `keep` accepts, each node blocking the next and the last the first.
    pub fn cycle(&self, keep: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        self.walk((0..self.nodes()).filter(|&node| keep(node)), Toward::Dependents, &keep).cycle
    }

    /// For each node, a number that it shares with exactly the nodes that it is on a cycle with.
    pub fn strong_parts(&self) -> Vec<usize> {
        let mut parts = vec![usize::MAX; self.nodes()];
        let mut back = Walk::new(self.nodes());
        for &node in self.post_order().iter().rev() {
            if parts[node] == usize::MAX {
                back.run(self, [node].into_iter(), Toward::Blockers, &|other| parts[other] == usize::MAX);
                back.post_order.iter().for_each(|&member| parts[member] = node);
            }
        }
        parts
    }

    /// Each node comes after its dependents, except along an edge that closes a cycle.
    pub fn post_order(&self) -> Vec<usize> {
        self.walk(0..self.nodes(), Toward::Dependents, &|_| true).post_order
    }

    /// Every node reached from `starts`, themselves included.
    pub fn reached(&self, starts: &[usize], toward: Toward, pass: impl Fn(usize) -> bool) -> Vec<usize> {
        self.walk(starts.iter().copied(), toward, &pass).post_order
    }

    fn walk(
        &self,
        starts: impl Iterator<Item = usize>,
        toward: Toward,
        pass: &impl Fn(usize) -> bool,
    ) -> Walk {
        let mut walk = Walk::new(self.nodes());
        walk.run(self, starts, toward, pass);
        walk
    }
}

/// A depth-first walk. Running it again costs only what it reaches.
struct Walk {
    visits: Vec<Visit>,
    post_order: Vec<usize>,
    cycle: Option<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Never,
    OnPath,
    Done,
}

impl Walk {
    fn new(nodes: usize) -> Self {
        Self { visits: vec![Visit::Never; nodes], post_order: Vec::new(), cycle: None }
    }

    fn run(
        &mut self,
        graph: &Graph,
        starts: impl Iterator<Item = usize>,
        toward: Toward,
        pass: &impl Fn(usize) -> bool,
    ) {
        self.post_order.drain(..).for_each(|node| self.visits[node] = Visit::Never);
        self.cycle = None;
        let mut path = Vec::new();
        for start in starts {
            if self.visits[start] == Visit::Never {
                self.visits[start] = Visit::OnPath;
                path.push((start, graph.next(start, toward).iter()));
            }
            while let Some((node, rest)) = path.last_mut() {
                let Some(&other) = rest.find(|&&other| pass(other)) else {
                    self.visits[*node] = Visit::Done;
                    self.post_order.push(*node);
                    path.pop();
                    continue;
                };
                match self.visits[other] {
                    Visit::Never => {
                        self.visits[other] = Visit::OnPath;
                        path.push((other, graph.next(other, toward).iter()));
                    }
                    Visit::OnPath if self.cycle.is_none() => {
                        self.cycle =
                            Some(path.iter().map(|step| step.0).skip_while(|&n| n != other).collect());
                    }
                    _ => {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn reach_slowly(edges: &[(usize, usize)], start: usize, pass: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let mut found = BTreeSet::from([start]);
        while let Some(&(_, to)) =
            edges.iter().find(|(from, to)| found.contains(from) && !found.contains(to) && pass(*to))
        {
            found.insert(to);
        }
        found
    }

    #[test]
    fn reach_counts_and_cycles_agree_with_a_plain_search() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let nodes = random.usize(2..150);
            let edges: Vec<_> = (0..nodes * 3 / 2)
                .map(|_| (random.usize(..nodes), random.usize(..nodes)))
                .filter(|(a, b)| if seed % 2 == 0 { a < b } else { a != b })
                .collect();
            let graph = Graph::new(nodes, &edges);
            let pass = |node: usize| !node.is_multiple_of(7);
            let all: Vec<_> = (0..nodes).collect();
            let counts = graph.reach_counts(&all.chunks(1).collect::<Vec<_>>(), Toward::Dependents, pass);
            let expected: Vec<_> = all.iter().map(|&node| reach_slowly(&edges, node, pass).len()).collect();
            assert_eq!(counts, expected, "seed {seed}");

            let cyclic = edges.iter().any(|&(from, to)| reach_slowly(&edges, to, |_| true).contains(&from));
            let parts = graph.strong_parts();
            for &(from, to) in &edges {
                assert_eq!(parts[from] == parts[to], reach_slowly(&edges, to, |_| true).contains(&from));
            }
            let cycle = graph.cycle(|_| true).unwrap_or_default();
            assert_eq!(!cycle.is_empty(), cyclic, "seed {seed}");
            for (i, &node) in cycle.iter().enumerate() {
                assert!(edges.contains(&(node, cycle[(i + 1) % cycle.len()])), "seed {seed}");
            }
        }
    }

    #[test]
    fn counts_go_on_past_one_walk() {
        let all = Vec::from_iter(0..2500);
        let graph = Graph::new(2500, &Vec::from_iter((1..2500).map(|node| (node - 1, node))));
        let counts = graph.reach_counts(&Vec::from_iter(all.chunks(1)), Toward::Blockers, |_| true);
        assert_eq!(counts, Vec::from_iter(1..=2500));
    }

    #[test]
    fn the_longest_chain_goes_by_weight_and_skips_finished_work() {
        let graph = Graph::new(5, &[(0, 1), (1, 2), (2, 4), (3, 4)]);
        let weights = [None, Some(1.0), Some(1.0), Some(2.5), Some(1.0)];
        assert_eq!(graph.longest_chain(|node| weights[node]), [3, 4]);
        assert_eq!(graph.groups(|node| node != 2 && node != 0).len(), 2);
    }

    #[test]
    fn a_very_long_ring_ends() {
        let nodes = 200_000;
        let graph = Graph::new(nodes, &(0..nodes).map(|n| (n, (n + 1) % nodes)).collect::<Vec<_>>());
        assert_eq!(graph.longest_chain(|_| Some(1.0)).len(), nodes);
        assert_eq!(graph.reach_counts(&[&[5]], Toward::Blockers, |_| true), [nodes]);
    }
}
