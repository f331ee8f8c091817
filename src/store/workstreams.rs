//! Workstreams, and where each one is on this machine.

use rusqlite::{Row, params};

use super::values::size;
use super::{Db, Tx};
use crate::model::{Error, Project, Result, Socket, Uid, Workstream, suggest, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub agents: usize,
    pub tasks: usize,
    pub edges: usize,
    pub notes: usize,
    pub workspaces: usize,
}

const SELECT: &str = "SELECT id, uid, name, created_at FROM workstreams";

fn workstream(row: &Row) -> rusqlite::Result<Workstream> {
    Ok(Workstream { id: row.get(0)?, uid: row.get(1)?, name: row.get(2)?, created_at: row.get(3)? })
}

impl Db {
    pub fn workstreams(&self) -> Result<Vec<Workstream>> {
        self.all(&format!("{SELECT} ORDER BY name"), [], workstream)
    }

    pub fn find_workstream(&self, name: &str) -> Result<Option<Workstream>> {
        self.first(&format!("{SELECT} WHERE name = ?"), [name], workstream)
    }

    pub fn workstream_by_uid(&self, uid: Uid) -> Result<Option<Workstream>> {
        self.first(&format!("{SELECT} WHERE uid = ?"), [uid], workstream)
    }

    pub fn workstream(&self, name: &str) -> Result<Workstream> {
        if let Some(found) = self.find_workstream(name)? {
            return Ok(found);
        }
        let others = self.workstreams_in_words()?;
        Err(Error::not_found("WorkstreamNotFoundError", format!("no workstream {name:?}; {others}"))
            .suggest(suggest::workstreams()))
    }

    /// For an error, to choose from.
    pub fn workstreams_in_words(&self) -> Result<String> {
        let names: Vec<_> = self.workstreams()?.into_iter().map(|ws| ws.name).collect();
        Ok(if names.is_empty() {
            "there is none yet".into()
        } else {
            format!("there is: {}", text::some_of(&names, 8))
        })
    }

    /// Whether it has panes or checkouts to look after.
    pub fn is_in_use(&self, ws: &Workstream) -> Result<bool> {
        Ok(!self.agents_in(ws)?.is_empty() || !self.workspaces(ws)?.is_empty())
    }

    pub fn counts(&self, ws: &Workstream) -> Result<Counts> {
        let sql = "SELECT (SELECT count(*) FROM agents WHERE workstream_id = ?1),
            (SELECT count(*) FROM tasks WHERE workstream_id = ?1),
            (SELECT count(*) FROM tasks t JOIN task_edges ON to_task_id = t.id WHERE workstream_id = ?1),
            (SELECT count(*) FROM tasks t JOIN task_notes ON task_id = t.id WHERE workstream_id = ?1),
            (SELECT count(*) FROM vcs_workspaces WHERE workstream_id = ?1)";
        self.one(sql, [ws.id], |row| {
            Ok(Counts {
                agents: size(row, 0)?,
                tasks: size(row, 1)?,
                edges: size(row, 2)?,
                notes: size(row, 3)?,
                workspaces: size(row, 4)?,
            })
        })
    }

    pub fn project(&self, ws: &Workstream) -> Result<Option<Project>> {
        let sql =
            "SELECT root, base, backend FROM workstream_places WHERE workstream = ? AND root IS NOT NULL";
        self.first(sql, [ws.uid], |row| {
            Ok(Project { root: super::values::path(row, 0)?, base: row.get(1)?, vcs: row.get(2)? })
        })
    }

    /// The sockets of the servers on which the workstream may have panes.
    pub fn sockets(&self, ws: &Workstream) -> Result<Vec<Socket>> {
        let sql = "SELECT socket FROM workstream_places WHERE workstream = ?1 AND socket IS NOT NULL
            UNION SELECT socket FROM runs WHERE workstream = ?1 AND ended_at IS NULL";
        self.all(sql, [ws.uid], |row| row.get(0))
    }
}

impl Tx<'_> {
    pub fn set_project(&self, ws: Uid, project: &Project) -> Result<()> {
        let sql = "INSERT INTO workstream_places (workstream, root, base, backend) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET root = ?2, base = ?3, backend = ?4";
        self.run(sql, params![ws, project.root.to_string_lossy(), project.base, project.vcs]).map(drop)
    }

    pub fn rename_in_trash(&self, old: &str, new: &str) -> Result<()> {
        self.run("UPDATE workspace_trash SET workstream = ? WHERE workstream = ?", [new, old]).map(drop)
    }

    pub fn set_socket(&self, ws: Uid, socket: &Socket) -> Result<()> {
        let sql = "INSERT INTO workstream_places (workstream, socket) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET socket = ?2";
        self.run(sql, params![ws, socket]).map(drop)
    }
}
