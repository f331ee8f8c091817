//! The board as plain text for a pipe: no borders, no colour, and whole ids.

use super::cards::{self, Size};
use super::{Card, Scene, Table, header};
use crate::board::Execution;
use crate::board::orphans::Orphan;
use crate::model::text;
use crate::mux::Listed;

/// Wide enough that no column is narrowed.
const ROOM: usize = 240;

pub fn board(scene: Scene) -> Vec<String> {
    let (board, look) = (scene.board, scene.look);
    let progress = header::progress(scene, ROOM).to_string();
    let progress = progress.split_once("  ").map_or("no tasks", |(_bar, words)| words);
    let mut lines = vec![format!("Workstream {}: {progress}", board.workstream.name)];
    let Execution { state, halt, jobs } = &board.execution;
    lines.extend(state.map(|state| {
        format!(
            "Executor {state}{}",
            halt.iter().map(|why| format!(", since {}", text::line(why))).collect::<String>()
        )
    }));
    let owing = jobs.iter().filter(|(_, job)| job.owes_a_verdict());
    lines.extend(owing.map(|(task, job)| format!("Verdict owed: {} of {task}", job.phase)));
    let mut section = |title: &str, table: Table, most: usize| {
        let summary: Vec<_> = table.summary.iter().map(|span| &*span.content).collect();
        lines.extend([
            String::new(),
            [&[title], &summary[..]].concat().join(&format!(" {} ", look.glyphs.dot)),
        ]);
        let rows = super::canvas::body(&table, 0..table.len.min(most), ROOM as u16, look);
        lines.extend(rows.iter().map(|row| format!(" {row}").trim_end().to_owned()));
        lines.extend((table.len > most).then(|| format!("  +{} more", table.len - most)));
    };
    if !scene.overview.needs.is_empty() {
        section(
            "Needs you",
            cards::needs(look, &scene.overview.needs, &board.workstream.name, scene.now),
            usize::MAX,
        );
    }
    for &card in Card::ALL[1..].iter().chain(&Card::ALL[..1]) {
        let most = match card {
            Card::Agents | Card::InProgress | Card::Workspaces | Card::Doctor => usize::MAX,
            Card::Ready | Card::Blocked | Card::Tracks => 30,
            Card::Activity | Card::Recent | Card::Commits => 10,
        };
        section(card.title(), card.table(scene, Size::Card), most);
    }
    lines
}

/// What `mu state` lists and no card has a place for.
pub fn extras(
    orphans: &[Listed],
    checkouts: &[&Orphan],
    remote_workers: &[(String, String, String)],
) -> Vec<String> {
    let orphans = orphans.iter().map(|pane| format!("  {} {}", pane.id, pane.command)).collect();
    let remote = remote_workers.iter().map(|(task, host, path)| format!("  {task} {host}:{path}")).collect();
    let checkouts = checkouts.iter().map(|orphan| format!("  {}", orphan.path.display())).collect();
    let sections: [(_, Vec<_>); 3] =
        [("Orphan panes", orphans), ("Workspace orphans", checkouts), ("Remote workers", remote)];
    let filled = sections.into_iter().filter(|(_, rows)| !rows.is_empty());
    filled.flat_map(|(title, rows)| [vec![String::new(), title.into()], rows].concat()).collect()
}
