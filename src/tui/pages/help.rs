//! The help: the keys that matter most, what the symbols mean, then every other key.

use ratatui::text::Line;

use super::Env;
use super::source::fixed;
use crate::tui::keymap::{Action, Binding, Place};
use crate::view::table::Column;
use crate::view::{Look, Role, Table};

enum Entry<'a> {
    Key(&'a Binding),
    Symbol(Role, String, &'static str),
}

pub fn table<'a>(places: &[Place], env: Env<'a>) -> Table<'a> {
    let look = env.scene.look;
    let row = |entry| match entry {
        Entry::Key(binding) => vec![
            look.line(Role::Quiet, <&str>::from(binding.place)),
            look.line(Role::Key, binding.key_names().join("  ")),
            look.line(Role::Quiet, binding.name()),
            look.line(Role::Text, &binding.help),
        ],
        Entry::Symbol(role, symbol, meaning) => vec![
            look.line(Role::Quiet, "legend"),
            look.line(role, symbol),
            Line::default(),
            look.line(Role::Text, meaning),
        ],
    };
    let keys = Column::fitting(env.keymap.bindings.iter().map(|binding| binding.key_names().join("  ")));
    let columns = vec![Column::left(10), keys, Column::left(16).optional(), Column::REST];
    fixed(columns, entries(places, env).into_iter().map(row).collect(), Line::default())
}

/// That of a row, if it applies in these places.
pub fn action(places: &[Place], row: usize, env: Env) -> Option<Action> {
    match entries(places, env).get(row)? {
        Entry::Key(binding) if places.contains(&binding.place) => Some(binding.action),
        _ => None,
    }
}

fn entries<'a>(places: &[Place], env: Env<'a>) -> Vec<Entry<'a>> {
    let open = if places.contains(&Place::Dashboard) { Action::Open } else { Action::Drill };
    let first: &[_] = match places.contains(&Place::Graph) {
        true => &[
            Action::Left,
            Action::Right,
            Action::ShowFinished,
            Action::EveryEdge,
            Action::Forest,
            Action::PanLeft,
            Action::PanDown,
            Action::PanUp,
            Action::PanRight,
        ],
        false => &[open, Action::Yank, Action::Filter, Action::Needs, Action::AllTasks, Action::Graph],
    };
    let mut bindings: Vec<_> = env.keymap.bindings.iter().collect();
    bindings.sort_by_key(|binding| {
        let rank = first.iter().position(|&action| action == binding.action).unwrap_or(first.len());
        (rank, !places.contains(&binding.place), binding.place as usize)
    });
    let mut entries: Vec<_> = bindings.into_iter().map(Entry::Key).collect();
    entries.splice(first.len()..first.len(), legend(env.scene.look));
    entries
}

fn legend(Look { glyphs, .. }: &Look) -> impl Iterator<Item = Entry<'_>> {
    let rows: [(_, &[&str], _); _] = [
        (Role::Busy, &[glyphs.busy], "Busy agent; task in progress; dirty checkout"),
        (Role::Idle, &[glyphs.idle], "Agent whose turn has ended; ready task"),
        (Role::Warn, &[glyphs.attention], "Asks permission, or needs a look"),
        (Role::Bad, &[glyphs.failed], "Error, or dead"),
        (Role::Quiet, &[glyphs.starting, glyphs.unknown], "Starting; state unknown"),
        (Role::Quiet, &[glyphs.blocked, glyphs.parked], "Blocked; parked"),
        (Role::Closed, &[glyphs.done, glyphs.dropped], "Done; closed but not done"),
        (Role::Critical, &[glyphs.critical], "On the longest chain of effort left"),
        (Role::Quiet, &[glyphs.waits_for], "Waits for"),
        (
            Role::Text,
            &[glyphs.inflow[0], glyphs.inflow[1], glyphs.joint],
            "In the graph: lines join, and go on to the right",
        ),
        (Role::Text, &[glyphs.ahead, glyphs.behind], "Commits ahead of the base; behind it"),
        (Role::Changed, &[glyphs.changed], "Has just changed"),
        (Role::Text, &["ROI"], "Impact divided by days of effort"),
        (Role::Text, &["frees"], "How many unclosed tasks are downstream"),
    ];
    rows.map(|(role, symbols, meaning)| Entry::Symbol(role, symbols.join("  "), meaning)).into_iter()
}
