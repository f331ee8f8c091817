//! `mu workstream`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::output::{self, Reply, plain};
use super::{Context, complete, executor, workspace};
use crate::board::Facts;
use crate::board::teardowns::{self, TornDown};
use crate::model::text::{count, some_of};
use crate::model::{Error, Result, suggest};
use crate::mux::Marks;
use crate::store::Counts;
use crate::sys;
use crate::view::{Role, json};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Create a workstream and its session; repeating it is harmless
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
    List {
        /// List those that were torn down instead, each with the id by which to undo that
        #[arg(long)]
        torn_down: bool,
    },
    /// Keep the executor from starting, checking or landing anything
    Pause {
        #[command(flatten)]
        which: executor::Which,
        /// The reason, for the log
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: String,
        /// Interrupt the turns that are running, too
        #[arg(long)]
        abort: bool,
    },
    /// Let the executor go on
    Resume {
        #[command(flatten)]
        which: executor::Which,
        /// The reason, for the log
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
    },
    /// Give a workstream another name
    Rename {
        /// Its name now
        #[arg(add = complete::workstreams())]
        old: String,
        /// Lower-case letters, digits, _ and -
        new: String,
    },
    /// Close a workstream's agents, save its workspaces' work, and remove its plan
    Teardown {
        /// The same as --workstream
        #[arg(add = complete::workstreams())]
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
        Verb::List { torn_down: false } => list(context),
        Verb::List { torn_down: true } => list_torn_down(context),
        Verb::Pause { which, why, abort } => executor::pause(context, which, true, Some(why), *abort),
        Verb::Resume { which, why } => executor::pause(context, which, false, why.as_deref(), false),
        Verb::Rename { old, new } => {
            let changed = context.crew.rename(old, new)?;
            let words = if changed {
                format!("Renamed {old} to {new}")
            } else {
                format!("It is called {new} already (no change)")
            };
            let stale = sys::variable("MU_SESSION").filter(|name| changed && name == old);
            let reply =
                Reply::new(words, json!({ "workstreamName": new, "previousName": old, "changed": changed }));
            context.out.reply(
                reply.warn(stale.map(|_| format!("MU_SESSION still says {old}"))).next([suggest::state(new)]),
            )
        }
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
    let reply = Reply::new(start + &session.map_or(String::new(), |session| format!(" ({session})")), value)
        .line(project.map(|project| {
            format!(
                "  project: {} on {}",
                project.root.display(),
                project.base.as_deref().unwrap_or("no branch")
            )
        }))
        .warn(
            created
                .session
                .as_ref()
                .err()
                .map(|error| format!("it has no session ({error}); planning works without one")),
        )
        .next([suggest::add_task(&name)])
        .next(
            session
                .into_iter()
                .flat_map(|session| [suggest::spawn(&name, "worker-1"), session.attach.clone()]),
        )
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

fn list_torn_down(context: &mut Context) -> Result<()> {
    let all = context.crew.db().snapshot(teardowns::all)?;
    if context.out.is_json {
        let item = |it: &TornDown| {
            let Counts { tasks, edges, notes, .. } = it.counts;
            json!({ "name": it.name, "groupId": it.group, "tornDownAt": it.at, "taskCount": tasks, "edgeCount": edges, "noteCount": notes, "restored": it.is_restored, "recreated": it.is_recreated })
        };
        return context.out.json(&json::items(all.iter().map(item)));
    }
    if all.is_empty() {
        return context.out.lines(["No workstream has been torn down."]);
    }
    let row = |it: &TornDown| {
        let since = if it.is_restored {
            "restored since"
        } else if it.is_recreated {
            "recreated since"
        } else {
            ""
        };
        let start = [
            (Role::Id, it.name.clone()),
            plain(it.group.short(8)),
            plain(format!("{} ago", it.at.age(sys::now()))),
        ];
        [&start[..], &[it.counts.tasks, it.counts.edges, it.counts.notes].map(plain), &[plain(since)]]
            .concat()
    };
    context.out.table(&["name", "id", "torn down", "tasks", "edges", "notes", ""], all.iter().map(row))?;
    let restorable = all.iter().find(|it| !it.is_restored && !it.is_recreated);
    context.out.lines(output::next_steps(restorable.map(|it| suggest::undo(&it.group.short(8))).as_slice()))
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
        "groupId": torn.group,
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
            .line(torn.group.map(|id| {
                format!(
                    "  `{}` brings the plan back",
                    suggest::undo(&id.short(8)).command(&Default::default())
                )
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
