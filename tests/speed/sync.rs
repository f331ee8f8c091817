//! Taking in another machine's ops, and what sync adds to a command when nothing is new.

use std::time::Duration;

use crate::support::{Home, finish};
use crate::verbs::{floor, time};
use crate::{Target, plan, quantile, row};

/// A plan of this many tasks is 20,000 ops, give or take 100.
const TASKS: usize = 7080;

pub fn ingest() {
    let source = Home::new();
    let synced = |home: &Home, line: &str| {
        let mut command = home.mu(line);
        command.env("MU_SYNC_DIR", source.root.join("sync"));
        command
    };
    source.import("big", &plan::lines(TASKS));
    let sent = finish(&mut synced(&source, "sync --json"), "").succeeded();
    let ops = serde_json::from_str::<serde_json::Value>(&sent).unwrap()["flushed"].clone();
    let once = |_| {
        let peer = Home::new();
        peer.ok("workstream list");
        (time(&mut synced(&peer, "sync")), floor(&peer))
    };
    let (took, mut floors): (Vec<_>, Vec<_>) = (0..9).map(once).unzip();
    floors.sort_by(f64::total_cmp);
    row(
        &format!("ingest of {ops} ops"),
        quantile(&took, 0.5),
        Some(quantile(&took, 0.5) / floors[4]),
        Target::Ms(400.0),
    );

    for copies in [0, 9] {
        (0..copies).for_each(|copy| source.import(&format!("more{copy}"), &plan::lines(TASKS)));
        time(&mut synced(&source, "sync"));
        let line = "task next -w big";
        let (off, on): (Vec<Duration>, Vec<_>) =
            (0..200).map(|_| (time(&mut source.mu(line)), time(&mut synced(&source, line)))).unzip();
        let what = format!("sync adds, with {},000 ops", 20 * (copies + 1));
        row(&what, quantile(&on, 0.5) - quantile(&off, 0.5), None, Target::Ms(1.0));
    }
}
