//! How a board looks, for the dashboard and the command line alike. It turns values into styled
//! text and does no I/O, apart from reading a theme.

pub mod ansi;
pub mod canvas;
pub mod cards;
pub mod commands;
pub mod dashboard;
pub mod details;
pub mod glyphs;
pub mod graph;
mod header;
mod ids;
pub mod json;
pub mod layout;
mod look;
pub mod plain;
pub mod replay;
pub mod table;
pub mod text;
pub mod theme;
pub mod timeline;
pub mod usage;
pub mod wall;

use std::path::Path;

pub use cards::Card;
pub use header::status_line;
pub use ids::Ids;
pub use look::Look;
pub use table::{Key, Table};
pub use theme::Role;

use crate::board::{Board, Desk, Member, Need, Overview};
use crate::model::{Time, Uid};

/// All that drawing a workstream depends on.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub board: &'a Board,
    pub overview: &'a Overview,
    pub look: &'a Look,
    pub ids: &'a Ids,
    pub now: Time,
}

/// Each frame measures them, and a plan can have thousands.
const HOLDERS_MEASURED: usize = 100;
/// How long a row stays highlighted after a change.
const HIGHLIGHT_MS: i64 = 2000;

impl<'a> Scene<'a> {
    pub fn is_fresh(&self, changed: Time) -> bool {
        (0..HIGHLIGHT_MS).contains(&(self.now.0 - changed.0))
    }

    /// The live agent that holds a task, in whichever workstream it lives.
    pub fn owner_of(&self, task: usize) -> Option<&'a Member> {
        self.member(self.board.plan.tasks[task].state.holder.as_ref()?.run?)
    }

    pub fn member(&self, run: Uid) -> Option<&'a Member> {
        self.overview.agents.iter().find(|member| member.agent.run.token == run)
    }

    pub fn desk(&self, name: &str) -> Option<&'a Desk> {
        self.board.workspaces.iter().find(|desk| desk.workspace.name == name)
    }

    pub fn desk_at(&self, folder: &Path) -> Option<&'a Desk> {
        self.board.workspaces.iter().find(|desk| desk.workspace.path == folder)
    }

    /// A task's id, without the start that most of them share.
    pub fn short(&self, id: &str) -> String {
        self.ids.short(id, self.look.glyphs.ellipsis)
    }

    pub fn need(&self, id: &str) -> Option<&'a Need> {
        self.overview.needs.iter().find(|need| need.id() == id)
    }

    /// The width of a column of agents' names.
    pub fn name_width(&self) -> usize {
        let plan = &self.board.plan;
        let holders = plan
            .in_progress
            .iter()
            .take(HOLDERS_MEASURED)
            .filter_map(|&task| self.look.holder(&plan.tasks[task]));
        let agents = self.board.agents.iter().map(|member| text::width(member.agent.name()));
        agents.chain(holders.map(|holder| text::width(&holder))).max().unwrap_or(0).clamp(8, 20)
    }
}
