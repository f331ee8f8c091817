//! How the cost of each verb and view grows with the plan, on plans of several shapes.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::screen::press_each;
use crate::support::Home;
use crate::terminal::Terminal;
use crate::{plan, quantile, verbs};

pub const SHAPES: [&str; 7] = ["random", "chain", "fan", "blocked", "closed", "notes", "history"];
/// Tasks, and agents.
const SIZES: [(usize, usize); 3] = [(100, 1), (10_000, 10), (100_000, 100)];
const RUNS: usize = 5;

/// What these cost should not depend on the plan. `@` is a task in the middle, and `#` the run.
const ON_ONE_THING: &[&str] = &[
    "task show @",
    "task notes @",
    "task next",
    "task owned-by worker-1",
    "task add new_# --title New",
    "task note @ Seen",
    "task update @ --impact 1#",
    "task block new_# --by @",
    "task unblock new_# --by @",
    "task block @ --by new_#",
    "task reparent new_# --blocked-by task_0",
    "task park new_# --why Later",
    "task unpark new_#",
    "task claim new_# --for worker-1",
    "task release new_#",
    "task claim --next --for worker-1",
    "task auto new_# --cli sh",
    "task close new_#",
    "task wait new_#",
    "task open new_#",
    "task delete new_# --yes",
    "agent show worker-1",
    "agent send worker-1 true",
    "agent read worker-1",
    "msg send worker-1 Hello#",
    "msg inbox",
    "human-needed Which#? --no-stop",
    "log",
    "log Hello",
    "undo",
    "state --line",
];

const ON_THE_WHOLE: &[&str] = &[
    "task list",
    "task list --json",
    "task next -n 0 --json",
    "task tree @",
    "task tree --format dot",
    "agent list",
    "workstream list",
    "workstream teardown",
    "log --grep nowhere",
    "next --dry",
    "usage",
    "state",
    "state --json",
    "doctor",
];

/// From the cards to a view, and back.
const VIEWS: [(&str, &str); 7] = [
    ("All tasks", "tq"),
    ("All tasks, sorted", "tsq"),
    ("All tasks, filtered", "t/a\rqq"),
    ("Blocked", "&q"),
    ("Tracks", "@q"),
    ("graph", "gq"),
    ("forest", "gvq"),
];

/// Milliseconds, and peak MiB where that is taken.
type Cost = (f64, Option<f64>);

pub fn run(shape: &str) {
    let costs = SIZES.map(|(tasks, agents)| measure(shape, tasks, agents));
    println!(
        "\n{:42}{:>9}{:>9}{:>9}{:>7}{:>8}{:>7}",
        format!("{shape}, in ms"),
        100,
        10_000,
        100_000,
        "growth",
        "MiB",
        "growth"
    );
    for (at, (what, (large, memory))) in costs[2].iter().enumerate() {
        let ((small, _), (middle, less)) = (costs[0][at].1, costs[1][at].1);
        let (growth, swelling) = (large / middle, memory.zip(less).map(|(more, less)| more / less));
        let is_met = match ON_ONE_THING.contains(what) {
            true => *large <= 2.5 * small,
            false => growth.max(swelling.unwrap_or(0.0)) <= 15.0,
        };
        let [memory, swelling] =
            [*memory, swelling].map(|it| it.map_or(String::new(), |it| format!("{it:.1}")));
        let verdict = if is_met { "" } else { "  MISSED" };
        println!(
            "{what:42}{small:>9.1}{middle:>9.1}{large:>9.1}{growth:>7.1}{memory:>8}{swelling:>7}{verdict}"
        );
    }
}

