//! `mu import`.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Context;
use super::output::Reply;
use crate::crew::import::{self, LeftOut};
use crate::model::text::{count, line};
use crate::model::{Error, Result, suggest};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines of id, title, blockedBy, impact, effortDays and note, or a Beads export; - for standard input
    file: PathBuf,
    /// Only say what would be added
    #[arg(long)]
    dry_run: bool,
}

pub fn run(context: &mut Context, Args { file, dry_run }: &Args) -> Result<()> {
    let ws = context.workstream_name(None)?;
    let from_input = file == Path::new("-");
    let done = if from_input {
        context.crew.import(&ws, std::io::stdin(), *dry_run)?
    } else {
        let source = File::open(file)
            .map_err(|cause| Error::not_found("ImportError", format!("{}: {cause}", file.display())))?;
        import::check_size(source.metadata()?.len())?;
        context.crew.import(&ws, source, *dry_run).map_err(|error| error.within(file.display()))?
    };
    let value = json!({
        "workstreamName": ws,
        "format": done.format,
        "dryRun": dry_run,
        "createdWorkstream": done.created_workstream,
        "tasks": done.tasks,
        "edges": done.edges,
        "notes": done.notes,
        "existing": done.existing,
        "skipped": done.skipped,
        "leftOut": done.left_out,
    });
    let (verb, new) = (
        if *dry_run { "Would import" } else { "Imported" },
        if done.created_workstream { "the new workstream " } else { "" },
    );
    let added = format!(
        "{}, {} and {}",
        count(done.tasks, "task"),
        count(done.edges, "edge"),
        count(done.notes, "note")
    );
    let left_out = |LeftOut { task, blocker, reason }: &LeftOut| {
        line(&format!("    {task} blocked by {blocker}: {reason}")).into()
    };
    let reply = Reply::new(format!("{verb} {added} into {new}{ws}"), value)
        .line(
            (done.existing > 0)
                .then(|| format!("  left as they are here, or deleted: {}", count(done.existing, "task"))),
        )
        .line(
            (done.skipped > 0)
                .then(|| format!("  skipped, as deleted or no task: {}", count(done.skipped, "record"))),
        )
        .line(done.left_out.first().map(|_| format!("  left out: {}", count(done.left_out.len(), "edge"))))
        .line(done.left_out.iter().map(left_out));
    let next = if *dry_run {
        (!from_input).then(|| suggest::import(&ws, &file.to_string_lossy()))
    } else {
        Some(suggest::state(&ws))
    };
    context.out.reply(reply.next(next))
}
