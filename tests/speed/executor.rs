//! From one task's close until the next one's worker runs, with 10,000 tasks authorised.

use std::time::{Duration, SystemTime};

use mu::model::Time;
use serde_json::json;

use crate::support::Home;
use crate::verbs::measure;
use crate::{Target, plan, quantile, row};

const LINKS: usize = 30;

/// A chain of long tasks is the critical path, so each link has to be picked from thousands that are ready.
pub fn run() {
    let home = Home::with_repository();
    home.ok("workstream init big");
    let link = |number: usize| {
        let blockers = Vec::from_iter(number.checked_sub(1).map(|before| format!("link_{before}")));
        json!({ "id": format!("link_{number}"), "title": "Link", "blockedBy": blockers, "effortDays": 1000 })
            .to_string()
            + "\n"
    };
    home.import("big", &(plan::lines(10_000) + &(0..=LINKS).map(link).collect::<String>()));
    let config = home.root.join(".config/mu-tui");
    std::fs::create_dir_all(&config).unwrap();
    let worker = format!(
        r#"touch ~/$MU_TASK $MU_TASK; git add -A; git commit -qm Work
        [ $MU_TASK != link_{LINKS} ] || mu workstream pause --why Measured; mu task close $MU_TASK"#
    );
    std::fs::write(config.join("config.toml"), format!("[cli.worker]\ncommand = '''{worker}'''")).unwrap();
    home.ok("task auto --all --cli worker --land -w big");
    measure(&home, "next --dry, 10,000 authorised", Target::None, 10, &|_| "next --dry -w big".into());

    home.ok("next --hold --workers 1 -w big");
    let gap = |number: usize| {
        let closed = home.json(&format!("task show big/link_{number}"))["task"]["closedAt"].take();
        let closed = Duration::from_millis(closed.as_str().unwrap().parse::<Time>().unwrap().0 as u64);
        let started = home.root.join(format!("link_{}", number + 1)).metadata().unwrap().modified().unwrap();
        started.duration_since(SystemTime::UNIX_EPOCH + closed).unwrap()
    };
    let gaps: Vec<_> = (0..LINKS).map(gap).collect();
    row("close to next worker, median", quantile(&gaps, 0.5), None, Target::Ms(200.0));
    row("  worst of 30", quantile(&gaps, 1.0), None, Target::Ms(200.0));
}
