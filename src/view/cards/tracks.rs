//! The Tracks card: the parts of the plan that can proceed side by side.

use super::digits;
use crate::view::table::{Column, Row};
use crate::view::{Key, Role, Scene, Table, text};

const BAR: usize = 10;
/// More than a row can show.
const GOALS: usize = 16;

pub fn tracks(scene: Scene) -> Table {
    let (plan, look) = (&*scene.board.plan, scene.look);
    let goals =
        move |index: usize| plan.tracks[index].goals.iter().take(GOALS).map(|&goal| &plan.tasks[goal]);
    let row = move |index: usize| {
        let (track, size) = (&plan.tracks[index], plan.track_size(index));
        let done = size - track.tasks.len();
        let state = match look.tally(Role::Open, track.ready, "ready") {
            Some(ready) => ready,
            None if track.parked => look.quiet("parked"),
            None => look.tally(Role::Active, track.active, "taken").unwrap_or_default(),
        };
        let names: Vec<_> = goals(index).map(|goal| scene.short(&goal.name)).collect();
        let mut ends = vec![look.span(Role::Id, names.join(", "))];
        if let [only] = track.goals[..] {
            let gap = text::spaces(scene.ids.width.saturating_sub(ends[0].width()) + 2);
            ends.extend([gap, look.quiet(&plan.tasks[only].title)]);
        }
        let progress = look.line(Role::Text, format!("{done}/{size}"));
        Row {
            cells: vec![look.bar(done, track.active, size, BAR), progress, state.into(), ends.into()],
            is_fresh: false,
        }
    };
    let count = (!plan.tracks.is_empty()).then(|| look.span(Role::Text, plan.tracks.len().to_string()));
    let (places, ready_places) = (digits(plan.tasks.len()), digits(plan.ready.len()).max(2));
    Table {
        len: plan.tracks.len(),
        summary: count.into_iter().chain(look.tally(Role::Open, plan.ready.len(), "ready")).collect(),
        when_empty: look.line(Role::Quiet, "Unclosed tasks form tracks by what blocks what"),
        columns: vec![
            Column::left(BAR).close(),
            Column::right(2 * places + 1).close(),
            Column::right(ready_places + 6),
            Column::REST,
        ],
        row: Box::new(row),
        key: Box::new(|index| Key::Track(plan.tasks[plan.tracks[index].goals[0]].id)),
        words: Box::new(move |index| {
            goals(index).map(|goal| format!("{} {} ", goal.name, goal.title)).collect()
        }),
    }
}
