//! What needs the human, for the strip above the cards and for its own list.

use crate::board::Need;
use crate::model::Time;
use crate::model::name::seen_from;
use crate::view::table::{Column, Row};
use crate::view::{Key, Look, Role, Table, text};

/// An agent outside the workstream `here` is named with its own.
pub fn needs<'a>(look: &'a Look, needs: &'a [Need], here: &'a str, now: Time) -> Table<'a> {
    let name = move |need: &Need| seen_from(here, &need.workstream, &need.name);
    let row = move |index: usize| {
        let need = &needs[index];
        let (role, glyph, loud) = look.need_mark(need.kind);
        let cells = vec![
            look.line(role, glyph),
            look.line(Role::Id, name(need)),
            look.line(loud, format!(" {} ", need.headline)),
            look.age(need.since, now),
            look.line(Role::Text, &need.detail),
        ];
        Row { cells, is_fresh: false }
    };
    let headlines = needs.iter().map(|need| text::width(&need.headline) + 2).max().unwrap_or(0);
    Table {
        len: needs.len(),
        summary: (!needs.is_empty())
            .then(|| look.span(Role::Text, needs.len().to_string()))
            .into_iter()
            .collect(),
        when_empty: vec![look.span(Role::Good, look.glyphs.done), look.quiet(" Nothing needs you")].into(),
        columns: vec![
            Column::GLYPH,
            Column::fitting(needs.iter().map(name)),
            Column::left(headlines).close(),
            Column::AGE,
            Column::REST,
        ],
        row: Box::new(row),
        key: Box::new(|index| Key::Need(needs[index].id())),
        words: Box::new(move |index| {
            format!("{} {} {}", name(&needs[index]), needs[index].headline, needs[index].detail)
        }),
    }
}
