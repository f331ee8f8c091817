//! Folders among the checkouts that are no workspace.

use std::path::PathBuf;

use crate::model::Result;
use crate::store::Db;
use crate::sys::Paths;
use crate::sys::paths::entries;

pub struct Orphan {
    pub workstream: String,
    pub name: String,
    pub path: PathBuf,
    /// Whether its workstream is gone too.
    pub is_stranded: bool,
}

pub fn checkouts(db: &Db, paths: &Paths) -> Result<Vec<Orphan>> {
    let (known, workstreams) = (db.all_workspaces()?, db.workstreams()?);
    let orphan = |path: PathBuf| {
        let workstream: String = path.parent()?.file_name()?.to_string_lossy().into();
        let (name, is_stranded): (String, _) =
            (path.file_name()?.to_string_lossy().into(), workstreams.iter().all(|ws| ws.name != workstream));
        // The workspace of that name is in `name.2`, and this one needs a name to be freed by.
        let is_taken = known.iter().any(|it| it.workstream == workstream && it.name == name);
        let name = if is_taken { name + ".1" } else { name };
        let is_orphan = path.is_dir() && known.iter().all(|workspace| workspace.path != path);
        is_orphan.then_some(Orphan { workstream, name, path, is_stranded })
    };
    let root = paths.state.join("workspaces").canonicalize().unwrap_or_default();
    Ok(entries(&root).iter().flat_map(|ws| entries(ws)).filter_map(orphan).collect())
}
