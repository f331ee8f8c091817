//! `cargo bench`: the speed targets, measured on the release binary beside the floor.
//! `cargo bench -- 100000 verbs` picks the plan's size and the parts, which docs/performance.md lists.
#![allow(clippy::unwrap_used)]

mod executor;
mod messages;
mod peers;
mod plan;
mod scale;
mod screen;
mod soak;
#[path = "../support/mod.rs"]
mod support;
mod sync;
mod terminal;
mod verbs;
mod views;
mod waits;

use std::time::Duration;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let (sizes, parts): (Vec<_>, Vec<_>) = words.iter().partition(|word| word.parse::<usize>().is_ok());
    let sizes: Vec<usize> = if sizes.is_empty() {
        vec![1000, 10_000]
    } else {
        sizes.iter().map(|size| size.parse().unwrap()).collect()
    };
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|word| *word == part);
    if wants("graphs") {
        views::graphs();
    }
    if wants("history") {
        views::history();
    }
    if wants("sync") {
        sync::ingest();
    }
    if wants("messages") {
        messages::run();
    }
    if wants("executor") {
        executor::run();
    }
    // These take long or need other programs, so they run only when they are named.
    let is_named = |part: &str| parts.iter().any(|word| *word == part);
    scale::SHAPES
        .into_iter()
        .filter(|shape| is_named("scale") || is_named(&format!("scale-{shape}")))
        .for_each(scale::run);
    if is_named("peers") {
        peers::run();
    }
    if is_named("soak") {
        soak::run();
    }
    let needs_a_crew = ["verbs", "screen", "keys", "idle", "waits"].into_iter().any(wants);
    for tasks in sizes.into_iter().filter(|_| needs_a_crew) {
        let home = plan::crew_at_work(tasks);
        println!(
            "\n{tasks} tasks, 8 agents with workspaces\n{:34}{:>12}{:>10}   target",
            "", "measured", "x floor"
        );
        let floor = verbs::floor(&home);
        row("floor: sqlite3 reads one row", floor, Some(1.0), Target::None);
        if tasks > 10_000 {
            println!("(the targets are set for up to 10,000 tasks)");
        }
        if wants("screen") {
            screen::first_frame(&home, tasks, floor);
            screen::commit_to_screen(&home, floor);
            screen::edit_to_screen(&home);
            screen::death_to_screen(&home);
        }
        if wants("keys") {
            screen::keys(&home);
        }
        if wants("idle") {
            screen::idle(&home, tasks);
        }
        if wants("waits") {
            waits::wake(&home, floor);
        }
        if wants("verbs") {
            verbs::each(&home, tasks);
        }
    }
}

enum Target {
    None,
    Floors(f64),
    Ms(f64),
}

fn row(what: &str, ms: f64, floors: Option<f64>, target: Target) {
    let verdict = match target {
        Target::None => String::new(),
        Target::Floors(most) => verdict(floors.unwrap() <= most, &format!("{most} x floor")),
        Target::Ms(most) => verdict(ms <= most, &format!("{most} ms")),
    };
    println!(
        "{what:34}{ms:>9.1} ms{:>10}   {verdict}",
        floors.map_or(String::new(), |floors| format!("{floors:.2}"))
    );
}

fn verdict(met: bool, target: &str) -> String {
    format!("{target:13}{}", if met { "met" } else { "MISSED" })
}

/// In milliseconds.
fn quantile(samples: &[Duration], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort();
    sorted[((sorted.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1000.0
}
