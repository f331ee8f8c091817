//! The Workspaces card, and the list of what one workspace holds.

use ratatui::text::Line;

use super::commit_cells;
use crate::board::{Desk, STALE_BEHIND, overlaps};
use crate::model::Workspace;
use crate::model::text::{count, some_of};
use crate::vcs::{Diff, Work};
use crate::view::table::{Column, Row};
use crate::view::{Key, Look, Role, Scene, Table};

pub fn workspaces(scene: Scene) -> Table {
    let (desks, look) = (&scene.board.workspaces, scene.look);
    let tally = |test: fn(&Desk) -> bool, word| {
        look.tally(Role::Warn, desks.iter().filter(|desk| test(desk)).count(), word)
    };
    let total = (!desks.is_empty()).then(|| look.span(Role::Text, desks.len().to_string()));
    // A pair within this workstream is on two rows.
    let halves = |desk: &Desk| {
        let is_here = |other: &Workspace| other.workstream == desk.workspace.workstream;
        desk.conflicts().map(|it| if it.other.as_deref().is_some_and(is_here) { 1 } else { 2 }).sum::<usize>()
    };
    let conflicts = desks.iter().map(halves).sum::<usize>() / 2;
    let conflicts = (conflicts > 0).then(|| look.span(Role::Bad, count(conflicts, "conflict")));
    Table {
        len: desks.len(),
        summary: [total, conflicts, tally(Desk::is_dirty, "dirty"), tally(Desk::is_stale, "stale")]
            .into_iter()
            .flatten()
            .collect(),
        when_empty: look.line(Role::Quiet, "No checkouts; mu agent spawn --workspace makes one"),
        columns: vec![
            Column::GLYPH,
            Column::fitting(desks.iter().map(|desk| &desk.workspace.name)),
            Column::left(4).close(),
            Column::left(4).close(),
            Column::right(5).close().optional(),
            Column::left(5).optional(),
            Column::REST,
        ],
        row: Box::new(move |index| Row { cells: cells(look, &desks[index]), is_fresh: false }),
        key: Box::new(|index| Key::Workspace(desks[index].workspace.name.clone())),
        words: Box::new(move |index| {
            format!("{} {}", desks[index].workspace.name, remarks(look, &desks[index]))
        }),
    }
}

/// All changes since the fork, the uncommitted ones, each commit, then each changed file.
pub fn work<'a>(scene: Scene<'a>, workspace: &'a Workspace, work: &'a Work) -> Table<'a> {
    let (look, Work { fork, commits, files }) = (scene.look, work);
    let desk = scene.desk_at(&workspace.path);
    let since = |from: &str, file: Option<&String>| Diff::Since { commit: from.into(), file: file.cloned() };
    let uncommitted = files.iter().filter(|file| file.is_uncommitted).count();
    let plain = move |mark: Line<'static>, words: String| {
        vec![mark, Line::default(), Line::default(), look.line(Role::Text, words)]
    };
    let mut rows = Vec::new();
    if !files.is_empty() {
        let words = format!("All changes since the fork, in {}", count(files.len(), "file"));
        rows.push((since(fork, None), plain(look.line(Role::Strong, "all"), words)));
    }
    if uncommitted > 0 {
        let words = format!("Uncommitted changes, in {}", count(uncommitted, "file"));
        rows.push((Diff::Uncommitted, plain(look.line(Role::Warn, "dirty"), words)));
    }
    rows.extend(commits.iter().map(|commit| (Diff::Commit(commit.sha.clone()), commit_cells(scene, commit))));
    let rows = std::rc::Rc::new(rows);
    let (first_file, keyed) = (rows.len(), rows.clone());
    let cells = move |index: usize| match index.checked_sub(first_file).map(|index| &files[index]) {
        None => rows[index].1.clone(),
        Some(file) => {
            let mark = file.lines.map_or(look.line(Role::Quiet, "data"), |(added, removed)| {
                let [added, removed] = line_counts(look, added, removed);
                [added.spans, vec![" ".into()], removed.spans].concat().into()
            });
            let mut cells = plain(
                if file.is_untracked { look.line(Role::Added, "new") } else { mark },
                file.path.clone(),
            );
            let conflicts = desk
                .into_iter()
                .flat_map(Desk::conflicts)
                .filter(|it| it.clash.conflicts().contains(&file.path));
            let others: Vec<_> = conflicts.map(|conflict| conflict.with()).collect();
            cells[3].extend(
                (!others.is_empty())
                    .then(|| look.span(Role::Bad, format!("  conflicts with {}", some_of(&others, 3)))),
            );
            cells
        }
    };
    let searched = cells.clone();
    Table {
        len: first_file + files.len(),
        summary: vec![look.span(Role::Text, &workspace.branch), look.quiet(count(commits.len(), "commit"))],
        when_empty: look.line(Role::Quiet, "No commits and no changes since the fork"),
        columns: vec![
            Column::left(9).close(),
            Column::AGE.only_if(!commits.is_empty()),
            Column::left(0),
            Column::REST,
        ],
        row: Box::new(move |index| Row { cells: cells(index), is_fresh: false }),
        key: Box::new(move |index| {
            let diff = match index.checked_sub(first_file).map(|index| &files[index]) {
                None => keyed[index].0.clone(),
                Some(file) if file.is_untracked => Diff::Untracked(file.path.clone()),
                Some(file) => since(fork, Some(&file.path)),
            };
            Key::Diff(workspace.path.clone(), diff)
        }),
        words: Box::new(move |index| searched(index).iter().map(|cell| format!("{cell} ")).collect()),
    }
}

