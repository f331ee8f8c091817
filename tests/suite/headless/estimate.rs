//! The finish estimate, on simulated crews whose finish is known.

use fastrand::Rng;
use mu::board::Plan;
use mu::model::graph::Toward;
use mu::model::pace::Unknown;
use mu::model::{State, Substate, Task, TaskId, Time, Uid};

const HOUR: f64 = 3_600_000.0;

/// A plan, and when each task was claimed and closed by a crew that takes whatever is ready.
fn simulate(rng: &mut Rng) -> (Plan, Vec<(Time, Time)>) {
    let (count, reach) = (rng.i64(30..150), rng.choice([2, 10, 40]).unwrap());
    let task = |id| Task {
        id: TaskId(id),
        uid: Uid(id),
        name: id.to_string(),
        title: String::new(),
        state: State::default(),
        impact: 50,
        effort_days: rng.choice([0.5, 1.0, 1.0, 2.0, 3.0]).unwrap(),
        owner: None,
        created_at: Time(0),
        updated_at: Time(0),
    };
    let tasks = (0..count).map(task).collect();
    let blockers =
        |id: i64| (0..rng.u8(..3)).map(|_| (TaskId(id - rng.i64(1..=reach)), TaskId(id))).collect::<Vec<_>>();
    let plan = Plan::of(tasks, &(0..count).flat_map(blockers).collect::<Vec<_>>());
    // Efforts are off by a log-normal factor, which for the worst crews is often 2 or more.
    let (mut free, noise) = (vec![0; rng.usize(1..=8)], rng.choice([0.2, 0.5, 0.8]).unwrap());
    let mut times: Vec<Option<(Time, Time)>> = vec![None; plan.tasks.len()];
    for _ in 0..count {
        free.sort_unstable();
        let start = |task: usize| {
            let ends = plan.graph.next(task, Toward::Blockers).iter().map(|&it| Some(times[it]?.1.0));
            ends.chain([Some(free[0])]).collect::<Option<Vec<_>>>()?.into_iter().max().zip(Some(task))
        };
        let (from, task) =
            (0..times.len()).filter(|&it| times[it].is_none()).filter_map(start).min().unwrap();
        let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
        free[0] = from + (plan.tasks[task].effort_days * HOUR * (noise * normal).exp()) as i64;
        times[task] = Some((Time(from), Time(free[0])));
    }
    (plan, times.into_iter().flatten().collect())
}

fn at(now: Time, plan: &Plan, times: &[(Time, Time)]) -> Plan {
    let then = |(task, &(from, to)): (&Task, &(Time, Time))| {
        let substate = [Substate::Todo, Substate::Active, Substate::Done]
            [usize::from(from <= now) + usize::from(to <= now)];
        let [claimed_at, closed_at] = [from, to].map(|time| Some(time).filter(|&time| time <= now));
        Task { state: State { substate, claimed_at, closed_at, ..State::default() }, ..task.clone() }
    };
    let from = |task: usize| {
        plan.graph
            .next(task, Toward::Dependents)
            .iter()
            .map(move |&to| (TaskId(task as i64), TaskId(to as i64)))
    };
    Plan::of(
        plan.tasks.iter().zip(times).map(then).collect(),
        &(0..times.len()).flat_map(from).collect::<Vec<_>>(),
    )
}

#[test]
fn the_range_holds_the_true_finish_for_most_crews_and_is_narrow_enough_to_use() {
    for share in [0.25, 0.5, 0.75] {
        let (mut held, mut widths) = (0, Vec::new());
        for seed in 0..200 {
            let (plan, times) = simulate(&mut Rng::with_seed(seed));
            let finish = times.iter().map(|(_, to)| *to).max().unwrap();
            let now = Time((finish.0 as f64 * share) as i64);
            let Ok(estimate) = at(now, &plan, &times).estimate(now) else { continue };
            held += usize::from((estimate.earliest..=estimate.latest).contains(&finish));
            widths.push((estimate.latest.0 - now.0) as f64 / (estimate.earliest.0 - now.0) as f64);
        }
        widths.sort_by(f64::total_cmp);
        let (given, width) = (widths.len(), widths[widths.len() / 2]);
        println!("{share} of the way: {held} of {given} held, and the median range is {width:.1} to 1");
        assert!(given >= 180 && held * 100 >= given * 80 && width < 3.0);
    }
}

#[test]
fn there_is_none_with_too_little_history_or_nothing_left() {
    let (plan, mut times) = simulate(&mut Rng::with_seed(1));
    let mut ends: Vec<_> = times.iter().map(|(_, to)| *to).collect();
    ends.sort();
    let unknown = |now, times: &[_]| at(now, &plan, times).estimate(now).err();
    assert_eq!([ends[4], ends[5]].map(|now| unknown(now, &times)), [Some(Unknown::TooFew), None]);
    assert_eq!(unknown(ends[ends.len() - 1], &times), Some(Unknown::NothingLeft));
    times[..20].fill((Time(0), Time(1)));
    assert_eq!(unknown(Time(2), &times), Some(Unknown::TooFew), "twenty closed in one go");
}
