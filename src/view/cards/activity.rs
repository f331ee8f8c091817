//! The Activity log card: the latest actions, in words.

use ratatui::text::Line;

use crate::board::Event;
use crate::view::table::{Column, Row};
use crate::view::{Key, Look, Role, Scene, Table, text};

pub fn activity(scene: Scene) -> Table {
    let (events, look) = (&*scene.board.activity, scene.look);
    let row = move |index: usize| {
        let event = &events[index];
        let within_a_day = scene.now.since(event.at).as_secs() < 86_400;
        let subject = scene.short(&event.subject);
        let (verb, rest) = event_words(look, event, &subject);
        let time = event.at.local(&look.zone, if within_a_day { "%H:%M:%S" } else { "%b %d" });
        let cells = vec![look.line(Role::Quiet, time), look.line(Role::Agent, &event.actor), verb, rest];
        Row { cells, is_fresh: scene.is_fresh(event.at) }
    };
    let widest = events.iter().map(|event| text::width(&event.actor)).max().unwrap_or(0);
    Table {
        len: events.len(),
        summary: Vec::new(),
        when_empty: look.line(Role::Quiet, "Every change to the plan and the crew appears here"),
        columns: vec![
            Column::left(8),
            Column::names(widest.min(14).max(scene.name_width())),
            Column::left(9).close(),
            Column::REST,
        ],
        row: Box::new(row),
        key: Box::new(|index| Key::Event(events[index].seq)),
        words: Box::new(|index| {
            let Event { actor, verb, subject, words, .. } = &events[index];
            format!("{actor} {verb} {subject} {words}")
        }),
    }
}

/// The verb, and the subject with what follows it.
pub fn event_words(look: &Look, event: &Event, subject: &str) -> (Line<'static>, Line<'static>) {
    let role = match event.verb.as_str() {
        "closed" if event.task.is_some() => Role::Closed,
        "claimed" => Role::Active,
        "added" | "imported" | "spawned" => Role::Open,
        _ if event.actor == "reaper" && event.words != "exit 0" => Role::Bad,
        _ => Role::Text,
    };
    let subject = (!subject.is_empty()).then(|| [look.span(Role::Id, subject), text::spaces(2)]);
    (look.line(role, &event.verb), subject.into_iter().flatten().chain([look.quiet(&event.words)]).collect())
}
