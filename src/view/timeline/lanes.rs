//! An agent's lane: its tasks in one row, and its states in the row below.

use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::Axis;
use crate::board::lanes::Lane;
use crate::history::claims::Claim;
use crate::model::{AgentState, Status, Substate, Task, Time};
use crate::view::{Look, Role, Scene, text};

/// `task` finds the task of a claim, unless it has been deleted.
pub fn lane<'a>(
    scene: Scene,
    lane: &Lane,
    axis: Axis,
    selected: Option<&Claim>,
    task: impl Fn(&Claim) -> Option<&'a Task>,
) -> [Line<'static>; 2] {
    let look = scene.look;
    // Where claims overlap the later one shows, and the selected one over all.
    let mut cells: Vec<Option<&Claim>> = vec![None; axis.cells];
    let is_in_view = |claim: &&Claim| claim.from <= axis.to && end(claim, scene.now) >= axis.from;
    for claim in lane.claims.iter().chain(selected).filter(is_in_view) {
        let first = axis.cell(claim.from).min(axis.cells as i64 - 1).max(0) as usize;
        let past = (axis.cell(end(claim, scene.now)).max(0) as usize).max(first + 1);
        cells.iter_mut().take(past).skip(first).for_each(|cell| *cell = Some(claim));
    }
    let mut bars = Line::default();
    for run in cells.chunk_by(|one, other| one == other) {
        let Some(claim) = run[0] else {
            bars.push_span(text::spaces(run.len()));
            continue;
        };
        let ((role, glyph, _), width) = (outcome(look, claim), (run.len() - 1).max(1));
        let name = task(claim).map_or("deleted".into(), |task| scene.short(&task.name));
        let name = claim.phase.iter().fold(name, |name, phase| format!("{name} {phase}"));
        let words = if width > 3 {
            text::clip(format!("{glyph} {name}").into(), width, look.glyphs.ellipsis).to_string()
        } else {
            glyph.into()
        };
        let words = format!("{words:width$}");
        bars.push_span(match Some(claim) == selected {
            true => look.span(Role::Selected, words).patch_style(Modifier::UNDERLINED),
            false => look.span(role, words).patch_style(Modifier::REVERSED),
        });
        bars.push_span(text::spaces(run.len() - width));
    }
    let mut states = Vec::new();
    for cell in 0..axis.cells {
        // What needed someone shows however short it was. Otherwise the longest state does.
        let within = lane.states_within(axis.time(cell), axis.time(cell + 1).min(scene.now));
        let chief = within.max_by_key(|&(state, ms)| {
            (matches!(state, AgentState::NeedsPermission | AgentState::Error), ms)
        });
        let (role, glyph) = chief.map_or((Role::Text, " "), |(state, _)| stroke(look, state));
        text::push(&mut states, glyph, look.span(role, "").style);
    }
    [bars, states.into()]
}

pub fn legend(look: &Look) -> Vec<Span<'static>> {
    let states = [
        (AgentState::Busy, "busy"),
        (AgentState::NeedsInput, "idle"),
        (AgentState::NeedsPermission, "asking"),
        (AgentState::Error, "error"),
    ];
    let entry = |(state, word)| {
        look.span(stroke(look, state).0, format!("{} {word}", stroke(look, state).1.repeat(3)))
    };
    states.into_iter().map(entry).collect()
}

/// One claim in words.
pub fn about(
    Scene { look, now, .. }: Scene,
    lane: &Lane,
    claim: &Claim,
    task: Option<&Task>,
) -> Line<'static> {
    let ((role, glyph, word), until) = (outcome(look, claim), end(claim, now));
    let spent = |wanted: AgentState, role, word| {
        let ms: i64 = lane.states_within(claim.from, until).filter(|it| it.0 == wanted).map(|it| it.1).sum();
        (ms >= 1000).then(|| look.span(role, format!("{} {word}", text::duration(ms))))
    };
    let parts = [
        Some(look.span(Role::Id, task.map_or("a deleted task", |task| &task.name))),
        claim.phase.as_ref().map(|phase| look.span(Role::Active, phase)),
        Some(look.span(role, format!("{glyph} {word}"))),
        Some(look.span(
            Role::Text,
            format!("{} from {}", text::duration(until.0 - claim.from.0), look.moment(claim.from, now)),
        )),
        spent(AgentState::NeedsPermission, Role::Warn, "asking"),
        spent(AgentState::Error, Role::Bad, "in error"),
        spent(AgentState::NeedsInput, Role::Idle, "idle"),
        task.map(|task| look.quiet(&task.title)),
    ];
    look.dotted(parts.into_iter().flatten()).into()
}

fn end(claim: &Claim, now: Time) -> Time {
    claim.end.map_or(now, |(at, _)| at).max(claim.from)
}

fn outcome(look: &Look, claim: &Claim) -> (Role, &'static str, &'static str) {
    match claim.end.map(|(_, substate)| substate) {
        None => (Role::Active, look.glyphs.busy, "in progress"),
        Some(Substate::Done) => (Role::Closed, look.glyphs.done, "done"),
        Some(other) if other.status() == Status::Closed => (Role::Quiet, look.glyphs.dropped, other.into()),
        Some(Substate::Active) if claim.phase.is_some() => (Role::Closed, look.glyphs.after, "handed on"),
        Some(_) => (Role::Quiet, look.glyphs.repeat, "left unfinished"),
    }
}

fn stroke(look: &Look, state: AgentState) -> (Role, &'static str) {
    match state {
        AgentState::Busy => (Role::Busy, look.glyphs.border.horizontal_top),
        AgentState::NeedsInput => (Role::Idle, look.glyphs.bar[2]),
        AgentState::Starting | AgentState::Unknown => (Role::Quiet, " "),
        other => look.agent_mark(other),
    }
}
