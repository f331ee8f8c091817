//! Two dashboards beside a busy crew for half an hour: one left alone, and one going through its views. Linux only.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::screen::settled;
use crate::support::Home;
use crate::terminal::Terminal;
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

    let (mut left, mut used, mut data) = (settled(&home), settled(&home), Vec::new());
    let files = |pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    println!("\nMiB of data, and open files\nminute   closed   left on the cards   going through the views");
    for minute in 1..=MINUTES {
        visit(&mut used, || _ = left.press(""));
        let closed = home.json("task list --status CLOSED -w big")["count"].to_string();
        let [one, other] =
            [&left, &used].map(|it| format!("{:.1} {:4}", it.mebibytes("RssAnon"), files(it.pid())));
        println!("{minute:6}{closed:>9}{one:>20}{other:>26}");
        data.push(left.mebibytes("RssAnon"));
    }
    let growth = data[data.len() - 1] / data[9];
    println!("on the cards, the end over minute 10: {growth:.2}   {}", verdict(growth <= 1.1, "1.1"));
    // The timeline and replay hold the history, which has grown meanwhile.
    let mut new = settled(&home);
    visit(&mut new, || ());
    let growth = used.mebibytes("RssAnon") / new.mebibytes("RssAnon");
    println!("in the views, over a new dashboard:   {growth:.2}   {}", verdict(growth <= 1.1, "1.1"));
    executor.kill().and_then(|()| executor.wait()).unwrap();
}

/// Goes through every view four times in a minute. The way back is Esc, which unlike `q` never quits.
fn visit(terminal: &mut Terminal, mut meanwhile: impl FnMut()) {
    let keys = VISITS.concat().repeat(4);
    for key in keys.chars() {
        terminal.press(&key.to_string().replace('q', crate::views::ESCAPE));
        meanwhile();
        sleep(Duration::from_secs(60) / keys.len() as u32);
    }
}
