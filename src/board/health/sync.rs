//! Checks of sync: whether it works, and what a merge has had to decide.

use std::time::Duration;

use super::{Check, Level};
use crate::history::clashes::{Clash, clashes};
use crate::history::sync::{Folder, Trouble};
use crate::model::text::{count, excerpt, some_of};
use crate::model::{Result, Status, suggest};
use crate::store::Db;
use crate::sys::{self, Paths};

/// How long a field that lost a merge is mentioned.
const A_WEEK: Duration = Duration::from_secs(7 * 86_400);

pub fn checks(db: &Db, paths: &Paths) -> Result<Vec<Check>> {
    let (folder, clashes) = (Folder::configured(db)?, clashes(db)?);
    let trouble = folder.as_ref().and(Trouble::recall(paths));
    let answering = folder.as_ref().filter(|_| trouble.as_ref().is_none_or(|trouble| !trouble.is_hang));
    Ok(vec![
        placement(db, answering),
        transport(db, paths, folder.as_ref(), trouble)?,
        claims(db, &clashes)?,
        fields(&clashes),
    ])
}

fn placement(db: &Db, folder: Option<&Folder>) -> Check {
    let remedy = "A file syncer copies a live database's three files out of step, which corrupts it. Set \
        MU_STATE_DIR or MU_DB_PATH to a place outside MU_SYNC_DIR.";
    let folder = folder
        .cloned()
        .and_then(|folder| sys::within(Duration::from_secs(2), move || folder.path.canonicalize().ok())?);
    let inside = folder.zip(db.path().canonicalize().ok()).is_some_and(|(folder, db)| db.starts_with(folder));
    Check::new("db-vs-sync", "the database is outside any sync folder", remedy).unless(
        !inside,
        Level::Fail,
        "the database is inside MU_SYNC_DIR",
    )
}

fn transport(db: &Db, paths: &Paths, folder: Option<&Folder>, trouble: Option<Trouble>) -> Result<Check> {
    let remedy = "Changes stay safe on each machine meanwhile. A damaged file mends once its own machine has synced \
        and the file has been copied again, or delete it: each machine writes again what the folder then lacks. \
        Lines from a newer mu need an upgrade here, and then a repair.";
    let Some(folder) = folder else { return Ok(Check::new("sync", "off; MU_SYNC_DIR is not set", remedy)) };
    let progress = db.sync_progress(folder.key)?;
    let (is_left_out, marks) = (progress.is_none() && paths.is_scratch(), progress.unwrap_or_default().marks);
    let damaged: Vec<_> = marks.iter().filter(|mark| mark.unreadable > 0).map(|mark| &mark.name).collect();
    let peers = count(marks.iter().filter(|mark| !mark.is_own).count(), "file");
    Ok(Check::new("sync", format!("{peers} of other machines in {}", folder.path.display()), remedy)
        .unless(!is_left_out, Level::Note, "a database named by MU_DB_PATH alone joins only with mu sync")
        .unless(
            damaged.is_empty(),
            Level::Warn,
            format!("lines that cannot be read in {}", some_of(&damaged, 3)),
        )
        .unless(trouble.is_none(), Level::Warn, trouble.map(|trouble| trouble.words).unwrap_or_default())
        .with(damaged.iter().map(|name| suggest::repair(name)).chain([suggest::sync()])))
}

fn claims(db: &Db, clashes: &[Clash]) -> Result<Check> {
    let mut doubled = Vec::new();
    for clash in clashes.iter().filter(|clash| clash.is_of_claims) {
        doubled.extend(
            db.task_by_uid(clash.key)?.filter(|task| task.status() == Status::InProgress).map(|_| clash),
        );
    }
    let words: Vec<_> =
        doubled.iter().map(|it| format!("{} is {}, and was also {}", it.label, it.kept, it.lost)).collect();
    let remedy = "Two machines claimed one task before either had heard of the other. The later claim holds it, and \
        the other agent may still be working: stop one of them.";
    Ok(Check::new("sync-claims", "no task is claimed on two machines", remedy)
        .unless(doubled.is_empty(), Level::Warn, some_of(&words, 5))
        .with(doubled.iter().filter_map(|clash| shown(clash))))
}

fn fields(clashes: &[Clash]) -> Check {
    let recent: Vec<_> =
        clashes.iter().filter(|it| !it.is_of_claims && sys::now().since(it.at) < A_WEEK).collect();
    let words = |Clash { label, field, kept, lost, .. }: &&Clash| {
        format!("{label}.{field}: {:?} won over {:?}", excerpt(kept, 60), excerpt(lost, 60))
    };
    let remedy = "Two machines changed one field before either had heard of the other. The later change won, and \
        the other is in the log. Set the field again if that is wrong; this note goes after a week.";
    Check::new("sync-fields", "no field was changed on two machines", remedy)
        .unless(recent.is_empty(), Level::Note, some_of(&recent.iter().map(words).collect::<Vec<_>>(), 5))
        .with(recent.iter().take(20).filter_map(|clash| shown(clash)))
}

fn shown(clash: &Clash) -> Option<crate::model::Suggestion> {
    clash.label.split_once('/').map(|(ws, task)| suggest::show(ws, task))
}
