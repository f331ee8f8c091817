//! mu beside Taskwarrior on one plan, and beside workmux on one repository with 8 agents.
//! Both have to be on `PATH`. They get throw-away homes, and workmux does not look for updates.

use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Home, eventually, finish};
use crate::terminal::Terminal;
use crate::{plan, quantile, verbs};

pub fn run() {
    workmux();
    [1000, 10_000].into_iter().for_each(taskwarrior);
}

fn heading(what: &str, peer: &str) {
    println!("\n{what:34}{:>12}{peer:>14}{:>10}", "mu", "ratio");
}

fn compare(what: &str, own: f64, peer: f64) {
    println!("{what:34}{own:>12.2}{peer:>14.2}{:>10.1}", peer / own);
}

fn taskwarrior(tasks: usize) {
    let (home, lines) = (Home::new(), plan::lines(tasks));
    home.import("big", &lines);
    let uuid =
        |id: &Value| format!("00000000-0000-4000-8000-{:0>12}", &id.as_str().unwrap()["task_".len()..]);
    let translate = |line| {
        let task: Value = serde_json::from_str(line).unwrap();
        let blockers: Vec<_> = task["blockedBy"].as_array().unwrap().iter().map(uuid).collect();
        let depends =
            if blockers.is_empty() { String::new() } else { format!("depends:\"{}\" ", blockers.join(",")) };
        format!(
            "[{depends}description:{} entry:\"1700000000\" status:\"pending\" uuid:{}]\n",
            task["title"],
            json!(uuid(&task["id"]))
        )
    };
    // Its own importer takes many minutes for this many.
    std::fs::create_dir(home.root.join(".task")).unwrap();
    std::fs::write(home.root.join(".task/pending.data"), lines.lines().map(translate).collect::<String>())
        .unwrap();
    std::fs::write(home.root.join(".taskrc"), "data.location=~/.task\nconfirmation=no\nnag=\n").unwrap();
    let count = |filter| finish(home.command("task").args([filter, "count"]), "").succeeded();
    assert_eq!(
        count("+READY").trim().parse(),
        Ok(home.json("task next -n 0 -w big")["count"].as_u64().unwrap())
    );

    heading(&format!("{tasks} tasks, in ms"), "Taskwarrior");
    for (what, own, peer) in [
        ("show a task", "task show task_50#", "50# info"),
        ("the next task", "task next", "+READY limit:1 next"),
        ("all ready tasks as JSON", "task next -n 0 --json", "+READY export"),
        ("add", "task add new_# --title New", "add New"),
        ("claim", "task claim task_50# --self", "50# start"),
        ("close", "task close task_50#", "50# done"),
    ] {
        let pair = |run: usize| {
            let [own, peer] = [own, peer].map(|line| line.replace('#', &run.to_string()));
            let mut commands = [home.mu(&format!("{own} -w big")), home.command("task")];
            commands[1].args(peer.split(' '));
            commands.map(|mut command| verbs::time(command.stderr(Stdio::null()))).into()
        };
        let (own, peer): (Vec<_>, Vec<_>) = (0..3).map::<(_, _), _>(pair).unzip();
        compare(what, quantile(&own, 0.5), quantile(&peer, 0.5));
    }
}

fn workmux() {
    let home = plan::crew_at_work(1000);
    std::fs::create_dir_all(home.root.join(".config/workmux")).unwrap();
    let settings = "nerdfont: false\nauto_update_check: false\npanes:\n  - focus: true\n";
    std::fs::write(home.root.join(".config/workmux/config.yaml"), settings).unwrap();
    let start =
        ["new-session", "-dP", "-F", "TMUX=#{socket_path},#{pid},0 TMUX_PANE=#{pane_id}", "-s", "peer"];
    let inside = home.tmux(&start);
    let words = |verb: &'static str| [inside.split_whitespace().collect(), vec!["workmux", verb]].concat();
    let program = which::which("workmux").expect("this needs workmux");
    let agent = format!("sh -c '{} set-window-status working; touch ~/set-$$; read line'", program.display());
    for number in 1..=8 {
        finish(home.command("env").args(words("add")).args([&format!("peer-{number}"), "--background"]), "")
            .succeeded();
        home.tmux(&["send-keys", "-t", &format!("peer:wm-peer-{number}"), &agent, "Enter"]);
    }
    let set = || {
        home.root
            .read_dir()
            .unwrap()
            .flatten()
            .filter(|it| it.file_name().to_string_lossy().starts_with("set-"))
    };
    eventually("the agents of workmux", || (set().count() == 8).then_some(()));

    let open = |is_peer| match is_peer {
        true => Terminal::running(&home, &[vec!["env"], words("dashboard")].concat(), b""),
        false => Terminal::open(&home),
    };
    let is_full =
        |screen: &str| screen.contains("peer-8") || screen.contains("worker-8") && screen.contains("ROI");
    let first = |is_peer| {
        let mut terminal = open(is_peer);
        let took = terminal.frame(is_full) - terminal.started;
        sleep(Duration::from_millis(1500));
        took
    };
    heading("8 agents", "workmux");
    let (own, peer): (Vec<_>, Vec<_>) = (0..9).map(|_| (first(false), first(true))).unzip();
    compare("first full frame, ms", quantile(&own, 0.5), quantile(&peer, 0.5));

    let mut terminals = [false, true].map(open);
    sleep(Duration::from_secs(5));
    let before = terminals.each_ref().map(Terminal::cpu);
    sleep(Duration::from_secs(60));
    compare(
        "CPU with children, %",
        (terminals[0].cpu() - before[0]) / 60.0,
        (terminals[1].cpu() - before[1]) / 60.0,
    );
    compare("memory, MiB", terminals[0].mebibytes("VmRSS"), terminals[1].mebibytes("VmRSS"));

    let (mut own, mut peer) = (Vec::new(), Vec::new());
    for number in 1..=7 {
        let pane = home.json(&format!("agent show big/worker-{number}"))["agent"]["paneId"].take();
        let mut kill = |at: usize, pane: &str, has_seen: &dyn Fn(&str) -> bool| {
            sleep(Duration::from_millis(300 + 137 * number));
            terminals[at].press("");
            let pid = home.tmux(&["display", "-p", "-t", pane, "#{pane_pid}"]).trim().parse().unwrap();
            let killed = Instant::now();
            kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
            terminals[at].frame(has_seen) - killed
        };
        own.push(kill(0, pane.as_str().unwrap(), &|screen| {
            screen.contains(&format!("worker-{number} died"))
        }));
        let name = format!("peer-{number}");
        peer.push(kill(1, &format!("peer:wm-{name}"), &|screen| !screen.contains(&name)));
    }
    compare("pane death to screen, median ms", quantile(&own, 0.5), quantile(&peer, 0.5));
}
