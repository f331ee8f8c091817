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
const RUNS: usize = 9;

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
    "task open new_#",
    "task delete new_# --yes",
    "agent send worker-1 true",
    "agent read worker-1",
    "msg send worker-1 Hello#",
    "msg inbox",
    "human-needed Which#? --no-stop",
    "log",
    "log Hello",
    "undo",
];

/// These look at every task, or at every agent.
const ON_THE_WHOLE: &[&str] = &[
    "task list",
    "task list --json",
    "task next -n 0 --json",
    "task tree @",
    "task tree --format dot",
    "agent list",
    "agent show worker-1",
    "task wait done",
    "state --line",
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

/// With the peak MiB, where that is taken.
type Cost = (Duration, Option<f64>);

/// A plan of one size.
struct Site {
    home: Home,
    middle: String,
}

pub fn run(shape: &str) {
    let title = format!("{shape}, in ms");
    println!("\n{title:42}{:>9}{:>9}{:>9}{:>7}{:>8}{:>7}", 100, 10_000, 100_000, "growth", "MiB", "growth");
    let sites = SIZES.map(|(tasks, _)| Site { home: Home::new(), middle: format!("task_{}", tasks / 2) });
    let homes = || sites.iter().map(|site| &site.home).zip(SIZES);
    for (home, (tasks, _)) in homes() {
        std::fs::write(home.project().join("plan"), lines(shape, tasks)).unwrap();
    }
    report("import", 1, |size, _| once(&sites[size].home, "import plan"));
    homes().for_each(|(home, (tasks, agents))| staff(home, shape, tasks, agents));

    let words = |line: &str, size: usize, run: usize| {
        line.replace('@', &sites[size].middle).replace('#', &run.to_string())
    };
    for line in ON_ONE_THING {
        report(line, RUNS, |size, run| {
            let mut command = sites[size].home.mu(&format!("{} -w big", words(line, size, run)));
            (verbs::time(command.stderr(Stdio::null())), None)
        });
    }
    for line in ON_THE_WHOLE {
        report(line, 3, |size, run| once(&sites[size].home, &words(line, size, run)));
    }
    for line in ["doctor --deep", "db backup copy.db", "rebuild rebuilt.db"] {
        report(line, 1, |size, _| once(&sites[size].home, line));
    }

    let mut terminals = Vec::new();
    report("dashboard: first frame", 1, |size, _| {
        let mut terminal = Terminal::open(&sites[size].home);
        let took = terminal.frame(|screen| screen.contains("worker-1")) - terminal.started;
        std::thread::sleep(Duration::from_secs(2));
        let memory = terminal.mebibytes("VmRSS");
        terminals.push(terminal);
        (took, Some(memory))
    });
    for (view, keys) in VIEWS {
        report(view, 3, |size, _| {
            (press_each(&mut terminals[size], keys, "").into_iter().max().unwrap(), None)
        });
    }
}

/// The sizes take turns, so that drift affects all alike. `measure` gets the size's position, and the run.
fn report(what: &str, runs: usize, mut measure: impl FnMut(usize, usize) -> Cost) {
    let costs: Vec<_> = (0..runs).map(|run| [0, 1, 2].map(|size| measure(size, run))).collect();
    let [small, middle, large] =
        [0, 1, 2].map(|size| quantile(&Vec::from_iter(costs.iter().map(|it| it[size].0)), 0.5));
    let memory = costs[0][2].1;
    let (growth, swelling) = (large / middle, memory.zip(costs[0][1].1).map(|(more, less)| more / less));
    let is_met = match ON_ONE_THING.contains(&what) {
        true => large <= 2.0 * small,
        false => growth.max(swelling.unwrap_or(0.0)) <= 15.0,
    };
    let [memory, swelling] = [memory, swelling].map(|it| it.map_or(String::new(), |it| format!("{it:.1}")));
    let verdict = if is_met { "" } else { "  MISSED" };
    println!("{what:42}{small:>9.1}{middle:>9.1}{large:>9.1}{growth:>7.1}{memory:>8}{swelling:>7}{verdict}");
}

fn staff(home: &Home, shape: &str, tasks: usize, agents: usize) {
    let set = |status: &str, percent: usize| {
        home.ok(&format!(
            "sql \"UPDATE tasks SET status = '{status}' WHERE id <= {}\"",
            tasks * percent / 100
        ));
    };
    match shape {
        "closed" => set("CLOSED", 95),
        "history" => ["CLOSED", "OPEN"].repeat(2).into_iter().for_each(|status| set(status, 100)),
        "random" | "notes" => set("CLOSED", 20),
        _ => {}
    }
    // So that there is something to claim in any shape.
    (0..RUNS).for_each(|run| drop(home.ok(&format!("task add big/spare_{run} --title Spare"))));
    home.ok("task add big/done --title Done");
    home.ok("task close big/done");
    (1..=agents).for_each(|number| drop(home.ok(&format!("agent spawn big/worker-{number} --cli sh"))));
}

/// GNU time tells the peak memory.
fn once(home: &Home, line: &str) -> Cost {
    let (mut command, peak) =
        (home.command(which::which("time").expect("this needs GNU time")), home.root.join("peak"));
    command.args(["-f", "%M", "-o"]).arg(&peak).arg("mu").args(line.split(' ')).env("MU_SESSION", "big");
    let took = verbs::time(command.stderr(Stdio::null()));
    let kibibytes: f64 = std::fs::read_to_string(peak).unwrap().trim().parse().unwrap();
    (took, Some(kibibytes / 1024.0))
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