fn cells(look: &Look, desk: &Desk) -> Vec<Line<'static>> {
    let glyphs = look.glyphs;
    let mark = match desk.changes.value {
        _ if desk.changes.failure.is_some() => look.line(Role::Bad, glyphs.failed),
        None => look.line(Role::Quiet, glyphs.unknown),
        _ if desk.conflicts().next().is_some() => look.line(Role::Bad, glyphs.attention),
        _ if desk.is_stale() => look.line(Role::Warn, glyphs.attention),
        _ if desk.is_dirty() => look.line(Role::Warn, glyphs.dirty),
        _ => look.line(Role::Good, glyphs.done),
    };
    let counts = desk.changes.value.map(|changes| {
        let behind = match changes.behind {
            0..3 => Role::Quiet,
            3..STALE_BEHIND => Role::Warn,
            _ => Role::Bad,
        };
        let [added, removed] = line_counts(look, changes.added, changes.removed);
        let ahead = if changes.ahead > 0 { Role::Text } else { Role::Quiet };
        let commits = |role, glyph, number| look.line(role, format!("{glyph}{}", compact(number)));
        [
            commits(ahead, glyphs.ahead, changes.ahead),
            commits(behind, glyphs.behind, changes.behind),
            added,
            removed,
        ]
    });
    [
        &[mark, look.line(Role::Agent, &desk.workspace.name)][..],
        &counts.unwrap_or_default(),
        &[remarks(look, desk)],
    ]
    .concat()
}

fn line_counts(look: &Look, added: usize, removed: usize) -> [Line<'static>; 2] {
    [(Role::Added, "+", added), (Role::Removed, look.glyphs.minus, removed)].map(|(role, sign, lines)| {
        look.line(if lines > 0 { role } else { Role::Quiet }, format!("{sign}{}", compact(lines)))
    })
}

/// At most three cells.
fn compact(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{}k", (number / 1000).min(99)) }
}

fn remarks(look: &Look, desk: &Desk) -> Line<'static> {
    let changes = desk.changes.value.unwrap_or_default();
    let (conflicts, others): (Vec<_>, Vec<_>) =
        desk.overlaps.iter().partition(|overlap| overlap.is_conflict());
    let with = |role, verb, all: &[_]| {
        (!all.is_empty()).then(|| look.span(role, format!("{verb} {}", overlaps::in_words(all))))
    };
    let parts = [
        desk.changes.failure.as_ref().map(|failure| look.span(Role::Bad, failure)),
        changes.unfinished.map(|what| look.span(Role::Warn, what.trim_start_matches("an "))),
        with(Role::Bad, "conflicts with", &conflicts),
        (!desk.workspace.is_ready).then(|| look.quiet("not set up yet")),
        desk.is_dirty().then(|| look.span(Role::Text, format!("{} dirty", count(changes.dirty, "file")))),
        desk.is_stale().then(|| look.span(Role::Warn, "stale")),
        (changes.ahead > 0).then(|| look.quiet("unlanded")),
        (changes.ahead == 0 && changes.is_squashed).then(|| look.span(Role::Good, "landed")),
        (!desk.in_use).then(|| look.quiet("no agent")),
        with(Role::Quiet, "overlaps", &others),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let otherwise = if desk.changes.value.is_some() { "clean" } else { "reading" };
    if parts.is_empty() { look.line(Role::Quiet, otherwise) } else { look.dotted(parts).into() }
}
