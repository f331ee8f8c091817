//! How soon a wait ends once the command that it waited for has returned.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::Home;
use crate::{Target, quantile, row};

const RUNS: u64 = 30;

pub fn wake(home: &Home, floor: f64) {
    let sample = |run: u64| {
        let task = format!("big/awaited_{run}");
        home.ok(&format!("task add awaited_{run} --title Awaited -w big"));
        let mut waiter =
            home.mu(&format!("task wait {task} --timeout 30")).stdout(Stdio::null()).spawn().unwrap();
        // Long enough for it to be asleep, and uneven so that commits fall all over its cycle.
        std::thread::sleep(Duration::from_millis(200 + 37 * run));
        assert!(waiter.try_wait().unwrap().is_none());
        home.ok(&format!("task close {task}"));
        let committed = Instant::now();
        assert!(waiter.wait().unwrap().success());
        committed.elapsed()
    };
    let median = quantile(&(0..RUNS).map(sample).collect::<Vec<_>>(), 0.5);
    row("a wait wakes", median, Some(median / floor), Target::Ms(50.0));
}
