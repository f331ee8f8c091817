//! Checks of the state folder: what is in it that the database does not account for.

use std::path::PathBuf;

use super::{Check, Level};
use crate::board::orphans;
use crate::model::text::{count, some_of};
use crate::model::{Result, suggest};
use crate::store::Db;
use crate::sys::Paths;
use crate::sys::paths::entries;
use crate::vcs;

pub fn checks(db: &Db, paths: &Paths) -> Result<Vec<Check>> {
    Ok(vec![stray_checkouts(db, paths)?, empty_folders(paths), trash(db)?, copies(paths)])
}

fn stray_checkouts(db: &Db, paths: &Paths) -> Result<Check> {
    let strays = orphans::checkouts(db, paths)?;
    let names: Vec<_> = strays.iter().map(|orphan| orphan.path.to_string_lossy()).collect();
    let remedy = "These folders are no workspace of any workstream, and may hold the only copy of some work. One \
        that came back from the trash is picked up when its name is spawned again with --workspace.";
    Ok(Check::new("ws-dirs", "every checkout is a workspace", remedy)
        .unless(strays.is_empty(), Level::Warn, format!("no workspace: {}", some_of(&names, 2)))
        .with(strays.iter().flat_map(|it| {
            [suggest::enter(&it.path.to_string_lossy()), suggest::free_orphan(&it.workstream, &it.name)]
        })))
}

fn empty_folders(paths: &Paths) -> Check {
    let empty =
        entries(&paths.state.join("workspaces")).iter().filter(|folder| entries(folder).is_empty()).count();
    let remedy =
        "A workstream's folder stays after its last workspace, so that the trash can be restored into it.";
    Check::new("ws-empty", format!("{} without a checkout", count(empty, "workstream folder")), remedy)
}

fn trash(db: &Db) -> Result<Check> {
    let mut saved = db.trash()?;
    saved.retain(|entry| entry.saved.exists());
    saved.reverse();
    let names: Vec<_> =
        saved.iter().map(|entry| format!("{}/{}", entry.was.workstream, entry.was.name)).collect();
    let remedy = "A removed checkout that held anything of value is kept in the trash, within the state folder. Each \
        of the first commands below brings one checkout back, and `mu workspace purge --yes` empties it.";
    let restore = |entry: &crate::store::Trashed| vcs::way_back(&entry.saved, &entry.was);
    Ok(Check::new("trash", "the trash is empty", remedy)
        .unless(
            saved.is_empty(),
            Level::Note,
            format!("{} saved: {}", count(saved.len(), "checkout"), some_of(&names, 3)),
        )
        .with(saved.iter().map(restore).chain([suggest::trash()])))
}

fn copies(paths: &Paths) -> Check {
    let own = paths.db.to_string_lossy();
    let is_copy = |file: &PathBuf| {
        let suffix = file.to_str().and_then(|file| file.strip_prefix(&*own));
        file.is_file() && suffix.is_some_and(|suffix| !["", "-wal", "-shm", "-lock"].contains(&suffix))
    };
    let copies: Vec<_> =
        paths.db.parent().map(entries).unwrap_or_default().into_iter().filter(is_copy).collect();
    let names: Vec<_> = copies.iter().filter_map(|file| file.file_name()?.to_str()).collect();
    let remedy = "These are copies made by hand or before a migration. mu reads none of them; delete those that you \
        no longer want.";
    Check::new("db-copies", "no stray copies of the database", remedy)
        .unless(copies.is_empty(), Level::Note, format!("beside the database: {}", some_of(&names, 3)))
        .with(copies.iter().map(|file| suggest::list_file(&file.to_string_lossy())))
}
