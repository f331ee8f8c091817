//! Gives each slot its row. Slots that can be joined by straight lines form a block, which has one row.

use super::layers::Layers;
use crate::model::graph::{Graph, Toward};

/// `heights` has those of the nodes. Any other slot takes one row.
pub fn rows(layers: &Layers, heights: &[i32]) -> Vec<i32> {
    let (slots, block) = (layers.position.len(), blocks(layers, heights));
    // For each block, those that touch it from above and from below, with the rows between them.
    let (mut above, mut below, mut stacked) = (vec![Vec::new(); slots], vec![Vec::new(); slots], Vec::new());
    for pair in layers.columns.iter().flat_map(|column| column.windows(2)) {
        let (upper, lower, gap) = (block[pair[0]], block[pair[1]], heights.get(pair[0]).map_or(1, |&it| it));
        above[lower].push((upper, gap));
        below[upper].push((lower, gap));
        stacked.push((upper, lower));
    }
    let mut linked = vec![Vec::new(); slots];
    for (from, to) in (0..layers.columns.len()).flat_map(|column| layers.links_from(column)) {
        if block[from] != block[to] {
            linked[block[from]].push(block[to]);
            linked[block[to]].push(block[from]);
        }
    }
    let (bottom_up, mut rows) = (Graph::new(slots, &stacked).post_order(), vec![0; slots]);
    let highest = |rows: &[i32], it: usize| above[it].iter().map(|&(upper, gap)| rows[upper] + gap).max();
    for &it in bottom_up.iter().rev() {
        rows[it] = highest(&rows, it).unwrap_or(0);
    }
    // Each then slides toward what it is linked to, as far as its neighbours let it.
    for &it in bottom_up.iter().cycle().take(3 * slots).filter(|&&it| !linked[it].is_empty()) {
        let mut pulls: Vec<_> = linked[it].iter().map(|&other| rows[other]).collect();
        pulls.sort_unstable();
        let wanted = rows[it].clamp(pulls[(pulls.len() - 1) / 2], pulls[pulls.len() / 2]);
        let lowest = below[it].iter().map(|&(lower, gap)| rows[lower] - gap).min();
        rows[it] = wanted.min(lowest.unwrap_or(wanted)).max(highest(&rows, it).unwrap_or(i32::MIN));
    }
    block.iter().map(|&it| rows[it]).collect()
}

/// Each slot's block, named by its first slot. Between two columns, the heaviest set of links that
/// neither cross nor meet is made straight.
fn blocks(layers: &Layers, heights: &[i32]) -> Vec<usize> {
    let mut block: Vec<_> = (0..layers.position.len()).collect();
    let weight = |(from, to): (usize, usize)| match (heights.get(from), heights.get(to)) {
        (None, None) => 6,
        (Some(1), _) | (_, Some(1)) => 1,
        (Some(_), Some(_)) => 4 + usize::from(layers.links.next(to, Toward::Blockers).len() == 1),
        _ => 2,
    };
    for column in 0..layers.columns.len() {
        let links = layers.links_from(column);
        // For each link, the weight of the best set that ends in it, and the link before it there.
        let mut best: Vec<(usize, Option<usize>)> = Vec::new();
        let heaviest = |best: &[(usize, _)], fits: &dyn Fn(usize) -> bool| {
            (0..best.len()).rev().filter(|&at| fits(at)).max_by_key(|&at| best[at].0)
        };
        for &(from, to) in &links {
            let is_above =
                |at: usize| links[at].0 != from && layers.position[links[at].1] < layers.position[to];
            let before = heaviest(&best, &is_above);
            best.push((weight((from, to)) + before.map_or(0, |at| best[at].0), before));
        }
        for at in std::iter::successors(heaviest(&best, &|_| true), |&at| best[at].1) {
            block[links[at].1] = block[links[at].0];
        }
    }
    block
}
