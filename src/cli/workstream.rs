//! `mu workstream`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::output::{Reply, plain};
use super::{Context, workspace};
use crate::board::Facts;
use crate::model::text::{count, some_of};
use crate::model::{Error, Result, suggest};
use crate::mux::Marks;
use crate::store::Counts;
use crate::view::{Role, json};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Create a workstream and its tmux session; repeating it is harmless
    Init {
        /// Lower-case letters, digits, _ and -
        #[arg(required_unless_present = "workstream")]
        name: Option<String>,
        /// The project's repository; by default the one around the current folder
        #[arg(long, value_name = "FOLDER")]
        root: Option<PathBuf>,
        /// The branch that workspaces fork from; by default the one checked out
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
    },
    /// List the workstreams
    List,
    /// Close a workstream's agents, save its workspaces' work, and remove its plan
    Teardown {
        /// The same as --workstream
        name: Option<String>,
        /// Do it; without this, only say what would go
        #[arg(short, long)]
        yes: bool,
        /// Every workstream that has no tasks, agents or workspaces
        #[arg(long, conflicts_with = "name")]
        empty: bool,
    },
}

pub fn run(context: &mut Context, verb: &Verb) -> Result<()> {
    match verb {
        Verb::Init { name, root, base } => init(context, name.as_deref(), root.as_deref(), base.as_deref()),
        Verb::List => list(context),
        Verb::Teardown { empty: true, yes, .. } => sweep(context, *yes),
        Verb::Teardown { name, yes, .. } => teardown(context, name.as_deref(), *yes),
    }
}

fn init(context: &mut Context, name: Option<&str>, root: Option<&Path>, base: Option<&str>) -> Result<()> {
    let name = context.stated(name)?.unwrap_or_default();
    let created = context.crew.init(&name, root, base)?;
    let (session, project) = (created.session.as_ref().ok(), created.project.as_ref());
    let start = if created.is_new {
        format!("Created workstream {name}")
    } else {
        format!("Workstream {name} already exists")
    };
    let value = json!({
        "workstreamName": name,
        "created": created.is_new,
        "muxSession": session.map(|session| &session.name),
        "root": project.map(|project| project.root.to_string_lossy()),
        "base": project.map(|project| &project.base),
    });
    let reply = Reply::new(
        start + &session.map_or(String::new(), |session| format!(" (tmux session {})", session.name)),
        value,
    )
    .line(project.map(|project| {
        format!("  project: {} on {}", project.root.display(), project.base.as_deref().unwrap_or("no branch"))
    }))
    .warn(
        created
            .session
            .as_ref()
            .err()
            .map(|error| format!("it has no session ({error}); planning works without one")),
    )
    .next([suggest::add_task(&name)])
    .next(session.into_iter().flat_map(|session| [suggest::spawn(&name, "worker-1"), session.attach.clone()]))
    .next([suggest::state(&name)]);
    context.out.reply(reply)
}

fn list(context: &mut Context) -> Result<()> {
    let db = context.crew.db();
    let (workstreams, database) = (db.workstreams()?, db.mark()?);
    let facts = Facts::of_panes(db, &workstreams)?;
    let (mut items, mut rows) = (Vec::new(), Vec::new());
    for ws in &workstreams {
        let Counts { agents, tasks, edges, notes, workspaces } = db.counts(ws)?;
        let session =
            facts.listings().find_map(|listing| listing.session_of(Marks { database, workstream: ws.uid }));
        items.push(json!({
            "name": ws.name,
            "muxSession": session.map_or(ws.session_name(), |pane| pane.session.clone()),
            "muxAlive": session.is_some(),
            "agentCount": agents,
            "taskCount": tasks,
            "edgeCount": edges,
            "noteCount": notes,
            "workspaceCount": workspaces,
            "createdAt": ws.created_at,
        }));
        let start = [(Role::Id, ws.name.clone()), plain(if session.is_some() { "alive" } else { "-" })];
        rows.push([&start[..], &[agents, tasks, edges, notes, workspaces].map(plain)].concat());
    }
    match rows[..] {
        _ if context.out.is_json => context.out.json(&json::items(items)),
        [] => context
            .out
            .reply(Reply::new("No workstreams.", json!({})).next([suggest::init("first"), suggest::demo()])),
        _ => context.out.table(&["name", "tmux", "agents", "tasks", "edges", "notes", "workspaces"], rows),
    }
}

fn teardown(context: &mut Context, name: Option<&str>, yes: bool) -> Result<()> {
    let name = context.workstream_name(name)?;
    let Some(torn) = context.crew.teardown(&name, yes)? else {
        let value = json!({ "workstreamName": name, "tornDown": false, "dryRun": !yes });
        return context
            .out
            .reply(Reply::new(format!("There is no workstream {name}; nothing to tear down"), value));
    };
    let Counts { agents, tasks, edges, notes, workspaces } = torn.counts;
    let parts =
        [(agents, "agent"), (tasks, "task"), (edges, "edge"), (notes, "note"), (workspaces, "workspace")];
    let parts = parts.map(|(number, noun)| count(number, noun)).join(", ");
    let value = json!({
        "workstreamName": name,
        "tornDown": yes,
        "dryRun": !yes,
        "muxAlive": torn.had_session,
        "agentCount": agents,
        "taskCount": tasks,
        "edgeCount": edges,
        "noteCount": notes,
        "workspaceCount": workspaces,
        "workspaces": torn.removed.iter().map(workspace::removal_json).collect::<Vec<_>>(),
    });
    let to_save = torn.with_work.iter();
    let reply =
        Reply::new(format!("{} {name}: {parts}", if yes { "Tore down" } else { "Would tear down" }), value)
            .line(to_save.map(|(workspace, work)| {
                format!("  workspace {}: {work}, which would be saved", workspace.name)
            }))
            .line(
                (torn.foreign_panes > 0).then(|| {
                    format!("  left alone: {} that mu did not open", count(torn.foreign_panes, "pane"))
                }),
            )
            .next((!yes).then(|| suggest::teardown(&name)));
    workspace::conclude(context, reply, &torn.removed, torn.own_pane)
}

fn sweep(context: &mut Context, yes: bool) -> Result<()> {
    if !context.scope.is_empty() {
        return Err(Error::usage("--empty is about every workstream, so it takes no --workstream"));
    }
    let (mut names, mut own_pane) = (Vec::new(), None);
    for ws in context.crew.db().workstreams()? {
        if context.crew.db().counts(&ws)? == Counts::default() {
            own_pane = context.crew.teardown(&ws.name, yes)?.and_then(|torn| torn.own_pane).or(own_pane);
            names.push(ws.name);
        }
    }
    let line = match names[..] {
        [] => "No workstream is empty; nothing to tear down".into(),
        _ => format!("{} {}", if yes { "Tore down" } else { "Would tear down" }, some_of(&names, usize::MAX)),
    };
    let value =
        serde_json::to_value(json::items(names.iter().map(|name| json!({ "name": name, "tornDown": yes }))))?;
    workspace::conclude(
        context,
        Reply::new(line, value).next((!yes && !names.is_empty()).then(suggest::sweep)),
        &[],
        own_pane,
    )
}
