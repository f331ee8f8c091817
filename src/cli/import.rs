//! `mu import`.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Context;
use super::output::Reply;
use crate::crew::import::{self, Imported, LeftOut};
use crate::model::text::{count, line};
use crate::model::{Error, Result, suggest};
use crate::view::json;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines of id, title, blockedBy, impact, effortDays and note, a Beads export, or a database of the TypeScript mu; - for standard input
    file: PathBuf,
    /// Only say what would be added
    #[arg(long)]
    dry_run: bool,
}

pub fn run(context: &mut Context, Args { file, dry_run }: &Args) -> Result<()> {
    let from_input = file == Path::new("-");
    let unopened =
        |cause: std::io::Error| Error::not_found("ImportError", cause.to_string()).within(file.display());
    let source = (!from_input).then(|| File::open(file)).transpose().map_err(unopened)?;
    let mut start = [0; 16];
    if source.as_ref().is_some_and(|it| it.read_exact_at(&mut start, 0).is_ok())
        && &start == b"SQLite format 3\0"
    {
        return database(context, file, *dry_run);
    }
    let ws = context.workstream_name(None)?;
    let done = match source {
        None => context.crew.import(&ws, std::io::stdin(), *dry_run)?,
        Some(source) => {
            import::check_size(source.metadata()?.len())?;
            context.crew.import(&ws, source, *dry_run).map_err(|error| error.within(file.display()))?
        }
    };
    let again = (!from_input).then(|| suggest::import(&ws, &file.to_string_lossy()));
    context.out.reply(report(&ws, &done, *dry_run).next(if *dry_run {
        again
    } else {
        Some(suggest::state(&ws))
    }))
}

fn database(context: &mut Context, file: &Path, dry_run: bool) -> Result<()> {
    let (only, path) = (context.stated(None)?, file.to_string_lossy());
    let done =
        context.crew.import_database(file, only.as_deref(), dry_run).map_err(|error| error.within(&path))?;
    let (lines, values): (Vec<_>, Vec<_>) =
        done.iter().map(|(ws, done)| report(ws, done, dry_run)).map(|it| (it.lines, it.json)).unzip();
    let reply = Reply { lines: lines.concat(), json: json!(json::items(values)), ..Reply::default() };
    let again = only.map_or_else(|| suggest::import_all(&path), |only| suggest::import(&only, &path));
    let reply = reply.line(done.is_empty().then(|| "It has no workstream; nothing to import".into()));
    context.out.reply(reply.next([if dry_run { again } else { suggest::workstreams() }]))
}

fn report(ws: &str, done: &Imported, dry_run: bool) -> Reply {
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
        if dry_run { "Would import" } else { "Imported" },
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
    Reply::new(format!("{verb} {added} into {new}{ws}"), value)
        .line(
            (done.existing > 0)
                .then(|| format!("  left as they are here, or deleted: {}", count(done.existing, "task"))),
        )
        .line(
            (done.skipped > 0)
                .then(|| format!("  skipped, as deleted or no task: {}", count(done.skipped, "record"))),
        )
        .line(done.left_out.first().map(|_| format!("  left out: {}", count(done.left_out.len(), "edge"))))
        .line(done.left_out.iter().map(left_out))
}
