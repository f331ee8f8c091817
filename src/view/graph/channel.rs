//! Routes the links between two columns, so that going right, up or down along the lines leads
//! from a slot to exactly the slots that it is linked to.
//!
//! A link runs right to an upright lane of its source's, along that to a row of its own, across the
//! middle, and along a lane of its target's. Several slots share a lane if each of them is linked to each
//! of several others, and none to anything else. So links never run both ways along a lane.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub struct Channel {
    pub lanes: i32,
    /// For each link, as (source's row, target's row): the source's lane, the row across, the target's lane.
    pub turns: HashMap<(i32, i32), [i32; 3]>,
}

/// For each row, those that it is linked to.
type Partners = BTreeMap<i32, BTreeSet<i32>>;

/// The sources or the targets.
#[derive(Default)]
struct Side {
    bundles: Vec<Bundle>,
    /// By row.
    owners: HashMap<i32, usize>,
}

#[derive(Default)]
struct Bundle {
    rows: Vec<i32>,
    partners: usize,
    /// The rows on which its links cross the middle.
    across: Vec<i32>,
    /// Those that use one of its rows to cross, and so need their lanes nearer the middle.
    inner: Vec<usize>,
}

impl Channel {
    /// Each link is (source's row, target's row).
    pub fn new(links: &[(i32, i32)]) -> Self {
        let (ahead, behind) =
            (partners(links.iter().copied()), partners(links.iter().map(|&(from, to)| (to, from))));
        let (mut sources, mut targets) = (Side::new(&ahead, &behind), Side::new(&behind, &ahead));
        let mut pairs: Vec<_> =
            links.iter().map(|(from, to)| (sources.owners[from], targets.owners[to])).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs.iter().for_each(|&(from, _)| sources.bundles[from].partners += 1);
        pairs.iter().for_each(|&(_, to)| targets.bundles[to].partners += 1);
        // Straight lines choose first, then those that need only one lane.
        pairs.sort_by_key(|&(from, to)| {
            let (from, to) = (&sources.bundles[from], &targets.bundles[to]);
            let (one, other) = nearest(from, to);
            (one != other, !from.is_single() && !to.is_single(), one.abs_diff(other))
        });
        let (mut across, mut taken) = (HashMap::new(), HashSet::new());
        for (from, to) in pairs {
            let is_free =
                |row: &i32| !taken.contains(row) && sources.allows(from, *row) && targets.allows(to, *row);
            let row = choices(&sources.bundles[from], &targets.bundles[to]).find(is_free).unwrap_or_default();
            taken.insert(row);
            sources.cross(from, row);
            targets.cross(to, row);
            across.insert((from, to), row);
        }
        let (left, right) = (sources.lanes(), targets.lanes());
        let lanes = [&left, &right].map(|side| side.iter().flatten().max().map_or(0, |last| last + 1));
        let turn = |&link @ (from, to): &(i32, i32)| {
            let (from, to) = (sources.owners[&from], targets.owners[&to]);
            let last = lanes[0] + lanes[1] - 1;
            (link, [left[from].unwrap_or(0), across[&(from, to)], last - right[to].unwrap_or(0)])
        };
        Self { lanes: lanes[0] + lanes[1], turns: links.iter().map(turn).collect() }
    }
}

/// From (own row, partner's row).
fn partners(links: impl Iterator<Item = (i32, i32)>) -> Partners {
    let mut all = Partners::new();
    links.for_each(|(own, partner)| _ = all.entry(own).or_default().insert(partner));
    all
}

/// A row of each, as close as they come.
fn nearest(from: &Bundle, to: &Bundle) -> (i32, i32) {
    let pairs = from.rows.iter().flat_map(|&one| to.rows.iter().map(move |&other| (one, other)));
    pairs.min_by_key(|(one, other)| one.abs_diff(*other)).unwrap_or_default()
}

