//! Tasks closed against tasks planned, and where the pace leads.

use ratatui::text::{Line, Span};

use super::Axis;
use crate::model::Time;
use crate::model::pace::{Estimate, FEWEST, Unknown};
use crate::view::{Role, Scene, text};

/// A heading with the estimate, the chart, and its times.
pub fn burn_up(scene: Scene, width: usize, height: usize) -> Vec<Line<'static>> {
    let (plan, look, now) = (&scene.board.plan, scene.look, scene.now);
    let (estimate, total, closed) = (plan.estimate(now), plan.tasks.len(), plan.closed.len());
    let count = look.span(Role::Text, format!("{closed} of {total} closed"));
    let heading =
        look.dotted([look.span(Role::Heading, "Burn-up"), count].into_iter().chain(verdict(scene, estimate)));
    let mut lines = text::wrap(heading.into(), width, &[]);
    let (rows, gutter) = (height.saturating_sub(lines.len() + 1), total.to_string().len() + 1);
    let Some(from) = plan.tasks.iter().map(|task| task.created_at).min().filter(|_| rows > 1) else {
        return lines;
    };
    // The past keeps at least an eighth of the chart.
    let to = match estimate {
        Ok(Estimate { latest, .. }) => latest.min(Time(now.0 + 7 * (now.0 - from.0))),
        Err(Unknown::TooFew) => now,
        Err(_) => plan.tasks.iter().map(|task| task.updated_at).max().unwrap_or(now).min(now),
    };
    let axis = Axis { from, to: to.max(Time(from.0 + 10_000)), cells: width.saturating_sub(gutter).max(1) };
    let running = |times: &mut dyn Iterator<Item = Time>| {
        let mut counts = vec![0; axis.cells];
        times.for_each(|at| counts[axis.cell(at).clamp(0, axis.cells as i64 - 1) as usize] += 1);
        (1..axis.cells).for_each(|cell| counts[cell] += counts[cell - 1]);
        counts
    };
    let planned = running(&mut plan.tasks.iter().map(|task| task.created_at));
    let done = running(&mut plan.closed.iter().map(|&task| plan.tasks[task].state.closed_at.unwrap_or(from)));
    // In eighths of a row.
    let level = |tasks: f64| (tasks * (rows * 8) as f64 / total as f64).ceil() as usize;
    let symbol = |cell: usize, row: usize| {
        let (at, row_of) = (axis.time(cell), |tasks: f64| level(tasks).saturating_sub(1) / 8);
        let by = |end: Time| {
            let share = ((at.0 - now.0) as f64 / (end.0 - now.0).max(1) as f64).min(1.0);
            row_of(closed as f64 + share * (total - closed) as f64)
        };
        let filled = if at > now { 0 } else { level(done[cell] as f64).saturating_sub(row * 8) };
        match estimate {
            _ if filled > 0 => (Role::Closed, look.glyphs.spark[filled.min(8) - 1]),
            Ok(it) if at > now && (by(it.latest)..=by(it.earliest)).contains(&row) => {
                (Role::Open, look.glyphs.bar[2])
            }
            _ if row == row_of(planned[cell] as f64) => (Role::Quiet, look.glyphs.border.horizontal_top),
            _ => (Role::Text, " "),
        }
    };
    for row in (0..rows).rev() {
        let scale = if row + 1 == rows { total.to_string() } else { "0".repeat(usize::from(row == 0)) };
        let mut spans = vec![look.quiet(format!("{scale:>0$} ", gutter - 1))];
        for (role, glyph) in (0..axis.cells).map(|cell| symbol(cell, row)) {
            text::push(&mut spans, glyph, look.span(role, "").style);
        }
        lines.push(spans.into());
    }
    lines.push([vec![text::spaces(gutter)], axis.labels(look).spans].concat().into());
    lines
}

fn verdict(Scene { look, now, .. }: Scene, estimate: Result<Estimate, Unknown>) -> Vec<Span<'static>> {
    let why = match estimate {
        Ok(Estimate { earliest, latest, sample }) => {
            let [soon, late] = [earliest, latest].map(|end| text::duration(end.0 - now.0));
            return vec![
                look.span(Role::Strong, format!("finish in {soon} to {late}")),
                look.span(
                    Role::Open,
                    format!("{} to {}, dotted", look.moment(earliest, now), look.moment(latest, now)),
                ),
                look.quiet(format!("at the pace of the last {sample} tasks")),
            ];
        }
        Err(Unknown::NothingLeft) => "nothing is left to do".into(),
        Err(Unknown::TooFew) => {
            format!("no estimate until {} tasks have been done one after another", FEWEST + 1)
        }
        Err(Unknown::Stalled) => "no estimate, since no task has been done lately".into(),
    };
    vec![look.quiet(why)]
}
