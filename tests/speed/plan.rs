//! The invented plan and crew that are measured.

use serde_json::json;

use crate::support::Home;

pub const WORDS: [&str; 16] = [
    "token", "session", "cache", "router", "schema", "export", "billing", "search", "audit", "upload",
    "retry", "index", "login", "report", "queue", "theme",
];

/// In the project, ten to a folder.
const FILES: usize = 5000;

/// 1.5 edges a task, and a note on every third.
pub fn lines(tasks: usize) -> String {
    let mut random = fastrand::Rng::with_seed(tasks as u64);
    let line = |number: usize| {
        // A quarter wait for nothing; the rest for recent tasks mostly, and some for any earlier one.
        let edges = if number == 0 || random.u8(..4) == 0 { 0 } else { random.usize(1..=3) };
        let reach = if random.u8(..5) == 0 { number } else { number.min(200) };
        let blockers: Vec<_> =
            (0..edges).map(|_| format!("task_{}", number - random.usize(1..=reach))).collect();
        let title: Vec<_> = (0..random.usize(3..9)).map(|_| random.choice(WORDS).unwrap()).collect();
        let note = number
            .is_multiple_of(3)
            .then(|| format!("SCOPE: {}\n\n- keep the `api` as it is", title.join(", ")));
        let (id, impact, days) =
            (format!("task_{number}"), random.u8(1..=100), f64::from(random.u8(1..=10)) / 2.0);
        json!({ "id": id, "title": title.join(" "), "blockedBy": blockers, "impact": impact, "effortDays": days, "note": note }).to_string() + "\n"
    };
    (0..tasks).map(line).collect()
}

/// Workstream `big`, with the first fifth of its tasks closed, and 8 quiet agents.
pub fn crew_at_work(tasks: usize) -> Home {
    let home = Home::with_repository();
    for file in 0..FILES {
        let folder = home.project().join(format!("src/{}/part-{}", WORDS[file / 10 % 16], file / 160));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("{file}.rs")), format!("// Line of file {file}\n").repeat(40))
            .unwrap();
    }
    home.git(&home.project(), &["add", "--all"]);
    home.git(&home.project(), &["commit", "--quiet", "-m", "Add the source"]);
    home.ok("workstream init big");
    home.import("big", &lines(tasks));
    home.ok(&format!("sql \"UPDATE tasks SET status = 'CLOSED' WHERE id <= {}\"", tasks / 5));
    (1..=8).for_each(|number| hire(&home, &format!("worker-{number}")));
    home
}

pub fn hire(home: &Home, name: &str) {
    home.ok(&format!("agent spawn {name} --cli sh --workspace -w big"));
    home.ok(&format!("task claim --next --for {name} -w big"));
}
