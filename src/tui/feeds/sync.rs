//! Notices that the sync folder or the history has changed, and starts mu to sync them. It has a
//! thread to itself, since the folder can hang.

use std::time::Duration;

use super::upkeep::Helper;
use crate::history::log;
use crate::history::sync::Folder;
use crate::model::Result;
use crate::store::Db;

const PULSE: Duration = Duration::from_secs(1);
/// The pause after a sync that has left something to do, as one that fails does.
const REST: Duration = Duration::from_secs(10);

pub(super) fn run(db: &Db, folder: &Folder, helper: &Helper) {
    let is_due = || -> Result<bool> {
        folder.is_due(&db.sync_progress(folder.key)?.unwrap_or_default(), log::head(db)?)
    };
    let mut failures = 0;
    loop {
        std::thread::sleep(if failures > 2 { REST } else { PULSE });
        let has_failed = is_due().unwrap_or(true) && {
            helper.run();
            is_due().unwrap_or(true)
        };
        failures = if has_failed { failures + 1 } else { 0 };
    }
}
