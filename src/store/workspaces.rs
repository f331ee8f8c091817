//! The record of the checkouts that mu made, and of those in the trash.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::values::{path, size};
use super::{Db, Tx};
use crate::model::{Error, Result, Workspace, Workstream, suggest};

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
    })
}

const SELECT: &str = "SELECT w.name, v.name, path, root, branch, base, parent_ref, v.created_at
    FROM vcs_workspaces v JOIN workstreams w ON w.id = v.workstream_id";

impl Db {
    pub fn workspaces(&self, ws: &Workstream) -> Result<Vec<Workspace>> {
        self.all(&format!("{SELECT} WHERE w.id = ? ORDER BY v.name"), [ws.id], workspace)
    }

    pub fn find_workspace(&self, ws: &Workstream, name: &str) -> Result<Option<Workspace>> {
        self.first(&format!("{SELECT} WHERE w.id = ? AND v.name = ?"), params![ws.id, name], workspace)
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
        let sql = "SELECT workstream, name, path, root, branch, base, parent_ref, created_at, saved
            FROM workspace_trash ORDER BY rowid";
        self.all(sql, [], |row| Ok(Trashed { was: workspace(row)?, saved: path(row, 8)? }))
    }
}

impl Tx<'_> {
    pub fn add_workspace(&self, ws: &Workstream, new: &Workspace) -> Result<()> {
        let (path, root) = (new.path.to_string_lossy(), new.root.to_string_lossy());
        self.run("DELETE FROM workspace_trash WHERE path = ?", [&path])?;
        self.run(
            "INSERT INTO vcs_workspaces (workstream_id, name, path, root, branch, base, parent_ref, created_at)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![ws.id, new.name, path, root, new.branch, new.base, new.fork, new.created_at],
        )
        .map(drop)
    }

    /// `saved` is where it went in the trash, if it did.
    pub fn remove_workspace(&self, workspace: &Workspace, saved: Option<&Path>) -> Result<()> {
        let path = workspace.path.to_string_lossy();
        if let Some(saved) = saved {
            let sql = "INSERT INTO workspace_trash SELECT ?, ?, name, path, root, branch, base, parent_ref, created_at
                FROM vcs_workspaces WHERE path = ?";
            self.run(sql, params![saved.to_string_lossy(), workspace.workstream, path])?;
        }
        self.run("DELETE FROM vcs_workspaces WHERE path = ?", [path]).map(drop)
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
