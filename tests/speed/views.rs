//! The graph and the forest on plans of hard shapes, replay on a long history, and find on many notes.

use std::time::Duration;

use serde_json::json;

use crate::screen::{press_each, settled};
use crate::support::Home;
use crate::{Target, plan, quantile, row};

/// Follows a key that may change nothing, so that a frame comes anyway.
const REDRAW: &str = "\x0c";
/// As the kitty protocol sends it, which cannot be taken for Alt.
pub const ESCAPE: &str = "\x1b[27u";

/// Each task's blockers, by their numbers.
fn shapes() -> [(&'static str, Vec<Vec<usize>>); 4] {
    let mut random = fastrand::Rng::with_seed(6);
    let diamond = |n: usize| match n % 3 {
        _ if n == 0 => Vec::new(),
        0 => vec![n - 2, n - 1],
        side => vec![n - side],
    };
    let any = |n: usize| (0..random.usize(..=3).min(n)).map(|_| random.usize(..n)).collect();
    [
        ("chain of 5,000", (0..5000_usize).map(|n| Vec::from_iter(n.checked_sub(1))).collect()),
        ("40 diamonds", (0..=120).map(diamond).collect()),
        ("2,000 blockers", (0..=2000).map(|n| (0..n).filter(|_| n == 2000).collect()).collect()),
        ("random 10,000", (0..10_000).map(any).collect()),
    ]
}

pub fn graphs() {
    for (shape, blockers) in shapes() {
        let (home, id) = (Home::new(), |n: &usize| format!("task_{n}"));
        let line = |(n, blockers): (usize, &Vec<usize>)| {
            json!({ "id": id(&n), "title": format!("Step {n}"), "blockedBy": Vec::from_iter(blockers.iter().map(id)) }).to_string() + "\n"
        };
        home.import("big", &blockers.iter().enumerate().map(line).collect::<String>());
        let mut terminal = settled(&home);
        let opened = press_each(&mut terminal, &"gvq".repeat(10), "");
        for (at, form) in ["graph", "forest"].into_iter().enumerate() {
            let took: Vec<_> = opened.iter().skip(at).step_by(3).copied().collect();
            row(&format!("{shape}: {form} opens"), quantile(&took, 1.0), None, Target::Ms(100.0));
        }
        let moves =
            press_each(&mut terminal, &format!("g{}v{}q", "lhlhffcc".repeat(20), "jkhl".repeat(10)), REDRAW);
        row(&format!("{shape}: key, p99"), quantile(&moves, 0.99), None, Target::Ms(8.0));
    }
}

/// 10,000 tasks with 50,000 notes, and then claims and closes until there are 100,000 ops.
pub fn history() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(6));
    home.import("big", &plan::lines(10_000));
    let mut writer = mu::store::Writer::open(&home.db()).unwrap();
    let (ws, count) = (writer.workstream("big").unwrap(), |db: &mu::store::Db, table: &str| {
        db.count(&format!("SELECT count(*) FROM {table}"), []).unwrap()
    });
    let (tasks, notes) = (writer.tasks(&ws).unwrap(), 50_000 - count(&writer, "task_notes"));
    let ops = 100_000 - count(&writer, "ops");
    // Many to a commit, since each commit waits for the disk.
    for batch in (0..ops).collect::<Vec<_>>().chunks(5) {
        let mut action = mu::history::Action::begin(&mut writer, "worker-1", Some("sql")).unwrap();
        for &op in batch {
            let (task, now) = (random.choice(&tasks).unwrap(), action.at);
            let subject = mu::history::Subject::task(&ws, task);
            if op * notes / ops != (op + 1) * notes / ops {
                let words: Vec<_> =
                    (0..random.usize(5..60)).map(|_| random.choice(plan::WORDS).unwrap()).collect();
                action.note(&subject, format!("{} {op}", words.join(" "))).unwrap();
            } else {
                let holder = mu::model::Holder {
                    name: format!("worker-{}", op % 8),
                    machine: "here".into(),
                    run: None,
                };
                let substate =
                    random.choice([mu::model::Substate::Active, mu::model::Substate::Done]).unwrap();
                let state = Some(task.state.moved(substate, Some(holder), now, mu::sys::random_uid()));
                action.put(&subject, mu::history::Fields { state, ..Default::default() }).unwrap();
            }
        }
        action.commit().unwrap();
    }

    let mut terminal = settled(&home);
    let mut until = |keys: &str, test: &dyn Fn(&str, &str) -> bool| {
        std::thread::sleep(Duration::from_millis(50));
        let (pressed, before) = (terminal.press(keys), terminal.screen());
        terminal.frame(|screen| test(&before, screen)) - pressed
    };
    let mut report = |what: &str, keys: &str, test: &dyn Fn(&str, &str) -> bool| {
        let took: Vec<_> = keys.chars().map(|key| until(&key.to_string(), test)).collect();
        row(what, quantile(&took, 0.5), None, Target::None);
    };
    let bar = |screen: &str| screen.lines().nth(2).unwrap().to_owned();
    report("replay of 100,000 ops opens", "R", &|_, screen| screen.contains("THE PAST"));
    report("  a step shows, median", &",".repeat(40), &|before, screen| bar(before) != bar(screen));
    report("  a scrub shows, median", &"<".repeat(30), &|before, screen| bar(before) != bar(screen));
    report("  and closes", "q", &|_, screen| !screen.contains("THE PAST"));
    report("timeline opens", "T", &|_, screen| screen.contains("worker-1"));
    report("  and closes", "q", &|_, screen| screen.contains("3 Ready"));
    report("find opens", ":", &|_, screen| screen.contains("action  "));
    let results = |screen: &str| screen.lines().skip(3).collect::<String>();
    report("  results show, median", "4321\x7f\x7f\x7f\x7f8765", &|before, screen| {
        results(before) != results(screen)
    });
    for (view, keys) in [
        ("find", format!(":{}", "audit tokn\x15".repeat(20))),
        ("replay", format!("R{}g{}q", "<<,,>..".repeat(15), "<<,,>..".repeat(15))),
        ("timeline", format!("T{}", "jhhlkoi".repeat(30))),
    ] {
        terminal.press(ESCAPE);
        row(
            &format!("key, p99: {view}"),
            quantile(&press_each(&mut terminal, &keys, REDRAW), 0.99),
            None,
            Target::Ms(8.0),
        );
    }
}