/// The rows on which a link could cross the middle, best first. There is no end to them.
fn choices(from: &Bundle, to: &Bundle) -> impl Iterator<Item = i32> + use<> {
    let (one, other) = nearest(from, to);
    let own = if from.is_single() && !to.is_single() { [one, other] } else { [other, one] };
    let halfway = (one + other).div_euclid(2);
    own.into_iter().chain((0..).flat_map(move |distance| [halfway - distance, halfway + distance + 1]))
}

impl Side {
    fn new(own: &Partners, other: &Partners) -> Self {
        let (mut side, mut known) = (Self::default(), HashMap::new());
        for (&row, partners) in own {
            let peers: BTreeSet<_> = partners.iter().flat_map(|partner| &other[partner]).collect();
            // Those with one partner do better to meet its lane, each on its own row.
            let shares = partners.len() > 1 && peers.iter().all(|peer| own[peer] == *partners);
            let new = side.bundles.len();
            let bundle = if shares { *known.entry(partners).or_insert(new) } else { new };
            side.bundles.extend((bundle == new).then(Bundle::default));
            side.bundles[bundle].rows.push(row);
            side.owners.insert(row, bundle);
        }
        side
    }

    /// Another's row will do, unless that one's lane already has to be nearer the middle.
    fn allows(&self, bundle: usize, row: i32) -> bool {
        let Some(&owner) = self.owners.get(&row).filter(|&&owner| owner != bundle) else { return true };
        let (mut waiting, mut seen) = (vec![bundle], HashSet::new());
        while let Some(next) = waiting.pop() {
            waiting.extend(self.bundles[next].inner.iter().filter(|&&inner| seen.insert(inner)));
        }
        !seen.contains(&owner)
    }

    fn cross(&mut self, bundle: usize, row: i32) {
        self.bundles[bundle].across.push(row);
        if let Some(&owner) = self.owners.get(&row).filter(|&&owner| owner != bundle) {
            self.bundles[owner].inner.push(bundle);
        }
    }

    /// Each bundle's lane if it needs one, counted toward the middle. The next to be placed is the one
    /// that saves the most crossings by lying outside the rest.
    fn lanes(&self) -> Vec<Option<i32>> {
        let (bundles, spans): (_, Vec<_>) = (&self.bundles, self.bundles.iter().map(Bundle::span).collect());
        let within =
            |rows: &[i32], of: usize| rows.iter().filter(|row| spans[of].contains(row)).count() as i32;
        let crossings =
            |outer: usize, inner| within(&bundles[outer].across, inner) + within(&bundles[inner].rows, outer);
        let regret = |one, other| crossings(one, other) - crossings(other, one);
        let mut left: Vec<_> = (0..bundles.len()).filter(|&it| spans[it].start() < spans[it].end()).collect();
        let mut regrets: Vec<i32> =
            (0..bundles.len()).map(|it| left.iter().map(|&other| regret(it, other)).sum()).collect();
        let (mut lanes, mut outer) = (vec![None; bundles.len()], vec![0; bundles.len()]);
        bundles.iter().flat_map(|bundle| &bundle.inner).for_each(|&inner| outer[inner] += 1);
        while let Some(next) = left.iter().copied().filter(|&it| outer[it] == 0).min_by_key(|&it| regrets[it])
        {
            // One lane that ended just above another would look like part of it.
            let meets = |&it: &usize| {
                spans[it].start() - 1 <= *spans[next].end() && spans[next].start() - 1 <= *spans[it].end()
            };
            lanes[next] = Some(
                (0..bundles.len()).filter(meets).filter_map(|it| Some(lanes[it]? + 1)).max().unwrap_or(0),
            );
            left.retain(|&it| it != next);
            left.iter().for_each(|&it| regrets[it] -= regret(it, next));
            bundles[next].inner.iter().for_each(|&inner| outer[inner] -= 1);
        }
        lanes
    }
}

impl Bundle {
    fn is_single(&self) -> bool {
        self.rows.len() == 1 && self.partners == 1
    }

    fn span(&self) -> std::ops::RangeInclusive<i32> {
        let all = || self.rows.iter().chain(&self.across).copied();
        all().min().unwrap_or(0)..=all().max().unwrap_or(0)
    }
}
