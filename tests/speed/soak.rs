//! The dashboard beside a busy crew for half an hour, with someone going through its views. Linux only.

use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::screen::settled;
use crate::support::Home;
use crate::{plan, verdict};

const MINUTES: u32 = 30;
const TASKS: usize = 1000;
/// It prints, reports, edits and commits; every ninth dies.
const WORKER: &str = r#"for step in 1 2 3; do
    mu agent report busy --text "Step $step"; seq 200; date >>"$MU_TASK"; sleep 4
done
[ $(($$ % 9)) = 0 ] && kill -9 $$
git add -A; git commit -qm "$MU_TASK"; mu task note "$MU_TASK" Built; mu task close "$MU_TASK""#;
/// Each from the cards to a view, and back.
const VISITS: [&str; 9] = ["gljq", "tjj\rqq", "wlq", "Tjq", "R,,q", "!j\rqq", "%jq", "$jq", ")jq"];

pub fn run() {
    let home = Home::with_repository();
    home.ok("workstream init big");
    home.import("big", &plan::lines(TASKS));
    std::fs::write(home.root.join("worker"), WORKER).unwrap();
    let config = home.root.join(".config/mu-tui");
    std::fs::create_dir_all(&config).unwrap();
    std::fs::write(config.join("config.toml"), "[cli.worker]\ncommand = 'exec sh ~/worker'").unwrap();
    home.ok("task auto --all --cli worker --land --max 9 -w big");
    let mut executor = home.mu("next --watch --workers 6 -w big").stdout(Stdio::null()).spawn().unwrap();

    let (mut terminal, mut data) = (settled(&home), Vec::new());
    let mut keys = VISITS.iter().flat_map(|visit| visit.chars()).cycle();
    let files = |pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    println!("\nminute   closed   resident MiB   data MiB   open files");
    for minute in 1..=MINUTES {
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(60) {
            // The way back is Esc, which unlike `q` never quits.
            terminal.press(&keys.next().unwrap().to_string().replace('q', crate::views::ESCAPE));
            sleep(Duration::from_millis(400));
        }
        let closed = home.json("task list --status CLOSED -w big")["count"].take();
        let [resident, own] = ["VmRSS", "RssAnon"].map(|field| terminal.mebibytes(field));
        println!("{minute:6}{:>9}{resident:15.1}{own:11.1}{:13}", closed.to_string(), files(terminal.pid()));
        data.push(own);
    }
    let most = |minutes: &[f64]| minutes.iter().copied().fold(0.0, f64::max);
    let growth = most(&data[20..]) / most(&data[10..20]);
    println!("the last ten minutes over the ten before: {growth:.2}   {}", verdict(growth <= 1.1, "1.1"));
    executor.kill().and_then(|()| executor.wait()).unwrap();
}
