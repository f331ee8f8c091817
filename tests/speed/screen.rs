//! The dashboard's own figures.

use std::thread::sleep;
use std::time::{Duration, Instant};

use mu::crew::{Crew, NewTask};
use mu::sys::Paths;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::Home;
use crate::terminal::Terminal;
use crate::{Target, plan, quantile, row, verdict};

const IDLE: Duration = Duration::from_secs(60);

pub fn first_frame(home: &Home, tasks: usize, floor: f64) {
    let once = |_| {
        let mut terminal = Terminal::open(home);
        let took =
            terminal.frame(|screen| screen.contains("worker-8") && screen.contains("ROI")) - terminal.started;
        // Its first look at tmux and git would otherwise slow the next start.
        terminal.frame(|screen| screen.contains("checks pass"));
        took
    };
    let median = quantile(&(0..15).map(once).collect::<Vec<_>>(), 0.5);
    let target = match tasks {
        ..=1000 => Target::Ms(45.0),
        1001..=10_000 => Target::Ms(75.0),
        _ => Target::None,
    };
    row("first full frame", median, Some(median / floor), target);
}

/// Each commit adds a task and an edge, so the graph is rebuilt too.
pub fn commit_to_screen(home: &Home, floor: f64) {
    let (mut terminal, mut random) = (settled(home), fastrand::Rng::with_seed(1));
    let mut crew = Crew::open(Paths::in_folder(home.state()), None).unwrap();
    let once = |run| {
        sleep(Duration::from_millis(random.u64(60..160)));
        let (id, blocked_by) = (format!("seen_{run}"), vec!["task_900".into()]);
        let new = NewTask {
            id: Some(id.clone()),
            title: "New".into(),
            impact: 50,
            effort_days: 1.0,
            blocked_by,
            note: None,
            note_author: None,
        };
        crew.add_task("big", new).unwrap();
        let committed = Instant::now();
        terminal.frame(|screen| screen.contains(&format!("{id} "))).saturating_duration_since(committed)
    };
    let median = quantile(&(0..60).map(once).collect::<Vec<_>>(), 0.5);
    row("commit to screen, median", median, Some(median / floor), Target::Ms(50.0));
}

/// Each edit adds a file to one of the checkouts in turn, so the later ones overlap.
pub fn edit_to_screen(home: &Home) {
    let (mut terminal, checkouts) = (settled(home), home.state().join("workspaces/big"));
    terminal.press("%");
    let file = |run: usize| checkouts.join(format!("worker-{}/src/token/new-{}", run % 8 + 1, run / 8));
    let once = |run: usize| {
        sleep(Duration::from_millis(400 + 37 * run as u64));
        std::fs::write(file(run), format!("{run}\n")).unwrap();
        let (written, row, added) =
            (Instant::now(), format!("worker-{}  ", run % 8 + 1), format!(" +{} ", run / 8 + 1));
        terminal.frame(|screen| screen.lines().any(|line| line.contains(&row) && line.contains(&added)))
            - written
    };
    row(
        "edit to screen, worst of 24",
        quantile(&(0..24).map(once).collect::<Vec<_>>(), 1.0),
        None,
        Target::Ms(1000.0),
    );
    (0..24).for_each(|run| std::fs::remove_file(file(run)).unwrap());
}

pub fn death_to_screen(home: &Home) {
    let mut terminal = settled(home);
    let once = |run| {
        let name = format!("doomed-{run}");
        plan::hire(home, &name);
        let pane =
            home.json(&format!("agent show {name} -w big"))["agent"]["paneId"].as_str().unwrap().to_owned();
        let pid = home.tmux(&["display", "-p", "-t", &pane, "#{pane_pid}"]).trim().parse().unwrap();
        sleep(Duration::from_millis(300 + 37 * run as u64));
        let killed = Instant::now();
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        let took = terminal.frame(|screen| screen.contains(&format!("{name} died"))) - killed;
        home.ok(&format!("workspace free {name} -w big"));
        took
    };
    row(
        "pane death to screen, worst of 10",
        quantile(&(0..10).map(once).collect::<Vec<_>>(), 1.0),
        None,
        Target::Ms(500.0),
    );
}

/// For each view: the key that opens it, keys within it, and the key that leaves. Each changes the screen.
pub fn keys(home: &Home) {
    let moves = "jjjjjGkkkgj\rq";
    let views = [
        ("cards", "jjlkh7733".to_owned()),
        ("Ready", format!("#{moves}q")),
        ("Blocked", format!("&{moves}q")),
        ("Recent", format!("*{moves}q")),
        ("Tracks", "@jk\rjjqq".into()),
        ("Agents, In-progress, Workspaces", "!jjk\rqq^jjkq%jjkq".into()),
        ("Activity, Commits, Doctor, help", "$jjk\rqq)\rqq(jjq?jjq".into()),
        ("All tasks", format!("t{moves}ssssccbbbq")),
        ("All tasks, typing a filter", "t/audit tokn\x7f\x7f\x7f\rqq".into()),
        ("graph", "glhlhlhff\rqq".into()),
        ("forest", format!("gvghl{moves}ccq")),
        ("wall", "wlljkhq".into()),
    ];
    let mut terminal = settled(home);
    for (view, keys) in views {
        let samples = press_each(&mut terminal, &keys.repeat(200usize.div_ceil(keys.len())), "");
        row(&format!("key, p99: {view:.24}"), quantile(&samples, 0.99), None, Target::Ms(8.0));
    }
}

/// How long each key takes to a frame. Either it or `then` has to change the screen.
pub fn press_each(terminal: &mut Terminal, keys: &str, then: &str) -> Vec<Duration> {
    let press = |key: char| {
        // The frame that a detail's arrival draws must not be taken for the next key's.
        sleep(Duration::from_millis(25));
        let pressed = terminal.press(&format!("{key}{then}"));
        terminal.frame(|_| true).saturating_duration_since(pressed)
    };
    keys.chars().map(press).collect()
}

/// Linux only, since it reads `/proc`.
pub fn idle(home: &Home, tasks: usize) {
    let terminal = settled(home);
    let cpu = || terminal.cpu();
    sleep(Duration::from_secs(5));
    let before = cpu();
    row("CPU with children, first 5 s", before * 10.0, None, Target::None);
    sleep(IDLE);
    let share = (cpu() - before) / IDLE.as_secs_f64();
    println!(
        "{:34}{share:>9.2} % {:>10}   {}",
        "CPU with children, 60 s idle",
        "",
        verdict(share <= 1.0, "1 %")
    );
    let [mebibytes, own] = ["VmRSS", "RssAnon"].map(|field| terminal.mebibytes(field));
    let target = if tasks <= 1000 { verdict(mebibytes <= 10.0, "10 MiB") } else { String::new() };
    println!("{:34}{mebibytes:>9.1} MiB{:>9}   {target}", "memory, resident", "");
    println!("{:34}{own:>9.1} MiB", "  of which is data, not code");
}

pub fn settled(home: &Home) -> Terminal {
    let mut terminal = Terminal::open(home);
    terminal.frame(|screen| screen.contains("9 Doctor · "));
    terminal
}
