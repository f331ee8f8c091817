//! Running the user's own SQL: what it may do, and a record of which rows it touched.

use std::sync::{Arc, OnceLock};

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Batch, Connection};

pub use rusqlite::types::Value;

use super::{Db, Tx, Writer};
use crate::model::{Error, Kind, Result};

/// What the statements gave: the rows of the last one that returns any.
#[derive(Debug, Default)]
pub struct Outcome {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// `None` when every statement only read.
    pub changes: Option<u64>,
}

/// The tables that may be written, whether rows may be inserted, and the columns that may be set.
const WRITABLE: [(&str, bool, &[&str]); 6] = [
    ("workstreams", true, &["name", "created_at"]),
    (
        "tasks",
        true,
        &[
            "local_id",
            "title",
            "status",
            "substate",
            "impact",
            "effort_days",
            "owner_id",
            "created_at",
            "updated_at",
            "claimed_at",
            "closed_at",
        ],
    ),
    ("task_edges", true, &["from_task_id", "to_task_id", "created_at"]),
    ("task_notes", true, &["author", "content", "created_at"]),
    ("agents", false, &["name", "role", "tab"]),
    ("vcs_workspaces", false, &[]),
];

/// Pragmas that only report, whatever argument they get.
const REPORTING_PRAGMAS: &str = "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list \
    foreign_key_check integrity_check quick_check database_list compile_options page_count freelist_count data_version";
/// Pragmas that only report when they get no argument.
const SETTINGS: &str =
    "journal_mode synchronous foreign_keys user_version application_id schema_version page_size";

impl Writer {
    /// Runs `sql` if it only reads. Otherwise runs none of it and returns `None`.
    pub fn query(&mut self, sql: &str) -> Result<Option<Outcome>> {
        guarded(self.db_mut(), |conn| {
            // Asking for the journal mode counts as a write to SQLite, though the guard lets none through.
            let writes = |statement: rusqlite::Statement| {
                let pragma = statement
                    .expanded_sql()
                    .is_some_and(|sql| sql.trim().to_lowercase().starts_with("pragma"));
                Ok(!statement.readonly() && !pragma)
            };
            if Batch::new(conn, sql).any(writes)? { Ok(None) } else { execute(conn, sql).map(Some) }
        })
    }
}

impl Tx<'_> {
    /// Runs `sql`, noting in the temporary table `touched` each row of the plan that it changes.
    pub fn run_watched(&mut self, sql: &str) -> Result<Outcome> {
        self.db.conn.execute_batch(include_str!("watch.sql"))?;
        let outcome = guarded(self.db, |conn| execute(conn, sql))?;
        for trigger in self.all("SELECT name FROM temp.sqlite_schema WHERE type = 'trigger'", [], |row| {
            row.get::<_, String>(0)
        })? {
            self.db.conn.execute_batch(&format!("DROP TRIGGER temp.{trigger}"))?;
        }
        Ok(Outcome { changes: outcome.changes.or(Some(0)), ..outcome })
    }
}

fn execute(conn: &Connection, sql: &str) -> rusqlite::Result<Outcome> {
    let mut outcome = Outcome::default();
    let mut statements = Batch::new(conn, sql);
    while let Some(mut statement) = statements.next()? {
        let columns: Vec<String> = statement.column_names().map(Into::into).collect();
        let before = conn.total_changes();
        let rows = statement.query_map([], |row| (0..columns.len()).map(|i| row.get(i)).collect())?;
        let rows = rows.collect::<rusqlite::Result<_>>()?;
        if conn.total_changes() != before {
            *outcome.changes.get_or_insert(0) += conn.changes();
        }
        if !columns.is_empty() {
            (outcome.columns, outcome.rows) = (columns, rows);
        }
    }
    Ok(outcome)
}

fn guarded<T>(db: &mut Db, run: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
    let refused = Arc::new(OnceLock::new());
    let reason = Arc::clone(&refused);
    db.conn.authorizer(Some(move |context: AuthContext| match refusal(&context) {
        None => Authorization::Allow,
        Some(why) => {
            let _ = reason.set(why);
            Authorization::Deny
        }
    }))?;
    let outcome = run(&db.conn);
    db.conn.authorizer(None::<fn(AuthContext) -> Authorization>)?;
    outcome.map_err(|cause| match (refused.get(), cause) {
        (Some(why), _) => Error::usage(format!("mu sql refuses this: {why}")),
        (None, cause) if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::ConstraintViolation) => {
            Error::conflict("SqlConstraintError", cause.to_string())
        }
        (None, cause) => Error::new(Kind::Failed, "SqlError", cause.to_string()),
    })
}

fn refusal(context: &AuthContext) -> Option<String> {
    let rules = |table: &str| WRITABLE.iter().find(|(name, ..)| *name == table);
    let listed =
        |names: &str, pragma: &str| names.split_whitespace().any(|name| name.eq_ignore_ascii_case(pragma));
    let unless = |allowed: bool, why: String| (!allowed).then_some(why);
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => None,
        // The user cannot make a trigger, so this is one of ours.
        _ if context.accessor.is_some() => None,
        // SQLite asks this for a table-valued function such as json_each, and refuses real writes itself.
        AuthAction::Update { table_name: "sqlite_master", .. } => None,
        AuthAction::Insert { table_name } | AuthAction::Delete { table_name }
            if table_name.starts_with("sqlite_") =>
        {
            Some("the schema cannot be changed".into())
        }
        AuthAction::Insert { table_name } => {
            unless(rules(table_name).is_some_and(|rule| rule.1), format!("only mu adds rows to {table_name}"))
        }
        AuthAction::Delete { table_name } => {
            unless(rules(table_name).is_some(), format!("only mu removes rows from {table_name}"))
        }
        AuthAction::Update { table_name, column_name } => unless(
            rules(table_name).is_some_and(|rule| rule.2.contains(&column_name)),
            format!("only mu sets {table_name}.{column_name}"),
        ),
        AuthAction::Pragma { pragma_name, pragma_value } => unless(
            listed(REPORTING_PRAGMAS, pragma_name) || pragma_value.is_none() && listed(SETTINGS, pragma_name),
            format!("PRAGMA {pragma_name} could change the database"),
        ),
        AuthAction::Transaction { .. } | AuthAction::Savepoint { .. } => {
            Some("the statements already run as one transaction; leave out BEGIN and COMMIT".into())
        }
        AuthAction::Attach { .. } | AuthAction::Detach { .. } => {
            Some("no other database can be attached".into())
        }
        _ => Some("the schema cannot be changed".into()),
    }
}
