//! `mu hook`, which an agent CLI runs at each event. It prints nothing, always succeeds and never
//! takes long, since anything else would disturb the agent.

use std::time::Duration;

use crate::crew::Crew;
use crate::harness;
use crate::model::Result;
use crate::sys::{self, Paths};

/// An event that cannot be recorded by then is dropped, and a second source makes up for it.
const PATIENCE: Duration = Duration::from_millis(2500);

pub fn run(cli: &str) -> Result<()> {
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        std::process::exit(0);
    });
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let _ = record(cli);
    Ok(())
}

fn record(cli: &str) -> Option<()> {
    let payload = serde_json::from_str(&std::io::read_to_string(std::io::stdin()).ok()?).ok()?;
    let (heard, run) = ((harness::named(cli)?.hear)(&payload)?, sys::variable("MU_AGENT_RUN")?.parse().ok()?);
    let paths = Paths::from_env().ok().filter(|paths| paths.db.exists())?;
    Crew::open_for_hook(paths).ok()?.hear(run, heard, "hook").ok()
}
