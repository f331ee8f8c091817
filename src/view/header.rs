//! What stands above the cards: the tabs, the progress and the strip of what needs you.

use ratatui::text::{Line, Span};

use super::{Look, Role, Scene, cards, text};
use crate::board::execution::State;
use crate::board::{Need, Overview};
use crate::model::AgentState;
use crate::model::name::SCRATCH;

const STRIP_ROWS: usize = 3;

/// The tabs around the current one that fit, each with its index in `tabs` if it is one.
pub fn tabs(
    Scene { look, overview, board, .. }: Scene,
    tabs: &[String],
    needs: &[Need],
    room: usize,
) -> Vec<(Option<usize>, Span<'static>)> {
    let current = board.workstream.name.as_str();
    let label = |index: usize| {
        let name = &tabs[index];
        let words = format!("{}{name}", if name == SCRATCH { "*" } else { "" });
        let mut spans = match (name == current, overview.workstreams.iter().any(|ws| ws.name == *name)) {
            (true, true) => vec![look.span(Role::Focus, format!("{} {words}", look.glyphs.current))],
            (true, false) => vec![look.quiet(format!("{} ", look.glyphs.current)), struck(look.quiet(words))],
            (false, true) => vec![look.span(Role::Text, words)],
            (false, false) => vec![struck(look.quiet(words))],
        };
        let needs = needs.iter().filter(|need| need.workstream == *name).count();
        spans
            .extend((needs > 0).then(|| look.span(Role::Warn, format!(" {}{needs}", look.glyphs.attention))));
        spans
    };
    let Some(at) = tabs.iter().position(|name| name == current) else { return Vec::new() };
    let width = |first: usize, last: usize| {
        (first..=last).flat_map(label).map(|span| span.width()).sum::<usize>() + 3 * (last - first)
    };
    let fits = |first, last| {
        width(first, last) + 5 * (usize::from(first > 0) + usize::from(last + 1 < tabs.len())) <= room
    };
    let (mut first, mut last) = (at, at);
    loop {
        let wider = (first.saturating_sub(1), (last + 1).min(tabs.len() - 1));
        match [wider, (first, wider.1), (wider.0, last)]
            .into_iter()
            .find(|&range| range != (first, last) && fits(range.0, range.1))
        {
            Some(range) => (first, last) = range,
            None => break,
        }
    }
    let mut spans = Vec::new();
    spans.extend((first > 0).then(|| (None, look.quiet(format!("{}{first} ", look.glyphs.before)))));
    for index in first..=last {
        spans.extend((index > first).then(|| (None, look.quiet(format!(" {} ", look.glyphs.dot)))));
        spans.extend(label(index).into_iter().map(|span| (Some(index), span)));
    }
    spans.extend(
        (last + 1 < tabs.len())
            .then(|| (None, look.quiet(format!(" {}{}", look.glyphs.after, tabs.len() - 1 - last)))),
    );
    spans
}

/// How the executor stands, if it has work here.
pub fn executor(Scene { board, look, .. }: Scene) -> Option<Span<'static>> {
    let state = board.execution.state?;
    let (role, glyph) = match state {
        State::Running => (Role::Busy, look.glyphs.busy),
        State::Paused => (Role::Warn, look.glyphs.parked),
        State::Stopped => (Role::Quiet, look.glyphs.idle),
    };
    Some(look.span(role, format!("   {glyph} executor {state}")))
}

fn struck(span: Span<'static>) -> Span<'static> {
    span.patch_style(ratatui::style::Modifier::CROSSED_OUT)
}

/// As much of the bar, the count and the longest chain as fits.
pub fn progress(Scene { board, look, .. }: Scene, room: usize) -> Line<'static> {
    let plan = &board.plan;
    let (done, total) = (plan.closed.len(), plan.tasks.len());
    let count = vec![look.span(Role::Strong, format!("{done}/{total}")), look.quiet(" done")];
    let chain = (done < total).then(|| {
        let days = look.span(Role::Text, text::days(plan.chain_days()));
        vec![
            look.quiet(format!(" {} ", look.glyphs.dot)),
            look.span(Role::Critical, look.glyphs.critical),
            look.quiet(" longest chain "),
            days,
        ]
    });
    let bar =
        |width| [look.bar(done, plan.in_progress.len(), total, width).spans, vec![text::spaces(2)]].concat();
    let choices = [
        [bar(16), count.clone(), chain.unwrap_or_default()].concat(),
        [bar(10), count.clone()].concat(),
        count,
    ];
    choices.into_iter().map(Line::from).find(|line| total > 0 && line.width() <= room).unwrap_or_default()
}

/// When there are more needs than rows, each kind gets a row before any gets a second.
pub fn strip(
    Scene { look, board, now, .. }: Scene,
    needs: &[Need],
    room: usize,
    key: Option<&str>,
) -> Vec<Line<'static>> {
    let mut shown: Vec<_> = (0..needs.len()).collect();
    shown.sort_by_key(|&index| index > 0 && needs[index - 1].kind == needs[index].kind);
    shown.truncate(STRIP_ROWS);
    shown.sort_unstable();
    let hidden = needs.len() - shown.len();
    let mut hint: Vec<_> =
        (hidden > 0).then(|| look.span(Role::Strong, format!("+{hidden} more  "))).into_iter().collect();
    hint.extend(
        key.filter(|_| room >= 100 || hidden > 0)
            .into_iter()
            .flat_map(|key| [look.span(Role::Key, key), look.quiet(" needs you")]),
    );
    let needs: Vec<_> = shown.iter().map(|&index| needs[index].clone()).collect();
    let mut lines = cards::needs(look, &needs, &board.workstream.name, now).lines(0..needs.len(), room, look);
    if let Some(last) = lines.last_mut() {
        *last = spread(std::mem::take(last), hint.into(), room, look);
    }
    lines
}

/// `left` and `right` at the two ends of a line. `left` gives way.
pub fn spread(left: Line<'static>, right: Line<'static>, room: usize, look: &Look) -> Line<'static> {
    let gap = if right.width() > 0 { 2 } else { 0 };
    let left = text::clip(left, room.saturating_sub(right.width() + gap), look.glyphs.ellipsis);
    let between = text::spaces(room.saturating_sub(left.width() + right.width()));
    [left.spans, vec![between], right.spans].concat().into()
}

/// One short line for tmux's status bar, given (closed, all, ready) tasks. It holds no text of an
/// agent's, since tmux would expand it.
pub fn status_line(
    look: &Look,
    overview: &Overview,
    workstreams: &[&str],
    tasks: (usize, usize, usize),
) -> String {
    let (glyphs, (closed, all, ready)) = (look.glyphs, tasks);
    let own = overview.agents.iter().filter(|member| workstreams.contains(&member.agent.workstream.as_str()));
    let busy = own.filter(|member| member.seen.state == AgentState::Busy).count();
    let parts = [
        overview.needs.first().map(|need| {
            let more = if overview.needs.len() > 1 {
                format!(" +{}", overview.needs.len() - 1)
            } else {
                String::new()
            };
            format!("{} {} {}{more}", look.need_mark(need.kind).1, need.name, need.headline)
        }),
        (busy > 0).then(|| format!("{busy} busy")),
        (ready > 0).then(|| format!("{ready} ready")),
        Some(format!("{closed}/{all} done")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(&format!(" {} ", glyphs.dot))
}
