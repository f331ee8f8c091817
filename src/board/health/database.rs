//! Checks of the database: its settings, where it lives, and whether its rows have their history.

use std::path::Path;
use std::time::Duration;

use super::{Check, Level};
use crate::model::text::{count, some_of};
use crate::model::{Result, Time, suggest};
use crate::store::{Db, SCHEMA_VERSION};
use crate::sys::{self, paths};

const DORMANT: Duration = Duration::from_secs(60 * 86_400);

pub fn checks(db: &Db) -> Result<Vec<Check>> {
    let schema = Check::new(
        "schema",
        format!("version {SCHEMA_VERSION}, in {}", db.path().display()),
        "mu migrates an older database after saving a copy beside it, and refuses a newer one.",
    );
    Ok(vec![
        schema,
        settings(db)?,
        filesystem(db.path()),
        sync_folder(db.path()),
        environment(db)?,
        name_case(db)?,
        dormant(db)?,
        drift(db)?,
    ])
}

fn settings(db: &Db) -> Result<Check> {
    let journal: String = db.one("PRAGMA journal_mode", [], |row| row.get(0))?;
    let keys: bool = db.one("PRAGMA foreign_keys", [], |row| row.get(0))?;
    let remedy =
        "Outside WAL mode a reader holds up every writer. Close all mu processes and switch it back.";
    let found = format!("journal_mode {journal}, foreign_keys {}", if keys { "on" } else { "off" });
    Ok(Check::new("db-settings", &found, remedy)
        .unless(journal == "wal" && keys, Level::Warn, found)
        .with((journal != "wal").then(|| suggest::restore_wal(&db.path().to_string_lossy()))))
}

fn filesystem(db: &Path) -> Check {
    let remedy = "SQLite needs working locks and shared memory, which network mounts do not give reliably. Set \
        MU_STATE_DIR to a folder on a local disk, and move the database there.";
    let remote = paths::network_filesystem(db);
    Check::new("db-filesystem", "the database is on a local disk", remedy).unless(
        remote.is_none(),
        Level::Warn,
        format!("the database is on {}", remote.unwrap_or_default()),
    )
}

fn sync_folder(db: &Path) -> Check {
    let remedy = "A file syncer copies a live database's three files out of step, which corrupts it. Set \
        MU_STATE_DIR or MU_DB_PATH to a place outside MU_SYNC_DIR.";
    let folder = sys::variable("MU_SYNC_DIR").and_then(|folder| Path::new(&folder).canonicalize().ok());
    let inside = folder.zip(db.canonicalize().ok()).is_some_and(|(folder, db)| db.starts_with(folder));
    Check::new("db-vs-sync", "the database is outside any sync folder", remedy).unless(
        !inside,
        Level::Fail,
        "the database is inside MU_SYNC_DIR",
    )
}

fn environment(db: &Db) -> Result<Check> {
    let session = sys::variable("MU_SESSION");
    let shown = ["TMUX_PANE", "MU_SESSION"]
        .map(|name| format!("{name} {}", sys::variable(name).as_deref().unwrap_or("unset")));
    let place = if sys::variable("TMUX").is_some() { "inside tmux" } else { "outside tmux" };
    let is_known =
        session.as_ref().map_or(Ok(true), |name| db.find_workstream(name).map(|ws| ws.is_some()))?;
    let remedy = "A verb with no -w takes its workstream from MU_SESSION, or else from the tmux session. Unset the \
        variable, or set it to a workstream that exists.";
    Ok(Check::new("environment", format!("{place}, {}", shown.join(", ")), remedy)
        .unless(
            is_known,
            Level::Warn,
            format!("MU_SESSION is {:?}, which is no workstream", session.unwrap_or_default()),
        )
        .with([suggest::workstreams()]))
}

fn name_case(db: &Db) -> Result<Check> {
    let sql = "SELECT group_concat(name, ' and ') FROM workstreams GROUP BY lower(name) HAVING count(*) > 1";
    let clashes: Vec<String> = db.all(sql, [], |row| row.get(0))?;
    let remedy = "Names that differ only in case share a folder on macOS. mu accepts lower case only, so another \
        program wrote these; rename one with `mu sql`.";
    Ok(Check::new("name-case", "no two workstreams differ only in case", remedy)
        .unless(clashes.is_empty(), Level::Warn, some_of(&clashes, 3))
        .with([suggest::workstreams()]))
}

fn dormant(db: &Db) -> Result<Check> {
    let sql = "SELECT name, (SELECT hlc >> 16 FROM ops WHERE workstream = w.uid ORDER BY seq DESC LIMIT 1)
        FROM workstreams w WHERE NOT EXISTS (SELECT 1 FROM agents WHERE workstream_id = w.id) ORDER BY name";
    let mut idle: Vec<(String, Option<i64>)> = db.all(sql, [], |row| row.try_into())?;
    idle.retain(|(_, last)| last.is_some_and(|last| sys::now().since(Time(last)) >= DORMANT));
    let names: Vec<_> = idle.iter().map(|(name, _)| name).collect();
    let remedy = "Nothing has happened in these workstreams for 60 days. Read what is left to do before tearing \
        one down.";
    Ok(Check::new("ws-dormant", "no workstream is dormant", remedy)
        .unless(names.is_empty(), Level::Note, format!("idle for 60 days: {}", some_of(&names, 4)))
        .with(names.iter().map(|name| suggest::tasks(name))))
}

fn drift(db: &Db) -> Result<Check> {
    let without_ops = |table| {
        format!("(SELECT count(*) FROM {table} WHERE NOT EXISTS (SELECT 1 FROM ops WHERE key = uid))")
    };
    let strays = db.count(
        &format!("SELECT {}", ["workstreams", "tasks", "task_notes"].map(without_ops).join(" + ")),
        [],
    )?;
    let remedy = "Another program wrote to the plan's tables, so the history does not know of the change. Make \
        such writes with `mu sql`, which records them. The deep check lists every row that differs.";
    Ok(Check::new("drift", "every row has its history", remedy)
        .unless(strays == 0, Level::Fail, format!("{} without history", count(strays, "row")))
        .with([suggest::doctor_deep()]))
}
