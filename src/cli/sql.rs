//! `mu sql`.

use serde_json::{Map, json};

use super::output::plain;
use super::{Context, input};
use crate::model::Result;
use crate::model::text::count;
use crate::store::sql::{Outcome, Value};

pub fn run(context: &mut Context, query: &str) -> Result<()> {
    let Outcome { columns, rows, changes } = context.crew.sql(&input::text(query)?)?;
    let (out, changes) = (&mut context.out, changes.or(columns.is_empty().then_some(0)));
    if out.is_json && columns.is_empty() {
        return out.json(&json!({ "changes": changes }));
    }
    if out.is_json {
        // A join can return two columns of one name, and neither may be lost.
        let key = |(at, name): (usize, &String)| match columns[..at]
            .iter()
            .filter(|other| *other == name)
            .count()
        {
            0 => name.clone(),
            earlier => format!("{name}:{earlier}"),
        };
        let keys: Vec<_> = columns.iter().enumerate().map(key).collect();
        let object =
            |row: Vec<Value>| keys.iter().cloned().zip(row.into_iter().map(to_json)).collect::<Map<_, _>>();
        return out.json(&rows.into_iter().map(object).collect::<Vec<_>>());
    }
    if !rows.is_empty() {
        let cell = |value| match to_json(value) {
            serde_json::Value::String(text) => plain(text),
            other => plain(other),
        };
        let headings: Vec<_> = columns.iter().map(String::as_str).collect();
        out.table_in_full(&headings, rows.iter().map(|row| row.iter().cloned().map(cell).collect()))?;
    }
    out.lines([changes.map_or(format!("({})", count(rows.len(), "row")), |changes| {
        format!("{} affected", count(changes as usize, "row"))
    })])
}

fn to_json(value: Value) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Integer(number) => number.into(),
        Value::Real(number) => number.into(),
        Value::Text(text) => text.into(),
        Value::Blob(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into(),
    }
}
