//! The verbs that remove checkouts, and how every verb reports a removal.

use serde_json::{Value, json};

use crate::cli::Context;
use crate::cli::output::Reply;
use crate::crew::{Freeing, Removed};
use crate::model::{Kind, Result, suggest, text};
use crate::mux::Opened;
use crate::store::Trashed;
use crate::sys::paths;
use crate::vcs;
use crate::view::json;

pub fn free(context: &mut Context, name: &str, how: Freeing) -> Result<()> {
    let named = context.agent_reference(name)?;
    let removed = context.crew.free(&named, how)?;
    let line = if removed.is_some() { "Freed workspace" } else { "Nothing to free: there is no workspace" };
    let value = json!({ "agentName": named.name, "removed": removed.is_some(), "workspace": removed.as_ref().map(removal_json) });
    conclude(context, Reply::new(format!("{line} {}", named.name), value), removed.as_slice(), None)
}

pub fn free_landed(context: &mut Context) -> Result<()> {
    let (mut removed, mut kept) = (Vec::new(), Vec::new());
    for (workspace, outcome) in context.crew.free_landed(&context.workstream()?)? {
        match outcome {
            Ok(freed) => removed.push(freed),
            Err(error) => kept.push((workspace.name, error)),
        }
    }
    let value = json!({
        "freed": removed.iter().map(removal_json).collect::<Vec<_>>(),
        "kept": kept.iter().map(|(name, why)| json!({ "name": name, "reason": why.message })).collect::<Vec<_>>(),
    });
    let reply = Reply::new(format!("Freed {}", text::count(removed.len(), "landed workspace")), value);
    conclude(context, reply.line(kept.iter().map(|(_, why)| format!("  kept: {why}"))), &removed, None)?;
    kept.into_iter().find(|(_, error)| error.kind != Kind::Conflict).map_or(Ok(()), |(_, error)| Err(error))
}

pub fn purge(context: &mut Context, confirmed: bool) -> Result<()> {
    let (only, mut entries) = (context.stated(None)?, context.crew.db().trash()?);
    entries.retain(|entry| {
        entry.saved.exists() && only.as_ref().is_none_or(|only| entry.was.workstream == *only)
    });
    if let Some(only) = only.as_ref().filter(|_| entries.is_empty()) {
        context.crew.db().workstream(only)?;
    }
    let sized: Vec<_> = entries.iter().map(|entry| (entry, paths::size_of(&entry.saved))).collect();
    let item = |(Trashed { saved, was }, bytes): &(&Trashed, u64)| json!({ "agentName": was.name, "workstreamName": was.workstream, "savedIn": saved.to_string_lossy(), "bytes": bytes });
    let mut value = json!(json::items(sized.iter().map(item)));
    value["purged"] = confirmed.into();
    let checkouts = text::count(entries.len(), "checkout");
    let words = match (entries.is_empty(), confirmed) {
        (true, _) => "The trash is empty.".into(),
        (_, true) => format!("Deleted {checkouts} from the trash"),
        (_, false) => format!("The trash holds {checkouts}; nothing was deleted"),
    };
    let line = |(Trashed { saved, was }, bytes): &(&Trashed, u64)| {
        format!("  {}  {}  {}", was.label(""), text::megabytes(*bytes), saved.display())
    };
    let reply = Reply::new(words, value).line(sized.iter().map(line));
    if confirmed || entries.is_empty() {
        return context.crew.purge(&entries).and_then(|()| context.out.reply(reply));
    }
    let ways_back = entries.iter().map(|entry| vcs::way_back(&entry.saved, &entry.was));
    context.out.reply(
        reply.next([only.map_or_else(suggest::purge, |only| suggest::purge_of(&only))]).next(ways_back),
    )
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
