//! The record of the checkouts that mu made, and of those in the trash.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::values::{path, size};
use super::{Db, Tx};
use crate::model::{Error, Result, Time, Workspace, Workstream, suggest};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trashed {
    pub saved: PathBuf,
    pub was: Workspace,
}

fn workspace(row: &Row) -> rusqlite::Result<Workspace> {
    Ok(Workspace {
        workstream: row.get(0)?,
        name: row.get(1)?,
        path: path(row, 2)?,
        root: path(row, 3)?,
        branch: row.get(4)?,
        base: row.get(5)?,
        fork: row.get(6)?,
        created_at: row.get(7)?,
        vcs: row.get(8)?,
        is_ready: row.get(9)?,
        base_seen: row.get(10)?,
    })
}

const COLUMNS: &str =
    "w.name, v.name, path, root, branch, base, parent_ref, v.created_at, backend, is_ready, base_seen";
const TABLES: &str = "vcs_workspaces v JOIN workstreams w ON w.id = v.workstream_id";

impl Db {
    pub fn all_workspaces(&self) -> Result<Vec<Workspace>> {
        self.all(&format!("SELECT {COLUMNS} FROM {TABLES} ORDER BY w.name, v.name"), [], workspace)
    }

    /// The one that holds `folder`.
    pub fn workspace_around(&self, folder: &Path) -> Result<Option<Workspace>> {
        Ok(self.all_workspaces()?.into_iter().find(|workspace| folder.starts_with(&workspace.path)))
    }

    /// Those whose last task is done, each with that task and when it was closed.
    pub fn finished_workspaces(&self) -> Result<Vec<(Workspace, String, Time)>> {
        let sql = format!(
            "SELECT {COLUMNS}, t.local_id, coalesce(t.closed_at, t.updated_at) FROM {TABLES}
             CROSS JOIN tasks t ON t.workstream_id = w.id AND t.local_id = v.last_task WHERE t.substate = 'done'"
        );
        self.all(&sql, [], |row| Ok((workspace(row)?, row.get(11)?, row.get(12)?)))
    }

    pub fn workspaces(&self, ws: &Workstream) -> Result<Vec<Workspace>> {
        self.all(
            &format!("SELECT {COLUMNS} FROM {TABLES} WHERE w.id = ? ORDER BY v.name"),
            [ws.id],
            workspace,
        )
    }

    pub fn find_workspace(&self, ws: &Workstream, name: &str) -> Result<Option<Workspace>> {
        self.first(
            &format!("SELECT {COLUMNS} FROM {TABLES} WHERE w.id = ? AND v.name = ?"),
            params![ws.id, name],
            workspace,
        )
    }

    pub fn workspace(&self, ws: &Workstream, name: &str) -> Result<Workspace> {
        self.find_workspace(ws, name)?.ok_or_else(|| {
            Error::not_found(
                "WorkspaceNotFoundError",
                format!("no workspace {name:?} in workstream {}", ws.name),
            )
            .suggest(suggest::workspaces(&ws.name))
        })
    }

    /// Oldest first. An entry stays after its folder has been restored or deleted by hand.
    pub fn trash(&self) -> Result<Vec<Trashed>> {
        let sql =
            "SELECT workstream, name, path, root, branch, base, parent_ref, created_at, backend, 1, '', saved
            FROM workspace_trash ORDER BY rowid";
        self.all(sql, [], |row| Ok(Trashed { was: workspace(row)?, saved: path(row, 11)? }))
    }
}

impl Tx<'_> {
    pub fn add_workspace(&self, ws: &Workstream, new: &Workspace) -> Result<()> {
        let (path, root) = (new.path.to_string_lossy(), new.root.to_string_lossy());
        self.run("DELETE FROM workspace_trash WHERE path = ?", [&path])?;
        self.run(
            "INSERT INTO vcs_workspaces
             (workstream_id, name, path, root, branch, base, parent_ref, created_at, backend, is_ready, base_seen)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                ws.id,
                new.name,
                path,
                root,
                new.branch,
                new.base,
                new.fork,
                new.created_at,
                new.vcs,
                new.is_ready, new.base_seen
            ],
        )
        .map(drop)
    }

    pub fn update_workspace(&self, new: &Workspace) -> Result<()> {
        let sql = "UPDATE vcs_workspaces SET root = ?, base = ?, parent_ref = ?, base_seen = ?, is_ready = ? WHERE path = ?";
        let [root, path] = [&new.root, &new.path].map(|path| path.to_string_lossy());
        self.run(sql, params![root, new.base, new.fork, new.base_seen, new.is_ready, path]).map(drop)
    }

    pub fn remove_workspace(&self, workspace: &Workspace) -> Result<()> {
        self.run("DELETE FROM vcs_workspaces WHERE path = ?", [workspace.path.to_string_lossy()]).map(drop)
    }

    pub fn add_to_trash(&self, Trashed { saved, was }: &Trashed) -> Result<()> {
        let [saved, path, root] = [saved, &was.path, &was.root].map(|path| path.to_string_lossy());
        self.run(
            "INSERT INTO workspace_trash VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                saved,
                was.workstream,
                was.name,
                was.vcs,
                path,
                root,
                was.branch,
                was.base,
                was.fork,
                was.created_at
            ],
        )
        .map(drop)
    }

    pub fn remove_from_trash(&self, saved: &Path) -> Result<()> {
        self.run("DELETE FROM workspace_trash WHERE saved = ?", [saved.to_string_lossy()]).map(drop)
    }

    pub fn record_inheritance(&self, workspace: &Workspace, commits: usize) -> Result<()> {
        let sql = "UPDATE vcs_workspaces SET inherited_commits = ? WHERE path = ?";
        self.run(sql, params![commits as i64, workspace.path.to_string_lossy()]).map(drop)
    }

    /// Notes that the checkout at `cwd` now serves `task`. If it came with commits that were made
    /// for something else, returns how many, and the task that they were made for.
    pub fn put_workspace_on(&self, cwd: &Path, task: &str) -> Result<Option<(usize, Option<String>)>> {
        let params = params![cwd.to_string_lossy(), task];
        let sql = "SELECT inherited_commits, last_task FROM vcs_workspaces
            WHERE path = ?1 AND inherited_commits > 0 AND last_task IS NOT ?2";
        let inherited = self.first(sql, params, |row| Ok((size(row, 0)?, row.get(1)?)))?;
        self.run("UPDATE vcs_workspaces SET last_task = ?2, inherited_commits = 0 WHERE path = ?1", params)?;
        Ok(inherited)
    }
}
