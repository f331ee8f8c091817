//! Each verb as a whole process, taking turns with the floor so that drift affects both alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Home;
use crate::{Target, quantile, row};

const RUNS: usize = 60;

pub fn floor(home: &Home) -> f64 {
    quantile(&(0..RUNS).map(|_| time(&mut one_row(home))).collect::<Vec<_>>(), 0.5)
}

pub fn each(home: &Home, tasks: usize) {
    let ready = home.json("task next -n 0 -w big");
    let ready = |run: usize| ready["items"][run]["name"].as_str().unwrap().to_owned();
    let measure =
        |what, target, runs, line: &dyn Fn(usize) -> String| measure(home, what, target, runs, line);
    measure("task show", Target::Floors(1.5), RUNS, &|run| {
        format!("task show task_{} -w big", run * tasks / RUNS)
    });
    measure("task next", Target::Floors(1.5), RUNS, &|_| "task next -w big".into());
    measure("all ready tasks as JSON", Target::Floors(3.5), RUNS, &|_| "task next -n 0 --json -w big".into());
    measure("task add", Target::Floors(2.5), RUNS, &|run| {
        format!("task add new_{run} --title New -b task_{} -w big", tasks - 1)
    });
    measure("task claim", Target::Floors(2.5), RUNS, &|run| {
        format!("task claim {} --self -w big", ready(RUNS + run))
    });
    measure("task claim --for, with a workspace", Target::Floors(2.5), RUNS, &|run| {
        format!("task claim {} --for worker-1 -w big", ready(run))
    });
    let mut git = home.command("git");
    git.args(["rev-list", "--count", "main", "--not", "HEAD"])
        .current_dir(home.state().join("workspaces/big/worker-1"));
    beside_the_floor(home, "  the git call in it, alone", Target::None, RUNS, &mut |_| time(&mut git));
    measure("task close", Target::Floors(2.5), RUNS, &|run| format!("task close {} -w big", ready(run)));
    hook(home);
    measure("state --line", Target::None, 10, &|_| "state --line".into());
    measure("state --json", Target::None, 10, &|_| "state --json -w big".into());
}

pub fn measure(home: &Home, what: &str, target: Target, runs: usize, line: &dyn Fn(usize) -> String) {
    beside_the_floor(home, what, target, runs, &mut |run| time(&mut home.mu(&line(run))));
}

fn beside_the_floor(
    home: &Home,
    what: &str,
    target: Target,
    runs: usize,
    own: &mut dyn FnMut(usize) -> Duration,
) {
    let pair = |run| (time(&mut one_row(home)), own(run));
    let (floors, own): (Vec<_>, Vec<_>) = (0..runs).map(pair).unzip();
    row(what, quantile(&own, 0.5), Some(quantile(&own, 0.5) / quantile(&floors, 0.5)), target);
}

/// A prompt, a tool and the turn's end in turn, so that two of three events change the state.
fn hook(home: &Home) {
    let run = home.json("agent show worker-2 -w big")["agent"]["incarnation"].as_str().unwrap().to_owned();
    let payload = home.root.join("payload.json");
    let pair = |event| {
        let input = serde_json::json!({ "command": "cargo test" });
        let text = serde_json::json!({ "hook_event_name": event, "session_id": "s", "tool_name": "Bash", "tool_input": input });
        std::fs::write(&payload, text.to_string()).unwrap();
        let mut hook = home.mu("hook claude");
        let own = time(hook.env("MU_AGENT_RUN", &run).stdin(std::fs::File::open(&payload).unwrap()));
        // The pane's border is still being relabelled, which must not slow the floor.
        std::thread::sleep(Duration::from_millis(20));
        (time(&mut one_row(home)), own)
    };
    let (floors, own): (Vec<_>, Vec<_>) =
        ["UserPromptSubmit", "PreToolUse", "Stop"].repeat(RUNS / 3).into_iter().map(pair).unzip();
    assert_eq!(home.json("agent show worker-2 -w big")["agent"]["source"], "hook");
    row("hook", quantile(&own, 0.5), Some(quantile(&own, 0.5) / quantile(&floors, 0.5)), Target::Floors(2.5));
}

fn one_row(home: &Home) -> Command {
    let mut sqlite = home.command(which::which("sqlite3").expect("the floor needs sqlite3"));
    sqlite.arg(home.db()).arg("SELECT title FROM tasks WHERE id = 1");
    sqlite
}

pub fn time(command: &mut Command) -> Duration {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
    started.elapsed()
}
