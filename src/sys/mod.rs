//! The operating system: clock, files, settings, locks and other processes. It knows nothing of plans.

pub mod command;
pub mod config;
pub mod listener;
pub mod lock;
pub mod paths;
pub mod process;
pub mod workflow;

use std::sync::{LazyLock, mpsc};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use config::Config;
pub use paths::Paths;

use crate::model::{Time, Uid};

/// Milliseconds by which the clock is turned back, for the verbs that write the demo's past.
pub const DEMO_LAG: &str = "MU_DEMO_LAG";

pub fn now() -> Time {
    static LAG: LazyLock<u32> =
        LazyLock::new(|| variable(DEMO_LAG).and_then(|ms| ms.parse().ok()).unwrap_or(0));
    let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Time(since_1970.as_millis() as i64 - i64::from(*LAG))
}

/// `None` if the work is not done in time. It then goes on by itself, for as long as the process lasts.
pub fn within<T: Send + 'static>(deadline: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (done, outcome) = mpsc::channel();
    std::thread::spawn(move || done.send(work()).is_ok());
    outcome.recv_timeout(deadline).ok()
}

pub fn random_uid() -> Uid {
    Uid(getrandom::u64().expect("the system has a source of randomness").cast_signed())
}

pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// An environment variable; set but empty counts as not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
