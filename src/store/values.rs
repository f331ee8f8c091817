//! How the model's values are held in columns.

use std::path::PathBuf;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql};

use crate::model::agent::Cause;
use crate::model::job::{Hold, Stage};
use crate::model::prompt::{Delivery, Mode};
use crate::model::{AgentState, Role, Socket, Status, Substate, TaskId, Time, Uid, Vcs};

macro_rules! as_integer {
    ($($type:ident),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(column)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}

macro_rules! as_text {
    ($($type:ident),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                self.to_string().to_sql(column)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )+};
}

as_integer!(Uid, TaskId);
as_text!(Time, Status, Substate, AgentState, Role, Cause, Mode, Delivery, Vcs, Stage, Hold, Socket);

pub fn path(row: &Row, column: usize) -> rusqlite::Result<PathBuf> {
    row.get::<_, String>(column).map(PathBuf::from)
}

pub fn size(row: &Row, column: usize) -> rusqlite::Result<usize> {
    row.get::<_, u32>(column).map(|n| n as usize)
}
