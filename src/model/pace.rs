//! When a plan will be finished, going by how its latest tasks went. `docs/views.md` has the method.

use super::Time;

/// A task that was done.
#[derive(Clone, Copy, Debug)]
pub struct Done {
    pub effort: f64,
    pub claimed: Option<Time>,
    pub closed: Time,
}

/// Tasks still to do: how many, and their days of effort.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub tasks: usize,
    pub effort: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub earliest: Time,
    pub latest: Time,
    /// How many finished tasks it rests on.
    pub sample: usize,
}

/// Why there is no estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    NothingLeft,
    TooFew,
    /// Nothing has been finished for longer than the sample took.
    Stalled,
}

pub const FEWEST: usize = 5;
pub const MOST: usize = 40;
/// Tasks closed this close together were closed in one go, and are one piece of evidence.
const ONE_GO_MS: i64 = 1000;
/// Standard errors on either side.
const CONFIDENCE: f64 = 1.645;
/// No crew is taken to be steadier than this, whatever a few tasks suggest.
const LEAST_SPREAD: f64 = 0.4;

/// `done` is latest first. `chain` is the part of `left` on the critical path.
pub fn estimate(done: &[Done], left: Load, chain: Load, now: Time) -> Result<Estimate, Unknown> {
    if left.tasks == 0 {
        return Err(Unknown::NothingLeft);
    }
    // The oldest one only marks where the sample starts.
    let [sample @ .., before] = &done[..done.len().min(MOST + 1)] else { return Err(Unknown::TooFew) };
    let gaps = done.windows(2).take(sample.len()).map(|pair| pair[0].closed.0 - pair[1].closed.0);
    let occasions = gaps.filter(|&gap| gap >= ONE_GO_MS).count();
    if occasions < FEWEST {
        return Err(Unknown::TooFew);
    }
    if now.since(sample[0].closed) > sample[0].closed.since(before.closed) {
        return Err(Unknown::Stalled);
    }
    let effort: f64 = sample.iter().map(|task| task.effort).sum();
    let by_crew = left.effort * (now.0 - before.closed.0) as f64 / effort;

    let timed = sample
        .iter()
        .filter_map(|task| Some((task.closed.since(task.claimed?).as_millis() as f64, task.effort)));
    let timed: Vec<_> = timed.collect();
    let (took, planned) = timed.iter().fold((0.0, 0.0), |sum, task| (sum.0 + task.0, sum.1 + task.1));
    let (by_chain, spread) = if timed.len() >= FEWEST && took > 0.0 {
        let miss = |&(ms, effort): &(f64, f64)| (ms - effort * took / planned).powi(2);
        let variance = timed.iter().map(miss).sum::<f64>() / (timed.len() - 1) as f64;
        (chain.effort * took / planned, (variance.sqrt() * timed.len() as f64 / took).max(LEAST_SPREAD))
    } else {
        (0.0, 1.0)
    };

    let (longer, shorter) = (by_crew.max(by_chain), by_crew.min(by_chain));
    let ahead = if by_chain > by_crew { chain.tasks } else { left.tasks };
    let factor = libm::exp(CONFIDENCE * spread * (1.0 / occasions as f64 + 1.0 / ahead as f64).sqrt());
    let after = |ms: f64| Time(now.0.saturating_add(ms as i64));
    Ok(Estimate {
        earliest: after(longer / factor),
        latest: after((longer + shorter / 4.0) * factor),
        sample: sample.len(),
    })
}
