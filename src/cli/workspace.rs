//! `mu workspace`.

use clap::Subcommand;
use serde_json::{Value, json};

use super::Context;
use super::output::{self, Reply, plain};
use crate::board::{Desk, Facts};
use crate::crew::Removed;
use crate::model::{Result, text};
use crate::mux::Opened;
use crate::view::{Role, json};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the workspaces, with how each differs from the base branch
    List {
        /// Of every workstream
        #[arg(long, conflicts_with = "workstream")]
        all: bool,
    },
    /// Print a workspace's folder
    Path {
        /// The name of the agent that it was made for
        name: String,
    },
    /// Remove a workspace. Its commits stay on their branch, and its other work goes to the trash
    Free {
        /// The name of the agent that it was made for
        name: String,
    },
}

pub fn run(context: &mut Context, verb: &Verb) -> Result<()> {
    match verb {
        Verb::List { all } => list(context, *all),
        Verb::Path { name } => {
            let (named, db) = (context.agent_reference(name)?, context.crew.db());
            let path =
                db.workspace(&db.workstream(&named.workstream)?, &named.name)?.path.display().to_string();
            if context.out.is_json {
                context.out.json(&json!({ "agentName": named.name, "path": path }))
            } else {
                context.out.lines([path])
            }
        }
        Verb::Free { name } => {
            let named = context.agent_reference(name)?;
            let removed = context.crew.free(&named)?;
            let line =
                if removed.is_some() { "Freed workspace" } else { "Nothing to free: there is no workspace" };
            let value = json!({ "agentName": named.name, "removed": removed.is_some(), "workspace": removed.as_ref().map(removal_json) });
            conclude(context, Reply::new(format!("{line} {}", named.name), value), removed.as_slice(), None)
        }
    }
}

pub fn removal_json(Removed { workspace, saved, branches, .. }: &Removed) -> Value {
    let saved = saved.as_ref().map(|saved| saved.to_string_lossy());
    json!({ "name": workspace.name, "path": workspace.path.to_string_lossy(), "savedIn": saved, "branches": branches })
}

/// Gives the reply, with where the removed workspaces' work went. The caller's own pane goes last,
/// and stays if it has to show how to get work back.
pub fn conclude(
    context: &mut Context,
    mut reply: Reply,
    removed: &[Removed],
    own_pane: Option<Opened>,
) -> Result<()> {
    for Removed { workspace, saved, branches, released, deleted, .. } in removed {
        let mut kept: Vec<_> =
            saved.iter().map(|saved| format!("files saved in {}", saved.display())).collect();
        kept.extend(released.iter().map(|branch| format!("detached there, to free the branch {branch}")));
        kept.extend(branches.iter().map(|branch| format!("commits kept on {branch}")));
        let output: Vec<_> = deleted.iter().map(|entry| entry.to_string_lossy()).collect();
        kept.extend(
            (!output.is_empty()).then(|| format!("build output deleted ({})", text::some_of(&output, 3))),
        );
        let kept = if kept.is_empty() { "it held nothing, and is gone".into() } else { kept.join("; ") };
        reply.lines.push(format!("  workspace {}: {kept}", workspace.name));
    }
    let ways_back: Vec<_> = removed.iter().flat_map(Removed::ways_back).collect();
    let own_pane = own_pane.filter(|_| ways_back.is_empty());
    let printed = context.out.reply(reply.next(ways_back)).and_then(|()| context.out.flush());
    own_pane.map_or(Ok(()), |pane| pane.kill()).and(printed)
}

fn list(context: &mut Context, all: bool) -> Result<()> {
    let (db, mut facts) = (context.crew.db(), Facts::default());
    let workstreams = if all { db.workstreams()? } else { vec![context.workstream()?] };
    let workspaces = workstreams.iter().map(|ws| db.workspaces(ws)).collect::<Result<Vec<_>>>()?.concat();
    facts.look_at_checkouts(&workspaces);
    let agents = db.agents()?;
    let desks: Vec<_> =
        workspaces.into_iter().map(|workspace| Desk::of(workspace, &agents, &facts)).collect();
    if context.out.is_json {
        return context.out.json(&json::items(desks.iter().map(json::workspace)));
    }
    if desks.is_empty() {
        return context.out.lines(["No workspaces."]);
    }
    for Desk { workspace, changes, .. } in &desks {
        if let Some(failure) = &changes.failure {
            output::remark("warning", &format!("workspace {}: {failure}", workspace.name));
        }
    }
    let row = |Desk { workspace, changes, in_use }: &Desk| {
        let counts = changes.value.map(|changes| [changes.ahead, changes.behind, changes.dirty].map(plain));
        let name =
            if all { format!("{}/{}", workspace.workstream, workspace.name) } else { workspace.name.clone() };
        let place = plain(workspace.path.display());
        let start = [(Role::Agent, name), plain(if *in_use { "live" } else { "-" })];
        [&start[..], &counts.unwrap_or_else(|| ["?"; 3].map(plain)), &[plain(&workspace.branch), place]]
            .concat()
    };
    context.out.table(&["name", "agent", "ahead", "behind", "dirty", "branch", "path"], desks.iter().map(row))
}
