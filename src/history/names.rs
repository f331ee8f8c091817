//! Settles a clash of names left by a merge. The oldest row keeps the name; each other one gets a
//! suffix from its uid, and gets the name back if the clash ends. Every machine decides alike.

use rusqlite::params;

use crate::model::name::Named;
use crate::model::{Result, Uid};
use crate::store::Tx;

/// The rows among which a name has to be unique.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Workstreams,
    TasksOf(i64),
}

impl Scope {
    /// The table, its name column, a condition on `?1`, and the value for that.
    fn parts(self) -> (&'static str, &'static str, &'static str, i64) {
        match self {
            Self::Workstreams => ("workstreams", "name", "?1", 1),
            Self::TasksOf(workstream) => ("tasks", "local_id", "workstream_id = ?1", workstream),
        }
    }

    fn displaced(self, name: &str, uid: Uid) -> String {
        if matches!(self, Self::Workstreams) { Named::Workstream } else { Named::Task }.displaced(name, uid)
    }

    /// The name and `wanted_name` with which a row can be written now. `settle` then has the last word.
    pub fn entry(self, tx: &Tx, uid: Uid, name: &str) -> Result<(String, Option<String>)> {
        let (table, column, scope, id) = self.parts();
        let sql = format!("SELECT 1 FROM {table} WHERE {scope} AND {column} = ?2 AND uid IS NOT ?3");
        let taken = tx.exists(&sql, params![id, name, uid])?;
        Ok(if taken { (self.displaced(name, uid), Some(name.to_owned())) } else { (name.to_owned(), None) })
    }

    pub fn settle(self, tx: &Tx) -> Result<()> {
        let (table, column, scope, id) = self.parts();
        // A row that the user's SQL has just inserted has no uid yet. Its name is settled once it has.
        let contested = format!(
            "SELECT DISTINCT wanted_name FROM {table} WHERE {scope} AND wanted_name IS NOT NULL
             AND wanted_name NOT IN (SELECT {column} FROM {table} WHERE uid IS NULL)"
        );
        for name in tx.all(&contested, [id], |row| row.get::<_, String>(0))? {
            let youngest_first = format!(
                "SELECT uid FROM {table} WHERE uid IS NOT NULL AND (({scope} AND {column} = ?2) OR ({scope} AND wanted_name = ?2))
                 ORDER BY created_at DESC, uid DESC"
            );
            let rivals: Vec<Uid> = tx.all(&youngest_first, params![id, name], |row| row.get(0))?;
            let rename = format!("UPDATE {table} SET {column} = ?, wanted_name = ? WHERE uid = ?");
            if let Some((oldest, others)) = rivals.split_last() {
                for uid in others {
                    tx.run(&rename, params![self.displaced(&name, *uid), name, uid])?;
                }
                tx.run(&rename, params![name, None::<&str>, oldest])?;
            }
        }
        Ok(())
    }
}
