//! The Commits card: what has reached the base branch.

use ratatui::text::Line;

use super::Size;
use crate::vcs::{Commit, Diff};
use crate::view::table::{Column, Row};
use crate::view::{Key, Role, Scene, Table};

pub fn commits(scene: Scene, size: Size) -> Table {
    let (board, look) = (scene.board, scene.look);
    let commits = board.commits.value.as_deref().unwrap_or_default();
    let root = board.project.as_ref().map(|project| project.root.clone()).unwrap_or_default();
    let when_empty = match (&board.project, &board.commits.failure, &board.commits.value) {
        (None, ..) => "No repository; run mu workstream init inside one",
        (_, Some(failure), _) => failure,
        (_, _, None) => "Reading the repository",
        _ => "The base branch has no commits yet",
    };
    let base = board
        .project
        .iter()
        .filter_map(|project| project.base.as_ref())
        .map(|base| look.span(Role::Text, base));
    let row = move |index: usize| Row {
        cells: commit_cells(scene, &commits[index]),
        is_fresh: scene.is_fresh(commits[index].at),
    };
    let authors =
        Column::fitting(commits.iter().map(|commit| &commit.author)).optional().only_if(size == Size::Popup);
    Table {
        len: commits.len(),
        summary: base.chain(board.commits.failure.as_ref().map(|_| look.span(Role::Warn, "stale"))).collect(),
        when_empty: look.line(Role::Quiet, when_empty),
        columns: vec![Column::left(7), Column::AGE, authors, Column::REST],
        row: Box::new(row),
        key: Box::new(move |index| Key::Diff(root.clone(), Diff::Commit(commits[index].sha.clone()))),
        words: Box::new(|index| {
            let Commit { sha, author, subject, .. } = &commits[index];
            format!("{subject} {author} {}", &sha[..7])
        }),
    }
}

pub fn commit_cells(Scene { look, now, .. }: Scene, commit: &Commit) -> Vec<Line<'static>> {
    vec![
        look.line(Role::Commit, &commit.sha[..7]),
        look.age(commit.at, now),
        look.line(Role::Agent, &commit.author),
        look.line(Role::Text, &commit.subject),
    ]
}
