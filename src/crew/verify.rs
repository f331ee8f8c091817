//! The deep check: folds the whole history into an empty database and compares the two plans.

use std::collections::BTreeSet;

use super::Crew;
use crate::board::health::{Check, Level};
use crate::history::{self, log};
use crate::model::{Error, Result, text};
use crate::store::Writer;

impl Crew {
    pub fn verify(&self) -> Result<Check> {
        let (entries, live) =
            self.db().snapshot(|db| Ok((log::entries(db, &log::Query::default())?, db.plan_rows()?)))?;
        let ops: Vec<_> = entries.into_iter().map(|entry| entry.op).collect();
        let within = self.paths.folder("")?;
        let folder = tempfile::tempdir_in(&within).map_err(Error::at(&within))?;
        let mut rebuilt = Writer::open(&folder.path().join("rebuilt.db"))?;
        history::merge(&mut rebuilt, &ops)?;
        let folded = rebuilt.plan_rows()?;
        let differing: BTreeSet<_> = live.symmetric_difference(&folded).map(|(label, _)| label).collect();
        let differing: Vec<_> = differing.into_iter().collect();
        let remedy = "Another program wrote to these rows, so the history does not know of the change. Set each to \
            what it should be with `mu sql`, which records it.";
        let well = format!("{} fold to the live plan", text::count(ops.len(), "op"));
        let found = format!("these differ from their history: {}", text::some_of(&differing, 20));
        Ok(Check::new("drift-deep", well, remedy).unless(differing.is_empty(), Level::Fail, found))
    }
}
