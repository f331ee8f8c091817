//! Opening, creating and migrating the database, and refusing one that is not ours.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::Db;
use super::failure::IF_DAMAGED;
use crate::model::{Error, Result, text};
use crate::sys::{lock, paths};

/// Migration n takes version n to n + 1. One that was released is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1_first.sql")];
pub const SCHEMA_VERSION: usize = MIGRATIONS.len();

/// "mutu" in the file's header.
const APPLICATION_ID: i64 = 0x6d75_7475;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub fn for_reading(path: &Path) -> Result<Db> {
    let db = connect(path)?;
    check_current(&db)?;
    // Such a connection lasts, and a commit empties its cache anyway. The system's cache serves as well.
    db.conn.execute_batch("PRAGMA query_only = true; PRAGMA cache_size = 32")?;
    Ok(db)
}

/// Has `read` read one state of any SQLite file, perhaps twice. Nothing is written to the file.
pub fn look_at<T>(path: &Path, read: impl Fn(&Db) -> Result<T>) -> Result<T> {
    let missing = |cause| Error::not_found("FileNotFoundError", format!("{}: {cause}", text::path(path)));
    let whole = path.canonicalize().map_err(missing)?;
    let read_with = |mode: &str| {
        let escaped: String =
            whole.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let flags =
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        let conn = Connection::open_with_flags(format!("file:{escaped}?{mode}"), flags)?;
        conn.busy_timeout(BUSY_TIMEOUT)?;
        // With this, SQLite reads what is left of a file that was cut short.
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
        read(&Db { conn, path: path.to_owned() })
    };
    // To take locks SQLite makes files beside it, which stay, and which a full or read-only disk refuses.
    // So one with an empty journal is read without, and read again if anyone has written meanwhile.
    let changed = || whole.metadata().and_then(|file| file.modified()).ok();
    let before = changed();
    if !has_pending_writes(&whole) {
        let outcome = read_with("immutable=1");
        if changed() == before {
            return outcome;
        }
    }
    read_with("mode=ro")
}

fn has_pending_writes(db: &Path) -> bool {
    paths::with_suffix(db, "-wal").metadata().is_ok_and(|wal| wal.len() > 0)
}

pub fn check_current(db: &Db) -> Result<()> {
    if version(db)? != SCHEMA_VERSION {
        return Err(Error::conflict(
            "SchemaTooOldError",
            format!("{} is not set up yet", text::path(&db.path)),
        ));
    }
    Ok(())
}

pub fn for_writing(path: &Path, lock_path: &Path) -> Result<Db> {
    if !path.exists() {
        path.parent().map(paths::make_private_folder).transpose()?;
        // SQLite gives the journal files the mode of this one.
        OpenOptions::new().create(true).append(true).mode(0o600).open(path).map_err(Error::at(path))?;
    }
    let mut db = connect(path)?;
    if version(&db)? < SCHEMA_VERSION {
        let _turn = lock::acquire(lock_path)?;
        migrate(&mut db, &MIGRATIONS)?;
    }
    // Otherwise a statement of many rows copies the pages that it changes to a temporary file.
    db.conn.execute_batch("PRAGMA temp_store = memory")?;
    Ok(db)
}

fn connect(path: &Path) -> Result<Db> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let conn = Connection::open_with_flags(path, flags)
        .map_err(|cause| Error::from(cause).within(path.display()))?;
    conn.busy_timeout(BUSY_TIMEOUT)?;
    // Otherwise SQLite prepares a statement again whenever a value that could sway its plan is bound.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    conn.set_prepared_statement_cache_capacity(64);
    Ok(Db { conn, path: path.to_owned() })
}

/// The schema version, 0 for an empty file. Anything that is not ours, or is newer, is an error.
fn version(db: &Db) -> Result<usize> {
    let header = || -> rusqlite::Result<_> {
        let _held = db.conn.unchecked_transaction()?;
        let read = |pragma| db.conn.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
        Ok((read("application_id")?, read("user_version")? as usize, read("schema_version")?))
    };
    let path = text::path(&db.path);
    let refusal = match header() {
        Ok((APPLICATION_ID, version, _)) if version <= SCHEMA_VERSION => return Ok(version),
        Ok((0, 0, 0)) => return Ok(0),
        Ok((APPLICATION_ID, version, _)) => Error::conflict(
            "SchemaTooNewError",
            format!("{path} has schema {version} and this mu knows {SCHEMA_VERSION}; upgrade mu"),
        ),
        Ok(_) if db.conn.table_exists(None, "task_edges")? => Error::conflict(
            "ForeignDatabaseError",
            format!(
                "{path} belongs to the TypeScript mu and was left as it is; \
                 point MU_DB_PATH at another file, and bring plans over with `mu import`"
            ),
        ),
        Err(cause) if cause.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            return Err(Error::from(cause).within(path));
        }
        _ => Error::conflict(
            "ForeignDatabaseError",
            format!(
                "{path} is not a mu database and was left as it is; if it was one, its start is damaged: {IF_DAMAGED}"
            ),
        ),
    };
    // Closing would otherwise move the other program's pending writes into its file.
    db.conn.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_pending_writes(&db.path))?;
    Err(refusal)
}

/// Call with the write lock held.
fn migrate(db: &mut Db, migrations: &[&str]) -> Result<()> {
    let from = version(db)?;
    if from == migrations.len() {
        return Ok(());
    }
    if from == 0 {
        switch_to_wal(&db.conn)?;
    } else {
        db.conn.backup(
            "main",
            paths::with_suffix(&db.path, &format!(".schema-{from}")),
            None::<fn(rusqlite::backup::Progress)>,
        )?;
    }
    let tx = db.conn.transaction_with_behavior(TransactionBehavior::Immediate)?;
    migrations[from..].iter().try_for_each(|migration| tx.execute_batch(migration))?;
    tx.pragma_update(None, "application_id", APPLICATION_ID)?;
    tx.pragma_update(None, "user_version", migrations.len() as i64)?;
    Ok(tx.commit()?)
}

/// The switch ignores the busy timeout, and fails while another process reads the header.
fn switch_to_wal(conn: &Connection) -> Result<()> {
    let started = Instant::now();
    loop {
        match conn.pragma_update(None, "journal_mode", "wal") {
            Err(cause)
                if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            outcome => return Ok(outcome?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_saves_a_copy_first_and_applies_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mu.db");
        let mut db = for_writing(&path, &folder.path().join("lock")).unwrap();
        let with = |next| [&MIGRATIONS[..], &[next]].concat();

        assert!(migrate(&mut db, &with("CREATE TABLE later (x); SELECT nonsense")).is_err());
        assert_eq!(version(&db).unwrap(), SCHEMA_VERSION);
        assert!(!db.conn.table_exists(None, "later").unwrap());

        migrate(&mut db, &with("CREATE TABLE later (x)")).unwrap();
        assert_eq!(version(&db).unwrap_err().class, "SchemaTooNewError");
        for_reading(&paths::with_suffix(&path, &format!(".schema-{SCHEMA_VERSION}"))).unwrap();
    }

    #[test]
    fn a_reading_handle_cannot_write() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mu.db");
        for_writing(&path, &folder.path().join("lock")).unwrap();
        let error =
            for_reading(&path).unwrap().all("DELETE FROM machine_identity", [], |_| Ok(())).unwrap_err();
        assert!(error.message.contains("readonly"), "{error}");
    }
}
