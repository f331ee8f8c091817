//! `mu sync`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::Context;
use super::output::{self, Reply, plain};
use crate::crew::Synced;
use crate::history::sync::Folder;
use crate::model::text::count;
use crate::model::{Error, Kind, Result, suggest};
use crate::store::Mark;
use crate::sys;
use crate::view::Role;

#[derive(clap::Args)]
pub struct Args {
    /// Also take in the history of another machine's database, which is only read
    #[arg(long, value_name = "DATABASE")]
    from: Option<PathBuf>,
    /// Read the files whose names start so again, from their start
    #[arg(long, value_name = "PEER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    repair: Option<String>,
}

const STALE: Duration = Duration::from_secs(86_400);

pub fn run(context: &mut Context, Args { from, repair }: &Args) -> Result<()> {
    let folder = Folder::configured(context.crew.db())?;
    if folder.is_none() && (from.is_none() || repair.is_some()) {
        let message =
            "sync is off. On each machine, set MU_SYNC_DIR to a folder that Syncthing or rsync keeps in step";
        return Err(Error::new(Kind::Usage, "SyncNotConfiguredError", message));
    }
    let direct =
        from.as_ref().map(|database| context.crew.sync_from(database)).transpose()?.unwrap_or_default();
    let progress =
        |context: &Context| folder.as_ref().map(|it| context.crew.db().sync_progress(it.key)).transpose();
    let has_joined = matches!(progress(context)?, Some(None));
    let shared = folder.as_ref().map(|folder| context.crew.sync(folder, repair.as_deref())).transpose()?;
    let Synced { flushed, ingested, warnings } = shared.unwrap_or_default();
    let (ingested, mut peers) =
        (ingested + direct.ingested, progress(context)?.flatten().unwrap_or_default().marks);
    peers.retain(|mark| !mark.is_own);
    let is_stale = |mark: &Mark| mark.newest.is_none_or(|at| sys::now().since(at) > STALE);
    let behind = |mark: &Mark| mark.unreadable + usize::from(mark.is_cut);
    let machine = |mark: &Mark| mark.name.chars().take(8).collect::<String>();
    let peer = |mark| json!({ "machine": machine(mark), "file": mark.name, "lastSeenAt": mark.newest, "behind": behind(mark), "stale": is_stale(mark) });
    let path = folder.as_ref().map(|folder| folder.path.to_string_lossy());
    let value = json!({ "folder": path, "joined": has_joined, "flushed": flushed, "ingested": ingested, "peers": peers.iter().map(peer).collect::<Vec<_>>() });
    let mut reply = Reply::new(format!("Flushed {} and ingested {ingested}", count(flushed, "op")), value)
        .line(
            path.as_ref()
                .filter(|_| has_joined)
                .map(|path| format!("This database now syncs through {path}")),
        )
        .line(
            path.as_ref()
                .filter(|_| peers.is_empty())
                .map(|path| format!("No other machine's file is in {path} yet")),
        )
        .warn(direct.warnings.into_iter().chain(warnings))
        .next(peers.iter().filter(|mark| mark.unreadable > 0).map(|mark| suggest::repair(&machine(mark))));
    if context.out.is_json || peers.is_empty() {
        return context.out.reply(reply);
    }
    let next = std::mem::take(&mut reply.next);
    context.out.reply(reply)?;
    let row = |mark: &Mark| {
        let remarks = [
            (is_stale(mark), "stale"),
            (mark.is_cut, "cut short"),
            (mark.unreadable > 0, "damaged"),
            (mark.name.contains("conflict"), "conflict copy"),
        ];
        let remarks: Vec<_> =
            remarks.into_iter().filter_map(|(applies, word)| applies.then_some(word)).collect();
        let seen = mark.newest.map_or("never".into(), |at| format!("{} ago", at.age(sys::now())));
        vec![(Role::Id, machine(mark)), plain(seen), plain(behind(mark)), (Role::Warn, remarks.join(", "))]
    };
    context.out.table(&["machine", "last change", "behind", ""], peers.iter().map(row))?;
    context.out.lines(output::next_steps(&next))
}
