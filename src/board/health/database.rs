//! Checks of the database: its settings, where it lives, and whether its rows have their history.

use std::path::Path;

use super::{Check, Level};
use crate::history::folded;
use crate::model::text::{count, some_of};
use crate::model::{Result, Time, suggest};
use crate::mux::Herdr;
use crate::store::{Db, SCHEMA_VERSION};
use crate::sys::{self, paths};

/// The idle days after which a workstream is mentioned: with all its tasks closed, and with some open.
const DORMANT_DAYS: [u64; 2] = [14, 60];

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

fn environment(db: &Db) -> Result<Check> {
    let session = sys::variable("MU_SESSION");
    let (place, pane) = match sys::variable("TMUX") {
        _ if Herdr::is_around_us() => ("inside herdr", "HERDR_PANE_ID"),
        Some(_) => ("inside tmux", "TMUX_PANE"),
        None => ("outside tmux", "TMUX_PANE"),
    };
    let shown = [pane, "MU_SESSION"]
        .map(|name| format!("{name} {}", sys::variable(name).as_deref().unwrap_or("unset")));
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
    let (mut words, mut commands, current) = (Vec::new(), Vec::new(), sys::variable("MU_SESSION"));
    for ws in
        db.workstreams()?.into_iter().filter(|ws| !ws.is_scratch() && Some(&ws.name) != current.as_ref())
    {
        let newest = "SELECT hlc >> 16 FROM ops WHERE workstream = ? ORDER BY seq DESC";
        let days = db
            .first(newest, [ws.uid], |row| row.get(0))?
            .map_or(0, |at| sys::now().since(Time(at)).as_secs() / 86_400);
        if days < DORMANT_DAYS[0] || db.is_in_use(&ws)? {
            continue;
        }
        let (closed, all, _) = db.progress(std::slice::from_ref(&ws))?;
        if closed == all && all > 0 {
            words.push(format!("{} is finished, {days}d idle", ws.name));
            commands.push(suggest::try_teardown(&ws.name));
        } else if closed < all && days >= DORMANT_DAYS[1] {
            words.push(format!("{} has {} of {all} unclosed, {days}d idle", ws.name, all - closed));
            commands.push(suggest::tasks(&ws.name));
        }
    }
    let remedy = "A finished workstream can be torn down, which removes its plan and no code, and can be undone. Of \
        one that was left unfinished, read first what is still to do.";
    Ok(Check::new("ws-dormant", "no workstream is dormant", remedy)
        .unless(words.is_empty(), Level::Note, some_of(&words, 4))
        .with(commands))
}

fn drift(db: &Db) -> Result<Check> {
    let without_ops = |table| {
        format!("(SELECT count(*) FROM {table} WHERE NOT EXISTS (SELECT 1 FROM ops WHERE key = uid))")
    };
    let strays = db.count(
        &format!("SELECT {}", ["workstreams", "tasks", "task_notes"].map(without_ops).join(" + ")),
        [],
    )?;
    // The query only spares the fold most of what was deleted.
    let suspects = "SELECT task FROM (SELECT DISTINCT task FROM ops WHERE task IS NOT NULL) o
        WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE uid = o.task)
        AND (SELECT op = 'add' AND workstream IN (SELECT uid FROM workstreams) FROM ops
            WHERE key = o.task AND op != 'put' ORDER BY hlc DESC, writer DESC)";
    let mut missing = 0;
    for task in db.all(suspects, [], |row| row.get(0))? {
        missing += usize::from(folded(db, task)?.and_then(|row| row.into_task(task)).is_some());
    }
    let remedy = "Another program wrote to the plan's tables, so the history does not know of the change. Make \
        such writes with `mu sql`, which records them. The deep check lists every row that differs.";
    Ok(Check::new("drift", "every row has its history", remedy)
        .unless(
            missing == 0,
            Level::Fail,
            format!("{} gone with no deletion in the history", count(missing, "task")),
        )
        .unless(strays == 0, Level::Fail, format!("{} without history", count(strays, "row")))
        .with([suggest::doctor_deep()]))
}
