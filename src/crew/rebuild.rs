//! Folding the whole history into a new database: to replace a damaged one, or to check a live one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value};

use super::Crew;
use crate::board::health::{Check, Level};
use crate::history::{self, log};
use crate::model::{Error, Result, suggest, text};
use crate::store::{Db, LocalRows, Writer};
use crate::sys::paths;

pub struct Rebuilt {
    pub ops: usize,
    /// Ops that could not be read.
    pub lost: usize,
    /// This machine's own tables that could not be.
    pub lost_tables: Vec<&'static str>,
}

/// Writes a new file, which appears only once it is whole. `from` is only read.
pub fn rebuild(from: &Path, to: &Path) -> Result<Rebuilt> {
    paths::create_whole(to, |file| {
        let (local, (ops, lost)) = Db::look_at(from, |old| Ok((LocalRows::of(old), log::salvage(old)?)))?;
        let mut new = Writer::open(file)?;
        let lost_tables = new.take_over(&local, &ops.iter().map(|op| op.workstream).collect())?;
        let ops = history::merge(&mut new, &ops)?.new;
        new.close().map(|()| Rebuilt { ops, lost, lost_tables })
    })
}

impl Crew {
    pub fn verify(&self) -> Result<Vec<Check>> {
        // This comes first, since the rest gains from the cache that it fills.
        let damage = self.db().damage()?;
        let (entries, live) =
            self.db().snapshot(|db| Ok((log::entries(db, &log::Query::default())?, db.plan_rows()?)))?;
        self.db().release_memory();
        let ops: Vec<_> = entries.into_iter().map(|entry| entry.op).collect();
        let within = self.paths.folder("")?;
        let folder = tempfile::tempdir_in(&within).map_err(Error::at(&within))?;
        let mut rebuilt = Writer::open(&folder.path().join("rebuilt.db"))?;
        history::merge(&mut rebuilt, &ops)?;
        let well = format!("{} fold to the live plan", text::count(ops.len(), "op"));
        drop(ops);
        let differing = differences(&live, &rebuilt.plan_rows()?);
        let remedy = "Another program wrote to these rows, so the history does not know of the change. Either side \
            may be right: keep a backup, rebuild into a new file, and compare. `mu sql` records what you then set.";
        let drift = Check::new("drift-deep", well, remedy)
            .unless(differing.is_empty(), Level::Fail, text::some_of(&differing, 20))
            .with([suggest::backup("mu-backup.db"), suggest::rebuild("mu-rebuilt.db")]);
        let remedy = "The file is damaged. Rebuild it from its history, into a new file.";
        let file = Check::new("db-integrity", "SQLite finds no damage", remedy)
            .unless(damage.is_none(), Level::Fail, damage.unwrap_or_default())
            .with([suggest::rebuild("mu-rebuilt.db")]);
        Ok(vec![file, drift])
    }
}

/// Between two results of `Db::plan_rows`, field by field.
fn differences(live: &BTreeSet<(String, String)>, logged: &BTreeSet<(String, String)>) -> Vec<String> {
    let mut sides = BTreeMap::<_, [Option<Map<String, Value>>; 2]>::new();
    for (side, (own, other)) in [(live, logged), (logged, live)].into_iter().enumerate() {
        own.difference(other).for_each(|(label, json)| {
            sides.entry(label).or_default()[side] = serde_json::from_str(json).ok()
        });
    }
    let shown =
        |value: &Value| text::excerpt(&value.as_str().map_or(value.to_string(), Into::into), 80).into_owned();
    let words = |(label, sides): (&String, [Option<Map<_, _>>; 2])| match sides {
        [Some(live), Some(log)] => {
            let differing = live.iter().filter(|(field, value)| log[*field] != **value);
            differing
                .map(|(field, value)| {
                    format!("{label}.{field}: live={} log={}", shown(value), shown(&log[field]))
                })
                .collect()
        }
        [Some(_), None] => vec![format!("{label}: live, and not in the log")],
        _ => vec![format!("{label}: in the log, and not live")],
    };
    sides.into_iter().flat_map(words).collect()
}
