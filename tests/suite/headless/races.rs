//! Many writers at once, and one that is killed.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::fixtures::auth;
use crate::support::{Home, MU, Outcome, eventually};

/// Starts the commands behind a gate, which opens for all of them when its pipe is closed.
fn at_once(home: &Home, count: usize, line: impl Fn(usize) -> String) -> Vec<Outcome> {
    let (gate, opener) = std::io::pipe().unwrap();
    let start = |n| {
        let mut command = home.command("sh");
        command.args(["-c", r#"read -r _; exec "$@""#, "sh", MU]).args(shlex::split(&line(n)).unwrap());
        command
            .stdin(gate.try_clone().unwrap())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..count).map(start).collect();
    drop(opener);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let outputs = children.into_iter().map(|child| child.wait_with_output().unwrap());
    outputs
        .map(|output| Outcome {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        })
        .collect()
}

/// What the successes printed. The others have to end with `code`.
fn winners(outcomes: Vec<Outcome>, code: i32) -> Vec<Value> {
    let (won, lost): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(|outcome| outcome.code == Some(0));
    lost.into_iter().for_each(|outcome| drop(outcome.failed(code)));
    won.iter().map(|outcome| serde_json::from_str(&outcome.stdout).unwrap()).collect()
}

#[test]
fn thirty_two_processes_that_start_with_no_database_all_succeed() {
    let home = Home::new();
    for outcome in at_once(&home, 32, |n| format!("task add auth/t{n} -t Task")) {
        outcome.succeeded();
    }
    assert_eq!([home.rows_in("workstreams"), home.rows_in("tasks")], [1, 32]);
}

#[test]
fn of_thirty_two_that_claim_one_task_exactly_one_wins() {
    let home = auth();
    let won =
        winners(at_once(&home, 32, |n| format!("task claim auth/design --self --actor a{n} --json")), 4);
    assert_eq!(won.len(), 1);
    assert_eq!(home.json("task show auth/design")["lastClaimActor"], won[0]["actorName"]);
}

#[test]
fn claim_next_never_hands_out_a_task_twice() {
    let home = Home::new();
    home.import("auth", &plan(20, ""));
    let won =
        winners(at_once(&home, 32, |n| format!("task claim --next -w auth --self --actor a{n} --json")), 3);
    let tasks: BTreeSet<_> = won.iter().map(|claim| claim["taskName"].as_str().unwrap()).collect();
    assert_eq!((won.len(), tasks.len()), (20, 20));
}

#[test]
fn sixty_four_writers_lose_no_note() {
    let home = auth();
    for outcome in at_once(&home, 64, |n| format!("task note auth/design n{n}")) {
        outcome.succeeded();
    }
    let mut notes = home.notes("auth/design");
    notes.sort_by_key(|note| note[1..].parse::<usize>().unwrap());
    assert_eq!(notes, (0..64).map(|n| format!("n{n}")).collect::<Vec<_>>());
    home.assert_history_folds_to_the_plan();
}

#[test]
fn of_parallel_spawns_of_one_name_one_wins_and_no_pane_leaks() {
    let home = auth();
    let won = winners(at_once(&home, 6, |_| "agent spawn auth/worker-1 --cli sh --json".into()), 4);
    assert_eq!(won.len(), 1);
    assert_eq!(home.tmux(&["list-panes", "-a", "-F", "#D"]).trim(), won[0]["agent"]["paneId"]);
    assert_eq!(home.agents("auth"), ["worker-1"]);
}

#[test]
fn an_import_that_is_killed_leaves_all_of_its_change_or_none() {
    const TASKS: u64 = 600;
    let (home, plan) = (auth(), plan(TASKS, &"words ".repeat(300)));
    let mut kills = 0;
    // Once as it takes the write lock, and once as its pages start to reach the disk.
    for (workstream, at_commit) in [("early", false), ("late", true)] {
        let count = || ["workstreams", "tasks", "task_notes", "ops"].map(|table| home.rows_in(table));
        let before = count();
        let mut import = home.mu(&format!("import - -w {workstream}"));
        let mut import = import.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        import.stdin.take().unwrap().write_all(plan.as_bytes()).unwrap();
        let is_writing = || match at_commit {
            true => home.state().join("mu.db-wal").metadata().is_ok_and(|wal| wal.len() > 0),
            false => std::fs::File::open(home.state().join("mu.db-lock")).unwrap().try_lock().is_err(),
        };
        eventually("the import to write", || {
            (is_writing() || import.try_wait().unwrap().is_some()).then_some(())
        });
        import.kill().unwrap();
        kills += usize::from(import.wait().unwrap().signal() == Some(9));

        let after = count();
        let added = [0, 1, 2, 3].map(|table| after[table] - before[table]);
        assert!(added == [0; 4] || added == [1, TASKS, TASKS, 1 + 2 * TASKS], "{added:?}");
        assert_eq!(home.sql("PRAGMA integrity_check"), json!([{ "integrity_check": "ok" }]));
        home.ok("task note auth/design 'the next writer is not locked out'");
    }
    assert!(kills > 0, "both imports ended before they could be killed");
}

fn plan(tasks: u64, note: &str) -> String {
    (0..tasks)
        .map(|n| json!({ "id": format!("t{n}"), "title": "Task", "note": note }).to_string() + "\n")
        .collect()
}
