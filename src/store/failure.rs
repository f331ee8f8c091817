//! SQLite's errors, with their cause in plain words and the way out.

use rusqlite::ErrorCode;

use crate::model::error::{NO_ROOM, NOT_WRITABLE};
use crate::model::{Error, suggest};

pub(super) const IF_DAMAGED: &str =
    "restore a backup, or with sync on, move the file away and let mu fetch the plan again";

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let with = |class, words: String| Self::substrate(class, format!("{words} ({cause})"));
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt) => with(
                "DatabaseDamagedError",
                format!("the database is damaged; rebuild it from its history, or else {IF_DAMAGED}"),
            )
            .suggest(suggest::rebuild("mu-rebuilt.db")),
            Some(ErrorCode::DiskFull) => with("DatabaseError", format!("the disk is full; {NO_ROOM}")),
            Some(ErrorCode::SystemIoFailure) => {
                with("DatabaseError", format!("the disk is full, or has failed; {NO_ROOM}"))
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => with(
                "DatabaseError",
                format!(
                    "the database or its folder is read-only, and even reading has to write there; {NOT_WRITABLE}, or use a copy")).suggest(suggest::backup("mu-backup.db")),
            _ => Self::substrate("DatabaseError", format!("database: {cause}")),
        }
    }
}
