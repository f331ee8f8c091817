//! Sets the stage, brings on the crew, starts the story again when it ends, and cleans up.

use std::cmp::Reverse;
use std::io::Write;
use std::time::Duration;

use super::WORKSTREAM;
use super::stage::Stage;
use super::worker::{self, DIES, REVIEWER, WORKERS};
use crate::model::{Result, suggest};
use crate::mux::{Mux, Tmux};
use crate::sys::{self, Paths, process};
use crate::tui::Memory;

/// Starts the line that says that the dashboard can open. The rest of the line is for its footer.
pub const READY: &str = "ready ";

const PLAN: &str = include_str!("plan.jsonl");
/// The first tasks of the plan are done before the demo begins.
const ALREADY_DONE: usize = 9;
/// For each of them: its worker, and how many seconds ago it was claimed and closed. That is the live crew's pace.
const PAST: [(usize, usize, usize); ALREADY_DONE] = [
    (0, 40, 26),
    (0, 25, 14),
    (1, 39, 32),
    (2, 39, 28),
    (3, 38, 30),
    (1, 0, 22),
    (2, 26, 18),
    (3, 21, 9),
    (1, 13, 2),
];
const PLANNED: usize = 44;
const GIT_CONFIG: &str = "[user]\nname = you\nemail = demo@example.invalid\n[gc]\nauto = 0\n";
const OTHER_PLAN: &str = r#"{"id": "invoices", "title": "Send invoices as PDF", "impact": 70, "effortDays": 2}
{"id": "tax", "title": "Charge tax by country", "impact": 80, "effortDays": 3}
{"id": "refunds", "title": "Partial refunds", "blockedBy": ["invoices", "tax"]}"#;

pub fn run(stage: &Stage) -> Result<()> {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stage.end();
        });
        let has_crew = set_up(stage);
        let _ = writeln!(
            std::io::stdout(),
            "{}",
            has_crew.as_ref().map_or_else(ToString::to_string, |&crew| opening(stage, crew))
        );
        let Ok(has_crew) = has_crew else { return };
        for name in WORKERS.into_iter().filter(|_| !has_crew) {
            scope.spawn(move || worker::without_pane(stage, name));
        }
        // Whatever the user does to the demo meanwhile, the story goes on as best it can.
        while stage.pause(0.0).is_ok() {
            let _ = tell_story(stage, has_crew).or_else(|_| stage.pause(5.0));
        }
    });
    clean_up(stage)
}

fn opening(stage: &Stage, has_crew: bool) -> String {
    let notice = match (has_crew, stage.has_git) {
        (true, true) => "scripted agents, in a throw-away folder",
        (true, false) => "git is missing, so there are no workspaces",
        (false, true) => "tmux is missing or fails, so there are no agents",
        (false, false) => "tmux and git are missing, so there are only tasks",
    };
    format!("{READY}{notice}")
}

/// Returns whether tmux works.
fn set_up(stage: &Stage) -> Result<bool> {
    let project = stage.project();
    if stage.has_git {
        std::fs::write(stage.root.join(".gitconfig"), GIT_CONFIG)?;
        stage.git(&project, "you", &["init", "--quiet", "--template=", "--initial-branch=main"])?;
    }
    let created = stage.mu_earlier(PLANNED, None, &["workstream", "init", WORKSTREAM], "")?;
    stage.mu_earlier(PLANNED, None, &["import", "-"], PLAN)?;
    stage.mu_earlier(PLANNED, None, &["import", "-", "-w", "billing"], OTHER_PLAN)?;
    // So that the replay starts with the plan and has all of the work ahead of it.
    let looked = sys::now().minus(Duration::from_secs(PLANNED as u64));
    Memory::keep_last_look(&Paths::of_database(stage.root.join("mu.db")), looked)?;
    let moves =
        |(line, (worker, claimed, closed))| [(claimed, line, worker, false), (closed, line, worker, true)];
    let mut past: Vec<_> = PLAN.lines().zip(PAST).flat_map(moves).filter(|(ago, ..)| *ago > 0).collect();
    past.sort_by_key(|(ago, ..)| Reverse(*ago));
    for (ago, line, worker, is_close) in past {
        let (task, name): (serde_json::Value, _) = (serde_json::from_str(line)?, WORKERS[worker]);
        let [id, title] = ["id", "title"].map(|field| task[field].as_str().unwrap_or_default());
        let (actor, args): (_, &[_]) = match is_close {
            false => (Some(name), &["claim", id, "--self"]),
            true if id == "spike" => (None, &["close", id, "--as", "wontfix", "--why", "JWT is enough"]),
            true => (Some(name), &["close", id, "--evidence", "tests pass"]),
        };
        if stage.has_git && is_close && actor.is_some() {
            stage.git(&project, name, &["add", &stage.write_code(&project, id, title)?])?;
            stage.git(&project, name, &["commit", "--quiet", "-m", title])?;
        }
        stage.mu_earlier(ago, actor, &[&["task"], args].concat(), "")?;
    }
    Ok(created["muxSession"].is_string())
}

fn tell_story(stage: &Stage, has_crew: bool) -> Result<()> {
    let mut seconds_dead = 0;
    loop {
        let state = stage.mu(None, &["state", "--events", "0"], "")?;
        let list = |key: &str| state[key].as_array().cloned().unwrap_or_default();
        if list("ready").is_empty() && list("inProgress").is_empty() {
            stage.pause(8.0)?;
            let reopen = format!(
                "UPDATE tasks SET status = 'OPEN', owner_id = NULL WHERE status = 'CLOSED' AND id > {ALREADY_DONE}
                 AND workstream_id = (SELECT id FROM workstreams WHERE name = '{WORKSTREAM}')"
            );
            stage.mu(None, &["sql", &reopen], "")?;
            return stage.mu(None, &["log", "The plan is done, so the demo starts again"], "").map(drop);
        }
        let absent = WORKERS
            .into_iter()
            .chain([REVIEWER])
            .filter(|name| has_crew && list("agents").iter().all(|agent| agent["name"] != *name));
        for name in absent {
            let has_died =
                name == DIES && list("workspaces").iter().any(|workspace| workspace["agentName"] == name);
            if has_died && seconds_dead < 8 {
                seconds_dead += 2;
                continue;
            }
            if has_died {
                stage.mu(None, &["workspace", "free", name], "")?;
            }
            spawn(stage, name)?;
            stage.pause(0.4)?;
        }
        stage.pause(2.0)?;
    }
}

fn spawn(stage: &Stage, name: &str) -> Result<()> {
    let command = format!("exec {} demo-part {name}", suggest::quote(&stage.program.to_string_lossy()));
    let mut args = vec!["agent", "spawn", name, "--cli", "script", "--command", &command];
    args.extend((stage.has_git && name != REVIEWER).then_some("--workspace"));
    stage.mu(None, &args, "").map(drop)
}

fn clean_up(stage: &Stage) -> Result<()> {
    let tmux = Tmux::At(stage.root.join("tmux"));
    let panes = tmux.list().map(|listing| listing.panes).unwrap_or_default();
    let _ = tmux.kill_server();
    // A worker that is still writing would make the folder again.
    process::wait_while(Duration::from_secs(2), || panes.iter().any(|pane| process::is_running(pane.pid)));
    process::wait_while(Duration::from_secs(2), || {
        std::fs::remove_dir_all(&stage.root).is_err() && stage.root.exists()
    });
    Ok(())
}