fn measure(shape: &str, tasks: usize, agents: usize) -> Vec<(&'static str, Cost)> {
    let home = Home::new();
    std::fs::write(home.project().join("plan"), lines(shape, tasks)).unwrap();
    let mut costs = vec![("import", once(&home, "import plan"))];
    let set = |status: &str, share: f64| {
        home.ok(&format!(
            "sql \"UPDATE tasks SET status = '{status}' WHERE id <= {}\"",
            tasks as f64 * share
        ));
    };
    match shape {
        "closed" => set("CLOSED", 0.95),
        "history" => ["CLOSED", "OPEN"].repeat(2).into_iter().for_each(|status| set(status, 1.0)),
        "random" | "notes" => set("CLOSED", 0.2),
        _ => {}
    }
    // So that there is something to claim in any shape.
    (0..RUNS).for_each(|run| drop(home.ok(&format!("task add big/spare_{run} --title Spare"))));
    (1..=agents).for_each(|number| drop(home.ok(&format!("agent spawn big/worker-{number} --cli sh"))));
    let words = |line: &str, run: usize| {
        line.replace('@', &format!("task_{}", tasks / 2)).replace('#', &run.to_string())
    };
    for &line in ON_ONE_THING {
        let time = |run| verbs::time(home.mu(&format!("{} -w big", words(line, run))).stderr(Stdio::null()));
        costs.push((line, (quantile(&(0..RUNS).map(time).collect::<Vec<_>>(), 0.5), None)));
    }
    let fastest =
        |line| (0..3).map(|_| once(&home, &words(line, 0))).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    costs.extend(ON_THE_WHOLE.iter().map(|&line| (line, fastest(line))));
    let slow = ["doctor --deep", "db backup copy.db", "rebuild rebuilt.db"];
    costs.extend(slow.map(|line| (line, once(&home, line))));

    let mut terminal = Terminal::open(&home);
    let first = terminal.frame(|screen| screen.contains("worker-1")) - terminal.started;
    std::thread::sleep(Duration::from_secs(1));
    costs.push(("dashboard: first frame", (quantile(&[first], 0.5), Some(terminal.mebibytes("VmRSS")))));
    for (view, keys) in VIEWS {
        let slowest = |_| press_each(&mut terminal, keys, "").into_iter().max().unwrap();
        costs.push((view, (quantile(&(0..3).map(slowest).collect::<Vec<_>>(), 0.5), None)));
    }
    costs
}

/// GNU time tells the peak memory.
fn once(home: &Home, line: &str) -> Cost {
    let (mut command, peak) =
        (home.command(which::which("time").expect("this needs GNU time")), home.root.join("peak"));
    command.args(["-f", "%M", "-o"]).arg(&peak).arg("mu").args(line.split(' ')).args(["-w", "big"]);
    let took = verbs::time(command.stderr(Stdio::null()));
    let kibibytes: f64 = std::fs::read_to_string(peak).unwrap().trim().parse().unwrap();
    (quantile(&[took], 0.5), Some(kibibytes / 1024.0))
}

fn lines(shape: &str, tasks: usize) -> String {
    let mut random = fastrand::Rng::with_seed(10);
    let line = |number: usize| {
        let blockers = match shape {
            _ if number == 0 => Vec::new(),
            "chain" => vec![number - 1],
            // One task blocks all, and all block the last.
            "fan" if number + 1 == tasks => (1..number).collect(),
            "fan" => vec![0],
            _ => (0..3).map(|_| random.usize(..number)).collect(),
        };
        let words = if shape == "notes" && number.is_multiple_of(10) { 2000 } else { 5 };
        let note: Vec<_> = (0..words).map(|_| random.choice(plan::WORDS).unwrap()).collect();
        let blockers: Vec<_> = blockers.iter().map(|it| format!("task_{it}")).collect();
        let id = format!("task_{number}");
        json!({ "id": id, "title": note[..5].join(" "), "blockedBy": blockers, "note": note.join(" ") })
            .to_string()
            + "\n"
    };
    match shape {
        "random" | "closed" | "history" => plan::lines(tasks),
        _ => (0..tasks).map(line).collect(),
    }
}
