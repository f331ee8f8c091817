//! The workspace verbs that only read.

use serde_json::json;

use crate::board::{Desk, Facts, orphans};
use crate::cli::Context;
use crate::cli::output::{self, Reply, plain};
use crate::model::{Error, Result, suggest};
use crate::vcs::{self, Radar};
use crate::view::{Role, json};

pub fn list(context: &mut Context, all: bool) -> Result<()> {
    let (db, mut facts) = (context.crew.db(), Facts::default());
    let (mut around, agents) = (db.all_workspaces()?, db.agents()?);
    let listed = if all { around.clone() } else { db.workspaces(&context.workstream()?)? };
    // Those of other workstreams can conflict with these.
    around.retain(|other| listed.iter().any(|workspace| workspace.base == other.base));
    facts.look_at_checkouts(&mut Radar::default(), &around, &around, &context.crew.paths);
    let desks: Vec<_> = listed.into_iter().map(|workspace| Desk::of(workspace, &agents, &facts)).collect();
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
    let row = |desk @ Desk { workspace, changes, in_use, .. }: &Desk| {
        let counts = changes.value.map(|changes| [changes.ahead, changes.behind, changes.dirty].map(plain));
        let name = workspace.label(if all { "" } else { &workspace.workstream });
        let start = [(Role::Agent, name), plain(if *in_use { "live" } else { "-" })];
        let mut others: Vec<_> = desk.conflicts().map(|conflict| conflict.with()).collect();
        others.extend(changes.value.and_then(|changes| changes.unfinished).map(|what| format!("({what})")));
        let conflicts = if others.is_empty() { plain("-") } else { (Role::Bad, others.join(",")) };
        let end = [conflicts, plain(&workspace.branch), plain(workspace.path.display())];
        [&start[..], &counts.unwrap_or_else(|| ["?"; 3].map(plain)), &end].concat()
    };
    let headings = ["name", "agent", "ahead", "behind", "dirty", "conflicts", "branch", "path"];
    context.out.table(&headings, desks.iter().map(row))
}

pub fn path(context: &mut Context, name: &str) -> Result<()> {
    let (_, workspace) = context.crew.workspace(&context.agent_reference(name)?)?;
    let path = workspace.path.to_string_lossy();
    if context.out.is_json {
        return context.out.json(&json!({ "agentName": workspace.name, "path": path }));
    }
    context.out.lines([path])
}

pub fn commits(context: &mut Context, name: &str, since: Option<&str>) -> Result<()> {
    let (_, workspace) = context.crew.workspace(&context.agent_reference(name)?)?;
    let (base, mut commits) = match since {
        None => (workspace.fork.clone(), vcs::own_commits(&workspace)?.1),
        Some(since) => {
            let unknown = || {
                Error::not_found("RevisionNotFoundError", format!("--since {since:?} is no commit or branch"))
            };
            vcs::commits_since(&workspace, since)?.ok_or_else(unknown)?
        }
    };
    commits.reverse();
    if context.out.is_json {
        return context.out.json(&json!({
            "items": commits.iter().map(json::commit).collect::<Vec<_>>(),
            "count": commits.len(),
            "vcs": workspace.vcs.to_string(),
            "baseRef": base,
            "workspacePath": workspace.path.to_string_lossy(),
        }));
    }
    if commits.is_empty() {
        output::remark("note", &format!("{} has no such commit", workspace.name));
    }
    context.out.lines(commits.iter().map(|commit| format!("{} {}", commit.sha, commit.subject)))
}

pub fn orphans(context: &mut Context, all: bool) -> Result<()> {
    let only = (!all).then(|| context.workstream_name(None)).transpose()?;
    let mut found = orphans::checkouts(context.crew.db(), &context.crew.paths)?;
    found.retain(|orphan| only.as_ref().is_none_or(|only| orphan.workstream == *only));
    if let Some(only) = only.filter(|_| found.is_empty()) {
        context.crew.db().workstream(&only)?;
    }
    let line = |orphan: &orphans::Orphan| {
        format!(
            "{}{}",
            orphan.path.display(),
            if orphan.is_stranded { " (its workstream is gone)" } else { "" }
        )
    };
    let reply =
        Reply { json: json!(json::items(found.iter().map(json::orphan_checkout))), ..Reply::default() };
    let reply = reply.line(found.is_empty().then(|| "No orphans.".into())).line(found.iter().map(line));
    context
        .out
        .reply(reply.next(found.iter().map(|orphan| suggest::free_orphan(&orphan.workstream, &orphan.name))))
}
